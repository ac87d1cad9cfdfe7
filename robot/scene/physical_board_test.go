package scene

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"boardwatch/game"
	"boardwatch/game/gametest"
)

func TestPhysicalBoard_FollowsPiecesThatAreMisclassifiedOrDisplaced(t *testing.T) {
	board := &gametest.Board{Pieces: gametest.MustParseFEN(t, game.StartFEN).Placement()}
	physical := new(PhysicalBoard)
	physical.SetPlacement(board.Observe(), board.Pieces)
	board.Misclassified = map[game.Square]game.Piece{
		gametest.ParseSquare("c1"): game.Pawn,
		gametest.ParseSquare("e5"): game.Bishop,
	}
	physical.Update(board.ApplyActions("g1e5 -h7").Observe())
	assert.Equal(t, board.Pieces, physical.Placement, "the only white piece to have gone is a knight")
	assert.Empty(t, physical.UncertainSquares)

	board.Misclassified = map[game.Square]game.Piece{
		gametest.ParseSquare("a4"): game.Bishop,
		gametest.ParseSquare("b4"): game.Bishop,
	}
	observed := board.ApplyActions("a1a4 d1b4").Observe()
	observed[gametest.ParseSquare("a4")].Probability = gametest.NewProbabilities(game.Bishop)
	observed[gametest.ParseSquare("b4")].Probability = gametest.NewProbabilities(game.Bishop)
	physical.Update(observed)
	assert.Contains(t, physical.UncertainSquares, gametest.ParseSquare("a4"))

	board.Misclassified = nil
	physical.Update(board.ApplyActions("-a4 -b4 Ra1 Qd1 e5g1 ph7").Observe(), game.StartPosition().Placement())
	assert.Equal(t, game.StartPosition().Placement(), physical.Placement)
	assert.Empty(t, physical.UncertainSquares)
}

func TestPhysicalBoard_NoticesPieceInAnothersPlace(t *testing.T) {
	board := &gametest.Board{Pieces: gametest.MustParseFEN(t, gametest.CastlingFEN).Placement()}
	physical := new(PhysicalBoard)
	physical.SetPlacement(board.Observe(), board.Pieces)
	castled, err := gametest.MustParseFEN(t, gametest.CastlingFEN).PlayMove("O-O")
	assert.NoError(t, err)
	board.Misclassified = map[game.Square]game.Piece{gametest.ParseSquare("e1"): game.King}
	physical.Update(board.ApplyActions("e1g1 h1e1").Observe(), castled.Placement())
	assert.Equal(t, board.Pieces, physical.Placement)
}
