package eval

import (
	"math"
	"slices"

	"boardwatch/calibrate"
	"boardwatch/game"
	"boardwatch/game/observation"
	"boardwatch/vision/perception"

	"gonum.org/v1/gonum/floats"
)

const (
	squareCount        = 64
	confidenceBinCount = 10
)

// Accuracy is the classification accuracy on a set of images. All values are fractions from 0 to 1.
type Accuracy struct {
	// Squares, Sides and Boards are the fractions of correct squares, of squares correct as to empty, white or black,
	// and of entirely correct boards, without legality constraints.
	Squares float64 `json:"squares"`
	Sides   float64 `json:"sides"`
	Boards  float64 `json:"boards"`
	// LegalSquares and LegalBoards are the same with legality constraints, which apply only if the label is legal.
	LegalSquares float64 `json:"legal_squares"`
	LegalBoards  float64 `json:"legal_boards"`
	// Doubtful is the fraction of squares reported as doubtful.
	Doubtful float64 `json:"doubtful"`
	// UnflaggedErrors is the fraction of squares that are wrong and not reported as doubtful.
	UnflaggedErrors float64 `json:"unflagged"`
	// CalibrationError is the expected calibration error over ten confidence bins. Squares correctly classified as
	// empty are excluded, since they would dominate it.
	CalibrationError float64 `json:"calibration_error"`
}

// interpolate returns a + weight*(other-a) for each field, which is one step of a running mean.
func (a Accuracy) interpolate(other Accuracy, weight float64) Accuracy {
	lerp := func(from, to float64) float64 { return from + weight*(to-from) }
	return Accuracy{
		Squares:          lerp(a.Squares, other.Squares),
		Sides:            lerp(a.Sides, other.Sides),
		Boards:           lerp(a.Boards, other.Boards),
		LegalSquares:     lerp(a.LegalSquares, other.LegalSquares),
		LegalBoards:      lerp(a.LegalBoards, other.LegalBoards),
		Doubtful:         lerp(a.Doubtful, other.Doubtful),
		UnflaggedErrors:  lerp(a.UnflaggedErrors, other.UnflaggedErrors),
		CalibrationError: lerp(a.CalibrationError, other.CalibrationError),
	}
}

// accuracyAccumulator holds the counts from which an Accuracy is computed.
type accuracyAccumulator struct {
	imageCount          int
	correctSquares      int
	correctSides        int
	correctBoards       int
	correctLegalSquares int
	correctLegalBoards  int
	doubtfulSquares     int
	unflaggedErrors     int
	// binnedSquares counts the squares that contribute to overconfidence.
	binnedSquares int
	// overconfidence has, for each bin, the sum of confidences minus the number of correct squares.
	overconfidence [confidenceBinCount]float64
}

func (a *accuracyAccumulator) addObservation(observation *observation.Observation, expected game.Placement) {
	actual := observation.MostLikelyPlacement()
	doubtful := observation.UncertainSquares(actual)
	constrained := actual
	if expected.IsLegal() {
		if legal, err := observation.MostLikelyLegalPlacement(); err == nil {
			constrained = legal
		}
	}
	a.imageCount++
	a.correctBoards += boolToInt(actual == expected)
	a.correctLegalBoards += boolToInt(constrained == expected)
	a.doubtfulSquares += len(doubtful)
	for square := range game.Square(squareCount) {
		correct := actual[square] == expected[square]
		a.correctSquares += boolToInt(correct)
		a.correctLegalSquares += boolToInt(constrained[square] == expected[square])
		a.correctSides += boolToInt(actual[square].Side() == expected[square].Side())
		a.unflaggedErrors += boolToInt(!correct && !slices.Contains(doubtful, square))
		if correct && actual[square] == game.Empty {
			continue
		}
		confidence := observation[square].Probability[actual[square]]
		bin := min(int(confidenceBinCount*confidence), confidenceBinCount-1)
		a.binnedSquares++
		a.overconfidence[bin] += confidence - float64(boolToInt(correct))
	}
}

func (a *accuracyAccumulator) computeAccuracy() Accuracy {
	images := float64(max(a.imageCount, 1))
	squares := squareCount * images
	return Accuracy{
		Squares:          float64(a.correctSquares) / squares,
		Sides:            float64(a.correctSides) / squares,
		Boards:           float64(a.correctBoards) / images,
		LegalSquares:     float64(a.correctLegalSquares) / squares,
		LegalBoards:      float64(a.correctLegalBoards) / images,
		Doubtful:         float64(a.doubtfulSquares) / squares,
		UnflaggedErrors:  float64(a.unflaggedErrors) / squares,
		CalibrationError: floats.Norm(a.overconfidence[:], 1) / float64(max(a.binnedSquares, 1)),
	}
}

// OrientationCounts records how often a1 was assigned to the correct corner of a single image.
type OrientationCounts struct {
	Images  int `json:"pictures"`
	Correct int `json:"right"`
	// Uncertain counts the images whose orientation was reported as unknown, whether or not it was correct.
	Uncertain       int `json:"unsure"`
	ConfidentErrors int `json:"sure_wrong"`
}

func (c *OrientationCounts) addImage(analysis perception.FrameAnalysis, expected calibrate.Corners) {
	a1 := analysis.GetCorners()[0]
	distanceTo := func(p calibrate.Point) float64 { return math.Hypot(p.X-a1.X, p.Y-a1.Y) }
	correct := distanceTo(expected[0]) < min(distanceTo(expected[1]), distanceTo(expected[2]), distanceTo(expected[3]))
	c.Images++
	c.Correct += boolToInt(correct)
	c.Uncertain += boolToInt(!analysis.Oriented)
	c.ConfidentErrors += boolToInt(analysis.Oriented && !correct)
}

func (c *OrientationCounts) addCounts(other OrientationCounts) {
	c.Images += other.Images
	c.Correct += other.Correct
	c.Uncertain += other.Uncertain
	c.ConfidentErrors += other.ConfidentErrors
}

func boolToInt(value bool) int {
	if value {
		return 1
	}
	return 0
}
