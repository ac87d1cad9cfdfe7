package tracker

import (
	"math"
	"math/bits"
	"slices"

	"boardwatch/game"
	"boardwatch/game/observation"
)

// The prior costs of what became of a piece during a gap, in nats.
const (
	displacedPieceCost = 2.0
	// pawnCaptureCost is for each file that a pawn has crossed.
	pawnCaptureCost  = 1.5
	promotedPawnCost = 6.0
	bishopColourCost = 8.0
	maxTypeCost      = 5.0
)

// typeCosts holds the cost of each piece type on one square, indexed by game.Piece.Type.
type typeCosts [game.PieceTypeCount + 1]float64

// computeTypeCosts returns the capped negative log probability of each type, given that the square is occupied by side.
func computeTypeCosts(observed *observation.SquareObservation, side game.Side) typeCosts {
	var costs typeCosts
	sideProbability := observed.SideProbabilities()[side]
	for pieceType := game.Pawn; pieceType <= game.King; pieceType++ {
		costs[pieceType] = min(-math.Log(observed.Probability[side.Piece(pieceType)]/sideProbability), maxTypeCost)
	}
	return costs
}

// pieceAssignment is the most probable way to give types to the occupied squares, with the pieces of an earlier
// position.
type pieceAssignment struct {
	placement game.Placement
	// margins holds, for each occupied square, how much the cost rises if it has another type.
	margins [game.SquareCount]float64
}

// findSquaresBelow returns the occupied squares whose margin is below minMargin. The result is never nil.
func (a *pieceAssignment) findSquaresBelow(minMargin float64) []game.Square {
	squares := []game.Square{}
	for square := range game.Square(game.SquareCount) {
		if a.placement[square] != game.Empty && a.margins[square] < minMargin {
			squares = append(squares, square)
		}
	}
	return squares
}

// assignPieces matches each occupied square of sides with a different piece of earlier. found is false if no game can
// lead from earlier to that occupancy, as when a side has gained a piece or a pawn has retreated.
func assignPieces(
	earlier *game.Position, sides *[game.SquareCount]game.Side, costs *[game.SquareCount]typeCosts,
) (assignment pieceAssignment, found bool) {
	for side := game.White; side <= game.Black; side++ {
		problem := assignmentProblem{earlier: earlier, costs: costs}
		for square := range game.Square(game.SquareCount) {
			if earlier.PieceAt(square).Side() == side {
				problem.origins = append(problem.origins, square)
			}
			if sides[square] == side {
				problem.squares = append(problem.squares, square)
			}
		}
		if len(problem.squares) > len(problem.origins) {
			return assignment, false
		}
		for index, totals := range problem.computeTotalCosts(earlier.KingSquare(side)) {
			sorted := totals
			slices.Sort(sorted[:])
			if math.IsInf(sorted[0], 1) {
				return assignment, false
			}
			square := problem.squares[index]
			assignment.placement[square] = side.Piece(game.Piece(slices.Index(totals[:], sorted[0])))
			assignment.margins[square] = sorted[1] - sorted[0]
		}
	}
	return assignment, assignment.placement.IsLegal()
}

// assignmentProblem is the assignment for one side. It is solved exactly, by dynamic programming over the subsets of
// the at most 16 origins: a subset of n origins stands for their assignment to the first n squares.
type assignmentProblem struct {
	earlier *game.Position
	costs   *[game.SquareCount]typeCosts
	// origins are the squares of the side's pieces in earlier, and squares are those that the side occupies now.
	origins []game.Square
	squares []game.Square
}

// computeTotalCosts returns, for each of squares and each type, the lowest cost of an assignment that has that type
// there. Every assignment includes the piece on kingOrigin.
func (p *assignmentProblem) computeTotalCosts(kingOrigin game.Square) []typeCosts {
	pairCosts := make([][]typeCosts, len(p.squares))
	lowestPairCosts := make([][]float64, len(p.squares))
	for i, square := range p.squares {
		for _, origin := range p.origins {
			costs := p.computePairCosts(origin, square)
			pairCosts[i] = append(pairCosts[i], costs)
			lowestPairCosts[i] = append(lowestPairCosts[i], slices.Min(costs[:]))
		}
	}
	totals := make([]typeCosts, len(p.squares))
	for i, restCosts := range p.computeRestCosts(lowestPairCosts, slices.Index(p.origins, kingOrigin)) {
		for pieceType := range totals[i] {
			totals[i][pieceType] = math.Inf(1)
			for j, restCost := range restCosts {
				totals[i][pieceType] = min(totals[i][pieceType], restCost+pairCosts[i][j][pieceType])
			}
		}
	}
	return totals
}

// computeRestCosts returns, for each square i and origin j, the lowest cost of assigning all other squares without j.
func (p *assignmentProblem) computeRestCosts(pairCosts [][]float64, kingIndex int) [][]float64 {
	infinity := []float64{math.Inf(1)}
	// prefixCosts is the lowest cost of assigning a subset, and suffixCosts that of completing the assignment from it.
	prefixCosts := slices.Repeat(infinity, 1<<len(p.origins))
	suffixCosts := slices.Clone(prefixCosts)
	prefixCosts[0] = 0
	for subset, cost := range prefixCosts {
		if i := bits.OnesCount(uint(subset)); i < len(p.squares) && !math.IsInf(cost, 1) {
			for j, pairCost := range pairCosts[i] {
				if next := subset | 1<<j; next != subset && cost+pairCost < prefixCosts[next] {
					prefixCosts[next] = cost + pairCost
				}
			}
		}
	}
	restCosts := make([][]float64, len(p.squares))
	for i := range restCosts {
		restCosts[i] = slices.Repeat(infinity, len(p.origins))
	}
	for subset, prefixCost := range slices.Backward(prefixCosts) {
		i := bits.OnesCount(uint(subset))
		if i == len(p.squares) && subset&(1<<kingIndex) != 0 {
			suffixCosts[subset] = 0
		}
		if i >= len(p.squares) || math.IsInf(prefixCost, 1) {
			continue
		}
		for j, pairCost := range pairCosts[i] {
			if next := subset | 1<<j; next != subset {
				suffixCosts[subset] = min(suffixCosts[subset], pairCost+suffixCosts[next])
				restCosts[i][j] = min(restCosts[i][j], prefixCost+suffixCosts[next])
			}
		}
	}
	return restCosts
}

// computePairCosts returns the cost of the piece from origin now being on square as each type. It is infinite for a
// type that the piece cannot have.
func (p *assignmentProblem) computePairCosts(origin, square game.Square) typeCosts {
	piece := p.earlier.PieceAt(origin)
	var costs typeCosts
	for pieceType := range game.Piece(len(costs)) {
		switch {
		case pieceType == piece.Type():
			costs[pieceType] = computeDisplacementCost(piece, origin, square)
		case piece.Type() == game.Pawn && pieceType == game.Queen:
			costs[pieceType] = promotedPawnCost + displacedPieceCost
		case piece.Type() == game.Pawn && pieceType != game.Empty && pieceType != game.King:
			costs[pieceType] = promotedPawnCost + displacedPieceCost + 2*underpromotionCost
		default:
			costs[pieceType] = math.Inf(1)
		}
		costs[pieceType] += p.costs[square][pieceType]
	}
	return costs
}

// computeDisplacementCost returns the prior cost of piece having gone from origin to square in any number of moves.
func computeDisplacementCost(piece game.Piece, origin, square game.Square) float64 {
	fileCount, rankCount := measureMove(piece.Side(), origin, square)
	switch {
	case origin == square:
		return 0
	case piece.Type() == game.Pawn && (rankCount < fileCount || square.IsOnBackRank()):
		return math.Inf(1)
	case piece.Type() == game.Pawn:
		return displacedPieceCost + pawnCaptureCost*float64(fileCount)
	case piece.Type() == game.Bishop && origin.IsLight() != square.IsLight():
		return displacedPieceCost + bishopColourCost
	default:
		return displacedPieceCost
	}
}

// measureMove returns the number of files between from and to, and the number of ranks by which side advances.
func measureMove(side game.Side, from, to game.Square) (fileCount, rankCount int) {
	fileCount = max(to.File()-from.File(), from.File()-to.File())
	if side == game.Black {
		return fileCount, from.Rank() - to.Rank()
	}
	return fileCount, to.Rank() - from.Rank()
}
