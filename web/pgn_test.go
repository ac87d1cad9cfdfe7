package web

import (
	"encoding/json"
	"strings"
	"testing"

	"boardwatch/game"
	"boardwatch/game/pgn"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestParsePGN_ReturnsTagsAndMainLine(t *testing.T) {
	const text = `[Date "2027.01.02"]
[Round "3.1"]
[White "Club \"A\" \\ 1]"]
[Black "?"]
[Result "1-0"]

{start position read from the board} 1. e4 {[%emt 0:00:01] (} 1... e5 {[%emt 0:00:02] inferred: not
seen} (1... c5 {inferred} (1... e6)) 2. Nf3 1-0

[White "Next"]

1. d4 *`
	expected := parsedGame{
		White: `Club "A" \ 1]`, Round: "3.1", Result: "1-0", date: "2027.01.02", startFEN: game.StartFEN,
		moves: []pgn.Move{{SAN: "e4"}, {SAN: "e5", Inferred: true}, {SAN: "Nf3"}},
	}
	assert.Equal(t, expected, parsePGN(strings.ReplaceAll(text, "\n", "\r\n")))
}

func TestGameRecord_StopsAtFirstIllegalMove(t *testing.T) {
	var record gameRecord
	for _, testCase := range []struct {
		pgn      string
		plyCount int
	}{
		{pgn: "1. e4 e5 2. Ke3 Nc6", plyCount: 2},
		{pgn: "1. e4 e5 2. Ke2 Nc6", plyCount: 4},
		{pgn: "1. e4", plyCount: 1},
		{pgn: "[FEN \"4k3/8/8/8/8/8/8/4K2R w K - 0 9\"]\n9. e4", plyCount: 0},
		{pgn: "[FEN \"4k3/8/8/8/8/8/8/4K2R w K - 0 9\"]\n9. O-O", plyCount: 1},
		{pgn: "[FEN \"nonsense\"]\n9. O-O", plyCount: 0},
	} {
		record.replayGame(parsePGN(testCase.pgn))
		assert.Len(t, record.Plies, testCase.plyCount, testCase.pgn)
	}
}

func TestFormatEvent_PGNTextCannotInjectLines(t *testing.T) {
	fragments := []string{
		"[", "]", `"`, `\`, "\n", "\r", "{", "}", "(", ")", " ", ".", "\xff", "e4", "e5", "O-O",
		`[White "`, `[FEN "`, "\n\nevent: x\n",
	}
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(fragments), 1, -1).Draw(t, "pgn"), "")
		update, err := newPGNUpdate(text)
		require.NoError(t, err)
		state := newBoardState("b")
		update.apply(&state)
		events := [][]byte{formatEvent("board", state.encodeSummary(roleOperator)), new(recordCache).getEvent(text)}
		for _, event := range events {
			lines := strings.FieldsFunc(string(event), func(r rune) bool { return r == '\n' || r == '\r' })
			assert.Len(t, lines, 2)
			assert.True(t, json.Valid([]byte(strings.TrimPrefix(lines[1], "data: "))))
		}
	})
}

func BenchmarkGameRecord_ReplayWholeGame(b *testing.B) {
	parsed := parsePGN("e4 e5 " + strings.Repeat("Bc4 Bc5 Qe2 Qe7 Nf3 Nf6 Ng1 Ng8 Qd1 Qd8 Bf1 Bf8 ", 7))
	for b.Loop() {
		var record gameRecord
		record.replayGame(parsed)
		require.Len(b, record.Plies, 86)
	}
}
