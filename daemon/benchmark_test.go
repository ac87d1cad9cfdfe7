package daemon

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"boardwatch/internal/testutil"

	"github.com/stretchr/testify/require"
	"golang.org/x/time/rate"
)

// cpuTimes holds the measured processor times of each operation.
type cpuTimes map[string][]time.Duration

func (c cpuTimes) measureOperation(name string, operation func()) {
	c[name] = append(c[name], testutil.MeasureCPUTime(operation))
}

func (c cpuTimes) reportMeans(b *testing.B) {
	for name, durations := range c {
		var total time.Duration
		for _, duration := range durations {
			total += duration
		}
		b.ReportMetric(float64(total)/float64(time.Millisecond)/float64(len(durations)), "cpu-ms/"+name)
	}
}

func (f *daemonFixture) startWithoutRateLimit() {
	f.start()
	f.runOnLoop(func(b *board) { b.commandLimiter.SetLimit(rate.Inf) })
}

// forceMove returns once the subscriber has received the move.
func (f *daemonFixture) forceMove(uci string) {
	f.requireCommandOK(fmt.Sprintf(`{"type":"force_move","move":%q}`, uci))
	for len(f.subscriber.getMoves()) == 0 {
		time.Sleep(time.Millisecond)
	}
	f.subscriber.clearMoves()
}

// BenchmarkLongGame times a ply through the journal, the PGN file, the broker and a spectator's stream, over the ten
// moves up to the 10th and the 300th. It also times a restart at each of those.
func BenchmarkLongGame(b *testing.B) {
	const measuredPlyCount = 20
	f := newDaemonFixture(b, "")
	plies := testutil.GenerateLongGame(600)
	times := cpuTimes{}
	for b.Loop() {
		f.config.StateDir = b.TempDir()
		f.startWithoutRateLimit()
		f.requireCommandOK(`{"type":"new_game"}`)
		gameID := f.getStatus().Game
		plyIndex := 0
		for _, moveNumber := range []int{10, 300} {
			closeStream := f.openEventStream()
			for ; plyIndex < 2*moveNumber; plyIndex++ {
				playPly := func() { f.forceMove(plies[plyIndex].UCI()) }
				if plyIndex < 2*moveNumber-measuredPlyCount {
					playPly()
				} else {
					times.measureOperation(fmt.Sprint("ply@", moveNumber), playPly)
				}
			}
			closeStream()
			f.stop()
			times.measureOperation(fmt.Sprint("restart@", moveNumber), f.startWithoutRateLimit)
			require.Equal(b, gameID, f.getStatus().Game)
		}
		f.stop()
		require.Len(b, f.readSavedMoves(gameID), len(plies))
	}
	times.reportMeans(b)
}

// writeOldGames stores gameCount short games that have no undelivered messages.
func (f *daemonFixture) writeOldGames(gameCount int) {
	writeFile := func(name, content string) {
		path := f.config.getBoardPath(name)
		require.NoError(f.t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(f.t, os.WriteFile(path, []byte(content), 0o600))
	}
	var order []byte
	for i := 1; i <= gameCount; i++ {
		gameID := fmt.Sprintf("20260101-%06d-abcdefgh", i)
		order = fmt.Append(order, "\n", gameID)
		writeFile("games/"+gameID+".pgn", "[Site \"b\"]\n\n1. e4 *\n")
		writeFile(fmt.Sprintf("journal/%06d-%s.jsonl", i, gameID), `{"version":1}`+"\n")
	}
	writeFile("games.order", string(order))
}

// BenchmarkStoredGames times the operations whose cost could grow with the number of stored games.
func BenchmarkStoredGames(b *testing.B) {
	for _, gameCount := range []int{100, 10_000} {
		b.Run(fmt.Sprint(gameCount), func(b *testing.B) {
			f := newDaemonFixture(b, b.TempDir())
			times := cpuTimes{}
			f.writeOldGames(gameCount)
			for b.Loop() {
				times.measureOperation("start", f.startWithoutRateLimit)
				f.requireCommandOK(`{"type":"new_game"}`)
				f.forceMove("e2e4") // waits for the connection
				times.measureOperation("new-game", func() {
					f.requireCommandOK(`{"type":"new_game"}`)
					f.forceMove("d2d4")
				})
				var body string
				times.measureOperation("page", func() { _, body = f.getPage(b, "/operator/boards/b/games") })
				require.Regexp(b, `^{"games":\[{"game":"`+f.getStatus().Game, body)
				f.stop()
			}
			times.reportMeans(b)
		})
	}
}
