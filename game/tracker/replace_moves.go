package tracker

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"boardwatch/game"
	"boardwatch/game/observation"
	"boardwatch/game/pgn"
	"boardwatch/game/record"
)

// ReplaceMoves replaces the plies from firstPly to lastPly, counted from 1, with pasted, and keeps the later moves.
// If firstPly is nil, it follows from the first move number of pasted. If lastPly is nil, as many plies are replaced as
// pasted has. A lastPly of firstPly-1 inserts.
func (t *Tracker) ReplaceMoves(firstPly, lastPly *int, pasted pgn.PastedMoves, now time.Time) ([]record.Event, error) {
	if err := t.checkEditable(); err != nil {
		return nil, err
	}
	boardLine := t.record.BoardLine()
	if firstPly == nil {
		if pasted.FirstMoveNumber == 0 {
			return nil, errors.New(`give "from", or start the moves with their number, as in "5... Nf6"`)
		}
		firstPly = new(findPlyOfFirstMove(boardLine.Root(), pasted))
	}
	first := *firstPly
	if first < 1 || first > boardLine.Ply()+1 {
		return nil, fmt.Errorf(`the first ply to replace is %d, but must be from 1 to %d; use "prepend" for moves before `+
			`this part of the game`, first, boardLine.Ply()+1)
	}
	last := *cmp.Or(lastPly, new(min(first+len(pasted.Moves)-1, boardLine.Ply())))
	if last < first-1 || last > boardLine.Ply() {
		return nil, fmt.Errorf(`"to" is %d, but must be from %d to %d`, last, first-1, boardLine.Ply())
	}
	replacement, err := playNumberedMoves(boardLine.AtPly(first-1), pasted.Moves)
	if err != nil {
		return nil, err
	}
	newLine, err := playNumberedMoves(replacement, boardLine.Moves()[last:])
	if err != nil {
		return nil, fmt.Errorf("a later move would be illegal, so replace it too: %w", err)
	}
	if newLine.IsSameLine(boardLine) {
		return nil, nil
	}
	return t.replaceLine(newLine, boardLine.ForkPly(newLine), now), nil
}

// findPlyOfFirstMove returns the ply of the first move of pasted, which has a number, in a game that starts from root.
func findPlyOfFirstMove(root *game.Position, pasted pgn.PastedMoves) int {
	ply := pliesPerMove*(pasted.FirstMoveNumber-root.MoveNumber()) + 1
	if pasted.StartsWithBlack {
		ply++
	}
	if root.SideToMove() == game.Black {
		ply--
	}
	return ply
}

// playNumberedMoves is like game.Position.PlayMoves, but its error gives the number of the illegal move.
func playNumberedMoves(position *game.Position, moves []string) (*game.Position, error) {
	for _, move := range moves {
		next, err := position.PlayMove(move)
		if err != nil {
			return nil, fmt.Errorf("move %d: %w", position.MoveNumber(), err)
		}
		position = next
	}
	return position, nil
}

// PrependMoves supplies the moves that were played before the record's start position: a missed opening, or a gap.
// They start where the record that it continues ends, or at the start of the game. They must reach one of the record's
// positions, in occupancy, because its piece types may be misread. The record then holds the whole line.
func (t *Tracker) PrependMoves(pasted pgn.PastedMoves, now time.Time) ([]record.Event, error) {
	if err := t.checkEditable(); err != nil {
		return nil, err
	}
	boardLine := t.record.BoardLine()
	if boardLine.Root().FEN() == game.StartFEN || t.record.IsAnalysing() {
		return nil, errors.New("moves can be prepended only to a game that started in mid-game, and is not in analysis")
	}
	prefix, err := t.playPrefix(pasted)
	if err != nil {
		return nil, err
	}
	newLine := joinLines(prefix, boardLine)
	if newLine == nil || newLine.Root().FEN() == boardLine.Root().FEN() {
		return nil, fmt.Errorf("the moves lead to %s, from which the recorded moves do not follow; the record starts at %s",
			prefix.FEN(), boardLine.Root().FEN())
	}
	correction := record.Event{
		Type:        record.Correction,
		Position:    newLine,
		Retracted:   boardLine.Moves(),
		Replacement: newLine.Moves(),
		ByOperator:  true,
	}
	t.line = newLineTrackerFromLine(t.line, newLine, now)
	t.setup.isUnchanged = false
	t.illegalMoves = nil
	t.rejoin = midGameDetector{}
	return t.applyLineEvents([]record.Event{correction}, false), nil
}

// newLineTrackerFromLine returns a line tracker for the operator's line. It keeps the time of the last move of
// previous, unless that is nil.
func newLineTrackerFromLine(previous *lineTracker, line *game.Position, now time.Time) *lineTracker {
	if previous != nil {
		now = previous.times.lastMove
	}
	result := newLineTracker(line, new(observation.ReferenceEmbeddings), now)
	result.divergence.editGuard = newEditGuard(line, line)
	return result
}

// playPrefix plays pasted from the first position that allows it. The error is that for the most likely position.
func (t *Tracker) playPrefix(pasted pgn.PastedMoves) (*game.Position, error) {
	starts := []*game.Position{t.standardStart}
	if fen := pasted.Tags.Get("FEN"); fen != "" {
		start, err := game.ParseFEN(fen)
		if err != nil {
			return nil, fmt.Errorf("the FEN tag: %w", err)
		}
		starts = []*game.Position{start}
	} else if earlier := t.record.ContinuedFrom; earlier != nil {
		line := earlier.BoardLine()
		starts = []*game.Position{line, line.Root(), t.standardStart}
		if ply := findPlyOfFirstMove(line.Root(), pasted); pasted.FirstMoveNumber > 0 && ply >= 1 && ply <= line.Ply() {
			starts = slices.Insert(starts, 0, line.AtPly(ply-1))
		}
	}
	var firstErr error
	for _, start := range starts {
		prefix, err := playNumberedMoves(start, pasted.Moves)
		if err == nil {
			return prefix, nil
		}
		firstErr = cmp.Or(firstErr, err)
	}
	return nil, firstErr
}

// joinLines returns prefix followed by the moves of line that come after the end of prefix. If prefix passes the end of
// line, it returns prefix. It returns nil if the two do not meet.
func joinLines(prefix, line *game.Position) *game.Position {
	for meeting := line; meeting != nil; meeting = meeting.Parent() {
		if !hasSameOccupancy(prefix, meeting) {
			continue
		}
		if joined, err := prefix.PlayMoves(line.Moves()[meeting.Ply():]); err == nil {
			return joined
		}
	}
	for meeting := prefix; meeting != nil; meeting = meeting.Parent() {
		if hasSameOccupancy(meeting, line) {
			return prefix
		}
	}
	return nil
}

// hasSameOccupancy reports whether two positions have the same side to move, and the same side on every square.
func hasSameOccupancy(first, second *game.Position) bool {
	return first.SideToMove() == second.SideToMove() &&
		!slices.ContainsFunc(first.DifferingSquares(second), func(square game.Square) bool {
			return first.PieceAt(square).Side() != second.PieceAt(square).Side()
		})
}
