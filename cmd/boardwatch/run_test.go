package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"boardwatch/internal/testutil"
	"boardwatch/mqtt/mqtttest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// outputBuffer collects the output of a running process. It is safe for concurrent use.
type outputBuffer struct {
	mutex sync.Mutex
	text  bytes.Buffer
}

func (s *outputBuffer) Write(data []byte) (int, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.text.Write(data)
}

func (s *outputBuffer) String() string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.text.String()
}

// waitForMatch returns the submatches of pattern once it matches.
func (s *outputBuffer) waitForMatch(t *testing.T, pattern string) []string {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.Regexp(c, pattern, s.String())
	}, 2*time.Minute, 20*time.Millisecond)
	return regexp.MustCompile(pattern).FindStringSubmatch(s.String())
}

// startInBackground starts cmd, and returns its combined output.
func startInBackground(t *testing.T, cmd *exec.Cmd) *outputBuffer {
	output := new(outputBuffer)
	cmd.Stdout = output
	cmd.Stderr = output
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it by then
	return output
}

// startSubscriber starts mosquitto_sub for all topics, and returns its output once it is receiving.
func startSubscriber(t *testing.T, port string, flags ...string) *outputBuffer {
	address := []string{"-h", "127.0.0.1", "-p", port, "-q", "1"}
	require.NoError(t, exec.Command("mosquitto_pub", append(address, "-t", "ready", "-m", "yes", "-r")...).Run())
	args := slices.Concat(address, flags, []string{"-v", "-t", "#"})
	received := startInBackground(t, exec.CommandContext(t.Context(), "mosquitto_sub", args...))
	received.waitForMatch(t, "ready yes")
	return received
}

func TestTrack_SeesEveryMoveOfFastRealVideo(t *testing.T) {
	video := testutil.RequireRealData(t, "games", "fahl-scholars-mate", "video.mp4")
	t.Parallel()
	var moves []string
	for _, line := range parseOutputLines(t, runProgram(t, "track", "--json", video).stdout) {
		if line.Topic == "move" {
			moves = append(moves, line.UCI+" "+line.Origin)
		}
	}
	expected := []string{"e2e4 seen", "e7e5 seen", "d1h5 seen", "b8c6 seen", "f1c4 seen", "g8f6 seen", "h5f7 seen"}
	assert.Equal(t, expected, moves)
}

func TestRun_PublishesRealVideoToMosquitto(t *testing.T) {
	video := testutil.RequireRealData(t, "games", "fahl-scholars-mate", "video.mp4")
	t.Parallel()
	broker := mqtttest.StartMosquitto(t)
	received := startSubscriber(t, fmt.Sprint(broker.Port))
	daemon := newCommand(t, "run", "--source", video, "--broker", broker.URL, "--board", "club")
	startInBackground(t, daemon)
	received.waitForMatch(t, `boardwatch/club/status .*"finished".*"source_ended"`)

	var moves []string
	for _, line := range regexp.MustCompile(`boardwatch/club/move (.*)`).FindAllStringSubmatch(received.String(), -1) {
		moves = append(moves, parseOutputLines(t, line[1])[0].UCI)
	}
	// run drops frames on a busy machine, which changes the moves' origins. The test of track checks those.
	assert.Equal(t, []string{"e2e4", "e7e5", "d1h5", "b8c6", "f1c4", "g8f6", "h5f7"}, moves)

	require.NoError(t, daemon.Process.Kill())
	received.waitForMatch(t, "availability offline")
	lateSubscriber := startSubscriber(t, fmt.Sprint(broker.Port))
	lateSubscriber.waitForMatch(t, `4\. Qxf7#\s{.*}\s1-0`)
	lateSubscriber.waitForMatch(t, `position .*"last_move":"h5f7"`)
	assert.NotRegexp(t, `(?m)^boardwatch/club/move`, lateSubscriber.String())
}

func TestDemo_PrintsEveryMove(t *testing.T) {
	t.Parallel()
	actual := runProgram(t, "demo", "--broker-address", "127.0.0.1:0")
	require.Zero(t, actual.status, actual.stderr)
	movesPattern := strings.Join(testutil.ReadDemoMoves(t), ` .*\nmove .* `)
	assert.Regexp(t, `(?s)game_started.* `+movesPattern+` .*1-0 by checkmate.*Qxh7#\s\S+ \S+\s1-0\n$`, actual.stdout)
}

func TestRun_ServesBrokerAndWatchdogWithoutCamera(t *testing.T) {
	t.Parallel()
	socket, err := net.ListenPacket("unixgram", filepath.Join(t.TempDir(), "n"))
	require.NoError(t, err)
	defer func() { require.NoError(t, socket.Close()) }()
	notified := new(outputBuffer)
	go func() { _, _ = io.Copy(notified, socket.(io.Reader)) }()

	config := writeTempFile(t, "c.toml", []byte("[mqtt]\nembedded_address = \"127.0.0.1:0\""))
	daemon := newCommand(t, "run", "--config", config, "--source", "/dev/v4l/by-id/unplugged")
	daemon.Env = append(daemon.Env, "NOTIFY_SOCKET="+socket.LocalAddr().String(), "WATCHDOG_USEC=600000")
	log := startInBackground(t, daemon)
	received := startSubscriber(t, log.waitForMatch(t, `127\.0\.0\.1:(\d+)`)[1])
	host, err := os.Hostname()
	require.NoError(t, err)
	received.waitForMatch(t,
		`boardwatch/`+regexp.QuoteMeta(host)+`/status .*"state":"no_camera","provider":"cpu".*unplugged`)
	notified.waitForMatch(t, `(?s)READY=1.*(WATCHDOG=1.*){3}`)

	require.NoError(t, daemon.Process.Signal(syscall.SIGTERM))
	require.NoError(t, daemon.Wait())
	notified.waitForMatch(t, "STOPPING=1")
	assert.NotRegexp(t, `(?m)^boardwatch/\S+/position`, received.String())
}

func TestRun_ReportsAndRetriesUnreachableBroker(t *testing.T) {
	t.Parallel()
	broker := mqtttest.StartMosquitto(t)
	broker.Stop()
	stills := testutil.WriteImageSequence(t, testutil.ReadDemoFrames(t, 0, 30)...)
	brokerURL := strings.Replace(broker.URL, "//", "//ann:hunter2@", 1)
	log := startInBackground(t, newCommand(t, "run", "--source", stills, "--listen", "127.0.0.1:0", "--broker", brokerURL))
	log.waitForMatch(t, "source_ended")
	health, err := http.Get(log.waitForMatch(t, `http://\S+/healthz`)[0])
	require.NoError(t, err)
	status, err := io.ReadAll(health.Body)
	require.NoError(t, errors.Join(err, health.Body.Close()))
	assert.Equal(t, http.StatusServiceUnavailable, health.StatusCode)
	assert.Contains(t, string(status), `"broker_unreachable"`)

	broker.Restart()
	startSubscriber(t, fmt.Sprint(broker.Port)).waitForMatch(t, `position .*"last_move":"e2e4"`)
	assert.NotContains(t, log.String()+string(status), "hunter2")
}

// systemd restarts the service after exitFailed, but not after exitUsage.
func TestRun_HeldLockExitsWithRestartableStatus(t *testing.T) {
	t.Parallel()
	config := writeTempFile(t, "c.toml", []byte("[mqtt]\nembedded_address = \"127.0.0.1:0\""))
	args := []string{
		"run", "--config", config, "--source", t.TempDir(), "--board", "b", "--listen", "off", "--state-dir", t.TempDir(),
	}
	startInBackground(t, newCommand(t, args...)).waitForMatch(t, "watching")

	actual := runProgram(t, args...)

	assert.Contains(t, actual.stderr, "another boardwatch is using it")
	assert.Equal(t, exitFailed, actual.status)
}
