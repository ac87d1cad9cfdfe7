package tracker

import (
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"boardwatch/game"
	"boardwatch/game/gametest"
	"boardwatch/game/pgn"
	"boardwatch/game/record"
)

// formatPGN returns the PGN on one line, and requires pgn-extract to parse it as the same game.
func (board *fakeBoard) formatPGN() string {
	text := board.tracker.Record().FormatPGN(`the "back\" room`, time.Date(2027, 1, 2, 0, 0, 0, 0, time.UTC))
	_, moves, _ := strings.Cut(text, "\n\n")
	for line := range strings.Lines(moves) {
		require.LessOrEqual(board.t, len(line), 80)
	}
	var stderr strings.Builder
	extract := exec.Command("/usr/games/pgn-extract", "-s", "-Wuci", "-V", "-C", "-w", "100000")
	extract.Stdin, extract.Stderr = strings.NewReader(text), &stderr
	out, err := extract.Output()
	require.NoError(board.t, err)
	require.Empty(board.t, stderr.String(), text)
	require.Contains(board.t, strings.ToLower(string(out)), "\n"+board.formatMainLine(), text)
	require.Contains(board.t, string(out), `[Site "the \"back\\\" room"]`)
	return strings.ReplaceAll(text, "\n", " ")
}

func TestFormatPGN_HasTimesAndEveryTypeOfMove(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN,
		"e2e4 g8f6 e4e5 d7d5 e5d6 e7e6 d6c7 f8e7 c7b8q a8b8 g1f3 e8g8 f1d3 f6d5 f3g5 a7a6 d1h5")
	board.now = board.now.Add(time.Hour + 2*time.Minute + 3*time.Second)
	board.playMoves("b7b5")
	board.describeEdit(board.tracker.SetPlayers(record.Players{White: `"] [Result "0-1`}), nil)
	board.describeEdit(board.tracker.ForceMove("Qxh7", board.now))
	assert.Contains(t, board.formatPGN(), "9... b5 {[%emt 1:02:03]} 10. Qxh7# {entered by the operator} 1-0")
	assert.Contains(t, board.formatPGN(), `[White "\"] [Result \"0-1"]`)
}

func TestFormatPGN_CountsFromFEN(t *testing.T) {
	board := newFakeBoard(t, "4k3/p7/8/8/8/8/8/N1N1K3 b - - 3 41", "e8d7 a1b3")
	assert.Regexp(t, `\[SetUp "1"\] \[FEN .*41\.\.\. Kd7 {.*} 42\. Nab3 {.*} \* $`, board.formatPGN())
}

func TestFormatPGN_HeldMoveIsTimedFromWhenItWasMade(t *testing.T) {
	board := newFakeBoard(t, gametest.CastlingFEN, "")
	board.observeFor(10 * time.Second)
	board.applyActions("h1f1").observeFor(2 * longWait)
	assert.Contains(t, board.formatPGN(), "{[%emt 0:00:10] inferred}")
}

func TestFormatPGN_MarksMoveWithPositionUncertainty(t *testing.T) {
	board := newBoardWithoutGame(t)
	board.Pieces = gametest.MustParseFEN(t, endgameFEN).Placement()
	board.describeEdit(board.tracker.StartGameFromBoard(board.Observe(), true))
	board.observeFor(shortWait)
	require.Equal(t, "a7a5?", board.applyActions("a7a5").observeFor(shortWait))
	require.Equal(t, []record.InferenceReason{record.ReasonPosition}, board.listLastReasons(1))

	parsed, err := pgn.ParseGame(board.tracker.Record().FormatPGN("site", board.now))
	require.NoError(t, err)
	assert.Equal(t, []pgn.Move{{SAN: "a5", Inferred: true}}, parsed.Moves)
	assert.Contains(t, board.formatPGN(), "inferred: position uncertain}")
}
