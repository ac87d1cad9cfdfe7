package tracker

import (
	"cmp"
	"slices"

	"boardwatch/game"
	"boardwatch/game/observation"
)

// candidate is a hypothesis extended by a transition, and scored on the current frame.
type candidate struct {
	source *hypothesis
	// costs are the frame's emission costs under the references of source.
	costs *observation.EmissionCosts
	end   *game.Position
	// The transition from source.end to end undoes undonePlies plies, and then adds addedPlies.
	undonePlies int
	addedPlies  int
	// retractedPlies and unpublishedPlies are the same counts from the published line to end.
	retractedPlies   int
	unpublishedPlies int
	// priorCost is the cost of source plus that of the transition. cost also includes the frame.
	priorCost float64
	cost      float64
}

// step is one change to the published line: a takeback, a move, or nothing for the zero value. All promotions between
// the same squares are one step.
type step struct {
	retractedPlies int
	from, to       game.Square
}

func newMoveStep(move *game.Position) step { return step{from: move.From(), to: move.To()} }

// containsMove reports whether one of moves is the given step.
func containsMove(moves []*game.Position, expected step) bool {
	return slices.ContainsFunc(moves, func(move *game.Position) bool { return newMoveStep(move) == expected })
}

func compareByCost(a, b candidate) int { return cmp.Compare(a.cost, b.cost) }

// unpublishedMoves returns the moves of c after its fork from the published line.
func (c *candidate) unpublishedMoves() []*game.Position { return c.end.LastPlies(c.unpublishedPlies) }

// forkPosition returns the last position that c shares with the published line.
func (c *candidate) forkPosition() *game.Position {
	return c.end.AtPly(c.end.Ply() - c.unpublishedPlies)
}

// firstUnpublishedMove returns the first of unpublishedMoves, which must not be empty.
func (c *candidate) firstUnpublishedMove() *game.Position {
	return c.end.AtPly(c.end.Ply() - c.unpublishedPlies + 1)
}

// firstStep returns the next change that c would make to the published line.
func (c *candidate) firstStep() step {
	if c.retractedPlies > 0 || c.unpublishedPlies == 0 {
		return step{retractedPlies: c.retractedPlies}
	}
	return newMoveStep(c.firstUnpublishedMove())
}

// findMismatches returns the squares of the frame that contradict the end position.
func (c *candidate) findMismatches() []game.Square { return findMismatches(c.costs, c.end) }

// matchesFrame reports whether no square of the frame contradicts the end position.
func (c *candidate) matchesFrame() bool { return c.costs.Matches(c.end.Placement()) }

// isIdentity reports whether c is its source, with no transition.
func (c *candidate) isIdentity() bool { return c.undonePlies == 0 && c.addedPlies == 0 }

// isPublishedLine reports whether c would make no change to the published line.
func (c *candidate) isPublishedLine() bool { return c.retractedPlies == 0 && c.unpublishedPlies == 0 }

// isTakebackInProgress reports whether the last transition of c or its source is a takeback by the players.
func (c *candidate) isTakebackInProgress() bool {
	return c.addedPlies == 0 && (c.undonePlies > 0 || c.source.isTakebackInProgress) && c.retractedPlies > 0
}

// isPieceReleased reports whether the last move's piece has been observed on its destination with no hand near it.
func (c *candidate) isPieceReleased() bool {
	if c.unpublishedPlies == 0 {
		return false
	}
	to := c.end.To()
	isStanding := !c.costs.Observation[to].NearOccluder && c.costs.MostLikelySide(to) == c.end.PieceAt(to).Side()
	return isStanding || (c.isIdentity() && c.source.isPieceReleased)
}

// contradictsPublishedLine reports whether c leaves the published line without a takeback, which means that an
// inferred move was wrong.
func (c *candidate) contradictsPublishedLine() bool {
	return c.retractedPlies > 0 && c.undonePlies == 0 && !c.source.isTakebackInProgress
}

// hasUncertainPlyCount reports whether c infers so much from one frame, either many plies or two moves of one piece,
// that the number of plies may be wrong. All later ply numbers are then uncertain too.
func (c *candidate) hasUncertainPlyCount() bool {
	const minGapPlies = 5
	if c.unpublishedPlies == 0 {
		return false
	}
	return c.addedPlies >= minGapPlies ||
		(c.addedPlies > pliesPerMove && c.movesPieceTwice()) ||
		(c.source.hasUncertainPlyCount && c.undonePlies == 0)
}

// lastArrivalPly returns the ply at which c or its sources last showed a piece arriving on a square. A trade is no
// arrival if the embedding of its square is unchanged, because the frame then shows only that pieces have gone.
func (c *candidate) lastArrivalPly() int {
	fork := c.forkPosition()
	for _, move := range c.unpublishedMoves() {
		if c.showsPieceArriving(move, fork) {
			return c.end.Ply()
		}
	}
	return min(c.source.lastArrivalPly, c.end.Ply())
}

// showsPieceArriving reports whether the frame shows a piece on the destination of move that was not there in fork.
func (c *candidate) showsPieceArriving(move, fork *game.Position) bool {
	const minEmbeddingChange = 0.2
	to := move.To()
	costs := &c.costs.Cost[to]
	before, after := fork.PieceAt(to), c.end.PieceAt(to)
	if after == game.Empty || costs[after] > observation.MismatchMargin {
		return false
	}
	if after.Side() != before.Side() {
		return costs[after] < costs[before]
	}
	isNewCapture := move.Parent().PieceAt(to) != game.Empty && move.Ply() > c.source.end.Ply()
	return isNewCapture && c.source.references[to].Embedding != nil && c.costs.EmbeddingChange[to] > minEmbeddingChange
}

// movesPieceTwice reports whether one piece makes two of the unpublished moves, so that the square between them is
// inferred.
func (c *candidate) movesPieceTwice() bool {
	moves := c.unpublishedMoves()
	for i, move := range moves {
		for _, earlier := range moves[:i] {
			if earlier.To() == move.From() && earlier.MovedPiece() == move.MovedPiece() {
				return true
			}
		}
	}
	return false
}

// hasSupportingEvidence reports whether some square of the frame favours the last change of c. A candidate without
// such evidence need not enter the beam, because a later frame can generate it equally well.
func (c *candidate) hasSupportingEvidence() bool {
	switch {
	case c.isIdentity():
		return true
	case c.addedPlies == 0:
		return showsChange(c.costs, c.source.end.DifferingSquares(c.end), c.source.end, c.end)
	case c.retreatsAfterUnsupportedMove():
		return false
	case c.costs.Unoccluded:
		return showsChange(c.costs, c.end.ChangedSquares(), c.end.Parent(), c.end)
	default:
		return showsArrival(c.costs, c.end)
	}
}

// retreatsAfterUnsupportedMove reports whether the last move reverses the same side's previous move, and the frame
// does not show the opponent's move between them. That is more likely a takeback.
func (c *candidate) retreatsAfterUnsupportedMove() bool {
	last := c.end
	if c.addedPlies < pliesPerMove || last.Ply() <= pliesPerMove {
		return false
	}
	opponentMove := last.Parent()
	isRetreat := newMoveStep(opponentMove.Parent()) == step{from: last.To(), to: last.From()}
	return isRetreat && !showsArrival(c.costs, opponentMove)
}

// computeRepeatedMismatchCredit returns the emission cost of the single square that also mismatched in the previous
// unoccluded segment, or 0. commitSegment subtracts it, so a persistent misclassification is charged once. Otherwise
// any line that happened to fit that square would eventually win.
func (c *candidate) computeRepeatedMismatchCredit() float64 {
	if len(c.source.mismatchedSquares) != 1 {
		return 0
	}
	square := c.source.mismatchedSquares[0]
	piece := c.end.PieceAt(square)
	if c.costs.Unoccluded && !c.costs.Observation[square].NearOccluder && piece == c.source.end.PieceAt(square) {
		return c.costs.Cost[square][piece]
	}
	return 0
}

// toHypothesis returns the beam entry that c becomes when its segment is committed.
func (c *candidate) toHypothesis(cost float64) *hypothesis {
	mismatchedSquares := c.source.mismatchedSquares
	if c.costs.Unoccluded {
		mismatchedSquares = c.findMismatches()
	}
	return &hypothesis{
		end:                  c.end,
		cost:                 cost,
		references:           c.computeNextReferences(),
		mismatchedSquares:    mismatchedSquares,
		unsupportedMoves:     c.findUnsupportedMoves(),
		hasUncertainPlyCount: c.hasUncertainPlyCount(),
		isTakebackInProgress: c.isTakebackInProgress(),
		isPieceReleased:      c.isPieceReleased(),
		lastArrivalPly:       c.lastArrivalPly(),
	}
}

// findUnsupportedMoves returns the moves that are in the line only because other moves require them.
func (c *candidate) findUnsupportedMoves() []*game.Position {
	moves := slices.DeleteFunc(slices.Clone(c.source.unsupportedMoves), func(move *game.Position) bool {
		return move.Ply() > c.end.Ply()-c.addedPlies
	})
	moves = append(moves, c.end.LastPlies(c.addedPlies)...)
	return slices.DeleteFunc(moves, func(move *game.Position) bool {
		visibleSquares := slices.DeleteFunc(slices.Clone(move.ChangedSquares()), func(square game.Square) bool {
			return c.costs.Observation[square].NearOccluder
		})
		return showsChange(c.costs, visibleSquares, move.Parent(), move) || showsArrival(c.costs, move)
	})
}

// computeNextReferences returns the reference embeddings for the hypothesis that c becomes.
func (c *candidate) computeNextReferences() *observation.ReferenceEmbeddings {
	placement := c.end.Placement()
	// A move in an unoccluded frame also confirms the squares that disagree only weakly.
	if c.addedPlies > 0 && c.costs.Unoccluded {
		return c.source.references.WithPlacement(c.costs, placement, observation.MismatchMargin)
	}
	// While some square mismatches, a piece on another may have been replaced by one of the same side.
	if c.isIdentity() && !c.matchesFrame() {
		return c.source.references
	}
	references := c.source.references.WithAgreeingSquares(c.costs.Observation, placement)
	for square := range references {
		if references[square].Piece != placement[square] {
			references[square] = observation.SquareReference{}
		}
	}
	return references
}
