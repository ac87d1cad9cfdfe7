package broadcast

import (
	"fmt"
	"testing"

	"boardwatch/mqtt/message"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestChapters_UnnamedGameGetsPlaceholdersThenNames(t *testing.T) {
	f := newRoundFixture(t, Config{}, "")
	f.playSteps("club-1", newGame, "e4")
	assert.Equal(t, []string{"club-1 3.1 -: e4 *"}, f.publishRound(), "the PGN file has no placeholders")
	assert.Equal(t, []string{"club-1 White (club-1)-Black (club-1): e4 *"}, summarizeChapters(&f.lichess))

	f.playSteps("club-1", `{"type":"set_players","white":"A"}`)
	assert.Equal(t, []string{"club-1 A-Black (club-1): e4 *"}, f.publishToLichess())

	f.restartRound()
	f.reconnectBoard("club-1", message.Online, positionFirst)
	f.playSteps("club-1", `{"type":"set_players","white":"Z","black":"B"}`, undo, "d4")
	assert.Equal(t, []string{"club-1 Z-B: d4 *"}, f.publishToLichess())
	assert.Empty(t, f.listProblemCodes("club-1"))
}

func TestChapters_ReportsTagsThatCannotBeRemoved(t *testing.T) {
	f := newRoundFixture(t, Config{}, twoTablePairings)
	f.playSteps("club-1", newGame, "e4")
	f.publishRound()
	f.playSteps("club-1", `{"type":"set_players","white":"Z"}`)
	assert.Equal(t, []string{"club-1 Z-B: e4 *"}, f.publishToLichess())
	assert.Equal(t, "1900", f.lichess.Chapters()[0].Tags["WhiteElo"])
	require.Equal(t, []string{message.ProblemLichessNames}, f.listProblemCodes("club-1"))
	assert.Contains(t, f.listProblems(nil)["club-1"][0].Message, "WhiteElo")

	require.NoError(t, f.updatePairings(f.parsePairings("Table,White,White Elo,Black\n1,Z,1500,B\n2,C,,D\n")))
	f.publishRound()
	assert.Equal(t, "1500", f.lichess.Chapters()[0].Tags["WhiteElo"])
	assert.Empty(t, f.listProblemCodes("club-1"))
}

func TestChapters_ReportsExactlyTheGamesDroppedFromAFullRound(t *testing.T) {
	const boardCount = 103
	f := newRoundFixture(t, Config{}, "")
	startGame := func(table int) {
		f.playSteps(fmt.Sprint("club-", table), newGame, `{"type":"set_players","white":"A","black":"B"}`, "e4")
	}
	for table := 2; table <= boardCount; table++ {
		startGame(table)
	}
	f.publishRound()
	f.restartRound()
	startGame(1)
	assert.Len(t, f.publishRound(), boardCount)

	stored := map[string]bool{}
	for _, chapter := range f.lichess.Chapters() {
		stored[chapter.Tags["Site"]] = true
	}
	require.Len(t, stored, 100)
	assert.Len(t, f.listProblems(nil), 3)
	for _, boardID := range []string{"club-1", "club-102", "club-103"} {
		assert.False(t, stored[boardID], boardID)
		assert.Equal(t, []string{message.ProblemLichessFull}, f.listProblemCodes(boardID), boardID)
	}
}

func TestChapters_SegmentedGameIsScoredOnce(t *testing.T) {
	f := newRoundFixture(t, Config{}, twoTablePairings)
	f.playSteps("club-1", newGame, "e4", "e5", splitGame, "Nc6", whiteWins)
	assert.Equal(t, []string{"club-1 A-B: e4 e5 *", "club-1 (2) A-B: Nc6 1-0"}, f.publishToLichess())
}

// The first release stored no chapter numbers, and stored "?" for unknown players.
func TestChapters_KeepIdentityFromVersion1State(t *testing.T) {
	f := newRoundFixture(t, Config{}, "")
	f.restoreRound([]byte(`{"version":1,"event":"","round":"3","pairs":null,"written":null,
		"since":"2027-01-02T19:00:00Z","last_news":"2027-01-02T19:30:00Z",
		"boards":{"club-1":[{"ids":["20270102-190500-ab"],"players":{"white":"A"},
			"shown":{"parts":[{"date":"2027.01.02","main_line":"1. e4","plies":1}],"result":"*"},
			"held":{"parts":[{"date":"2027.01.02","main_line":"1. e4 e5","plies":2}],"result":"0-1"},
			"chapters":[{"tags":[["Site","club-1"],["White","?"],["Black","?"],["GameId","stored-id"]]}]}]}}`))
	assert.Equal(t, []string{"club-1 A-Black (club-1): e4 e5 0-1"}, f.publishToLichess())
	assert.Equal(t, "stored-id", f.lichess.Chapters()[0].Tags["GameId"])
	assert.Equal(t, 1, f.lastSnapshot.listLichessGames()[0].Number)
}
