package clips

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"boardwatch/calibrate"
	"boardwatch/camera"
	"boardwatch/game"
	"boardwatch/internal/testutil"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var boardCorners = calibrate.Corners{{X: 300, Y: 600}, {X: 900, Y: 600}, {X: 900, Y: 100}, {X: 300, Y: 100}}

type recorderFixture struct {
	*Recorder
	frame camera.Frame
}

func newRecorderFixture(t *testing.T, directory string, budgetBytes int64) *recorderFixture {
	return &recorderFixture{
		Recorder: NewRecorder(directory, budgetBytes, 1, testutil.DiscardLogger),
		frame:    testutil.ReadDemoFrames(t, 0)[0],
	}
}

// addFrames adds changing frames at 20 a second. An empty FEN means an occluded board.
func (fixture *recorderFixture) addFrames(frameCount int, fen string) {
	for range frameCount {
		fixture.frame.Time = fixture.frame.Time.Add(50 * time.Millisecond)
		fixture.Add(AnnotatedFrame{Frame: fixture.frame, Changed: true, Corners: &boardCorners, FEN: fen})
		fixture.FlushIfDue(fixture.frame.Time)
	}
}

func (fixture *recorderFixture) recordClip() {
	fixture.addFrames(1, game.StartFEN)
	fixture.addFrames(10, "")
	fixture.TriggerClip("illegal", 0, fixture.frame.Time)
	fixture.Close()
}

func listClipPaths(t *testing.T, directory string) []string {
	paths, err := filepath.Glob(filepath.Join(directory, "0*"))
	require.NoError(t, err)
	return paths
}

func TestRecorder_ClipHasPreRollAndPostRoll(t *testing.T) {
	directory := t.TempDir()
	fixture := newRecorderFixture(t, directory, 1e8)
	fixture.addFrames(10, "")
	fixture.addFrames(400, game.StartFEN)
	fixture.addFrames(20, "")
	fixture.TriggerClip("out_of_sync", 0, fixture.frame.Time)
	fixture.addFrames(60, "")
	fixture.TriggerClip("out_of_sync", 0, fixture.frame.Time)
	fixture.Close()

	paths := listClipPaths(t, directory)
	require.Len(t, paths, 1, "one clip for one fault")
	recording, err := camera.OpenRecording(paths[0])
	require.NoError(t, err)
	defer func() { require.NoError(t, recording.Close()) }()
	clip, err := Open(paths[0], recording)
	require.NoError(t, err)
	assert.Equal(t, game.StartFEN, clip.Start.FEN())
	assert.InDelta(t, 31, recording.Len(), 1, "ten frames a second, and one for the unchanged position")
	var times []time.Time
	for range recording.Len() {
		frame, err := clip.Next(context.Background())
		require.NoError(t, err)
		assert.Equal(t, maxSide, frame.Width)
		times = append(times, frame.Time)
	}
	assert.InDelta(t, 23, times[len(times)-1].Sub(times[0]).Seconds(), 0.2)

	inconsistent := []byte(`{"version":1,"times_ms":[0]}`)
	require.NoError(t, os.WriteFile(filepath.Join(paths[0], manifestFile), inconsistent, 0o600))
	_, err = Open(paths[0], recording)
	assert.ErrorContains(t, err, "times_ms has 1 entries")
}

func TestRecorder_DeletesOldestClipsOverBudget(t *testing.T) {
	directory := t.TempDir()
	newRecorderFixture(t, directory, 1e8).recordClip()
	size := measureDirectorySize(listClipPaths(t, directory)[0])
	require.NoError(t, os.Mkdir(filepath.Join(directory, "user-directory"), 0o700))
	for range 3 {
		newRecorderFixture(t, directory, size*5/2).recordClip()
	}
	paths := listClipPaths(t, directory)
	require.Len(t, paths, 2)
	assert.Contains(t, paths[0], "000003-")
	assert.DirExists(t, filepath.Join(directory, "user-directory"))

	for _, budgetBytes := range []int64{0, size / 2} {
		newRecorderFixture(t, directory, budgetBytes).recordClip()
		assert.Equal(t, paths, listClipPaths(t, directory))
	}
}
