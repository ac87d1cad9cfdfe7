package game_test

import (
	"testing"

	"boardwatch/game"

	"github.com/stretchr/testify/assert"
)

func TestParseFEN_NamesChess960(t *testing.T) {
	for _, fen := range []string{
		"bbqnnrkr/pppppppp/8/8/8/8/PPPPPPPP/BBQNNRKR w KQkq - 0 1",
		"bbqnnrkr/pppppppp/8/8/8/8/PPPPPPPP/BBQNNRKR w HFhf - 0 1",
		"nrbqkbrn/pppppppp/8/8/8/8/PPPPPPPP/NRBQKBRN w KQkq - 0 1",
	} {
		_, err := game.ParseFEN(fen)
		assert.ErrorContains(t, err, "Chess960", fen)
	}
	_, err := game.ParseFEN("4k3/8/8/8/8/8/8/4K3 w K - 0 1")
	assert.ErrorContains(t, err, "castling right K needs")
}
