package tracker

import (
	"slices"

	"boardwatch/game"
	"boardwatch/game/observation"
)

const (
	// pliesPerMove is the number of plies in a full move: one by each side.
	pliesPerMove = 2
	// maxUnseenPlies is the most plies that the search adds to a hypothesis on one frame.
	maxUnseenPlies = 8
	// searchWidth is the most candidates that the search extends at each depth.
	searchWidth = 32
	// maxReplacedPlies is the longest takeback that may be combined with new moves in one transition, and the most
	// new moves.
	maxReplacedPlies = 2
	// longTakebackPlies is the length beyond which a longer takeback is no less probable.
	longTakebackPlies = 6
)

// The prior costs of transitions, in nats.
const (
	firstPlyCost       = 1.0
	additionalPlyCost  = 4.0
	underpromotionCost = 2.0
	takebackBaseCost   = 6.5
	takebackPlyCost    = 1.0
	// unreleasedMoveUndoCost is for undoing a move whose piece was seen on its destination, but never released.
	unreleasedMoveUndoCost = 2.5
)

// expandHypothesis returns the candidates that can follow source: first the identity, then continuations of up to
// maxPlies plies, then takebacks. publishedPly is the length of the published line.
func expandHypothesis(source *hypothesis, costs *observation.EmissionCosts, maxPlies, publishedPly int) []candidate {
	identity := candidate{
		source:    source,
		costs:     costs,
		end:       source.end,
		priorCost: source.cost,
		cost:      source.cost + costs.TotalCost(source.end.Placement()),
	}
	candidates := append([]candidate{identity}, searchContinuations(identity, maxPlies)...)
	identityFitsFrame := identity.cost-source.cost < beamThreshold
	for takeback := identity; takeback.end.Parent() != nil; {
		undoneMove := takeback.end
		takeback.end = undoneMove.Parent()
		takeback.undonePlies++
		takeback.priorCost = computeTakebackPrior(source, takeback.undonePlies, publishedPly)
		isLong := takeback.undonePlies > longTakebackPlies
		if takeback.priorCost > identity.cost+beamThreshold || (isLong && identityFitsFrame) {
			break
		}
		takeback.cost = takeback.priorCost + costs.TotalCost(takeback.end.Placement())
		candidates = append(candidates, takeback)
		candidates = append(candidates, searchReplacements(takeback, undoneMove, publishedPly)...)
	}
	return candidates
}

// computeTakebackPrior returns the cost of source plus the prior cost of undoing its last undonePlies plies.
func computeTakebackPrior(source *hypothesis, undonePlies, publishedPly int) float64 {
	if undonePlies == 1 && source.end.Ply() > publishedPly && !source.isPieceReleased {
		return source.cost + unreleasedMoveUndoCost
	}
	priorCost := source.cost + takebackBaseCost + takebackPlyCost*float64(min(undonePlies, longTakebackPlies))
	if source.isTakebackInProgress {
		// The base cost is charged once, however many segments the takeback spans.
		priorCost -= takebackBaseCost
	}
	return priorCost
}

// searchReplacements returns the candidates in which other moves have already followed takeback. undoneMove is the
// earliest move that takeback undoes.
func searchReplacements(takeback candidate, undoneMove *game.Position, publishedPly int) []candidate {
	to := undoneMove.To()
	if takeback.undonePlies > maxReplacedPlies {
		return nil
	}
	// While a rook's move is unpublished, castling follows from the hypothesis for the published line.
	mayBeCastling := undoneMove.Ply() <= publishedPly && mayCompleteCastling(takeback, undoneMove)
	if !mayHaveLeft(takeback.costs, to, undoneMove.PieceAt(to)) && !mayBeCastling {
		return nil
	}
	// Changing an earlier move while a later one stays on the board is an illegal move, not a takeback.
	return slices.DeleteFunc(searchContinuations(takeback, maxReplacedPlies), func(c candidate) bool {
		repeatsFirstMove := newMoveStep(c.end.AtPly(undoneMove.Ply())) == newMoveStep(undoneMove)
		repeatsLastMove := newMoveStep(c.end) == newMoveStep(takeback.source.end)
		return repeatsFirstMove || repeatsLastMove
	})
}

// mayCompleteCastling reports whether undoneMove, the last move of its line, is the rook's half of castling, and the
// king may have followed.
func mayCompleteCastling(takeback candidate, undoneMove *game.Position) bool {
	if takeback.undonePlies > 1 || undoneMove.MovedPiece().Type() != game.Rook {
		return false
	}
	king, found := undoneMove.FindCompletingKing()
	return found && takeback.costs.OccupancyCostMargin(king, undoneMove.PieceAt(king)) > 0
}

// findBestCandidateFrom returns the best candidate for a game that was last at start, without reference embeddings.
func findBestCandidateFrom(start *game.Position, costs *observation.EmissionCosts) candidate {
	candidates := expandHypothesis(&hypothesis{end: start}, costs, maxPliesBeforeFirstFrame+1, 0)
	return slices.MinFunc(candidates, compareByCost)
}

// continuationSearch is the state of a breadth-first search for the legal lines that follow one candidate.
type continuationSearch struct {
	start    candidate
	bestCost float64
	results  []candidate
}

// searchContinuations returns the plausible candidates that add from 1 to maxPlies plies to start.
func searchContinuations(start candidate, maxPlies int) []candidate {
	search := continuationSearch{start: start, bestCost: start.cost}
	frontier := []candidate{start}
	for depth := 1; depth <= maxPlies; depth++ {
		frontier = search.expandFrontier(frontier, depth)
		if len(frontier) == 0 {
			break
		}
		// Beyond one full move, continue only while there are mismatches that the remaining plies could explain.
		if depth >= pliesPerMove && !canExplainMismatches(&frontier[0], maxPlies-depth) {
			break
		}
	}
	return search.results
}

// expandFrontier adds one ply to each candidate of frontier, and returns the best candidates to extend further.
func (s *continuationSearch) expandFrontier(frontier []candidate, depth int) []candidate {
	var next []candidate
	for i := range frontier {
		parent := &frontier[i]
		for _, move := range parent.end.CachedLegalMoves() {
			if restoresPiece(s.start.end, move) || reversesUnsupportedMove(s.start.source, move) {
				continue
			}
			child := appendMove(parent, move, depth)
			s.bestCost = min(s.bestCost, child.cost)
			if child.cost <= s.bestCost+beamThreshold {
				s.results = append(s.results, child)
			}
			if isExtendable(s.start.costs, move) {
				next = append(next, child)
			}
		}
		if depth > pliesPerMove {
			// Deep lines rarely recur, and their caches would accumulate.
			parent.end.ClearMoveCache()
		}
	}
	// Emission costs are not negative, so the prior cost is a lower bound for every extension.
	next = slices.DeleteFunc(next, func(c candidate) bool {
		return c.priorCost+additionalPlyCost > s.bestCost+beamThreshold
	})
	slices.SortFunc(next, compareByCost)
	return next[:min(len(next), searchWidth)]
}

// appendMove returns parent extended by move, which is added ply number depth. It updates the costs incrementally.
func appendMove(parent *candidate, move *game.Position, depth int) candidate {
	moveCost := additionalPlyCost
	if depth == 1 {
		moveCost = firstPlyCost
	}
	if move.IsPromotion() && move.PieceAt(move.To()).Type() != game.Queen {
		moveCost += underpromotionCost
	}
	child := *parent
	child.end = move
	child.addedPlies = depth
	child.priorCost += moveCost
	child.cost += moveCost
	for _, square := range move.ChangedSquares() {
		squareCosts := &parent.costs.Cost[square]
		child.cost += squareCosts[move.PieceAt(square)] - squareCosts[parent.end.PieceAt(square)]
	}
	return child
}

// isExtendable reports whether the moved piece or the captured piece may have left its square. Extending only such
// moves keeps the search small.
func isExtendable(costs *observation.EmissionCosts, move *game.Position) bool {
	captured := move.Parent().PieceAt(move.To())
	return mayHaveLeft(costs, move.From(), move.MovedPiece()) ||
		(captured != game.Empty && costs.OccupancyCostMargin(move.To(), captured) > 0)
}

// canExplainMismatches reports whether c has mismatched squares, and few enough for remainingPlies to change them all.
func canExplainMismatches(c *candidate, remainingPlies int) bool {
	const (
		squaresPerPly        = 2
		castlingExtraSquares = 4 // the rooks of both sides
	)
	mismatchCount := len(c.findMismatches())
	return mismatchCount > 0 && mismatchCount <= squaresPerPly*remainingPlies+castlingExtraSquares
}

// restoresPiece reports whether move returns a piece, without a capture, to its square in start. Such a round trip
// leaves no evidence, so it could make any line legal.
func restoresPiece(start, move *game.Position) bool {
	return start.PieceAt(move.From()) == game.Empty &&
		start.PieceAt(move.To()) == move.MovedPiece() &&
		move.Parent().PieceAt(move.To()) == game.Empty
}

// reversesUnsupportedMove is like restoresPiece, for a piece whose departure an earlier segment only assumed.
func reversesUnsupportedMove(source *hypothesis, move *game.Position) bool {
	return slices.ContainsFunc(source.unsupportedMoves, func(departure *game.Position) bool {
		return move.Ply()-departure.Ply() <= maxUnseenPlies &&
			departure.From() == move.To() &&
			departure.MovedPiece() == move.MovedPiece()
	})
}
