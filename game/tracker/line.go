package tracker

import (
	"cmp"
	"slices"
	"time"

	"boardwatch/game"
	"boardwatch/game/observation"
	"boardwatch/game/record"
)

// lineTracker tracks one unbroken line of legal moves, and decides what to publish. Everything else, such as game
// starts, results and illegal moves, is handled by Tracker.
type lineTracker struct {
	published *game.Position
	beam      beam
	// ranked caches the candidates of the last frame. It is set to nil when the beam or the published line changes.
	ranked         []candidate
	typeCorrection typeCorrectionCache

	uncertainty lineUncertainty
	divergence  divergence
	times       moveTimes
	debouncers  lineDebouncers
	sync        syncState
}

// lineUncertainty records which parts of the published line are inferred.
type lineUncertainty struct {
	// lastCertainPly is the last ply that was published as certain.
	lastCertainPly int
	// inferredUntilPly is the last ply of a line whose first move was inferred. Its other moves are inferred too,
	// with inferredLineReason unless they have their own.
	inferredUntilPly   int
	inferredLineReason record.InferenceReason
	pieceTypes         uncertainPieceTypes
	untrusted          untrustedSquares
	// deduced marks the pieces that reached their square in an unseen move, and have not yet looked like their type.
	deduced untrustedSquares
	// hasGap means that plies may be missing from the record.
	hasGap bool
}

// divergence records why the board may differ from the published line. It is cleared when a frame matches that line.
type divergence struct {
	// hasUnexplainedFrame means that an unoccluded frame fitted no legal move.
	hasUnexplainedFrame bool
	// afterInterruption means that moves may have been made while the board was not observed.
	afterInterruption bool
	// illegalSquares are the squares of the reported illegal move, or nil.
	illegalSquares []game.Square
	// foreignEmbedding is that of a foreign object on the destination of a withheld move, or nil.
	foreignEmbedding []float32
	// editGuard is nil unless the board has yet to show an operator's edit.
	editGuard *editGuard
}

// moveTimes holds capture times.
type moveTimes struct {
	// firstObserved is when each unpublished move was first part of the best candidate.
	firstObserved map[game.LineID]time.Time
	// lastMove is that time for the last published move.
	lastMove time.Time
	// moveDone is the time of the last move_done command.
	moveDone time.Time
}

type lineDebouncers struct {
	step                debouncer[step]
	pieceTypeCorrection boolDebouncer
	mismatch            boolDebouncer
}

func newLineTracker(position *game.Position, references *observation.ReferenceEmbeddings, now time.Time) *lineTracker {
	return &lineTracker{
		published:   position,
		beam:        newBeam(position, references),
		uncertainty: lineUncertainty{lastCertainPly: position.Ply()},
		times:       moveTimes{firstObserved: map[game.LineID]time.Time{}, lastMove: now},
		sync:        syncState{wasPublishedMatched: true},
	}
}

// newLineTrackerFromRecord returns a line tracker for the board line of gameRecord, without reference embeddings.
func newLineTrackerFromRecord(gameRecord *record.Record, now time.Time) *lineTracker {
	line := newLineTracker(gameRecord.BoardLine(), new(observation.ReferenceEmbeddings), now)
	line.restoreUncertainty(gameRecord)
	return line
}

// restoreUncertainty copies from gameRecord which pieces and plies are uncertain.
func (l *lineTracker) restoreUncertainty(gameRecord *record.Record) {
	l.uncertainty.pieceTypes = uncertainPieceTypes{
		includesStartPieces: gameRecord.IsStartUnconfirmed(),
		promotionPlies:      gameRecord.InferredPromotionPlies(),
	}
	l.uncertainty.hasGap = gameRecord.HasGap()
	l.uncertainty.untrusted = l.uncertainty.pieceTypes.findSquares(gameRecord.BoardLine())
}

// clearUncertainty makes the published position certain, except for the types of inferred promotions.
func (l *lineTracker) clearUncertainty() {
	l.uncertainty.pieceTypes.includesStartPieces = false
	l.uncertainty.hasGap = false
	l.uncertainty.deduced = untrustedSquares{}
	l.uncertainty.untrusted = l.uncertainty.pieceTypes.findSquares(l.published)
	l.uncertainty.lastCertainPly = l.published.Ply()
	l.uncertainty.inferredUntilPly = 0
	l.beam = newBeam(l.published, l.references())
	l.ranked = nil
}

// resetDebouncers restarts every hold, after a period in which frames were not observed.
func (l *lineTracker) resetDebouncers() { l.debouncers = lineDebouncers{} }

// references returns the reference embeddings of the hypothesis for the published line, or else of the best one.
func (l *lineTracker) references() *observation.ReferenceEmbeddings {
	for _, h := range l.beam.hypotheses {
		if h.end.IsSameLine(l.published) {
			return h.references
		}
	}
	return l.beam.hypotheses[0].references
}

// rankCandidates returns the candidates for a frame, sorted by cost. The result is cached.
func (l *lineTracker) rankCandidates(classCosts *observation.EmissionCosts) []candidate {
	if l.ranked == nil || l.ranked[0].costs.Observation != classCosts.Observation {
		l.ranked = l.beam.rankCandidates(classCosts, l.published, l.respectsOperatorEdit)
	}
	return l.ranked
}

func (l *lineTracker) respectsOperatorEdit(c *candidate) bool {
	return !l.isEditPending() || l.divergence.editGuard.allowsCandidate(c)
}

// isEditPending reports whether the board has yet to show an operator's edit.
func (l *lineTracker) isEditPending() bool { return l.divergence.editGuard != nil }

// observeFrame publishes every step that is due in f, and returns the events. It stops early at a position in which
// the rules end the game.
func (l *lineTracker) observeFrame(f frame) []record.Event {
	beamChanged, isKeyFrame := l.beam.updateSegment(f, l.published)
	if beamChanged {
		l.ranked = nil
	}
	l.sync.matchedFrame = nil
	var events []record.Event
	for {
		ranked := l.rankCandidates(f.costs)
		best := &ranked[0]
		l.sync.confidence = computeConfidence(l.published, ranked)
		if len(events) > 0 && l.hasEnded() {
			l.beam.segment.keyFrameCandidates = ranked
			return events
		}
		l.recordFirstObservedTimes(best, f.time)

		decision := l.applyHistoryRules(decidePublication(l.published, ranked), best)
		decision = l.applyIdentityRule(l.applyPieceStateRules(decision, best, f), best)
		if f.strictMode && mayBeRobotError(best, decision, f) {
			// The error is neither published nor committed to the beam, so its repair is observed as the plain move.
			decision = publishDecision{}
		} else if isKeyFrame || len(events) > 0 {
			l.beam.segment.keyFrameCandidates = ranked
		}
		decision.hold = l.adjustHold(decision.hold, best, f)

		if isDue, reason := l.debouncers.step.addDecision(best.firstStep(), decision, f.time); isDue {
			events = append(events, l.applyStep(best, reason))
		} else if correction, found := l.correctPieceType(best, f); found {
			events = append(events, correction)
		} else {
			return append(events, l.checkSync(best, decision, f.time)...)
		}
		l.ranked = nil
	}
}

// adjustHold raises hold to the minimum for f. A move in the middle of an inferred line has no hold, so that it
// directly follows the line's first move.
func (l *lineTracker) adjustHold(hold time.Duration, best *candidate, f frame) time.Duration {
	if best.unpublishedPlies > 1 && best.retractedPlies == 0 && l.published.Ply() < l.uncertainty.inferredUntilPly {
		return 0
	}
	return max(hold, f.holdFor(stableHold))
}

// computeOutcome returns the outcome by the rules, or the zero value if it depends on an uncertain piece type.
func (l *lineTracker) computeOutcome() game.Outcome {
	outcome := l.published.Outcome()
	dependsOnTypes := outcome.Reason == game.Stalemate || outcome.Reason == game.InsufficientMaterial
	if dependsOnTypes && l.uncertainty.pieceTypes.findSquares(l.published) != (untrustedSquares{}) {
		return game.Outcome{}
	}
	return outcome
}

// hasEnded reports whether computeOutcome ends the game.
func (l *lineTracker) hasEnded() bool { return l.computeOutcome() != game.Outcome{} }

func (l *lineTracker) recordFirstObservedTimes(best *candidate, now time.Time) {
	for _, move := range best.unpublishedMoves() {
		if _, found := l.times.firstObserved[move.LineID()]; !found {
			l.times.firstObserved[move.LineID()] = now
		}
	}
}

// applyStep applies the first step of best to the published line, and returns its event.
func (l *lineTracker) applyStep(best *candidate, reason record.InferenceReason) record.Event {
	previous := l.published
	var event record.Event
	if best.retractedPlies > 0 {
		event = l.commitTakeback(best)
	} else {
		event = l.commitMove(best, reason)
	}
	isTrusted := event.Type == record.Moved && event.InferenceReason == "" && !l.published.IsPromotion()
	l.uncertainty.untrusted.applyChange(previous, l.published, isTrusted)
	isDeduced := event.InferenceReason == record.ReasonUnseen || event.InferenceReason == record.ReasonOrder
	l.uncertainty.deduced.applyChange(previous, l.published, !isDeduced)
	l.sync.wasPublishedMatched = event.InferenceReason == "" || best.matchesFrame()
	l.divergence.editGuard = nil
	l.divergence.foreignEmbedding = nil
	l.divergence.illegalSquares = nil
	// These are the positions whose legal moves the search for continuations and replacements has cached.
	for _, position := range previous.LastPlies(min(previous.Ply(), maxReplacedPlies+1)) {
		position.ClearMoveCache()
	}
	return event
}

// commitMove appends the first unpublished move of best to the published line.
func (l *lineTracker) commitMove(best *candidate, reason record.InferenceReason) record.Event {
	move := best.firstUnpublishedMove()
	uncertainty := &l.uncertainty
	if move.Ply() <= uncertainty.inferredUntilPly {
		reason = cmp.Or(reason, uncertainty.inferredLineReason)
	}
	if (best.hasUncertainPlyCount() || reason == record.ReasonGap) && !uncertainty.hasGap {
		reason = record.ReasonGap
		uncertainty.hasGap = true
	}
	if reason == "" {
		l.beam.pruneToCommittedMove(best, move)
		uncertainty.lastCertainPly = move.Ply()
	} else {
		uncertainty.inferredUntilPly = max(uncertainty.inferredUntilPly, best.end.Ply())
		uncertainty.inferredLineReason = reason
		if reason == record.ReasonPromotion || reason == record.ReasonGap {
			uncertainty.inferredLineReason = record.ReasonUnseen
		}
	}
	if move.IsPromotion() && reason != "" {
		// The beam keeps no alternative piece type. correctPieceType revises it from the piece's later moves.
		uncertainty.pieceTypes.promotionPlies = append(uncertainty.pieceTypes.promotionPlies, move.Ply())
		l.beam.pruneToCommittedMove(best, move)
	}
	elapsed := max(l.times.firstObserved[move.LineID()].Sub(l.times.lastMove), 0)
	l.times.lastMove = l.times.lastMove.Add(elapsed)
	l.published = move
	return record.Event{
		Type:            record.Moved,
		Position:        move,
		InferenceReason: reason,
		Late:            l.divergence.afterInterruption,
		Elapsed:         elapsed,
	}
}

// commitTakeback retracts published plies. The event is a Correction if later frames show that inferred moves were
// wrong, and otherwise a Takeback by the players.
func (l *lineTracker) commitTakeback(best *candidate) record.Event {
	fork := l.published.AtPly(l.published.Ply() - best.retractedPlies)
	event := record.Event{Type: record.Takeback, Position: fork, Retracted: l.published.Moves()[fork.Ply():]}
	uncertainty := &l.uncertainty
	if best.contradictsPublishedLine() && fork.Ply() >= uncertainty.lastCertainPly {
		// The correction replaces at most as many plies as it retracts. The others follow as moves.
		remainingPlies := max(best.unpublishedPlies-best.retractedPlies, 0)
		event.Type = record.Correction
		event.InferenceReason = record.ReasonUnclear
		event.Position = best.end.AtPly(best.end.Ply() - remainingPlies)
		event.Replacement = event.Position.Moves()[fork.Ply():]
		uncertainty.inferredUntilPly = best.end.Ply()
		uncertainty.inferredLineReason = record.ReasonUnseen
	} else {
		l.beam.pruneToCommittedMove(best, fork)
		uncertainty.lastCertainPly = fork.Ply()
		uncertainty.inferredUntilPly = 0
	}
	l.published = event.Position
	uncertainty.pieceTypes.applyRetraction(fork.Ply(), l.published)
	return event
}

// commitHeldMove publishes a move that was still in its hold when the kings signalled a result, if there is one.
func (l *lineTracker) commitHeldMove(costs *observation.EmissionCosts) []record.Event {
	l.beam.commitSegment(l.published)
	l.ranked = nil
	best := l.beam.hypotheses[0]
	if best.end.Ply() <= l.published.Ply() || !best.end.HasPrefix(l.published) {
		return nil
	}
	move := best.end.AtPly(l.published.Ply() + 1)
	support := computeSupport(costs, move.ChangedSquares(), l.published.Placement(), move.Placement())
	if move.MovedPiece().Type() == game.King || support <= observation.MismatchMargin {
		return nil
	}
	held := &candidate{source: best, costs: costs, end: move, unpublishedPlies: 1}
	return []record.Event{l.applyStep(held, record.ReasonUnclear)}
}

// applyOperatorPosition makes position the published line, as a certain one. It assumes that the frame of lastCosts
// shows position, unless lastCosts is nil.
func (l *lineTracker) applyOperatorPosition(position *game.Position, lastCosts *observation.EmissionCosts) {
	references := l.references()
	if lastCosts != nil {
		references = references.WithPlacement(lastCosts, position.Placement(), observation.StrongMismatchMargin)
	}
	base := l.published
	if l.isEditPending() {
		base = l.divergence.editGuard.base
	}
	l.divergence.editGuard = newEditGuard(base, position)
	l.divergence.illegalSquares = nil

	l.uncertainty.pieceTypes.dropPromotionsAfter(l.published.ForkPly(position))
	l.uncertainty.untrusted.applyChange(l.published, position, false)
	l.uncertainty.deduced = untrustedSquares{}
	l.uncertainty.lastCertainPly = position.Ply()
	l.uncertainty.inferredUntilPly = 0

	l.published = position
	l.beam = newBeam(position, references)
	l.ranked = nil
	l.sync.matchedFrame = nil
	l.resetDebouncers()
}

// untrustedSquares marks the pieces that may not have their recorded type, and must not be used for adaptation: those
// that were set up wrongly, promoted, or moved by an inferred move. A mark moves with its piece.
type untrustedSquares [game.SquareCount]bool

// applyChange updates the marks from before to after. Unless isTrusted, it marks every piece that arrives.
func (u *untrustedSquares) applyChange(before, after *game.Position, isTrusted bool) {
	changedSquares := before.DifferingSquares(after)
	movesMarkedPiece := slices.ContainsFunc(changedSquares, func(square game.Square) bool {
		return u[square] && after.PieceAt(square) == game.Empty
	})
	for _, square := range changedSquares {
		u[square] = (!isTrusted || movesMarkedPiece) && after.PieceAt(square) != game.Empty
	}
}
