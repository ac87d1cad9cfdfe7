package game_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"boardwatch/game"
	"boardwatch/game/gametest"
)

func TestPosition_BadFENsNameCause(t *testing.T) {
	for fen, cause := range map[string]string{
		"4k3/8/8/8/8/8/8/4K3":             "six fields",
		"4k3/8/8/8/8/8/4K3 w - - 0 1":     "8 ranks",
		"4k3/8/8/8/8/8/8/4K4 w - - 0 1":   "rank 1 has 9 squares",
		"4k3/8/8/8/8/8/8/4X3 w - - 0 1":   "not a piece",
		"8/8/8/8/8/8/8/4K3 w - - 0 1":     "one king each",
		"4k3/8/8/8/8/8/8/4K3 w K - 0 1":   "rook on h1",
		"4k3/8/8/8/8/8/8/4K3 w - e6 0 1":  "passed e6",
		"4k3/8/8/8/8/8/4R3/4K3 w - - 0 1": "not to move is in check",
	} {
		_, err := game.ParseFEN(fen)
		assert.ErrorContains(t, err, cause, fen)
	}
}

func FuzzParseFEN(f *testing.F) {
	for _, fen := range []string{
		game.StartFEN,
		gametest.CastlingFEN,
		gametest.PromotionFEN,
		"4k3/8/8/3pP3/8/8/8/4K3 w - d6",
	} {
		f.Add(fen)
	}
	f.Fuzz(func(t *testing.T, fen string) {
		p, err := game.ParseFEN(fen)
		if err != nil {
			return
		}
		require.Equal(t, p.FEN(), gametest.MustParseFEN(t, p.FEN()).FEN())
		for _, next := range p.CachedLegalMoves() {
			require.Equal(t, strings.Fields(next.FEN())[0], next.Placement().String(), next.UCI())
		}
	})
}

func TestPosition_Outcomes(t *testing.T) {
	shuffle := "g1f3 g8f6 f3g1 f6g8 "
	for _, testCase := range []struct {
		fen, moves string
		expected   game.Outcome
	}{
		{game.StartFEN, "f2f3 e7e5 g2g4 d8h4", game.Outcome{Result: "0-1", Reason: "checkmate"}},
		{"7k/8/6K1/8/8/8/8/5Q2 w - - 0 1", "f1f7", game.Outcome{Result: "1/2-1/2", Reason: "stalemate"}},
		{"7k/8/8/8/8/8/1r6/K7 w - - 0 1", "a1b2", game.Outcome{Result: "1/2-1/2", Reason: "insufficient_material"}},
		{"7k/8/8/8/8/8/8/KR6 w - - 149 90", "b1b2", game.Outcome{Result: "1/2-1/2", Reason: "seventy_five_moves"}},
		{game.StartFEN, strings.Repeat(shuffle, 3), game.Outcome{}},
		{game.StartFEN, strings.Repeat(shuffle, 4), game.Outcome{Result: "1/2-1/2", Reason: "fivefold_repetition"}},
	} {
		assert.Equal(t, testCase.expected, gametest.MustPlayMoves(t, testCase.fen, testCase.moves).Outcome(), testCase.moves)
	}
}

func TestPosition_MovesAreReadAsPeopleWriteThem(t *testing.T) {
	p := gametest.MustParseFEN(t, "r3k2r/1P6/8/8/8/2p5/1P1B4/R3K2R w KQkq - 0 1")
	for written, uci := range map[string]string{
		"E1G1": "e1g1", "O-O": "e1g1", "0-0-0": "e1c1", "bxa8=Q+": "b7a8q", "b8N": "b7b8n", "Bxc3!": "d2c3", "bxc3": "b2c3",
	} {
		next, err := p.PlayMove(written)
		require.NoError(t, err)
		assert.Equal(t, uci, next.UCI(), written)
	}
	for _, written := range []string{"", "b7b8", "Ke3", "c3"} {
		_, err := p.PlayMove(written)
		assert.ErrorContains(t, err, "not a legal move")
	}
}
