package observation_test

import (
	"testing"

	"boardwatch/game"
	"boardwatch/game/gametest"
	"boardwatch/game/observation"

	"github.com/stretchr/testify/assert"
)

func TestPieceIdentity_ContradictsOnlyOtherTypes(t *testing.T) {
	identity := observation.PieceIdentity{HasExamples: true, TypesDistinguishable: true}
	identity.Probability[game.Queen] = 0.9999
	identity.Probability[game.Pawn] = 0.0001
	assert.True(t, identity.Contradicts(game.Pawn))
	assert.False(t, identity.Contradicts(game.Black.Piece(game.Queen)), "the board model decides the side")
	assert.False(t, identity.Contradicts(game.Empty))
	identity.Foreign = 0.7
	assert.True(t, identity.Contradicts(game.Queen))
	assert.False(t, identity.IsForeign())
	identity.TypesDistinguishable = false
	assert.False(t, identity.Contradicts(game.Pawn))
}

func TestFuseIdentities_ChangesTypesAndPreservesOccupancy(t *testing.T) {
	observed := gametest.ObservePlacement(game.StartPosition().Placement())
	observed[0].Probability = [game.ClassCount]float64{game.Empty: 0.1, game.Rook: 0.6, game.Queen: 0.3}
	identity := &observation.PieceIdentity{TypesDistinguishable: true}
	identity.Probability[game.Black.Piece(game.Queen)] = 1
	fused := observed.FuseIdentities(&[game.SquareCount]*observation.PieceIdentity{identity})
	assert.Equal(t, game.Queen, fused.MostLikelyPlacement()[0])
	assert.InDelta(t, 0.9, fused[0].SideProbabilities()[game.White], 1e-9)
	assert.Same(t, identity, fused[0].Identity)
	assert.Equal(t, observed[1], fused[1])
	assert.Nil(t, observed[0].Identity)
}

func TestWithSetCounts_ResolvesDoubtAndKeepsClearSurplus(t *testing.T) {
	const c1, e4 = 2, 28
	expected := game.StartPosition().Placement()
	expected[e4] = game.Queen
	observed := new(observation.Observation)
	for square, piece := range expected {
		observed[square].Probability[piece] = 1
	}
	observed[c1].Probability = [game.ClassCount]float64{game.Pawn: 0.7, game.Bishop: 0.3}
	observed[e4].Probability = [game.ClassCount]float64{game.Queen: 0.99, game.Bishop: 0.01}
	assert.Equal(t, expected, observed.WithSetCounts().MostLikelyPlacement())
}
