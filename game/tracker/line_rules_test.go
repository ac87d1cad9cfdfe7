package tracker

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"boardwatch/game"
	"boardwatch/game/gametest"
	"boardwatch/game/record"
)

func TestLineRules_MoveDoneEndsHoldOfMoveThatWasMadeBeforeIt(t *testing.T) {
	board := newFakeBoard(t, gametest.CastlingFEN, "")
	assert.Empty(t, board.applyActions("h1f1").observeFor(shortWait))
	assert.Equal(t, "move_done", board.describeEdit(board.tracker.MarkMoveDone(board.now), nil))
	assert.Equal(t, "h1f1", board.observeFor(shortWait))
	assert.Empty(t, board.applyActions("a8d8").observeFor(mediumWait), "the press was the other player's")
	assert.Equal(t, "e8c8", board.applyActions("e8c8").observeFor(shortWait))
}

func TestLineRules_MoveIsNoMoreThanInferredWherePieceIsToppled(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "")
	board.conditions.FindToppled = func() []game.BoardPoint { return []game.BoardPoint{{4.5, 2.1}} }
	assert.Empty(t, board.applyActions("e2e3").observeFor(mediumWait))
	assert.Empty(t, board.applyActions("e3e2").observeFor(longWait), "stood up again")
	assert.Equal(t, "a2a4", board.applyActions("a2a4").observeFor(shortWait))
}

func TestLineRules_RobotErrorIsNotExplainedAsPlay(t *testing.T) {
	for _, testCase := range []struct{ before, slip, repair, move string }{
		{"c2c4 d7d5 a2a3", "-c4 d5d3", "d3c4", "d5c4"},
		{"e2e4 e7e5 g1f3 b8c6 f1c4 g8f6", "e1g1 h1e1", "e1f1", "e1g1"},
	} {
		for _, strictMode := range []bool{false, true} {
			board := newFakeBoard(t, game.StartFEN, testCase.before)
			board.conditions.StrictMode = strictMode
			board.applyActions(testCase.slip).observeFor(longWait)
			for _, event := range board.events[len(board.events)-len(board.log):] {
				assert.False(t, event.Type == record.Moved && (strictMode || event.InferenceReason == ""), "%s: %v",
					testCase.slip, board.log)
			}
			if strictMode {
				assert.Equal(t, testCase.move+" in_sync", board.applyActions(testCase.repair).observeFor(mediumWait))
			}
		}
	}
}

func TestLineRules_MoveWaitsWhileArmHidesSquare(t *testing.T) {
	board := newFakeBoard(t, "2k4q/8/8/8/8/8/8/R5K1 b - - 0 1", "")
	board.conditions.StrictMode = true
	assert.Empty(t, board.applyActions("-a1 h8f6").occlude("a1").observeFor(mediumWait),
		"the queen was dropped on her way to the rook")
	assert.Equal(t, "h8a1", board.applyActions("f6a1").occlude().observeFor(mediumWait))
}

func TestLineRules_ChangeOfMindIsNotExplainedByPieceThatWentOutAndBackUnseen(t *testing.T) {
	board := newFakeBoard(t, "Nn3b1r/p2kpppp/2p2n2/8/3P4/5b2/PP2PPPP/R1BQKB1R w KQ - 0 10", "d1c2")
	board.applyActions("c2b3").occlude("a5", "a6", "b8").observeFor(600 * time.Millisecond)
	board.occlude("a5", "a6").observeFor(600 * time.Millisecond)
	board.occlude().observeFor(longWait)
	assert.Equal(t, "d1b3", board.formatMainLine())
}

func TestLineRules_OneMisclassifiedTypeIsNotTakenForExchangeOfPlaces(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "e2e4 a7a5 d2d4")
	board.conditions.StrictMode = true
	// The rook is surely a knight, and the knight beside its square looks changed but is still a knight.
	board.applyActions("a8a6").EmbeddingOffsets[gametest.ParseSquare("b8")] = 1.5
	observed := board.Observe()
	observed[gametest.ParseSquare("a6")].Probability = gametest.NewProbabilities(game.Black.Piece(game.Knight))
	observed[gametest.ParseSquare("b8")].Probability[game.Black.Piece(game.Rook)] = 0.4
	for range 20 {
		board.now = board.now.Add(frameInterval)
		board.logEvents(board.tracker.Observe(board.newInput(observed, false)))
	}
	assert.Equal(t, "e2e4 a7a5 d2d4 a8a6", board.formatMainLine())
}
