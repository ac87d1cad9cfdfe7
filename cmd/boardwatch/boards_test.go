package main

import (
	"fmt"
	"net"
	"syscall"
	"testing"

	"boardwatch/mqtt/mqtttest"

	"github.com/stretchr/testify/require"
)

func TestRun_FailingCamerasDoNotAffectOtherBoards(t *testing.T) {
	t.Parallel()
	broker := mqtttest.StartMosquitto(t)
	first := startDemoCamera(t)
	second := startDemoCamera(t)
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { require.NoError(t, silent.Close()) }()
	received := startSubscriber(t, fmt.Sprint(broker.Port), "-T", "boardwatch/+/workspace")
	daemon := newCommand(t, "run", "--broker", broker.URL, "--board", "club", "--listen", "off",
		"--source", "http://"+silent.Addr().String(), "--source", first.url,
		"--source", "/dev/v4l/by-id/unplugged", "--source", second.url)
	startInBackground(t, daemon)
	received.waitForMatch(t, `club-2/event .*"game_started"`)
	received.waitForMatch(t, `club-4/event .*"game_started"`)
	received.waitForMatch(t, `club-3/status .*"no_camera"`)
	first.ply.Store(1)
	second.ply.Store(2)
	received.waitForMatch(t, `club-2/move .*"e2e4"`)
	received.waitForMatch(t, `club-4/move .*"g8f6"`)
	require.NotRegexp(t, `club-2/move .*"g8f6"`, received.String())

	require.NoError(t, daemon.Process.Signal(syscall.SIGTERM))
	require.NoError(t, daemon.Wait())
	received.waitForMatch(t, `(?s)(club-\d/availability offline.*){4}`)
}
