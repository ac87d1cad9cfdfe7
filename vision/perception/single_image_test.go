package perception

import (
	"testing"

	"boardwatch/internal/testutil"
	"boardwatch/vision"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLearnStartPosition_AcceptsOnlyStartPosition(t *testing.T) {
	model, err := vision.NewLargeClassifier(vision.Config{Runtime: testutil.RuntimeLibraryPath()}, "")
	require.NoError(t, err)
	t.Cleanup(model.Close)
	frames := testutil.ReadDemoFrames(t, 0, 22, 30)
	analyser := ImageAnalyser{Board: model}
	assert.ErrorContains(t, analyser.LearnStartPosition(frames[1], nil), "no hand")
	assert.ErrorContains(t, analyser.LearnStartPosition(frames[2], nil), "at e2, e4;")
	assert.Zero(t, analyser.exemplars.CountExemplars())
	require.NoError(t, analyser.LearnStartPosition(frames[0], nil))
	assert.Greater(t, analyser.exemplars.CountExemplars(), 12)
}
