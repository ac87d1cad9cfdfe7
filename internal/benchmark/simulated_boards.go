package benchmark

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"boardwatch/game/pgn"
	"boardwatch/internal/boardsim"
	"boardwatch/mqtt"
	"boardwatch/mqtt/message"
)

const (
	// distinctGameCount games are generated in advance and shared, so that generation takes no CPU from the broadcast.
	distinctGameCount = 10
	// The boards start at plies up to maxStartPly, since a long PGN costs more than a short one.
	maxStartPly = 80
	// startPlyStride is coprime with maxStartPly, so the start plies cover the whole range.
	startPlyStride = 37
	// placeholderSite is replaced by each board's id in the generated messages.
	placeholderSite     = "scripted-board"
	connectTimeout      = 5 * time.Second
	connectPollInterval = 10 * time.Millisecond
)

// simulatedBoards are boards without cameras. Each has its own broker connection, made with the daemon's publisher.
type simulatedBoards struct {
	broker mqtt.Config
	boards []*simulatedBoard
	byID   map[string]*simulatedBoard
}

type simulatedBoard struct {
	id        string
	publisher *mqtt.Publisher
	// messagesByPly starts with the messages of ply 0, the new game.
	messagesByPly [][]mqtt.Message
	startPly      int
	// publishTimes has the time at which each ply after startPly was published.
	publishTimes []atomic.Pointer[time.Time]
}

// generateGameMessages returns the messages of each ply of a random game.
func generateGameMessages(seed uint64, plyCount int) ([][]mqtt.Message, error) {
	commands := []string{`{"type":"new_game"}`}
	for _, move := range boardsim.GenerateRandomGame(seed, plyCount) {
		commands = append(commands, boardsim.FormatMoveCommand(move))
	}
	board := boardsim.NewBoard(placeholderSite)
	var messagesByPly [][]mqtt.Message
	for _, command := range commands {
		messages, err := board.ExecuteCommand(command, time.Now())
		if err != nil {
			return nil, err
		}
		// The last message is the command's reply, which an observed move does not have.
		messagesByPly = append(messagesByPly, messages[:len(messages)-1])
	}
	return messagesByPly, nil
}

// connectBoards connects the boards, and publishes the position at which each starts.
func connectBoards(broker mqtt.Config, idPrefix string, load BroadcastLoad) (*simulatedBoards, error) {
	var games [][][]mqtt.Message
	for seed := range min(distinctGameCount, load.BoardCount) {
		messagesByPly, err := generateGameMessages(uint64(seed), maxStartPly+load.PliesPerBoard)
		if err != nil {
			return nil, err
		}
		games = append(games, messagesByPly)
	}
	s := &simulatedBoards{broker: broker, byID: map[string]*simulatedBoard{}}
	for i := range load.BoardCount {
		id := fmt.Sprint(idPrefix, i+1)
		publisher, err := mqtt.StartPublisher(broker, id, slog.New(slog.DiscardHandler))
		if err != nil {
			return nil, err
		}
		board := &simulatedBoard{
			id:            id,
			publisher:     publisher,
			messagesByPly: games[i%len(games)],
			startPly:      1 + i*startPlyStride%maxStartPly,
			publishTimes:  make([]atomic.Pointer[time.Time], load.PliesPerBoard),
		}
		board.publishPly(0)
		board.publishPly(board.startPly)
		s.boards = append(s.boards, board)
		s.byID[id] = board
	}
	return s, nil
}

func (b *simulatedBoard) publishPly(ply int) {
	for _, outgoing := range b.messagesByPly[ply] {
		outgoing.Payload = bytes.Replace(outgoing.Payload, []byte(placeholderSite), []byte(b.id), 1)
		b.publisher.Publish(outgoing)
	}
}

// playMoves publishes the boards' moves at evenly spaced times.
func (s *simulatedBoards) playMoves(ctx context.Context, load BroadcastLoad) {
	start := time.Now()
	for i := range load.PliesPerBoard * load.BoardCount {
		offset := load.PlyInterval * time.Duration(i) / time.Duration(load.BoardCount)
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Until(start.Add(offset))):
		}
		board := s.boards[i%load.BoardCount]
		moveIndex := i / load.BoardCount
		board.publishTimes[moveIndex].Store(new(time.Now()))
		board.publishPly(board.startPly + 1 + moveIndex)
	}
}

// countCompleteGames counts the boards whose whole game is in roundPGN.
func (s *simulatedBoards) countCompleteGames(roundPGN string) int {
	const gamePrefix = "[Event "
	count := 0
	for _, text := range strings.Split(roundPGN, gamePrefix)[1:] {
		parsed, err := pgn.ParseGame(gamePrefix + text)
		if err != nil {
			continue
		}
		board := s.byID[parsed.Tags.Get("Site")]
		if board != nil && len(parsed.Moves) == board.startPly+len(board.publishTimes) {
			count++
		}
	}
	return count
}

// close disconnects the boards and clears their retained messages.
func (s *simulatedBoards) close(log *slog.Logger) {
	client, err := mqtt.SubscribeAll(s.broker, nil, nil, slog.New(slog.DiscardHandler))
	var group sync.WaitGroup
	for _, board := range s.boards {
		group.Go(board.publisher.Close)
	}
	group.Wait()
	if err != nil {
		return
	}
	defer client.Close()
	deadline := time.Now().Add(connectTimeout)
	for client.GetProblem() != nil && time.Now().Before(deadline) {
		time.Sleep(connectPollInterval)
	}
	retainedTopics := []string{message.TopicStatus, message.TopicPosition, message.TopicPGN, "availability"}
	for _, board := range s.boards {
		for _, topic := range retainedTopics {
			if err := client.ClearRetained(board.id, topic); err != nil {
				log.Warn("the simulated boards' retained messages may remain on the broker", "cause", err)
				return
			}
		}
	}
}
