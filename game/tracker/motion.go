package tracker

import (
	"math"
	"slices"
	"time"

	"boardwatch/game"
	"boardwatch/game/observation"
)

// Distances are in squares.
const (
	// minMotionStep is the smallest change of a piece's offset that is not noise.
	minMotionStep = 0.04
	// minSlideDistance is how far consecutive steps in one direction must lead to count as sliding.
	minSlideDistance = 0.12
	// Beyond edgeOffset from a square's centre, the model's offset no longer follows a piece that moves outwards.
	edgeOffset = 0.2

	// A piece is at rest when it has made no step for restHold, or near the edge of its square for edgeRestHold.
	restHold     = 600 * time.Millisecond
	edgeRestHold = 1500 * time.Millisecond
)

// motionDetector finds pieces that slide with no hand near them, as they do over a magnet. Such a piece has not
// completed its move, so the tracker treats it like one that a hand covers.
type motionDetector [game.SquareCount]squareMotion

// squareMotion is the recent movement of the piece on one square.
type squareMotion struct {
	isOccupied bool
	// offset is the piece's offset after its last step.
	offset   game.BoardPoint
	lastStep game.BoardPoint
	// distance is the length of the current run of steps in one direction.
	distance     float64
	lastStepTime time.Time
	// The piece is sliding until slidingUntil. Until handledUntil, a hand and its shadow explain any step.
	slidingUntil time.Time
	handledUntil time.Time
}

// findSlidingPieces records a video frame, and returns the squares whose pieces are sliding.
func (d *motionDetector) findSlidingPieces(observed *observation.Observation, now time.Time) squareSet {
	var sliding squareSet
	for square := range game.Square(game.SquareCount) {
		motion := &d[square]
		isOccupied := observed[square].Probability[game.Empty] < 1-observation.ConfidentSideProbability
		if observed[square].NearOccluder || observed[square].Occluded {
			*motion = squareMotion{handledUntil: now.Add(restHold)}
		}
		switch {
		case !isOccupied || now.Before(motion.handledUntil):
			motion.offset = observed[square].Offset
		case !motion.isOccupied:
			// A piece that appears with no hand near it needs only one step to be sliding.
			*motion = squareMotion{offset: observed[square].Offset, distance: minSlideDistance, lastStepTime: now}
			if d.hasSlidingNeighbour(square, now) {
				motion.markSliding(now)
			}
		default:
			motion.addOffset(observed[square].Offset, now)
		}
		motion.isOccupied = isOccupied
		sliding[square] = now.Before(motion.slidingUntil)
	}
	// A square that the piece has left stays marked only until the piece appears on the next.
	slidingSquares := sliding.listSquares()
	for _, square := range slidingSquares {
		hasArrivedNearby := slices.ContainsFunc(slidingSquares, func(other game.Square) bool {
			return d[other].isOccupied && other.KingDistance(square) == 1
		})
		if !d[square].isOccupied && hasArrivedNearby {
			d[square].slidingUntil = time.Time{}
			sliding[square] = false
		}
	}
	return sliding
}

// hasSlidingNeighbour reports whether a sliding piece has just left a square next to square, or is leaving it.
func (d *motionDetector) hasSlidingNeighbour(square game.Square, now time.Time) bool {
	for other := range game.Square(game.SquareCount) {
		if other.KingDistance(square) == 1 && now.Before(d[other].slidingUntil.Add(restHold)) {
			return true
		}
	}
	return false
}

// addOffset records the piece's offset in one frame.
func (m *squareMotion) addOffset(offset game.BoardPoint, now time.Time) {
	length := offset.Distance(m.offset)
	if length < minMotionStep {
		return
	}
	step := game.BoardPoint{offset[0] - m.offset[0], offset[1] - m.offset[1]}
	continuesRun := now.Sub(m.lastStepTime) < restHold && step[0]*m.lastStep[0]+step[1]*m.lastStep[1] >= 0
	if !continuesRun {
		m.distance = 0
	}
	m.distance += length
	m.offset = offset
	m.lastStep = step
	m.lastStepTime = now
	if continuesRun && (m.distance >= minSlideDistance || now.Before(m.slidingUntil)) {
		m.markSliding(now)
	}
}

func (m *squareMotion) markSliding(now time.Time) {
	m.slidingUntil = now.Add(restHold)
	if math.Hypot(m.offset[0], m.offset[1]) > edgeOffset {
		m.slidingUntil = now.Add(edgeRestHold)
	}
}
