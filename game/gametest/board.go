// Package gametest generates synthetic observations, and parses literals, for tests.
package gametest

import (
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"boardwatch/game"
	"boardwatch/game/observation"
)

// Positions that several packages' tests use.
const (
	CastlingFEN  = "r3k2r/pppq1ppp/2n2n2/8/8/2N2N2/PPPQ1PPP/R3K2R w KQkq - 0 1"
	PromotionFEN = "8/4P3/8/k7/8/8/6PP/7K w - - 0 1"
)

// Board is a physical board under a model that makes only the configured errors.
type Board struct {
	Pieces          game.Placement
	OccludedSquares []game.Square
	// Misclassified gives the class that the model favours on a square, in place of its piece.
	Misclassified map[game.Square]game.Piece
	// EmbeddingOffsets changes the embedding of the piece on each square, as putting it down again does.
	EmbeddingOffsets [game.SquareCount]float32
}

// ApplyActions changes the pieces: "e2e4" moves one, "-e2" removes one, and "Qe8" adds one.
func (b *Board) ApplyActions(actions string) *Board {
	for action := range strings.FieldsSeq(actions) {
		switch {
		case action[0] == '-':
			b.Pieces[ParseSquare(action[1:])] = game.Empty
		case len(action) == len("Qe8"):
			b.Pieces[ParseSquare(action[1:])] = ParsePiece(action[:1])
		default:
			from, to := ParseSquare(action[:2]), ParseSquare(action[2:])
			b.Pieces[to], b.Pieces[from] = b.Pieces[from], game.Empty
			b.EmbeddingOffsets[to] = 1 - b.EmbeddingOffsets[to]
		}
	}
	return b
}

// Occlude replaces OccludedSquares with the named squares.
func (b *Board) Occlude(names ...string) *Board {
	b.OccludedSquares = nil
	for _, name := range names {
		b.OccludedSquares = append(b.OccludedSquares, ParseSquare(name))
	}
	return b
}

// Observe returns a new observation of the board.
func (b *Board) Observe() *observation.Observation {
	const errorWeight, truthWeight = 0.95, 0.05
	observed := ObservePlacement(b.Pieces)
	for square, piece := range b.Misclassified {
		wrong, correct := NewProbabilities(piece), NewProbabilities(b.Pieces[square])
		for class := range wrong {
			observed[square].Probability[class] = errorWeight*wrong[class] + truthWeight*correct[class]
		}
	}
	for square := range game.Square(game.SquareCount) {
		if b.Pieces[square] != game.Empty {
			observed[square].Embedding[game.Empty] = b.EmbeddingOffsets[square]
		}
		isAdjacent := func(occluded game.Square) bool { return occluded.KingDistance(square) <= 1 }
		observed[square].NearOccluder = slices.ContainsFunc(b.OccludedSquares, isAdjacent)
	}
	for _, square := range b.OccludedSquares {
		observed[square].Occluded = true
		observed[square].Probability = NewProbabilities(game.Queen) // arbitrary, and must be ignored
	}
	return observed
}

// ObservePlacement returns an error-free observation of placement, with a one-hot embedding for each class.
func ObservePlacement(placement game.Placement) *observation.Observation {
	const embeddingScale = 3.5
	observed := new(observation.Observation)
	for square, piece := range placement {
		observed[square].Probability = NewProbabilities(piece)
		observed[square].Embedding = make([]float32, game.ClassCount)
		observed[square].Embedding[piece] = embeddingScale
	}
	return observed
}

// NewProbabilities returns a distribution in which piece is nearly certain.
func NewProbabilities(piece game.Piece) [game.ClassCount]float64 {
	const otherProbability = 1e-5
	var probabilities [game.ClassCount]float64
	for other := range probabilities {
		probabilities[other] = otherProbability
	}
	probabilities[piece] = 1 - (game.ClassCount-1)*otherProbability
	return probabilities
}

// ParseSquare returns the square with a valid algebraic name.
func ParseSquare(name string) game.Square { return game.NewSquare(int(name[0]-'a'), int(name[1]-'1')) }

// ParsePiece returns the piece with a FEN letter. It panics on any other text.
func ParsePiece(letter string) game.Piece {
	var piece game.Piece
	if err := piece.UnmarshalText([]byte(letter)); err != nil {
		panic(err)
	}
	return piece
}

// MustParseFEN parses fen, or fails the test.
func MustParseFEN(t require.TestingT, fen string) *game.Position {
	position, err := game.ParseFEN(fen)
	require.NoError(t, err)
	return position
}

// MustParsePlacement parses text, or fails the test.
func MustParsePlacement(t require.TestingT, text string) game.Placement {
	placement, err := game.ParsePlacement(text)
	require.NoError(t, err)
	return placement
}

// MustPlayMoves returns the position after the space-separated moves from fen, or fails the test.
func MustPlayMoves(t require.TestingT, fen, moves string) *game.Position {
	position, err := MustParseFEN(t, fen).PlayMoves(strings.Fields(moves))
	require.NoError(t, err)
	return position
}
