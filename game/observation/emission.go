package observation

import (
	"math"
	"slices"

	"boardwatch/game"
)

// Costs are negative log probabilities, in nats. They are capped, because the model is sometimes confident and wrong.
const (
	maxOccupancyCost = 7.0
	// maxHiddenOccupancyCost is the cap for a square whose PieceOcclusionRatio is 1.
	maxHiddenOccupancyCost = 1.5
	// The model is much less accurate on piece types than on occupancy, so their cost has a lower cap and weight.
	maxPieceTypeCost = 4.5
	pieceTypeWeight  = 0.33
	// minSideProbability prevents a division by zero.
	minSideProbability = 1e-12

	// At an embedding distance of changeThreshold, a square is as likely changed as unchanged. changeSlope converts
	// the difference from it to log odds.
	changeThreshold = 0.55
	changeSlope     = 12.0
	// Rotating or adjusting a piece changes its embedding, which cannot happen to an empty square.
	maxChangedPieceCost = 3.0
	maxChangedEmptyCost = 5.0
)

const (
	// MismatchMargin is the OccupancyCostMargin above which a square contradicts a piece.
	MismatchMargin = 2.5
	// StrongMismatchMargin is the OccupancyCostMargin above which a mismatch is not treated as a misclassification.
	StrongMismatchMargin = 5.0
	// UnchangedMargin is the largest cost margin that an unchanged embedding gives to the reference piece.
	UnchangedMargin = 1.5
	// UnknownChange is the EmbeddingChange of a square that is occluded or has no reference.
	UnknownChange = changeThreshold
)

// CostTable is indexed by game.Square and then by game.Piece.
type CostTable [game.SquareCount][game.ClassCount]float64

// EmissionCosts holds the cost of each piece on each square under one observation.
type EmissionCosts struct {
	Observation *Observation
	// Unoccluded means that no square of Observation is occluded.
	Unoccluded bool
	// Cost is zero for the cheapest piece of each square, and for every piece on an occluded square.
	Cost CostTable
	// EmbeddingChange is the distance of each square's embedding from its reference, or UnknownChange.
	EmbeddingChange [game.SquareCount]float64
}

// ComputeOccupancyCost returns the capped cost of an occupancy with the given probability.
func ComputeOccupancyCost(probability float64) float64 {
	return min(-math.Log(probability), maxOccupancyCost)
}

// ComputeEmissionCosts returns the costs that follow from the class probabilities of o alone.
func ComputeEmissionCosts(o *Observation) *EmissionCosts {
	costs := &EmissionCosts{Observation: o, Unoccluded: true}
	for square := range o {
		costs.EmbeddingChange[square] = UnknownChange
		if o[square].Occluded {
			costs.Unoccluded = false
			continue
		}
		costs.Cost[square] = o[square].computeClassCosts()
	}
	return costs
}

func (s *SquareObservation) computeClassCosts() [game.ClassCount]float64 {
	sideProbabilities := s.SideProbabilities()
	costLimit := maxOccupancyCost + s.PieceOcclusionRatio*(maxHiddenOccupancyCost-maxOccupancyCost)
	var occupancyCosts [game.SideCount]float64
	for side, probability := range sideProbabilities {
		occupancyCosts[side] = min(ComputeOccupancyCost(probability), costLimit)
	}
	var costs [game.ClassCount]float64
	for piece := range game.Piece(game.ClassCount) {
		costs[piece] = occupancyCosts[piece.Side()]
		if piece != game.Empty {
			typeProbability := s.Probability[piece] / max(sideProbabilities[piece.Side()], minSideProbability)
			costs[piece] += pieceTypeWeight * min(-math.Log(typeProbability), maxPieceTypeCost)
		}
	}
	subtractMinimum(&costs)
	return costs
}

// WithChangeCosts returns a copy of c that includes the costs of each embedding's distance from references.
func (c *EmissionCosts) WithChangeCosts(references *ReferenceEmbeddings) *EmissionCosts {
	result := *c
	result.EmbeddingChange = references.computeChanges(c.Observation)
	for square := range game.Square(game.SquareCount) {
		observed := &c.Observation[square]
		reference := &references[square]
		if observed.Occluded || reference.Embedding == nil {
			continue
		}
		occlusionRatio := max(reference.PieceOcclusionRatio, observed.PieceOcclusionRatio)
		addChangeCost(&result.Cost[square], reference.Piece, result.EmbeddingChange[square], occlusionRatio)
		subtractMinimum(&result.Cost[square])
	}
	return &result
}

// addChangeCost favours referencePiece if the embedding change is small, and every other piece if it is large.
func addChangeCost(costs *[game.ClassCount]float64, referencePiece game.Piece, change, occlusionRatio float64) {
	changeLogOdds := changeSlope * (change - changeThreshold)
	switch {
	case changeLogOdds < 0:
		// The penalty overrides a misclassification by only a small margin, because the embedding of a square that
		// other pieces hide does not change when its content does.
		penalty := min(-changeLogOdds, costs[referencePiece]+UnchangedMargin)
		for piece := range game.Piece(game.ClassCount) {
			if piece != referencePiece {
				costs[piece] += penalty
			}
		}
	case referencePiece == game.Empty:
		// On a hidden square, the change may come from the piece in front.
		costs[referencePiece] += min(changeLogOdds, maxChangedEmptyCost*(1-occlusionRatio))
	default:
		costs[referencePiece] += min(changeLogOdds, maxChangedPieceCost*(1-occlusionRatio))
	}
}

func subtractMinimum(costs *[game.ClassCount]float64) {
	minimum := slices.Min(costs[:])
	for piece := range costs {
		costs[piece] -= minimum
	}
}

// TotalCost returns the sum of the costs of placement over all squares.
func (c *EmissionCosts) TotalCost(placement game.Placement) float64 {
	sum := 0.0
	for square, piece := range placement {
		sum += c.Cost[square][piece]
	}
	return sum
}

// OccupancyCostMargin returns the cost of piece on square, minus that of the cheapest piece of another side (Empty
// included). A positive value is evidence against piece.
func (c *EmissionCosts) OccupancyCostMargin(square game.Square, piece game.Piece) float64 {
	lowestCost := math.Inf(1)
	for other := range game.Piece(game.ClassCount) {
		if other.Side() != piece.Side() {
			lowestCost = min(lowestCost, c.Cost[square][other])
		}
	}
	return c.Cost[square][piece] - lowestCost
}

// MostLikelySide returns the side of the cheapest piece on square.
func (c *EmissionCosts) MostLikelySide(square game.Square) game.Side {
	return game.Piece(slices.Index(c.Cost[square][:], 0)).Side()
}

// FindMismatchedSquares returns the squares whose OccupancyCostMargin for placement exceeds margin. It skips squares
// near an occluder.
func (c *EmissionCosts) FindMismatchedSquares(placement game.Placement, margin float64) []game.Square {
	var squares []game.Square
	for square := range game.Square(game.SquareCount) {
		piece := placement[square]
		if c.Cost[square][piece] > margin &&
			!c.Observation[square].NearOccluder &&
			c.OccupancyCostMargin(square, piece) > margin {
			squares = append(squares, square)
		}
	}
	return squares
}

// Matches reports whether no square contradicts placement by more than MismatchMargin.
func (c *EmissionCosts) Matches(placement game.Placement) bool {
	return len(c.FindMismatchedSquares(placement, MismatchMargin)) == 0
}
