// Package observation holds the board model's output for one frame, and derives placements and costs from it.
package observation

import (
	"math"
	"slices"

	"boardwatch/game"
)

const (
	// minRelativeLogit bounds a logit's distance below the largest one, so that no probability is zero.
	minRelativeLogit = -50
	// confidentProbability is the probability from which a class counts as certain.
	confidentProbability = 0.9
	// neighbourhoodRadius is the distance, in squares, within which a square's centre is near a point.
	neighbourhoodRadius = 0.9
)

// SquareObservation is the model output for one square in one frame.
type SquareObservation struct {
	// Probability is indexed by game.Piece, and sums to one.
	Probability [game.ClassCount]float64
	// Occluded means that a hand or an arm hides the square, so that the other fields carry no information.
	Occluded bool
	// NearOccluder means that a hand or an arm is close enough to be holding the square's piece.
	NearOccluder bool
	// PieceOcclusionRatio, from 0 to 1, is how much of the square is hidden by pieces nearer to the camera.
	PieceOcclusionRatio float64
	// OutOfFrame means that the square's centre is outside the frame.
	OutOfFrame bool
	// Embedding describes the square's appearance, for change detection. It is shared, and never modified.
	Embedding []float32
	// Offset is the vector from the square's centre to the piece's base.
	Offset game.BoardPoint
	// Identity is the piece model's output, which Probability already includes. It is nil if the square has not been
	// checked since its appearance last changed. It is shared, and never modified.
	Identity *PieceIdentity
}

// SetLogits sets Probability to the softmax of logits.
func (s *SquareObservation) SetLogits(logits [game.ClassCount]float64) {
	maxLogit := slices.Max(logits[:])
	total := 0.0
	for piece, logit := range logits {
		s.Probability[piece] = math.Exp(max(logit-maxLogit, minRelativeLogit))
		total += s.Probability[piece]
	}
	for piece := range s.Probability {
		s.Probability[piece] /= total
	}
}

// MarkOutOfFrame sets OutOfFrame, clears Offset, and makes empty, white and black equally probable.
func (s *SquareObservation) MarkOutOfFrame() {
	for piece := range s.Probability {
		s.Probability[piece] = 1.0 / game.SideCount / game.PieceTypeCount
	}
	s.Probability[game.Empty] = 1.0 / game.SideCount
	s.Offset = game.BoardPoint{}
	s.OutOfFrame = true
}

// SideProbabilities returns the probability of each occupancy, indexed by game.Side.
func (s *SquareObservation) SideProbabilities() [game.SideCount]float64 {
	var probabilities [game.SideCount]float64
	for piece, probability := range s.Probability {
		probabilities[game.Piece(piece).Side()] += probability
	}
	return probabilities
}

// Odds returns the smoothed ratio of the probability of piece to that of other.
func (s *SquareObservation) Odds(piece, other game.Piece) float64 {
	const smoothing = 1e-4
	return (s.Probability[piece] + smoothing) / (s.Probability[other] + smoothing)
}

// MeasureChange returns the distance of the square's embedding from an earlier one.
func (s *SquareObservation) MeasureChange(earlier []float32) float64 {
	return computeRMSDistance(s.Embedding, earlier)
}

// Observation is the model output for one frame, indexed by game.Square.
type Observation [game.SquareCount]SquareObservation

// PieceBase returns the estimated base point of the piece on square.
func (o *Observation) PieceBase(square game.Square) game.BoardPoint {
	centre := square.Centre()
	return game.BoardPoint{centre[0] + o[square].Offset[0], centre[1] + o[square].Offset[1]}
}

// MostLikelyPlacement returns the most probable class of each square. The result need not be legal.
func (o *Observation) MostLikelyPlacement() game.Placement {
	var placement game.Placement
	for square := range o {
		for piece := range game.Piece(game.ClassCount) {
			if o[square].Probability[piece] > o[square].Probability[placement[square]] {
				placement[square] = piece
			}
		}
	}
	return placement
}

// UncertainSquares returns the squares that are occluded, or whose piece in placement has a probability below 0.9.
// The result is never nil, so it encodes as a JSON array.
func (o *Observation) UncertainSquares(placement game.Placement) []game.Square {
	squares := []game.Square{}
	for square := range game.Square(game.SquareCount) {
		if o[square].Occluded || o[square].Probability[placement[square]] < confidentProbability {
			squares = append(squares, square)
		}
	}
	return squares
}

// IsEmptyAround reports whether every square near point is unoccluded, and empty with a probability of at least 0.9.
func (o *Observation) IsEmptyAround(point game.BoardPoint) bool {
	for square := range game.Square(game.SquareCount) {
		if isNear(square, point) && (o[square].Occluded || o[square].Probability[game.Empty] < confidentProbability) {
			return false
		}
	}
	return true
}

// IsUnchangedAround reports whether every square near point is unoccluded, and has nearly the same embedding as in
// previous.
func (o *Observation) IsUnchangedAround(point game.BoardPoint, previous *Observation) bool {
	const maxDistance = 0.35
	for square := range game.Square(game.SquareCount) {
		if !isNear(square, point) {
			continue
		}
		if o[square].Occluded || computeRMSDistance(o[square].Embedding, previous[square].Embedding) > maxDistance {
			return false
		}
	}
	return true
}

// FuseWith returns a copy of o whose probabilities are a log-linear ensemble of o and other, the output of a more
// accurate model, which has twice the weight.
func (o *Observation) FuseWith(other *Observation) *Observation {
	const otherWeight = 2
	fused := *o
	for square := range fused {
		var logits [game.ClassCount]float64
		for piece, probability := range fused[square].Probability {
			weightedSum := math.Log(probability) + otherWeight*math.Log(other[square].Probability[piece])
			logits[piece] = weightedSum / (1 + otherWeight)
		}
		fused[square].SetLogits(logits)
	}
	return &fused
}

func isNear(square game.Square, point game.BoardPoint) bool {
	return square.Centre().Distance(point) < neighbourhoodRadius
}
