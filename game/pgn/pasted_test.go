package pgn

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParsePastedMoves_SkipsEverythingButMainLine(t *testing.T) {
	parsed, err := ParsePastedMoves("\n[White \"A; B\"]\r\n\r\n1.e4 {a; b} e5!? $1 (1...c5) ; {\n2. Nf3 2...Nc6 1-0")
	require.NoError(t, err)
	assert.Equal(t, PastedMoves{
		Tags:            Tags{{"White", "A; B"}},
		Moves:           []string{"e4", "e5!?", "Nf3", "Nc6"},
		FirstMoveNumber: 1,
	}, parsed)

	for _, text := range []string{"5...Nf6 0-0", "5. ... Nf6 0-0", "5… Nf6 6. 0-0"} {
		parsed, err = ParsePastedMoves(text)
		require.NoError(t, err)
		assert.Equal(t, PastedMoves{Moves: []string{"Nf6", "0-0"}, FirstMoveNumber: 5, StartsWithBlack: true}, parsed, text)
	}
	_, err = ParsePastedMoves("e4 (d4")
	assert.ErrorContains(t, err, "unterminated")
}

func FuzzParsePastedMoves(f *testing.F) {
	f.Add("[FEN \"x\"]\n1. e4 {c} (1. d4) 1... e5 $2 ; rest\n*")
	f.Fuzz(func(t *testing.T, text string) {
		parsed, _ := ParsePastedMoves(text)
		assert.NotContains(t, parsed.Moves, "")
	})
}
