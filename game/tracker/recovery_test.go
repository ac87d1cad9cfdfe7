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
	"boardwatch/game/pgn"
	"boardwatch/game/record"
)

const (
	// closedRuyLopez continues ruyLopez.
	closedRuyLopez = "c2c3 f8e7 e1g1 e8g8 f1e1 b7b5 a4c2 c8b7 b1d2 f8e8 d2f1 e7f8 f1g3 g7g6 " +
		"h2h3 f8g7 c1e3 d8d7 d1d2 a8d8 e3h6 g7h8"
	gapPlyCount = 14
)

// observeGameAfterGap plays ruyLopez, skips gapPlyCount plies, and shows plyCount more. It returns the true line.
func observeGameAfterGap(t *testing.T, plyCount int) (*fakeBoard, *game.Position) {
	board := newFakeBoard(t, game.StartFEN, ruyLopez)
	gapEndPly := board.tracker.Position().Ply() + gapPlyCount
	truth := gametest.MustPlayMoves(t, game.StartFEN, ruyLopez+" "+closedRuyLopez).AtPly(gapEndPly + plyCount)
	// Each of these errors alone would give a legal position.
	board.Misclassified = map[game.Square]game.Piece{gametest.ParseSquare("c2"): game.Knight}
	for _, position := range truth.LastPlies(plyCount + 1) {
		board.Pieces = position.Placement()
		board.observeFor(mediumWait)
	}
	return board, truth
}

func TestRejoin_GameContinuesAfterLongGapAndReturnsToSeen(t *testing.T) {
	board, truth := observeGameAfterGap(t, 8)
	assert.Equal(t, truth.Placement(), board.tracker.Position().Placement())
	assert.Equal(t, ruyLopez, strings.Join(board.tracker.Record().ContinuedFrom.MainLine().Moves(), " "))
	assert.Contains(t, board.formatPGN(), "plies are missing")
	reasons := board.listLastReasons(8)
	assert.NotContains(t, reasons[:6], record.InferenceReason(""), "the position was still a guess")
	assert.Empty(t, reasons[7])
}

func TestRejoin_IndistinguishablePiecesAreNeverVerified(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, ruyLopez)
	truth := gametest.MustPlayMoves(t, game.StartFEN, ruyLopez+" "+closedRuyLopez)
	for _, position := range truth.LastPlies(9) {
		observed := gametest.ObservePlacement(position.Placement())
		for square, piece := range position.Placement() {
			for pieceType := game.Pawn; pieceType <= game.King && piece != game.Empty; pieceType++ {
				observed[square].Probability[piece.Side().Piece(pieceType)] = 1.0 / game.PieceTypeCount
			}
		}
		board.feedFrames(observed, mediumWait)
	}
	for _, event := range board.events[len(strings.Fields(ruyLopez))+1:] {
		assert.False(t, event.Type == record.Moved && event.InferenceReason == "", event.Position.UCI())
	}
}

func TestAssignPieces_RefusesOccupancyThatNoGameReaches(t *testing.T) {
	earlier := gametest.MustPlayMoves(t, game.StartFEN, "e2e4 d7d5 e4d5")
	var sides [game.SquareCount]game.Side
	for square, piece := range game.StartPosition().Placement() {
		sides[square] = piece.Side()
	}
	_, found := assignPieces(earlier, &sides, new([game.SquareCount]typeCosts))
	assert.False(t, found, "Black has regained a pawn")
}

func TestOperator_PrependedMovesFillGap(t *testing.T) {
	gap := strings.Join(strings.Fields(closedRuyLopez)[:gapPlyCount], " ")
	for _, text := range []string{gap, ruyLopez + " " + gap + " h3 Bg7"} {
		board, truth := observeGameAfterGap(t, 3)
		pasted, err := pgn.ParsePastedMoves(text)
		require.NoError(t, err)
		board.describeEdit(board.tracker.PrependMoves(pasted, board.now))
		assert.Equal(t, truth.FEN(), board.tracker.Position().FEN())
		assert.Equal(t, gapPlyCount, strings.Count(board.formatPGN(), "operator"))
		assert.NotContains(t, board.formatPGN(), "missing")
		board.observeFor(shortWait)
		assert.Equal(t, "d8d7", board.applyActions("d8d7").observeFor(shortWait))
	}
}

func TestOperator_UndoneMovesAreNotReplayedInAnotherOrder(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "e2e4 c7c5 g1f3 e7e6 d2d4 c5d4 f3d4 b8c6 a2a3 g8f6 c1e3")
	for range 3 {
		board.describeEdit(board.tracker.UndoPlies(1, board.now))
		board.observeFor(3 * time.Second)
	}
	assert.Equal(t, 8, board.tracker.Position().Ply())
	assert.False(t, board.tracker.IsInSync())
}

func TestOperator_EnteredMovesAreNotUndoneByInventedOnes(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "e2e4 c7c5 g1f3 e7e6 d2d4 c5d4 f3d4 b8c6 a2a3 g8f6 c1e3")
	board.describeEdit(board.tracker.ReplaceMove(10, "Nge7", board.now))
	board.describeEdit(board.tracker.ForceMove("a6", board.now))
	assert.Equal(t, "out_of_sync[a6 f6 a7 e7]", board.observeFor(longWait))
}

func TestPlay_RookFirstCastlingIsNeverSeenAsRookMove(t *testing.T) {
	board := newFakeBoard(t, gametest.CastlingFEN, "")
	assert.Empty(t, board.applyActions("h1f1").observeFor(longWait))
	assert.Equal(t, "e1g1", board.applyActions("e1g1").observeFor(shortWait))
	assert.Equal(t, "a8d8?", board.applyActions("a8d8").observeFor(time.Minute))
	assert.Equal(t, "takeback[a8d8] e8c8", board.applyActions("e8c8").observeFor(longWait))
}

func TestResultSignal_NeedsTwoKings(t *testing.T) {
	board := newFakeBoard(t, "8/8/3k4/3p4/8/3K4/P7/8 w - - 0 1", "")
	assert.NotContains(t, board.applyActions("d3d4 -d6").observeFor(longWait), "game_over", "d5 holds a pawn")
	assert.Contains(t, board.applyActions("kc6").observeFor(mediumWait), "d3d4")
	assert.Equal(t, "d3d4 d6c6", board.formatMainLine())
}

func TestResultSignal_KeepsRealLastKingMove(t *testing.T) {
	board := newFakeBoard(t, endgameFEN, "a2a3 a7a6")
	board.applyActions("e3e4").observeFor(8 * time.Second)
	assert.Equal(t, "game_over[1-0 kings]", board.applyActions("d6d5").observeFor(longWait))

	board = newFakeBoard(t, endgameFEN, "a2a3 a7a6")
	board.applyActions("e3e4").observeFor(3 * time.Second)
	assert.Equal(t, "game_over[0-1 kings]", board.applyActions("e4d4 d6e5").observeFor(longWait), "it was moved again")
}

func TestStrictMode_SlipThatMatesCanBeRepaired(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "f2f3 e7e5 g2g4")
	board.conditions.StrictMode = true
	require.Equal(t, "d8h4", board.applyActions("d8h4").observeFor(longWait))
	assert.True(t, board.tracker.IsResultDeferred())
	assert.Equal(t, "takeback[d8h4] d8g5", board.applyActions("h4g5").observeFor(longWait))
	board.conditions.StrictMode = false
	assert.Empty(t, board.observeFor(mediumWait))
}

func TestStrictMode_MateEndsGameWhenArmHasFinished(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "f2f3 e7e5 g2g4")
	board.conditions.StrictMode = true
	require.Equal(t, "d8h4", board.applyActions("d8h4").observeFor(shortWait))
	board.conditions.StrictMode = false
	assert.Equal(t, "game_over[0-1 checkmate]", board.observeFor(frameInterval))
}

func TestMirroring_MovesAreInferredUntilQueenSettlesIt(t *testing.T) {
	board := newBoardWithoutGame(t)
	board.conditions.MayBeMirrored = true
	board.observeFor(shortWait)
	assert.Equal(t, "e2e4?", board.applyActions("e2e4").observeFor(shortWait))
	assert.Equal(t, "e7e5?", board.applyActions("e7e5").observeFor(shortWait))
	assert.True(t, board.tracker.GetWarnings().MayBeMirrored)
	assert.Equal(t, "d1h5", board.applyActions("d1h5").observeFor(shortWait))
	assert.Equal(t, "b8c6", board.applyActions("b8c6").observeFor(shortWait))
	assert.False(t, board.tracker.GetWarnings().MayBeMirrored)
}

func TestMirroring_QueenMoveCorrectsMirroredGame(t *testing.T) {
	board := newBoardWithoutGame(t)
	board.conditions.MayBeMirrored = true
	observeMirrored := func(actions string) *observation.Observation {
		return board.applyActions(actions).Observe().Rotate(game.Mirrored)
	}
	board.feedFrames(observeMirrored(""), shortWait)
	assert.Equal(t, "d2d4?", board.feedFrames(observeMirrored("e2e4"), shortWait))
	assert.Equal(t, "d7d5?", board.feedFrames(observeMirrored("e7e5"), shortWait))
	observed := observeMirrored("d1h5")
	for range 20 {
		if board.feedFrames(observed, frameInterval) != "" {
			break
		}
	}
	require.True(t, board.events[len(board.events)-1].Mirrors, board.log)
	assert.Equal(t, "d1h5", board.observeFor(shortWait))
	assert.Equal(t, "e2e4 e7e5 d1h5", board.formatMainLine())
}

func TestComputeMismatchCost_FollowsBoardThatTurnsWhileOutOfSync(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "e2e4 e7e5")
	board.Pieces = gametest.MustParseFEN(t, "6k1/5ppp/8/1p6/8/2P5/5PPP/3R2K1 w - - 0 1").Placement()
	board.observeFor(3 * time.Second)
	observed := board.Observe()
	for orientation := 1; orientation < game.Mirrored; orientation++ {
		assert.Greater(t, board.tracker.ComputeMismatchCost(observed.Rotate(orientation)),
			3*board.tracker.ComputeMismatchCost(observed))
	}
}
