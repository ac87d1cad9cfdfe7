package tracker

import (
	"time"

	"boardwatch/game"
	"boardwatch/game/observation"
	"boardwatch/game/record"
)

// The values of game.Outcome.Reason that do not come from the rules.
const (
	outcomeReasonKings    = "kings"
	outcomeReasonOperator = "operator"
)

// trackPlay processes one frame of a game in progress.
func (t *Tracker) trackPlay(f frame) []record.Event {
	line := t.line
	if t.state.isResultDeferred && !f.strictMode {
		return t.setOutcome(line.computeOutcome(), false)
	}
	if events, isSignal := t.trackResultSignal(f); isSignal {
		return events
	}

	lineEvents := line.observeFrame(f)
	if t.mayBeMirrored() {
		markMirrorableMoves(lineEvents)
	}
	events := t.applyLineEvents(lineEvents, f.strictMode)
	if !t.isPlaying() {
		return events
	}
	hasProgressed := len(events) > 0 && events[0].Type != record.OutOfSync
	line.updateWrongPieces(f)
	t.visibility.update(line, f, hasProgressed)
	if t.preprocessor.misread.update(line, f) {
		return events
	}
	if !line.divergence.hasUnexplainedFrame || hasProgressed {
		t.illegalMoves = nil
		t.rejoin = midGameDetector{}
	}
	if t.mayBeMirrored() {
		if correction := t.correctMirroring(f); correction != nil {
			return append(events, correction...)
		}
	}
	if !line.divergence.hasUnexplainedFrame || hasProgressed {
		return append(events, t.verifyPosition(f)...)
	}
	events = append(events, t.trackIllegalMoves(f)...)
	if t.line == line {
		events = append(events, t.rejoinGame(f)...)
	}
	return events
}

// trackResultSignal reports whether f shows the kings' signal, and ends the game when that has lasted.
func (t *Tracker) trackResultSignal(f frame) (events []record.Event, isSignal bool) {
	costs := f.costs.WithChangeCosts(t.line.references())
	result := detectResultSignal(t.line.published, costs)
	hold := f.holdFor(partialMoveHold)
	if !t.debouncers.resultSignal.updateAndCheck(result, result != "", hold, f.time) {
		if result != "" {
			t.line.resetDebouncers()
		}
		return nil, result != ""
	}
	events = t.applyLineEvents(t.line.commitHeldMove(costs), false)
	if t.IsFinished() {
		return events, true
	}
	events = append(events, t.restoreMainLine()...)
	if last := t.record.BoardLine(); t.wasLastMovePartOfSignal(costs, f.time.Add(-hold)) {
		events = append(events, t.applyEvent(record.Event{
			Type:        record.Correction,
			Position:    last.Parent(),
			Retracted:   []string{last.UCI()},
			Replacement: []string{},
		}))
	}
	return append(events, t.setOutcome(game.Outcome{Result: result, Reason: outcomeReasonKings}, false)...), true
}

// wasLastMovePartOfSignal reports whether the last move placed the first king of the signal that costs show, which was
// complete at signalTime. A move is real if its player confirmed it or the king was moved again, or if there was time
// to consider it.
func (t *Tracker) wasLastMovePartOfSignal(costs *observation.EmissionCosts, signalTime time.Time) bool {
	last := t.record.BoardLine()
	if last.Ply() == 0 || last.MovedPiece().Type() != game.King || !last.To().IsInCentre() {
		return false
	}
	times := &t.line.times
	isConfirmed := t.record.IsEnteredByOperator(last) || times.moveDone.After(times.lastMove)
	return !isConfirmed && !t.record.IsAnalysing() &&
		costs.MostLikelySide(last.To()) == last.MovedPiece().Side() &&
		signalTime.Sub(times.lastMove) < maxSignalDuration
}

// trackIllegalMoves reports the first illegal move, and starts a continuation record if the players continue from it.
// A move can be called illegal only from a position that the board has shown.
func (t *Tracker) trackIllegalMoves(f frame) []record.Event {
	if t.line.isEditPending() || !t.line.sync.wasPublishedMatched || t.record.IsAnalysing() {
		return nil
	}
	if t.illegalMoves == nil {
		t.illegalMoves = newIllegalMoveTracker(t.line)
	}
	if t.illegalMoves.continuation.observeFrame(f, pliesToConfirmGame) {
		return t.confirmTentativeGame(t.illegalMoves.continuation, record.Event{IsContinuation: true})
	}
	// While a legal line explains the board, even with a small margin, no move is reported as illegal.
	best := t.line.rankCandidates(f.costs)[0]
	isReported := t.line.divergence.illegalSquares != nil
	if !isReported && best.matchesFrame() && !best.movesPieceTwice() {
		return nil
	}
	squares, found := t.illegalMoves.detectIllegalMove(f)
	if !found || isReported {
		return nil
	}
	t.line.divergence.illegalSquares = squares
	for _, continuation := range t.illegalMoves.continuation.lines {
		// If the game was already out of sync, more than this move may have happened.
		continuation.uncertainty.pieceTypes.includesStartPieces = t.line.sync.isOutOfSync
	}
	return []record.Event{t.applyEvent(record.Event{Type: record.Illegal, Squares: squares})}
}
