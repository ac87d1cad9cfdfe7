package observation_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"boardwatch/game"
	"boardwatch/game/gametest"
	"boardwatch/game/observation"
)

func TestObservation_OnlySquareWhoseEmbeddingHasChangedIsTouched(t *testing.T) {
	board := &gametest.Board{Pieces: game.StartPosition().Placement()}
	before := board.Observe()
	now := board.ApplyActions("e2e4").Observe()
	assert.False(t, now.IsUnchangedAround(game.BoardPoint{4.9, 3.6}, before))
	assert.True(t, now.IsUnchangedAround(game.BoardPoint{1.5, 1.5}, before))
	assert.False(t, board.Occlude("b2").Observe().IsUnchangedAround(game.BoardPoint{1.5, 1.5}, before))
}

func TestObservation_TypeThatIsMerelyMisclassifiedIsLabelled(t *testing.T) {
	observed := gametest.ObservePlacement(game.StartPosition().Placement())
	observed[gametest.ParseSquare("c1")].Probability = gametest.NewProbabilities(game.Pawn)
	observed[gametest.ParseSquare("f1")].Probability = gametest.NewProbabilities(game.Pawn)
	labelled, wrong := observation.LabelStartPosition(observed)
	assert.Empty(t, wrong)
	assert.Len(t, labelled.Squares, 64)
}

func TestObservation_KingsAndQueensSwapped(t *testing.T) {
	start := gametest.ObservePlacement(game.StartPosition().Placement())
	assert.Less(t, start.ComputeMirroredLogOdds(), -20.0)
	assert.Greater(t, start.Rotate(game.Mirrored).ComputeMirroredLogOdds(), 20.0)
	assert.InDelta(t, 0, gametest.ObservePlacement(gametest.MustParsePlacement(t,
		"rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBKQBNR")).ComputeMirroredLogOdds(), 1e-6, "one player's slip")
}
