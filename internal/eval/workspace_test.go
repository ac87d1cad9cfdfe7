package eval

import (
	"errors"
	"flag"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"boardwatch/camera"
	"boardwatch/internal/pipeline"
	"boardwatch/internal/testutil"
	"boardwatch/mqtt/message"
	"boardwatch/vision"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var workspaceGames = flag.String("workspace-games", "", "a glob of labelled games in which to measure the workspace")

const (
	streamInterval = 100 * time.Millisecond
	// A frame with a hand is held for handHold, and any other until the workspace is clear or maxWait has passed.
	handHold = 2 * time.Second
	maxWait  = 12 * time.Second
)

// heldFrameStream shows each frame to a pipeline as a camera would show a board at rest.
type heldFrameStream struct {
	board *pipeline.Pipeline
	now   time.Time
}

// holdUntilClear repeats frame, and returns how long the workspace took to become clear, or timeout.
func (s *heldFrameStream) holdUntilClear(t *testing.T, frame camera.Frame, timeout time.Duration) time.Duration {
	frame.Still = false
	frame.Similarity = camera.Changed
	for elapsed := time.Duration(0); elapsed < timeout; elapsed += streamInterval {
		s.now = s.now.Add(streamInterval)
		frame.Time = s.now
		messages, err := s.board.ProcessFrame(frame)
		require.NoError(t, err)
		for _, published := range messages {
			if lease, ok := published.(message.Workspace); ok && lease.Clear {
				return elapsed
			}
		}
		frame.Similarity = camera.NoiseOnly
	}
	return timeout
}

func TestWorkspace_RealGames(t *testing.T) {
	directories, err := filepath.Glob(*workspaceGames)
	require.NoError(t, err)
	if len(directories) == 0 {
		t.Skip("needs -workspace-games")
	}
	models, err := vision.LoadModels(vision.Config{Runtime: testutil.RuntimeLibraryPath()}, "")
	require.NoError(t, err)
	defer models.Close()
	for _, directory := range directories {
		t.Run(filepath.Base(directory), func(t *testing.T) { measureWorkspace(t, models, directory) })
	}
}

// measureWorkspace logs how soon the workspace is clear in the frames without a hand, and fails if it is clear in one
// with a hand.
func measureWorkspace(t *testing.T, models vision.Models, directory string) {
	truth, err := LoadGroundTruth(directory)
	require.NoError(t, err)
	path := filepath.Join(directory, "frames")
	if _, err := os.Stat(path); err != nil {
		path = filepath.Join(directory, VideoFile)
	}
	recording, err := camera.OpenRecording(path)
	require.NoError(t, err)
	defer func() { _ = recording.Close() }()
	stream := heldFrameStream{
		board: pipeline.New(models, truth.BuildPipelineOptions(), testutil.DiscardLogger),
		now:   time.Unix(1e9, 0),
	}
	labels := loadHandLabels()[filepath.Base(directory)]
	var handFreeCount int
	var slowFrames, clearHandFrames []int
	for index := 0; ; index++ {
		frame, err := recording.Next(t.Context())
		if errors.Is(err, io.EOF) {
			break
		}
		require.NoError(t, err)
		switch {
		case slices.Contains(labels.Ambiguous, index):
		case slices.Contains(labels.WithHand, index):
			if stream.holdUntilClear(t, frame, handHold) < handHold {
				clearHandFrames = append(clearHandFrames, index)
			}
		default:
			handFreeCount++
			if stream.holdUntilClear(t, frame, maxWait) > time.Second {
				slowFrames = append(slowFrames, index)
			}
		}
	}
	t.Logf("clear within 1 s in %d of %d frames without a hand, and in %d of %d with one; slow frames: %v",
		handFreeCount-len(slowFrames), handFreeCount, len(clearHandFrames), len(labels.WithHand), slowFrames)
	assert.Empty(t, clearHandFrames)
}
