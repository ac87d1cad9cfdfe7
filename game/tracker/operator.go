package tracker

import (
	"errors"
	"fmt"
	"time"

	"boardwatch/game"
	"boardwatch/game/observation"
	"boardwatch/game/pgn"
	"boardwatch/game/record"
)

var (
	// ErrNoGame means that an edit was refused because no game has started.
	ErrNoGame = errors.New("no game has started; set the pieces up, or send new_game")
	// ErrGameFinished means that an edit was refused because the game has a result.
	ErrGameFinished = errors.New(`the game has a result, so it cannot be edited; reopen it with set_result "*"`)
)

func (t *Tracker) checkEditable() error {
	if t.record == nil {
		return ErrNoGame
	}
	if t.IsFinished() {
		return ErrGameFinished
	}
	return nil
}

// StartGame starts a record immediately. Tracking begins when the board shows start.
func (t *Tracker) StartGame(start *game.Position) []record.Event {
	t.setup.allowsMoves = false
	return t.startRecord(record.Event{Position: start, ByOperator: true})
}

// StartGameFromBoard starts a record from the position that observed shows. Its moves are inferred until SetPosition
// confirms the position.
func (t *Tracker) StartGameFromBoard(observed *observation.Observation, blackToMove bool) ([]record.Event, error) {
	if len(observed.OccludedSquares()) > 0 {
		return nil, errors.New("something covers the board; try again with no hand in view")
	}
	sideToMove := game.White
	if blackToMove {
		sideToMove = game.Black
	}
	start, uncertainSquares, err := readPosition(observed, sideToMove)
	if err != nil {
		return nil, fmt.Errorf("%w; give the position as a FEN", err)
	}
	t.setup.allowsMoves = true
	return t.startRecord(record.Event{
		Position:        start,
		ByOperator:      true,
		InferenceReason: record.ReasonPosition,
		Squares:         uncertainSquares,
	}), nil
}

// SetPosition confirms position if it equals the current one. Otherwise it starts a record from position, which
// continues the current game if that has moves.
func (t *Tracker) SetPosition(position *game.Position) ([]record.Event, error) {
	started := record.Event{Position: position, ByOperator: true}
	if t.record != nil {
		if err := t.checkEditable(); err != nil {
			return nil, err
		}
		if t.record.BoardLine().IsSamePosition(position) {
			return []record.Event{t.confirmPosition()}, nil
		}
		started.IsContinuation = t.record.MainLine().Ply() > 0 || t.record.ContinuedFrom != nil
		if !started.IsContinuation {
			// A game that is replaced before its first move passes on its players.
			t.nextPlayers = t.record.Players
		}
	}
	t.setup.allowsMoves = true
	return t.startRecord(started), nil
}

// confirmPosition clears the uncertainty about the current position.
func (t *Tracker) confirmPosition() record.Event {
	if t.line != nil {
		t.line.clearUncertainty()
		t.line.uncertainty.untrusted = untrustedSquares{}
		t.line.applyOperatorPosition(t.record.BoardLine(), t.preprocessor.costs)
	}
	return t.applyEvent(record.Event{Type: record.PositionConfirmed, ByOperator: true})
}

// UndoPlies takes back the last plyCount plies.
func (t *Tracker) UndoPlies(plyCount int, now time.Time) ([]record.Event, error) {
	if err := t.checkEditable(); err != nil {
		return nil, err
	}
	shortened, err := t.record.BoardLine().UndoPlies(plyCount)
	if err != nil {
		return nil, err
	}
	return t.replaceLine(shortened, shortened.Ply(), now), nil
}

// ValidateMove returns the position after move, which is in UCI notation or in SAN. It does not change the game.
func (t *Tracker) ValidateMove(move string) (*game.Position, error) {
	if err := t.checkEditable(); err != nil {
		return nil, err
	}
	return t.record.BoardLine().PlayMove(move)
}

// MarkMoveDone records a player's statement that their move is complete. A certain move that was first observed
// before now is then not held as a possible half of another action.
func (t *Tracker) MarkMoveDone(now time.Time) []record.Event {
	if !t.isPlaying() {
		return nil
	}
	t.line.times.moveDone = now
	return []record.Event{t.applyEvent(record.Event{Type: record.MoveDone, ByOperator: true})}
}

// ForceMove appends move, which is in UCI notation or in SAN, whatever the board shows.
func (t *Tracker) ForceMove(move string, now time.Time) ([]record.Event, error) {
	next, err := t.ValidateMove(move)
	if err != nil {
		return nil, err
	}
	return t.replaceLine(next, next.Ply()-1, now), nil
}

// ReplaceMove replaces the move at ply, counted from 1, and keeps the later moves.
func (t *Tracker) ReplaceMove(ply int, move string, now time.Time) ([]record.Event, error) {
	if err := t.checkEditable(); err != nil {
		return nil, err
	}
	boardLine := t.record.BoardLine()
	if ply < 1 || ply > boardLine.Ply() {
		return nil, fmt.Errorf("there is no ply %d to replace, as the game has %d", ply, boardLine.Ply())
	}
	replacement, err := boardLine.AtPly(ply - 1).PlayMove(move)
	if err != nil {
		return nil, err
	}
	newLine, err := replacement.PlayMoves(boardLine.Moves()[ply:])
	if err != nil {
		return nil, fmt.Errorf("the later moves would be illegal: %w; change them too, with replace_moves", err)
	}
	return t.replaceLine(newLine, ply-1, now), nil
}

// replaceLine takes back the plies after forkPly, and then appends those of newLine, all as the operator's edits.
func (t *Tracker) replaceLine(newLine *game.Position, forkPly int, now time.Time) []record.Event {
	var lineEvents []record.Event
	if boardLine := t.record.BoardLine(); forkPly < boardLine.Ply() {
		lineEvents = append(lineEvents, record.Event{
			Type:       record.Takeback,
			Position:   boardLine.AtPly(forkPly),
			Retracted:  boardLine.Moves()[forkPly:],
			ByOperator: true,
		})
	}
	for _, move := range newLine.LastPlies(newLine.Ply() - forkPly) {
		lineEvents = append(lineEvents, record.Event{Type: record.Moved, Position: move, ByOperator: true})
	}
	if t.line == nil {
		t.line = newLineTrackerFromRecord(t.record, now)
	}
	t.line.uncertainty.pieceTypes.dropPromotionsAfter(forkPly)
	t.line.applyOperatorPosition(newLine, t.preprocessor.costs)
	t.line.times.lastMove = now
	t.illegalMoves = nil
	t.rejoin = midGameDetector{}
	events := t.applyLineEvents(lineEvents, false)
	// An edit that replaces the first move of a gap fills it.
	t.line.uncertainty.hasGap = t.record.HasGap()
	return events
}

// KeepVariation ends analysis, and makes the line on the board the main line.
func (t *Tracker) KeepVariation() ([]record.Event, error) {
	if err := t.checkEditable(); err != nil {
		return nil, err
	}
	if !t.record.IsAnalysing() {
		return nil, errors.New("the line on the board is already the game")
	}
	events := []record.Event{t.applyEvent(record.Event{Type: record.VariationKept, ByOperator: true})}
	if outcome := t.record.BoardLine().Outcome(); outcome != (game.Outcome{}) {
		events = append(events, t.setOutcome(outcome, false)...)
	}
	return events, nil
}

// SetPlayers sets the players of all parts of the current game. It does nothing before the first game.
func (t *Tracker) SetPlayers(players record.Players) []record.Event {
	return t.applyToAllParts(record.Event{Type: record.PlayersSet, Players: players, ByOperator: true})
}

// SetResult ends the game or changes its result. The result "*" reopens a finished game.
func (t *Tracker) SetResult(result string, now time.Time) ([]record.Event, error) {
	if t.record == nil {
		return nil, ErrNoGame
	}
	switch result {
	case game.WhiteWins, game.BlackWins, game.Draw:
		events := t.restoreMainLine()
		return append(events, t.setOutcome(game.Outcome{Result: result, Reason: outcomeReasonOperator}, true)...), nil
	case pgn.Unfinished:
		return t.reopenGame(now)
	default:
		return nil, fmt.Errorf("a result is %q, %q, %q or %q", game.WhiteWins, game.BlackWins, game.Draw, pgn.Unfinished)
	}
}

func (t *Tracker) reopenGame(now time.Time) ([]record.Event, error) {
	if !t.IsFinished() {
		return nil, errors.New("the game has no result to clear")
	}
	events := t.setOutcome(game.Outcome{}, true)
	t.line = nil
	t.Resume(now)
	return events, nil
}
