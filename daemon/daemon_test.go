package daemon

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"boardwatch/internal/testutil"
	"boardwatch/mqtt"
	"boardwatch/mqtt/message"
	"boardwatch/mqtt/mqtttest"

	paho "github.com/eclipse/paho.mqtt.golang"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// runInBackground calls Run until stop is called or the test ends.
func runInBackground(t *testing.T, config Config) (stop func()) {
	config.Vision.Runtime = testutil.RuntimeLibraryPath()
	ctx, cancel := context.WithCancel(t.Context())
	result := make(chan error, 1)
	go func() { result <- Run(ctx, config, testutil.DiscardLogger) }()
	stop = sync.OnceFunc(func() {
		cancel()
		require.NoError(t, <-result)
	})
	t.Cleanup(stop)
	return stop
}

// startDaemon runs a daemon with a new broker. received gets one line for each message but the workspace's.
func startDaemon(t *testing.T, source, stateDir string) (received *textBuffer, stop func()) {
	config := Config{Board: "b", StateDir: stateDir, Listen: ListenOff}
	config.MQTT.Broker = mqtttest.StartMosquitto(t).URL
	config.Camera.Source = source
	received = new(textBuffer)
	client, err := mqtt.Subscribe(config.MQTT, config.Board, func(topic string, payload []byte) {
		if topic != message.TopicWorkspace {
			_, _ = fmt.Fprintln(received, topic, strings.ReplaceAll(string(payload), "\n", " "))
		}
	})
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return received, runInBackground(t, config)
}

func TestRun_RestartUsesCalibrationCacheAndRetainsGames(t *testing.T) {
	t.Parallel()
	stills := testutil.WriteImageSequence(t, testutil.ReadDemoFrames(t, 0, 30)...)
	stateDir := t.TempDir()
	for _, origin := range []string{"found", "cached"} {
		received, stop := startDaemon(t, stills, stateDir)
		received.waitForMatch(t, `status .*"state":"playing".*"calibration":"`+origin+`".*"source_ended"`)
		stop()
		received.waitForMatch(t, `position .*"ply":1,.*"in_sync":false.*\n(.*\n)*availability offline\n$`)
	}
	gamePaths, err := filepath.Glob(filepath.Join(stateDir, "b", "games", "*.pgn"))
	require.NoError(t, err)
	require.Len(t, gamePaths, 2)
	text, err := os.ReadFile(gamePaths[0])
	require.NoError(t, err)
	assert.Contains(t, string(text), "1. e4 {[%emt 0:00:01]} *")
}

func TestRun_RetriesSourceAndDisk(t *testing.T) {
	t.Parallel()
	source := filepath.Join(t.TempDir(), "later")
	stateDir := filepath.Join(t.TempDir(), "state")
	require.NoError(t, os.WriteFile(stateDir, nil, 0o600)) // a file where a directory is needed
	received, _ := startDaemon(t, source, stateDir)
	received.waitForMatch(t, `status .*"state":"no_camera".*"code":"no_camera"`)

	require.NoError(t, os.Symlink(testutil.WriteImageSequence(t, testutil.ReadDemoFrames(t, 0, 30)...), source))
	received.waitForMatch(t, `move .*"uci":"e2e4"(.*\n)*status .*"code":"not_saved"`)

	require.NoError(t, os.Remove(stateDir))
	received.waitForMatch(t, `"not_saved".*\n(.*\n)*status .*"problems":\[{"code":"source_ended"[^}]*}\]}\n$`)
	games, err := os.ReadDir(filepath.Join(stateDir, "b", "games"))
	require.NoError(t, err)
	assert.Len(t, games, 1)
}

func TestRun_EmbeddedBrokerRejectsMovesOfOtherClients(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	address := listener.Addr().String()
	require.NoError(t, listener.Close())
	config := Config{Board: "b", StateDir: t.TempDir(), Listen: ListenOff}
	config.MQTT.EmbeddedAddress = address
	config.Camera.Source = filepath.Join(t.TempDir(), "missing")
	runInBackground(t, config)

	client := paho.NewClient(paho.NewClientOptions().AddBroker("tcp://" + address).
		SetConnectRetry(true).SetConnectRetryInterval(pollInterval))
	require.True(t, client.Connect().WaitTimeout(waitTimeout))
	defer client.Disconnect(0)
	received := new(textBuffer)
	require.True(t, client.Subscribe("boardwatch/b/#", 1, func(_ paho.Client, m paho.Message) {
		_, _ = fmt.Fprintln(received, m.Topic(), string(m.Payload()))
	}).WaitTimeout(waitTimeout))
	received.waitForMatch(t, `b/status .*"no_camera"`)

	client.Publish("boardwatch/b/move", 0, false, `{"uci":"e2e4"}`)
	client.Publish("boardwatch/b/command", 0, false, `{"type":"pause"}`)

	received.waitForMatch(t, `b/reply .*"ok":true`)
	assert.NotContains(t, received.String(), "b/move")
}

func TestNewPublication_RetainsOnlyStateAndOffersLatePayload(t *testing.T) {
	for _, m := range []message.Message{message.Status{}, message.Position{}, message.PGN{}} {
		assert.True(t, newPublication(m).Retain, m.Topic())
	}
	assert.False(t, newPublication(message.Event{}).Retain)
	move := newPublication(message.Move{})
	assert.False(t, move.Retain)
	assert.Contains(t, string(move.Payload), `"late":false`)
	assert.Contains(t, string(move.LatePayload), `"late":true`)
}
