package tracker

import (
	"slices"

	"boardwatch/game"
	"boardwatch/game/observation"
)

const (
	// maxMisreadSquares limits how many squares are exempt at once. More than that is a changed board.
	maxMisreadSquares = 2
	// maxMisreadDistance is the embedding distance within which a square still shows what was misread.
	maxMisreadDistance = 0.45
	// misreadProbability is the probability that a misread square holds its recorded piece. It is low, because a move
	// to that square or from it may leave its appearance nearly unchanged.
	misreadProbability = 0.6
	// maxRestingChange is the embedding change up to which a visible piece cannot have left its square.
	maxRestingChange = 0.25
	// minHiddenRatio is the PieceOcclusionRatio from which the model can overlook a piece.
	minHiddenRatio = 0.25
)

// misreadSquares remembers the appearance of squares that the model persistently misreads: an empty square with a coin
// or a mark on it, or a piece that is partly hidden by another. Such a square is reported, and is no evidence against
// the record for as long as it looks the same.
type misreadSquares struct {
	// entries are in the order added.
	entries   []misreadSquare
	debouncer debouncer[game.Square]
}

type misreadSquare struct {
	square game.Square
	// piece is what the square really holds, which is Empty under a foreign object.
	piece     game.Piece
	embedding []float32
}

// misreadPieces holds the misread squares of one frame, and their real pieces.
type misreadPieces struct {
	squares squareSet
	pieces  game.Placement
}

// findMatches returns the remembered squares that look the same in observed. position may be nil.
func (m *misreadSquares) findMatches(observed *observation.Observation, position *game.Position) misreadPieces {
	var matches misreadPieces
	for _, entry := range m.entries {
		current := &observed[entry.square]
		// A mark is on its square whatever is played, but a hidden piece can leave.
		isCurrent := entry.piece == game.Empty || (position != nil && position.PieceAt(entry.square) == entry.piece)
		isMisread := current.SideProbabilities()[entry.piece.Side()] < misreadProbability
		if isCurrent && isMisread && !current.Occluded && current.MeasureChange(entry.embedding) < maxMisreadDistance {
			matches.squares[entry.square] = true
			matches.pieces[entry.square] = entry.piece
		}
	}
	return matches
}

// applyTo replaces the probabilities of the misread squares of observed.
func (m *misreadPieces) applyTo(observed *observation.Observation) {
	const otherProbability = (1 - misreadProbability) / (game.SideCount - 1)
	for _, square := range m.squares.listSquares() {
		observed[square].Identity = nil
		// A square that counts as hidden is not charged for differing from its reference embedding.
		observed[square].PieceOcclusionRatio = 1
		for piece := range game.Piece(game.ClassCount) {
			probability := otherProbability
			if piece.Side() == m.pieces[square].Side() {
				probability = misreadProbability
			}
			if piece != game.Empty {
				probability /= game.PieceTypeCount
			}
			observed[square].Probability[piece] = probability
		}
	}
}

// update remembers the square that alone keeps line from explaining f, and reports whether there was one.
func (m *misreadSquares) update(line *lineTracker, f frame) bool {
	square, found := line.findMisreadSquare(f)
	if !m.debouncer.updateAndCheck(square, found, f.holdFor(uncertainHold), f.time) {
		return false
	}
	m.entries = slices.DeleteFunc(m.entries, func(entry misreadSquare) bool { return entry.square == square })
	m.entries = append(m.entries, misreadSquare{
		square:    square,
		piece:     line.published.PieceAt(square),
		embedding: f.costs.Observation[square].Embedding,
	})
	m.entries = m.entries[max(len(m.entries)-maxMisreadSquares, 0):]
	// Lines that only explained the square would otherwise compete with every later move.
	line.beam = newBeam(line.published, line.references())
	line.ranked = nil
	return true
}

// findMisreadSquare returns the only square of f that contradicts the published line or a short continuation, if that
// is a misclassification.
func (l *lineTracker) findMisreadSquare(f frame) (square game.Square, found bool) {
	// A robot may have dropped a piece, and an operator's edit or a guessed position may itself be the mismatch.
	isPositionUncertain := l.isEditPending() || l.uncertainty.hasGap || l.uncertainty.pieceTypes.includesStartPieces ||
		l.published.Ply()-l.uncertainty.lastCertainPly > maxDecisionLagPlies
	if !f.costs.Unoccluded || f.strictMode || isPositionUncertain || l.sync.matchedFrame != nil {
		return 0, false
	}
	ranked := l.rankCandidates(f.costs)
	if ranked[0].matchesFrame() {
		return 0, false
	}
	// The object may have arrived together with a move that is not yet published.
	for i := range ranked {
		c := &ranked[i]
		if c.retractedPlies > 0 || c.unpublishedPlies > pliesPerMove {
			continue
		}
		if mismatches := c.findMismatches(); len(mismatches) == 1 && l.isMisread(c, mismatches[0]) {
			return mismatches[0], true
		}
	}
	return 0, false
}

// isMisread reports whether no move can explain square, the only one that contradicts c.
func (l *lineTracker) isMisread(c *candidate, square game.Square) bool {
	piece := c.end.PieceAt(square)
	// If an uncertain move changed the square, that move may be wrong.
	recent := c.end.LastPlies(max(c.end.Ply()-l.uncertainty.lastCertainPly, c.unpublishedPlies))
	if slices.ContainsFunc(recent, func(move *game.Position) bool { return move.Parent().PieceAt(square) != piece }) {
		return false
	}
	if piece != game.Empty {
		return c.isPublishedLine() && c.costs.Observation[square].PieceOcclusionRatio >= minHiddenRatio
	}
	mayHaveArrived := func(move *game.Position) bool {
		// A player may place the promoted piece before removing the pawn.
		return move.To() == square && move.MovedPiece().Side() == c.costs.MostLikelySide(square) &&
			(move.IsPromotion() || !isPieceAtRest(c.costs, move.From(), move.MovedPiece()))
	}
	return !slices.ContainsFunc(append(c.unpublishedMoves(), l.published), func(position *game.Position) bool {
		return slices.ContainsFunc(position.CachedLegalMoves(), mayHaveArrived)
	})
}

// isPieceAtRest reports whether square is visible, confidently holds a piece of the side of piece, and is not known to
// have changed.
func isPieceAtRest(costs *observation.EmissionCosts, square game.Square, piece game.Piece) bool {
	observed := &costs.Observation[square]
	change := costs.EmbeddingChange[square]
	return !observed.NearOccluder &&
		observed.PieceOcclusionRatio < minHiddenRatio &&
		observed.SideProbabilities()[piece.Side()] > observation.ConfidentSideProbability &&
		(change < maxRestingChange || change == observation.UnknownChange)
}
