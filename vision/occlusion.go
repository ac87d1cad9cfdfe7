package vision

import (
	"math"
	"time"

	"boardwatch/calibrate"
)

// OcclusionMask marks the cells of the view that show a hand or an arm.
type OcclusionMask [calibrate.ViewRows][calibrate.ViewColumns]bool

func newOcclusionMask(logits []float32) (mask OcclusionMask) {
	for i, logit := range logits {
		mask[i/calibrate.ViewColumns][i%calibrate.ViewColumns] = logit > 0
	}
	return mask
}

// isNearOccluder checks a square's cell and its neighbours, and one more row on the far side, where
// the top of its piece appears.
func (m *OcclusionMask) isNearOccluder(row, column int) bool {
	for r := row - 2; r <= row+1; r++ {
		if m[r][column-1] || m[r][column] || m[r][column+1] {
			return true
		}
	}
	return false
}

const (
	// With these two, an occluder in the margin becomes background after about 15 s. That includes one
	// in the first frame, which may be a hand.
	backgroundTimeConstant = 30 * time.Second
	minBackgroundPresence  = 0.4

	// A margin cell is also occluded if its logit exceeds minFaintLogit, and its mean by minLogitRise.
	// The first frame has no mean, and minInitialFaintLogit applies instead.
	minFaintLogit        = -3.5
	minInitialFaintLogit = -2.0
	minLogitRise         = 3.0
)

// StaticOccluderModel is a background model of one board's margin. It keeps a robot's base or a resting
// forearm from permanently counting as a hand on the edge pieces. The zero value is ready to use.
type StaticOccluderModel struct {
	// presence is the exponentially weighted fraction of time for which each cell was occluded.
	presence [calibrate.ViewRows][calibrate.ViewColumns]float64
	// meanLogit is each cell's mean logit over that time, with positive values counted as 0.
	meanLogit [calibrate.ViewRows][calibrate.ViewColumns]float64
	updatedAt time.Time
	// unfiltered is the model's last output, before the background was removed from it.
	unfiltered OcclusionMask
}

// GetModelOcclusion returns the cells in which the model last saw a hand or an arm, static occluders included.
func (s *StaticOccluderModel) GetModelOcclusion() OcclusionMask {
	return s.unfiltered
}

// filterOcclusion clears the margin cells of mask that are background, and sets those whose logit has
// risen sharply, which is often the only sign of fingertips at the view's border. Squares are unchanged.
func (s *StaticOccluderModel) filterOcclusion(mask *OcclusionMask, logits []float32, at time.Time) {
	weight := 0.0
	if s.updatedAt.IsZero() {
		for i, logit := range logits {
			s.meanLogit[i/calibrate.ViewColumns][i%calibrate.ViewColumns] =
				min(float64(logit), minInitialFaintLogit-minLogitRise)
		}
	} else {
		elapsed := min(at.Sub(s.updatedAt).Abs(), time.Second)
		weight = 1 - math.Exp(-elapsed.Seconds()/backgroundTimeConstant.Seconds())
	}
	s.updatedAt = at
	s.unfiltered = *mask
	for row := range mask {
		for column, isOccluded := range mask[row] {
			logit := float64(logits[row*calibrate.ViewColumns+column])
			s.meanLogit[row][column] += weight * (min(logit, 0) - s.meanLogit[row][column])
			s.presence[row][column] *= 1 - weight
			if isOccluded {
				s.presence[row][column] += weight
			}
			x, y := column-calibrate.ViewLeft, row-calibrate.ViewTop
			if min(x, y) < 0 || max(x, y) > 7 {
				hasRisen := logit > max(minFaintLogit, s.meanLogit[row][column]+minLogitRise)
				mask[row][column] = s.presence[row][column] <= minBackgroundPresence && (isOccluded || hasRisen)
			}
		}
	}
}
