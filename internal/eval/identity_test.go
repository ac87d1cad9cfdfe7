package eval

import (
	"testing"

	"boardwatch/game"
	"boardwatch/game/gametest"
	"boardwatch/game/observation"

	"github.com/stretchr/testify/assert"
)

func TestIdentityScore_CountsDoubtedAndCaughtPieces(t *testing.T) {
	identity := &observation.PieceIdentity{HasExamples: true, TypesDistinguishable: true}
	identity.Probability = [game.ClassCount]float64{0, 0.6, 0.3, 0.1, 1e-6, 1e-7, 1e-8}
	var score IdentityScore
	score.addPiece(identity, game.Knight)
	score.updateCaughtAtOnePercent()
	assert.Equal(t, []int{1, 0, 5, 3, 4},
		[]int{score.TrueCount, score.Doubted, score.WrongCount, score.Caught, score.CaughtAtOnePercent})
	score.addPiece(identity, game.Queen)
	score.updateCaughtAtOnePercent()
	assert.Equal(t, []int{2, 1, 10, 5, 2},
		[]int{score.TrueCount, score.Doubted, score.WrongCount, score.Caught, score.CaughtAtOnePercent})
}

func TestSetUpCounts_ScoresKingAndQueenSwaps(t *testing.T) {
	start := game.StartPosition().Placement()
	swapped := start
	swapped[3], swapped[4] = swapped[4], swapped[3]
	var counts SetUpCounts
	for _, shown := range []game.Placement{start, swapped} {
		for _, expected := range []game.Placement{start, swapped, {}} {
			counts.addPhoto(gametest.ObservePlacement(shown), expected)
		}
	}
	assert.Equal(t, SetUpCounts{Swapped: 2, Detected: 1, Correct: 2, FalseAlarms: 1}, counts)
}
