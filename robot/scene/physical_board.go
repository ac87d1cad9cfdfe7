package scene

import (
	"cmp"
	"slices"

	"boardwatch/game"
	"boardwatch/game/observation"
)

// PhysicalBoard holds the pieces as they stand on the board, whether or not they form a position of the game. The
// zero value is an empty board.
type PhysicalBoard struct {
	Placement game.Placement
	// Bases holds the base point of the piece on each square.
	Bases [game.SquareCount]game.BoardPoint
	// ToppledSquares are the squares on which a toppled piece lies.
	ToppledSquares []game.Square
	// UncertainSquares are the squares whose piece type is inferred with low confidence.
	UncertainSquares []game.Square
	// Observation is the models' output from which Placement was last determined, or nil.
	Observation *observation.Observation

	references observation.ReferenceEmbeddings
}

// pieceCounts is indexed by game.Piece.
type pieceCounts [game.ClassCount]int

// SetPlacement sets the placement, and assumes that observed shows it.
func (b *PhysicalBoard) SetPlacement(observed *observation.Observation, placement game.Placement) {
	costs := observation.ComputeEmissionCosts(observed)
	b.Observation = observed
	b.Placement = placement
	b.UncertainSquares = nil
	b.references = *b.references.WithPlacement(costs, placement, observation.StrongMismatchMargin)
}

// Update infers the placement from observed and the previous placement. hints are placements that observed may show,
// such as the game's or a plan's. A hint is used whole only if it matches observed better than the previous placement.
func (b *PhysicalBoard) Update(observed *observation.Observation, hints ...game.Placement) {
	costs := observation.ComputeEmissionCosts(observed).WithChangeCosts(&b.references)
	b.Observation = observed
	candidates := append([]game.Placement{b.Placement}, hints...)
	best, found := findBestMatch(costs, candidates)
	if !found {
		b.reconstructPlacement(costs, candidates)
	} else if best != b.Placement {
		b.Placement = best
		b.UncertainSquares = nil
	}
	b.correctPieceTypes(countAvailablePieces(candidates))
	b.references = *b.references.WithPlacement(costs, b.Placement, 0)
}

// correctPieceTypes adopts the types that the piece model found where it contradicts Placement, so that a plan can
// repair exchanged pieces. It changes nothing if that needs more of a piece than is available, which suggests a
// misclassification.
func (b *PhysicalBoard) correctPieceTypes(available pieceCounts) {
	corrected := b.Placement
	for square := range game.Square(game.SquareCount) {
		if verdict, found := b.VerifySquare(square); verdict == Contradicted && found != game.Empty {
			corrected[square] = found
		}
	}
	for piece := game.Empty + 1; piece < game.ClassCount; piece++ {
		if corrected.Count(piece) > available[piece] {
			return
		}
	}
	b.Placement = corrected
}

// findBestMatch returns the first of the cheapest candidates that no square contradicts.
func findBestMatch(costs *observation.EmissionCosts, candidates []game.Placement) (best game.Placement, found bool) {
	for _, candidate := range candidates {
		if costs.Matches(candidate) && (!found || costs.TotalCost(candidate) < costs.TotalCost(best)) {
			best = candidate
			found = true
		}
	}
	return best, found
}

// reconstructPlacement takes each square from the candidate that fits it best. A piece that fits no candidate is
// identified among the pieces that are missing elsewhere.
func (b *PhysicalBoard) reconstructPlacement(costs *observation.EmissionCosts, candidates []game.Placement) {
	const minEmbeddingChange = 0.2
	previous := b.Placement
	available := countAvailablePieces(candidates)
	for square := range game.Square(game.SquareCount) {
		squareCosts := &costs.Cost[square]
		for _, candidate := range candidates {
			if squareCosts[candidate[square]]+observation.UnchangedMargin < squareCosts[b.Placement[square]] {
				b.Placement[square] = candidate[square]
			}
		}
	}

	contradicted := b.clearSquares(costs, func(square game.Square, piece game.Piece) bool {
		return costs.OccupancyCostMargin(square, piece) > observation.MismatchMargin
	})
	// A surplus of one piece means that a square has changed its piece but not its side.
	remaining := b.Placement
	surplus := b.clearSquares(costs, func(square game.Square, piece game.Piece) bool {
		return piece != game.Empty &&
			remaining.Count(piece) > available[piece] &&
			costs.EmbeddingChange[square] > minEmbeddingChange
	})

	b.UncertainSquares = slices.DeleteFunc(b.UncertainSquares, func(square game.Square) bool {
		return b.Placement[square] != previous[square]
	})
	b.identifyPieces(slices.Concat(contradicted, surplus), costs, &available)
}

// countAvailablePieces returns the largest count of each piece in any of placements.
func countAvailablePieces(placements []game.Placement) pieceCounts {
	var counts pieceCounts
	for piece := range game.Piece(game.ClassCount) {
		for _, placement := range placements {
			counts[piece] = max(counts[piece], placement.Count(piece))
		}
	}
	return counts
}

// clearSquares empties each square for which isWrong is true, and returns those of them that appear to be occupied.
func (b *PhysicalBoard) clearSquares(
	costs *observation.EmissionCosts, isWrong func(game.Square, game.Piece) bool,
) []game.Square {
	var occupied []game.Square
	for square := range game.Square(game.SquareCount) {
		if !isWrong(square, b.Placement[square]) {
			continue
		}
		b.Placement[square] = game.Empty
		if costs.MostLikelySide(square) != game.NoSide {
			occupied = append(occupied, square)
		}
	}
	return occupied
}

// identifyPieces puts a piece on each of squares. It assigns the most confident one first, which leaves fewer
// available pieces for the others.
func (b *PhysicalBoard) identifyPieces(
	squares []game.Square, costs *observation.EmissionCosts, available *pieceCounts,
) {
	const minConfidentProbability = 0.8
	compareByProbability := func(first, second game.Square) int {
		_, firstProbability := b.findMostLikelyPiece(first, costs, available)
		_, secondProbability := b.findMostLikelyPiece(second, costs, available)
		return cmp.Compare(firstProbability, secondProbability)
	}
	for len(squares) > 0 {
		square := slices.MaxFunc(squares, compareByProbability)
		piece, probability := b.findMostLikelyPiece(square, costs, available)
		b.Placement[square] = piece
		if probability < minConfidentProbability {
			b.UncertainSquares = append(b.UncertainSquares, square)
		}
		squares = slices.DeleteFunc(squares, func(other game.Square) bool { return other == square })
	}
}

// findMostLikelyPiece returns the best piece of the side that occupies square, and its posterior probability. A piece
// whose available count is already on the board has a very low prior.
func (b *PhysicalBoard) findMostLikelyPiece(
	square game.Square, costs *observation.EmissionCosts, available *pieceCounts,
) (best game.Piece, probability float64) {
	const (
		smoothing         = 0.01
		unavailableWeight = 0.0002
	)
	side := costs.MostLikelySide(square)
	var weights [game.ClassCount]float64
	total := 0.0
	for piece := range game.Piece(game.ClassCount) {
		if piece.Side() != side {
			continue
		}
		weights[piece] = costs.Observation[square].Probability[piece] + smoothing
		if b.Placement.Count(piece) >= available[piece] {
			weights[piece] *= unavailableWeight
		}
		total += weights[piece]
	}
	best = game.Piece(slices.Index(weights[:], slices.Max(weights[:])))
	return best, weights[best] / total
}
