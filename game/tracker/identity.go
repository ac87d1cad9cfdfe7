package tracker

import (
	"math"
	"slices"

	"boardwatch/game"
	"boardwatch/game/observation"
	"boardwatch/game/record"
)

const (
	// minFusedTypeProbability is the probability of a type, from both models, below which it is excluded.
	minFusedTypeProbability = 1e-7
	// minForeignProbability is the probability from which something other than the expected piece is a foreign object.
	minForeignProbability = 1.0 / 3
)

// applyIdentityRule adjusts decision, which is about the first unpublished move of best, for the piece model's output
// on that move's destinations. The model is fallible, so it can make a move inferred, but delays it only until play
// continues.
func (l *lineTracker) applyIdentityRule(decision publishDecision, best *candidate) publishDecision {
	if !decision.allowed || best.retractedPlies > 0 || !hasIdentities(best.costs.Observation) {
		return decision
	}
	move := best.firstUnpublishedMove()
	isLastMove := best.unpublishedPlies == 1
	decision.hasIdentity = true
	for _, square := range move.ChangedSquares() {
		piece := move.PieceAt(square)
		observed := &best.costs.Observation[square]
		if piece == game.Empty || best.end.PieceAt(square) != piece || isPromotedPiece(move, square) {
			continue
		}
		// The models' output for an unchanged square varies, as when the second model starts to run.
		isKnownObject := l.divergence.foreignEmbedding != nil && !observed.Occluded &&
			observed.MeasureChange(l.divergence.foreignEmbedding) < maxRestingChange
		switch {
		case isLastMove && isKnownObject:
			return publishDecision{}
		case observed.Identity == nil:
			decision.hasIdentity = false
			decision.awaitsIdentity = decision.awaitsIdentity || (!observed.NearOccluder && !observed.OutOfFrame)
		case isLastMove && isForeignObject(observed, piece):
			l.divergence.foreignEmbedding = observed.Embedding
			return publishDecision{}
		case (isKnownObject || contradictsPiece(observed, piece)) && decision.reason == "":
			decision.markInferred(record.ReasonUnclear, unclearHold)
		}
	}
	return decision
}

// hasIdentities reports whether the piece model has checked any square of observed.
func hasIdentities(observed *observation.Observation) bool {
	return slices.ContainsFunc(observed[:], func(square observation.SquareObservation) bool {
		return square.Identity != nil
	})
}

// contradictsPiece reports whether the piece model has checked a square, and found something other than piece, alone
// or fused with the board model.
func contradictsPiece(observed *observation.SquareObservation, piece game.Piece) bool {
	identity := observed.Identity
	if identity == nil {
		return false
	}
	isExcluded := observed.Probability[piece] < minFusedTypeProbability*observed.SideProbabilities()[piece.Side()]
	return identity.IsForeign() || identity.Contradicts(piece) ||
		(isExcluded && identity.HasExamples && identity.TypesDistinguishable)
}

// isForeignObject reports whether a checked square holds no piece of the game. Less evidence is needed where piece,
// the only one that can have arrived, is contradicted.
func isForeignObject(observed *observation.SquareObservation, piece game.Piece) bool {
	identity := observed.Identity
	return identity.IsForeign() || (identity.Foreign > minForeignProbability && contradictsPiece(observed, piece))
}

// isPromotedPiece reports whether the piece on square came from a promotion. Any object can stand for such a piece.
func isPromotedPiece(position *game.Position, square game.Square) bool {
	origin, _ := position.TracePiece(square)
	return origin.Parent() != nil
}

// updateWrongPieces updates the set of untrusted squares on which the piece model contradicts the published line. A
// square that it has not checked in f keeps its state. A deduced piece that most likely has its type is cleared.
func (l *lineTracker) updateWrongPieces(f frame) {
	for square := range game.Square(game.SquareCount) {
		observed := &f.costs.Observation[square]
		piece := l.published.PieceAt(square)
		if l.uncertainty.deduced[square] && isClearlyVisible(observed, piece.Side()) {
			l.uncertainty.deduced[square] = computeTypeCosts(observed, piece.Side())[piece.Type()] > math.Ln2
		}
		switch {
		case !l.uncertainty.untrusted[square]:
			l.sync.wrongPieces[square] = false
		case observed.Identity != nil && f.costs.MostLikelySide(square) == piece.Side():
			l.sync.wrongPieces[square] = contradictsPiece(observed, piece) && !isPromotedPiece(l.published, square)
		}
	}
}

// contradictsDeducedPiece reports whether a piece that only an unseen move explains clearly has another type in the
// frame of c. That move was then probably deduced wrongly, and so is every later position.
func (l *lineTracker) contradictsDeducedPiece(c *candidate) bool {
	for square := range game.Square(game.SquareCount) {
		observed := &c.costs.Observation[square]
		piece := l.published.PieceAt(square)
		if l.uncertainty.deduced[square] && c.end.PieceAt(square) == piece && isClearlyVisible(observed, piece.Side()) &&
			computeTypeCosts(observed, piece.Side())[piece.Type()] >= maxTypeCost && !isPromotedPiece(l.published, square) {
			return true
		}
	}
	return false
}
