// Package tracker decodes a sequence of observations into the events of chess games.
//
// A Tracker passes each frame through these steps:
//
//   - frame.go applies the latent state of each square: a sliding piece (motion.go), or a misread one (misread.go).
//   - setup.go and mid_game.go detect the start of a game.
//   - segment.go groups frames with equal occupancy, so that a static view is scored once.
//   - beam.go and search.go run a beam search over legal moves and takebacks. Each hypothesis is expanded into
//     candidates (candidate.go), which are ranked by prior cost plus emission cost.
//   - decision.go, line_rules.go and identity.go decide whether the best candidate's first step is seen, inferred or
//     withheld, and for how long it is held. line.go publishes it.
//   - piece_types.go, result_signal.go, illegal_move.go, mirroring.go and rejoin.go handle what no legal line
//     explains. verification.go ends the uncertainty after a gap.
//   - sync.go and visibility.go detect that the record differs from the board, or may be behind it.
//
// operator.go and replace_moves.go have the manual edits, and events.go applies all events to the record.
package tracker

import (
	"math"
	"slices"
	"time"

	"boardwatch/game"
	"boardwatch/game/observation"
	"boardwatch/game/record"
)

// Tracker tracks successive games on one board. It reads no clock: every time is a frame's capture time. It is not
// safe for concurrent use.
type Tracker struct {
	// configuredStart is the start position of the first game, or nil for standardStart.
	configuredStart *game.Position
	standardStart   *game.Position
	nextPlayers     record.Players
	record          *record.Record
	preprocessor    framePreprocessor

	// line is nil until the board has shown the record's start position.
	line *lineTracker
	// illegalMoves is nil while a legal line explains the board.
	illegalMoves *illegalMoveTracker
	// midGame looks for a game while there is no record, and rejoin for the record's game after a gap.
	midGame    midGameDetector
	rejoin     midGameDetector
	verifier   positionVerifier
	visibility visibilityMonitor

	setup      setupState
	state      gameState
	debouncers gameDebouncers
}

// setupState is what the tracker knows about the start position of the record.
type setupState struct {
	// isUnchanged means that the pieces are still in the start position, whatever moves the operator entered.
	isUnchanged bool
	// allowsMoves means that moves may have been played from the start position that the record waits for.
	allowsMoves bool
	// mismatches is a recent sample of the squares that differ from the expected start position.
	mismatches []game.Square
}

// gameState is the state of the latest game, apart from its line.
type gameState struct {
	// mayBeMirrored means that neither a move nor the operator has ruled out a mirrored image, and isImageAmbiguous
	// that perception has not.
	mayBeMirrored    bool
	isImageAmbiguous bool
	// isResultDeferred means that the last move ends the game by the rules, but may be a robot's error.
	isResultDeferred bool
	// isFinalPositionStale means that no frame has matched a finished game's position since an interruption.
	isFinalPositionStale bool
	// restoredEditBase is the line before the operator's restored edits, or nil if the board has shown them.
	restoredEditBase *game.Position
	// lastClearFrame is the last unoccluded frame, or nil.
	lastClearFrame *observation.Observation
}

type gameDebouncers struct {
	setup          boolDebouncer
	mismatchSample boolDebouncer
	mirroring      boolDebouncer
	resultSignal   debouncer[string]
}

// New returns a tracker that waits for start, or for the standard start position if start is nil.
func New(start *game.Position) *Tracker {
	return &Tracker{configuredStart: start, standardStart: game.StartPosition()}
}

// Record returns the latest game, or nil before the first.
func (t *Tracker) Record() *record.Record { return t.record }

// GetNextPlayers returns the players of the next game that starts.
func (t *Tracker) GetNextPlayers() record.Players { return t.nextPlayers }

// SetNextPlayers sets the players of the next game that starts.
func (t *Tracker) SetNextPlayers(players record.Players) { t.nextPlayers = players }

// Position returns the line on the board, or nil before the first game.
func (t *Tracker) Position() *game.Position {
	if t.record == nil {
		return nil
	}
	return t.record.BoardLine()
}

// IsFinished reports whether the latest game has a result.
func (t *Tracker) IsFinished() bool { return t.record != nil && t.record.IsOver() }

// IsWaitingForSetup reports whether the tracker is waiting for the board to show a start position.
func (t *Tracker) IsWaitingForSetup() bool { return t.line == nil && !t.IsFinished() }

func (t *Tracker) isPlaying() bool { return t.line != nil && !t.IsFinished() }

// IsInSync returns false while no legal line has explained the board for some time. It is debounced, unlike
// FrameMatchesPosition.
func (t *Tracker) IsInSync() bool { return !t.isPlaying() || !t.line.sync.isOutOfSync }

// FrameMatchesPosition reports whether the last frame was unoccluded and matched Position.
func (t *Tracker) FrameMatchesPosition() bool {
	return t.isPlaying() && t.line.sync.matchedFrame != nil
}

// NeedsSecondModel reports whether the output of a more accurate model would help.
func (t *Tracker) NeedsSecondModel() bool {
	return t.isPlaying() && (t.line.sync.needsSecondModel || t.line.sync.isOutOfSync)
}

// MayBeBehind reports whether the board may have left Position unnoticed: no frame has matched it since Resume or
// since an operator's edit, or a move may be hidden.
func (t *Tracker) MayBeBehind() bool {
	if !t.isPlaying() {
		return t.IsFinished() && t.state.isFinalPositionStale
	}
	return t.line.divergence.afterInterruption || t.line.isEditPending() || t.visibility.mayHideMove
}

// IsResultDeferred reports whether the last move ends the game by the rules, but gets no result while
// Input.StrictMode is set.
func (t *Tracker) IsResultDeferred() bool { return t.isPlaying() && t.state.isResultDeferred }

// Warnings are the conditions that limit the tracking of a game without stopping it.
type Warnings struct {
	// UnreadableSquares have been hidden, out of the frame or undecided for a long time.
	UnreadableSquares []game.Square
	// MisreadSquares persistently show something other than their content in Position, and are being ignored.
	MisreadSquares []game.Square
	// WrongPieceSquares hold another piece than in Position, according to the piece model.
	WrongPieceSquares []game.Square
	// MayBeMirrored means that moves are inferred because the image may be mirrored.
	MayBeMirrored bool
}

// GetWarnings returns the warnings for the last frame. It returns none unless a game is being played.
func (t *Tracker) GetWarnings() Warnings {
	if !t.isPlaying() {
		return Warnings{}
	}
	misread := &t.preprocessor.lastKey.misread
	return Warnings{
		UnreadableSquares: t.visibility.squares,
		MisreadSquares: slices.DeleteFunc(misread.squares.listSquares(), func(square game.Square) bool {
			return t.line.published.PieceAt(square) != misread.pieces[square]
		}),
		WrongPieceSquares: t.line.sync.wrongPieces.listSquares(),
		MayBeMirrored:     t.mayBeMirrored(),
	}
}

func (t *Tracker) mayBeMirrored() bool { return t.state.mayBeMirrored && t.state.isImageAmbiguous }

// MisplacedSquares returns the squares that prevent a game from starting, or that have put it out of sync.
func (t *Tracker) MisplacedSquares() []game.Square {
	if t.isPlaying() {
		return t.line.sync.misplacedSquares
	}
	return t.setup.mismatches
}

// Confidence returns the probability, from 0 to 1, of Position against the best other placement in the last frame.
func (t *Tracker) Confidence() float64 {
	if t.line == nil {
		return 0
	}
	return t.line.sync.confidence
}

// LabelLastFrame returns the last frame labelled with Position, without the squares whose piece type is not trusted.
// It returns nil unless FrameMatchesPosition is true and the start position is confirmed.
func (t *Tracker) LabelLastFrame() *observation.LabelledObservation {
	if !t.FrameMatchesPosition() || t.record.IsStartUnconfirmed() {
		return nil
	}
	labelled := t.line.sync.matchedFrame.Label(t.line.published.Placement())
	labelled.Squares = slices.DeleteFunc(labelled.Squares, func(square game.Square) bool {
		return t.line.uncertainty.untrusted[square] ||
			t.preprocessor.lastKey.misread.squares[square] ||
			(t.mayBeMirrored() && isKingOrQueen(labelled.Placement[square]))
	})
	return labelled
}

// ComputeMismatchCost returns the occupancy cost of observed under Position or an expected start position, whichever
// is lowest. The orientation with the lowest value is the most likely one. While the game is out of sync, the last
// unoccluded frame counts too, at a cost that lets any fitting position win.
func (t *Tracker) ComputeMismatchCost(observed *observation.Observation) float64 {
	const lastFrameCost = 21
	lowestCost := math.Inf(1)
	for _, start := range t.listStartPositions() {
		lowestCost = min(lowestCost, computeOccupancyCost(observed, start.Placement()))
	}
	if t.record != nil {
		lowestCost = min(lowestCost, computeOccupancyCost(observed, t.record.BoardLine().Placement()))
	}
	if last := t.state.lastClearFrame; last != nil && !t.IsInSync() {
		lowestCost = min(lowestCost, lastFrameCost+computeOccupancyCost(observed, last.MostLikelyPlacement()))
	}
	return lowestCost
}

// Observe processes one frame, and returns the events that it causes.
func (t *Tracker) Observe(input Input) []record.Event {
	f := t.preprocessor.buildFrame(input, t.Position())
	t.state.isImageAmbiguous = input.MayBeMirrored
	if f.costs.Unoccluded {
		t.compareClearFrame(f.costs)
	}

	setup := t.checkNewSetup(f.costs)
	setupHold := stableHold
	if setup.hasMoves && t.record != nil {
		// The players may still be returning the last pieces to their initial squares.
		setupHold = partialMoveHold
	}
	if t.debouncers.setup.updateAndCheck(setup.isReady, f.holdFor(setupHold), f.time) {
		return t.startFromSetup(setup, f)
	}
	if t.IsWaitingForSetup() {
		// The squares are sampled, because they change continually while the pieces are being set up.
		if t.debouncers.mismatchSample.updateAndCheck(true, outOfSyncHold, f.time) {
			t.setup.mismatches = setup.mismatchedSquares
		}
		if t.CanJoinGame() {
			return t.joinGame(f)
		}
	}
	if t.isPlaying() && !setup.isReady {
		return t.trackPlay(f)
	}
	return nil
}

// compareClearFrame updates the state that any unoccluded frame can change, whether or not a game is being played.
func (t *Tracker) compareClearFrame(costs *observation.EmissionCosts) {
	t.state.lastClearFrame = costs.Observation
	if t.setup.isUnchanged {
		start := t.record.BoardLine().Root()
		changedSquares := costs.FindMismatchedSquares(start.Placement(), observation.StrongMismatchMargin)
		t.setup.isUnchanged = len(changedSquares) <= maxToleratedMismatches
	}
	if t.state.isFinalPositionStale && costs.Matches(t.record.BoardLine().Placement()) {
		t.state.isFinalPositionStale = false
	}
}

// FlushHolds repeats last, the last frame of a recording, at later times until every hold has expired.
func (t *Tracker) FlushHolds(last Input) []record.Event {
	// The repetitions are not evidence of how long a square was unreadable.
	visibility := t.visibility
	last.IsStill = false
	var events []record.Event
	for range maxUnseenPlies {
		last.Time = last.Time.Add(partialMoveHold)
		events = append(events, t.Observe(last)...)
	}
	if len(visibility.squares) == 0 && len(t.visibility.squares) > 0 && !t.visibility.mayHideMove {
		t.visibility = visibility
	}
	return events
}

// Interrupt restarts every hold. Call it when frames were missed, since no condition is then known to have lasted.
func (t *Tracker) Interrupt() {
	t.debouncers = gameDebouncers{}
	t.preprocessor = framePreprocessor{misread: misreadSquares{entries: t.preprocessor.misread.entries}}
	if t.line != nil {
		t.line.resetDebouncers()
	}
}

// Resume continues the game after a period in which the board was not observed. Until a frame matches Position, moves
// are published as inferred and late. If tracking has not begun, the next move is timed from lastMoveTime.
func (t *Tracker) Resume(lastMoveTime time.Time) {
	t.Interrupt()
	t.visibility = visibilityMonitor{}
	if t.record == nil || t.IsFinished() {
		t.state.isFinalPositionStale = t.record != nil
		return
	}
	if t.line == nil {
		boardLine := t.record.BoardLine()
		if boardLine.Ply() == 0 && boardLine.Placement() != t.standardStart.Placement() {
			// The custom position may never have been set up, so keep waiting for it.
			t.setup.allowsMoves = true
			return
		}
		t.line = newLineTrackerFromRecord(t.record, lastMoveTime)
		if base := t.state.restoredEditBase; base != nil {
			t.line.divergence.editGuard = newEditGuard(base, boardLine)
			t.setup.isUnchanged = base.Ply() == 0
			t.state.restoredEditBase = nil
		}
	}
	t.line.divergence.afterInterruption = true
}

// RestoreEvent applies an event of an earlier run, and returns it with Record and Position set. Call Resume after the
// last one.
func (t *Tracker) RestoreEvent(event record.Event) record.Event {
	switch {
	case event.Type == record.GameStarted || (event.ChangesLine() && !event.ByOperator):
		t.state.restoredEditBase = nil
	case event.ChangesLine() && t.state.restoredEditBase == nil:
		t.state.restoredEditBase = t.record.BoardLine()
	}
	return t.applyEvent(event)
}

// RestoreMatch records that in an earlier run a frame matched the position after the events restored so far.
func (t *Tracker) RestoreMatch() { t.state.restoredEditBase = nil }

// EndRestoredGame ends a restored game whose last move ends it by the rules. That result is missing if the process
// stopped between storing the move and storing the result.
func (t *Tracker) EndRestoredGame() []record.Event {
	if !t.isPlaying() || t.record.IsAnalysing() || !t.line.hasEnded() {
		return nil
	}
	return t.setOutcome(t.line.computeOutcome(), false)
}
