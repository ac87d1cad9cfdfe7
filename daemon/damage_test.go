package daemon

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"boardwatch/game/record"
	"boardwatch/internal/testutil"
	"boardwatch/mqtt/message"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	journalPattern    = "journal/*.jsonl"
	checkpointPattern = "journal/checkpoint.json"
)

// corruption returns a damaged version of a file's content.
type corruption func(content []byte) []byte

var wholeFileCorruptions = map[string]corruption{
	"garbage":     func([]byte) []byte { return []byte("\x89PNG\r\n\x1a\n{[\xff") },
	"truncated":   func(content []byte) []byte { return content[:len(content)/2] },
	"empty":       func([]byte) []byte { return nil },
	"zero-filled": func(content []byte) []byte { return make([]byte, len(content)) },
}

// flipBit changes the last byte of the first match of pattern. A digit from 0 to 7 remains a digit.
func flipBit(pattern string) corruption {
	return func(content []byte) []byte {
		content[regexp.MustCompile(pattern).FindIndex(content)[1]-1] ^= 2
		return content
	}
}

// truncateAtLine removes the first line that contains text, and all later lines.
func truncateAtLine(text string) corruption {
	return func(content []byte) []byte {
		return content[:bytes.LastIndexByte(content[:bytes.Index(content, []byte(text))], '\n')+1]
	}
}

// restartWithCorruptions starts the daemon on a copy of intactStateDir. Each key of corruptions is a pattern that
// matches one of the board's files.
func (f *daemonFixture) restartWithCorruptions(intactStateDir string, corruptions map[string]corruption) {
	f.stop()
	f.config.StateDir = f.t.TempDir()
	require.NoError(f.t, os.CopyFS(f.config.StateDir, os.DirFS(intactStateDir)))
	for pattern, corrupt := range corruptions {
		paths, _ := filepath.Glob(f.config.getBoardPath(pattern))
		require.Len(f.t, paths, 1, pattern)
		content, err := os.ReadFile(paths[0])
		require.NoError(f.t, err)
		require.NoError(f.t, os.WriteFile(paths[0], corrupt(content), 0o600))
	}
	f.start()
}

func TestRecovery_DamagedFilesAreReportedAndLoseNoGame(t *testing.T) {
	t.Parallel()
	moves := testutil.ReadDemoMoves(t)
	intactStateDir := t.TempDir()
	f := newDaemonFixture(t, intactStateDir)
	f.start()
	f.showPositions(0, 1, 2, 3)
	f.requireCommandOK(`{"type":"set_graveyard","slots":{"2":"n"}}`)
	gameID := f.waitForMoves(moves[:3]...)[0].Game
	f.runOnLoop((*board).handleTick)
	assertGameContinues := func() {
		t.Helper()
		f.showPositions(3, 4)
		assert.Equal(t, gameID, f.getStatus().Game)
		assert.Equal(t, message.StatePlaying, f.getStatus().State)
		assert.Equal(t, moves[:4], f.readSavedMoves(gameID))
	}
	assertNotResumed := func() {
		t.Helper()
		f.waitForProblem(message.ProblemNotResumed, "start a new game")
		assert.Empty(t, f.getStatus().Game)
		assert.Equal(t, moves[:3], f.readSavedMoves(gameID))
	}

	for name, corrupt := range wholeFileCorruptions {
		t.Log(name)
		f.restartWithCorruptions(intactStateDir, map[string]corruption{
			"calibration/*":   corrupt,
			"set.json":        corrupt,
			"robot.json":      corrupt,
			"games/*":         corrupt,
			"games.order":     corrupt,
			checkpointPattern: corrupt,
		})
		assertGameContinues()
		f.log.waitForMatch(t, `set.json is damaged(.*\n)*.*deleted a damaged calibration`)
		f.waitForProblem(message.ProblemArmInvalid, "robot.json.*run boardwatch calibrate")
		assert.FileExists(t, f.config.getBoardPath("robot.json.damaged"))

		f.restartWithCorruptions(intactStateDir, map[string]corruption{journalPattern: corrupt})
		assertNotResumed()
	}

	t.Log("a wrong digit")
	f.restartWithCorruptions(intactStateDir, map[string]corruption{
		"calibration/*": flipBit(`"corners":\D*\d`),
		"set.json":      flipBit(`"looks":\D*\d`),
		"robot.json":    flipBit(`"version":\d`),
		journalPattern:  flipBit(`"topic":"pieces".*"square_mm":\d`),
	})
	assertGameContinues()
	f.log.waitForMatch(t, `no move or event is lost.*line \d+ is damaged`)
	f.waitForProblem(message.ProblemArmInvalid, "checksum")
	f.stop()
	f.start()
	assert.Equal(t, gameID, f.getStatus().Game, "the game resumes again with the damaged line still in the file")

	for _, corruptions := range []map[string]corruption{
		{journalPattern: flipBit(`"version":1`)},
		{journalPattern: flipBit(`"uci":"e2e4`)},
		{journalPattern: flipBit(`"uci":"e4e5`)},
		{journalPattern: truncateAtLine("e4e5")},
		{journalPattern: truncateAtLine("e4e5"), checkpointPattern: wholeFileCorruptions["empty"]},
	} {
		f.restartWithCorruptions(intactStateDir, corruptions)
		assertNotResumed()
	}
	f.showPositions(0, 1)
	f.waitUntilHealthy(1)
	assert.Equal(t, moves[:3], f.readSavedMoves(gameID))
	assert.Equal(t, moves[:1], f.readSavedMoves(f.getStatus().Game))
}

// A move in a variation does not lengthen the PGN's main line, so the PGN cannot show that it was lost.
func TestRecovery_JournalTruncatedInVariationIsNotResumed(t *testing.T) {
	t.Parallel()
	intactStateDir := t.TempDir()
	f := newDaemonFixture(t, intactStateDir)
	f.start()
	// Taking back six plies starts a variation.
	const mainLineLength = 8
	frames := loadSmallFrames(t, 0, testutil.DemoPositionFrameIndexes[:mainLineLength+1]...)
	for _, ply := range []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 7, 6, 5, 4, 3, 2} {
		f.feedFrames(frames[ply], 2*framesPerPosition, 4*positionDuration)
	}
	f.log.waitForMatch(t, "msg="+string(record.Variation))
	f.requireCommandOK(`{"type":"force_move","move":"b1c3"}`)
	gameID := f.getStatus().Game
	f.stop()

	f.restartWithCorruptions(intactStateDir, map[string]corruption{journalPattern: truncateAtLine("b1c3")})

	f.waitForProblem(message.ProblemNotResumed, "truncated.*start a new game")
	assert.Empty(t, f.getStatus().Game, "resuming would reuse the lost move's seq")
	assert.Equal(t, testutil.ReadDemoMoves(t)[:mainLineLength], f.readSavedMoves(gameID))
}
