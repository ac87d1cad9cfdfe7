package tracker

import (
	"slices"
	"time"

	"boardwatch/game"
	"boardwatch/game/observation"
)

const (
	// unreadableHold is how long a square must be unreadable, or a change unresolved, before it is reported.
	unreadableHold = 10 * time.Second
	// readableHold is how long a square must be readable to restart unreadableHold, because glare flickers.
	readableHold = time.Second
)

// visibilityMonitor detects that the record may be behind the board although no frame contradicts it.
type visibilityMonitor struct {
	// Each square has been unreadable from unreadableSince to lastUnreadable, except for brief intervals.
	unreadableSince [game.SquareCount]time.Time
	lastUnreadable  [game.SquareCount]time.Time
	// unresolvedSince is the time since which every frame has suggested a change that was not published, or zero.
	unresolvedSince time.Time

	// squares are to be reported. mayHideMove means that a move may have been made on them.
	squares     []game.Square
	mayHideMove bool
}

// update processes f after line has. hasProgressed means that f changed the published line.
func (v *visibilityMonitor) update(line *lineTracker, f frame, hasProgressed bool) {
	unreadable := v.updateUnreadableSquares(f)
	v.squares = unreadable.listSquares()
	unresolved := line.findUnresolvedSquares(f)
	if len(unresolved) == 0 || hasProgressed {
		v.unresolvedSince = time.Time{}
	} else if v.unresolvedSince.IsZero() {
		v.unresolvedSince = f.time
	}
	hold := unreadableHold
	if len(v.squares) > 0 {
		hold = outOfSyncHold
	}
	isStalled := !v.unresolvedSince.IsZero() && f.time.Sub(v.unresolvedSince) >= hold
	v.mayHideMove = isStalled || (len(v.squares) > 0 && hasHiddenMove(line.published, &unreadable))
	if isStalled && len(v.squares) == 0 && !line.sync.isOutOfSync {
		v.squares = unresolved
	}
}

// updateUnreadableSquares returns the squares that have been occluded or out of the frame for unreadableHold.
func (v *visibilityMonitor) updateUnreadableSquares(f frame) squareSet {
	var unreadable squareSet
	for square := range game.Square(game.SquareCount) {
		observed := &f.costs.Observation[square]
		if observed.Occluded || observed.OutOfFrame {
			v.lastUnreadable[square] = f.time
			if v.unreadableSince[square].IsZero() {
				v.unreadableSince[square] = f.time
			}
		} else if f.time.Sub(v.lastUnreadable[square]) >= readableHold {
			v.unreadableSince[square] = time.Time{}
		}
		since := v.unreadableSince[square]
		unreadable[square] = !since.IsZero() && v.lastUnreadable[square].Sub(since) >= unreadableHold
	}
	return unreadable
}

// hasHiddenMove reports whether some legal move from position changes only unreadable squares.
func hasHiddenMove(position *game.Position, unreadable *squareSet) bool {
	return slices.ContainsFunc(position.CachedLegalMoves(), func(move *game.Position) bool {
		return !slices.ContainsFunc(move.ChangedSquares(), func(square game.Square) bool { return !unreadable[square] })
	})
}

// findUnresolvedSquares returns the squares on which the best candidate or f itself differs from the published line.
// Unlike findMismatches, it includes the squares near an occluder.
func (l *lineTracker) findUnresolvedSquares(f frame) []game.Square {
	best := &l.rankCandidates(f.costs)[0]
	var squares []game.Square
	for square := range game.Square(game.SquareCount) {
		piece := l.published.PieceAt(square)
		isContradicted := best.costs.Cost[square][piece] > observation.MismatchMargin &&
			best.costs.OccupancyCostMargin(square, piece) > observation.MismatchMargin
		if isContradicted || best.end.PieceAt(square) != piece {
			squares = append(squares, square)
		}
	}
	return squares
}
