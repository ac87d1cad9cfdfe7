package daemon

import (
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

	"boardwatch/internal/testutil"
	"boardwatch/mqtt"
	"boardwatch/mqtt/message"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// stallJournal makes the next write to the newest journal file of board b block until release is called.
// It replaces the file with a named pipe. Afterwards the journal restores the file from memory.
func stallJournal(t *testing.T, stateDir string) (release func()) {
	paths, err := filepath.Glob(filepath.Join(stateDir, "b", "journal", "*.jsonl"))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	path := paths[len(paths)-1]
	pipePath := path + ".pipe"
	require.NoError(t, syscall.Mkfifo(pipePath, 0o600))
	require.NoError(t, os.Rename(pipePath, path))
	release = sync.OnceFunc(func() {
		reader, err := os.OpenFile(path, os.O_RDWR, 0)
		if assert.NoError(t, err) {
			assert.NoError(t, os.Remove(path))
			t.Cleanup(func() { _ = reader.Close() })
		}
	})
	t.Cleanup(release)
	return release
}

// startPlayedGame returns a connected daemon whose subscriber has the first move, and whose journal is idle.
func startPlayedGame(t *testing.T) *daemonFixture {
	f := newDaemonFixture(t, t.TempDir())
	f.start()
	f.waitUntilHealthy(0)
	f.showPositions(1, 1, 1)
	f.waitForMoves(testutil.ReadDemoMoves(t)[0])
	// The simulated capture times are ahead of the real time.
	time.Sleep(time.Until(f.lastCaptureTime))
	return f
}

// stallNextJournalWrite blocks the next write for longer than mqtt.LateAfter, measured from the call of trigger.
func stallNextJournalWrite(t *testing.T, f *daemonFixture, trigger func()) {
	time.AfterFunc(3*mqtt.LateAfter, stallJournal(t, f.config.StateDir))
	trigger()
}

func TestLate_MoveDelayedByDiskStall(t *testing.T) {
	t.Parallel()
	f := startPlayedGame(t)
	var listenerMoves []message.Move
	f.runOnLoop(func(b *board) {
		b.outputs.addListener(func(m message.Message) {
			if move, isMove := m.(message.Move); isMove {
				listenerMoves = append(listenerMoves, move)
			}
		})
	})

	stallNextJournalWrite(t, f, func() { f.requireCommandOK(`{"type":"force_move","move":"g8f6"}`) })

	assert.True(t, f.waitForMoves(testutil.ReadDemoMoves(t)[:2]...)[1].Late)
	assert.Equal(t, "L", formatLateFlags(listenerMoves))
}

func TestLate_MoveInFramesThatWaited(t *testing.T) {
	t.Parallel()
	f := startPlayedGame(t)
	const frameCount, frameInterval = 8, 100 * time.Millisecond
	time.Sleep(frameCount*frameInterval + mqtt.LateAfter)

	for range frameCount {
		f.sendFrame(getOpeningFrame(t, 2), f.lastCaptureTime.Add(frameInterval))
	}

	move := f.waitForMoves(testutil.ReadDemoMoves(t)[:2]...)[1]
	assert.Equal(t, message.OriginSeen, move.Origin)
	assert.True(t, move.Late)
}

func TestLate_MovePlayedWhileStallDroppedFrames(t *testing.T) {
	t.Parallel()
	f := startPlayedGame(t)
	stallNextJournalWrite(t, f, func() { f.requireCommandOK(`{"type":"set_players","white":"A"}`) })

	f.showPositions(2, 2, 2, 2, 2, 2, 2, 2)
	assert.True(t, f.waitForMoves(testutil.ReadDemoMoves(t)[:2]...)[1].Late)
	f.runOnLoop(func(b *board) { assert.Zero(t, b.stalls.unobservedSince, "later moves must not be marked") })
}

func TestLate_RecordingPlayedBehindDiskStall(t *testing.T) {
	t.Parallel()
	stateDir := t.TempDir()
	// Stills are one second apart. The repeated start position leaves time to connect and to stall the journal.
	frames := testutil.ReadDemoFrames(t, testutil.DemoPositionFrameIndexes[:3]...)
	start := frames[0]
	stills := testutil.WriteImageSequence(t, start, start, start, start, start, start, frames[1], frames[2])
	received, _ := startDaemon(t, stills, stateDir)
	received.waitForMatch(t, `event .*"game_started"`)

	release := stallJournal(t, stateDir)
	time.Sleep(8*time.Second + mqtt.LateAfter)
	release()

	received.waitForMatch(t, `move .*"uci":"g8f6"`)
	assert.Regexp(t, `move .*"uci":"g8f6".*"origin":"seen","late":true`, received.String())
}
