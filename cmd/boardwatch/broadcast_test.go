package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"boardwatch/broadcast/lichess/lichesstest"
	"boardwatch/internal/benchmark"
	"boardwatch/mqtt/mqtttest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBroadcast_DeliversCameraMovesToPGNAndLichess(t *testing.T) {
	t.Parallel()
	broker := mqtttest.StartMosquitto(t)
	camera := startDemoCamera(t)
	lichessRound := new(lichesstest.Round)
	lichessServer := httptest.NewServer(lichessRound)
	defer lichessServer.Close()
	broadcastProcess := newCommand(t, "broadcast",
		"--config", writeTempFile(t, "c.toml", fmt.Appendf(nil, "[mqtt]\nbroker = %q", broker.URL)),
		"--pairings", writeTempFile(t, "pairings.csv", []byte("Round 2\r\nBo.;White;Black\r\n1;Player, A;Player, B\r\n")),
		"--event", "Club night", "--listen", "127.0.0.1:0", "--delay", "1s", "--table", "window=1",
		"--lichess-server", lichessServer.URL,
		"--lichess", lichessServer.URL+"/broadcast/club-night/round-2/"+lichesstest.RoundID)
	broadcastProcess.Env = append(broadcastProcess.Env, "LICHESS_TOKEN="+lichesstest.Token)
	broadcastLog := startInBackground(t, broadcastProcess)
	pageURL := broadcastLog.waitForMatch(t, ` page=(\S+)`)[1]
	daemonLog := startInBackground(t,
		newCommand(t, "run", "--source", camera.url, "--broker", broker.URL, "--board", "window", "--listen", "off"))
	daemonLog.waitForMatch(t, "game_started")
	for ply := range int32(2) {
		camera.ply.Store(ply + 1)
		daemonLog.waitForMatch(t, fmt.Sprintf("move .*ply=%d", ply+1))
	}

	response, err := http.Post(pageURL+"operator/boards/window/command", "application/json",
		strings.NewReader(`{"type":"set_result","result":"0-1"}`))
	require.NoError(t, err)
	reply, _ := io.ReadAll(response.Body)
	require.NoError(t, response.Body.Close())
	require.Contains(t, string(reply), `"ok":true`)
	require.Eventually(t, func() bool {
		chapters := lichessRound.Chapters()
		return len(chapters) == 1 && chapters[0].Tags["Result"] == "0-1"
	}, time.Minute, 20*time.Millisecond)
	assert.Equal(t, []string{"e4", "Nf6"}, lichessRound.Chapters()[0].Moves)

	require.NoError(t, broadcastProcess.Process.Signal(syscall.SIGTERM))
	require.NoError(t, broadcastProcess.Wait())
	pgnFile, err := os.ReadFile(filepath.Join(broadcastProcess.Dir, "round-2.pgn"))
	require.NoError(t, err)
	const expectedTags = `(?s)^\[Event "Club night"\].*\[Round "2.1"\]\n\[White "Player, A"\].*\n\n`
	assert.Regexp(t, expectedTags+`1\. e4 {\[%emt .* Nf6 {.*} 0-1\n\n$`, string(pgnFile))
	assert.NotContains(t, broadcastLog.String(), lichesstest.Token)
}

func TestBroadcast_RejectsInvalidFlags(t *testing.T) {
	t.Parallel()
	brokerURL := mqtttest.StartMosquitto(t).URL
	lichessServer := httptest.NewServer(new(lichesstest.Round))
	defer lichessServer.Close()
	for expected, flags := range map[string][]string{
		"name the broker":                  {"--broker", ""},
		"from 0s to 1h":                    {"--delay", "2h"},
		"missing unit":                     {"--delay", "15"},
		"not a time":                       {"--since", "soon"},
		"patterns such as":                 {"--boards", "club-["},
		"needs a board's id and a table":   {"--table", "window="},
		"headed White and Black":           {"--pairings", writeTempFile(t, "p.csv", []byte("1,A,B"))},
		"LICHESS_TOKEN":                    {"--lichess", lichesstest.RoundID},
		"cannot read --lichess-token-file": {"--lichess", lichesstest.RoundID, "--lichess-token-file", lichesstest.Token},
		"check that its directory exists":  {"--pgn", "none/round.pgn"},
	} {
		validArgs := []string{
			"broadcast", "--broker", brokerURL, "--listen", "off", "--state-dir", t.TempDir(),
			"--lichess-server", lichessServer.URL,
		}
		actual := runProgram(t, append(validArgs, flags...)...)
		assert.Equal(t, exitUsage, actual.status, expected)
		assert.Contains(t, actual.stderr, expected)
		assert.NotContains(t, actual.stderr, lichesstest.Token)
	}
}

func TestParseSince_ResolvesToNearestOccurrence(t *testing.T) {
	now := time.Date(2027, 1, 3, 0, 20, 0, 0, time.UTC)
	for text, expected := range map[string]string{
		"19:30":            "2027-01-02 19:30:00",
		"9:00":             "2027-01-03 09:00:00",
		"2026-12-26 19:30": "2026-12-26 19:30:00",
	} {
		since, err := parseSince(text, now)
		require.NoError(t, err)
		assert.Equal(t, expected, since.Format(time.DateTime))
	}
}

func TestBenchBroadcast_DeliversEveryMoveAndClearsRetainedMessages(t *testing.T) {
	t.Parallel()
	broker := mqtttest.StartMosquitto(t)
	benchProcess := newCommand(t, "bench", "--broadcast", "--broker", broker.URL,
		"--tables", "3", "--viewers", "4", "--moves", "2", "--pace", "200ms", "--json")
	benchProcess.Env = append(benchProcess.Env, "XDG_CACHE_HOME="+t.TempDir())
	actual := runToCompletion(t, benchProcess)
	require.Zero(t, actual.status, actual.stderr)
	var report benchmark.BroadcastResult
	require.NoError(t, json.Unmarshal([]byte(actual.stdout), &report))
	assert.Equal(t, 6, report.Moves)
	assert.Equal(t, 24, report.Delivered)
	assert.Equal(t, 3, report.CompleteGames)
	assert.NotContains(t, startSubscriber(t, fmt.Sprint(broker.Port)).String(), "bench-")
}
