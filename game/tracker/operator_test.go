package tracker

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"boardwatch/game"
	"boardwatch/game/gametest"
	"boardwatch/game/record"
)

func TestOperator_UndoneMoveIsNotSeenAgainUntilPieceHasGoneBack(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "e2e4 e7e5")
	assert.Equal(t, "takeback[e7e5]", board.describeEdit(board.tracker.UndoPlies(1, board.now)))
	assert.Equal(t, "out_of_sync[e5 e7]", board.observeFor(longWait))
	assert.Equal(t, "in_sync", board.applyActions("e5e7").observeFor(shortWait))
	assert.Equal(t, "e7e5", board.applyActions("e7e5").observeFor(shortWait))
}

func TestOperator_ForcedMoveIsNotTakenBackBeforePieceFollows(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "e2e4")
	assert.Equal(t, "c7c5", board.describeEdit(board.tracker.ForceMove("c5", board.now)))
	assert.Equal(t, "out_of_sync[c5 c7]", board.observeFor(longWait))
	assert.Equal(t, "in_sync", board.applyActions("c7c5").observeFor(shortWait))
	assert.Equal(t, "takeback[c7c5]", board.applyActions("c5c7").observeFor(longWait))
}

func TestOperator_ForcedMovesOnUntouchedBoardStartNoNewGame(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "")
	for _, move := range []string{"e4", "e5", "Nf3", "Nc6"} {
		board.describeEdit(board.tracker.ForceMove(move, board.now))
		board.observeFor(longWait)
	}
	board.describeEdit(board.tracker.SetResult(game.Draw, board.now))
	assert.Empty(t, board.observeFor(longWait))
	assert.Equal(t, "e2e4 e7e5 g1f3 b8c6", board.formatMainLine())
}

func TestOperator_ForcedMoveLetsRestBeInferred(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "")
	board.applyActions("e2e4 e7e5").occlude("a1", "e4").observeFor(shortWait)
	require.Equal(t, "e2e4", board.describeEdit(board.tracker.ForceMove("e2e4", board.now)))
	assert.Equal(t, "e7e5", board.occlude().observeFor(mediumWait))
}

func TestOperator_ReplacingMoveKeepsLaterOnes(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "e2e3 e7e5 g1f3")
	board.applyActions("e3e4")
	assert.Equal(t, "takeback[e2e3 e7e5 g1f3] e2e4 e7e5 g1f3",
		board.describeEdit(board.tracker.ReplaceMove(1, "e4", board.now)))
	assert.Equal(t, "b8c6", board.applyActions("b8c6").observeFor(shortWait))

	_, err := board.tracker.ReplaceMove(1, "f3", board.now)
	assert.ErrorContains(t, err, "later moves would be illegal")
	assert.Equal(t, "e2e4 e7e5 g1f3 b8c6", board.formatMainLine())
}

func TestOperator_OperatorsLongUndoIsNoVariation(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, ruyLopez)
	board.describeEdit(board.tracker.UndoPlies(8, board.now))
	assert.Equal(t, "e2e4 e7e5", board.formatMainLine())
}

func TestOperator_NewGameWaitsForItsPosition(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "e2e4")
	assert.Equal(t, "game_started", board.describeEdit(board.tracker.StartGame(game.StartPosition()), nil))
	assert.Empty(t, board.observeFor(longWait), "the old game's move is still on the board")
	assert.True(t, board.tracker.IsWaitingForSetup())
	assert.Empty(t, board.applyActions("e4e2").observeFor(shortWait))
	assert.Equal(t, "d2d4", board.applyActions("d2d4").observeFor(shortWait))

	board.describeEdit(board.tracker.StartGame(gametest.MustParseFEN(t, endgameFEN)), nil)
	board.Pieces = game.StartPosition().Placement()
	assert.Empty(t, board.observeFor(longWait))
	board.Pieces = gametest.MustParseFEN(t, endgameFEN).Placement()
	board.observeFor(shortWait)
	assert.Equal(t, "a2a4", board.applyActions("a2a4").observeFor(shortWait))
}

func TestOperator_SettingAnotherPositionContinuesGame(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "e2e4")
	board.describeEdit(board.tracker.SetPlayers(record.Players{White: "White's name"}), nil)
	board.Pieces = gametest.MustParseFEN(t, endgameFEN).Placement()
	assert.Equal(t, "continued", board.describeEdit(board.tracker.SetPosition(gametest.MustParseFEN(t, endgameFEN))))
	assert.Equal(t, "a2a4?", board.applyActions("a2a4").observeFor(longWait), "played while the operator was typing")
	assert.Equal(t, "White's name", board.tracker.Record().Players.White)
}

func TestOperator_ResultFreezesRecordUntilItIsTakenAway(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "e2e4")
	assert.Equal(t, "game_over[1-0 operator]", board.describeEdit(board.tracker.SetResult(game.WhiteWins, board.now)))
	assert.Empty(t, board.applyActions("e7e5").observeFor(longWait))
	_, err := board.tracker.UndoPlies(1, board.now)
	require.ErrorIs(t, err, ErrGameFinished)
	assert.Equal(t, "game_reopened", board.describeEdit(board.tracker.SetResult("*", board.now)))
	assert.Equal(t, "e7e5?", board.observeFor(longWait))
}

func TestOperator_PlayOnBoardLeftSetUpByForfeitStartsGame(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "")
	board.describeEdit(board.tracker.SetResult(game.WhiteWins, board.now))
	assert.Empty(t, board.observeFor(longWait))
	assert.Equal(t, "game_started e2e4?", board.applyActions("e2e4").observeFor(longWait))
}

func TestOperator_GameFromBoard(t *testing.T) {
	board := newBoardWithoutGame(t)
	board.Pieces = gametest.MustParseFEN(t, endgameFEN).Placement()
	assert.Equal(t, "game_started[]", board.describeEdit(board.tracker.StartGameFromBoard(board.Observe(), true)))
	board.observeFor(shortWait)
	assert.Equal(t, "a7a5?", board.applyActions("a7a5").observeFor(shortWait))

	_, err := board.tracker.StartGameFromBoard(board.occlude("d6").Observe(), true)
	assert.ErrorContains(t, err, "covers the board")
}
