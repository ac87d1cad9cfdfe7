package tracker

import (
	"slices"
	"time"

	"boardwatch/game"
	"boardwatch/game/observation"
)

// maxSignalDuration is the time within which the second king must follow for a king's move to the centre to count as
// part of a result signal.
const maxSignalDuration = 6 * time.Second

// mayBePartialSignal reports whether a king has left its square, and nothing else has changed outside the centre. The
// king may have replaced a piece of its own side there.
func mayBePartialSignal(position *game.Position, costs *observation.EmissionCosts) bool {
	outsideCentre := slices.DeleteFunc(findMismatches(costs, position), game.Square.IsInCentre)
	return len(outsideCentre) == 1 && position.PieceAt(outsideCentre[0]).Type() == game.King
}

// detectResultSignal returns the result that the kings signal in the centre, or "". It uses the convention of DGT
// boards: see decodeResultSignal.
func detectResultSignal(position *game.Position, costs *observation.EmissionCosts) string {
	centre := game.CentreSquares()
	if !mayKingBeInCentre(position, costs, game.White) ||
		!mayKingBeInCentre(position, costs, game.Black) ||
		isAnyNearOccluder(costs, centre[:]) {
		return ""
	}
	costsByResult := map[string]float64{}
	for _, whiteKing := range centre {
		for _, blackKing := range centre {
			cost, isPlausible := scoreResultSignal(position, costs, whiteKing, blackKing)
			result := decodeResultSignal(whiteKing, blackKing)
			if lowestCost, found := costsByResult[result]; isPlausible && (!found || cost < lowestCost) {
				costsByResult[result] = cost
			}
		}
	}
	return selectResult(costsByResult, costs.TotalCost(position.Placement()))
}

// decodeResultSignal returns a win for White if both kings are on light squares, a win for Black if both are on dark
// squares, and otherwise a draw.
func decodeResultSignal(whiteKing, blackKing game.Square) string {
	switch {
	case whiteKing.IsLight() != blackKing.IsLight():
		return game.Draw
	case whiteKing.IsLight():
		return game.WhiteWins
	default:
		return game.BlackWins
	}
}

// mayKingBeInCentre reports whether the king of side is in the centre in position, or has visibly left its square.
func mayKingBeInCentre(position *game.Position, costs *observation.EmissionCosts, side game.Side) bool {
	square := position.KingSquare(side)
	return square.IsInCentre() || (!costs.Observation[square].Occluded && costs.MostLikelySide(square) != side)
}

// scoreResultSignal returns the emission cost of position with its kings moved to the given squares, and whether the
// frame plausibly shows that placement.
func scoreResultSignal(
	position *game.Position, costs *observation.EmissionCosts, whiteKing, blackKing game.Square,
) (cost float64, isPlausible bool) {
	// A piece may have been removed or pushed aside to make room.
	const maxMismatches = 2
	if costs.MostLikelySide(whiteKing) != game.White || costs.MostLikelySide(blackKing) != game.Black {
		return 0, false
	}
	whiteOrigin, blackOrigin := position.KingSquare(game.White), position.KingSquare(game.Black)
	placement := position.Placement()
	placement[whiteOrigin] = game.Empty
	placement[blackOrigin] = game.Empty
	placement[whiteKing] = game.White.Piece(game.King)
	placement[blackKing] = game.Black.Piece(game.King)
	if len(costs.FindMismatchedSquares(placement, observation.MismatchMargin)) > maxMismatches {
		return 0, false
	}

	isPlausible = isKingPresent(position, costs, game.White, whiteKing) &&
		isKingPresent(position, costs, game.Black, blackKing)
	return costs.TotalCost(placement), isPlausible
}

// isKingPresent reports whether the king of side is on square, which that side occupies. A king that is only lifted,
// while another of its side's pieces stands in the centre, is not.
func isKingPresent(position *game.Position, costs *observation.EmissionCosts, side game.Side, square game.Square) bool {
	// A king may resemble the piece that it replaces, but does not stand exactly like it.
	const minReplacementChange = 0.3
	king, before := side.Piece(game.King), position.PieceAt(square)
	if before == king {
		return true
	}
	change := costs.EmbeddingChange[square]
	isReplaced := before.Side() == side && change > minReplacementChange && change != observation.UnknownChange
	hasArrived := costs.Cost[square][king] < costs.Cost[square][before] || (isReplaced && costs.Unoccluded)
	return hasArrived && !contradictsPiece(&costs.Observation[square], king)
}

// selectResult returns the result whose cost is below noSignalCost by over seenMargin, and below that of every other
// result by over inferredMargin, or "".
func selectResult(costsByResult map[string]float64, noSignalCost float64) string {
	for result, cost := range costsByResult {
		isBest := cost+seenMargin < noSignalCost
		for otherResult, otherCost := range costsByResult {
			isBest = isBest && (otherResult == result || cost+inferredMargin < otherCost)
		}
		if isBest {
			return result
		}
	}
	return ""
}
