// Package boardsim simulates boards that have no camera, for tests and the broadcast benchmark. Commands drive a
// real session, so the messages are those that a daemon would publish.
package boardsim

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"time"

	"boardwatch/game"
	"boardwatch/internal/session"
	"boardwatch/mqtt"
	"boardwatch/mqtt/message"
)

// Board is a simulated board. It is not safe for concurrent use.
type Board struct {
	// Game is the current game's id, and FEN its position, after the last command.
	Game string
	FEN  string

	session *session.Session
}

// NewBoard returns a board that has no game yet.
func NewBoard(boardID string) *Board {
	return &Board{session: session.New(session.Options{Site: boardID}, slog.New(slog.DiscardHandler))}
}

// ExecuteCommand executes a JSON command at the time now, and returns the messages that a daemon would publish, with
// the reply last. If the command is refused it returns both the messages and an error. Commands that need a camera,
// such as new_game with from_board, must not be sent.
func (b *Board) ExecuteCommand(command string, now time.Time) ([]mqtt.Message, error) {
	messages, reply := b.applyCommand([]byte(command), now)
	b.Game = reply.Game
	b.FEN = reply.FEN
	var published []mqtt.Message
	for _, typed := range append(messages, reply) {
		encoded := mqtt.Message{
			Topic:   typed.Topic(),
			Payload: message.Encode(typed),
			Retain:  message.IsRetained(typed.Topic()),
		}
		if record, isPGN := typed.(message.PGN); isPGN {
			encoded.CoalesceKey = record.Game
		}
		published = append(published, encoded)
	}
	if !reply.OK {
		return published, fmt.Errorf("%s: %s", command, reply.Message)
	}
	return published, nil
}

func (b *Board) applyCommand(payload []byte, now time.Time) ([]message.Message, message.Reply) {
	command, err := b.session.ValidateCommand(payload)
	if err != nil {
		return nil, b.session.RefuseCommand(payload, err)
	}
	events, err := b.session.ExecuteCommand(command, nil, now)
	if err != nil {
		return nil, b.session.RefuseCommand(payload, err)
	}
	messages := b.session.BuildMessages(events, session.Conditions{}, now)
	return messages, b.session.AcceptCommand(payload, message.Reply{})
}

// FormatMoveCommand returns the JSON command that plays move, which is in UCI or SAN notation.
func FormatMoveCommand(move string) string {
	return string(message.Encode(message.ForceMoveCommand{Type: message.CommandForceMove, Move: move}))
}

// GenerateRandomGame returns plyCount legal moves from the start position, none of which ends the game.
func GenerateRandomGame(seed uint64, plyCount int) []string {
	random := rand.New(rand.NewPCG(seed, 0))
	position := game.StartPosition()
	for position.Ply() < plyCount {
		successors := position.LegalMoves()
		next := successors[random.IntN(len(successors))]
		if next.Outcome() == (game.Outcome{}) {
			position = next
			continue
		}
		// Backtrack, because every move from this position may end the game.
		position, _ = position.UndoPlies(min(position.Ply(), 1))
	}
	return position.Moves()
}
