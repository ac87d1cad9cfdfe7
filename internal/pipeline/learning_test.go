package pipeline

import (
	"os"
	"path/filepath"
	"testing"

	"boardwatch/camera"
	"boardwatch/internal/testutil"
	"boardwatch/mqtt/message"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// countSavedExemplars saves the exemplars, and returns how many the file at path then holds.
func (f *fixture) countSavedExemplars(path string) int {
	f.SaveExemplars()
	exemplars, err := f.models.Small.LoadExemplars(path)
	require.NoError(f.t, err)
	return exemplars.CountExemplars()
}

func TestExemplars_PersistAcrossRestarts(t *testing.T) {
	path := filepath.Join(t.TempDir(), "set.json")
	frames := testutil.ReadDemoFrames(t, 0, 30, 49, 68)
	require.NoError(t, os.WriteFile(path, []byte("damaged"), 0o600))
	f := newFixture(t, Options{ExemplarPath: path})
	f.feedFrames(frames[0])
	startCount := f.countSavedExemplars(path)
	assert.Greater(t, startCount, 12)
	f.feedFrames(frames[1:]...)
	gameCount := f.countSavedExemplars(path)
	assert.Greater(t, gameCount, startCount)

	f = newFixture(t, Options{ExemplarPath: path})
	f.feedFrames(testutil.ApplyGainAndNoise(frames[0], 0.8, 2, 1))
	assert.GreaterOrEqual(t, f.countSavedExemplars(path), gameCount)
}

func TestExemplars_AreReplacedForAnotherSet(t *testing.T) {
	var otherSetFrame camera.Frame
	frameDirectory := testutil.RequireRealData(t, "games", "butler-game12", "frames")
	testutil.ForEachFrame(t, frameDirectory, func(_ int, frame camera.Frame) bool {
		otherSetFrame = frame
		return false
	})
	referencePath := filepath.Join(t.TempDir(), "set.json")
	reference := newFixture(t, Options{ExemplarPath: referencePath})
	reference.feedFrames(otherSetFrame)

	path := filepath.Join(t.TempDir(), "set.json")
	f := newFixture(t, Options{ExemplarPath: path})
	f.feedFrames(append(testutil.ReadDemoFrames(t, 0, 30, 49, 68), otherSetFrame)...)
	require.Len(t, listMessages[message.Event](f), 2, "two games")
	assert.InDelta(t, reference.countSavedExemplars(referencePath), f.countSavedExemplars(path), 3)
}
