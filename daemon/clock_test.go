package daemon

import (
	"fmt"
	"regexp"
	"sync/atomic"
	"testing"
	"time"

	"boardwatch/internal/testutil"
	"boardwatch/mqtt/message"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDaemon_WallClockStepsChangeOnlyTimestamps(t *testing.T) {
	t.Parallel()
	const year = 365 * 24 * time.Hour
	offsetTo1970 := -time.Since(time.Unix(86_400, 0))
	moves := testutil.ReadDemoMoves(t)
	f := newDaemonFixture(t, t.TempDir())
	f.config.Web.DelaySeconds = 3600
	var leaseCount atomic.Int32
	var playedMoves []string
	countLease := func(m message.Message) {
		if workspace, isWorkspace := m.(message.Workspace); isWorkspace && workspace.Clear {
			assert.LessOrEqual(t, workspace.LeaseDuration(), f.config.Robot.GetLeaseDuration())
			leaseCount.Add(1)
		}
	}
	startWithOffset := func(offset time.Duration) {
		f.start()
		f.runOnLoop(func(b *board) { b.outputs.addListener(countLease) })
		f.wallClockOffset = offset
		f.waitUntilHealthy(len(playedMoves) % openingPlyCount)
	}
	// playMoves plays one move for each of offsets, and steps the clock to it during the move's hold time.
	playMoves := func(offsets ...time.Duration) {
		for _, offset := range offsets {
			ply := len(playedMoves)%openingPlyCount + 1
			f.feedFrames(getOpeningFrame(t, ply), 1, time.Millisecond)
			f.wallClockOffset = offset
			f.feedFrames(getOpeningFrame(t, ply), 1, time.Millisecond)
			f.showPositions(ply)
			playedMoves = append(playedMoves, moves[ply-1])
			previousLeaseCount := leaseCount.Load()
			deadline := time.Now().Add(waitTimeout)
			for leaseCount.Load() == previousLeaseCount {
				require.True(t, time.Now().Before(deadline), "workspace leases must continue")
				f.showPositions(ply)
			}
			f.waitForMoves(playedMoves...)
		}
	}

	startWithOffset(40 * year)
	playMoves(40*year, 0)
	f.stop()
	startWithOffset(offsetTo1970)
	playMoves(offsetTo1970)
	f.stop()
	startWithOffset(0)
	playMoves(0, year, offsetTo1970)
	f.showPositions(0)
	playMoves(offsetTo1970)
	f.stop()
	startWithOffset(offsetTo1970)
	playMoves(0)

	received := f.waitForMoves(playedMoves...)
	firstGame := received[0].Game
	secondGame := received[openingPlyCount].Game
	require.Equal(t, []string{firstGame, secondGame}, f.subscriber.getGameIDs())
	assert.Equal(t, moves[:openingPlyCount], f.readSavedMoves(firstGame))
	assert.Equal(t, moves[:2], f.readSavedMoves(secondGame))
	for i, move := range received {
		assert.Equal(t, i%openingPlyCount+1, move.Seq)
		assert.Positive(t, move.ElapsedMS, i)
		assert.Less(t, move.ElapsedMS, time.Hour.Milliseconds(), i)
	}
	_, body := f.getPage(t, "/operator/boards/b/games")
	listedGames := regexp.MustCompile(`\d{8}-\d{6}-\w+`).FindAllString(body, -1)
	assert.Equal(t, []string{secondGame, firstGame}, listedGames, "the newest game is first, though it is dated 1970")
	_, body = f.getPage(t, fmt.Sprintf("/operator/boards/b/games/%s.pgn", secondGame))
	assert.Contains(t, body, `[Date "????.??.??"]`)
	_, body = f.getPage(t, "/boards/b/game.pgn")
	assert.Contains(t, body, "no game yet", "the spectator delay still applies")
}
