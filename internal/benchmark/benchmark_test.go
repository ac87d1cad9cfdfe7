package benchmark

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"boardwatch/camera"
	"boardwatch/internal/eval"
	"boardwatch/internal/testutil"
	"boardwatch/vision"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var cpuConfig = vision.Config{Runtime: testutil.RuntimeLibraryPath(), Provider: "cpu"}

func TestMeasureLatency_TimesMovesThroughDaemon(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	videoPath := filepath.Join(dir, eval.VideoFile)
	require.NoError(t, exec.Command("ffmpeg", "-i", testutil.DemoVideoPath(), "-t", "3.5", videoPath).Run())
	labels := `{"played": [
		{"ply": 1, "uci": "e2e4", "clear": 1.7},
		{"ply": 2, "uci": "g8f6", "clear": null},
		{"ply": 3, "uci": "e4e5", "clear": 9}
	]}`
	require.NoError(t, os.WriteFile(filepath.Join(dir, eval.GroundTruthFile), []byte(labels), 0o600))

	config := vision.Config{Runtime: testutil.RuntimeLibraryPath()}
	actual, err := MeasureLatency(t.Context(), config, "", dir, testutil.DiscardLogger)
	require.NoError(t, err)
	assert.Positive(t, actual.MedianMS)
	percentiles := Percentiles{MedianMS: actual.MaxMS, P99MS: actual.MaxMS, MaxMS: actual.MaxMS}
	assert.Equal(t, LatencyResult{Moves: 1, Percentiles: percentiles, NeverClear: 1, Missed: 1}, actual)
}

func TestBaseline_IsResNet50(t *testing.T) {
	session, parameterCount, err := newBaseline(cpuConfig, vision.CPU)
	require.NoError(t, err)
	defer session.Close()
	// torchvision counts 25,557,032. Folding removes one of the two parameters of each of 26,560 batch-norm channels.
	assert.Equal(t, 25_557_032-26_560, parameterCount)
	require.NoError(t, session.Run())
	var sumOfSquares float64
	for _, logit := range session.GetOutput(0) {
		sumOfSquares += float64(logit * logit)
	}
	assert.Greater(t, sumOfSquares, 1e-3, "activations must not underflow")
	assert.Less(t, sumOfSquares, 1e12, "activations must not overflow")
}

func TestMeasureStages_TimesEveryStage(t *testing.T) {
	const changedFrameIndex, baselineIndex = 5, 7
	recording, err := camera.OpenRecording(testutil.WriteImageSequence(t, testutil.ReadDemoFrames(t, 0, 30, 49)...))
	require.NoError(t, err)
	defer func() { require.NoError(t, recording.Close()) }()
	result, err := MeasureStages(t.Context(), cpuConfig, recording, 1080, testutil.DiscardLogger)
	require.NoError(t, err)
	var runCounts []int
	for _, stage := range result.Stages {
		runCounts = append(runCounts, stage.Runs)
	}
	assert.Equal(t, []int{3, 1, 2, 2, 2, 2, 0, 1, 1}, runCounts)
	assert.Equal(t, 1920, result.Width)
	expectedSpeedUp := result.Stages[baselineIndex].MeanMS / result.Stages[changedFrameIndex].MeanMS
	assert.InEpsilon(t, expectedSpeedUp, result.SpeedUp, 1e-9)
}
