package observation

import (
	"math"

	"boardwatch/game"
)

const (
	// maxSurplusCost limits the bias, in nats, against a class of which there seem to be too many. Strong evidence
	// overrides it, so promoted pieces and illegal placements can be read.
	maxSurplusCost = 3.0
	// countIterationCount is the number of steps of dual ascent.
	countIterationCount = 20
)

// setCounts is the number of pieces of each type in one army.
var setCounts = [...]float64{
	game.Pawn: 8, game.Knight: 2, game.Bishop: 2, game.Rook: 2, game.Queen: 1, game.King: 1,
}

// WithSetCounts returns a copy of o that is biased against each class whose expected count exceeds that of a chess set.
// The least certain squares of such a class move to their next type. The occupancy does not change.
func (o *Observation) WithSetCounts() *Observation {
	var costs [game.ClassCount]float64
	biased := *o
	for range countIterationCount {
		var weights [game.ClassCount]float64
		for piece := game.Pawn; piece < game.ClassCount; piece++ {
			costs[piece] += math.Log(biased.computeExpectedCount(piece) / setCounts[piece.Type()])
			costs[piece] = min(max(costs[piece], 0), maxSurplusCost)
			weights[piece] = math.Exp(-costs[piece])
		}
		biased = *o
		for square := range biased {
			biased[square].reweightTypes(func(piece game.Piece, probability float64) float64 {
				return probability * weights[piece]
			})
		}
	}
	return &biased
}

func (o *Observation) computeExpectedCount(piece game.Piece) (count float64) {
	for square := range o {
		if !o[square].Occluded && !o[square].OutOfFrame {
			count += o[square].Probability[piece]
		}
	}
	return count
}

// reweightTypes sets the probabilities of each side's pieces in proportion to computeWeight, and preserves their sum.
func (s *SquareObservation) reweightTypes(computeWeight func(piece game.Piece, probability float64) float64) {
	sideProbabilities := s.SideProbabilities()
	var totals [game.SideCount]float64
	for piece := game.Pawn; piece < game.ClassCount; piece++ {
		s.Probability[piece] = computeWeight(piece, s.Probability[piece])
		totals[piece.Side()] += s.Probability[piece]
	}
	for piece := game.Pawn; piece < game.ClassCount; piece++ {
		if total := totals[piece.Side()]; total > 0 {
			s.Probability[piece] *= sideProbabilities[piece.Side()] / total
		}
	}
}
