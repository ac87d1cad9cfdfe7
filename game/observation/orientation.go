package observation

import (
	"math"

	"boardwatch/game"
)

// The log odds of a game over scattered pieces, for one piece on each rank counted from its own side. They were
// fitted by logistic regression on recorded games, as were those of pawn pairs.
var (
	pawnRankLogOdds  = [game.BoardSize]float64{-4.6, 0.2, 0.2, 0.5, 0.2, -0.3, -0.9, -3.8}
	kingRankLogOdds  = [game.BoardSize]float64{1, 1.2, 0.8, 0.4, -0.1, -0.3, -0.9, -2.1}
	otherRankLogOdds = [game.BoardSize]float64{0, -0.1, -0.1, 0.1, 0.1, -0.1, -0.2, -0.7}
)

// The log odds for two pawns on one file.
const (
	opposedPawnsLogOdds = 0.9
	crossedPawnsLogOdds = -2.5
	doubledPawnsLogOdds = -1.4
)

// Rotate returns a copy of o in the coordinates of a board with the given orientation. See game.Mirrored.
func (o *Observation) Rotate(orientation int) *Observation {
	rotated := new(Observation)
	for square := range game.Square(game.SquareCount) {
		centre := square.Centre()
		source := centre.InverseRotate(orientation).NearestSquare()
		base := o.PieceBase(source).Rotate(orientation)
		rotated[square] = o[source]
		rotated[square].Offset = game.BoardPoint{base[0] - centre[0], base[1] - centre[1]}
	}
	return rotated
}

// GameLogOdds returns the log odds that the pieces belong to a game in which White plays from rank 1, against their
// being scattered at random. The orientation with the highest value is the most likely one.
func (o *Observation) GameLogOdds() float64 {
	blackPawn := game.Black.Piece(game.Pawn)
	sum := 0.0
	for square := range game.Square(game.SquareCount) {
		if o[square].Occluded {
			continue
		}
		lower := &o[square].Probability
		for piece := game.Pawn; piece < game.ClassCount; piece++ {
			sum += lower[piece] * lookUpRankLogOdds(piece, square)
		}
		for above := square + game.BoardSize; above < game.SquareCount; above += game.BoardSize {
			if o[above].Occluded {
				continue
			}
			upper := &o[above].Probability
			sum += lower[game.Pawn]*(opposedPawnsLogOdds*upper[blackPawn]+doubledPawnsLogOdds*upper[game.Pawn]) +
				lower[blackPawn]*(crossedPawnsLogOdds*upper[game.Pawn]+doubledPawnsLogOdds*upper[blackPawn])
		}
	}
	return sum
}

// IsPlausibleGame reports whether the pieces are over 20 times as likely to be in a game as to be scattered.
func (o *Observation) IsPlausibleGame() bool {
	const minOdds = 20
	return o.GameLogOdds() > math.Log(minOdds)
}

// ComputeMirroredLogOdds returns the log odds that a start position has both kings on the d-file and both queens on the
// e-file, as in a mirrored image, against the standard arrangement.
func (o *Observation) ComputeMirroredLogOdds() float64 {
	const (
		queenFile = 3
		kingFile  = 4
	)
	computeSwapOdds := func(side game.Side, rank int) float64 {
		king, queen := side.Piece(game.King), side.Piece(game.Queen)
		return o[game.NewSquare(queenFile, rank)].Odds(king, queen) * o[game.NewSquare(kingFile, rank)].Odds(queen, king)
	}
	return math.Log(computeSwapOdds(game.White, 0) * computeSwapOdds(game.Black, game.BoardSize-1))
}

func lookUpRankLogOdds(piece game.Piece, square game.Square) float64 {
	rank := square.Rank()
	if piece.Side() == game.Black {
		rank = game.BoardSize - 1 - rank
	}
	switch piece.Type() {
	case game.Pawn:
		return pawnRankLogOdds[rank]
	case game.King:
		return kingRankLogOdds[rank]
	default:
		return otherRankLogOdds[rank]
	}
}
