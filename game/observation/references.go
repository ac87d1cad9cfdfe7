package observation

import (
	"math"
	"slices"

	"boardwatch/game"
)

// ConfidentSideProbability is the probability above which a square's occupancy counts as unambiguous.
const ConfidentSideProbability = 0.8

// ReferenceEmbeddings holds the embedding of each square from the last frame in which its piece was known. It keeps
// a persistently misclassified piece on its square, and detects moves that the class probabilities miss.
type ReferenceEmbeddings [game.SquareCount]SquareReference

// SquareReference is the reference of one square. The zero value means that the square has none.
type SquareReference struct {
	Piece               game.Piece
	Embedding           []float32
	PieceOcclusionRatio float64
}

// NewSquareReference returns a reference for a square that is known to hold piece in observed.
func NewSquareReference(observed *SquareObservation, piece game.Piece) SquareReference {
	return SquareReference{
		Piece:               piece,
		Embedding:           observed.Embedding,
		PieceOcclusionRatio: observed.PieceOcclusionRatio,
	}
}

// IsEmpty reports whether no square has a reference.
func (r *ReferenceEmbeddings) IsEmpty() bool {
	return !slices.ContainsFunc(r[:], func(reference SquareReference) bool { return reference.Embedding != nil })
}

// WithAgreeingSquares returns a copy of r that is updated from o on each square that is away from occluders and
// confidently has the occupancy of placement. The other squares keep their reference, so that a gradual change is
// still detected.
func (r *ReferenceEmbeddings) WithAgreeingSquares(o *Observation, placement game.Placement) *ReferenceEmbeddings {
	updated := *r
	for square, piece := range placement {
		if !o[square].NearOccluder && o[square].SideProbabilities()[piece.Side()] > ConfidentSideProbability {
			updated[square] = NewSquareReference(&o[square], piece)
		}
	}
	return &updated
}

// WithPlacement returns a copy of r that is updated on the assumption that the observation of costs shows placement.
// A square that is near an occluder, or contradicts placement by more than margin, is not updated. It loses its
// reference if that is for another piece.
func (r *ReferenceEmbeddings) WithPlacement(
	costs *EmissionCosts, placement game.Placement, margin float64,
) *ReferenceEmbeddings {
	updated := *r
	for square := range game.Square(game.SquareCount) {
		observed := &costs.Observation[square]
		piece := placement[square]
		if !observed.NearOccluder && costs.OccupancyCostMargin(square, piece) <= margin {
			updated[square] = NewSquareReference(observed, piece)
		} else if updated[square].Piece != piece {
			updated[square] = SquareReference{}
		}
	}
	return &updated
}

// computeChanges returns the distance of each embedding of o from its reference, or UnknownChange. It subtracts half
// of the median distance, which discounts a change of lighting.
func (r *ReferenceEmbeddings) computeChanges(o *Observation) [game.SquareCount]float64 {
	isComparable := func(square int) bool { return !o[square].Occluded && r[square].Embedding != nil }
	var changes [game.SquareCount]float64
	distances := make([]float64, 0, game.SquareCount)
	for square := range o {
		changes[square] = UnknownChange
		if isComparable(square) {
			changes[square] = computeRMSDistance(o[square].Embedding, r[square].Embedding)
			distances = append(distances, changes[square])
		}
	}
	slices.Sort(distances)
	for square := range changes {
		if isComparable(square) {
			changes[square] -= distances[len(distances)/2] / 2
		}
	}
	return changes
}

// computeRMSDistance returns the root mean square of the differences between two embeddings.
func computeRMSDistance(embedding, reference []float32) float64 {
	var sum float32
	for i, value := range reference {
		sum += (embedding[i] - value) * (embedding[i] - value)
	}
	return math.Sqrt(float64(sum) / float64(len(reference)))
}
