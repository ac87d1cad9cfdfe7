package session

import (
	"strings"
	"testing"

	"boardwatch/game"
	"boardwatch/game/gametest"
	"boardwatch/mqtt/message"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// newFixtureAfterMoves returns a fixture that has observed moves from the standard start position, and their line.
func newFixtureAfterMoves(t *testing.T, moves string) (*fixture, *game.Position) {
	f := newFixture(t)
	line := gametest.MustPlayMoves(t, game.StartFEN, moves)
	for ply := range line.Ply() + 1 {
		f.observe(line.AtPly(ply).Placement())
	}
	return f, line
}

func (f *fixture) formatMoves() string { return strings.Join(f.GetRecord().MainLine().Moves(), " ") }

func TestRecover_EditsThatBoardHasNotShownStay(t *testing.T) {
	for _, testCase := range []struct{ moves, command, expected string }{
		{moves: "e2e4 e7e5 g1f3", command: `{"type":"undo"}`, expected: "e2e4 e7e5"},
		{moves: "e2e4 e7e5", command: `{"type":"force_move","move":"Nf3"}`, expected: "e2e4 e7e5 g1f3"},
		{command: `{"type":"replace_moves","moves":"1. e4 e5 2. Nf3"}`, expected: "e2e4 e7e5 g1f3"},
	} {
		f, line := newFixtureAfterMoves(t, testCase.moves)
		f.requireCommandOK(testCase.command)
		restarted := f.restart()
		restarted.observe(line.Placement())
		assert.Equal(t, testCase.expected, restarted.formatMoves(), testCase.command)
		assert.Equal(t, message.StateOutOfSync, getLast[message.Status](restarted).State, testCase.command)
	}
}

func TestRecover_EditThatBoardHasShownNoLongerBlocksMove(t *testing.T) {
	f, line := newFixtureAfterMoves(t, "e2e4 e7e5 g1f3")
	f.requireCommandOK(`{"type":"undo"}`)
	f.observe(line.Parent().Placement())
	restarted := f.restart()
	restarted.observe(line.Placement())
	assert.Equal(t, "e2e4 e7e5 g1f3", restarted.formatMoves())
}

func TestReplaceMoves_ChangesSpanAndKeepsOtherMovesTimes(t *testing.T) {
	const played = "e2e4 e7e5 g1f3 b8c6 f1c4 g8f6"
	for _, testCase := range []struct {
		fields, expected        string
		operatorCount, emtCount int
	}{
		{fields: `"moves":"2... d6"`, expected: "e2e4 e7e5 g1f3 d7d6 f1c4 g8f6", operatorCount: 1, emtCount: 6},
		{fields: `"moves":"Bc4 Nc6 Nf3","from":3`, expected: "e2e4 e7e5 f1c4 b8c6 g1f3 g8f6", operatorCount: 1, emtCount: 6},
		{fields: `"moves":"","from":3,"to":4`, expected: "e2e4 e7e5 f1c4 g8f6", operatorCount: 1, emtCount: 4},
		{fields: `"moves":"a3 a6","from":7`, expected: played + " a2a3 a7a6", operatorCount: 2, emtCount: 6},
	} {
		f, _ := newFixtureAfterMoves(t, played)
		f.requireCommandOK(`{"type":"replace_moves",` + testCase.fields + `}`)
		assert.Equal(t, testCase.expected, f.formatMoves())
		text := getLast[message.PGN](f).Text
		assert.Equal(t, testCase.operatorCount, strings.Count(text, "operator"), text)
		assert.Equal(t, testCase.emtCount, strings.Count(text, "%emt"), text)
		assert.Equal(t, text, getLast[message.PGN](f.restart()).Text)
	}
}

func TestReplaceMoves_RefusalNamesCause(t *testing.T) {
	f, _ := newFixtureAfterMoves(t, "e2e4 e7e5 g1f3")
	for fields, cause := range map[string]string{
		`"moves":"d4"`:                         `give "from"`,
		`"moves":"d4","from":9`:                "from 1 to 4",
		`"moves":"d4","from":2,"to":7`:         `"to" is 7`,
		`"moves":"1. d4 Ke7"`:                  `move 1: "Ke7"`,
		`"moves":"1. f3"`:                      "a later move",
		`"moves":""`:                           "no move",
		`"moves":"e4","prepend":true`:          "mid-game",
		`"moves":"e4","prepend":true,"from":1`: "not both",
	} {
		reply := f.sendCommand(`{"type":"replace_moves",` + fields + `}`)
		assert.Contains(t, reply.Message, cause)
	}
	assert.Equal(t, "e2e4 e7e5 g1f3", f.formatMoves())
}

func TestReplaceMoves_SuppliesMissedOpening(t *testing.T) {
	f := newFixture(t)
	line := gametest.MustPlayMoves(t, game.StartFEN, "e2e4 e7e5 g1f3 b8c6 f1c4 g8f6 d2d3 f8c5")
	for _, position := range line.LastPlies(3) {
		f.observe(position.Placement())
	}
	require.Equal(t, "d2d3 f8c5", f.formatMoves())
	assert.Contains(t, f.sendCommand(`{"type":"replace_moves","prepend":true,"moves":"1. d4"}`).Message, "do not follow")
	f.requireCommandOK(`{"type":"replace_moves","prepend":true,"moves":"1.e4 e5 2.Nf3 Nc6 3.Bc4 Nf6 *"}`)
	assert.Equal(t, line.FEN(), getLast[message.Position](f).FEN)
	f.observeAndCheckRecovery(line.Placement().String())
	assert.NotContains(t, getLast[message.PGN](f).Text, "FEN")
}
