package tracker

import (
	"slices"

	"boardwatch/game"
	"boardwatch/game/observation"
	"boardwatch/game/record"
)

// pliesToRejoin is the number of legal plies from a position that was read which show that the game continues from
// it. It exceeds pliesToConfirmGame, so that an illegal move, whose position is exactly known, takes precedence.
const pliesToRejoin = 3

// rejoinGame follows play from the position that the board shows while no legal line leads there. When enough plies
// have followed, it continues the game from that position.
func (t *Tracker) rejoinGame(f frame) []record.Event {
	if f.strictMode || t.line.isEditPending() || t.record.IsAnalysing() {
		return nil
	}
	detector := &t.rejoin
	if detector.tentative.observeFrame(f, pliesToRejoin) {
		return t.confirmTentativeGame(detector.tentative, record.Event{
			IsContinuation:  true,
			InferenceReason: record.ReasonGap,
			Squares:         detector.uncertainSquares,
		})
	}
	shouldRead := detector.tentative.isUnexplained() && f.costs.Unoccluded && f.costs != detector.readFrom
	if detector.debouncer.updateAndCheck(shouldRead, f.holdFor(uncertainHold), f.time) {
		*detector = t.newRejoinDetector(f)
		detector.readFrom = f.costs
	}
	return nil
}

// newRejoinDetector returns a detector for the position in f, read with the pieces that the game last had for certain.
func (t *Tracker) newRejoinDetector(f frame) midGameDetector {
	earlier := t.record.LastCertainPosition()
	if earlier == nil {
		return newMidGameDetector(f)
	}
	costs := f.costs.WithChangeCosts(t.line.references())
	var sides [game.SquareCount]game.Side
	var evidence [game.SquareCount]typeCosts
	for square := range game.Square(game.SquareCount) {
		sides[square] = costs.MostLikelySide(square)
		if sides[square] != game.NoSide {
			evidence[square] = computeTypeCosts(&costs.Observation[square], sides[square])
		}
	}
	hasArrival := slices.ContainsFunc(findMismatches(costs, t.line.published), func(square game.Square) bool {
		return sides[square] != game.NoSide
	})
	if !hasArrival {
		// Pieces have only gone, as when the board is cleared.
		return midGameDetector{}
	}
	assignment, found := assignPieces(earlier, &sides, &evidence)
	if !found {
		return midGameDetector{}
	}
	detector := midGameDetector{uncertainSquares: assignment.findSquaresBelow(verifiedMargin)}
	moveNumber := estimateMoveNumber(t.line.published, assignment.placement)
	for side := game.White; side <= game.Black; side++ {
		if position, err := game.NewPosition(assignment.placement, side, earlier.CastlingRights(), moveNumber); err == nil {
			detector.addLine(position, f)
		}
	}
	return detector
}

// estimateMoveNumber returns the move number of placement, assuming one ply since before for each piece that arrived.
func estimateMoveNumber(before *game.Position, placement game.Placement) int {
	plyCount := 0
	for square := range game.Square(game.SquareCount) {
		if placement[square] != game.Empty && placement[square] != before.PieceAt(square) {
			plyCount++
		}
	}
	return before.MoveNumber() + (plyCount+1)/pliesPerMove
}

// isClearlyVisible reports whether a square is in the frame, not hidden, and confidently occupied by side.
func isClearlyVisible(observed *observation.SquareObservation, side game.Side) bool {
	const maxHiddenRatio = 0.5
	return !observed.NearOccluder && observed.PieceOcclusionRatio < maxHiddenRatio &&
		observed.SideProbabilities()[side] > observation.ConfidentSideProbability
}
