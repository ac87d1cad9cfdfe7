package vision

import (
	"math"
	"slices"

	"boardwatch/game"
	"boardwatch/game/observation"
)

// Distances between embeddings are root mean squares. Their elements have a standard deviation of about one.
const (
	// An embedding within duplicateDistance of an exemplar is not stored.
	duplicateDistance = 0.12
	// An embedding beyond maxDistance from every exemplar is classified by the model alone.
	maxDistance = 0.7
	// If most pieces are beyond differentSetDistance from their class's exemplars, the chess set has changed.
	differentSetDistance = 0.25

	// The first exemplars of a class are never evicted, so that a later start position can be compared with the first.
	maxExemplarCount, permanentExemplarCount = 32, 12
	// A class's log odds fall by distanceWeight times the logarithm of its distance plus distanceNoise.
	distanceWeight, distanceNoise = 10.0, 0.05
)

// ExemplarStore holds a few embeddings of each class of one chess set on one board. A square is biased
// towards the classes with near exemplars, so a wrong exemplar affects only similar squares, and is
// eventually evicted. The zero value is empty.
type ExemplarStore struct {
	// Armies is nil unless the sides are distinguished by colour.
	Armies *Armies

	// exemplars holds the board model's embeddings, and pieces the piece model's features.
	exemplars [game.ClassCount][][]float32
	pieces    pieceExemplars
	revision  int
	// hasUniformTypes means that the first samples showed pieces that all look alike.
	hasUniformTypes bool
}

// HasUniformTypes reports whether the set's piece types are indistinguishable, as with identical discs.
func (s *ExemplarStore) HasUniformTypes() bool { return s.hasUniformTypes }

// GetRevision returns a number that increases whenever the piece model's exemplars change.
func (s *ExemplarStore) GetRevision() int { return s.revision }

// Clear removes all exemplars. Armies remains, because it is learnt before them.
func (s *ExemplarStore) Clear() { *s = ExemplarStore{Armies: s.Armies, revision: s.revision + 1} }

// CountExemplars returns the number of stored embeddings.
func (s *ExemplarStore) CountExemplars() (count int) {
	for _, stored := range s.exemplars {
		count += len(stored)
	}
	return count
}

// AddSamples stores the labelled embeddings that are not duplicates, and reports whether there were any.
func (s *ExemplarStore) AddSamples(samples *observation.LabelledObservation) (changed bool) {
	for _, square := range samples.Squares {
		piece := samples.Placement[square]
		embedding := samples.Observation[square].Embedding
		if s.measureDistance(piece, embedding) < duplicateDistance {
			continue
		}
		s.exemplars[piece] = appendExemplar(s.exemplars[piece], embedding)
		changed = true
	}
	if !s.pieces.hasBothSides() {
		s.hasUniformTypes = hasUniformTypes(samples)
	}
	if s.pieces.addSamples(samples) {
		s.revision++
		changed = true
	}
	return changed
}

// appendExemplar appends a copy of embedding to a class's exemplars, and evicts the oldest that is not permanent.
func appendExemplar(exemplars [][]float32, embedding []float32) [][]float32 {
	if len(exemplars) >= maxExemplarCount {
		exemplars = slices.Delete(exemplars, permanentExemplarCount, permanentExemplarCount+1)
	}
	return append(exemplars, slices.Clone(embedding))
}

// MatchesObservation reports whether most of the pieces in observed resemble a stored piece of any class.
func (s *ExemplarStore) MatchesObservation(observed *observation.Observation) bool {
	pieces := slices.Concat(s.exemplars[game.Pawn:]...)
	matchBalance := 0
	for square, piece := range observed.MostLikelyPlacement() {
		switch {
		case piece == game.Empty:
		case measureNearestDistance(pieces, observed[square].Embedding, maxDistance) < differentSetDistance:
			matchBalance++
		default:
			matchBalance--
		}
	}
	return matchBalance > 0
}

// MatchesSamples reports whether most of the labelled pieces are of the stored chess set.
func (s *ExemplarStore) MatchesSamples(samples *observation.LabelledObservation) bool {
	matchBalance := 0
	for _, square := range samples.Squares {
		switch piece := samples.Placement[square]; {
		case piece == game.Empty:
		case s.measureDistance(piece, samples.Observation[square].Embedding) < differentSetDistance:
			matchBalance++
		default:
			matchBalance--
		}
	}
	return matchBalance > 0
}

// Rescore returns a copy of an observation with its probabilities biased by the exemplars.
func (s *ExemplarStore) Rescore(observation *observation.Observation) *observation.Observation {
	const certainlyEmpty = 0.995
	rescored := *observation
	for square := range rescored {
		reading := &rescored[square]
		if reading.Occluded || reading.OutOfFrame || reading.Probability[game.Empty] > certainlyEmpty {
			continue
		}
		var scores [game.ClassCount]float64
		for piece := range game.Piece(game.ClassCount) {
			toExemplar := s.measureDistance(piece, reading.Embedding)
			scores[piece] = math.Log(reading.Probability[piece]) - distanceWeight*math.Log(toExemplar+distanceNoise)
		}
		reading.SetLogits(scores)
	}
	return &rescored
}

// measureDistance returns the distance to a class's nearest exemplar, capped at maxDistance.
func (s *ExemplarStore) measureDistance(piece game.Piece, embedding []float32) float64 {
	return measureNearestDistance(s.exemplars[piece], embedding, maxDistance)
}

// measureNearestDistance returns the distance from embedding to the nearest of exemplars, capped at limit.
func measureNearestDistance(exemplars [][]float32, embedding []float32, limit float64) float64 {
	nearest := float32(limit*limit) * float32(len(embedding))
	for _, stored := range exemplars {
		var sum float32
		for i, value := range stored[:len(embedding)] {
			sum += (value - embedding[i]) * (value - embedding[i])
			if sum > nearest {
				break
			}
		}
		nearest = min(nearest, sum)
	}
	return math.Sqrt(float64(nearest) / float64(len(embedding)))
}
