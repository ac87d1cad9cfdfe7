package tracker

import (
	"math"
	"slices"

	"boardwatch/game"
	"boardwatch/game/observation"
)

// findMismatches returns the squares that contradict position by more than observation.MismatchMargin.
func findMismatches(costs *observation.EmissionCosts, position *game.Position) []game.Square {
	return costs.FindMismatchedSquares(position.Placement(), observation.MismatchMargin)
}

// computeOccupancyCost returns the sum of the occupancy costs of placement over the unoccluded squares of observed.
func computeOccupancyCost(observed *observation.Observation, placement game.Placement) float64 {
	sum := 0.0
	for square, piece := range placement {
		if !observed[square].Occluded {
			sum += observation.ComputeOccupancyCost(observed[square].SideProbabilities()[piece.Side()])
		}
	}
	return sum
}

// computeSupport returns the smallest cost margin by which one of squares favours after over before. It returns zero
// if one of them is occluded.
func computeSupport(costs *observation.EmissionCosts, squares []game.Square, before, after game.Placement) float64 {
	support := math.Inf(1)
	for _, square := range squares {
		if costs.Observation[square].Occluded {
			return 0
		}
		// After a recapture a square has the same occupancy again, and only the piece type could show the change.
		if before[square].Side() != after[square].Side() {
			support = min(support, costs.Cost[square][before[square]]-costs.Cost[square][after[square]])
		}
	}
	return support
}

// showsChange reports whether at least one of squares favours after over before.
func showsChange(costs *observation.EmissionCosts, squares []game.Square, before, after *game.Position) bool {
	const minMargin = 0.5
	return slices.ContainsFunc(squares, func(square game.Square) bool {
		return costs.Cost[square][before.PieceAt(square)]-costs.Cost[square][after.PieceAt(square)] > minMargin
	})
}

// showsArrival reports whether a destination square of move, of which castling has two, favours the position after it.
func showsArrival(costs *observation.EmissionCosts, move *game.Position) bool {
	return slices.ContainsFunc(move.ChangedSquares(), func(square game.Square) bool {
		return move.PieceAt(square) != game.Empty && showsChange(costs, []game.Square{square}, move.Parent(), move)
	})
}

// mayHaveLeft reports whether the costs allow that piece is no longer on square.
func mayHaveLeft(costs *observation.EmissionCosts, square game.Square, piece game.Piece) bool {
	const (
		otherSideTolerance = 4.0
		// Piece types of one side always have similar costs.
		sameSideTolerance = 1.0
	)
	for other := range game.Piece(game.ClassCount) {
		tolerance := otherSideTolerance
		if other.Side() == piece.Side() {
			tolerance = sameSideTolerance
		}
		if other != piece && costs.Cost[square][other] < costs.Cost[square][piece]+tolerance {
			return true
		}
	}
	return false
}

// computeSegmentCost returns the part of the emission cost of position that is added to a hypothesis when a segment
// is committed. It discounts squares near a hand, which may be holding a piece above one. In an occluded frame it
// also caps the cost of one missing piece of each side: the hand may have lifted a piece and the one that it captures.
func computeSegmentCost(costs *observation.EmissionCosts, position *game.Position, isStill bool) float64 {
	const (
		maxLiftedPieceCost   = 0.5
		maxCapturedPieceCost = 2.0
		nearOccluderWeight   = 0.35
		// Video shows a sliding piece on every square that it crosses, so such a square only breaks ties.
		slidingPieceWeight = 0.07
	)
	sum := 0.0
	var missingPieceCosts [game.SideCount]float64
	for square, piece := range position.Placement() {
		cost := costs.Cost[square][piece]
		appearsEmpty := costs.Cost[square][game.Empty] == 0
		if costs.Observation[square].NearOccluder {
			if isStill || appearsEmpty {
				cost *= nearOccluderWeight
			} else {
				cost *= slidingPieceWeight
			}
		}
		sum += cost
		if !costs.Unoccluded && appearsEmpty && cost > missingPieceCosts[piece.Side()] {
			missingPieceCosts[piece.Side()] = cost
		}
	}
	mover := position.SideToMove()
	liftedPieceDiscount := max(missingPieceCosts[mover]-maxLiftedPieceCost, 0)
	capturedPieceDiscount := max(missingPieceCosts[mover.Opponent()]-maxCapturedPieceCost, 0)
	return sum - liftedPieceDiscount - capturedPieceDiscount
}

// newReferences returns reference embeddings on the assumption that the frame of costs shows position.
func newReferences(costs *observation.EmissionCosts, position *game.Position) *observation.ReferenceEmbeddings {
	var empty observation.ReferenceEmbeddings
	return empty.WithPlacement(costs, position.Placement(), observation.StrongMismatchMargin)
}

// isAnyNearOccluder reports whether at least one of squares is near a hand or an arm.
func isAnyNearOccluder(costs *observation.EmissionCosts, squares []game.Square) bool {
	return slices.ContainsFunc(squares, func(square game.Square) bool { return costs.Observation[square].NearOccluder })
}
