package broadcast

import (
	"bufio"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"boardwatch/broadcast/lichess"
	"boardwatch/broadcast/lichess/lichesstest"
	"boardwatch/internal/boardsim"
	"boardwatch/mqtt"
	"boardwatch/mqtt/message"
	"boardwatch/mqtt/mqtttest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var discardLogger = slog.New(slog.DiscardHandler)

// broadcastFixture runs a Broadcast between Mosquitto and a fake Lichess server.
type broadcastFixture struct {
	t       *testing.T
	broker  *mqtttest.Mosquitto
	lichess *lichesstest.Round
	config  Config
	// broadcast is nil while it is stopped.
	broadcast *Broadcast
}

func newBroadcastFixture(t *testing.T) *broadcastFixture {
	t.Parallel()
	f := &broadcastFixture{t: t, broker: mqtttest.StartMosquitto(t), lichess: new(lichesstest.Round)}
	lichessServer := httptest.NewServer(f.lichess)
	t.Cleanup(lichessServer.Close)
	directory := t.TempDir()
	f.config = Config{
		MQTT:     mqtt.Config{Broker: f.broker.URL},
		StateDir: directory,
		Listen:   "127.0.0.1:0",
		Round:    "3",
		PGN:      filepath.Join(directory, "round.pgn"),
		Pairings: filepath.Join(directory, "pairings.csv"),
		Lichess:  &lichess.Config{Server: lichessServer.URL, Round: lichesstest.RoundID, Token: lichesstest.Token},
	}
	f.writeFile(f.config.Pairings, twoTablePairings)
	t.Cleanup(f.stopBroadcast)
	return f
}

func (f *broadcastFixture) writeFile(path, text string) {
	require.NoError(f.t, os.WriteFile(path, []byte(text), 0o600))
}

func (f *broadcastFixture) readPGNFile() []byte {
	data, err := os.ReadFile(f.config.PGN)
	require.NoError(f.t, err)
	return data
}

func (f *broadcastFixture) startBroadcast() {
	var err error
	f.broadcast, err = Start(f.config, discardLogger)
	require.NoError(f.t, err)
	f.waitUntil(func(c *assert.CollectT) { assert.Nil(c, f.broadcast.subscriber.Load().GetProblem()) })
}

func (f *broadcastFixture) stopBroadcast() {
	if f.broadcast != nil {
		assert.NoError(f.t, f.broadcast.Close())
	}
	f.broadcast = nil
}

func (f *broadcastFixture) requireStartError(expected string) {
	f.t.Helper()
	_, err := Start(f.config, discardLogger)
	require.ErrorContains(f.t, err, expected)
}

func (f *broadcastFixture) waitUntil(check func(*assert.CollectT)) {
	f.t.Helper()
	require.EventuallyWithT(f.t, check, time.Minute, 20*time.Millisecond)
}

// fetchPath returns the response body. For an event stream it returns the first event, which has the current state.
func (f *broadcastFixture) fetchPath(t require.TestingT, path string) string {
	response, err := http.Get(f.broadcast.URL() + path)
	require.NoError(t, err)
	defer func() { _ = response.Body.Close() }()
	if response.Header.Get("Content-Type") == "text/event-stream" {
		reader := bufio.NewReader(response.Body)
		_, _ = reader.ReadString('\n')
		eventData, _ := reader.ReadString('\n')
		return eventData
	}
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return string(body)
}

func (f *broadcastFixture) waitForOperatorText(expected string) {
	f.t.Helper()
	f.waitUntil(func(c *assert.CollectT) { assert.Contains(c, f.fetchPath(c, "/operator/events"), expected) })
}

// waitForPGN waits until both the PGN file and /round.pgn have the expected summaries.
func (f *broadcastFixture) waitForPGN(expected ...string) {
	f.t.Helper()
	f.waitUntil(func(c *assert.CollectT) {
		data, err := os.ReadFile(f.config.PGN)
		require.NoError(c, err)
		assert.Equal(c, expected, summarizePGN(c, data))
		assert.Equal(c, string(data), f.fetchPath(c, "/round.pgn"))
	})
}

func (f *broadcastFixture) waitForLichess(expected ...string) {
	f.t.Helper()
	f.waitUntil(func(c *assert.CollectT) { assert.ElementsMatch(c, expected, summarizeChapters(f.lichess)) })
}

// connectBoard connects a simulated board that executes commands from the broker. The returned function plays moves and
// commands on it.
func (f *broadcastFixture) connectBoard(boardID string) (playSteps func(steps ...string)) {
	publisher, err := mqtt.StartPublisher(f.config.MQTT, boardID, discardLogger)
	require.NoError(f.t, err)
	simulated := boardsim.NewBoard(boardID)
	var mutex sync.Mutex
	executeCommand := func(command string) error {
		mutex.Lock()
		defer mutex.Unlock()
		messages, err := simulated.ExecuteCommand(command, time.Now())
		for _, published := range messages {
			publisher.Publish(published)
		}
		return err
	}
	var commandLoop sync.WaitGroup
	commandLoop.Go(func() {
		for {
			select {
			case command := <-publisher.Commands():
				_ = executeCommand(string(command.Payload)) // the published reply has the error
			case <-f.t.Context().Done():
				return
			}
		}
	})
	f.t.Cleanup(func() {
		commandLoop.Wait()
		publisher.Close()
	})
	f.waitUntil(func(c *assert.CollectT) { assert.Nil(c, publisher.GetProblem()) })
	return func(steps ...string) {
		for _, step := range steps {
			require.NoError(f.t, executeCommand(toCommand(step)))
		}
	}
}

func TestBroadcast_RestartPreservesGamesAndChapters(t *testing.T) {
	f := newBroadcastFixture(t)
	f.config.Boards = []string{"club-*"}
	f.startBroadcast()
	playOnFirst := f.connectBoard("club-1")
	playOnSecond := f.connectBoard("club-2")
	f.connectBoard("other-1")(newGame, "a3")
	playOnFirst(newGame, "e4", whiteWins, newGame)
	playOnSecond(newGame, "d4")
	f.waitForPGN("club-1 3.1 A-B: e4 1-0", "club-2 3.2 C-D: d4 *")
	f.waitForOperatorText(`"white":"C","black":"D"`)
	f.requireStartError("another broadcast is writing")
	f.stopBroadcast()
	assert.Len(t, f.lichess.Chapters(), 2)

	playOnSecond(undo, "c4", blackWins)
	f.writeFile(f.config.Pairings, strings.Replace(twoTablePairings, "2,C", "2,Z", 1))
	f.startBroadcast()
	f.waitForPGN("club-1 3.1 A-B: e4 1-0", "club-2 3.2 Z-D: c4 0-1")
	f.waitForLichess("club-1 A-B: e4 1-0", "club-2 Z-D: c4 0-1")
}

func TestBroadcast_ReceivesGameFinishedDuringBrokerOutage(t *testing.T) {
	f := newBroadcastFixture(t)
	f.startBroadcast()
	playSteps := f.connectBoard("club-1")
	playSteps(newGame, "e4")
	f.waitForPGN("club-1 3.1 A-B: e4 *")
	f.broker.Stop()
	f.waitForOperatorText(message.ProblemBrokerUnreachable)
	playSteps(blackWins, newGame, "d4")
	f.broker.Restart()
	f.waitForPGN("club-1 3.1 A-B: e4 0-1", "club-1 3.1.2 -: d4 *")
}

func TestBroadcast_RestartDoesNotBypassDelay(t *testing.T) {
	f := newBroadcastFixture(t)
	f.startBroadcast()
	playSteps := f.connectBoard("club-1")
	playSteps(newGame, "e4")
	f.waitForPGN("club-1 3.1 A-B: e4 *")
	f.stopBroadcast()

	f.config.Web.DelaySeconds = 3600
	playSteps("Nf6", whiteWins)
	for _, steps := range [][]string{nil, {newGame, "d4"}} {
		f.startBroadcast()
		f.waitForOperatorText(`"result":"1-0"`)
		// A simulated board has no daemon, so it refuses the delay_spectators command.
		f.waitForOperatorText(message.ProblemDelayNotApplied)
		playSteps(steps...)
		if steps != nil {
			f.waitForOperatorText(`"last_move":"d2d4"`)
		}
		assert.NotRegexp(t, `f6|d4|1-0`, f.fetchPath(t, "/events")+f.fetchPath(t, "/boards/club-1/game.pgn"))
		f.waitForPGN("club-1 3.1 A-B: e4 *")
		f.stopBroadcast()
		assert.Equal(t, []string{"club-1 3.1 A-B: e4 *"}, summarizePGN(t, f.readPGNFile()))
		assert.Equal(t, []string{"club-1 A-B: e4 *"}, summarizeChapters(f.lichess))
	}

	f.config.Web.DelaySeconds = 1
	f.startBroadcast()
	f.waitForPGN("club-1 3.1 A-B: e4 Nf6 1-0", "club-1 3.1.2 -: d4 *")
	f.waitForLichess("club-1 A-B: e4 Nf6 1-0")
}

func TestBroadcast_NeverOverwritesForeignFile(t *testing.T) {
	f := newBroadcastFixture(t)
	f.writeFile(f.config.PGN, "the arbiter's notes")
	f.requireStartError("not as this broadcast left it")
	require.NoError(t, os.Remove(f.config.PGN))
	f.startBroadcast()
	playSteps := f.connectBoard("club-1")
	playSteps(newGame, "e4")
	f.waitForPGN("club-1 3.1 A-B: e4 *")

	f.writeFile(f.config.PGN, "edited by hand")
	playSteps(whiteWins)
	f.waitForOperatorText(message.ProblemNotSaved)
	f.waitForLichess("club-1 A-B: e4 1-0")
	assert.Equal(t, "edited by hand", string(f.readPGNFile()))
	require.NoError(t, os.Remove(f.config.PGN))
	f.waitForPGN("club-1 3.1 A-B: e4 1-0")
}

func TestBroadcast_NeverOverwritesAnotherRound(t *testing.T) {
	f := newBroadcastFixture(t)
	f.startBroadcast()
	f.connectBoard("club-1")(newGame, "e4", whiteWins)
	f.waitForPGN("club-1 3.1 A-B: e4 1-0")
	closedStore := f.broadcast.store
	f.stopBroadcast()
	originalPGN := f.readPGNFile()

	f.config.Round = "4"
	f.requireStartError(`another round's games: its event and round are "" and "3"`)
	f.config.Round = "3"
	f.writeFile(f.config.Pairings, "White,Black\nA,C\nB,D\n")
	f.requireStartError("played under other pairings")
	saved, err := closedStore.loadState()
	require.NoError(t, err)
	saved.LastUpdateTime = saved.LastUpdateTime.Add(-week)
	lastWeekState, err := json.Marshal(saved)
	require.NoError(t, err)
	for stateJSON, expected := range map[string]string{
		`{"version":2}`:       "upgrade boardwatch",
		`{"version":1,`:       "is damaged",
		string(lastWeekState): "its last move was on",
	} {
		f.writeFile(closedStore.statePath, stateJSON)
		f.requireStartError(expected)
	}
	assert.Equal(t, originalPGN, f.readPGNFile())

	f.writeFile(closedStore.statePath, string(lastWeekState))
	require.NoError(t, os.Remove(f.config.PGN))
	f.config.Since = time.Now().Add(time.Hour)
	f.startBroadcast()
	f.waitForOperatorText(message.ProblemLeftOut)
	f.waitForPGN()
}

func TestBroadcast_ReportsGameTruncatedByLichess(t *testing.T) {
	f := newBroadcastFixture(t)
	f.startBroadcast()
	f.connectBoard("club-1")(newGame, "e4")
	f.waitForLichess("club-1 A-B: e4 *")
	f.broadcast.handleMessage("club-1", message.TopicPGN, []byte("[Event \"?\"]\n\n1. e4 e5 2. Ke3 Nc6 *\n"))
	f.waitForLichess("club-1 A-B: e4 e5 *")
	f.waitForOperatorText("Lichess rejects game 1: ply 3 is illegal")
}

func TestBroadcast_OperatorPageRelaysCommandsAndShowsProblems(t *testing.T) {
	f := newBroadcastFixture(t)
	f.lichess.Intercept = func(writer http.ResponseWriter, _ string) bool {
		lichesstest.WriteError(writer, http.StatusBadRequest, "The relay has an upstream URL")
		return true
	}
	f.startBroadcast()
	f.connectBoard("club-1")(newGame, "e4")
	f.waitForOperatorText("Lichess rejects game 1: The relay has an upstream URL")

	commandURL := f.broadcast.URL() + "/operator/boards/club-1/command"
	for command, expected := range map[string]string{
		toCommand("c5"):         `"ok":true`,
		`{"id":7,"type":"fly"}`: `"id":7,"error":"unknown_type"`,
		"[]":                    "a command is a JSON object",
	} {
		response, err := http.Post(commandURL, "application/json", strings.NewReader(command))
		require.NoError(t, err)
		reply, _ := io.ReadAll(response.Body)
		require.NoError(t, response.Body.Close())
		assert.Contains(t, string(reply), expected)
	}
	assert.ErrorContains(t, f.broadcast.sendCommand("club-2", []byte(undo)), "offline")

	f.writeFile(f.config.Pairings, "Table,Player\n1,A\n")
	f.waitForOperatorText("The last valid pairings stay in use")
	f.waitForPGN("club-1 3.1 A-B: e4 c5 *")
	f.writeFile(f.config.Pairings, strings.Replace(twoTablePairings, "1,A", "1,Z", 1))
	f.waitForPGN("club-1 3.1 Z-B: e4 c5 *")
	f.waitForOperatorText(`"white":"Z"`)
}
