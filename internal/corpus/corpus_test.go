package corpus

import (
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"boardwatch/game"
	"boardwatch/game/gametest"
)

// generateRecording returns one still for each ply of a random game, and a repeat of the last.
func generateRecording(seed uint64, plyCount int) *Recording {
	random := rand.New(rand.NewPCG(seed, 0))
	position := game.StartPosition()
	recording := &Recording{Name: "generated", StartFEN: game.StartFEN}
	for {
		recording.Frames = append(recording.Frames, Frame{
			Offset:      time.Duration(position.Ply()) * 3 * time.Second,
			Observation: gametest.ObservePlacement(position.Placement()),
			Still:       true,
			Ply:         position.Ply(),
		})
		moves := position.LegalMoves()
		if position.Ply() == plyCount || len(moves) == 0 {
			break
		}
		position = moves[random.IntN(len(moves))]
	}
	repeat := recording.Frames[position.Ply()]
	repeat.Offset += time.Second
	recording.Frames = append(recording.Frames, repeat)
	recording.Moves = position.Moves()
	return recording
}

func TestRecording_SavedGameReplaysExactly(t *testing.T) {
	path := filepath.Join(t.TempDir(), "game"+FileExtension)
	require.NoError(t, generateRecording(1, 30).Save(path))
	loaded, err := Load(path)
	require.NoError(t, err)
	assert.Same(t, loaded.Frames[30].Observation, loaded.Frames[31].Observation)
	score, err := loaded.ComputeScore(nil)
	require.NoError(t, err)
	assert.True(t, score.IsExact)
	assert.Equal(t, 30, score.SeenCount)
}

func TestComputeScore_CountsMovesThatContradictLabels(t *testing.T) {
	recording := generateRecording(1, 12)
	recording.Moves = generateRecording(2, 12).Moves
	score, err := recording.ComputeScore(nil)
	require.NoError(t, err)
	assert.False(t, score.IsExact)
	assert.True(t, score.HasSilentStall)
	assert.Equal(t, 12, score.WrongSeenCount)
}

func TestConditions_GiveNoWrongSeenMove(t *testing.T) {
	recording := generateRecording(3, 34)
	names := strings.Fields("gap-5-after-6 gap-12-after-6 drop-1-in-3 object-on-h5 corner-unreadable")
	for _, condition := range ListConditions() {
		if !slices.Contains(names, condition.Name) {
			continue
		}
		score, err := condition.Apply(recording).ComputeScore(nil)
		require.NoError(t, err)
		assert.Zero(t, score.WrongSeenCount, condition.Name)
		assert.True(t, score.EndsOnPosition, condition.Name)
	}
}
