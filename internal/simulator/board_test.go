package simulator

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"boardwatch/game"
	"boardwatch/game/record"
	"boardwatch/internal/boardsim"
	"boardwatch/mqtt/message"
	"boardwatch/robot"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// specialMoves includes en passant, a promotion with a capture, and castling on both sides.
var specialMoves = strings.Fields(
	"e2e4 d7d5 e4e5 f7f5 e5f6 b8c6 f6g7 c8e6 g7h8q d8d7 g1f3 e8c8 f1e2 a7a6 e1g1")

func (f *fixture) requireSeenMoves(expected []string) {
	f.t.Helper()
	var actual []string
	for _, move := range f.moves {
		assert.Equal(f.t, message.OriginSeen, move.Origin, move.UCI)
		actual = append(actual, move.UCI)
	}
	require.Equal(f.t, expected, actual)
}

// formatArmPoint returns the JSON of a point that is given in squares, for the default size of a square.
func formatArmPoint(x, y float64) string {
	const squareMM = 55
	return fmt.Sprintf(`{"x":%g,"y":%g}`, originXMM+x*squareMM, originYMM+y*squareMM)
}

func TestPerson_MovesArePublishedAsSeen(t *testing.T) {
	for _, moves := range [][]string{specialMoves, boardsim.GenerateRandomGame(1, 60)} {
		f := newFixture(t, Options{})
		for _, move := range moves {
			f.simulate(`"action":"move","move":%q`, move)
			f.processFrame()
			require.Equal(t, message.ReasonObstructed, f.workspace.Reason)
			f.waitUntil(move+" is published", func() bool {
				return len(f.moves) > 0 && f.moves[len(f.moves)-1].UCI == move
			})
			f.waitUntilClear()
		}
		f.requireSeenMoves(moves)
	}
}

func TestPerson_IllegalMoveIsReportedAndCanBeCorrected(t *testing.T) {
	f := newFixture(t, Options{})
	f.simulate(`"action":"move","move":"a1d5"`)
	isIllegal := func(event message.Event) bool { return event.Type == record.Illegal }
	f.waitUntil("the move is reported", func() bool { return slices.ContainsFunc(f.events, isIllegal) })
	f.simulate(`"action":"put","square":"d5"`)
	state := f.simulate(`"action":"put","square":"a1","piece":"R"`)
	f.waitUntil("the board matches the game", func() bool { return f.pipeline.GetMatchedPosition() != nil })
	assert.Equal(t, game.StartPosition().Placement(), state.Placement)
	assert.Empty(t, f.moves)
}

func TestArm_PlaysAGameAndResetsTheBoard(t *testing.T) {
	f := newFixture(t, Options{Robot: robot.Config{SquareMM: 40}})
	assert.Equal(t, "Qq", f.board.GetState().OffBoard)
	for _, move := range specialMoves {
		require.Equal(t, message.ResultMatched, f.runArm(fmt.Sprintf(`"move":%q`, move)).Result, move)
	}
	f.requireSeenMoves(specialMoves)
	assert.Equal(t, "Pppqr", f.board.GetState().OffBoard)
	require.Equal(t, message.ResultMatched, f.runArm(`"start":true`).Result)
	expected := &message.Simulation{
		Placement: game.StartPosition().Placement(),
		OffBoard:  "Qq",
		Parked:    true,
		Faults:    []string{},
	}
	assert.Equal(t, expected, f.board.GetState())
}

func TestArm_InjectedFaultIsMismatchedAndRepairedByFEN(t *testing.T) {
	const target = "rnbqkbnr/pppppppp/8/8/8/5N2/PPPPPPPP/RNBQKB1R"
	for fault, expectedCause := range map[string]string{
		message.FaultMiss: message.CauseUnmoved,
		message.FaultDrop: message.CauseUnexpected,
	} {
		f := newFixture(t, Options{})
		assert.Equal(t, []string{fault}, f.simulate(`"action":"inject","fault":%q`, fault).Faults)
		verdict := f.runArm(`"move":"Nf3"`)
		require.Equal(t, message.ResultMismatched, verdict.Result, fault)
		var causes []string
		for _, difference := range verdict.Differences {
			causes = append(causes, difference.Cause)
		}
		assert.ElementsMatch(t, []string{expectedCause, message.CauseMissing}, causes)
		require.Equal(t, message.ResultMatched, f.runArm(`"fen":"`+target+`"`).Result, fault)
		f.waitUntil("the move is published", func() bool { return len(f.moves) > 0 })
		assert.Equal(t, "g1f3", f.moves[0].UCI)
	}
}

func TestArm_PlacingOnAPieceIsACollision(t *testing.T) {
	f := newFixture(t, Options{})
	state := f.simulate(`"action":"pick","point":%s`, formatArmPoint(0.5, 0.5))
	assert.Equal(t, game.Rook, state.Held)
	assert.False(t, state.Parked)
	state = f.simulate(`"action":"place","point":%s`, formatArmPoint(4.5, 6.4))
	assert.Equal(t, 1, state.CollisionCount)
	assert.Equal(t, "rnbqkbnr/pppppppp/4R3/8/8/8/PPPPPPPP/1NBQKBNR", state.Placement.String())
}

func TestArm_PlaceWithNoPointOpensTheGripperWhereItIs(t *testing.T) {
	f := newFixture(t, Options{})
	assert.True(t, f.simulate(`"action":"place"`).Parked)
	f.simulate(`"action":"pick","point":%s`, formatArmPoint(0.5, 0.5))
	state := f.simulate(`"action":"place"`)
	assert.Equal(t, game.Empty, state.Held)
	assert.Equal(t, game.StartPosition().Placement(), state.Placement)
}

func TestGantry_SlideStopsBeforeACollision(t *testing.T) {
	f := newFixture(t, Options{})
	state := f.simulate(`"action":"slide","path":[%s,%s]`, formatArmPoint(6.5, 0.5), formatArmPoint(5.5, 2.5))
	assert.Equal(t, 1, state.CollisionCount)
	assert.Equal(t, game.StartPosition().Placement(), state.Placement)

	state = f.simulate(`"action":"slide","path":[%s,%s,%s]`,
		formatArmPoint(4.5, 1.5), formatArmPoint(4.5, 2.5), formatArmPoint(4.6, 3.5))
	assert.Equal(t, 1, state.CollisionCount)
	f.processFrame()
	assert.Equal(t, message.ReasonMoving, f.workspace.Reason)
	f.waitUntil("the move is published", func() bool { return len(f.moves) > 0 })
	f.requireSeenMoves([]string{"e2e4"})
	assert.InDelta(t, 4.6, f.pipeline.GetObservation().PieceBase(game.NewSquare(4, 3))[0], 1e-9)
}

func TestSimulate_RefusesBadCommandsAndChangesNothing(t *testing.T) {
	f := newFixture(t, Options{})
	f.simulate(`"action":"pick","point":%s`, formatArmPoint(0.5, 0.5))
	for range maxQueuedFaults {
		require.NoError(t, f.board.injectFault(message.FaultMiss))
	}
	before := f.board.GetState()
	for fields, expected := range map[string]string{
		`"action":"fly"`:                             "none of pick",
		`"action":"place","point":{}`:                "needs x and y",
		`"action":"place","point":{"x":1e9,"y":0}`:   "within",
		`"action":"pick","point":{"x":0,"y":0}`:      "already holds",
		`"action":"slide","path":[{"x":0,"y":0}]`:    "two points",
		`"action":"slide","path":[{"x":0,"y":0},{}]`: "point 2",
		`"action":"move","move":"e4"`:                "two squares",
		`"action":"move","move":"e5e6"`:              "no piece on e5",
		`"action":"put","piece":"Q"`:                 "needs square",
		`"action":"set_up","fen":"8/8"`:              "8 ranks",
		`"action":"inject","fault":"fire"`:           "miss or drop",
		`"action":"inject","fault":"miss"`:           "limit",
	} {
		reply := f.sendCommand(`{"type":"simulate",%s}`, fields)
		assert.Equal(t, message.ErrorInvalid, reply.Error, fields)
		assert.Contains(t, reply.Message, expected, fields)
	}
	assert.Contains(t, f.sendCommand(`{"type":"recalibrate"}`).Message, "virtual")
	assert.Equal(t, before, f.board.GetState())
}

func TestNewBoard_AppliesAndValidatesFaultRates(t *testing.T) {
	board, err := NewBoard(Options{MissRate: 0.2, DropRate: 0.1, Seed: 1})
	require.NoError(t, err)
	counts := map[string]int{}
	for range 10_000 {
		counts[board.drawFault()]++
	}
	assert.InDelta(t, 2000, counts[message.FaultMiss], 200)
	assert.InDelta(t, 1000, counts[message.FaultDrop], 200)
	for _, options := range []Options{{MissRate: -1}, {MissRate: 0.6, DropRate: 0.6}, {DropRate: math.NaN()}} {
		_, err := NewBoard(options)
		assert.ErrorContains(t, err, "rate")
	}
}

func TestArm_RepairsPiecesThatAResetExchanged(t *testing.T) {
	f := newFixture(t, Options{})
	for _, move := range []string{"g3", "e5", "Bh3"} {
		require.True(t, f.runArm(fmt.Sprintf(`"move":%q`, move)).OK)
	}
	f.waitUntilClear()
	f.requireCommand(`{"type":"plan","start":true}`)
	f.requireCommand(`{"type":"expect","start":true}`)
	f.verdict = nil
	f.simulate(`"action":"set_up","fen":"rnbqkbnr/pppp1ppp/8/4p3/8/8/PPPPPPBP/RNBQKPNR"`)
	f.requireCommand(`{"type":"move_done"}`)
	f.waitUntil("expect has a result", func() bool { return f.verdict != nil })
	require.Equal(t, message.ResultMismatched, f.verdict.Result)
	assert.Equal(t, message.ResultMatched, f.runArm(`"start":true`).Result)
	assert.Equal(t, game.StartPosition().Placement(), f.board.GetState().Placement)
}
