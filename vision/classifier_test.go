package vision

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"boardwatch/calibrate"
	"boardwatch/game"
	"boardwatch/game/observation"
	"boardwatch/internal/testutil"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func loadClassifier(t *testing.T, c Config) (*Classifier, error) {
	c.Runtime = testutil.RuntimeLibraryPath()
	classifier, err := NewSmallClassifier(c, t.TempDir())
	if err == nil {
		t.Cleanup(classifier.Close)
	}
	return classifier, err
}

func TestClassifier_DetectsPiecesAndHands(t *testing.T) {
	classifier, err := loadClassifier(t, Config{})
	require.NoError(t, err)
	frames := testutil.ReadDemoFrames(t, 0, 22)
	grid, err := calibrate.FindBoard(frames[0])
	require.NoError(t, err)
	var seen []*observation.Observation
	for _, frame := range frames {
		view := calibrate.NewView(calibrate.ViewSquarePixels)
		require.NoError(t, view.Rectify(frame, grid))
		observation, err := classifier.Classify(view, nil, frame.Time)
		require.NoError(t, err)
		seen = append(seen, observation.Rotate(3)) // a1 is at far left
	}
	for s, piece := range game.StartPosition().Placement() {
		assert.Equal(t, piece.Side(), seen[0].MostLikelyPlacement()[s].Side(), game.Square(s))
	}
	assert.Empty(t, seen[0].OccludedSquares())
	const e4, h8 = 28, 63
	assert.NotEmpty(t, seen[1].OccludedSquares())
	assert.True(t, seen[1][e4].NearOccluder)
	assert.False(t, seen[1][h8].NearOccluder)
}

func TestClassifier_ValidatesModelFile(t *testing.T) {
	assert.LessOrEqual(t, len(smallModel)+len(largeModel), 8_000_000)
	path := filepath.Join(t.TempDir(), "model.onnx")
	_, err := loadClassifier(t, Config{Model: path})
	assert.ErrorContains(t, err, "cannot read the model")
	for _, size := range []int{0, len(smallModel) / 2, len(smallModel)} {
		require.NoError(t, os.WriteFile(path, smallModel[:size], 0o600))
		_, err = loadClassifier(t, Config{Model: path})
		if size == len(smallModel) {
			assert.NoError(t, err)
		} else {
			assert.ErrorContains(t, err, "training.export")
		}
	}
}

func TestNewLargeClassifier_FallsBackToConfiguredSmallModel(t *testing.T) {
	for expected, c := range map[int]Config{
		small.embeddingSize: {Model: "live.onnx"},
		large.embeddingSize: {Model: "live.onnx", LargeModel: "cold.onnx"},
	} {
		c.Runtime = testutil.RuntimeLibraryPath()
		classifier, err := NewLargeClassifier(c, "")
		require.NoError(t, err)
		assert.Equal(t, expected, classifier.embeddingSize)
		classifier.Close()
	}
	_, err := loadClassifier(t, Config{Model: "cold.onnx"})
	assert.ErrorContains(t, err, "cannot run the model")
}

func TestStaticOccluderModel_LearnsOnlyMargin(t *testing.T) {
	var background StaticOccluderModel
	var base, elbow, square []bool
	for second := range 30 {
		var mask OcclusionMask
		mask[0][4] = true
		mask[5][0] = second > 0
		mask[5][5] = true
		background.filterOcclusion(&mask, slices.Repeat([]float32{-8}, 110), time.Unix(int64(1e9+second), 0))
		base = append(base, mask[0][4])
		elbow = append(elbow, mask[5][0])
		square = append(square, mask[5][5])
	}
	assert.NotContains(t, base[18:], true)
	assert.NotContains(t, elbow[1:14], false, "it could still be a hand on a piece")
	assert.NotContains(t, elbow[18:], true)
	assert.NotContains(t, square, false)
}

func TestStaticOccluderModel_DetectsRiseInLogit(t *testing.T) {
	var background StaticOccluderModel
	var mask OcclusionMask
	logits := slices.Repeat([]float32{-8}, 110)
	logits[3] = -2
	for second := range int64(30) {
		mask = OcclusionMask{}
		background.filterOcclusion(&mask, logits, time.Unix(1e9+second, 0))
	}
	logits[6], logits[55] = -2, -2
	background.filterOcclusion(&mask, logits, time.Unix(1e9+30, 0))
	assert.Equal(t, []bool{false, true, false}, []bool{mask[0][3], mask[0][6], mask[5][5]})
}

func TestDecodeOutputs_RejectsNaN(t *testing.T) {
	classes := make([]float32, 64*game.ClassCount)
	classes[70] = float32(math.NaN())
	_, err := decodeOutputs(classes, make([]float32, 64*64), make([]float32, 2*64), new(OcclusionMask))
	assert.ErrorContains(t, err, "NaN")
}

func TestStaticOccluderModel_FirstFrameIsNotBackground(t *testing.T) {
	for name, logit := range map[string]float32{"a hand": 4, "faint fingertips": -0.7} {
		var background StaticOccluderModel
		logits := slices.Repeat([]float32{-8}, 110)
		logits[4] = logit
		var occluded []bool
		for second := range 30 {
			mask := newOcclusionMask(logits)
			background.filterOcclusion(&mask, logits, time.Unix(int64(1e9+second), 0))
			occluded = append(occluded, mask[0][4])
		}
		assert.NotContains(t, occluded[:10], false, name)
		assert.NotContains(t, occluded[18:], true, name)
	}
}
