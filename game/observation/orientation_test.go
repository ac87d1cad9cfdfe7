package observation_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"

	"boardwatch/game"
	"boardwatch/game/gametest"
)

func TestOrientation_GameLogOddsSelectsWhichWayBoardFaces(t *testing.T) {
	for _, placement := range []string{"6k1/pp3pp1/2n4p/8/3R4/1P3N2/P4PPP/6K1", "8/6p1/5p1p/2k2P1P/8/8/6K1/8"} {
		observed := gametest.ObservePlacement(gametest.MustParsePlacement(t, placement))
		assert.True(t, observed.IsPlausibleGame(), placement)
		for orientation := 1; orientation < 4; orientation++ {
			assert.Greater(t, observed.GameLogOdds(), observed.Rotate(orientation).GameLogOdds()+3, placement)
		}
	}
}

func TestOrientation_ScatteredPiecesSeldomResembleGame(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	scattered := game.StartPosition().Placement()
	games := 0
	for i := range 400 {
		random.Shuffle(64, func(i, j int) { scattered[i], scattered[j] = scattered[j], scattered[i] })
		if gametest.ObservePlacement(scattered).Rotate(i % 4).IsPlausibleGame() {
			games++
		}
	}
	assert.Less(t, games, 4)
	assert.False(t, gametest.ObservePlacement(gametest.MustParsePlacement(t, "8/8/2k5/8/8/5K2/8/8")).IsPlausibleGame(),
		"bare kings could face any way")
}

func TestOrientation_BasesTurnWithBoard(t *testing.T) {
	observed := gametest.ObservePlacement(gametest.MustParsePlacement(t, "8/8/8/8/8/8/8/6K1"))
	observed[gametest.ParseSquare("g1")].Offset = game.BoardPoint{0.25, 0.125}
	for orientation, expected := range []game.BoardPoint{
		{6.75, 0.625}, {0.625, 1.25}, {1.25, 7.375}, {7.375, 6.75},
		{1.25, 0.625}, {7.375, 1.25}, {6.75, 7.375}, {0.625, 6.75},
	} {
		rotated, at := observed.Rotate(orientation), game.Square(8*int(expected[1])+int(expected[0]))
		assert.Equal(t, game.King, rotated.MostLikelyPlacement()[at], orientation)
		assert.Equal(t, expected, rotated.PieceBase(at), orientation)
	}
}
