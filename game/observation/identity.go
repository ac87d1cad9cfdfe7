package observation

import (
	"math"

	"boardwatch/game"

	"gonum.org/v1/gonum/floats"
)

const (
	// An identity contradicts a piece if another type is this many times as probable. With examples, about 1% of the true
	// moves of the validation games reach it.
	minContradictionOdds                = 200.0
	minContradictionOddsWithoutExamples = 1000.0
	// An object is foreign above minForeignProbability, and contradicts any piece above maxPieceForeignProbability.
	minForeignProbability      = 0.98
	maxPieceForeignProbability = 0.5

	// The exponent of the piece model's type probabilities in their product with the board model's.
	identityWeightWithoutExamples = 0.6
	identityWeightWithExamples    = 1.0
	// minTypeProbability limits the piece model's evidence against a type.
	minTypeProbability = 1e-6
)

// PieceIdentity is the piece model's output for one square. The model sees only a crop of the frame, so unlike the
// board model it cannot guess a piece from its square.
type PieceIdentity struct {
	// Probability is indexed by game.Piece and sums to one. It is conditional on the absence of a foreign object.
	Probability [game.ClassCount]float64
	// Foreign is the probability that the square holds an object that is not a piece, such as a coin or a mark.
	Foreign float64
	// Toppled and Upturned are the probabilities of those postures, conditional on the presence of a piece.
	Toppled  float64
	Upturned float64
	// HasExamples means that the model was given labelled pieces of this chess set, which makes it more accurate.
	HasExamples bool
	// TypesDistinguishable is false for a set whose piece types look alike, such as identical discs. Probability then
	// carries only the occupancy.
	TypesDistinguishable bool
	// Features describes the crop, for learning the chess set.
	Features []float32
}

// GetTypeProbabilities returns the probability of Empty and of each piece type, whatever its side. The board model
// reads the sides better.
func (i *PieceIdentity) GetTypeProbabilities() (probabilities [game.King + 1]float64) {
	for piece := range game.Piece(game.ClassCount) {
		probabilities[piece.Type()] += i.Probability[piece]
	}
	return probabilities
}

// FindMostLikelyType returns the most probable piece type, given that the square holds a piece.
func (i *PieceIdentity) FindMostLikelyType() game.Piece {
	probabilities := i.GetTypeProbabilities()
	return game.Pawn + game.Piece(floats.MaxIdx(probabilities[game.Pawn:]))
}

// Contradicts reports whether the square's content is very likely to be of another type than piece, or is probably a
// foreign object. It is false for Empty, and for a set whose types are not distinguishable.
func (i *PieceIdentity) Contradicts(piece game.Piece) bool {
	if piece == game.Empty || !i.TypesDistinguishable {
		return false
	}
	if i.HasExamples && i.Foreign > maxPieceForeignProbability {
		return true
	}
	minOdds := minContradictionOdds
	if !i.HasExamples {
		minOdds = minContradictionOddsWithoutExamples
	}
	probabilities := i.GetTypeProbabilities()
	return probabilities[i.FindMostLikelyType()] > minOdds*probabilities[piece.Type()]
}

// IsForeign reports whether the square is very likely to hold an object that is not a piece. That needs examples,
// because the pieces of an unknown set can look like coins.
func (i *PieceIdentity) IsForeign() bool { return i.HasExamples && i.Foreign > minForeignProbability }

// FuseIdentities returns a copy of o with identities attached, and with the piece types of each side reweighted by
// them. It leaves the occupancy to the board model, which reads it better. Elements of identities may be nil.
func (o *Observation) FuseIdentities(identities *[game.SquareCount]*PieceIdentity) *Observation {
	fused := *o
	for square, identity := range identities {
		if identity != nil {
			fused[square].Identity = identity
			fused[square].fuseTypes()
		}
	}
	return &fused
}

func (s *SquareObservation) fuseTypes() {
	identityProbabilities := s.Identity.GetTypeProbabilities()
	identityWeight := identityWeightWithoutExamples
	if s.Identity.HasExamples {
		identityWeight = identityWeightWithExamples
	}
	s.reweightTypes(func(piece game.Piece, probability float64) float64 {
		if !s.Identity.TypesDistinguishable {
			return 1
		}
		return probability * math.Pow(identityProbabilities[piece.Type()]+minTypeProbability, identityWeight)
	})
}
