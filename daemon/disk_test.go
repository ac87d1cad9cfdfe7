package daemon

import (
	"os"
	"path/filepath"
	"testing"

	"boardwatch/internal/testutil"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDaemon_FullOrReadOnlyDiskLosesNoGame(t *testing.T) {
	t.Parallel()
	testutil.RunWithDisk(t, func(disk testutil.Disk) {
		moves := testutil.ReadDemoMoves(t)
		f := newDaemonFixture(t, "")
		faults := map[string]func(){"no space left on device": disk.Fill, "read-only file system": disk.RemountReadOnly}
		for name, injectFault := range faults {
			problemPattern := name + `.*free some space, or make it writable`
			f.config.StateDir = filepath.Join(disk.Dir, name[:2])
			f.subscriber.clearMoves()

			t.Log(name, "on the first start")
			injectFault()
			f.start()
			f.showPositions(0, 1)
			f.waitForProblem("not_saved", problemPattern)
			disk.Restore()
			f.waitUntilHealthy(1)
			f.stop()

			t.Log(name, "on a start in mid-game")
			injectFault()
			f.start()
			f.showPositions(1, 2)
			f.waitForProblem("not_saved", problemPattern)
			disk.Restore()
			f.waitUntilHealthy(2)

			t.Log(name, "in play, and on into the next game")
			injectFault()
			f.showPositions(3, 4, 0, 1)
			f.waitForProblem("not_saved", problemPattern)
			received := f.waitForMoves(append(moves[:4:4], moves[0])...)
			disk.Restore()
			f.waitUntilHealthy(1)
			assert.Equal(t, received[0].Game, received[3].Game)
			assert.Equal(t, moves[:4], f.readSavedMoves(received[0].Game))
			assert.Equal(t, moves[:1], f.readSavedMoves(received[4].Game))
			f.stop()

			t.Log(name, "until the daemon stops")
			f.start()
			require.Equal(t, received[4].Game, f.getStatus().Game)
			injectFault()
			f.showPositions(1, 2)
			f.stop()
			f.log.waitForMatch(t, `ERROR.*cannot be saved.*game=`+received[4].Game+` .*1\. e4 .*Nf6`)
			disk.Restore()
		}

		t.Log("full of clips")
		clipsDir := f.config.getBoardPath("clips")
		for _, name := range []string{"000001-old", "000002-new"} {
			require.NoError(t, os.MkdirAll(filepath.Join(clipsDir, name), 0o700))
			require.NoError(t, os.WriteFile(filepath.Join(clipsDir, name, "000.jpg"), make([]byte, 2e6), 0o600))
		}
		disk.Fill()
		f.start()
		f.waitUntilHealthy(1)
		assert.NoDirExists(t, filepath.Join(clipsDir, "000001-old"))
		assert.DirExists(t, filepath.Join(clipsDir, "000002-new"))
		f.log.waitForMatch(t, "the disk is full, so a clip was deleted")
	})
}
