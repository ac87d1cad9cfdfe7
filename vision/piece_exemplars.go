package vision

import (
	"math"
	"slices"

	"boardwatch/game"
	"boardwatch/game/observation"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// Distances between the piece model's features are root mean squares. The features have a standard deviation of one.
const (
	// Features within duplicateFeatureDistance of an exemplar are not stored.
	duplicateFeatureDistance = 0.15
	// typicalFeatureDistance is the median distance of a moved piece from its class's nearest exemplar.
	typicalFeatureDistance = 0.4
	// maxFeatureDistance is the distance of a class that has no nearer exemplar.
	maxFeatureDistance = 1.2
	// A class's log odds fall by featureDistanceWeight times the logarithm of its distance plus featureDistanceNoise.
	featureDistanceWeight, featureDistanceNoise = 8.0, 0.15
	// classifierWeight scales the classifier's log odds when they are added to those of the distances.
	classifierWeight = 0.5

	// The classifier is trained with the pieces of one board as examples, so it gets about as many.
	contextPawnCount, contextOtherCount = 6, 3

	// A crop within minForeignDistance of an exemplar is not a foreign object, even if the set's pieces resemble coins.
	minForeignDistance = 0.4

	// A set's types are indistinguishable if its pawns are nearly as far from each other as from its other pieces, and
	// the classifier takes them for pawns hardly more often.
	minUniformDistanceRatio, maxUniformPawnMargin = 0.9, 0.08
	// minUniformSampleCount is the number of pawns, and of other pieces, that this test needs.
	minUniformSampleCount = 12
)

// pieceExemplars holds the piece model's features for each class of one chess set. It is indexed by game.Piece.
type pieceExemplars [game.ClassCount][][]float32

// addSamples stores the features of the labelled squares, and reports whether any were new. It skips a square that
// the existing exemplars contradict, or that seems to hold a foreign object.
func (e *pieceExemplars) addSamples(samples *observation.LabelledObservation) (changed bool) {
	for _, square := range samples.Squares {
		piece := samples.Placement[square]
		identity := samples.Observation[square].Identity
		if identity == nil || (identity.HasExamples && (identity.Contradicts(piece) || identity.IsForeign())) {
			continue
		}
		if e.measureDistance(piece, identity.Features) >= duplicateFeatureDistance {
			e[piece] = appendExemplar(e[piece], identity.Features)
			changed = true
		}
	}
	return changed
}

// hasBothSides reports whether there are exemplars of a white and of a black piece.
func (e *pieceExemplars) hasBothSides() bool {
	var hasSide [game.SideCount]bool
	for piece := range game.Piece(game.ClassCount) {
		hasSide[piece.Side()] = hasSide[piece.Side()] || len(e[piece]) > 0
	}
	return hasSide[game.White] && hasSide[game.Black]
}

// appendContext appends the classifier's labelled inputs: a few exemplars of each class, evenly spaced in age.
func (e *pieceExemplars) appendContext(features, labels []float32) (allFeatures, allLabels []float32) {
	for piece := range game.Piece(game.ClassCount) {
		count := min(len(e[piece]), contextOtherCount)
		if piece.Type() == game.Pawn {
			count = min(len(e[piece]), contextPawnCount)
		}
		for i := range count {
			features = append(features, e[piece][i*len(e[piece])/count]...)
			labels = append(labels, float32(piece))
		}
	}
	return features, labels
}

// adaptIdentity biases the classifier's output towards the classes with near exemplars. A class that has none is not
// penalised, or a piece that was excluded from learning would be contradicted for the whole game.
func (e *pieceExemplars) adaptIdentity(identity *observation.PieceIdentity) {
	var distances [game.ClassCount]float64
	for piece := range game.Piece(game.ClassCount) {
		distances[piece] = e.measureDistance(piece, identity.Features)
	}
	nearest := slices.Min(distances[:])
	if nearest < minForeignDistance {
		identity.Foreign = 0
	}
	for piece, distance := range distances {
		if len(e[piece]) == 0 {
			distance = max(nearest, typicalFeatureDistance)
		}
		distanceCost := featureDistanceWeight * math.Log(distance+featureDistanceNoise)
		identity.Probability[piece] = classifierWeight*math.Log(identity.Probability[piece]) - distanceCost
	}
	applySoftmax(identity.Probability[:])
	identity.HasExamples = true
}

func (e *pieceExemplars) measureDistance(piece game.Piece, features []float32) float64 {
	return measureNearestDistance(e[piece], features, maxFeatureDistance)
}

// isValid reports whether the exemplars are within the limits that addSamples maintains.
func (e *pieceExemplars) isValid() bool {
	hasWrongSize := func(features []float32) bool { return len(features) != pieceFeatureSize }
	return !slices.ContainsFunc(e[:], func(exemplars [][]float32) bool {
		return len(exemplars) > maxExemplarCount || slices.ContainsFunc(exemplars, hasWrongSize)
	})
}

// hasUniformTypes reports whether samples, which were classified without examples, show a set whose pieces all look
// alike. It returns false if they include too few pieces.
func hasUniformTypes(samples *observation.LabelledObservation) bool {
	var pawns, others [game.SideCount][][]float32
	var pawnScores, otherScores []float64
	for _, square := range samples.Squares {
		piece := samples.Placement[square]
		identity := samples.Observation[square].Identity
		if identity == nil || piece == game.Empty {
			continue
		}
		probabilities := identity.GetTypeProbabilities()
		score := probabilities[game.Pawn] / floats.Sum(probabilities[game.Pawn:])
		if piece.Type() == game.Pawn {
			pawns[piece.Side()] = append(pawns[piece.Side()], identity.Features)
			pawnScores = append(pawnScores, score)
		} else {
			others[piece.Side()] = append(others[piece.Side()], identity.Features)
			otherScores = append(otherScores, score)
		}
	}
	if min(len(pawnScores), len(otherScores)) < minUniformSampleCount {
		return false
	}
	var amongPawns, toOthers []float64
	for side := range pawns {
		for i, pawn := range pawns[side] {
			amongPawns = appendDistances(amongPawns, pawn, pawns[side][:i])
			toOthers = appendDistances(toOthers, pawn, others[side])
		}
	}
	return stat.Mean(amongPawns, nil) > minUniformDistanceRatio*stat.Mean(toOthers, nil) &&
		stat.Mean(pawnScores, nil)-stat.Mean(otherScores, nil) < maxUniformPawnMargin
}

// appendDistances appends the distance from features to each of others.
func appendDistances(distances []float64, features []float32, others [][]float32) []float64 {
	for other := range slices.Chunk(others, 1) {
		distances = append(distances, measureNearestDistance(other, features, maxFeatureDistance))
	}
	return distances
}
