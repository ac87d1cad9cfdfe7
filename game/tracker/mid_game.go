package tracker

import (
	"boardwatch/game"
	"boardwatch/game/observation"
	"boardwatch/game/record"
)

// midGameDetector starts tracking from a position that was read from the board, once legal play continues from it.
type midGameDetector struct {
	tentative tentativeGame
	// uncertainSquares are the uncertain squares of the position that was read.
	uncertainSquares []game.Square
	// readFrom is the frame that a rejoin last read, which it need not read again.
	readFrom  *observation.EmissionCosts
	debouncer boolDebouncer
}

// CanJoinGame reports whether the tracker would join a game in progress, because it has no record and no configured
// start position.
func (t *Tracker) CanJoinGame() bool { return t.record == nil && t.configuredStart == nil }

// joinGame reads a position from the board, and starts a record when legal play continues from it.
func (t *Tracker) joinGame(f frame) []record.Event {
	detector := &t.midGame
	if detector.tentative.observeFrame(f, pliesToConfirmGame) {
		return t.confirmTentativeGame(detector.tentative, record.Event{Squares: detector.uncertainSquares})
	}
	shouldRead := detector.tentative.isUnexplained() && f.costs.Unoccluded && f.costs.Observation.IsPlausibleGame()
	if detector.debouncer.updateAndCheck(shouldRead, f.holdFor(uncertainHold), f.time) {
		*detector = newMidGameDetector(f)
	}
	return nil
}

// newMidGameDetector returns a detector for the position in f, with a line for each side that can be to move.
func newMidGameDetector(f frame) midGameDetector {
	var detector midGameDetector
	for side := game.White; side <= game.Black; side++ {
		position, uncertainSquares, err := readPosition(f.costs.Observation, side)
		if err != nil {
			continue
		}
		detector.addLine(position, f)
		detector.uncertainSquares = uncertainSquares
	}
	return detector
}

// addLine tracks play from position, which was read from f.
func (d *midGameDetector) addLine(position *game.Position, f frame) {
	line := newLineTracker(position, newReferences(f.costs, position), f.time)
	line.uncertainty.pieceTypes.includesStartPieces = true
	d.tentative.lines = append(d.tentative.lines, line)
}

// readPosition returns the most likely legal position of observed, and its uncertain squares. It grants every
// castling right whose king and rook are on their initial squares.
func readPosition(observed *observation.Observation, sideToMove game.Side) (*game.Position, []game.Square, error) {
	placement, err := observed.MostLikelyLegalPlacement()
	if err != nil {
		return nil, nil, err
	}
	position, err := game.NewPosition(placement, sideToMove, game.AllCastlingRights, 1)
	if err != nil {
		return nil, nil, err
	}
	return position, observed.UncertainSquares(placement), nil
}
