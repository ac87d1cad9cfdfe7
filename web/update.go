package web

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"boardwatch/game"
	"boardwatch/game/record"
	"boardwatch/mqtt/message"
)

const (
	maxStatusBytes = 16 << 10
	maxPGNBytes    = 128 << 10
	// maxFieldBytes limits a game id, a FEN and a SAN move.
	maxFieldBytes = 100
	squareCount   = 64
)

var (
	uciMovePattern = regexp.MustCompile(`^([a-h][1-8]){2}[qrbn]?$`)
	// statePattern also matches states that a newer daemon may add.
	statePattern = regexp.MustCompile(`^\w{1,64}$`)
)

// boardUpdate is a validated message, as its effect on a board's state.
type boardUpdate struct {
	apply func(*boardState)
	// byteCount is the size of the variable-length data that apply stores in the state.
	byteCount     int
	removesBoard  bool
	isIllegalMove bool
}

// newUpdate validates m, which may come from any client of a broker. It returns nil for a message that the page does
// not show.
func newUpdate(m message.Message) (*boardUpdate, error) {
	switch m := m.(type) {
	case message.Availability:
		setOffline := func(b *boardState) { b.Offline = m != message.Online }
		return &boardUpdate{apply: setOffline, removesBoard: m == ""}, nil
	case message.Status:
		return newStatusUpdate(m)
	case message.Position:
		return newPositionUpdate(m)
	case message.Move:
		return newMoveUpdate(m)
	case message.Event:
		return newEventUpdate(m), nil
	case message.Opponent:
		return newOpponentUpdate(m)
	case message.PGN:
		return newPGNUpdate(m.Text)
	}
	return nil, nil
}

func newStatusUpdate(status message.Status) (*boardUpdate, error) {
	if !statePattern.MatchString(string(status.State)) {
		return nil, errors.New("the status has no valid state")
	}
	byteCount := len(message.Encode(status))
	if byteCount > maxStatusBytes {
		return nil, fmt.Errorf("the status has %d bytes, and the limit is %d", byteCount, maxStatusBytes)
	}
	status.Problems = slices.Clone(status.Problems)
	return &boardUpdate{byteCount: byteCount, apply: func(b *boardState) { b.status = status }}, nil
}

func newOpponentUpdate(opponent message.Opponent) (*boardUpdate, error) {
	opponent.Plan = nil // the page does not show it
	byteCount := len(message.Encode(opponent))
	switch {
	case byteCount > maxStatusBytes:
		return nil, fmt.Errorf("the opponent message has %d bytes, and the limit is %d", byteCount, maxStatusBytes)
	case opponent.Available == nil || (opponent.State == message.OpponentCorrection && len(opponent.Squares) == 0):
		return nil, errors.New("the opponent message lacks available or squares")
	case opponent.State == message.OpponentConfirmMove && opponent.Move == nil:
		return nil, errors.New("the opponent message lacks the move to confirm")
	case opponent.Move != nil && !uciMovePattern.MatchString(opponent.Move.UCI):
		return nil, errors.New("the opponent's move is not in UCI notation")
	}
	return &boardUpdate{byteCount: byteCount, apply: func(b *boardState) { b.opponent = &opponent }}, nil
}

// boardPosition holds the fields that a position message and a move message have in common.
type boardPosition struct {
	game     string
	ply      int
	fen      string
	lastMove string
}

func (p boardPosition) validate() error {
	switch {
	case p.ply < 0:
		return fmt.Errorf("the ply %d is negative", p.ply)
	case max(len(p.game), len(p.fen)) > maxFieldBytes:
		return fmt.Errorf("the game id or the FEN has over %d bytes", maxFieldBytes)
	case p.lastMove != "" && !uciMovePattern.MatchString(p.lastMove):
		return errors.New("the move is not in UCI notation")
	}
	placement, _, _ := strings.Cut(p.fen, " ")
	_, err := game.ParsePlacement(placement)
	return err
}

func (p boardPosition) apply(b *boardState) {
	if b.FEN != p.fen {
		b.SAN = ""
		b.mismatchedSquares = nil
	}
	b.Game = p.game
	b.Ply = p.ply
	b.FEN = p.fen
	b.LastMove = p.lastMove
}

func newPositionUpdate(m message.Position) (*boardUpdate, error) {
	position := boardPosition{game: m.Game, ply: m.Ply, fen: m.FEN}
	if m.LastMove != nil {
		position.lastMove = *m.LastMove
	}
	if err := position.validate(); err != nil {
		return nil, err
	}
	if m.Clock != nil && len(m.Clock.Running) > maxFieldBytes {
		return nil, fmt.Errorf("the clock's running side has over %d bytes", maxFieldBytes)
	}
	return &boardUpdate{apply: func(b *boardState) {
		position.apply(b)
		b.clock = m.Clock
	}}, nil
}

// newMoveUpdate also sets the position, so that viewers get each of several moves that share one position message.
func newMoveUpdate(m message.Move) (*boardUpdate, error) {
	position := boardPosition{game: m.Game, ply: m.Ply, fen: m.FEN, lastMove: m.UCI}
	if err := position.validate(); err != nil {
		return nil, err
	}
	if len(m.SAN) > maxFieldBytes {
		return nil, fmt.Errorf("the SAN has over %d bytes", maxFieldBytes)
	}
	return &boardUpdate{apply: func(b *boardState) {
		position.apply(b)
		b.SAN = m.SAN
		b.Analysis = m.Variation
	}}, nil
}

func newEventUpdate(event message.Event) *boardUpdate {
	squares := slices.Clone(event.Squares[:min(len(event.Squares), squareCount)])
	return &boardUpdate{isIllegalMove: event.Type == record.Illegal, apply: func(b *boardState) {
		switch event.Type {
		case record.Illegal, record.OutOfSync:
			b.mismatchedSquares = squares
		case record.InSync:
			b.mismatchedSquares = nil
		case record.Variation:
			b.Analysis = true
		case record.VariationKept, record.GameStarted:
			b.Analysis = false
		}
	}}
}

func newPGNUpdate(text string) (*boardUpdate, error) {
	if text == "" { // clearing a retained message must not add a removed board again
		return nil, nil
	}
	if len(text) > maxPGNBytes {
		return nil, fmt.Errorf("the PGN has %d bytes, and the limit is %d", len(text), maxPGNBytes)
	}
	parsed := parsePGN(text)
	lastSAN := ""
	if len(parsed.moves) > 0 {
		lastSAN = parsed.moves[len(parsed.moves)-1].SAN
	}
	return &boardUpdate{byteCount: len(text), apply: func(b *boardState) {
		b.pgn = text
		b.gameTags = parsed.gameTags
		b.pgnPlyCount = len(parsed.moves)
		b.pgnLastSAN = lastSAN
	}}, nil
}
