package tracker

import (
	"cmp"
	"slices"

	"boardwatch/game"
	"boardwatch/game/observation"
	"boardwatch/game/record"
)

// applyHistoryRules adjusts decision, which is about best, for what the line tracker knows from earlier frames.
func (l *lineTracker) applyHistoryRules(decision publishDecision, best *candidate) publishDecision {
	if best.retractedPlies > 0 {
		return decision
	}
	// An illegal move, or a move out of turn, can fit part of a longer legal line.
	if l.divergence.illegalSquares != nil && (best.movesPieceTwice() || l.defersIllegalMove(best)) {
		return publishDecision{}
	}
	isLongLine := best.unpublishedPlies > pliesPerMove
	if isLongLine && (l.isSingleDisplacement(best) || mayBePartialSignal(l.published, best.costs)) {
		return publishDecision{}
	}
	if l.divergence.afterInterruption || (l.divergence.hasUnexplainedFrame && best.unpublishedPlies > 1) {
		decision.reason = cmp.Or(decision.reason, record.ReasonUnseen)
	}
	if l.uncertainty.pieceTypes.includesStartPieces || l.uncertainty.hasGap || l.contradictsDeducedPiece(best) {
		decision.reason = cmp.Or(decision.reason, record.ReasonPosition)
	}
	return decision
}

// isSingleDisplacement reports whether the net effect of c is to move one piece once, which is more likely an illegal
// move. It returns false if that displacement is one of the plies of c, and earlier segments support others.
func (l *lineTracker) isSingleDisplacement(c *candidate) bool {
	detected, found := detectDisplacement(l.published.Placement(), c.costs)
	if !found {
		return false
	}
	move, isSingle := detected.asSingleMove()
	return isSingle && (c.addedPlies == c.unpublishedPlies || !containsMove(c.unpublishedMoves(), move))
}

// defersIllegalMove reports whether c makes the reported illegal move legal by playing it at a later ply. A move out
// of turn is exempt, because the ply before it may have been missed.
func (l *lineTracker) defersIllegalMove(c *candidate) bool {
	origin := l.divergence.illegalSquares[0]
	if l.published.PieceAt(origin).Side() != l.published.SideToMove() || c.unpublishedPlies <= 1 {
		return false
	}
	return slices.ContainsFunc(c.unpublishedMoves()[1:], func(move *game.Position) bool { return move.From() == origin })
}

// applyPieceStateRules adjusts a move for evidence other than occupancy: a move_done command, and for a certain move
// in an unoccluded frame, toppled pieces and piece types.
func (l *lineTracker) applyPieceStateRules(decision publishDecision, best *candidate, f frame) publishDecision {
	if !decision.allowed || best.retractedPlies > 0 {
		return decision
	}
	move := best.firstUnpublishedMove()
	isDone := l.times.firstObserved[move.LineID()].Before(l.times.moveDone)
	if decision.mayBeCastling && !isDone {
		// However long the rook has waited, the king may still follow.
		decision.markInferred(cmp.Or(decision.reason, record.ReasonUnclear), castlingRookHold)
	}
	if !decision.isCertain() || !f.costs.Unoccluded {
		return decision
	}
	if isDone {
		decision.hold = 0
	}
	if f.hasToppledPieceNear(move.To()) {
		decision.markInferred(record.ReasonUnclear, partialMoveHold)
	} else if best.unpublishedPlies == 1 && mayHaveSwappedPieces(move, best.costs) {
		decision.markInferred(record.ReasonUnclear, unclearHold)
	}
	return decision
}

// mayHaveSwappedPieces reports whether another piece of the same side appears to be on the destination of move, with
// the moved piece on the other's square. Occupancy cannot distinguish that from the move.
func mayHaveSwappedPieces(move *game.Position, costs *observation.EmissionCosts) bool {
	const minEmbeddingChange = 0.3
	moved := move.PieceAt(move.To())
	for square := range game.Square(game.SquareCount) {
		other := move.PieceAt(square)
		change := costs.EmbeddingChange[square]
		hasChanged := change > minEmbeddingChange && change != observation.UnknownChange
		if other.Side() != moved.Side() || other == moved || !hasChanged {
			continue
		}
		// One misclassified type is common, so both squares must favour the swap. For a king and a rook, which
		// castling has both in the hand, the joint odds are enough.
		destinationOdds := costs.Observation[move.To()].Odds(other, moved)
		otherOdds := costs.Observation[square].Odds(moved, other)
		if min(destinationOdds, otherOdds) > 1 || (areKingAndRook(moved, other) && destinationOdds*otherOdds > 1) {
			return true
		}
	}
	return false
}

// areKingAndRook reports whether one of the pieces is a king and the other is a rook.
func areKingAndRook(first, second game.Piece) bool {
	return min(first.Type(), second.Type()) == game.Rook && max(first.Type(), second.Type()) == game.King
}

// mayBeRobotError reports whether best could be a robot arm's error. Enough plies explain any dropped piece, so it
// accepts only one move that matches an unoccluded frame, or two that are also certain.
func mayBeRobotError(best *candidate, decision publishDecision, f frame) bool {
	if best.unpublishedPlies > pliesPerMove {
		return true
	}
	if best.unpublishedPlies == pliesPerMove && (!decision.isCertain() || best.retractedPlies > 0) {
		return true
	}
	// The arm may be hiding the square of a piece that it captured before it dropped the moving piece.
	if !f.costs.Unoccluded || !best.matchesFrame() {
		return true
	}
	if best.unpublishedPlies == 0 {
		return false
	}
	return f.hasToppledPieceNear(best.end.To()) || (best.retractedPlies == 0 && mayHaveSwappedPieces(best.end, best.costs))
}
