package tracker

import (
	"math"
	"slices"
	"strings"

	"boardwatch/game"
	"boardwatch/game/observation"
	"boardwatch/game/record"
)

// identifyPromotedPiece returns the knight, bishop or queen that the destination of promotion confidently holds, or
// Empty. Players use an inverted rook as a queen, and the model may classify that as anything, so the rare types need
// very high probabilities. It is most often classified as a rook, so a rook is identified only by its later moves.
func identifyPromotedPiece(observed *observation.Observation, promotion *game.Position) game.Piece {
	const (
		minQueenProbability  = 0.9
		minBishopProbability = 0.995
		minKnightProbability = 0.999
		// Where a knight gives check, it is chosen about as often as another object is used as a queen.
		minCheckingKnightProbability = 0.5
	)
	destination := &observed[promotion.To()]
	side := promotion.MovedPiece().Side()
	knightThreshold := minKnightProbability
	if isKnightMove(promotion.To(), promotion.KingSquare(side.Opponent())) {
		knightThreshold = minCheckingKnightProbability
	}
	switch {
	case destination.NearOccluder:
		return game.Empty
	case destination.Probability[side.Piece(game.Knight)] >= knightThreshold:
		return side.Piece(game.Knight)
	case destination.Probability[side.Piece(game.Bishop)] >= minBishopProbability:
		return side.Piece(game.Bishop)
	case destination.Probability[side.Piece(game.Queen)] >= minQueenProbability:
		return side.Piece(game.Queen)
	default:
		return game.Empty
	}
}

func isKnightMove(from, to game.Square) bool {
	product := (from.File() - to.File()) * (from.Rank() - to.Rank())
	return product == 2 || product == -2
}

// computePromotionAdjustment returns a correction to the cost of c for its unpublished promotions. It cancels the
// piece type cost, because a pawn or any spare piece may be used as a queen, and adds a penalty if
// identifyPromotedPiece returns another piece.
func (c *candidate) computePromotionAdjustment() float64 {
	const otherPieceCost = 5.0
	adjustment := 0.0
	for move := c.end; move.Ply() > c.end.Ply()-c.unpublishedPlies; move = move.Parent() {
		square := move.To()
		piece := move.PieceAt(square)
		if !move.IsPromotion() || c.end.PieceAt(square) != piece {
			continue
		}
		squareCosts := &c.costs.Cost[square]
		sideCosts := squareCosts[piece.Side().Piece(game.Pawn) : piece.Side().Piece(game.King)+1]
		adjustment += slices.Min(sideCosts) - squareCosts[piece]
		if identified := identifyPromotedPiece(c.costs.Observation, move); identified != game.Empty && identified != piece {
			adjustment += otherPieceCost
		}
	}
	return adjustment
}

// uncertainPieceTypes records which pieces may not have the type that the published line gives them.
type uncertainPieceTypes struct {
	// promotionPlies are the plies of the inferred promotions.
	promotionPlies []int
	// includesStartPieces means that the start position was read from the board, so all its pieces are uncertain.
	includesStartPieces bool
	// lastCorrection is the last correction if a move caused it, and otherwise nil.
	lastCorrection *pieceTypeCorrection
}

// pieceTypeCorrection is a correction that was made so that an observed move is legal.
type pieceTypeCorrection struct {
	original  *game.Position
	corrected *game.Position
	// isMoveRetracted means that the last takeback returned to corrected, so that the correction should be reverted.
	isMoveRetracted bool
}

func (u *uncertainPieceTypes) dropPromotionsAfter(ply int) {
	u.promotionPlies = slices.DeleteFunc(u.promotionPlies, func(promotionPly int) bool { return promotionPly > ply })
}

// applyRetraction updates u after the plies that follow forkPly were retracted, and the line became published.
func (u *uncertainPieceTypes) applyRetraction(forkPly int, published *game.Position) {
	u.dropPromotionsAfter(forkPly)
	if u.lastCorrection != nil {
		u.lastCorrection.isMoveRetracted = u.lastCorrection.corrected.IsSameLine(published)
	}
	for _, move := range published.LastPlies(published.Ply() - forkPly) {
		if move.IsPromotion() {
			u.promotionPlies = append(u.promotionPlies, move.Ply())
		}
	}
}

// findSquares returns the squares of position that hold a piece of uncertain type.
func (u *uncertainPieceTypes) findSquares(position *game.Position) untrustedSquares {
	var squares untrustedSquares
	for square := range game.Square(game.SquareCount) {
		if position.PieceAt(square) == game.Empty {
			continue
		}
		origin, _ := position.TracePiece(square)
		isStartPiece := origin.Parent() == nil
		squares[square] = (isStartPiece && u.includesStartPieces) || slices.Contains(u.promotionPlies, origin.Ply())
	}
	return squares
}

// listAlternativeLines returns the legal lines that have the moves of line, and another type for one uncertain piece.
// Of the start position's pieces, it changes only those that are now on suspectSquares.
func (u *uncertainPieceTypes) listAlternativeLines(line *game.Position, suspectSquares []game.Square) []*game.Position {
	var alternatives []*game.Position
	addIfLegal := func(start *game.Position, moves []string) {
		if alternative, err := start.PlayMoves(moves); err == nil && !alternative.IsSameLine(line) {
			alternatives = append(alternatives, alternative)
		}
	}
	for _, ply := range u.promotionPlies {
		for _, typeLetter := range "qrnb" {
			moves := line.Moves()[ply-1:]
			moves[0] = moves[0][:len("a7a8")] + string(typeLetter)
			addIfLegal(line.AtPly(ply-1), moves)
		}
	}
	if u.includesStartPieces {
		for _, square := range suspectSquares {
			for _, start := range listAlternativeStarts(line, square) {
				addIfLegal(start, line.Moves())
			}
		}
	}
	return alternatives
}

// listAlternativeStarts returns the legal variants of the root of line that change the type of the piece that is now
// on square. It returns none if square is empty or holds a promoted piece.
func listAlternativeStarts(line *game.Position, square game.Square) []*game.Position {
	if line.PieceAt(square) == game.Empty {
		return nil
	}
	origin, originSquare := line.TracePiece(square)
	if origin.Parent() != nil {
		return nil
	}
	var starts []*game.Position
	for _, placement := range listRetypedPlacements(origin.Placement(), originSquare) {
		if start, err := retypeRoot(origin, placement); err == nil {
			starts = append(starts, start)
		}
	}
	return starts
}

// retypeRoot returns root with another placement. It grants the castling rights that only the old piece types denied.
func retypeRoot(root *game.Position, placement game.Placement) (*game.Position, error) {
	unrestricted, err := game.NewPosition(root.Placement(), root.SideToMove(), game.AllCastlingRights, 1)
	if err != nil {
		return nil, err
	}
	rights := strings.Map(func(right rune) rune {
		isLost := strings.ContainsRune(unrestricted.CastlingRights(), right) &&
			!strings.ContainsRune(root.CastlingRights(), right)
		if isLost {
			return -1
		}
		return right
	}, game.AllCastlingRights)
	return game.NewPosition(placement, root.SideToMove(), rights, root.MoveNumber())
}

// listRetypedPlacements returns placement with the piece on square changed to each type: alone, and swapped with each
// piece of that type.
func listRetypedPlacements(placement game.Placement, square game.Square) []game.Placement {
	var placements []game.Placement
	original := placement[square]
	for pieceType := game.Pawn; pieceType <= game.King; pieceType++ {
		replacement := original.Side().Piece(pieceType)
		retyped := placement
		retyped[square] = replacement
		placements = append(placements, retyped)
		for otherSquare, piece := range placement {
			if piece == replacement && piece != original {
				swapped := retyped
				swapped[otherSquare] = original
				placements = append(placements, swapped)
			}
		}
	}
	return placements
}

// typeCorrectionCache holds the result of findCorrectedLine for one element of lineTracker.ranked.
type typeCorrectionCache struct {
	best     *candidate
	line     *game.Position
	isByMove bool
}

// correctPieceType changes the type of an uncertain piece in the published line, and returns the Correction event.
// It does so when f shows a move that only another type allows, or that a promoted piece's substitute was exchanged.
func (l *lineTracker) correctPieceType(best *candidate, f frame) (event record.Event, found bool) {
	cached := &l.typeCorrection
	if cached.best != best {
		cached.best = best
		cached.line, cached.isByMove = l.findCorrectedLine(best, f)
	}
	corrected := cached.line
	if !l.debouncers.pieceTypeCorrection.updateAndCheck(corrected != nil, f.holdFor(uncertainHold/2), f.time) {
		return record.Event{}, false
	}
	l.uncertainty.pieceTypes.lastCorrection = nil
	if cached.isByMove {
		// The move may instead be illegal, so it is published as inferred, and the correction can be reverted.
		l.uncertainty.pieceTypes.lastCorrection = &pieceTypeCorrection{original: l.published, corrected: corrected}
		l.uncertainty.inferredUntilPly = corrected.Ply() + 1
		l.uncertainty.inferredLineReason = record.ReasonPosition
	}
	return l.replacePieceTypes(corrected), true
}

// replacePieceTypes publishes corrected, which differs from the published line only in piece types, and returns the
// Correction event.
func (l *lineTracker) replacePieceTypes(corrected *game.Position) record.Event {
	forkPly := max(l.published.ForkPly(corrected), 0)
	event := record.Event{
		Type:        record.Correction,
		Position:    corrected,
		Retracted:   l.published.Moves()[forkPly:],
		Replacement: corrected.Moves()[forkPly:],
	}
	l.beam = newBeam(corrected, l.relabelReferences(corrected))
	l.published = corrected
	l.ranked = nil
	l.divergence.hasUnexplainedFrame = false
	return event
}

// findCorrectedLine returns the variant of the published line that f suggests, or nil. isByMove means that the
// evidence is a move.
func (l *lineTracker) findCorrectedLine(best *candidate, f frame) (corrected *game.Position, isByMove bool) {
	const maxSquaresPerMove = 4
	mismatchCount := len(best.findMismatches())
	last := l.uncertainty.pieceTypes.lastCorrection
	switch {
	case !f.costs.Unoccluded || l.isEditPending() || mismatchCount > maxSquaresPerMove:
		return nil, false
	case mismatchCount > 0:
		return l.findLineAllowingMove(best, f), true
	case last != nil && last.isMoveRetracted && last.corrected.IsSameLine(l.published):
		return last.original, false
	case best.isPublishedLine():
		return l.findLineWithIdentifiedPiece(best.costs.Observation), false
	default:
		return nil, false
	}
}

// relabelReferences returns a copy of the reference embeddings with the piece types of line.
func (l *lineTracker) relabelReferences(line *game.Position) *observation.ReferenceEmbeddings {
	references := *l.references()
	for _, square := range l.published.DifferingSquares(line) {
		references[square].Piece = line.PieceAt(square)
	}
	return &references
}

// findLineAllowingMove returns the alternative line in which f shows a certain move that is clearly better than best,
// or nil. Among several, the class probabilities decide.
func (l *lineTracker) findLineAllowingMove(best *candidate, f frame) *game.Position {
	var bestLine *game.Position
	lowestClassCost := math.Inf(1)
	costLimit := best.cost - best.source.cost - inferredMargin
	suspectSquares := findMismatches(best.costs, l.published)
	// Each alternative costs a search, so first require a legal move that the frame shows in full.
	isVacated := func(square game.Square) bool { return best.costs.MostLikelySide(square) == game.NoSide }
	if !slices.ContainsFunc(suspectSquares, isVacated) ||
		!slices.ContainsFunc(suspectSquares, func(square game.Square) bool { return !isVacated(square) }) {
		return nil
	}
	isShown := func(move *game.Position) bool {
		return slices.Contains(suspectSquares, move.From()) && slices.Contains(suspectSquares, move.To())
	}
	for _, line := range l.uncertainty.pieceTypes.listAlternativeLines(l.published, suspectSquares) {
		if !slices.ContainsFunc(line.CachedLegalMoves(), isShown) {
			continue
		}
		lineBeam := newBeam(line, l.relabelReferences(line))
		ranked := lineBeam.rankCandidates(f.costs, line, func(c *candidate) bool { return c.undonePlies == 0 })
		decision := decidePublication(line, ranked)
		classCost := f.costs.TotalCost(ranked[0].end.Placement())
		if decision.isCertain() && ranked[0].cost < costLimit && classCost < lowestClassCost {
			bestLine = line
			lowestClassCost = classCost
		}
	}
	return bestLine
}

// findLineWithIdentifiedPiece returns the alternative line in which a promotion gives the piece that observed shows,
// or nil. It considers only pieces that have not moved, because a piece's moves are stronger evidence.
func (l *lineTracker) findLineWithIdentifiedPiece(observed *observation.Observation) *game.Position {
	pieceTypes := &l.uncertainty.pieceTypes
	for _, ply := range pieceTypes.promotionPlies {
		moves := l.published.LastPlies(l.published.Ply() - ply + 1)
		promotion := moves[0]
		square := promotion.To()
		recorded := promotion.PieceAt(square)
		identified := identifyPromotedPiece(observed, promotion)
		hasMoved := slices.ContainsFunc(moves, func(move *game.Position) bool { return move.PieceAt(square) != recorded })
		if identified == game.Empty || identified == recorded || hasMoved {
			continue
		}
		for _, line := range pieceTypes.listAlternativeLines(l.published, nil) {
			if line.PieceAt(square) == identified && len(line.DifferingSquares(l.published)) == 1 {
				return line
			}
		}
	}
	return nil
}
