package eval

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"boardwatch/game"
	"boardwatch/game/observation"
	"boardwatch/game/tracker"
	"boardwatch/internal/testutil"
	"boardwatch/vision"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func evaluateOnCPU(t *testing.T, root string) (Scores, error) {
	t.Helper()
	models, err := vision.LoadModels(vision.Config{Runtime: testutil.RuntimeLibraryPath(), Provider: "cpu"}, "")
	require.NoError(t, err)
	defer models.Close()
	return Evaluate(t.Context(), models, root, false, testutil.DiscardLogger)
}

func writeLabelledGame(t *testing.T, dir, framesDir string, labels []byte) {
	t.Helper()
	require.NoError(t, os.CopyFS(filepath.Join(dir, "frames"), os.DirFS(framesDir)))
	require.NoError(t, os.WriteFile(filepath.Join(dir, GroundTruthFile), labels, 0o600))
}

func TestEvaluate_CountsMoveErrors(t *testing.T) {
	root := t.TempDir()
	_, err := evaluateOnCPU(t, root)
	require.ErrorContains(t, err, "no directory under")

	framesDir := testutil.WriteImageSequence(t, testutil.ReadDemoFrames(t, 0, 30, 49)...)
	for name, moves := range map[string]string{"agrees": "e2e4 g8f6", "differs": "e2e4 g8h6", "shorter": "e2e4"} {
		labels, err := json.Marshal(map[string]any{"moves": strings.Fields(moves)})
		require.NoError(t, err)
		writeLabelledGame(t, filepath.Join(root, name), framesDir, labels)
	}
	scores, err := evaluateOnCPU(t, root)
	require.NoError(t, err)
	assert.Equal(t, []GameScore{
		{Name: "agrees", Plies: 2, CorrectPrefix: 2, Matched: 2, Perfect: true},
		{Name: "differs", Plies: 2, CorrectPrefix: 1, Matched: 1, WrongSeen: 1},
		{Name: "shorter", Plies: 1, CorrectPrefix: 1, Matched: 1, WrongSeen: 1},
	}, scores.Games)
	assert.Contains(t, scores.String(), "1 of 3 perfect")
}

func TestMoveScorer_AcceptsTranspositionOfInferredPliesOnly(t *testing.T) {
	truth := GroundTruth{
		Moves:     strings.Fields("g1f3 d7d5 b1c3 e7e6"),
		Result:    "*",
		Positions: []*game.Position{game.StartPosition()},
	}
	for i, move := range truth.Moves {
		next, err := truth.Positions[i].PlayMove(move)
		require.NoError(t, err)
		truth.Positions = append(truth.Positions, next)
	}
	tracker := tracker.New(nil)
	tracker.StartGame(game.StartPosition())
	for move := range strings.FieldsSeq("b1c3 d7d5 g1f3 e7e6") {
		_, err := tracker.ForceMove(move, time.Time{})
		require.NoError(t, err)
	}
	expectedBySeenPly := map[int]GameScore{
		4: {CorrectPrefix: 4, Matched: 4, Reordered: 3, Perfect: true},
		3: {Matched: 2},
	}
	for seenPly, expected := range expectedBySeenPly {
		scorer := moveScorer{truth: truth, seenByPly: map[int]bool{seenPly: true}}
		var actual GameScore
		scorer.scoreRecord(tracker.Record(), &actual)
		assert.Equal(t, expected, actual)
	}
}

func TestAccuracyAccumulator_ScoresConfidence(t *testing.T) {
	placement := game.StartPosition().Placement()
	observation := new(observation.Observation)
	for square, piece := range placement {
		observation[square].Probability[piece] = 1
	}
	// The rook on a1 is classified as a pawn with probability 1, and the knight on b1 with probability 0.6.
	observation[0].Probability = observation[8].Probability
	observation[1].Probability = [game.ClassCount]float64{1: 0.6, 2: 0.4}
	var accumulator accuracyAccumulator
	accumulator.addObservation(observation, placement)
	assert.Equal(t, Accuracy{
		Squares:          62.0 / 64,
		Sides:            1,
		Boards:           0,
		LegalSquares:     1,
		LegalBoards:      1,
		Doubtful:         1.0 / 64,
		UnflaggedErrors:  1.0 / 64,
		CalibrationError: 1.6 / 32,
	}, accumulator.computeAccuracy())
}

func TestEvaluate_ScoresFramesAgainstLabels(t *testing.T) {
	labels := loadHandLabels()
	require.Len(t, labels, 20)
	labels["synthetic"] = handLabels{FrameCount: 4, WithHand: []int{1, 2}}
	defer delete(labels, "synthetic")
	root := t.TempDir()
	framesDir := testutil.WriteImageSequence(t, testutil.ReadDemoFrames(t, 0, 22, 30, 49)...)
	staleLabels := `{"moves": ["e2e4", "g8f6"], "frame_ply": [0, null, 1, 1]}`
	writeLabelledGame(t, filepath.Join(root, "synthetic"), framesDir, []byte(staleLabels))

	scores, err := evaluateOnCPU(t, root)
	require.NoError(t, err)
	score := scores.Games[0]
	assert.Equal(t, &HandCounts{WithHand: 2, TruePositives: 1, WithoutHand: 2}, score.Hands)
	assert.Equal(t, 1, score.Frames)
	assert.InDelta(t, 62.0/64, score.Adapted.Sides, 1e-9, "the last frame is a ply ahead of its label")
	assert.Equal(t, OrientationCounts{Images: 2, Correct: 2}, score.Orientation)
}

func TestEvaluate_ScoresRealPhotos(t *testing.T) {
	scores, err := evaluateOnCPU(t, testutil.RequireRealData(t, "photos", "test", "lopez-red"))
	require.NoError(t, err)
	require.Len(t, scores.Photos, 1)
	assert.Equal(t, 12, scores.Photos[0].Detected)
	assert.Less(t, scores.Photos[0].CornerError, 0.06)
	assert.Greater(t, scores.Photos[0].Sides, 0.99)
	assert.Greater(t, scores.Photos[0].Squares, 0.95)
}
