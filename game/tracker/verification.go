package tracker

import (
	"slices"

	"boardwatch/game"
	"boardwatch/game/observation"
	"boardwatch/game/record"
)

const (
	// verifiedMargin is the margin over every other type, in nats, from which a piece is verified.
	verifiedMargin = 4.0
	// correctionMargin is the margin from which another type replaces an unverified piece's.
	correctionMargin = 2.0
	// minVerificationPositions is the number of successive positions that must match. They establish the side to move.
	minVerificationPositions = 4
	// earlierSquareWeight discounts a piece's appearance on its earlier squares, because the model's errors on one
	// piece are correlated.
	earlierSquareWeight = 0.5
	// impossibleMoveCost is the cost of a type that cannot make a move that the piece has made.
	impossibleMoveCost = 8.0
)

// positionVerifier accumulates the evidence for each piece's type while a position is uncertain after a gap.
type positionVerifier struct {
	// position is the last one that a frame matched, or nil.
	position      *game.Position
	positionCount int
	// current is the evidence from the square of each piece, and earlier that from its moves and its earlier squares.
	current [game.SquareCount]typeCosts
	earlier [game.SquareCount]typeCosts
	// wasVisible marks the squares whose occupancy some frame has shown clearly.
	wasVisible squareSet
	// verified marks the pieces whose margin has reached verifiedMargin. A mark moves with its piece, and outlasts the
	// captures that make more types possible.
	verified squareSet
}

// addPosition records a frame that matches position, which differs from the last one.
func (v *positionVerifier) addPosition(position *game.Position, observed *observation.Observation) {
	if v.position == nil || !position.HasPrefix(v.position) {
		*v = positionVerifier{position: position}
	}
	moves := position.LastPlies(position.Ply() - v.position.Ply())
	for _, move := range moves {
		v.addMove(move, len(moves) == 1)
	}
	v.position = position
	v.positionCount++
	for square := range game.Square(game.SquareCount) {
		side := position.PieceAt(square).Side()
		v.wasVisible[square] = v.wasVisible[square] || isClearlyVisible(&observed[square], side)
		if side != game.NoSide && !observed[square].NearOccluder {
			v.current[square] = computeTypeCosts(&observed[square], side)
		}
	}
}

// addMove carries the evidence for a piece to its destination. isObserved means that the move itself is evidence.
func (v *positionVerifier) addMove(move *game.Position, isObserved bool) {
	from, to := move.From(), move.To()
	var carried typeCosts
	for pieceType := game.Pawn; pieceType <= game.King; pieceType++ {
		carried[pieceType] = v.earlier[from][pieceType] + earlierSquareWeight*v.current[from][pieceType]
		if move.IsPromotion() {
			carried[pieceType] = 0
		}
		isExcluded := isObserved && !canMoveLike(pieceType, move)
		if pieceType != move.PieceAt(to).Type() && (isExcluded || move.IsPromotion()) {
			carried[pieceType] += impossibleMoveCost
		}
	}
	for _, square := range move.ChangedSquares() {
		v.current[square] = typeCosts{}
		v.earlier[square] = typeCosts{}
	}
	v.earlier[to] = carried
	v.verified[to] = v.verified[from]
}

// canMoveLike reports whether a piece of pieceType could make move, whatever the other pieces are.
func canMoveLike(pieceType game.Piece, move *game.Position) bool {
	fileCount, rankCount := measureMove(move.MovedPiece().Side(), move.From(), move.To())
	isStraight := fileCount == 0 || rankCount == 0
	isDiagonal := fileCount == rankCount || fileCount == -rankCount
	switch pieceType {
	case game.Pawn:
		if move.Parent().PieceAt(move.To()) != game.Empty {
			return fileCount == 1 && rankCount == 1
		}
		return fileCount == 0 && (rankCount == 1 || rankCount == 2)
	case game.Knight:
		return isKnightMove(move.From(), move.To())
	case game.Bishop:
		return isDiagonal
	case game.Rook:
		return isStraight
	case game.Queen:
		return isStraight || isDiagonal
	default:
		return move.From().KingDistance(move.To()) == 1
	}
}

// assignTypes returns the most probable types for the last position, given the pieces of certain.
func (v *positionVerifier) assignTypes(certain *game.Position) (pieceAssignment, bool) {
	var sides [game.SquareCount]game.Side
	evidence := v.current
	for square, piece := range v.position.Placement() {
		sides[square] = piece.Side()
		for pieceType, cost := range v.earlier[square] {
			evidence[square][pieceType] += cost
		}
	}
	return assignPieces(certain, &sides, &evidence)
}

// markVerifiedPieces updates the marks from assignment, and reports whether every piece has one.
func (v *positionVerifier) markVerifiedPieces(assignment *pieceAssignment) bool {
	areAllVerified := true
	for square, piece := range v.position.Placement() {
		hasMargin := v.verified[square] || assignment.margins[square] >= verifiedMargin
		v.verified[square] = piece != game.Empty && piece == assignment.placement[square] && hasMargin
		areAllVerified = areAllVerified && (piece == game.Empty || v.verified[square])
	}
	return areAllVerified
}

// verifyPosition examines each new position that a frame matches while the game is uncertain after a gap. It confirms
// the position once every piece is verified, and corrects it if the evidence clearly favours other types.
func (t *Tracker) verifyPosition(f frame) []record.Event {
	line := t.line
	certain := t.record.LastCertainPosition()
	isUncertain := t.record.HasGap() || t.record.IsStartUnconfirmed()
	isExamined := t.verifier.position != nil && t.verifier.position.IsSameLine(line.published)
	if !isUncertain || certain == nil || isExamined || line.sync.matchedFrame == nil || t.record.IsAnalysing() {
		return nil
	}
	t.verifier.addPosition(line.published, f.costs.Observation)
	assignment, found := t.verifier.assignTypes(certain)
	if !found {
		return nil
	}
	differences := line.published.Placement().Differences(&assignment.placement)
	isVerified := t.verifier.markVerifiedPieces(&assignment)
	if len(differences) > 0 {
		isUnclear := func(square game.Square) bool { return assignment.margins[square] < correctionMargin }
		if slices.ContainsFunc(differences, isUnclear) {
			return nil
		}
		return t.correctPosition(assignment, differences, f)
	}
	if !isVerified || t.verifier.positionCount < minVerificationPositions ||
		slices.Contains(t.verifier.wasVisible[:], false) {
		return nil
	}
	line.clearUncertainty()
	return []record.Event{t.applyEvent(record.Event{Type: record.PositionConfirmed})}
}

// correctPosition gives the pieces on differences their types in assignment. It changes the start position if that was
// read from the board and the moves remain legal. Otherwise the game continues from the corrected position.
func (t *Tracker) correctPosition(assignment pieceAssignment, differences []game.Square, f frame) []record.Event {
	published := t.line.published
	verifier := t.verifier
	var events []record.Event
	if corrected := retypeStartPieces(published, &assignment.placement, differences); corrected != nil &&
		t.record.IsStartUnconfirmed() {
		events = []record.Event{t.applyEvent(t.line.replacePieceTypes(corrected))}
	} else {
		rights := t.record.LastCertainPosition().CastlingRights()
		start, err := game.NewPosition(assignment.placement, published.SideToMove(), rights, published.MoveNumber())
		if err != nil {
			return nil
		}
		events = t.startRecord(record.Event{
			Position:        start,
			IsContinuation:  true,
			InferenceReason: record.ReasonGap,
			Squares:         assignment.findSquaresBelow(verifiedMargin),
		})
		t.line = newLineTracker(start, newReferences(f.costs, start), f.time)
		t.line.restoreUncertainty(t.record)
	}
	t.verifier = verifier
	t.verifier.position = t.line.published
	return events
}

// retypeStartPieces returns line with its root changed so that its pieces on squares end as in placement. It returns
// nil if that makes the root or a move illegal.
func retypeStartPieces(line *game.Position, placement *game.Placement, squares []game.Square) *game.Position {
	rootPlacement := line.Root().Placement()
	for _, square := range squares {
		origin, originSquare := line.TracePiece(square)
		if origin.Parent() != nil {
			return nil
		}
		rootPlacement[originSquare] = placement[square]
	}
	root, err := retypeRoot(line.Root(), rootPlacement)
	if err != nil {
		return nil
	}
	corrected, _ := root.PlayMoves(line.Moves()) // The result is nil with an error.
	return corrected
}
