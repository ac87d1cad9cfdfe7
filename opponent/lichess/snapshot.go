package lichess

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"boardwatch/game"
)

// clockStartPly is the number of plies after which the clocks run.
const clockStartPly = 2

const millisecondsPerSecond = 1000

// kingToRookCastling maps castling as a king's move to its rook, to the standard UCI notation.
var kingToRookCastling = map[string]string{"e1h1": "e1g1", "e1a1": "e1c1", "e8h8": "e8g8", "e8a8": "e8c8"}

// Snapshot is the server's state of a game.
type Snapshot struct {
	GameID       string
	OpponentName string
	StartFEN     string
	// Moves are in UCI notation, with castling in either form.
	Moves  []string
	Status string
	// Winner is "white", "black" or empty.
	Winner string

	HasClock         bool
	InitialSeconds   int
	IncrementSeconds int
	// WhiteMS and BlackMS are the remaining times at ReceivedAt.
	WhiteMS    int64
	BlackMS    int64
	ReceivedAt time.Time

	// DrawOffered and TakebackOffered are the opponent's open offers.
	DrawOffered     bool
	TakebackOffered bool
	OpponentGone    bool
}

// IsOver reports whether the game has ended. It is false for the zero value.
func (s Snapshot) IsOver() bool {
	return s.Status != "" && s.Status != "created" && s.Status != "started"
}

// GetResult returns the PGN result, or "" for a game that is running or was aborted.
func (s Snapshot) GetResult() string {
	switch {
	case s.Winner == "white":
		return game.WhiteWins
	case s.Winner == "black":
		return game.BlackWins
	case !s.IsOver() || s.Status == "aborted" || s.Status == "noStart" || s.Status == "unknownFinish":
		return ""
	}
	return game.Draw
}

// GetRunningSide returns the side whose clock is running, or game.NoSide.
func (s Snapshot) GetRunningSide() game.Side {
	if s.IsOver() || len(s.Moves) < clockStartPly {
		return game.NoSide
	}
	if strings.Contains(s.StartFEN, " b ") == (len(s.Moves)%2 == 0) {
		return game.Black
	}
	return game.White
}

// BuildLine replays the moves. It reuses the positions of known, an earlier line of the same game, which may be nil.
func (s Snapshot) BuildLine(known *game.Position) (*game.Position, error) {
	line, err := game.ParseFEN(s.StartFEN)
	if err != nil {
		return nil, err
	}
	for _, move := range s.Moves {
		if standard, found := kingToRookCastling[move]; found && move[:2] == line.KingSquare(line.SideToMove()).String() {
			move = standard
		}
		if known != nil && known.Ply() > line.Ply() {
			if next := known.AtPly(line.Ply() + 1); next.Parent().IsSameLine(line) && next.UCI() == move {
				line = next
				continue
			}
		}
		if line, err = line.PlayMove(move); err != nil {
			return nil, err
		}
	}
	return line, nil
}

// FormatMove returns the last move of line for the server. Castling is king to rook, which every variant accepts.
func FormatMove(line *game.Position) string {
	for kingToRook, standard := range kingToRookCastling {
		if line.UCI() == standard && line.MovedPiece().Type() == game.King {
			return kingToRook
		}
	}
	return line.UCI()
}

type playerInfo struct {
	Name    string `json:"name"`
	AILevel int    `json:"aiLevel"`
}

type clockInfo struct {
	InitialMS   int `json:"initial"`
	IncrementMS int `json:"increment"`
}

type gameState struct {
	Moves         string `json:"moves"`
	WhiteMS       int64  `json:"wtime"`
	BlackMS       int64  `json:"btime"`
	Status        string `json:"status"`
	Winner        string `json:"winner"`
	WhiteDraw     bool   `json:"wdraw"`
	BlackDraw     bool   `json:"bdraw"`
	WhiteTakeback bool   `json:"wtakeback"`
	BlackTakeback bool   `json:"btakeback"`
}

// gameEvent is a line of a game's stream. The embedded state is that of a gameState line.
type gameEvent struct {
	Type string `json:"type"`
	gameState
	Variant    variantInfo `json:"variant"`
	Clock      *clockInfo  `json:"clock"`
	White      playerInfo  `json:"white"`
	Black      playerInfo  `json:"black"`
	InitialFEN string      `json:"initialFen"`
	State      gameState   `json:"state"`
	Gone       bool        `json:"gone"`
}

// unsupportedGameError ends a session, because a new stream would describe the same game.
type unsupportedGameError struct{ error }

// applyEvent updates s with a line of the game's stream, and reports whether the line concerned s.
func (s *Snapshot) applyEvent(line []byte, playerSide game.Side) (bool, error) {
	var event gameEvent
	if err := json.Unmarshal(line, &event); err != nil {
		return false, fmt.Errorf("the game's stream has a malformed line: %w", err)
	}
	switch {
	case event.Type == "gameFull":
		if err := checkVariant(event.Variant); err != nil {
			return false, unsupportedGameError{error: err}
		}
		opponent := event.Black
		if playerSide == game.Black {
			opponent = event.White
		}
		s.OpponentName = cmp.Or(opponent.Name, "Anonymous")
		if opponent.AILevel > 0 {
			s.OpponentName = fmt.Sprint("Lichess AI level ", opponent.AILevel)
		}
		s.StartFEN = cmp.Or(strings.TrimPrefix(event.InitialFEN, "startpos"), game.StartFEN)
		s.HasClock = event.Clock != nil
		if s.HasClock {
			s.InitialSeconds = event.Clock.InitialMS / millisecondsPerSecond
			s.IncrementSeconds = event.Clock.IncrementMS / millisecondsPerSecond
		}
		s.applyState(event.State, playerSide)
	case s.StartFEN == "": // nothing is valid before gameFull
		return false, nil
	case event.Type == "gameState":
		s.applyState(event.gameState, playerSide)
	case event.Type == "opponentGone":
		s.OpponentGone = event.Gone
	default:
		return false, nil
	}
	return true, nil
}

func (s *Snapshot) applyState(state gameState, playerSide game.Side) {
	s.Moves = strings.Fields(state.Moves)
	s.Status = fmt.Sprintf("%.40s", state.Status)
	s.Winner = state.Winner
	s.WhiteMS = state.WhiteMS
	s.BlackMS = state.BlackMS
	s.ReceivedAt = time.Now()
	s.DrawOffered = state.BlackDraw
	s.TakebackOffered = state.BlackTakeback
	if playerSide == game.Black {
		s.DrawOffered = state.WhiteDraw
		s.TakebackOffered = state.WhiteTakeback
	}
}
