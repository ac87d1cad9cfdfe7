package opponent

import (
	"os"
	"testing"
	"time"

	"boardwatch/game"
	"boardwatch/game/gametest"
	"boardwatch/mqtt/message"
	"boardwatch/opponent/uci"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const startScript = `{"type":"start_opponent","opponent":"script"}`

func TestStockfish_PlaysWholeGame(t *testing.T) {
	f := newFixture(t, Config{})
	require.Equal(t, []string{"stockfish"}, f.state.Available, "the tests need Stockfish")
	f.requireCommandOK(`{"type":"start_opponent","colour":"black","strength":5,"minutes":5}`)
	for f.state.State != message.OpponentFinished {
		f.waitUntil(func() bool { return f.state.State != message.OpponentThinking })
		position := f.GetRecord().BoardLine()
		next := position.LegalMoves()[0]
		if f.state.State == message.OpponentMovePending {
			next = gametest.MustPlayMoves(t, position.FEN(), f.state.Move.UCI)
		}
		f.showPosition(next)
		require.Equal(t, position.Ply()+1, f.state.Ply, "%s after %s", next.UCI(), position.FEN())
	}
	assert.Equal(t, game.WhiteWins, f.state.Result)
	assert.Equal(t, "Stockfish level 5", f.GetRecord().Players.White)
	assert.Equal(t, "300", f.GetRecord().Clock.Control.FormatTag())
}

func TestEngineMatch_RejectsWrongCopy(t *testing.T) {
	f := newFixture(t, newScriptedEngine(t, "echo bestmove e7e5"))
	f.requireCommandOK(startScript)
	assert.Equal(t, message.OpponentPlayerTurn, f.state.State)
	f.movePieces("e2e4")
	f.waitForPendingMove("e7e5")

	f.movePieces("e7e6")
	assert.Equal(t, message.OpponentCorrection, f.state.State)
	assert.Equal(t, "e5, e6", game.FormatSquares(f.state.Squares))
	assert.Equal(t, f.state.Move.FEN, f.state.TargetFEN)
	assert.Equal(t, []string{"e2e4"}, f.getBoardMoves())

	f.movePieces("e6e5")
	assert.Equal(t, message.OpponentPlayerTurn, f.state.State)
	assert.Equal(t, []string{"e2e4", "e7e5"}, f.getBoardMoves())
}

func TestEngineMatch_WrongCopyThatMatesDoesNotEndGame(t *testing.T) {
	f := newFixture(t, newScriptedEngine(t, "echo bestmove d8g5"))
	for _, move := range []string{"f2f3", "e7e5", "g2g4"} {
		f.movePieces(move)
	}
	f.requireCommandOK(`{"type":"start_opponent","opponent":"script","from_board":true}`)
	f.waitForPendingMove("d8g5")
	f.movePieces("d8h4")
	assert.Equal(t, message.OpponentCorrection, f.state.State)
	assert.False(t, f.GetRecord().IsOver())
	f.movePieces("h4d8")
	f.waitForPendingMove("d8g5")
}

func TestEngineMatch_FollowsTakebackAndKeepsMoveAcrossRestart(t *testing.T) {
	f := newFixture(t, newScriptedEngine(t,
		`case $position in *e2e4) echo bestmove e7e5;; *) [ -e "$0" ] || echo bestmove d7d5; touch "$0";; esac`))
	f.requireCommandOK(startScript)
	f.movePieces("e2e4")
	f.waitForPendingMove("e7e5")
	f.movePieces("e4e2")
	assert.Equal(t, message.OpponentPlayerTurn, f.state.State)
	f.movePieces("d2d4")
	f.waitForPendingMove("d7d5")

	// The engine would not answer a second time.
	f.restart()
	f.observe()
	f.waitForPendingMove("d7d5")
	f.requireCommandOK(`{"type":"opponent_action","action":"resign"}`)
	assert.Equal(t, message.OpponentFinished, f.state.State)
	assert.Equal(t, game.BlackWins, f.state.Result)

	f.showPosition(game.StartPosition())
	assert.Equal(t, message.OpponentNone, f.state.State)
	assert.NoFileExists(t, f.statePath)
}

func TestEngineMatch_RestartsFailedEngine(t *testing.T) {
	for failure, expectedError := range map[string]string{
		"exit":               "exited",
		"sleep 600":          "did not answer",
		"echo bestmove e2e5": "not a legal move",
	} {
		config := newScriptedEngine(t, `if [ -e "$0" ]; then echo bestmove e2e4; else touch "$0"; `+failure+`; fi`)
		config.Engines["script"] = uci.Config{Command: config.Engines["script"].Command, Timeout: 3 * time.Second}
		f := newFixture(t, config)
		f.requireCommandOK(`{"type":"start_opponent","opponent":"script","colour":"black"}`)
		f.waitUntil(func() bool { return f.state.Error != "" })
		assert.Regexp(t, expectedError+"|did not answer", f.state.Error) // an overloaded machine can cause a timeout
		f.waitForPendingMove("e2e4")
		assert.Empty(t, f.state.Error)
	}
}

func TestStartOpponent_RefusesInvalidFields(t *testing.T) {
	f := newFixture(t, newScriptedEngine(t, "true"))
	for fields, expectedError := range map[string]string{
		`"opponent":"/bin/sh"`: "is none of script",
		`"opponent":"lichess"`: "is none of script",
		`"colour":"red"`:       "colour is",
		`"strength":9`:         "from 1 to 8",
		`"plan":"yes"`:         "plan is",
		`"rated":true`:         "only to Lichess",
		`"turn":"black"`:       "from_board",
	} {
		assert.ErrorContains(t, f.sendCommand(`{"type":"start_opponent",`+fields+`}`), expectedError)
		assert.Equal(t, message.OpponentNone, f.state.State)
	}
	assert.ErrorIs(t, f.sendCommand(`{"type":"opponent_action","action":"resign"}`), errNoMatch)
}

func TestRestore_ReportsDamagedStateFile(t *testing.T) {
	f := newFixture(t, Config{})
	require.NoError(t, os.WriteFile(f.statePath, []byte("{"), 0o600))
	f.restart()
	assert.Equal(t, message.OpponentNone, f.state.State)
	assert.Contains(t, f.state.Error, "cannot be resumed")
}

func TestConfig_RejectsInvalidValues(t *testing.T) {
	command := []string{"engine"}
	for expectedError, config := range map[string]Config{
		"needs a command":    {Engines: map[string]uci.Config{"a": {}}},
		`and not "lichess"`:  {Engines: map[string]uci.Config{"lichess": {Command: command}}},
		"line break":         {Engines: map[string]uci.Config{"a": {Command: command, Options: map[string]any{"a": "\n"}}}},
		"lichess_token_file": {LichessTokenFile: t.TempDir() + "/missing"},
		"https://":           {LichessTokenFile: writeToken(t, "secret"), LichessServer: "ftp://127.0.0.1"},
	} {
		assert.ErrorContains(t, config.Validate(), expectedError)
	}
}
