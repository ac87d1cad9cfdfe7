package broadcast

import (
	"strings"
	"testing"

	"boardwatch/mqtt/message"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMetadata_TeamMatchesReachPGNAndLichess(t *testing.T) {
	const pairingsCSV = "Board,White,White Team,Black,Black Team\n1,A,N,B,S\n2,C,S,D,N\n1,E,E,F,W\n2,G,W,H,E\n"
	f := newRoundFixture(t, Config{Tables: map[string]string{"window": "2.1"}}, pairingsCSV)
	for _, boardID := range []string{"club-2-2", "window", "club-1.2", "club-01-01"} {
		f.playSteps(boardID, newGame, "e4")
	}
	f.playSteps("club-1.2", `{"type":"set_players","white":"Reserve"}`)
	assert.Equal(t, []string{
		"club-01-01 3.1 A-B: e4 *",
		"club-1.2 3.1 Reserve-D: e4 *",
		"window 3.2 E-F: e4 *",
		"club-2-2 3.2 G-H: e4 *",
	}, f.publishRound())
	assert.Contains(t, string(f.lastSnapshot.formatPGN()), "[WhiteTeam \"S\"]\n[BlackTeam \"N\"]\n[Board \"2\"]\n")
	assert.Equal(t, "W", f.lichess.Chapters()[3].Tags["WhiteTeam"])
	assert.Empty(t, f.listProblems(nil))
}

func TestMetadata_NonStandardResultIsOnlyInTheTag(t *testing.T) {
	f := newRoundFixture(t, Config{}, "White,Black,Result\nA,B,0 - 0\nC,D,½ - 0\nE,F,+ - -\n")
	for _, boardID := range []string{"club-1", "club-2", "club-3"} {
		f.playSteps(boardID, newGame, "e4", blackWins)
	}
	latest := f.takeSnapshot()
	// In movetext, 0-0 would be read as castling.
	assert.Regexp(t, `(?s)\[Result "0-0"\].*?e4[^[]*(\[%[^[]*)? \*\n\n\[Event.*\[Result "1/2-0"\].* \*\n\n\[Event.*`+
		`\[Result "0-1"\].* 0-1\n\n$`, string(latest.formatPGN()))
	pushed := latest.listLichessGames()[0].PGN
	assert.Contains(t, pushed, `[Result "0-0"]`)
	assert.True(t, strings.HasSuffix(pushed, " *\n"), pushed)
}

func TestProblems_PairingsWarningsLastUntilCorrected(t *testing.T) {
	f := newRoundFixture(t, Config{}, "White,Black,Result\n"+strings.Repeat("A,B,Jan-00\n", maxListedItems+2))
	problems := f.listProblems(nil)[roundScope]
	require.Len(t, problems, maxListedItems+1)
	assert.Equal(t, message.ProblemPairingsWarning, problems[0].Code)
	assert.Contains(t, problems[0].Message, `line 2: "Jan-00" is not a result`)
	assert.Contains(t, problems[maxListedItems].Message, "2 more warnings")

	require.NoError(t, f.updatePairings(f.parsePairings("White,Black,Result\nA,B,1-0\n")))
	assert.Empty(t, f.listProblems(nil))
}

func TestMetadata_ClocksReachPGNAndLichess(t *testing.T) {
	f := newRoundFixture(t, Config{}, "White,Black\nA,B\n")
	f.playSteps("club-1", newGame, `{"type":"set_clock","control":{"initial_seconds":180,"increment_seconds":2}}`, "e4")
	latest := f.takeSnapshot()
	assert.Contains(t, string(latest.formatPGN()), `[TimeControl "180+2"]`)
	assert.Regexp(t, `(?s)\[TimeControl "3\+2"].*%clk\s0:03:00`, latest.listLichessGames()[0].PGN)
	assert.Equal(t, "5400+30", formatLichessTimeControl("5400+30"))
	assert.Empty(t, formatLichessTimeControl("90+1"))
}
