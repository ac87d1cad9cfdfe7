package main

import (
	"os/exec"
	"path/filepath"
	"testing"

	"boardwatch/internal/testutil"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// encodeVideo returns the path of an H.264 file that ffmpeg makes from the arguments.
func encodeVideo(t *testing.T, arguments ...string) string {
	path := filepath.Join(t.TempDir(), "video.mp4")
	arguments = append(arguments, "-v", "error", "-preset", "ultrafast", "-pix_fmt", "yuv420p", path)
	output, err := exec.CommandContext(t.Context(), "ffmpeg", arguments...).CombinedOutput()
	require.NoError(t, err, "%s", output)
	return path
}

func TestTrack_DatesGameByCreationTime(t *testing.T) {
	t.Parallel()
	directory := testutil.WriteImageSequence(t, testutil.ReadDemoFrames(t, testutil.DemoPositionFrameIndexes[:2]...)...)
	video := encodeVideo(t, "-framerate", "1/3", "-i", filepath.Join(directory, "%d.jpg"), "-r", "10",
		"-metadata", "creation_time=2025-05-04T12:00:00Z")
	outcome := runProgram(t, "track", video)
	require.Zero(t, outcome.status, outcome.stderr)
	assert.Contains(t, outcome.stdout, `[Date "2025.05.04"]`)
	assert.Contains(t, outcome.stdout, "1. e4")
}

func TestTrack_RejectsVideoThatExceedsMemoryLimit(t *testing.T) {
	t.Parallel()
	video := encodeVideo(t, "-f", "lavfi", "-i", "color=gray:s=7680x4320", "-frames:v", "4")
	outcome := runToCompletion(t, limitMemory(t, newCommand(t, "track", video)))
	assert.Equal(t, 1, outcome.status)
	assert.Contains(t, outcome.stderr, "(7680x4320) is too large for the available memory")
}
