package lichess

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"
)

const (
	// The delay before the stream is opened again doubles from minRetryDelay up to maxRetryDelay.
	minRetryDelay = 250 * time.Millisecond
	maxRetryDelay = 10 * time.Second
	// stableStreamDuration is how long a stream must last to reset that delay.
	stableStreamDuration = 10 * time.Second
	maxQueuedActions     = 4
)

// Action is a request other than a move, as the end of its endpoint's path.
type Action string

// The values of Action. Draw and Takeback make an offer, or accept the opponent's.
const (
	Resign          Action = "resign"
	Draw            Action = "draw/yes"
	DeclineDraw     Action = "draw/no"
	Takeback        Action = "takeback/yes"
	DeclineTakeback Action = "takeback/no"
	ClaimVictory    Action = "claim-victory"
)

// Update is a new Snapshot, or a failure that does not end the session.
type Update struct {
	Snapshot *Snapshot
	Err      error
	// MoveRejected means that the server refused the submitted move, which is not sent again.
	MoveRejected bool
}

// Session follows one game and sends the player's requests, one at a time.
type Session struct {
	client  *Client
	game    Game
	moves   chan moveRequest
	actions chan Action

	// The remaining fields belong to Run.
	report   func(Update)
	snapshot Snapshot
	// unsentMove is the move that the server is not known to have received, or the zero value.
	unsentMove moveRequest
}

type moveRequest struct {
	ply int
	uci string
}

// NewSession returns a session that does nothing until Run.
func (c *Client) NewSession(game Game) *Session {
	return &Session{
		client:  c,
		game:    game,
		moves:   make(chan moveRequest, 1),
		actions: make(chan Action, maxQueuedActions),
	}
}

// SubmitMove queues the player's move for ply, counted from 1, in place of any queued one. The move is sent only while
// the server's game has exactly the plies before it. It never blocks, and is for one goroutine.
func (s *Session) SubmitMove(ply int, uci string) {
	select {
	case <-s.moves:
	default:
	}
	s.moves <- moveRequest{ply: ply, uci: uci}
}

// RequestAction queues action, which is sent once. It never blocks.
func (s *Session) RequestAction(action Action) error {
	select {
	case s.actions <- action:
		return nil
	default:
		return fmt.Errorf("%d earlier actions have not reached Lichess yet", maxQueuedActions)
	}
}

// Run calls report with each update until the game or ctx ends, and reopens the stream whenever it fails. It returns an
// error if the server refuses the stream, or the game is not standard chess.
func (s *Session) Run(ctx context.Context, report func(Update)) error {
	s.report = report
	for delay := minRetryDelay; ; delay = min(2*delay, maxRetryDelay) {
		openedAt := time.Now()
		err := s.followStream(ctx)
		_, isUnsupported := errors.AsType[unsupportedGameError](err)
		if err == nil || isUnsupported || isRefusal(err) {
			return err
		}
		if time.Since(openedAt) > stableStreamDuration {
			delay = minRetryDelay
		}
		report(Update{Err: fmt.Errorf("%w; reconnecting", err)})
		if err := sleep(ctx, delay); err != nil {
			return err
		}
	}
}

// followStream returns nil once the game is over. It sends nothing before the stream has given the game's moves, so a
// move whose response was lost is repeated only if the server does not have it.
func (s *Session) followStream(ctx context.Context) error {
	events, err := s.client.openStream(ctx, http.MethodGet, "api/board/game/stream/"+s.game.ID, nil)
	if err != nil {
		return err
	}
	defer events.close()
	s.snapshot = Snapshot{GameID: s.game.ID}
	for !s.snapshot.IsOver() {
		var actions <-chan Action
		if s.snapshot.Status != "" {
			actions = s.actions
		}
		select {
		case line, isOpen := <-events.lines:
			if !isOpen {
				return events.err
			}
			err = s.handleLine(line)
		case s.unsentMove = <-s.moves:
		case action := <-actions:
			if err := s.post(ctx, string(action)); err != nil {
				s.report(Update{Err: fmt.Errorf("%s: %w", action, err)})
			}
		}
		if err == nil {
			err = s.sendMove(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Session) handleLine(line []byte) error {
	changed, err := s.snapshot.applyEvent(line, s.game.PlayerSide)
	if changed {
		s.report(Update{Snapshot: new(s.snapshot)})
	}
	return err
}

// sendMove returns an error if it is not known whether the server received the move.
func (s *Session) sendMove(ctx context.Context) error {
	move := s.unsentMove
	if move.uci == "" || s.snapshot.Status == "" {
		return nil
	}
	if move.ply == len(s.snapshot.Moves)+1 && !s.snapshot.IsOver() {
		err := s.post(ctx, "move/"+move.uci)
		if isRefusal(err) {
			s.report(Update{Err: fmt.Errorf("the move %s was refused: %w", move.uci, err), MoveRejected: true})
		} else if err != nil {
			return err
		}
	}
	s.unsentMove = moveRequest{}
	return nil
}

func (s *Session) post(ctx context.Context, endpoint string) error {
	return s.client.call(ctx, http.MethodPost, "api/board/game/"+s.game.ID+"/"+endpoint, nil, nil)
}
