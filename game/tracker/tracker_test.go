package tracker

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"boardwatch/game"
	"boardwatch/game/gametest"
)

const (
	shortWait  = 200 * time.Millisecond
	mediumWait = 1500 * time.Millisecond
	longWait   = 5 * time.Second
)

func TestTracker_StartGoesByOccupancyAndColour(t *testing.T) {
	board := newBoardWithoutGame(t).applyActions("Kd1 Qe1 Nf1 Bg1")
	assert.Equal(t, "game_started[d1 e1 f1 g1]", board.observeFor(shortWait))
	assert.Equal(t, "g1f3", board.applyActions("g1f3").observeFor(shortWait))
}

func TestTracker_UnfinishedSetUpStartsNothing(t *testing.T) {
	board := newBoardWithoutGame(t).applyActions("-d8")
	assert.Empty(t, board.observeFor(longWait))
	assert.Equal(t, []game.Square{gametest.ParseSquare("d8")}, board.tracker.MisplacedSquares())
	assert.Empty(t, board.applyActions("qd8").occlude("d5", "d6", "d7", "d8", "e8").observeFor(longWait),
		"a hand is still over the board")
	assert.Equal(t, "game_started", board.occlude("h8").observeFor(shortWait), "an arm is parked over a corner")
}

func TestTracker_MovesMadeBeforeBoardWasSeenAreInferred(t *testing.T) {
	assert.Equal(t, "game_started e2e4? c7c5?", newBoardWithoutGame(t).applyActions("e2e4 c7c5").observeFor(mediumWait))
	assert.Empty(t, newBoardWithoutGame(t).applyActions("e2e4 c7c5 g1f3 d7d6").observeFor(longWait))
}

func TestTracker_MoveNeedsMoreThanOneFrame(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "")
	assert.Empty(t, board.applyActions("e2e3").observeFor(frameInterval))
	assert.Equal(t, "e2e4", board.applyActions("e3e4").observeFor(3*frameInterval))
}

func TestTracker_PieceSlidUnderHand(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "e2e4 e7e5")
	assert.Empty(t, board.applyActions("f1d3").occlude("d4", "d5").observeFor(longWait))
	assert.Empty(t, board.occlude().observeFor(frameInterval), "the hand was missed for one frame")
	assert.Empty(t, board.applyActions("d3c4").occlude("c5").observeFor(mediumWait))
	assert.Equal(t, "f1c4", board.occlude().observeFor(shortWait))
}

func TestTracker_PieceLiftedAndPutBack(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "e2e4 d7d5")
	assert.Empty(t, board.applyActions("-e4").observeFor(mediumWait))
	assert.Empty(t, board.applyActions("Pe4").observeFor(longWait))
}

func TestTracker_CaptureInEitherOrder(t *testing.T) {
	for _, first := range []string{"-e4", "-d5", "-e4 -d5"} {
		board := newFakeBoard(t, game.StartFEN, "e2e4 d7d5")
		assert.Empty(t, board.applyActions(first).observeFor(mediumWait), first)
		assert.Equal(t, "e4d5", board.applyActions("-e4 Pd5").observeFor(shortWait), first)
	}
}

func TestTracker_TwoPiecesInHandAreNoCaptureAndRecapture(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "e2e4 d7d5 a2a3 c7c6")
	assert.Empty(t, board.applyActions("-e4 -c6").occlude("h8").observeFor(longWait))
}

func TestTracker_GivenPositionMustBeOnBoard(t *testing.T) {
	board := newBoardWithoutGame(t)
	board.tracker = New(gametest.MustParseFEN(t, gametest.MustPlayMoves(t, game.StartFEN, "e2e4 e7e5").FEN()))
	assert.Empty(t, board.applyActions("d2d4").observeFor(longWait))
}

func TestTracker_EnPassantWaitsForVictim(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "e2e4 a7a6 e4e5 d7d5")
	assert.Empty(t, board.applyActions("e5d6").observeFor(mediumWait))
	assert.Equal(t, "e5d6", board.applyActions("-d5").observeFor(shortWait))
}

func TestTracker_Castling(t *testing.T) {
	for _, testCase := range [][3]string{{"e1g1", "h1f1", "e1g1"}, {"h1f1", "e1g1", "e1g1"}, {"a1d1", "e1c1", "e1c1"}} {
		board := newFakeBoard(t, gametest.CastlingFEN, "")
		assert.Empty(t, board.applyActions(testCase[0]).observeFor(mediumWait), testCase)
		assert.Equal(t, testCase[2], board.applyActions(testCase[1]).observeFor(shortWait), testCase)
	}
}

func TestTracker_RookMoveThatCouldBeCastlingIsHeld(t *testing.T) {
	board := newFakeBoard(t, gametest.CastlingFEN, "")
	assert.Empty(t, board.applyActions("h1f1").observeFor(longWait))
	assert.Equal(t, "h1f1?", board.observeFor(mediumWait), "the king may still follow")
	assert.Equal(t, "a7a6", board.applyActions("a7a6").observeFor(shortWait))

	board = newFakeBoard(t, gametest.CastlingFEN, "")
	assert.Equal(t, "h1f1 a7a6", board.applyActions("h1f1 a7a6").observeFor(2*shortWait), "the reply ends the hold")

	board = newFakeBoard(t, gametest.CastlingFEN, "")
	assert.NotContains(t, board.applyActions("h1f1 -e1").observeFor(longWait), "h1f1", "the king is in the air")
}

func TestTracker_KingMoveToCentreIsHeld(t *testing.T) {
	board := newFakeBoard(t, "8/p7/3k4/8/8/4K3/P7/8 w - - 0 1", "")
	assert.Empty(t, board.applyActions("e3e4").observeFor(mediumWait))
	assert.Equal(t, "e3e4", board.observeFor(mediumWait))
}

func TestTracker_Promotion(t *testing.T) {
	for piece, expected := range map[string]string{"Q": "e7e8q", "N": "e7e8n?", "B": "e7e8b?", "P": "e7e8q?"} {
		assert.Equal(t, expected,
			newFakeBoard(t, gametest.PromotionFEN, "").applyActions("-e7 "+piece+"e8").observeFor(longWait), piece)
	}
}

func TestTracker_UncertainKnightIsAcceptedOnlyIfItGivesCheck(t *testing.T) {
	for fen, expected := range map[string]string{
		gametest.PromotionFEN:              "e7e8q?",
		"8/4P1k1/8/8/8/8/6PP/7K w - - 0 1": "e7e8n?",
	} {
		board := newFakeBoard(t, fen, "").applyActions("-e7 Ne8")
		observed := board.Observe()
		observed[gametest.ParseSquare("e8")].Probability[game.Knight] = 0.6
		observed[gametest.ParseSquare("e8")].Probability[game.Pawn] = 0.4
		assert.Equal(t, expected, board.feedFrames(observed, longWait), fen)
	}
}

func TestTracker_InferredPromotionIsCorrectedByHowPieceMoves(t *testing.T) {
	board := newFakeBoard(t, gametest.PromotionFEN, "")
	require.Equal(t, "e7e8q?", board.applyActions("e7e8").observeFor(longWait))
	require.Equal(t, "a5b4", board.applyActions("a5b4").observeFor(shortWait))
	assert.Equal(t, "correction[e7e8q a5b4] e8f6?", board.applyActions("e8f6").observeFor(mediumWait))
	assert.Equal(t, []string{"e7e8n", "a5b4", "e8f6"}, board.tracker.Position().Moves())
}

func TestTracker_HandRestingElsewhereOnlyDelaysMove(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "")
	assert.Empty(t, board.applyActions("e2e4").occlude("a7", "a8").observeFor(shortWait))
	assert.Equal(t, "e2e4", board.observeFor(mediumWait))
}

func TestTracker_UnseenPlies(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "e2e4 d7d5")
	assert.Equal(t, "e4d5 d8d5", board.applyActions("-e4 d8d5").observeStill(), "a capture and its recapture")

	events := strings.Fields(board.applyActions("b1c3 d5a5 g1f3").observeStill())
	assert.ElementsMatch(t, []string{"b1c3?", "d5a5?", "g1f3?"}, events, "an unknown order makes each a guess")
	assert.Equal(t, "g8f6", board.applyActions("g8f6").observeStill())
}

func TestTracker_UnseenCaptureByPieceThatWentBack(t *testing.T) {
	board := newFakeBoard(t, "7k/8/R5p1/8/8/8/8/K7 w - - 0 1", "")
	assert.Equal(t, "a6g6? h8h7? g6a6?", board.applyActions("-g6 h8h7").observeStill())
}

func TestTracker_PieceGlimpsedOnItsWayAddsPliesBetween(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "")
	assert.Empty(t, board.applyActions("e2e4 a7a6").occlude("e4").observeStill())
	assert.Equal(t, "e2e3? a7a6? e3e4? a6a5?", board.applyActions("a6a5").occlude().observeStill())
}

func TestTracker_GlimpseFlushHoldssOrder(t *testing.T) {
	for _, testCase := range [][3]string{{"b1c3", "c4", "g1f3"}, {"g1f3", "f4", "b1c3"}} {
		board := newFakeBoard(t, game.StartFEN, "")
		assert.Empty(t, board.applyActions(testCase[0]).occlude(testCase[1]).observeStill())
		assert.Equal(t, testCase[0]+"? a7a6? "+testCase[2]+"?",
			board.applyActions("a7a6 "+testCase[2]).occlude().observeStill())
	}
}

func TestTracker_TakebackAndReplacement(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "e2e4 e7e5 d2d4")
	assert.Empty(t, board.applyActions("d4d2").observeFor(shortWait))
	assert.Equal(t, "takeback[d2d4]", board.observeFor(mediumWait))
	assert.Equal(t, "takeback[e7e5] c7c5", board.applyActions("e5e7 c7c5").observeFor(mediumWait))
}

func TestTracker_IllegalMoveIsReportedAndNeverInferredAt(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "e2e4 e7e5")
	assert.Equal(t, "illegal[g1 g3] out_of_sync[g1 g3]", board.applyActions("g1g3").observeFor(3*time.Second))
	assert.Empty(t, board.observeFor(longWait))
	assert.Equal(t, "in_sync g1f3", strings.TrimSpace(board.applyActions("g3g1").observeFor(shortWait)+
		" "+board.applyActions("g1f3").observeFor(shortWait)))
}

func TestTracker_ReplyToIllegalMoveDoesNotMakeItTwoLegalOnes(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "e2e4 e7e5")
	assert.Equal(t, "illegal[g1 g3]", board.applyActions("g1g3").observeStill())
	assert.Equal(t, "out_of_sync[g1 g3 a6 a7]", board.applyActions("a7a6").observeFor(longWait))
}

func TestTracker_MoveOutOfTurnMakesBothMovesInferred(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "e2e4")
	assert.Equal(t, "illegal[g1 f3]", board.applyActions("g1f3").observeFor(mediumWait))
	assert.Equal(t, "e7e5? g1f3?", board.applyActions("e7e5").observeFor(mediumWait))
}

func TestTracker_PieceThatIsAlwaysMisclassifiedKeepsSquare(t *testing.T) {
	board := newBoardWithoutGame(t)
	board.Misclassified = map[game.Square]game.Piece{
		gametest.ParseSquare("c2"): game.Empty,
		gametest.ParseSquare("h7"): game.Pawn,
	}
	assert.Equal(t, "game_started", board.observeFor(longWait))
	assert.Equal(t, "d2d4", board.applyActions("d2d4").observeFor(longWait))
}

func TestTracker_MateEndsGameAndSettingUpStartsAnother(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "f2f3 e7e5 g2g4")
	assert.Equal(t, "d8h4 game_over[0-1 checkmate]", board.applyActions("d8h4").observeFor(shortWait))
	assert.Empty(t, board.applyActions("h4d8").observeFor(longWait), "a result freezes the record")
	board.Pieces = game.StartPosition().Placement()
	assert.Equal(t, "game_started", board.observeFor(longWait))
	assert.Equal(t, "e2e4", board.applyActions("e2e4").observeFor(shortWait))
}

func TestTracker_StartPositionInMidGame(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "e2e4 e7e5 d2d4 d7d5")
	board.Pieces = game.StartPosition().Placement()
	assert.Equal(t, "game_started", board.observeFor(longWait))

	board = newFakeBoard(t, game.StartFEN, "g1f3 g8f6 f3g1")
	assert.Equal(t, "f6g8", board.applyActions("f6g8").observeFor(longWait),
		"a legal move that leads there is no new game")
}

func TestTracker_FlushHoldsEndsHold(t *testing.T) {
	board := newFakeBoard(t, gametest.CastlingFEN, "")
	require.Empty(t, board.applyActions("h1f1").observeStill())
	board.logEvents(board.tracker.FlushHolds(board.newInput(board.Observe(), false)))
	assert.Equal(t, []string{"h1f1?"}, board.log)
}
