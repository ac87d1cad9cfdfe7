package tracker

import (
	"slices"
	"time"

	"boardwatch/game"
	"boardwatch/game/observation"
)

// segment is a run of frames with the same occupancy. It is scored once, on a key frame, however long it lasts.
type segment struct {
	// sides is the last debounced occupancy of each square.
	sides      [game.SquareCount]game.Side
	debouncers [game.SquareCount]squareDebouncer

	unoccluded      bool
	isStill         bool
	startTime       time.Time
	lastObservation *observation.Observation

	// keyFrameCandidates are the ranked candidates of the key frame, or nil if there is none to commit.
	keyFrameCandidates []candidate
	// keyFrameNearOccluderCount is the number of squares near an occluder in the key frame.
	keyFrameNearOccluderCount int
	isCommitted               bool
}

// squareDebouncer records a square's occupancy, and since when it has been observed.
type squareDebouncer struct {
	side        game.Side
	isConfident bool
	since       time.Time
}

// updateAndCheck records the occupancy of square in f, and reports whether it is confident and has lasted long
// enough. A moving hand causes transient misclassifications, most of them on the squares near it.
func (d *squareDebouncer) updateAndCheck(square game.Square, f frame) bool {
	const nearOccluderHold = 400 * time.Millisecond
	observed := &f.costs.Observation[square]
	probabilities := observed.SideProbabilities()
	sideIndex := slices.IndexFunc(probabilities[:], func(probability float64) bool {
		return probability > observation.ConfidentSideProbability
	})
	side := game.Side(sideIndex) // not a valid side if sideIndex is -1
	isConfident := sideIndex >= 0 && !observed.Occluded
	if isConfident != d.isConfident || side != d.side {
		*d = squareDebouncer{side: side, isConfident: isConfident, since: f.time}
	}
	if observed.NearOccluder {
		return d.isConfident && f.time.Sub(d.since) >= nearOccluderHold
	}
	return d.isConfident && (f.costs.Unoccluded || f.isStill || f.time.After(d.since))
}

// updateOccupancy debounces each square of f, and reports whether the occupancy of any has changed.
func (s *segment) updateOccupancy(f frame) bool {
	hasChanged := false
	for square := range game.Square(game.SquareCount) {
		debounced := &s.debouncers[square]
		if debounced.updateAndCheck(square, f) && debounced.side != s.sides[square] {
			s.sides[square] = debounced.side
			hasChanged = true
		}
	}
	return hasChanged
}

// updateSegment commits the segment and starts another if f differs from it. It reports whether that replaced the
// hypotheses, and whether f qualifies as the key frame of its segment.
func (b *beam) updateSegment(f frame, published *game.Position) (beamChanged, isKeyFrame bool) {
	current := &b.segment
	unoccluded := f.costs.Unoccluded
	occupancyChanged := current.updateOccupancy(f)
	isNewStill := f.isStill && f.costs.Observation != current.lastObservation
	if occupancyChanged || unoccluded != current.unoccluded || isNewStill {
		beamChanged = b.commitSegment(published)
		current.unoccluded = unoccluded
		current.isStill = f.isStill
		current.startTime = f.time
		current.isCommitted = false
	}
	current.lastObservation = f.costs.Observation

	isStable := unoccluded && f.time.Sub(current.startTime) >= stableHold
	isRepresentative := f.isStill || isStable || (!unoccluded && occupancyChanged)
	// A frame in which the next hand approaches must not replace a better key frame.
	nearOccluderCount := countSquaresNearOccluder(f.costs.Observation)
	isWorse := current.keyFrameCandidates != nil && nearOccluderCount > current.keyFrameNearOccluderCount
	if current.isCommitted || !isRepresentative || isWorse {
		return beamChanged, false
	}
	current.keyFrameNearOccluderCount = nearOccluderCount
	return beamChanged, true
}

func countSquaresNearOccluder(observed *observation.Observation) int {
	count := 0
	for square := range observed {
		if observed[square].NearOccluder {
			count++
		}
	}
	return count
}
