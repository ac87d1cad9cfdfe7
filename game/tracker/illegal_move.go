package tracker

import (
	"slices"

	"boardwatch/game"
	"boardwatch/game/observation"
)

// displacement is a physical movement of pieces, which need not be legal.
type displacement struct {
	after game.Placement
	// squares lists the origin and then the destination of each piece.
	squares []game.Square
	// sides lists the sides that moved.
	sides []game.Side
}

// detectDisplacement explains an unoccluded frame by at most one piece movement, or one castling, of each side. If
// found is false, the result may be incomplete.
func detectDisplacement(before game.Placement, costs *observation.EmissionCosts) (result displacement, found bool) {
	var origins, destinations [game.SideCount][]game.Square
	for _, square := range costs.FindMismatchedSquares(before, observation.MismatchMargin) {
		if side := costs.MostLikelySide(square); side == game.NoSide {
			owner := before[square].Side()
			origins[owner] = append(origins[owner], square)
		} else {
			destinations[side] = append(destinations[side], square)
		}
	}
	result.after = before
	for side := game.White; side <= game.Black; side++ {
		from, to := origins[side], destinations[side]
		if len(from) != len(to) || (len(from) > 1 && !mayBeCastling(&before, from)) {
			return result, false
		}
		slices.Reverse(to) // In castling, the king and the rook cross.
		for i := range from {
			result.addMovement(before[from[i]], from[i], to[i])
		}
		if len(from) > 0 {
			result.sides = append(result.sides, side)
		}
	}
	if !costs.Unoccluded || len(result.sides) == 0 {
		return result, false
	}
	return result, computeSupport(costs, result.squares, before, result.after) > observation.MismatchMargin
}

// mayBeCastling reports whether origins are the squares of a king and a rook on one rank.
func mayBeCastling(placement *game.Placement, origins []game.Square) bool {
	if len(origins) != 2 || origins[0].Rank() != origins[1].Rank() {
		return false
	}
	// The sum also matches two queens.
	return placement[origins[0]].Type()+placement[origins[1]].Type() == game.King+game.Rook
}

// addMovement moves piece. A pawn that reaches a back rank becomes a queen.
func (d *displacement) addMovement(piece game.Piece, from, to game.Square) {
	if piece.Type() == game.Pawn && to.IsOnBackRank() {
		piece = piece.Side().Piece(game.Queen)
	}
	d.after[from] = game.Empty
	d.after[to] = piece
	d.squares = append(d.squares, from, to)
}

// asSingleMove returns the displacement as a step, if it moves exactly one piece.
func (d *displacement) asSingleMove() (move step, ok bool) {
	if len(d.squares) != 2 {
		return step{}, false
	}
	return step{from: d.squares[0], to: d.squares[1]}, true
}

// fitsPieceTypes reports whether each piece that arrived may be the one that left. If not, unrelated
// misclassifications only resemble a displacement.
func (d *displacement) fitsPieceTypes(observed *observation.Observation) bool {
	return !slices.ContainsFunc(d.squares, func(square game.Square) bool {
		piece := d.after[square]
		if piece == game.Empty || (piece.Type() == game.Queen && square.IsOnBackRank()) {
			return false
		}
		if observed[square].Identity != nil {
			return contradictsPiece(&observed[square], piece)
		}
		return computeTypeCosts(&observed[square], piece.Side())[piece.Type()] >= maxTypeCost
	})
}

// mayBePartialAction reports whether d may be the first part of a legal action in position: a result signal, a move
// of more than one piece, or a takeback.
func (d *displacement) mayBePartialAction(position *game.Position) bool {
	move, isSingle := d.asSingleMove()
	if !isSingle {
		return false
	}
	recentMoves := position.LastPlies(min(position.Ply(), pliesPerMove))
	return (d.after[move.to].Type() == game.King && move.to.IsInCentre()) ||
		containsMove(position.CachedLegalMoves(), move) ||
		containsMove(recentMoves, step{from: move.to, to: move.from})
}

// illegalMoveTracker follows the pieces after an illegal move, in case the players continue from it.
type illegalMoveTracker struct {
	// placement is the physical placement. It may be no legal position, as when a check is ignored.
	placement  game.Placement
	sideToMove game.Side
	references *observation.ReferenceEmbeddings
	// lastLegalPosition provides the castling rights and the move number.
	lastLegalPosition *game.Position
	// continuation tracks legal play from placement. It has no line if placement is no legal position.
	continuation tentativeGame
	debouncer    debouncer[game.Placement]
}

func newIllegalMoveTracker(line *lineTracker) *illegalMoveTracker {
	result := new(illegalMoveTracker)
	result.copyPosition(line)
	return result
}

// copyPosition sets the position and the references to those of the published line of line.
func (t *illegalMoveTracker) copyPosition(line *lineTracker) {
	t.placement = line.published.Placement()
	t.sideToMove = line.published.SideToMove()
	t.references = line.references()
	t.lastLegalPosition = line.published
}

// detectIllegalMove returns the squares of a new illegal move when it has lasted for uncertainHold, and restarts the
// continuation from the resulting placement.
func (t *illegalMoveTracker) detectIllegalMove(f frame) (squares []game.Square, found bool) {
	if len(t.continuation.lines) > 0 {
		t.copyPosition(t.continuation.lines[0])
	}
	costs := f.costs.WithChangeCosts(t.references)
	var detected displacement
	if t.continuation.isUnexplained() {
		detected, found = detectDisplacement(t.placement, costs)
		if found && t.placement == t.lastLegalPosition.Placement() {
			found = !detected.mayBePartialAction(t.lastLegalPosition)
		}
		found = found && detected.fitsPieceTypes(costs.Observation)
	}
	if !t.debouncer.updateAndCheck(detected.after, found, f.holdFor(uncertainHold), f.time) {
		return nil, false
	}

	if len(detected.sides) == 1 {
		t.sideToMove = detected.sides[0].Opponent()
	}
	t.placement = detected.after
	t.references = t.references.WithPlacement(costs, detected.after, observation.MismatchMargin)
	t.continuation = tentativeGame{}
	moveNumber := t.lastLegalPosition.MoveNumber()
	if t.sideToMove == game.White && slices.Contains(detected.sides, game.Black) {
		moveNumber++
	}
	start, err := game.NewPosition(t.placement, t.sideToMove, t.lastLegalPosition.CastlingRights(), moveNumber)
	if err == nil {
		t.continuation.lines = []*lineTracker{newLineTracker(start, t.references, f.time)}
	}
	return detected.squares, true
}
