package vision

import (
	_ "embed"
	"fmt"
	"math"
	"slices"
	"sync"

	"boardwatch/calibrate"
	"boardwatch/game"
)

//go:embed stance.onnx
var poseModel []byte

const (
	cellsPerSquare        = 4
	poseColumns, poseRows = calibrate.ViewColumns * cellsPerSquare, calibrate.ViewRows * cellsPerSquare
	poseCellCount         = poseColumns * poseRows
)

// PoseEstimator runs the model that locates bases and detects toppled pieces. It is safe for concurrent use.
type PoseEstimator struct {
	*Session
	mutex sync.Mutex
}

// newPoseEstimator always uses the CPU: one or two passes a move do not justify building an engine.
func newPoseEstimator(c Config) (*PoseEstimator, error) {
	session, err := NewSession(c, CPU, "", Model{ONNX: poseModel}, imageInput,
		TensorSpec{Name: "votes", Shape: []int64{1, 3, poseRows, poseColumns}},
		TensorSpec{Name: "fallen", Shape: []int64{1, 1, poseRows, poseColumns}})
	if err != nil {
		return nil, err
	}
	return &PoseEstimator{Session: session}, nil
}

// PoseMap is the model's output for each quarter square of a view. Its points have a1 at near left.
type PoseMap struct {
	// votes has three planes: the x and y offsets from a cell to its base, and their predicted error.
	votes [3 * poseCellCount]float32
	// toppled is the probability that the cell or a neighbour shows a piece on its side.
	toppled [poseCellCount]float32
}

// Estimate runs the model, which needs a camera at least 50° above the table. withFlipAugmentation averages
// the outputs for the view and its mirror image.
func (r *PoseEstimator) Estimate(view *calibrate.View, withFlipAugmentation bool) (*PoseMap, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	s := new(PoseMap)
	err := r.runOnView(view)
	if err == nil {
		copy(s.votes[:], r.GetOutput(0))
		copy(s.toppled[:], r.GetOutput(1))
	}
	if err == nil && withFlipAugmentation {
		flipRows(r.GetInput(), view.Width)
		err = r.Run()
	}
	if err != nil {
		return nil, fmt.Errorf("the stance model failed: %w", err)
	}
	if withFlipAugmentation {
		s.averageWithFlipped(r.GetOutput(0), r.GetOutput(1))
	}
	for i, score := range s.toppled {
		s.toppled[i] = float32(1 / (1 + math.Exp(-float64(score))))
	}
	return s, nil
}

func (s *PoseMap) averageWithFlipped(votes, toppled []float32) {
	for i, vote := range flipRows(votes, poseColumns) {
		if i < poseCellCount {
			vote = -vote
		}
		s.votes[i] = (s.votes[i] + vote) / 2
	}
	for i, score := range flipRows(toppled, poseColumns) {
		s.toppled[i] = (s.toppled[i] + score) / 2
	}
}

func flipRows(planes []float32, width int) []float32 {
	for row := range slices.Chunk(planes, width) {
		slices.Reverse(row)
	}
	return planes
}

func getCellCentre(cell int) game.BoardPoint {
	return game.BoardPoint{
		(float64(cell%poseColumns)+0.5)/cellsPerSquare - calibrate.ViewLeft,
		calibrate.ViewTop + 8 - (float64(cell/poseColumns)+0.5)/cellsPerSquare,
	}
}

func isOnBoard(p game.BoardPoint) bool { return max(math.Abs(p[0]-4), math.Abs(p[1]-4)) < 4 }

// RefineBase returns a more exact position of the base near estimate: the mean of the nearby cells'
// votes, weighted by their predicted error.
func (s *PoseMap) RefineBase(estimate game.BoardPoint) game.BoardPoint {
	const radius, iterationCount, errorWeight = 0.36, 2, 8
	for range iterationCount {
		var x, y, totalWeight float64
		for cell := range poseCellCount {
			centre := getCellCentre(cell)
			if math.Abs(centre[1]-estimate[1]) < radius && centre.Distance(estimate) < radius && isOnBoard(centre) {
				weight := math.Exp(-errorWeight * float64(s.votes[2*poseCellCount+cell]))
				x += weight * (centre[0] + float64(s.votes[cell]))
				y += weight * (centre[1] + float64(s.votes[poseCellCount+cell]))
				totalWeight += weight
			}
		}
		if totalWeight > 0 {
			estimate = game.BoardPoint{x / totalWeight, y / totalWeight}
		}
	}
	return estimate
}

// FindToppled returns the centroid of each piece that lies on the board. baseline, if not nil, shows the
// same board with no toppled piece, so its detections are oddly shaped pieces and are subtracted. Where
// isBare returns true, a detection needs a larger area.
func (s *PoseMap) FindToppled(baseline *PoseMap, isBare func(game.BoardPoint) bool) (centroids []game.BoardPoint) {
	// In cells, each weighted by its probability. The model dilates a piece by one cell, so a pawn has about 20.
	const minArea, minAreaIfBare, minAreaOnBoard = 9, 14, 3
	const maxCentreDistance = 0.8
	probabilities := s.toppled
	if baseline != nil {
		for cell := range probabilities {
			probabilities[cell] -= baseline.toppled[cell]
		}
	}
	for first := range poseCellCount {
		centroid, area, areaOnBoard := removeComponent(&probabilities, first)
		if area < minArea || (area < minAreaIfBare && isBare(centroid)) {
			continue
		}
		// A piece that has toppled outwards from an edge square has little more than its base on the board.
		if areaOnBoard >= minAreaOnBoard || centroid.Distance(centroid.NearestSquare().Centre()) < maxCentreDistance {
			centroids = append(centroids, centroid)
		}
	}
	return centroids
}

// removeComponent zeroes and measures the 4-connected component of probable cells that contains first.
func removeComponent(
	probabilities *[poseCellCount]float32, first int,
) (centroid game.BoardPoint, area, areaOnBoard float64) {
	const minProbability = 0.18
	var x, y float64
	for queue := []int{first}; len(queue) > 0; queue = queue[1:] {
		cell := queue[0]
		if cell < 0 || cell >= poseCellCount || probabilities[cell] < minProbability {
			continue
		}
		weight := float64(probabilities[cell])
		probabilities[cell] = 0
		centre := getCellCentre(cell)
		x += weight * centre[0]
		y += weight * centre[1]
		area += weight
		if isOnBoard(centre) {
			areaOnBoard += weight
		}
		if cell%poseColumns > 0 {
			queue = append(queue, cell-1)
		}
		if cell%poseColumns < poseColumns-1 {
			queue = append(queue, cell+1)
		}
		queue = append(queue, cell-poseColumns, cell+poseColumns)
	}
	return game.BoardPoint{x / area, y / area}, area, areaOnBoard
}
