package tracker

import (
	"slices"
	"time"

	"boardwatch/game"
	"boardwatch/game/observation"
	"boardwatch/game/record"
)

// outOfSyncHold leaves time to carry a piece out of view and back.
const outOfSyncHold = 2 * time.Second

// syncState is the result of comparing frames with the published line.
type syncState struct {
	// isOutOfSync is debounced. misplacedSquares are the squares of the last OutOfSync event.
	isOutOfSync      bool
	misplacedSquares []game.Square
	confidence       float64
	// needsSecondModel means that an unoccluded view has left a move uncertain for longer than stableHold.
	needsSecondModel bool
	// matchedFrame is the last frame if it was unoccluded and matched the published line, and otherwise nil.
	matchedFrame *observation.EmissionCosts
	// wasPublishedMatched means that the published line is certain, or that some frame has matched it.
	wasPublishedMatched bool
	// wrongPieces marks the squares on which the piece model contradicts the published line.
	wrongPieces squareSet
}

// checkSync compares the frame of best with the published line, and returns an OutOfSync or InSync event if the state
// changes. It is called when no step is due. decision is about best.
func (l *lineTracker) checkSync(best *candidate, decision publishDecision, now time.Time) []record.Event {
	costs := best.costs
	mismatches := findMismatches(costs, l.published)
	if len(mismatches) == 0 && best.end.IsSameLine(l.published) {
		l.handleMatchingFrame(costs)
	}

	// A hand over the board may be holding a piece and the one that it captures, or be ahead of the published line.
	const maxPiecesInHand = 2
	isExplained := decision.allowed ||
		len(mismatches) == 0 ||
		(!costs.Unoccluded && len(best.findMismatches()) <= maxPiecesInHand)
	isUnclearMove := decision.allowed &&
		(decision.reason == record.ReasonUnclear || decision.reason == record.ReasonPromotion)
	isUncertain := !isExplained || isUnclearMove || (l.sync.needsSecondModel && len(mismatches) > 0)
	isStable := costs.Unoccluded && !l.beam.segment.isStill && now.Sub(l.beam.segment.startTime) >= stableHold
	l.sync.needsSecondModel = isStable && isUncertain
	if !isExplained && costs.Unoccluded {
		l.divergence.hasUnexplainedFrame = true
	}

	hasPersisted := l.debouncers.mismatch.updateAndCheck(!isExplained, outOfSyncHold, now)
	if hasPersisted && !slices.Equal(mismatches, l.sync.misplacedSquares) {
		l.sync.isOutOfSync = true
		l.sync.misplacedSquares = mismatches
		return []record.Event{{Type: record.OutOfSync, Position: l.published, Squares: mismatches}}
	}
	if l.sync.isOutOfSync && len(mismatches) == 0 && !isAnyNearOccluder(costs, l.sync.misplacedSquares) {
		l.sync.isOutOfSync = false
		l.sync.misplacedSquares = nil
		return []record.Event{{Type: record.InSync, Position: l.published}}
	}
	return nil
}

// handleMatchingFrame clears the divergence, as far as the occlusion allows, for a frame whose visible squares match
// the published line.
func (l *lineTracker) handleMatchingFrame(costs *observation.EmissionCosts) {
	if len(costs.Observation.OccludedSquares()) <= maxOccludedSquaresAtRest {
		l.divergence.afterInterruption = false
		clear(l.times.firstObserved)
	}
	if !costs.Unoccluded {
		return
	}
	if l.beam.segment.keyFrameCandidates != nil {
		l.beam.commitSegment(l.published)
		l.ranked = nil
	} else if l.beam.segment.isCommitted {
		l.beam.refreshReferences(costs.Observation)
	}
	l.uncertainty.inferredUntilPly = 0
	l.divergence = divergence{}
	l.sync.matchedFrame = costs
	l.sync.wasPublishedMatched = true
}
