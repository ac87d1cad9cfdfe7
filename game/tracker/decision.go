package tracker

import (
	"cmp"
	"math"
	"slices"
	"time"

	"boardwatch/game"
	"boardwatch/game/observation"
	"boardwatch/game/record"
)

// A hold is how long a step must remain the best one before it is published.
const (
	// stableHold is for a certain move in unoccluded video. It is just under two frames at 20 frames a second.
	stableHold = 90 * time.Millisecond
	// unclearHold is for an inferred move in an unoccluded frame. It leaves time to run the second model.
	unclearHold = 300 * time.Millisecond
	// occludedHold is for a certain move while a hand is elsewhere over the board.
	occludedHold = 500 * time.Millisecond
	// uncertainHold is for an inferred move in an occluded frame, and for a takeback.
	uncertainHold = time.Second
	// partialMoveHold is for a move that may be half of another action, or whose piece may not be released.
	partialMoveHold = 2 * time.Second
	// castlingRookHold is for a rook move that may be the first half of castling.
	castlingRookHold = 6 * time.Second
)

const (
	// seenMargin is the cost margin over all competing candidates from which a step is published as seen.
	seenMargin = 7.0
	// inferredMargin is the cost margin from which a step is published as inferred.
	inferredMargin = 2.5
	// minSeenSupport is the margin by which each square of a seen move must favour its new piece over its old one.
	minSeenSupport = 1.0
	// maxDecisionLagPlies is the number of unpublished plies after which the first will get no more evidence.
	maxDecisionLagPlies = 3
	// maxToleratedMismatches is the most squares that may contradict a candidate that explains a frame.
	maxToleratedMismatches = 1
	// maxLongLineEmissionCost bounds the emission cost of a candidate that adds more than one full move, because
	// enough plies can roughly fit any frame, even a corrupt one.
	maxLongLineEmissionCost = 12.0
)

// publishDecision says whether and when the first step of the best candidate may be published. The zero value
// withholds it.
type publishDecision struct {
	allowed bool
	reason  record.InferenceReason
	hold    time.Duration
	// awaitsIdentity means that the piece model has yet to check the piece that arrived.
	awaitsIdentity bool
	// hasIdentity means that it has checked every piece that arrived.
	hasIdentity bool
	// mayBeCastling means that the move is a rook's, and that its king may yet follow.
	mayBeCastling bool
}

// markInferred sets the inference reason, and raises the hold to at least minHold.
func (d *publishDecision) markInferred(reason record.InferenceReason, minHold time.Duration) {
	d.reason = reason
	d.hold = max(d.hold, minHold)
}

// isCertain reports whether the step may be published as seen.
func (d *publishDecision) isCertain() bool { return d.allowed && d.reason == "" }

// runnerUpSummary compares the best candidate with the candidates that have another first step.
type runnerUpSummary struct {
	// costMargin is the margin over the best of them that ends in another placement and lacks that step.
	costMargin float64

	// Each flag means that one of them has nearly the same cost, and:

	// hasOtherOrder: it reaches the same position at the same ply.
	hasOtherOrder bool
	// hasOtherLength: it reaches the same position at another ply.
	hasOtherLength bool
	// hasOtherSideToMove: it reaches the same placement with the other side to move.
	hasOtherSideToMove bool
	// hasOtherHistory: it contains the same move, after changing a published inferred move.
	hasOtherHistory bool
}

func compareWithRunnersUp(ranked []candidate) runnerUpSummary {
	// One more ply can nearly always be inserted, so such a line competes only if some evidence offsets its prior.
	const otherSideToMoveMargin = additionalPlyCost - 0.5
	best := &ranked[0]
	bestStep := best.firstStep()
	summary := runnerUpSummary{costMargin: math.Inf(1)}
	for i := range ranked {
		other := &ranked[i]
		if other.firstStep() == bestStep {
			continue
		}
		margin := other.cost - best.cost
		isClose := margin < seenMargin
		isSamePlacement := other.end.Placement() == best.end.Placement()
		switch {
		case isSamePlacement && other.end.SideToMove() != best.end.SideToMove():
			summary.hasOtherSideToMove = summary.hasOtherSideToMove || margin < otherSideToMoveMargin
		case isSamePlacement && other.end.Ply() == best.end.Ply():
			summary.hasOtherOrder = summary.hasOtherOrder || isClose
		case isSamePlacement:
			summary.hasOtherLength = summary.hasOtherLength || isClose
		case other.contradictsPublishedLine() && containsMove(other.unpublishedMoves(), bestStep):
			summary.hasOtherHistory = summary.hasOtherHistory || isClose
		default:
			summary.costMargin = margin
			return summary
		}
	}
	return summary
}

// computeConfidence returns the probability of the placement of position against the best other placement.
func computeConfidence(position *game.Position, ranked []candidate) float64 {
	findLowestCost := func(isSamePlacement bool) float64 {
		for i := range ranked {
			if (ranked[i].end.Placement() == position.Placement()) == isSamePlacement {
				return ranked[i].cost
			}
		}
		// Every such candidate was pruned.
		return ranked[0].cost + 2*beamThreshold
	}
	return 1 / (1 + math.Exp(findLowestCost(true)-findLowestCost(false)))
}

// decidePublication decides on the first step of ranked[0], from the candidates of one frame alone.
func decidePublication(published *game.Position, ranked []candidate) publishDecision {
	best := &ranked[0]
	unoccluded := best.costs.Unoccluded
	mismatchCount := len(best.findMismatches())
	if best.isPublishedLine() || mismatchCount > maxToleratedMismatches {
		return publishDecision{}
	}
	if best.addedPlies > pliesPerMove && best.cost-best.priorCost > maxLongLineEmissionCost {
		return publishDecision{}
	}
	matchesFrame := mismatchCount == 0
	runnersUp := compareWithRunnersUp(ranked)
	isOverdue := best.unpublishedPlies > maxDecisionLagPlies &&
		(unoccluded || best.unpublishedPlies-best.addedPlies > maxDecisionLagPlies)
	switch {
	case best.contradictsPublishedLine() && !published.HasPrefix(best.source.end):
		return publishDecision{allowed: unoccluded && matchesFrame, hold: uncertainHold}
	case best.retractedPlies > 0:
		isAllowed := matchesFrame && showsTakeback(published, best) && runnersUp.costMargin >= inferredMargin
		return publishDecision{allowed: isAllowed, hold: uncertainHold}
	case best.lastArrivalPly() <= published.Ply():
		// Until play continues, this cannot be distinguished from clearing the board.
		return publishDecision{}
	case best.hasUncertainPlyCount() && !unoccluded && best.unpublishedPlies <= maxUnseenPlies:
		// Such an uncertain line can wait for an unoccluded frame.
		return publishDecision{}
	case isOverdue && matchesFrame:
		return decideOverdueMove(best, runnersUp)
	case runnersUp.costMargin < inferredMargin && (best.unpublishedPlies < maxDecisionLagPlies || !unoccluded):
		return publishDecision{}
	default:
		return decideMove(published, best, runnersUp, matchesFrame)
	}
}

// showsTakeback reports whether every square that best changes is away from occluders, and favours the change.
func showsTakeback(published *game.Position, best *candidate) bool {
	changedSquares := published.DifferingSquares(best.end)
	return !isAnyNearOccluder(best.costs, changedSquares) &&
		computeSupport(best.costs, changedSquares, published.Placement(), best.end.Placement()) > 0
}

// decideOverdueMove allows a move as inferred, whatever its margin, because more evidence is not expected.
func decideOverdueMove(best *candidate, runnersUp runnerUpSummary) publishDecision {
	decision := publishDecision{allowed: true, reason: record.ReasonUnseen}
	if best.addedPlies > pliesPerMove {
		decision.hold = occludedHold
	}
	if runnersUp.hasOtherOrder {
		decision.reason = record.ReasonOrder
	}
	return applyPromotionRule(decision, best, 0)
}

// decideMove decides on the first unpublished move of best, which continues the published line.
func decideMove(
	published *game.Position, best *candidate, runnersUp runnerUpSummary, matchesFrame bool,
) publishDecision {
	costs := best.costs
	computeMoveSupport := func(move *game.Position) float64 {
		return computeSupport(costs, move.ChangedSquares(), published.Placement(), best.end.Placement())
	}
	moves := best.unpublishedMoves()
	move := moves[0]
	hasReply := len(moves) > 1 && computeMoveSupport(moves[1]) >= minSeenSupport
	isFollowed := hasReply || (len(moves) >= maxDecisionLagPlies && costs.Unoccluded)
	if !isMoveComplete(costs, move, best.end, isFollowed) {
		return publishDecision{}
	}
	isUnclear := runnersUp.costMargin < seenMargin ||
		computeMoveSupport(move) < minSeenSupport ||
		!matchesFrame ||
		mayHaveToppled(move, best) ||
		(best.undonePlies > 0 && best.source.isPieceReleased)
	decision := selectInferenceReason(best, runnersUp, isUnclear)
	if hasReply {
		// The reply shows that the piece was released. But a capture and its recapture give the same frame as two
		// pieces in a hand, so they wait for an unoccluded frame.
		decision.allowed = costs.Unoccluded || moves[1].To() != move.To()
		return applyPromotionRule(decision, best, 0)
	}
	return applyReleaseRule(applyPromotionRule(decision, best, partialMoveHold), move, costs)
}

// selectInferenceReason returns a decision that allows the move. Of the reasons that apply, the last one wins.
func selectInferenceReason(best *candidate, runnersUp runnerUpSummary, isUnclear bool) publishDecision {
	decision := publishDecision{allowed: true}
	if runnersUp.hasOtherHistory {
		decision.reason = record.ReasonPosition
	}
	if best.unpublishedPlies > pliesPerMove || runnersUp.hasOtherSideToMove {
		decision.reason = record.ReasonUnseen
	}
	if isUnclear {
		decision.markInferred(record.ReasonUnclear, unclearHold)
		if !best.costs.Unoccluded {
			decision.hold = uncertainHold
		}
	}
	if runnersUp.hasOtherOrder {
		decision.reason = record.ReasonOrder
	}
	if runnersUp.hasOtherLength {
		decision.reason = record.ReasonGap
	}
	return decision
}

// applyPromotionRule marks a promotion as inferred unless its square confidently holds a queen. While the square may
// still hold the pawn, which the player may yet exchange, it holds the move for pawnHold.
func applyPromotionRule(decision publishDecision, best *candidate, pawnHold time.Duration) publishDecision {
	const minPawnProbability = 0.1
	move := best.firstUnpublishedMove()
	if !move.IsPromotion() {
		return decision
	}
	observed := best.costs.Observation
	piece := move.PieceAt(move.To())
	isQueen := piece.Type() == game.Queen
	if isQueen && best.end.PieceAt(move.To()) == piece && identifyPromotedPiece(observed, move) == piece {
		return decision
	}
	decision.markInferred(record.ReasonPromotion, min(pawnHold, unclearHold))
	if isQueen && observed[move.To()].Probability[move.MovedPiece()] > minPawnProbability {
		decision.hold = max(decision.hold, pawnHold)
	}
	return decision
}

// applyReleaseRule delays or withholds a move that the player may not have finished.
func applyReleaseRule(decision publishDecision, move *game.Position, costs *observation.EmissionCosts) publishDecision {
	if !costs.Unoccluded {
		decision.hold = max(decision.hold, occludedHold)
		isAtDestination := func(square game.Square) bool { return square.KingDistance(move.To()) <= 1 }
		if slices.ContainsFunc(costs.Observation.OccludedSquares(), isAtDestination) {
			return publishDecision{}
		}
	}
	if costs.Observation[move.To()].NearOccluder {
		decision.markInferred(cmp.Or(decision.reason, record.ReasonUnclear), partialMoveHold)
	}
	if king, found := move.FindCompletingKing(); found {
		decision.hold = max(decision.hold, partialMoveHold)
		decision.mayBeCastling = move.MovedPiece().Type() == game.Rook
		decision.allowed = !costs.Observation[king].NearOccluder && costs.OccupancyCostMargin(king, move.PieceAt(king)) < 0
	}
	return decision
}

// mayHaveToppled reports whether a move to an adjacent square leaves its origin not confidently empty, as happens
// when the piece lies across both squares.
func mayHaveToppled(move *game.Position, c *candidate) bool {
	const minEmptyProbability = 0.9
	origin := &c.costs.Observation[move.From()]
	return move.From().KingDistance(move.To()) == 1 &&
		c.end.PieceAt(move.From()) == game.Empty &&
		!origin.NearOccluder &&
		origin.Probability[game.Empty] < minEmptyProbability*(1-origin.PieceOcclusionRatio/2)
}

// isMoveComplete reports whether the frame shows all of move, which is part of the line that ends in end. It rejects
// a half-made move, such as a capture with both pieces in the hand. If isFollowed, later moves are the evidence, and
// the squares of move need only be unoccluded.
func isMoveComplete(costs *observation.EmissionCosts, move, end *game.Position, isFollowed bool) bool {
	squares := move.ChangedSquares()
	if slices.ContainsFunc(squares, func(square game.Square) bool { return costs.Observation[square].Occluded }) {
		return false
	}
	if isFollowed {
		return true
	}
	before, after := move.Parent().Placement(), end.Placement()
	// An arriving piece must have left its origin, so a strong arrival is enough if the origin is misclassified.
	// An origin that has not changed at all is not misclassified: the arrival is then a foreign object.
	withoutOrigin := squares[1:]
	if computeSupport(costs, withoutOrigin, before, after) >= seenMargin &&
		!isPieceAtRest(costs, move.From(), move.MovedPiece()) {
		squares = withoutOrigin
	}
	hasMismatch := slices.ContainsFunc(squares, func(square game.Square) bool {
		return costs.OccupancyCostMargin(square, after[square]) > observation.MismatchMargin
	})
	return !hasMismatch && computeSupport(costs, squares, before, after) > 0
}
