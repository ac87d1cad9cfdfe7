package tracker

import (
	"slices"

	"boardwatch/game"
	"boardwatch/game/observation"
	"boardwatch/game/record"
)

const (
	// These are the most squares that may disagree with the standard start position, and with one that a user gave.
	maxStandardSetupMismatches = 4
	maxCustomSetupMismatches   = 8
	// maxOccludedSquaresAtRest allows for a parked arm above a few squares, and for a group of tall pieces that is
	// classified as a hand.
	maxOccludedSquaresAtRest = 4
	// maxPliesBeforeFirstFrame is the most plies that may have been played when a start position is first observed.
	maxPliesBeforeFirstFrame = 2
)

// setupCheck is the result of comparing a frame with a start position. It compares only occupancy, because players do
// swap two pieces when setting up.
type setupCheck struct {
	start   *game.Position
	isReady bool
	// hasMoves means that the first plies have already been played.
	hasMoves bool
	// mismatchedSquares are the squares that disagree with start by any margin.
	mismatchedSquares []game.Square
}

// checkSetup compares a frame with start. isCustom means that a user gave start.
func checkSetup(start *game.Position, costs *observation.EmissionCosts, isCustom bool) setupCheck {
	check := setupCheck{start: start, mismatchedSquares: costs.FindMismatchedSquares(start.Placement(), 0)}
	maxMismatches := maxStandardSetupMismatches
	if isCustom {
		maxMismatches = maxCustomSetupMismatches
	}
	if len(check.mismatchedSquares) > maxMismatches ||
		len(costs.Observation.OccludedSquares()) > maxOccludedSquaresAtRest {
		return check
	}
	if !isCustom && hasOneForeignObject(start, costs) {
		check.isReady = true
		return check
	}
	if best := findBestCandidateFrom(start, costs); best.addedPlies > 0 {
		check.hasMoves = true
		check.isReady = best.addedPlies <= maxPliesBeforeFirstFrame && best.matchesFrame()
		return check
	}
	// Tracking tolerates one wrong square, and a user's position is more reliable than the model's output.
	wrongCount := len(costs.FindMismatchedSquares(start.Placement(), observation.StrongMismatchMargin))
	check.isReady = wrongCount == 0 || (isCustom && wrongCount <= maxToleratedMismatches)
	return check
}

// hasOneForeignObject reports whether a frame shows every piece of start at rest, and one more object.
func hasOneForeignObject(start *game.Position, costs *observation.EmissionCosts) bool {
	mismatches := costs.FindMismatchedSquares(start.Placement(), 0)
	if !costs.Unoccluded || len(mismatches) != 1 || start.PieceAt(mismatches[0]) != game.Empty {
		return false
	}
	return !slices.ContainsFunc(start.CachedLegalMoves(), func(move *game.Position) bool {
		return move.To() == mismatches[0] && !isPieceAtRest(costs, move.From(), move.MovedPiece())
	})
}

// newLineTracker returns a line tracker for the start position, which f shows.
func (c setupCheck) newLineTracker(f frame) *lineTracker {
	if !c.hasMoves {
		return newLineTracker(c.start, newReferences(f.costs, c.start), f.time)
	}
	line := newLineTracker(c.start, new(observation.ReferenceEmbeddings), f.time)
	line.uncertainty.inferredUntilPly = findBestCandidateFrom(c.start, f.costs).addedPlies
	line.uncertainty.inferredLineReason = record.ReasonUnseen
	return line
}

// WouldStartGame reports whether observed shows the board set up for a new game.
func (t *Tracker) WouldStartGame(observed *observation.Observation) bool {
	return t.checkNewSetup(observation.ComputeEmissionCosts(observed)).isReady
}

// ExpectsStandardStart reports whether the preferred start position of the next game has the standard placement.
func (t *Tracker) ExpectsStandardStart() bool {
	return t.listStartPositions()[0].Placement() == t.standardStart.Placement()
}

// listStartPositions returns the positions from which a game may start, the preferred one first.
func (t *Tracker) listStartPositions() []*game.Position {
	switch {
	case t.record != nil && t.IsWaitingForSetup():
		return []*game.Position{t.record.BoardLine()}
	case t.configuredStart == nil:
		return []*game.Position{t.standardStart}
	case t.record == nil:
		return []*game.Position{t.configuredStart}
	default:
		return []*game.Position{t.configuredStart, t.standardStart}
	}
}

// checkNewSetup returns a check that is ready if the board is set up for a game other than the one being played.
func (t *Tracker) checkNewSetup(costs *observation.EmissionCosts) setupCheck {
	var check setupCheck
	for _, start := range t.listStartPositions() {
		check = checkSetup(start, costs, start != t.standardStart)
		if check.isReady {
			break
		}
	}
	if check.isReady && t.record != nil {
		check.isReady = t.isNewSetup(check, costs)
	}
	return check
}

// isNewSetup reports whether check, which is ready, is a new setup and not a position of the current record.
func (t *Tracker) isNewSetup(check setupCheck, costs *observation.EmissionCosts) bool {
	// The position of a very short game resembles a start position with moves, and must not start another game.
	const maxShortGameMismatches = 8
	boardLine := t.record.BoardLine()
	switch {
	case t.IsWaitingForSetup():
		return !check.hasMoves || t.setup.allowsMoves
	case t.setup.isUnchanged:
		return false
	case check.hasMoves && (t.isPlaying() || boardLine.Ply() > 0) &&
		len(findMismatches(costs, boardLine)) <= maxShortGameMismatches:
		return false
	case t.IsFinished():
		return !costs.Matches(boardLine.Placement())
	}
	best := t.line.rankCandidates(costs)[0]
	retractsWholeGame := best.retractedPlies == boardLine.Ply() && best.retractedPlies > maxPliesBeforeFirstFrame
	wasResetUnobserved := t.line.divergence.afterInterruption && best.retractedPlies > 0 && !check.hasMoves
	return retractsWholeGame ||
		wasResetUnobserved ||
		len(best.findMismatches()) > maxToleratedMismatches ||
		(t.record.IsAnalysing() && best.end.Ply() == 0)
}

// startFromSetup starts tracking from check, with a new record unless the current one is waiting for this setup.
func (t *Tracker) startFromSetup(check setupCheck, f frame) []record.Event {
	// For a custom position, the user's piece types are more reliable than the model's.
	var swappedSquares []game.Square
	if check.start.Placement() == t.standardStart.Placement() {
		swappedSquares = f.costs.Observation.FindSwappedPieces(check.start.Placement())
	}
	var events []record.Event
	if t.record == nil || !t.IsWaitingForSetup() {
		events = t.startRecord(record.Event{Position: check.start, Squares: swappedSquares})
	}
	t.line = check.newLineTracker(f)
	t.line.restoreUncertainty(t.record)
	for _, square := range swappedSquares {
		t.line.uncertainty.untrusted[square] = true
	}
	t.setup.mismatches = nil
	t.setup.isUnchanged = !check.hasMoves
	return append(events, t.trackPlay(f)...)
}
