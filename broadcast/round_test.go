package broadcast

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"boardwatch/internal/boardsim"
	"boardwatch/internal/testutil"
	"boardwatch/mqtt"
	"boardwatch/mqtt/message"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const week = 7 * 24 * time.Hour

func TestRound_RetainsFinishedGameAndNumbersRematch(t *testing.T) {
	f := newRoundFixture(t, Config{}, twoTablePairings+"2,D,,C,\n")
	f.playSteps("club-2", newGame, "d4", blackWins, newGame)
	f.playSteps("club-1", newGame)
	assert.Equal(t, "1900", f.pageTags["club-1"].Get("WhiteElo"), "the page has the names before the first move")
	assert.Equal(t, []string{"club-2 3.2 C-D: d4 0-1"}, f.publishRound())

	f.playSteps("club-1", "e4", whiteWins, newGame, "e4", "e5")
	f.playSteps("club-2", "d4")
	assert.Equal(t, []string{
		"club-1 3.1 A-B: e4 1-0",
		"club-1 3.1.2 -: e4 e5 *",
		"club-2 3.2 C-D: d4 0-1",
		"club-2 3.2.2 D-C: d4 *",
	}, f.publishRound())
	require.Equal(t, []string{message.ProblemUnpaired}, f.listProblemCodes("club-1"))
	assert.Contains(t, f.listProblems(nil)["club-1"][0].Message, "not sent to Lichess")
	assert.Empty(t, f.pageTags["club-1"].Get("White"))
	assert.Len(t, f.lichess.Chapters(), 3, "a game that is not in the pairings is not pushed until it has names")

	f.playSteps("club-1", `{"type":"set_players","white":"B","black":"A"}`)
	assert.Equal(t, []string{
		"club-2 C-D: d4 0-1",
		"club-1 A-B: e4 1-0",
		"club-2 (2) D-C: d4 *",
		"club-1 (2) B-A: e4 e5 *",
	}, f.publishToLichess())
	assert.Empty(t, f.listProblems(nil))
}

func TestRound_ReplacesGameAbandonedEarly(t *testing.T) {
	f := newRoundFixture(t, Config{}, twoTablePairings)
	f.playSteps("club-1", newGame, "h4", "h5", newGame)
	assert.Equal(t, "A", f.pageTags["club-1"].Get("White"))
	assert.Len(t, f.publishRound(), 1)
	f.playSteps("club-1", "e4")
	assert.Equal(t, []string{"club-1 3.1 A-B: e4 *"}, f.publishRound())
	assert.Equal(t, []string{"club-1 A-B: e4 *"}, summarizeChapters(&f.lichess))
}

func TestRound_IncludesRetainedGameOnlyIfPlayedDuringRound(t *testing.T) {
	f := newRoundFixture(t, Config{Since: time.Now().Add(-time.Hour)}, "")
	for boardID, clockOffset := range map[string]time.Duration{
		"last-week":  -week,
		"unplugged":  -week,
		"fast-clock": week,
		"this-round": -time.Minute,
	} {
		f.getDevice(boardID).disconnected = true
		f.getDevice(boardID).clockOffset = clockOffset
		f.playSteps(boardID, newGame, "e4", "e5")
		availability := message.Online
		if boardID == "unplugged" {
			availability = message.Offline
		}
		f.reconnectBoard(boardID, availability, positionFirst)
	}
	f.playSteps("last-week", undo, "c5", whiteWins)
	assert.Equal(t, []string{"this-round 3 -: e4 e5 *"}, f.publishRound())
	assert.Equal(t, []string{message.ProblemLeftOut}, f.listProblemCodes("last-week"))
	assert.NotContains(t, f.pageTags, "unplugged")

	f.playSteps("fast-clock", "Nf3")
	f.playSteps("last-week", newGame, "d4")
	expected := []string{"fast-clock 3 -: e4 e5 Nf3 *", "last-week 3 -: d4 *", "this-round 3 -: e4 e5 *"}
	assert.Equal(t, expected, f.publishRound())
	assert.Empty(t, f.listProblems(nil))
}

func TestRound_StartedBeforeClockSynchronisation(t *testing.T) {
	f := newRoundFixture(t, Config{Since: testutil.ShiftWallClock(t, time.Now(), -time.Since(time.Unix(0, 0)))}, "")
	f.getDevice("last-week").disconnected = true
	f.getDevice("last-week").clockOffset = -week
	f.playSteps("last-week", newGame, "e4")
	f.reconnectBoard("last-week", message.Online, positionFirst)
	assert.WithinDuration(t, time.Now(), f.takeSnapshot().state.Since.Round(0), time.Hour)
	f.playSteps("tonight", newGame, "d4")
	assert.Equal(t, []string{"tonight 3 -: d4 *"}, f.publishRound())
}

func TestRound_ExcludesGamesBeforeStartTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newRoundFixture(t, Config{Since: time.Now().Add(time.Hour)}, twoTablePairings)
		f.playSteps("club-1", newGame, "f3", "e5", "g4", "Qh4#", newGame)
		time.Sleep(time.Hour)
		f.playSteps("club-1", "e4")
		assert.Equal(t, []string{"club-1 3.1 A-B: e4 *"}, f.publishRound())
	})
}

func TestRound_AttributesRetainedPGNToCorrectGame(t *testing.T) {
	f := newRoundFixture(t, Config{}, "")
	device := f.getDevice("b")
	f.playSteps("b", newGame, "e4", whiteWins)
	finishedPGN := device.retained[message.TopicPGN]
	device.disconnected = true
	f.playSteps("b", newGame)
	device.retained[message.TopicPGN] = finishedPGN // the broker has the new position, but not yet the new PGN
	f.reconnectBoard("b", message.Online, positionFirst)
	assert.Len(t, f.publishRound(), 1)

	f.playSteps("b", "d4", blackWins)
	device.disconnected = true
	f.playSteps("b", newGame, "c4")
	f.reconnectBoard("b", message.Online, pgnFirst)
	assert.Equal(t, []string{"b 3 -: e4 1-0", "b 3 -: d4 0-1", "b 3 -: c4 *"}, f.publishRound())
}

func TestRound_SegmentsReceiveCorrectionsAndResult(t *testing.T) {
	f := newRoundFixture(t, Config{}, twoTablePairings)
	f.playSteps("club-1", newGame, "e4", "e6")
	f.publishRound()
	f.playSteps("club-1", `{"type":"replace_move","move":"e5"}`, splitGame, "Nc6", "Nf3")
	f.publishRound()
	f.playSteps("club-1", undo, "Nc3", whiteWins, blackWins, newGame)
	assert.Equal(t, []string{"club-1 3.1 A-B: e4 e5 0-1", "club-1 3.1 A-B: Nc6 Nc3 0-1"}, f.publishRound())
	assert.Equal(t, []string{"club-1 A-B: e4 e5 *", "club-1 (2) A-B: Nc6 Nc3 0-1"}, summarizeChapters(&f.lichess))

	f.getDevice("club-2").disconnected = true
	f.playSteps("club-2", newGame, "e4", "e5", splitGame, "Nc6")
	f.reconnectBoard("club-2", message.Online, positionFirst)
	f.playSteps("club-2", whiteWins)
	assert.Equal(t, []string{"club-2 3.2 C-D: e4 e5 1-0", "club-2 3.2 C-D: Nc6 1-0"}, f.publishRound()[2:],
		"the board republishes the first segment with the result")
}

func TestRound_ContinuesGameThatBoardResumedFromPosition(t *testing.T) {
	f := newRoundFixture(t, Config{}, twoTablePairings)
	f.playSteps("club-1", newGame, "e4", "e5", "Nf3", "Nc6", "Bb5")
	fen := f.getDevice("club-1").FEN
	delete(f.devices, "club-1")
	f.playSteps("club-1", fmt.Sprintf(`{"type":"new_game","fen":%q}`, fen), "a6", splitGame, "Nf6", whiteWins)
	assert.Equal(t, []string{
		"club-1 3.1 A-B: e4 e5 Nf3 Nc6 Bb5 1-0",
		"club-1 3.1 A-B: a6 1-0",
		"club-1 3.1 A-B: Nf6 1-0",
	}, f.publishRound())
	assert.Len(t, f.lichess.Chapters(), 3)
}

func TestRound_OmitsVariations(t *testing.T) {
	f := newRoundFixture(t, Config{}, "")
	f.playSteps("b", newGame, "e4", "e5")
	f.handleMessage("b", message.TopicPosition, message.Encode(message.Position{Game: f.getDevice("b").Game, Ply: 3}))
	f.handleMessage("b", message.TopicPGN, []byte("[Event \"?\"]\n\n1. e4 (1. f3 e5 2. g4) 1... e5 *\n"))
	assert.Equal(t, []string{"b 3 -: e4 e5 *"}, f.publishRound())
}

func TestRound_AssignsOnlyUnambiguousTables(t *testing.T) {
	const pairingsCSV = "Table,White,Black,Board ID\n1,A,B,\n2,C,D,\n3,E,F,window\n4,G,H,\n5,I,J,\n6,K,L,\n7,M,N,\n"
	f := newRoundFixture(t, Config{Tables: map[string]string{"door": "04"}}, pairingsCSV)
	f.handleMessage("old-2", message.TopicAvailability, message.Encode(message.Offline))
	for _, boardID := range []string{"a-1", "b-01", "a-2", "a-3", "window", "door", "a-4", "a-6", "a-9", "pi"} {
		f.playSteps(boardID, newGame, "e4")
	}
	namedGames := slices.DeleteFunc(f.publishRound(), func(summary string) bool {
		return strings.Contains(summary, " -:")
	})
	assert.Equal(t, []string{
		"a-2 3.2 C-D: e4 *",
		"window 3.3 E-F: e4 *",
		"door 3.4 G-H: e4 *",
		"a-6 3.6 K-L: e4 *",
	}, namedGames)
	assert.Empty(t, f.pageTags["a-1"].Get("White"))
	for boardID, expected := range map[string]string{
		"a-1":      "same number (a-1, b-01)",
		"a-3":      "no table of its own",
		"pi":       "--table pi=NUMBER",
		"a-9":      "no game at table 9",
		roundScope: "online for table 1, table 5.",
	} {
		assert.Contains(t, f.listProblems(nil)[boardID][0].Message, expected)
	}
}

func TestRound_AppliesCorrectedPairings(t *testing.T) {
	f := newRoundFixture(t, Config{}, twoTablePairings)
	f.playSteps("club-1", newGame, "e4", "e5", "d4", "d5", "c4", newGame)
	f.playSteps("club-2", newGame, "d4", `{"type":"set_players","white":"D"}`)
	assert.Equal(t, []string{"club-1 3.1 A-B: e4 e5 d4 d5 c4 *", "club-2 3.2 D-C: d4 *"}, f.publishRound())
	assert.Equal(t, []string{message.ProblemNoResult}, f.listProblemCodes("club-1"))

	require.NoError(t, f.updatePairings(f.parsePairings("Table,White,Black,Result\n1,Z,B,0-1\n2,C,D,1-0\n")))
	assert.Equal(t, []string{"club-1 3.1 Z-B: e4 e5 d4 d5 c4 0-1", "club-2 3.2 D-C: d4 *"}, f.publishRound(),
		"a result applies only if the colours match the pairing")
	assert.Equal(t, []string{"club-1 Z-B: e4 e5 d4 d5 c4 0-1", "club-2 D-C: d4 *"}, summarizeChapters(&f.lichess))
	assert.Equal(t, []string{message.ProblemLichessNames}, f.listProblemCodes("club-1"))
	assert.ErrorContains(t, f.updatePairings(f.parsePairings("White,Black\nZ,C\nB,D\n")), "next round")
}

func TestRound_DelaysEachRevisionSeparately(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var config Config
		config.Web.DelaySeconds = 900
		f := newRoundFixture(t, config, twoTablePairings)
		defer f.stop()
		publishAfter := func(duration time.Duration) string {
			time.Sleep(duration)
			synctest.Wait()
			return fmt.Sprint(f.publishRound(), summarizeChapters(&f.lichess))
		}
		f.playSteps("club-1", newGame, "e4")
		publishAfter(time.Minute)
		f.playSteps("club-1", "e5")
		publishAfter(time.Minute)
		require.NoError(t, f.updatePairings(f.parsePairings("White,Black,Result\nZ,B,1-0\nC,D\n")))
		assert.Equal(t, "[] []", publishAfter(13*time.Minute-time.Millisecond))
		assert.Equal(t, "[club-1 3.1 Z-B: e4 *] [club-1 Z-B: e4 *]", publishAfter(time.Minute))
		assert.Equal(t, "[club-1 3.1 Z-B: e4 e5 *] [club-1 Z-B: e4 e5 *]", publishAfter(time.Minute))
		assert.Equal(t, "[club-1 3.1 Z-B: e4 e5 1-0] [club-1 Z-B: e4 e5 1-0]", publishAfter(time.Millisecond))
	})
}

func TestRound_IgnoresMalformedPayloads(t *testing.T) {
	f := newRoundFixture(t, Config{}, "")
	f.playSteps("b", newGame, "e4", `{"type":"set_players","white":"\"] [Result \"1-0","black":"\\"}`)
	expected := []string{`b 3 "] [Result "1-0-\: e4 *`}
	assert.Equal(t, expected, f.publishRound())
	for _, payload := range []string{
		"{}",
		"[Event \"?\"]\n\n1. d4 *\n\n[Event \"Forged\"]\n\n1-0",
		"[FEN \"8/8/8/8/8/8/8/8 w - - 0 1\"]\n\n*",
		"[Event \"?\"]\n\n" + strings.Repeat("e4 ", maxPGNBytes) + "*",
	} {
		for _, topic := range subscribedTopics {
			if topic != message.TopicAvailability {
				f.handleMessage("b", topic, []byte(payload))
			}
		}
		assert.Equal(t, expected, f.publishRound())
		assert.Equal(t, []string{message.ProblemBadPGN}, f.listProblemCodes("b"))
	}
}

func TestRound_EnforcesGameAndBoardLimits(t *testing.T) {
	f := newRoundFixture(t, Config{}, "")
	for range maxGamesPerBoard + 1 {
		f.playSteps("b", newGame, "e4", whiteWins)
	}
	for index := range maxBoards {
		f.handleMessage(fmt.Sprint("extra", index), message.TopicAvailability, message.Encode(message.Online))
	}
	assert.Len(t, f.publishRound(), maxGamesPerBoard)
	assert.Len(t, f.boards, maxBoards)
	assert.Equal(t, []string{message.ProblemBadPGN}, f.listProblemCodes("b"))
	assert.Equal(t, []string{message.ProblemTooManyBoards}, f.listProblemCodes(roundScope))
}

// BenchmarkRound_HandleMove measures the cost of one move, which should not depend on the number of boards.
func BenchmarkRound_HandleMove(b *testing.B) {
	const plyCount = 80
	for _, boardCount := range []int{10, maxBoards} {
		b.Run(fmt.Sprint(boardCount, " boards"), func(b *testing.B) {
			f := newRoundFixture(b, Config{}, "")
			f.publishToPage = func(string, message.Message) {}
			device := f.getDevice("club-0")
			moves := boardsim.GenerateRandomGame(1, plyCount)
			f.playSteps("club-0", append([]string{newGame}, moves[:plyCount-1]...)...)
			for index := range boardCount {
				for _, topic := range []string{message.TopicPosition, message.TopicPGN} {
					f.handleMessage(fmt.Sprint("club-", index), topic, device.retained[topic])
				}
			}
			var steps [][]mqtt.Message
			for _, step := range []string{moves[plyCount-1], undo} {
				messages, err := device.ExecuteCommand(toCommand(step), time.Now())
				require.NoError(b, err)
				steps = append(steps, messages)
			}
			for iteration := 0; b.Loop(); iteration++ {
				f.deliverMessages("club-0", steps[iteration%len(steps)])
			}
		})
	}
}
