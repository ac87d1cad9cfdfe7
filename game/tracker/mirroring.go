package tracker

import (
	"boardwatch/game"
	"boardwatch/game/observation"
	"boardwatch/game/record"
)

// mirrorLine returns line as it would be read with the a-file and the h-file swapped, or nil if that is illegal. The
// standard start position is symmetric except for the kings and queens, so only their moves can tell the two apart.
func mirrorLine(line *game.Position) *game.Position {
	moves := line.Moves()
	for i, move := range moves {
		text := []byte(move)
		text[0] = 'a' + 'h' - text[0]
		text[2] = 'a' + 'h' - text[2]
		moves[i] = string(text)
	}
	mirrored, _ := line.Root().PlayMoves(moves) // The result is nil with an error.
	return mirrored
}

// markMirrorableMoves makes each certain move of events inferred if its mirror image is legal too.
func markMirrorableMoves(events []record.Event) {
	for i := range events {
		event := &events[i]
		if event.Type == record.Moved && event.InferenceReason == "" && mirrorLine(event.Position) != nil {
			event.InferenceReason = record.ReasonOrientation
		}
	}
}

// correctMirroring replaces the game with its mirror image if f shows a move that is legal only there. Perception must
// mirror the frames that follow.
func (t *Tracker) correctMirroring(f frame) []record.Event {
	mirrored := t.findMirroredLine(f)
	if !t.debouncers.mirroring.updateAndCheck(mirrored != nil, f.holdFor(occludedHold), f.time) {
		return nil
	}
	event := t.applyEvent(record.Event{
		Type:        record.Correction,
		Position:    mirrored,
		Retracted:   t.line.published.Moves(),
		Replacement: mirrored.Moves(),
		Mirrors:     true,
	})
	t.line = newLineTrackerFromRecord(t.record, t.line.times.lastMove)
	t.preprocessor = framePreprocessor{}
	t.illegalMoves = nil
	t.rejoin = midGameDetector{}
	return []record.Event{event}
}

// findMirroredLine returns the mirror image of the published line if only that explains f, and otherwise nil.
func (t *Tracker) findMirroredLine(f frame) *game.Position {
	if !f.costs.Unoccluded || t.line.isEditPending() || t.record.IsAnalysing() || t.line.sync.matchedFrame != nil {
		return nil
	}
	if best := t.line.rankCandidates(f.costs)[0]; best.matchesFrame() && best.addedPlies <= pliesPerMove {
		return nil
	}
	mirrored := mirrorLine(t.line.published)
	if mirrored == nil {
		return nil
	}
	best := findBestCandidateFrom(mirrored, observation.ComputeEmissionCosts(f.costs.Observation.Rotate(game.Mirrored)))
	if best.undonePlies > 0 || best.addedPlies > pliesPerMove || !best.matchesFrame() || mirrorLine(best.end) != nil {
		return nil
	}
	return mirrored
}

// isKingOrQueen reports whether piece is one of the types that a mirrored image of the start position exchanges.
func isKingOrQueen(piece game.Piece) bool {
	return piece.Type() == game.King || piece.Type() == game.Queen
}

// updateMirroring records whether the game may still be mirrored after event.
func (t *Tracker) updateMirroring(event record.Event) {
	switch {
	case event.Type == record.GameStarted:
		t.state.mayBeMirrored = event.Position.FEN() == game.StartFEN
	case event.Type == record.PositionConfirmed && event.ByOperator:
		t.state.mayBeMirrored = false
	case event.Type == record.Moved && t.state.mayBeMirrored && isKingOrQueen(event.Position.MovedPiece()):
		t.state.mayBeMirrored = mirrorLine(event.Position) != nil
	}
}
