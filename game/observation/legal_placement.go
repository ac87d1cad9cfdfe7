package observation

import (
	"container/heap"
	"errors"
	"math"

	"boardwatch/game"
)

// ErrNoLegalPlacement means that no legal placement is consistent with an observation.
var ErrNoLegalPlacement = errors.New("the pieces seen make no legal position")

const (
	// minOccupancyProbability lets the search change a piece's type or resolve an uncertain square, but not add or
	// remove a piece against strong evidence.
	minOccupancyProbability = 0.005
	// minClassProbability keeps every cost finite.
	minClassProbability = 1e-9
	maxSearchSteps      = 50_000
	// promotionCost is the prior cost, in nats, of each piece that only a promotion explains.
	promotionCost = 3.0
)

// MostLikelyLegalPlacement returns the most probable placement that satisfies game.Placement.IsLegal, with a prior
// against promotions. It returns ErrNoLegalPlacement if a bounded branch-and-bound search finds none.
func (o *Observation) MostLikelyLegalPlacement() (game.Placement, error) {
	costs, root := o.newSearchRoot()
	queue := searchQueue{root}
	var best game.Placement
	bestCost := math.Inf(1)
	// The search is best-first. A node's cost is a lower bound, so one that reaches bestCost cannot improve on it.
	for step := 0; len(queue) > 0 && queue[0].cost < bestCost && step < maxSearchSteps; step++ {
		node := heap.Pop(&queue).(*searchNode)
		legality := node.placement.CheckLegality()
		totalCost := node.cost + promotionCost*float64(legality.PromotionCount)
		if legality.IsLegal && totalCost < bestCost {
			best = node.placement
			bestCost = totalCost
		}
		// One of the constraints must hold. Each branch excludes the earlier ones, so the branches are disjoint.
		for _, constraint := range legality.Constraints {
			branch := *node
			if branch.restrictSquare(constraint.Square, constraint.Pieces, costs) {
				heap.Push(&queue, &branch)
			}
			if !node.restrictSquare(constraint.Square, ^constraint.Pieces, costs) {
				break
			}
		}
	}
	if math.IsInf(bestCost, 1) {
		return best, ErrNoLegalPlacement
	}
	return best, nil
}

// newSearchRoot returns the negative log probability of each piece on each square, and the unconstrained node.
func (o *Observation) newSearchRoot() (*CostTable, *searchNode) {
	costs := new(CostTable)
	root := new(searchNode)
	for square := range game.Square(game.SquareCount) {
		for piece := range game.Piece(game.ClassCount) {
			costs[square][piece] = -math.Log(max(o[square].Probability[piece], minClassProbability))
			occupancyProbability := o[square].Probability[game.Empty]
			if piece != game.Empty {
				occupancyProbability = 1 - occupancyProbability
			}
			isBackRankPawn := piece.Type() == game.Pawn && square.IsOnBackRank()
			if occupancyProbability >= minOccupancyProbability && !isBackRankPawn {
				root.allowed[square] = root.allowed[square].With(piece)
			}
		}
		root.restrictSquare(square, game.AllPieces, costs)
	}
	return costs, root
}

// searchNode holds the pieces that are still allowed on each square, and the cheapest placement of them.
type searchNode struct {
	allowed   [game.SquareCount]game.PieceSet
	placement game.Placement
	cost      float64
}

// restrictSquare intersects the pieces allowed on square with pieces, and updates the placement and its cost. It
// reports whether any piece remains allowed.
func (n *searchNode) restrictSquare(square game.Square, pieces game.PieceSet, costs *CostTable) bool {
	n.allowed[square] &= pieces
	previousCost := costs[square][n.placement[square]]
	lowestCost := math.Inf(1)
	for piece := range game.Piece(game.ClassCount) {
		if n.allowed[square].Contains(piece) && costs[square][piece] < lowestCost {
			n.placement[square] = piece
			lowestCost = costs[square][piece]
		}
	}
	n.cost += lowestCost - previousCost
	return n.allowed[square] != 0
}

// searchQueue implements heap.Interface as a min-heap by cost.
type searchQueue []*searchNode

func (q searchQueue) Len() int           { return len(q) }
func (q searchQueue) Less(i, j int) bool { return q[i].cost < q[j].cost }
func (q searchQueue) Swap(i, j int)      { q[i], q[j] = q[j], q[i] }
func (q *searchQueue) Push(node any)     { *q = append(*q, node.(*searchNode)) }

func (q *searchQueue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
