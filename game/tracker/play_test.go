package tracker

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"boardwatch/game"
	"boardwatch/game/gametest"
	"boardwatch/game/observation"
	"boardwatch/game/record"
)

const (
	ruyLopez   = "e2e4 e7e5 g1f3 b8c6 f1b5 a7a6 b5a4 g8f6 d2d3 d7d6"
	endgameFEN = "8/p7/3k4/8/8/4K3/P7/8 w - - 0 1"
)

func TestPlay_PieceHeldInAirOverAnotherSquare(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "e2e4 e7e5")
	assert.Empty(t, board.applyActions("g1h3").occlude("h4").observeFor(longWait),
		"the model sees it on the square below the hand")
	assert.Empty(t, board.applyActions("-h3").occlude("e2", "e3").observeFor(longWait))
	assert.Equal(t, "g1f3", board.applyActions("Nf3").occlude().observeFor(shortWait))
}

func TestPlay_AdjustedPiecesMakeNoMove(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "e2e4 d7d5")
	for _, name := range []string{"e4", "d5", "d8", "b1"} {
		board.occlude(name).observeFor(shortWait)
		board.EmbeddingOffsets[gametest.ParseSquare(name)] = 3
		assert.Empty(t, board.occlude().observeFor(longWait), name)
	}
	assert.Equal(t, "e4d5", board.applyActions("e4d5").observeFor(shortWait))
}

func TestPlay_SlowCastlingIsNotCalledIllegal(t *testing.T) {
	board := newFakeBoard(t, gametest.CastlingFEN, "")
	assert.Equal(t, "out_of_sync[e1 g1]", board.applyActions("e1g1").observeFor(longWait))
	assert.Equal(t, "e1g1 in_sync", board.applyActions("h1f1").observeFor(shortWait))
	assert.Equal(t, "e8c8", board.applyActions("e8c8 a8d8").observeFor(shortWait), "fast")
}

func TestPlay_FastPlayIsReadPastHands(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "")
	// The knight passes through f3, and no frame is clear until the end.
	var log []string
	for _, testCase := range [][3]string{
		{"g1f3", "a7", "a8"},
		{"b8c6", "a1", "b1"},
		{"f3g5", "b8", "a8"},
		{"c6d4", "h1", "h2"},
		{"e2e3", "a8", "a7"},
	} {
		log = append(log, board.applyActions(testCase[0]).occlude(testCase[1], testCase[2]).observeFor(3*frameInterval))
	}
	log = append(log, board.applyActions("h7h6").occlude().observeFor(mediumWait))
	assert.Equal(t, "g1f3 b8c6 f3g5 c6d4 e2e3 h7h6", board.formatMainLine(), log)
}

func TestPlay_SixUnseenPliesLeaveCountUncertainUntilConfirmed(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "")
	assert.Len(t, strings.Fields(board.applyActions("e2e4 e7e5 g1f3 b8c6 f1c4 f8c5").observeFor(longWait)), 6)
	assert.Equal(t, record.ReasonGap, board.listLastReasons(6)[0])
	assert.Equal(t, "c2c3?", board.applyActions("c2c3").observeFor(shortWait))
	assert.Equal(t, "position_confirmed",
		board.describeEdit(board.tracker.SetPosition(gametest.MustParseFEN(t, board.tracker.Position().FEN()))))
	assert.Equal(t, "g8f6", board.applyActions("g8f6").observeFor(shortWait))
}

func TestPlay_UnknownOrderIsReported(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "")
	board.applyActions("g1f3 d7d5 b1c3").observeFor(mediumWait)
	assert.Equal(t, []record.InferenceReason{record.ReasonOrder, record.ReasonOrder, record.ReasonOrder},
		board.listLastReasons(3))
	assert.Contains(t, board.formatPGN(), "order unknown")
}

func TestPlay_InferredIsCorrectedWhenLaterFrameShowsBetter(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "")
	newAmbiguousObservation := func(a3, a4 float64) *observation.Observation {
		observed := board.Observe()
		for name, p := range map[string]float64{"a3": a3, "a4": a4} {
			observed[gametest.ParseSquare(name)] = observation.SquareObservation{
				Probability: [game.ClassCount]float64{game.Empty: 1 - p, game.Pawn: p},
				Embedding:   make([]float32, game.ClassCount),
			}
		}
		return observed
	}
	board.applyActions("a2a4")
	for range 3 {
		board.now = board.now.Add(time.Second)
		board.logEvents(board.tracker.Observe(board.newInput(newAmbiguousObservation(0.85, 0.2), true)))
	}
	require.Equal(t, "a2a3", board.formatMainLine())
	require.Equal(t, []record.InferenceReason{record.ReasonUnclear}, board.listLastReasons(1))
	board.observeFor(longWait)
	assert.Equal(t, "a2a4", board.formatMainLine())
}

func TestPlay_RookOnLastRankIsQueenUntilPlayShowsOtherwise(t *testing.T) {
	board := newFakeBoard(t, gametest.PromotionFEN, "")
	require.Equal(t, "e7e8q?", board.applyActions("-e7 Re8").observeFor(longWait))
	require.Equal(t, "a5b4", board.applyActions("a5b4").observeFor(shortWait))
	assert.Equal(t, "e8h5", board.applyActions("e8h5").observeFor(shortWait), "upturned")

	board = newFakeBoard(t, gametest.PromotionFEN, "")
	require.Equal(t, "e7e8q?", board.applyActions("-e7 Re8").observeFor(longWait))
	assert.Equal(t, "correction[e7e8q] a5b5?", board.applyActions("a5b5").observeFor(longWait),
		"a queen would have given check there")
	assert.Equal(t, "e7e8r a5b5", board.formatMainLine())
}

func TestPlay_EarlierMoveCannotBeChangedUnderLaterOne(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "g1f3 e7e5")
	assert.Equal(t, "illegal[f3 h3] out_of_sync[f3 h3]", board.applyActions("f3h3").observeFor(longWait))
	assert.Equal(t, "in_sync", board.applyActions("h3f3").observeFor(shortWait))
	assert.Equal(t, "d2d4", board.applyActions("d2d4").observeFor(shortWait))
}

func TestPlay_NothingIsTakenBackWhileHandIsOnPiece(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "g1f3")
	assert.Empty(t, board.applyActions("f3h3").occlude("h4").observeFor(longWait))
}

func TestPlay_PawnOnLastRankIsExchangedLater(t *testing.T) {
	board := newFakeBoard(t, gametest.PromotionFEN, "")
	require.Equal(t, "e7e8q?", board.applyActions("e7e8").observeFor(longWait))
	assert.Equal(t, "correction[e7e8q]", board.applyActions("Ne8").observeFor(longWait))
	assert.Equal(t, "e7e8n", board.formatMainLine())
}

func TestPlay_InferredPromotionDoesNotStalemate(t *testing.T) {
	board := newFakeBoard(t, "8/5P1k/5K2/8/8/8/8/8 w - - 0 1", "")
	require.Equal(t, "f7f8q?", board.applyActions("f7f8").observeFor(longWait))
	assert.Equal(t, "correction[f7f8q] h7h6?", board.applyActions("h7h6").observeFor(longWait))
	assert.Equal(t, "f7f8r h7h6", board.formatMainLine())
}

func TestPlay_QuickTakebackOfTwoPliesIsNoRetreat(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "e2e4 e7e5 g1f3 b8c6")
	assert.Empty(t, board.applyActions("c6b8").occlude("h1").observeFor(shortWait))
	assert.Equal(t, "takeback[g1f3 b8c6]", board.applyActions("f3g1").occlude().observeFor(longWait))
}

func TestPlay_TwoPiecesBackAtOnceMayBeTakebackOrRetreat(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "e2e4 e7e5 g1f3 b8c6")
	assert.Equal(t, "f3g1? c6b8?", board.applyActions("c6b8 f3g1").observeFor(mediumWait))
	assert.Equal(t, "d2d4?", board.applyActions("d2d4").observeFor(mediumWait), "its ply is 3 or 7")
}

func TestPlay_ToppledPawnIsNotSeenToMove(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "")
	observed := board.applyActions("g2g3").Observe()
	observed[gametest.ParseSquare("g2")].Probability = [game.ClassCount]float64{game.Empty: 0.7, game.Pawn: 0.3}
	board.logEvents(board.tracker.FlushHolds(board.newInput(observed, false)))
	assert.Equal(t, []record.InferenceReason{record.ReasonUnclear}, board.listLastReasons(1))
}

func TestPlay_TakebackOfSeveralPliesReplacesThem(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, ruyLopez)
	assert.Equal(t, "takeback[b5a4 g8f6 d2d3 d7d6]", board.applyActions("d6d7 d3d2 f6g8 a4b5").observeFor(mediumWait))
	board.playMoves("b5c6 d7c6")
	assert.Equal(t, "e2e4 e7e5 g1f3 b8c6 f1b5 a7a6 b5c6 d7c6", board.formatMainLine())
}

func TestPlay_LongTakebackBecomesVariation(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, ruyLopez)
	assert.Equal(t, "takeback[d2d3 d7d6]", board.applyActions("d6d7 d3d2").observeFor(mediumWait))
	board.playMoves("e1g1")
	assert.Equal(t, "takeback[f1b5 a7a6 b5a4 g8f6 e1g1] variation",
		board.applyActions("g1e1 f1h1 f6g8 a4f1 a6a7").observeFor(mediumWait))
	board.playMoves("f1c4 c6d4 f3e5 d8g5 e5f7 g5g2 h1f1 g2e4 c4e2 d4f3")
	assert.True(t, board.events[len(board.events)-1].InVariation)
	assert.False(t, board.tracker.IsFinished(), "a mate in analysis is no result")
	assert.Equal(t, ruyLopez, board.formatMainLine())
	assert.Contains(t, board.formatPGN(), "(3. Bc4 Nd4")

	assert.Equal(t, "variation_kept game_over[0-1 checkmate]", board.describeEdit(board.tracker.KeepVariation()))
	assert.True(t, strings.HasSuffix(board.formatMainLine(), "d4f3"))
	assert.Contains(t, board.formatPGN(), "(3. Bb5 a6")
}

func TestPlay_GoingOverGameAndPlayingOnEndsAnalysis(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, ruyLopez)
	board.Pieces = gametest.MustPlayMoves(t, game.StartFEN, "e2e4 e7e5").Placement()
	require.Contains(t, board.observeFor(mediumWait), "variation")
	board.playMoves(strings.TrimPrefix(ruyLopez, "e2e4 e7e5 ") + " c2c3")
	assert.Equal(t, ruyLopez+" c2c3", board.formatMainLine())
	assert.False(t, board.events[len(board.events)-1].InVariation)
}

func TestPlay_ReviewOfLastMovesDoesNotShortenGame(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, ruyLopez)
	old := board.tracker.Record()
	require.Equal(t, "takeback[d2d3 d7d6]", board.applyActions("d6d7 d3d2").observeFor(mediumWait))
	board.Pieces = game.StartPosition().Placement()
	assert.Equal(t, "variation game_started", board.observeFor(mediumWait))
	assert.Equal(t, ruyLopez, strings.Join(old.MainLine().Moves(), " "))
}

func TestPlay_PlayersCarryOnAfterIllegalMove(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "e2e4 e7e5")
	first := board.tracker.Record()
	require.Equal(t, "illegal[g1 g3]", board.applyActions("g1g3").observeFor(mediumWait))
	require.Equal(t, "out_of_sync[g1 g3 c6 b8]", board.applyActions("b8c6").observeFor(mediumWait))
	assert.Equal(t, "continued b8c6? f1c4?", board.applyActions("f1c4").observeFor(mediumWait))
	assert.Equal(t, "g8f6", board.applyActions("g8f6").observeFor(shortWait))
	assert.Contains(t, board.formatPGN(), `[FEN "rnbqkbnr/pppp1ppp/8/4p3/4P3/6N1/PPPP1PPP/RNBQKB1R b KQkq - 0 2"]`)

	board.describeEdit(board.tracker.SetResult(game.BlackWins, board.now))
	assert.Same(t, first, board.tracker.Record().ContinuedFrom)
	assert.Equal(t, []string{"e2e4", "e7e5"}, first.MainLine().Moves())
	assert.Equal(t, game.BlackWins, first.Outcome.Result)
}

func TestPlay_IgnoredCheckContinuesFromFirstRealPosition(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "d2d4 e7e6 c2c4 f8b4")
	require.Equal(t, "illegal[g1 f3]", board.applyActions("g1f3").observeFor(mediumWait))
	for _, move := range []string{"g8f6", "b1c3", "e8g8 h8f8", "e2e3"} {
		board.applyActions(move).observeFor(mediumWait)
	}
	assert.Equal(t, "b1c3 e8g8 e2e3", board.formatMainLine())
	assert.NotNil(t, board.tracker.Record().ContinuedFrom)
}

func TestPlay_IllegalMoveAndItsReplyAreCorrected(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "e2e4 e7e5")
	assert.Equal(t, "illegal[a1 a5 b8 c6]", board.applyActions("a1a5 b8c6").observeFor(mediumWait))
	board.applyActions("a5a1 c6b8").observeFor(mediumWait)
	assert.Equal(t, "g1f3", board.applyActions("g1f3").observeFor(shortWait))
}

func TestPlay_RoundTripThatLostLeavesNoUncertaintyBehind(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "e2e4 e7e5 g1f3")
	line := board.tracker.line
	cycle, err := line.published.PlayMoves(strings.Fields("f8d6 f3g5 d6f8 g5f3"))
	require.NoError(t, err)
	line.beam.hypotheses = append(line.beam.hypotheses, &hypothesis{end: cycle, cost: 4, references: line.references()})
	board.occlude("h1").observeFor(shortWait)
	board.occlude().observeFor(shortWait)
	assert.Equal(t, "b8c6", board.applyActions("b8c6").observeFor(shortWait))
}

func TestPlay_IllegalMoveIsNoLineOfFourPliesPastHand(t *testing.T) {
	board := newFakeBoard(t, "4k3/1R6/8/8/8/4K3/1p6/8 b - - 0 1", "")
	board.applyActions("b2c2").occlude("a7", "b7", "a8", "b8").observeFor(2 * frameInterval)
	assert.Equal(t, "illegal[b2 c2] out_of_sync[b2 c2]", board.occlude().observeFor(longWait))
}

func TestPlay_KnockedPiecesAreReportedWithinThreeSeconds(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, ruyLopez)
	before := board.Pieces
	assert.Equal(t, "out_of_sync[d1 e1 f2]", board.applyActions("-d1 -e1 -f2").observeFor(3*time.Second))
	board.Pieces = before
	assert.Equal(t, "in_sync", board.observeFor(shortWait))
	assert.Equal(t, "e1g1", board.applyActions("e1g1 h1f1").observeFor(shortWait))
}

func TestPlay_DrawClaimsAreFlaggedAndRulesEndGame(t *testing.T) {
	const shuffle = "g1f3 g8f6 f3g1 "
	board := newFakeBoard(t, game.StartFEN, "e2e4 e7e5 "+shuffle+"f6g8 "+shuffle)
	assert.Equal(t, "f6g8 draw_claimable[threefold_repetition]", board.applyActions("f6g8").observeFor(shortWait))
	assert.Equal(t, "f6g8 game_over[1/2-1/2 fivefold_repetition]",
		board.playMoves(shuffle+"f6g8 "+shuffle).applyActions("f6g8").observeFor(shortWait))

	for fen, expected := range map[string]string{
		"7k/8/8/8/8/8/8/KR6 w - - 99 90":  "b1b2 draw_claimable[fifty_moves]",
		"7k/8/8/8/8/8/8/KR6 w - - 149 90": "b1b2 game_over[1/2-1/2 seventy_five_moves]",
		"7k/8/8/8/8/8/1r6/1K6 w - - 0 1":  "b1b2 game_over[1/2-1/2 insufficient_material]",
	} {
		assert.Equal(t, expected, newFakeBoard(t, fen, "").applyActions("b1b2").observeFor(shortWait))
	}
	assert.Equal(t, "f1f7 game_over[1/2-1/2 stalemate]",
		newFakeBoard(t, "7k/8/6K1/8/8/8/8/5Q2 w - - 0 1", "").applyActions("f1f7").observeFor(shortWait))
}

func TestPlay_KingsInCentreGiveResult(t *testing.T) {
	for kings, result := range map[string]string{
		"e1e4 e8d5": game.WhiteWins,
		"e1d5 e8e4": game.WhiteWins,
		"e1d4 e8e5": game.BlackWins,
		"e1d4 e8d5": game.Draw,
		"e1e5 e8d5": game.Draw,
	} {
		board := newFakeBoard(t, game.StartFEN, ruyLopez) // pawns stand on e4 and e5, and have to make room
		first, second, _ := strings.Cut(kings, " ")
		assert.NotContains(t, board.applyActions(first).observeFor(mediumWait), "illegal")
		assert.Equal(t, "game_over["+result+" kings]", board.applyActions(second).observeFor(longWait), kings)
		assert.Equal(t, ruyLopez, board.formatMainLine())
		assert.Empty(t, board.applyActions("c2c3").observeFor(longWait))
	}
}

func TestPlay_FirstKingOfSignalDoesNotStayInRecord(t *testing.T) {
	board := newFakeBoard(t, endgameFEN, "a2a3 a7a6")
	assert.Empty(t, board.applyActions("e3e4").observeFor(mediumWait))
	assert.Empty(t, board.applyActions("-d6").observeFor(mediumWait), "the other king is on its way")
	assert.Equal(t, "game_over[1-0 kings]", board.applyActions("kd5").observeFor(longWait))

	board = newFakeBoard(t, endgameFEN, "a2a3 a7a6")
	require.Equal(t, "e3e4", board.applyActions("e3e4").observeFor(longWait))
	assert.Equal(t, "correction[e3e4] game_over[1-0 kings]", board.applyActions("d6d5").observeFor(longWait))
	assert.Equal(t, "a2a3 a7a6", board.formatMainLine())

	board = newFakeBoard(t, endgameFEN, "a2a3 a7a6")
	board.applyActions("e3e4").observeFor(time.Minute)
	assert.Equal(t, "game_over[1-0 kings]", board.applyActions("d6d5").observeFor(longWait))
	assert.Equal(t, "a2a3 a7a6 e3e4", board.formatMainLine(), "a move that was thought about was a move")
}

func TestPlay_MoveStillHeldWhenKingsSignalIsKept(t *testing.T) {
	board := newFakeBoard(t, gametest.CastlingFEN, "")
	assert.Empty(t, board.applyActions("h1f1").observeFor(mediumWait))
	assert.Equal(t, "h1f1? game_over[1-0 kings]", board.applyActions("e1e4 e8d5").observeFor(longWait))
}

func TestPlay_LiftedKingsSignalNothing(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, ruyLopez)
	assert.Equal(t, "out_of_sync[e1 e8]", board.applyActions("-e1 -e8").observeFor(longWait))
}

func TestPlay_TwoPiecesTakenOffAreNoTrade(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "e2e4 d7d5 a2a3 c7c6")
	assert.Equal(t, "out_of_sync[e4 c6]", board.applyActions("-e4 -c6").observeFor(longWait))
	// Unless play goes on, and so shows that they were one.
	assert.Equal(t, "e4d5? c6d5? g1f3? in_sync", board.applyActions("g1f3").observeFor(longWait))
}

func TestPlay_GameUnderWayIsJoined(t *testing.T) {
	board := newBoardWithoutGame(t)
	board.Pieces = gametest.MustPlayMoves(t, game.StartFEN, ruyLopez+" c2c3").Placement()
	board.Misclassified = map[game.Square]game.Piece{
		gametest.ParseSquare("f3"): game.Bishop,
		gametest.ParseSquare("c1"): game.Knight,
	}
	assert.Empty(t, board.observeFor(longWait))
	assert.Empty(t, board.applyActions("f8e7").observeFor(longWait))
	assert.Equal(t, "game_started[] f8e7? h2h3?", board.applyActions("h2h3").observeFor(longWait))
	assert.Equal(t, "e8g8?", board.applyActions("e8g8 h8f8").observeFor(longWait))
	assert.Nil(t, board.tracker.LabelLastFrame(), "kinds that were only read must not be learnt")

	board.Misclassified = nil
	assert.Equal(t, "correction[f8e7 h2h3 e8g8] f3g5?", board.applyActions("f3g5").observeFor(longWait))
	assert.Equal(t, gametest.MustPlayMoves(t, game.StartFEN, ruyLopez+" c2c3").Placement(),
		board.tracker.Position().Root().Placement())
	assert.Equal(t, "position_confirmed",
		board.describeEdit(board.tracker.SetPosition(gametest.MustParseFEN(t, board.tracker.Position().FEN()))))
	assert.Equal(t, "h7h6", board.applyActions("h7h6").observeFor(shortWait))
}

func TestPlay_MovesMadeWhileNothingWatchedAreLateInferred(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "e2e4")
	board.tracker.Resume(board.now)
	assert.Equal(t, "e7e5? g1f3?", board.applyActions("e7e5 g1f3").observeFor(mediumWait))
	assert.True(t, board.events[len(board.events)-1].Late)
	assert.Equal(t, "b8c6", board.applyActions("b8c6").observeFor(shortWait))
	assert.False(t, board.events[len(board.events)-1].Late)
}

func TestPlay_TradeMadeDuringRestartIsInferred(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "e2e4 d7d5 a2a3 c7c6")
	board.tracker = New(nil)
	for _, event := range board.events {
		event.Record = nil
		board.tracker.RestoreEvent(event)
	}
	board.tracker.Resume(board.now)
	assert.Equal(t, "e4d5? c6d5?", board.applyActions("-e4 c6d5").observeFor(mediumWait))
}

func TestPlay_PieceHiddenBehindAnotherKeepsSquare(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "")
	for _, uci := range []string{"e2e4", "e7e5", "g1f3", "b8c6"} {
		next := gametest.MustPlayMoves(t, board.tracker.Position().FEN(), uci)
		board.Pieces = next.Placement()
		if next.PieceAt(gametest.ParseSquare("f3")) != game.Empty {
			board.Pieces[gametest.ParseSquare("e4")] = game.Empty // to the model, which sees only the knight
		}
		observed := board.Observe()
		observed.ComputePieceOcclusion(func(game.BoardPoint) game.BoardPoint { return game.BoardPoint{-3, 3} })
		for range 3 {
			board.now = board.now.Add(time.Second)
			board.logEvents(board.tracker.Observe(board.newInput(observed, true)))
		}
	}
	assert.Equal(t, "e2e4 e7e5 g1f3 b8c6", board.formatMainLine())
	assert.True(t, board.tracker.IsInSync())
}

func TestPlay_MoveThatIgnoresCheckDoesNotTurnQueenIntoRookForGood(t *testing.T) {
	board := newFakeBoard(t, "8/P6p/6p1/3k1p2/8/8/4q1PP/6BK w - - 0 54", "")
	board.applyActions("a7a8").observeFor(longWait)
	board.applyActions("d5d6").observeFor(longWait)
	board.applyActions("a8a3").observeFor(longWait)
	assert.Equal(t, "correction[a7a8q d5d6 a8a3] e2c2?", board.applyActions("e2c2").observeFor(longWait))
	board.applyActions("c2e2").observeFor(longWait)
	assert.Equal(t, "a7a8q d5d6 a8a3", board.formatMainLine())
}

func TestPlay_KingThatHasGoneToCentreMayBeHalfSignal(t *testing.T) {
	for change, expected := range map[string]bool{
		"f4d5":      true,
		"f4e5":      true,
		"-f4":       true,
		"f4g4":      false,
		"d7d5":      false,
		"f4d5 f8e8": false,
	} {
		board := newFakeBoard(t, "5k2/3R4/5P1p/3p3p/3PbK2/2p3P1/8/8 b - - 0 49", "")
		assert.Equal(t, expected, mayBePartialSignal(board.tracker.Position(),
			observation.ComputeEmissionCosts(board.applyActions(change).Observe())), change)
	}
}
