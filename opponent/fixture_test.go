package opponent

import (
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"boardwatch/game"
	"boardwatch/game/gametest"
	"boardwatch/game/record"
	"boardwatch/internal/session"
	"boardwatch/mqtt/message"
	"boardwatch/opponent/uci"

	"github.com/stretchr/testify/require"
)

const waitTimeout = time.Minute

// fixture connects a Controller to a real session, which observes a synthetic board on a simulated clock.
type fixture struct {
	t          *testing.T
	config     Config
	statePath  string
	pieces     gametest.Board
	now        time.Time
	session    *session.Session
	controller *Controller
	journal    []message.Numbered
	// state is the last opponent message.
	state message.Opponent
}

func newFixture(t *testing.T, config Config) *fixture {
	require.NoError(t, config.Validate())
	f := &fixture{
		t:         t,
		config:    config,
		statePath: filepath.Join(t.TempDir(), "opponent.json"),
		pieces:    gametest.Board{Pieces: game.StartPosition().Placement()},
		now:       time.Unix(1e9, 0),
	}
	t.Cleanup(func() { f.controller.Close() })
	f.restart()
	f.observe()
	return f
}

// newScriptedEngine returns an engine that runs onGo, a shell command, for each search. $0 is a path that it may use.
func newScriptedEngine(t *testing.T, onGo string) Config {
	script := `while read -r command rest; do case $command in
		uci) echo uciok;; isready) echo readyok;; position) position=$rest;; go) ` + onGo + `;; esac; done`
	command := []string{"sh", "-c", script, filepath.Join(t.TempDir(), "marker")}
	return Config{Engines: map[string]uci.Config{"script": {Command: command}}}
}

func writeToken(t *testing.T, token string) string {
	path := filepath.Join(t.TempDir(), "token")
	require.NoError(t, os.WriteFile(path, []byte(token+"\n"), 0o600))
	return path
}

// restart replaces the session and the controller with ones that have only the journal and the state file.
func (f *fixture) restart() {
	if f.controller != nil {
		f.controller.Close()
	}
	log := slog.New(slog.DiscardHandler)
	f.session = session.New(session.Options{}, log)
	f.controller = NewController(f.config, f, f.statePath, log)
	events, err := f.session.Recover(session.RecoveredState{Messages: f.journal}, f.now)
	require.NoError(f.t, err)
	f.publishEvents(events)
	f.controller.Restore()
	f.update()
}

func (f *fixture) GetRecord() *record.Record { return f.session.GetRecord() }

func (f *fixture) ExecuteCommand(command message.Command) message.Reply {
	payload := message.Encode(command)
	parsed, err := f.session.ValidateCommand(payload)
	require.NoError(f.t, err)
	events, err := f.session.ExecuteCommand(parsed, nil, f.now)
	if err != nil {
		return f.session.RefuseCommand(payload, err)
	}
	f.publishEvents(events)
	return f.session.AcceptCommand(payload, message.Reply{})
}

func (f *fixture) publishEvents(events []record.Event) {
	for _, m := range f.session.BuildMessages(events, session.Conditions{}, f.now) {
		if event, isEvent := m.(message.Event); isEvent && event.StartsNewGame() {
			f.journal = nil
		}
		if numbered, isNumbered := m.(message.Numbered); isNumbered {
			f.journal = append(f.journal, numbered)
		}
		f.controller.HandleMessage(m)
	}
}

func (f *fixture) update() {
	for _, m := range f.controller.Update(f.now) {
		f.state = m.(message.Opponent)
	}
}

// observe shows the pieces for four seconds.
func (f *fixture) observe() {
	observed := f.pieces.Observe()
	for range 8 {
		f.now = f.now.Add(500 * time.Millisecond)
		f.session.BeginFrame(f.now, false)
		f.publishEvents(f.session.Observe(session.Frame{Observation: observed}))
		f.update()
	}
}

// movePieces applies gametest actions, and shows the result.
func (f *fixture) movePieces(actions string) {
	f.pieces.ApplyActions(actions)
	f.observe()
}

// showPosition arranges the pieces as in position.
func (f *fixture) showPosition(position *game.Position) {
	for _, square := range f.pieces.Pieces.Differences(new(position.Placement())) {
		f.pieces.EmbeddingOffsets[square] = 1 - f.pieces.EmbeddingOffsets[square]
	}
	f.pieces.Pieces = position.Placement()
	f.observe()
}

func (f *fixture) sendCommand(payload string) error {
	require.True(f.t, IsOpponentCommand([]byte(payload)))
	command, err := message.ParseCommand([]byte(payload))
	require.NoError(f.t, err)
	err = f.controller.ExecuteCommand(command)
	f.update()
	return err
}

func (f *fixture) requireCommandOK(payload string) {
	f.t.Helper()
	require.NoError(f.t, f.sendCommand(payload))
}

// waitUntil runs the workers' callbacks until condition holds.
func (f *fixture) waitUntil(condition func() bool) {
	f.t.Helper()
	for deadline := time.Now().Add(waitTimeout); !condition(); {
		require.True(f.t, time.Now().Before(deadline), "timed out with %s", message.Encode(f.state))
		select {
		case callback := <-f.controller.Callbacks():
			callback()
			f.update()
		case <-time.After(2 * time.Millisecond):
		}
	}
}

func (f *fixture) waitForState(expected message.OpponentState) {
	f.t.Helper()
	f.waitUntil(func() bool { return f.state.State == expected })
}

func (f *fixture) waitForPendingMove(expectedUCI string) {
	f.t.Helper()
	f.waitForState(message.OpponentMovePending)
	require.Equal(f.t, expectedUCI, f.state.Move.UCI)
}

func (f *fixture) getBoardMoves() []string { return f.GetRecord().BoardLine().Moves() }
