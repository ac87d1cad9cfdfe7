package doctor

import (
	"flag"
	"fmt"
	"slices"
	"testing"

	"boardwatch/calibrate"
	"boardwatch/game"
	"boardwatch/internal/testutil"
	"boardwatch/vision"
	"boardwatch/vision/perception"

	"github.com/stretchr/testify/require"
)

var sweepEnabled = flag.Bool("sweep", false, "classify degraded copies of real frames, to set the quality thresholds")

// maxGridErrorSquares is the largest distance from the labelled corners at which a board counts as found.
const maxGridErrorSquares = 0.3

// sweepRow accumulates the results of one degradation at one strength.
type sweepRow struct {
	// sideErrorCount counts the squares with the wrong occupancy or colour, and pieceErrorCount those with any error.
	sideErrorCount  int
	pieceErrorCount int
	// searchCount counts the frames in which the board was searched for.
	searchCount int
	foundCount  int
	// flaggedCount counts the frames with a warning or a failure, other than the camera's height.
	flaggedCount int
	failedCount  int
	qualities    []imageQuality
}

func (r *sweepRow) addFrame(t *testing.T, classifier *vision.Classifier, sample labelledFrame) {
	r.addClassificationErrors(classifier, sample)
	if !sample.prewarped {
		r.searchCount++
		grid, err := calibrate.FindBoard(sample.frame)
		if err == nil && grid.DistanceFrom(sample.corners) < maxGridErrorSquares {
			r.foundCount++
		}
	}
	quality := sample.measureQuality(t)
	r.qualities = append(r.qualities, quality)
	report := newReport(slices.DeleteFunc(evaluateQuality(quality, ""), func(finding Finding) bool {
		return finding.Check == string(heightCheck)
	}))
	if !report.OK {
		r.failedCount++
	}
	if !report.OK || report.CountFindings(Warning) > 0 {
		r.flaggedCount++
	}
}

// addClassificationErrors counts an occluded square, and every square of an unreadable frame, as an error.
func (r *sweepRow) addClassificationErrors(classifier *vision.Classifier, sample labelledFrame) {
	analysis, err := (&perception.ImageAnalyser{Board: classifier}).Analyse(sample.frame, &sample.corners)
	var predicted game.Placement
	if err == nil {
		predicted = analysis.MostLikelyPlacement()
	}
	for square, piece := range predicted {
		isUnread := err != nil || analysis.Observation[square].Occluded
		if isUnread || piece.Side() != sample.placement[square].Side() {
			r.sideErrorCount++
		}
		if isUnread || piece != sample.placement[square] {
			r.pieceErrorCount++
		}
	}
}

func (r *sweepRow) printSummary(name string) {
	frameCount := float64(len(r.qualities))
	fmt.Printf("%-16s errors per board: side %5.2f piece %5.2f | found %d of %d | flagged %d, failed %d |",
		name, float64(r.sideErrorCount)/frameCount, float64(r.pieceErrorCount)/frameCount,
		r.foundCount, r.searchCount, r.flaggedCount, r.failedCount)
	printRange := func(label string, getValue func(imageQuality) float64) {
		var values []float64
		for _, quality := range r.qualities {
			values = append(values, getValue(quality))
		}
		fmt.Printf(" %s %.3g/%.3g/%.3g", label, slices.Min(values), computeMedian(values), slices.Max(values))
	}
	printRange("blur", func(quality imageQuality) float64 { return quality.edgeWidth })
	printRange("light", func(quality imageQuality) float64 { return quality.lightLevel })
	printRange("clipped", func(quality imageQuality) float64 { return quality.clippedFraction })
	printRange("glare", func(quality imageQuality) float64 { return float64(quality.glareCount) })
	printRange("pixels", func(quality imageQuality) float64 { return quality.squarePixels })
	printRange("degrees", func(quality imageQuality) float64 { return quality.elevationDegrees })
	fmt.Println()
}

// TestSweep prints the error rates and the quality measurements of real frames under increasing degradation.
func TestSweep(t *testing.T) {
	if !*sweepEnabled {
		t.Skip("takes minutes; enable it with -sweep")
	}
	config := vision.Config{Provider: "cpu", Runtime: testutil.RuntimeLibraryPath()}
	classifier, err := vision.NewSmallClassifier(config, "")
	require.NoError(t, err)
	defer classifier.Close()
	samples := loadRealFrames(t)
	fmt.Println(len(samples), "frames; each measurement is minimum/median/maximum")
	var baseline sweepRow
	for _, sample := range samples {
		baseline.addFrame(t, classifier, sample)
	}
	baseline.printSummary("unmodified")
	for _, series := range []struct {
		name      string
		degrade   func(*testing.T, labelledFrame, float64) labelledFrame
		strengths []float64
	}{
		{name: "blur", degrade: blurFrame, strengths: []float64{0.05, 0.07, 0.09, 0.12}},
		{name: "dark", degrade: darkenFrame, strengths: []float64{50, 35, 25, 15, 8}},
		{name: "bright", degrade: overexposeFrame, strengths: []float64{1.05, 1.15, 1.3, 1.6}},
		{name: "glare", degrade: addGlare, strengths: []float64{120, 160, 200, 400}},
		{name: "pixels", degrade: downscaleFrame, strengths: []float64{18, 14, 11, 8, 6}},
	} {
		for _, strength := range series.strengths {
			var row sweepRow
			for _, sample := range samples {
				row.addFrame(t, classifier, series.degrade(t, sample, strength))
			}
			row.printSummary(fmt.Sprint(series.name, " ", strength))
		}
	}
}
