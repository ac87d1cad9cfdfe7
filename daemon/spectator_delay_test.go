package daemon

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"boardwatch/mqtt/message"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// delayFixture is a spectatorDelay and the delay that it last applied.
type delayFixture struct {
	*spectatorDelay
	applied atomic.Int64
}

func loadDelayFixture(stateDir string) *delayFixture {
	f := new(delayFixture)
	apply := func(delay time.Duration) { f.applied.Store(int64(delay)) }
	f.spectatorDelay = loadSpectatorDelay(stateDir, apply, slog.New(slog.DiscardHandler))
	return f
}

func (f *delayFixture) sendRequest(seconds int) message.Reply {
	return f.executeCommand(fmt.Appendf(nil, `{"type":"delay_spectators","seconds":%d}`, seconds))
}

func (f *delayFixture) getAppliedDelay() time.Duration {
	synctest.Wait()
	return time.Duration(f.applied.Load())
}

func TestSpectatorDelay_LongestUnexpiredRequestApplies(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := loadDelayFixture(t.TempDir())
		require.True(t, f.sendRequest(900).OK)
		time.Sleep(time.Hour)
		require.True(t, f.sendRequest(900).OK)
		time.Sleep(time.Hour)
		require.True(t, f.sendRequest(60).OK)
		time.Sleep(delayLeaseDuration - time.Hour - time.Second)
		assert.Equal(t, 15*time.Minute, f.getAppliedDelay())
		time.Sleep(time.Second)
		assert.Equal(t, time.Minute, f.getAppliedDelay())
		time.Sleep(time.Hour)
		assert.Zero(t, f.getAppliedDelay())
	})
}

func TestSpectatorDelay_SurvivesRestartUntilCancelledOrExpired(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stateDir := t.TempDir()
		require.True(t, loadDelayFixture(stateDir).sendRequest(900).OK)
		restarted := loadDelayFixture(stateDir)
		assert.Equal(t, 15*time.Minute, restarted.getAppliedDelay())

		require.True(t, restarted.sendRequest(0).OK)
		assert.Zero(t, restarted.getAppliedDelay())
		assert.Zero(t, loadDelayFixture(stateDir).getAppliedDelay())

		require.True(t, restarted.sendRequest(900).OK)
		time.Sleep(delayLeaseDuration)
		assert.Zero(t, loadDelayFixture(stateDir).getAppliedDelay())
	})
}

func TestSpectatorDelay_UnreadableFileAppliesMaximum(t *testing.T) {
	for _, content := range []string{"", `{"version":1,"leases":{"9`, `{"version":2}`} {
		synctest.Test(t, func(t *testing.T) {
			stateDir := t.TempDir()
			require.NoError(t, os.WriteFile(filepath.Join(stateDir, delayFileName), []byte(content), 0o600))
			assert.Equal(t, time.Hour, loadDelayFixture(stateDir).getAppliedDelay(), content)
		})
	}
}

func TestSpectatorDelay_AppliesAndReportsRequestThatCannotBeStored(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stateDir := filepath.Join(t.TempDir(), "missing")
		f := loadDelayFixture(stateDir)
		assert.Equal(t, message.ErrorNotSaved, f.sendRequest(900).Error)
		assert.Equal(t, 15*time.Minute, f.getAppliedDelay())

		require.NoError(t, os.Mkdir(stateDir, 0o700))
		assert.True(t, f.sendRequest(900).OK)
		assert.Equal(t, 15*time.Minute, loadDelayFixture(stateDir).getAppliedDelay())
	})
}

func TestSpectatorDelay_RefusesInvalidCommands(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := loadDelayFixture(t.TempDir())
		require.True(t, f.sendRequest(60).OK)
		for fields, expectedCode := range map[string]string{
			``:                     message.ErrorInvalid,
			`,"seconds":-1`:        message.ErrorInvalid,
			`,"seconds":3601`:      message.ErrorInvalid,
			`,"seconds":0,"ply":3`: message.ErrorInvalid,
			`,"seconds":"0"`:       message.ErrorMalformed,
			`,"second":0`:          message.ErrorMalformed,
		} {
			reply := f.executeCommand([]byte(`{"id":7,"type":"delay_spectators"` + fields + `}`))
			assert.False(t, reply.OK, fields)
			assert.Equal(t, expectedCode, reply.Error, fields)
			assert.Equal(t, "7", string(reply.ID))
		}
		assert.Equal(t, time.Minute, f.getAppliedDelay())
	})
}
