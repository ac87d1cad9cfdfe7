package lichesstest

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The tests of the packages that use Round can fail only if Round has the real server's faults.

func formatGame(gameID, white, movetext string) string {
	const format = "[GameId %q]\n[Site \"b\"]\n[Round \"1.1\"]\n[White %q]\n[Black \"Z\"]\n\n%s *\n"
	return fmt.Sprintf(format, gameID, white, movetext)
}

func TestRound_MatchesGamesByIDThenPlayersOrPosition(t *testing.T) {
	var round Round
	countChaptersAfter := func(gameID, white, movetext string) int {
		round.ImportPGN(formatGame(gameID, white, movetext))
		return len(round.Chapters())
	}
	assert.Equal(t, 1, countChaptersAfter("", "A", "1. e4"))
	assert.Equal(t, 1, countChaptersAfter("", "A", "1. d4"), "same players")
	assert.Equal(t, 1, countChaptersAfter("", "B", "1. d4 d5"), "same position")
	assert.Equal(t, 2, countChaptersAfter("id", "C", "1. c4"))
	assert.Equal(t, 2, countChaptersAfter("id", "D", "1. f4"), "same GameId")
	assert.Equal(t, "D", round.Chapters()[1].Tags["White"])
}

func TestRound_DropsUnnamedGameWithSuccess(t *testing.T) {
	var round Round
	responses := round.ImportPGN(formatGame("id", "?", "1. e4"))
	require.Len(t, responses, 1)
	assert.Empty(t, responses[0].Error)
	assert.Equal(t, new(1), responses[0].Moves)
	assert.Empty(t, round.Chapters())
}
