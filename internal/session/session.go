// Package session runs the games of one board. It feeds observations and commands to the tracker, assigns game ids and
// sequence numbers, builds the game's messages and the status, and recovers a game from the journal.
//
// It needs no cgo, and its only clock is the time passed in: a frame's capture time, or a command's time.
package session

import (
	"cmp"
	"log/slog"
	"time"

	"boardwatch/game"
	"boardwatch/game/observation"
	"boardwatch/game/record"
	"boardwatch/game/tracker"
	"boardwatch/mqtt/message"
)

const (
	// boardLostTimeout is how long the board may be missing from the frames before that is an outage. Someone who leans
	// over the board hides it for less.
	boardLostTimeout = time.Second
	// stallTimeout is the longest gap between live frames that is not an outage.
	stallTimeout = 5 * time.Second
)

// Options configure a Session. All fields are optional.
type Options struct {
	// Site is the value of the PGN tag.
	Site string
	// Start is the first game's position, if it is not the standard one.
	Start *game.Position
}

// Session is the game state of one board. It is not safe for concurrent use.
//
// Methods that change the game return its events. The caller passes them to BuildMessages before the next change.
type Session struct {
	log     *slog.Logger
	options Options
	tracker *tracker.Tracker
	// segments are the builders of the latest game and, before it, of the games that it continues.
	segments      []*gameMessageBuilder
	lastPublished publishedState
	executedIDs   executedCommandIDs
	// problems holds the problems reported by SetProblem, by subject.
	problems map[string]message.Problem
	source   sourceState
	paused   bool
	// suspended is Frame.Suspended or Frame.InTransit of the last observed frame.
	suspended bool
	// lastInput is the last frame that was passed to the tracker.
	lastInput tracker.Input
}

// sourceState records whether frames arrive and show the board.
type sourceState struct {
	lastFrameAt      time.Time
	lastObservedAt   time.Time
	hasObserved      bool
	boardInLastFrame bool
	// stalled means that Tick found the last frame to be older than stallTimeout.
	stalled     bool
	cameraFault string
	boardFault  error
}

// New returns a Session with no game.
func New(options Options, log *slog.Logger) *Session {
	options.Site = cmp.Or(options.Site, "?")
	return &Session{
		log:      log,
		options:  options,
		tracker:  tracker.New(options.Start),
		problems: map[string]message.Problem{},
	}
}

// Frame is the tracker's input for a frame that shows the board.
type Frame struct {
	Observation *observation.Observation
	// Still means that the frame is a single image, which needs no time to settle.
	Still bool
	// StrictMode withholds any move that could be a robot's error.
	StrictMode bool
	// Suspended means that the changes on the board are not play. The game then counts as unobserved.
	Suspended bool
	// InTransit means that a gantry is dragging the pieces of a known plan. The tracker skips the frame, and later sees
	// the plan's result as one change.
	InTransit bool
	// MayBeMirrored means that perception cannot tell whether the a-file and the h-file are swapped.
	MayBeMirrored bool
	// DetectToppled, if not nil, returns the centre of each toppled piece. It is called only before a move is published
	// as seen.
	DetectToppled func() []game.BoardPoint
}

// BeginFrame records the arrival of a frame. Follow it with Observe or HandleBoardLost. wasFrozen means that the
// source had been repeating one frame until now.
func (s *Session) BeginFrame(capturedAt time.Time, wasFrozen bool) {
	// A gap counts only if Tick noticed it, because a recording may omit frames in which nothing changed.
	if wasFrozen || (s.source.stalled && capturedAt.Sub(s.source.lastFrameAt) > stallTimeout) {
		s.markUnobserved()
	}
	s.source.lastFrameAt = capturedAt
	s.source.boardInLastFrame = false
	s.source.stalled = false
	s.source.cameraFault = ""
}

// Observe passes the current frame to the tracker, unless tracking is paused or suspended.
func (s *Session) Observe(frame Frame) []record.Event {
	s.source.lastObservedAt = s.source.lastFrameAt
	s.source.hasObserved = true
	s.source.boardInLastFrame = true
	s.source.boardFault = nil
	s.suspended = frame.Suspended || frame.InTransit
	if frame.Suspended {
		s.markUnobserved()
	}
	if !s.isTracking() {
		return nil
	}
	s.lastInput = tracker.Input{
		Observation:   frame.Observation,
		Time:          s.source.lastFrameAt,
		IsStill:       frame.Still,
		StrictMode:    frame.StrictMode,
		MayBeMirrored: frame.MayBeMirrored,
		FindToppled:   frame.DetectToppled,
	}
	return s.tracker.Observe(s.lastInput)
}

// HandleBoardLost records that the current frame does not show the board, because of cause.
func (s *Session) HandleBoardLost(cause error) {
	s.Interrupt()
	if s.source.lastFrameAt.Sub(s.source.lastObservedAt) > boardLostTimeout {
		s.source.boardFault = cause
		s.markUnobserved()
	}
}

// HandleCameraLost records that frames have stopped, because of cause. The next frame clears the fault.
func (s *Session) HandleCameraLost(cause string) {
	s.source.cameraFault = cause
	s.Interrupt()
	s.markUnobserved()
}

// Interrupt restarts the tracker's hold times after a brief gap in the observations.
func (s *Session) Interrupt() { s.tracker.Interrupt() }

// Tick passes the current time between live frames, so that a stalled source is detected.
func (s *Session) Tick(now time.Time) {
	s.source.stalled = now.Sub(s.source.lastFrameAt) > stallTimeout
}

// Settle publishes the moves that are still pending at the end of a recording, as if its last frame lasted. It does
// nothing if that frame was not tracked.
func (s *Session) Settle() []record.Event {
	if !s.source.boardInLastFrame || !s.isTracking() || s.lastInput.Observation == nil {
		return nil
	}
	return s.tracker.FlushHolds(s.lastInput)
}

// markUnobserved makes the position not in sync, and any move late and inferred, until a frame matches the position.
func (s *Session) markUnobserved() {
	if !s.tracker.IsWaitingForSetup() {
		s.tracker.Resume(s.source.lastFrameAt)
	}
}

func (s *Session) isTracking() bool { return !s.paused && !s.suspended }

// IsStalled reports whether the last Tick found that live frames had stopped.
func (s *Session) IsStalled() bool { return s.source.stalled }

// GetLastFrameTime returns the capture time of the last frame, or before the first frame, the time of Recover.
func (s *Session) GetLastFrameTime() time.Time { return s.source.lastFrameAt }

// GetRecord returns the latest game, or nil before the first.
func (s *Session) GetRecord() *record.Record { return s.tracker.Record() }

// GetGameID returns the latest game's id, or "" before the first.
func (s *Session) GetGameID() string {
	if builder := s.getCurrentBuilder(); builder != nil {
		return builder.id
	}
	return ""
}

// GetMatchedPosition returns the game's position if the last frame was tracked and showed it with no hand over the
// board, and otherwise nil.
func (s *Session) GetMatchedPosition() *game.Position {
	if !s.source.boardInLastFrame || !s.isTracking() || !s.tracker.FrameMatchesPosition() {
		return nil
	}
	return s.tracker.Position()
}

// GetLabelledObservation returns the last observation labelled with GetMatchedPosition, or nil if that is nil or its
// piece types are unconfirmed.
func (s *Session) GetLabelledObservation() *observation.LabelledObservation {
	if s.GetMatchedPosition() == nil {
		return nil
	}
	return s.tracker.LabelLastFrame()
}

// TrackerView is a read-only view of the tracker, for the components before and after it.
type TrackerView struct {
	// MatchedLastObservation means that the last observation given to the tracker showed the game's position, and
	// that this is not an ending whose result awaits a robot's repair.
	MatchedLastObservation bool
	// NeedsSecondModel means that a move is in doubt, or that the game is out of sync.
	NeedsSecondModel bool
	// AcceptsGameInProgress means that there is no game and no expected start position.
	AcceptsGameInProgress bool
	// ExpectsStandardStart means that the next game starts from the standard position.
	ExpectsStandardStart bool
	// ComputeMismatchCost returns how badly an observation fits the game or the start of a new one.
	ComputeMismatchCost func(*observation.Observation) float64
	// IsNewGameSetUp reports whether an observation shows the board set up for a new game.
	IsNewGameSetUp func(*observation.Observation) bool
}

// GetTrackerView returns the tracker's current state.
func (s *Session) GetTrackerView() TrackerView {
	return TrackerView{
		MatchedLastObservation: s.tracker.FrameMatchesPosition() && !s.tracker.IsResultDeferred(),
		NeedsSecondModel:       s.tracker.NeedsSecondModel(),
		AcceptsGameInProgress:  s.tracker.CanJoinGame(),
		ExpectsStandardStart:   s.tracker.ExpectsStandardStart(),
		ComputeMismatchCost:    s.tracker.ComputeMismatchCost,
		IsNewGameSetUp:         s.tracker.WouldStartGame,
	}
}

// ValidateMove returns the position after move, in UCI or SAN notation, without playing it.
func (s *Session) ValidateMove(move string) (*game.Position, error) {
	return s.tracker.ValidateMove(move)
}
