package tracker

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"boardwatch/game"
	"boardwatch/game/gametest"
	"boardwatch/game/record"
)

// noisyBoard adds noise to every frame, confuses piece types, and corrupts occasional frames.
type noisyBoard struct {
	*fakeBoard
	random *rand.Rand
}

func newNoisyBoard(t *rapid.T, fen string) noisyBoard {
	return noisyBoard{
		fakeBoard: newFakeBoard(t, fen, ""),
		random:    rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "noise"), 0)),
	}
}

func (board noisyBoard) feedNoisyFrames(duration time.Duration) {
	isCorrupt := false
	for end := board.now.Add(duration); board.now.Before(end); board.now = board.now.Add(frameInterval) {
		observed := board.Observe()
		for s := range observed {
			var scores [game.ClassCount]float64
			for piece := range game.Piece(game.ClassCount) {
				scores[piece] = board.random.NormFloat64()
				if piece.Side() == board.Pieces[s].Side() {
					scores[piece] += 7 + math.Max(math.Log(observed[s].Probability[piece]), -2)
				}
			}
			observed[s].SetLogits(scores)
			observed[s].Embedding[board.random.IntN(game.ClassCount)] += float32(0.4 * board.random.NormFloat64())
		}
		isCorrupt = !isCorrupt && board.random.IntN(20) == 0
		if isCorrupt {
			observed[board.random.IntN(64)].Probability =
				gametest.NewProbabilities(game.Piece(board.random.IntN(game.ClassCount)))
			for s := range observed { // and the hand is missed
				observed[s].Occluded, observed[s].NearOccluder = false, false
			}
		}
		board.logEvents(board.tracker.Observe(board.newInput(observed, false)))
	}
}

func (board noisyBoard) pickRandomMove(p *game.Position) *game.Position {
	return p.CachedLegalMoves()[board.random.IntN(len(p.CachedLegalMoves()))]
}

// makeMove makes a move square by square, in any order, with the hand on each in turn.
func (board noisyBoard) makeMove(move *game.Position) {
	for _, i := range board.random.Perm(len(move.ChangedSquares())) {
		board.Pieces[move.ChangedSquares()[i]] = game.Empty
		board.OccludedSquares = []game.Square{move.ChangedSquares()[i]}
		board.feedNoisyFrames(shortWait)
	}
	board.Pieces = move.Placement()
	board.OccludedSquares = []game.Square{move.To()}
	board.EmbeddingOffsets[move.To()] = 1.2 - board.EmbeddingOffsets[move.To()]
	board.feedNoisyFrames(2 * frameInterval)
	board.OccludedSquares = nil
}

// disturbBoard may disturb the board, and then restores p.
func (board noisyBoard) disturbBoard(p *game.Position) {
	other := board.pickRandomMove(p)
	switch board.random.IntN(10) {
	case 0: // a piece is slid to another square, with the fingers still on it
		board.Pieces = other.Placement()
		board.OccludedSquares = []game.Square{other.To() ^ 1}
	case 1: // held in the air
		board.Pieces[other.From()] = game.Empty
		board.OccludedSquares = []game.Square{game.Square(board.random.IntN(64))}
	case 2: // knocked off the board
		board.Pieces[other.From()] = game.Empty
	case 3: // a hand rests
		first := game.Square(board.random.IntN(48))
		board.OccludedSquares = []game.Square{first, first + 8, first + 16}
	default:
		return
	}
	board.feedNoisyFrames(time.Duration(board.random.IntN(3000)) * time.Millisecond)
	board.Pieces = p.Placement()
	board.OccludedSquares = []game.Square{other.From()}
	board.feedNoisyFrames(shortWait)
	board.OccludedSquares = nil
}

func TestProperty_NoisyGamesWithDisturbancesAreFollowedWithNoWrongMove(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		fen := rapid.SampledFrom([]string{game.StartFEN, gametest.CastlingFEN, endgameFEN}).Draw(t, "start")
		board, truth := newNoisyBoard(t, fen), gametest.MustParseFEN(t, fen)
		for truth.Ply() < 16 && truth.Outcome() == (game.Outcome{}) {
			board.disturbBoard(truth)
			next := board.pickRandomMove(truth)
			if next.IsPromotion() {
				break // the piece is a guess
			}
			truth = next
			board.makeMove(truth)
			if board.random.IntN(4) > 0 { // else the reply comes at once
				board.feedNoisyFrames(2 * shortWait)
			}
		}
		board.feedNoisyFrames(longWait)
		require.Equal(t, truth.Moves(), board.tracker.Position().Moves(), board.describeAllEvents())
		for _, event := range board.events {
			require.NotEqual(t, record.Illegal, event.Type)
			if event.Type == record.Moved && event.InferenceReason == "" {
				require.Equal(t, truth.AtPly(event.Position.Ply()).FEN(), event.Position.FEN())
			}
		}
	})
}

func TestProperty_ClearingUpAddsNoMoves(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		board := newNoisyBoard(t, game.StartFEN)
		truth := game.StartPosition()
		for truth.Ply() < 20 && truth.Outcome() == (game.Outcome{}) {
			truth = board.pickRandomMove(truth)
			board.Pieces = truth.Placement()
			for board.tracker.Position().Ply() < truth.Ply() {
				require.NotEmpty(t, board.observeFor(shortWait)+board.observeFor(castlingRookHold+longWait))
			}
		}
		played, start := board.tracker.Record(), game.StartPosition().Placement()
		for _, s := range board.random.Perm(64) {
			if board.Pieces[s] != game.Empty {
				board.Pieces[s] = game.Empty
				board.observeFor(time.Duration(board.random.IntN(3)) * 600 * time.Millisecond)
			}
		}
		for _, s := range board.random.Perm(64) {
			board.Pieces[s] = start[s]
			if start[s] != game.Empty {
				board.observeFor(shortWait)
			}
		}
		require.Equal(t, truth.Moves(), played.MainLine().Moves(), board.describeAllEvents())
		require.NotSame(t, played, board.tracker.Record())
		require.Zero(t, board.tracker.Position().Ply())
		require.False(t, slices.ContainsFunc(board.events, func(event record.Event) bool {
			return event.Type == record.Illegal || event.IsContinuation
		}))
	})
}

// describeAllEvents describes every event so far.
func (board noisyBoard) describeAllEvents() string {
	events := board.events
	board.log, board.events = nil, nil
	board.logEvents(events)
	return strings.Join(board.log, " ")
}
