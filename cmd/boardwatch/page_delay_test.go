package main

import (
	"io"
	"net/http"
	"os/exec"
	"testing"
	"time"

	"boardwatch/mqtt/mqtttest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// fetchPageText returns the response to a GET request, or the first chunk of an event stream. A spectator's request has
// a proxy header, which removes the operator's access that loopback has.
func fetchPageText(t require.TestingT, url string, isSpectator bool) string {
	request, err := http.NewRequest(http.MethodGet, url, nil)
	require.NoError(t, err)
	if isSpectator {
		request.Header.Set("X-Forwarded-For", "192.0.2.1")
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer func() { _ = response.Body.Close() }()
	if response.Header.Get("Content-Type") == "text/event-stream" {
		chunk := make([]byte, 64<<10)
		byteCount, _ := response.Body.Read(chunk)
		return string(chunk[:byteCount])
	}
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return string(body)
}

func waitForPageText(t *testing.T, url string, isSpectator bool, expected string) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.Contains(c, fetchPageText(c, url, isSpectator), expected)
	}, time.Minute, 50*time.Millisecond)
}

// requireMoveOnlyForOperator waits until the operator has the move, and checks that no spectator route has the game.
func requireMoveOnlyForOperator(t *testing.T, url, san string) {
	t.Helper()
	waitForPageText(t, url+"/operator/boards/b/game.pgn", false, san)
	for _, path := range []string{"/events", "/events?board=b", "/boards/b/game.pgn"} {
		require.NotContains(t, fetchPageText(t, url+path, true), "e4", path)
	}
	require.Contains(t, fetchPageText(t, url+"/events", true), `"delay_seconds":900`)
	require.NotContains(t, fetchPageText(t, url+"/healthz", true), "frame_age_ms")
}

func killProcess(t *testing.T, process *exec.Cmd) {
	require.NoError(t, process.Process.Kill())
	require.Error(t, process.Wait())
}

func TestBroadcast_DelayCoversDaemonPageAcrossRestarts(t *testing.T) {
	t.Parallel()
	broker := mqtttest.StartMosquitto(t)
	camera := startDemoCamera(t)
	runArgs := []string{
		"run", "--source", camera.url, "--broker", broker.URL, "--board", "b", "--listen", "127.0.0.1:0",
		"--state-dir", t.TempDir(),
	}
	daemon := newCommand(t, runArgs...)
	log := startInBackground(t, daemon)
	url := log.waitForMatch(t, `(http://\S+)/healthz`)[1]
	log.waitForMatch(t, "game_started")
	camera.ply.Store(1)
	waitForPageText(t, url+"/boards/b/game.pgn", true, "e4")

	broadcast := newCommand(t, "broadcast", "--broker", broker.URL, "--delay", "15m", "--listen", "off")
	startInBackground(t, broadcast)
	waitForPageText(t, url+"/events", true, `"delay_seconds":900`)
	camera.ply.Store(2)
	requireMoveOnlyForOperator(t, url, "Nf6")

	// The restarted daemon has only its state directory from which to learn the delay.
	killProcess(t, broadcast)
	broker.Stop()
	killProcess(t, daemon)
	url = startInBackground(t, newCommand(t, runArgs...)).waitForMatch(t, `(http://\S+)/healthz`)[1]
	requireMoveOnlyForOperator(t, url, "Nf6")
}

func TestRun_HealthHidesAddressesFromSpectators(t *testing.T) {
	t.Parallel()
	broker := mqtttest.StartMosquitto(t)
	broker.Stop()
	daemon := newCommand(t, "run", "--source", "/dev/v4l/by-id/unplugged", "--broker", broker.URL,
		"--listen", "127.0.0.1:0")
	url := startInBackground(t, daemon).waitForMatch(t, `http://\S+/healthz`)[0]
	for code, address := range map[string]string{"no_camera": "unplugged", "broker_unreachable": "127.0.0.1"} {
		waitForPageText(t, url, true, `"code":"`+code+`"`)
		assert.Contains(t, fetchPageText(t, url, false), address)
		assert.NotContains(t, fetchPageText(t, url, true), address)
	}
}
