package systemd

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// listenAsSystemd returns a function that waits for the next notification.
func listenAsSystemd(t *testing.T) (receiveNotification func() string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "s")
	socket, err := net.ListenPacket("unixgram", path)
	require.NoError(t, err)
	t.Cleanup(func() { _ = socket.Close() })
	require.NoError(t, socket.SetDeadline(time.Now().Add(time.Minute)))
	t.Setenv("NOTIFY_SOCKET", path)
	t.Setenv("WATCHDOG_PID", "")
	return func() string {
		buffer := make([]byte, 4096)
		n, _, err := socket.ReadFrom(buffer)
		require.NoError(t, err)
		return string(buffer[:n])
	}
}

func TestNotify_SendsLifecycleStates(t *testing.T) {
	receiveNotification := listenAsSystemd(t)

	NotifyReady("waiting")
	NotifyStatus("no camera\nplug it in")
	NotifyStopping()

	assert.Equal(t, "READY=1\nSTATUS=waiting", receiveNotification())
	assert.Equal(t, "STATUS=no camera plug it in", receiveNotification())
	assert.Equal(t, "STOPPING=1", receiveNotification())
}

func TestExtendStartup_NotifiesImmediatelyAndEndsWithContext(t *testing.T) {
	receiveNotification := listenAsSystemd(t)
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		ExtendStartup(ctx)
	}()

	assert.Equal(t, "EXTEND_TIMEOUT_USEC=60000000", receiveNotification())
	cancel()
	<-done
}

func TestRunWatchdog_NotifiesOnlyOnProgress(t *testing.T) {
	receiveNotification := listenAsSystemd(t)
	t.Setenv("WATCHDOG_USEC", "4000")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	progressValues := []uint64{7, 7, 7, 8, 8, 8, 12, 12}

	RunWatchdog(ctx, func() uint64 {
		progress := progressValues[0]
		if len(progressValues) == 1 {
			cancel()
		} else {
			progressValues = progressValues[1:]
		}
		return progress
	})
	NotifyStopping()

	for _, expected := range []string{"WATCHDOG=1", "WATCHDOG=1", "STOPPING=1"} {
		assert.Equal(t, expected, receiveNotification())
	}
}

func TestRunWatchdog_ReturnsIfDisabled(t *testing.T) {
	receiveNotification := listenAsSystemd(t)
	t.Setenv("WATCHDOG_USEC", "")
	require.NoError(t, os.Unsetenv("WATCHDOG_USEC"))

	RunWatchdog(t.Context(), func() uint64 { return uint64(time.Now().UnixNano()) })
	NotifyStopping()

	assert.Equal(t, "STOPPING=1", receiveNotification())
}
