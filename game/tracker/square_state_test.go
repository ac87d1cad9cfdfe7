package tracker

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"boardwatch/game"
	"boardwatch/game/gametest"
	"boardwatch/game/observation"
)

func parseSquares(names string) []game.Square {
	var squares []game.Square
	for name := range strings.FieldsSeq(names) {
		squares = append(squares, gametest.ParseSquare(name))
	}
	return squares
}

// slidePiece moves a piece in a straight line with no hand in view, at speed squares a second.
func (board *fakeBoard) slidePiece(uci string, speed float64) string {
	const maxOffset = 0.3 // The model's offsets saturate.
	from, to := gametest.ParseSquare(uci[:2]), gametest.ParseSquare(uci[2:])
	piece := board.Pieces[from]
	start, end := from.Centre(), to.Centre()
	// With an odd count, no frame of a diagonal move is on a corner between squares.
	frameCount := int(start.Distance(end)/speed/frameInterval.Seconds()) | 1
	current := from
	var log []string
	for i := range frameCount + 1 {
		ratio := float64(i) / float64(frameCount)
		point := game.BoardPoint{start[0] + ratio*(end[0]-start[0]), start[1] + ratio*(end[1]-start[1])}
		board.Pieces[current] = game.Empty
		current = point.NearestSquare()
		board.Pieces[current] = piece
		observed := board.Observe()
		for axis, centre := range current.Centre() {
			observed[current].Offset[axis] = math.Max(-maxOffset, math.Min(maxOffset, point[axis]-centre))
		}
		log = append(log, strings.Fields(board.feedFrames(observed, frameInterval))...)
	}
	return strings.Join(log, " ")
}

func TestMotion_SlidingPieceMovesOnlyToWhereItStops(t *testing.T) {
	for _, speed := range []float64{0.3, 0.5, 2, 5} {
		t.Run(fmt.Sprint(speed), func(t *testing.T) {
			board := newFakeBoard(t, game.StartFEN, "e2e4")
			for _, uci := range []string{"c7c5", "f1b5"} {
				assert.Empty(t, board.slidePiece(uci, speed))
				assert.Equal(t, uci, board.observeFor(time.Second))
			}
		})
	}
}

func TestMotion_NoisyOffsetsDoNotDelayMove(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "")
	random := rand.New(rand.NewPCG(1, 0))
	observeWithNoise := func(frameCount int) {
		for range frameCount {
			observed := board.Observe()
			for square := range observed {
				observed[square].Offset = game.BoardPoint{0.008 * random.NormFloat64(), 0.008 * random.NormFloat64()}
			}
			board.feedFrames(observed, frameInterval)
		}
	}
	observeWithNoise(40)
	board.applyActions("e2e4")
	observeWithNoise(3)
	assert.Equal(t, "e2e4", board.formatMainLine())
}

func TestMisread_ForeignObjectIsNamedAndPlayContinuesAsSeen(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "e2e4 c7c5")
	assert.Empty(t, board.applyActions("Pa4").observeFor(longWait), "the pawn is still on a2")
	assert.Equal(t, parseSquares("a4"), board.tracker.GetWarnings().MisreadSquares)
	assert.Equal(t, "g1f3", board.applyActions("g1f3").observeFor(shortWait))
	assert.Equal(t, "d7d6", board.applyActions("d7d6").observeFor(shortWait))
	assert.NotContains(t, board.tracker.LabelLastFrame().Squares, gametest.ParseSquare("a4"))

	assert.Empty(t, board.applyActions("-a4").observeFor(mediumWait))
	assert.Empty(t, board.tracker.GetWarnings().MisreadSquares)
	board.applyActions("a2a4").EmbeddingOffsets[gametest.ParseSquare("a4")] = 3
	assert.Equal(t, "a2a4", board.observeFor(shortWait))
}

func TestMisread_MarkDoesNotPreventStart(t *testing.T) {
	board := newBoardWithoutGame(t).applyActions("Pa4")
	assert.Equal(t, "game_started", board.observeFor(longWait))
	assert.Equal(t, "e2e4", board.applyActions("e2e4").observeFor(shortWait))
}

func TestMisread_QueenPlacedBeforePawnIsRemovedIsPromotion(t *testing.T) {
	board := newFakeBoard(t, gametest.PromotionFEN, "")
	assert.Empty(t, board.applyActions("Qe8").observeFor(mediumWait))
	assert.Equal(t, "e7e8q", board.applyActions("-e7").observeFor(shortWait))
}

func TestMisread_HalfHiddenKingIsNotOutOfSync(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "e2e4")
	observed := board.applyActions("-e8").Observe()
	observed[gametest.ParseSquare("e8")].PieceOcclusionRatio = 0.3
	assert.Empty(t, board.feedFrames(observed, longWait))
	assert.Equal(t, parseSquares("e8"), board.tracker.GetWarnings().MisreadSquares)
}

func TestVisibility_HiddenSquaresAreNamedAfterTenSeconds(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "e2e4 d7d5")
	board.occlude("e4", "d5").observeFor(9 * time.Second)
	assert.Empty(t, board.tracker.GetWarnings().UnreadableSquares)
	assert.False(t, board.tracker.MayBeBehind())

	board.occlude("e4").observeFor(shortWait)
	board.occlude("e4", "d5").observeFor(mediumWait)
	assert.Equal(t, parseSquares("e4 d5"), board.tracker.GetWarnings().UnreadableSquares, "glare flickers")
	assert.True(t, board.tracker.MayBeBehind(), "exd5 would be hidden")

	board.occlude().observeFor(mediumWait)
	assert.Empty(t, board.tracker.GetWarnings().UnreadableSquares)
	assert.False(t, board.tracker.MayBeBehind())
}

func TestVisibility_SquareThatHidesNoMoveKeepsSync(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "")
	board.occlude("a3").observeFor(11 * time.Second)
	assert.Equal(t, parseSquares("a3"), board.tracker.GetWarnings().UnreadableSquares)
	assert.False(t, board.tracker.MayBeBehind())
	assert.Empty(t, board.applyActions("b1a3").observeFor(3*time.Second))
	assert.True(t, board.tracker.MayBeBehind(), "the knight has gone under the arm")
}

func TestVisibility_FinishedGameIsComparedAfterInterruption(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "f2f3 e7e5 g2g4 d8h4")
	board.tracker.Resume(board.now)
	board.applyActions("-h4 -a1").observeFor(mediumWait)
	assert.True(t, board.tracker.MayBeBehind())
	board.applyActions("qh4 Ra1").observeFor(shortWait)
	assert.False(t, board.tracker.MayBeBehind())
}

// observeIdentities returns an observation with a correct identity on every square.
func (board *fakeBoard) observeIdentities() *observation.Observation {
	observed := board.Observe()
	for square, piece := range board.Pieces {
		identity := &observation.PieceIdentity{HasExamples: true, TypesDistinguishable: true}
		identity.Probability[piece] = 1
		observed[square].Identity = identity
	}
	return observed
}

func TestIdentity_WrongPieceIsInferredAndNamed(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "e2e4 c7c5 g1f3")
	assert.Equal(t, "d8a5?", board.feedFrames(board.applyActions("-d8 pa5").observeIdentities(), mediumWait))
	assert.Equal(t, parseSquares("a5"), board.tracker.GetWarnings().WrongPieceSquares)
	assert.Equal(t, "b1c3", board.feedFrames(board.applyActions("b1c3").observeIdentities(), shortWait))
	assert.Empty(t, board.feedFrames(board.applyActions("qa5").observeIdentities(), mediumWait))
	assert.Empty(t, board.tracker.GetWarnings().WrongPieceSquares)
}

func TestIdentity_ForeignObjectIsNoMoveUntilPlayContinues(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "e2e4 c7c5 g1f3 d7d6")
	observeWithCoin := func() *observation.Observation {
		observed := board.observeIdentities()
		observed[gametest.ParseSquare("g5")].Identity.Foreign = 1
		return observed
	}
	board.applyActions("f3g5")
	assert.Equal(t, "out_of_sync[f3 g5]", board.feedFrames(observeWithCoin(), longWait))
	assert.Empty(t, board.feedFrames(board.observeIdentities(), mediumWait), "the same object is read differently")
	board.applyActions("h7h6")
	assert.Equal(t, "f3g5? h7h6? in_sync", board.feedFrames(observeWithCoin(), mediumWait))
}

func TestIdentity_MoveWaitsBrieflyForCheck(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "")
	observeUnchecked := func(name string) *observation.Observation {
		observed := board.observeIdentities()
		observed[gametest.ParseSquare(name)].Identity = nil
		return observed
	}
	board.applyActions("e2e4")
	require.Empty(t, board.feedFrames(observeUnchecked("e4"), shortWait))
	assert.Equal(t, "e2e4", board.feedFrames(board.observeIdentities(), frameInterval))
	board.applyActions("e7e5")
	assert.Equal(t, "e7e5?", board.feedFrames(observeUnchecked("e5"), mediumWait))
}

func TestMisread_ObjectThatArrivesWithMoveIsIgnored(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "e2e4")
	board.applyActions("c7c5 Pa4").observeStill()
	board.applyActions("g1f3").observeStill()
	assert.Equal(t, "d7d6", board.applyActions("d7d6").observeStill())
	assert.Equal(t, "e2e4 c7c5 g1f3 d7d6", board.formatMainLine())
}

func TestVisibility_HalfHiddenCastlingIsNotSeenAsKingMove(t *testing.T) {
	board := newFakeBoard(t, gametest.CastlingFEN, "")
	for _, actions := range []string{"e1g1 h1f1", "a7a6", "a2a3"} {
		observed := board.applyActions(actions).Observe()
		observed[gametest.ParseSquare("g1")].Occluded = true
		observed[gametest.ParseSquare("h1")].Occluded = true
		board.now = board.now.Add(time.Second)
		board.logEvents(board.tracker.Observe(board.newInput(observed, true)))
	}
	assert.NotContains(t, board.log, "e1f1")
	board.observeFor(longWait)
	assert.Equal(t, "e1g1 a7a6 a2a3", board.formatMainLine())
}

func TestIdentity_ContradictedUnseenMoveKeepsLaterMovesInferred(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "")
	require.Equal(t, "e2e4? e7e5? g1f3?", board.applyActions("e2e4 e7e5 -g1 Pf3").observeFor(mediumWait))
	assert.Equal(t, "b8c6?", board.applyActions("b8c6").observeFor(mediumWait))
}

func TestIdentity_WeakEvidenceOfBothModelsAddsUp(t *testing.T) {
	for foreignProbability, expected := range map[float64]string{0: "g1f3?", 0.5: "out_of_sync[g1 f3]"} {
		board := newFakeBoard(t, game.StartFEN, "")
		observed := board.applyActions("-g1 Pf3").observeIdentities()
		destination := &observed[gametest.ParseSquare("f3")]
		destination.Probability[game.Knight] = 1e-9
		destination.Identity.Probability = [game.ClassCount]float64{game.Pawn: 0.7, game.Knight: 0.3}
		destination.Identity.Foreign = foreignProbability
		assert.Equal(t, expected, board.feedFrames(observed, longWait))
	}
}
