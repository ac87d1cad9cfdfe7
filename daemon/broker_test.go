package daemon

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"boardwatch/internal/journal"
	"boardwatch/internal/testutil"
	"boardwatch/mqtt/message"
	"boardwatch/mqtt/mqtttest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDaemon_QueuesMovesWhileBrokerRefusesOrHangs(t *testing.T) {
	t.Parallel()
	moves := testutil.ReadDemoMoves(t)
	passwordFile := filepath.Join(t.TempDir(), "passwords")
	require.NoError(t, os.WriteFile(passwordFile, nil, 0o600))
	broker := mqtttest.StartMosquitto(t, "password_file "+passwordFile)
	f := newDaemonFixtureWithBroker(t, t.TempDir(), broker)
	f.config.MQTT.Username = "table"
	f.config.MQTT.Password = "hunter2"
	f.start()
	f.showPositions(0, 1, 2)
	f.waitForProblem(message.ProblemBrokerRefused, "Check the user name and password")
	require.NoError(t, exec.Command("mosquitto_passwd", "-b", passwordFile, "table", "hunter2").Run())
	broker.SendSignal(syscall.SIGHUP)
	assert.Equal(t, "LL", formatLateFlags(f.waitForMoves(moves[:2]...)))
	f.waitUntilHealthy(2)
	assert.NotContains(t, f.log.String(), "hunter2")

	broker.SendSignal(syscall.SIGSTOP)
	f.showPositions(3, 4, 5)
	f.waitForProblem(message.ProblemBrokerLost, "no acknowledgement")
	assert.Equal(t, moves[:5], f.readSavedMoves(f.getStatus().Game), "play does not wait for the broker")
	broker.SendSignal(syscall.SIGCONT)
	// The third move was sent before the hang was detected, so it may arrive unmarked.
	assert.Regexp(t, "^LL.LL$", formatLateFlags(f.waitForMoves(moves[:5]...)))
	f.waitUntilHealthy(5)
}

func TestDaemon_DuplicateDoesNotDisturbFirst(t *testing.T) {
	t.Parallel()
	moves := testutil.ReadDemoMoves(t)
	broker := mqtttest.StartMosquitto(t)
	first := newDaemonFixtureWithBroker(t, t.TempDir(), broker)
	first.start()
	first.showPositions(0, 1)
	first.waitForMoves(moves[:1]...)

	err := Run(t.Context(), first.config, testutil.DiscardLogger)
	require.ErrorContains(t, err, journal.ErrInUse.Error())
	assert.ErrorContains(t, err, "another board id or state_dir")
	assert.NotErrorAs(t, err, new(ConfigError), "systemd must retry until the lock is free")

	// The second daemon has its own state, as on another device, but the same board id.
	second := newDaemonFixtureWithBroker(t, t.TempDir(), broker)
	second.start()
	second.waitForProblem(message.ProblemBrokerIDTaken, "another board id")
	second.showPositions(0, 1)
	first.showPositions(2, 3)
	first.waitForMoves(moves[:3]...)
	first.waitUntilHealthy(3)
	second.waitForProblem(message.ProblemBrokerIDTaken, "another board id")

	first.stop()
	// A daemon that has seen the holder of its id waits for minutes, unless it is restarted.
	second.stop()
	second.start()
	assert.True(t, first.waitForMoves(append(moves[:3:3], moves[0])...)[3].Late)
	second.waitUntilHealthy(1)
}
