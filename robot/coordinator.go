// Package robot serves a robot arm: it gives the pieces' coordinates, plans picks and places, leases the workspace, and
// verifies the arm's work. It owns the hand-eye calibration, the graveyard and their state file. It drives no arm.
package robot

import (
	"time"

	"boardwatch/camera"
	"boardwatch/game"
	"boardwatch/game/record"
	"boardwatch/mqtt/message"
	"boardwatch/robot/scene"
	"boardwatch/robot/workspace"
	"boardwatch/vision/perception"
)

const (
	// measurementDelay is how long the board must be still before the pieces are measured. It is after a move is
	// published, and before the workspace becomes clear.
	measurementDelay = 150 * time.Millisecond
	// repairTimeout is how long strict mode lasts after a failed expectation. After that, people are assumed to have
	// continued without the arm.
	repairTimeout = 2 * time.Minute
	// idleDelay is longer than any of the tracker's hold times.
	idleDelay = 3 * time.Second
	// An idle board needs frames only to renew the lease: idleFramesPerLease, and at least one each maxIdleFrameInterval.
	idleFramesPerLease   = 8
	maxIdleFrameInterval = 125 * time.Millisecond
)

// Input is the current state of perception and of the game. The Coordinator only reads it.
type Input struct {
	Perceived perception.Result
	// Stalled means that live frames have stopped, so Perceived is out of date.
	Stalled bool

	// GameID and Record identify the latest game. They are zero before the first.
	GameID string
	Record *record.Record
	// FrameMatchesPosition means that the last frame showed the game's position, with no hand over the board.
	FrameMatchesPosition bool
	// ValidateMove returns the position after a move in UCI or SAN notation, without playing it.
	ValidateMove func(move string) (*game.Position, error)
}

// getPosition returns nil before the first game.
func (i Input) getPosition() *game.Position {
	if i.Record == nil {
		return nil
	}
	return i.Record.BoardLine()
}

// Coordinator holds one board's state for a robot. It is not safe for concurrent use.
//
// The replies that its methods return lack the version and the game's fields, which the caller adds.
type Coordinator struct {
	config  Config
	monitor *workspace.Monitor
	scene   scene.Scene
	// transform is the board's in the last frame, or nil unless the calibration is valid and verified.
	transform *transform

	state      persistentState
	statePath  string
	stateDirty bool

	// expectation is nil unless an expect command is open.
	expectation *expectation
	// slide is nil unless a sliding plan is in progress.
	slide *slideProgress
	// expectFailedAt is when an expectation failed. It is zero once a frame has matched the game since.
	expectFailedAt time.Time
	lastPieces     message.Pieces
	// sourceEnded means that a recording has ended, so the board stays as in its last frame.
	sourceEnded bool
}

// NewCoordinator returns a Coordinator with no calibration and with the spare pieces in the graveyard.
func NewCoordinator(config Config) *Coordinator {
	monitorConfig := workspace.Config{LeaseDuration: config.GetLeaseDuration(), FrozenTimeout: config.getFrozenTimeout()}
	return &Coordinator{config: config, monitor: workspace.NewMonitor(monitorConfig), state: newPersistentState(config)}
}

// Update processes a frame that shows the board, after the tracker has. It updates the workspace and the arm's
// transform, and measures the pieces if they are at rest. It returns the workspace message, if one is due.
func (c *Coordinator) Update(frame camera.Frame, input Input) []message.Message {
	perceived := input.Perceived
	activity := c.monitor.Update(workspace.Input{
		Frame:          frame,
		Board:          perceived.Board,
		Observation:    perceived.Observation,
		Orientation:    perceived.Orientation,
		ModelOcclusion: perceived.ModelOcclusion,
	})
	if activity.Moving {
		c.scene.Invalidate()
		if c.expectation != nil && (activity.Occluded || activity.Intruding) {
			c.expectation.armSeen = true
		}
	}
	if c.monitor.GetStillDuration() >= measurementDelay && c.isBoardUnobstructed(perceived) {
		if c.state.Calibration != nil && c.state.Calibration.verifyCameraFixed(frame, perceived.Board.Grid) {
			c.stateDirty = true
		}
		c.measurePieces(input)
	}
	c.updateSlideProgress(input)
	c.updateTransform(perceived)
	return listIfDue(c.monitor.BuildFrameMessage(frame.Time, c.isArmUnverified()))
}

// HandleOutage records that the board is not visible at time at, for reason. It returns the workspace message, if one
// is due.
func (c *Coordinator) HandleOutage(reason message.WorkspaceReason, at time.Time) []message.Message {
	c.transform = nil
	c.monitor.SetFault(reason)
	return listIfDue(c.monitor.BuildIdleMessage(at, c.isArmUnverified()))
}

// HandleRecalibration records that a command has changed the board's location in the frame.
func (c *Coordinator) HandleRecalibration() {
	c.transform = nil
	c.monitor.Reset()
	c.scene.Invalidate()
}

// HandleSourceEnded records that a recording has ended, and measures the pieces in its last frame if that shows them.
// It returns the workspace message, if one is due.
func (c *Coordinator) HandleSourceEnded(input Input) []message.Message {
	c.sourceEnded = true
	perceived := input.Perceived
	if !perceived.IsCurrent {
		return nil
	}
	if perceived.HasView && perceived.IsOrientationKnown && len(perceived.Observation.OccludedSquares()) == 0 {
		c.measurePieces(input)
	}
	c.monitor.SetFault(message.ReasonNoFrames)
	return listIfDue(c.monitor.BuildIdleMessage(perceived.Time, c.isArmUnverified()))
}

// Tick passes the current time between frames. It returns a workspace message if frames are overdue.
func (c *Coordinator) Tick(now time.Time) []message.Message {
	return listIfDue(c.monitor.Tick(now, c.isArmUnverified()))
}

func listIfDue(lease message.Workspace, due bool) []message.Message {
	if !due {
		return nil
	}
	return []message.Message{lease}
}

// UpdateStrictMode reports whether the tracker must withhold moves that could be the arm's errors: while an expectation
// is open, and after a failed one until a frame matches the game or repairTimeout has passed.
func (c *Coordinator) UpdateStrictMode(lastFrameMatchedGame bool, now time.Time) (isStrict bool) {
	if lastFrameMatchedGame {
		c.expectFailedAt = time.Time{}
	}
	return c.expectation != nil || now.Sub(c.expectFailedAt) < repairTimeout
}

// IsResettingBoard reports whether the arm is returning the pieces of gameRecord's game to the start position.
func (c *Coordinator) IsResettingBoard(gameRecord *record.Record) bool {
	return c.expectation != nil && c.expectation.resetsBoard && c.expectation.gameRecord == gameRecord
}

// DetectToppled returns the centre of each toppled piece in perceived, at the cost of at most one fast inference.
func (c *Coordinator) DetectToppled(perceived perception.Result) []game.BoardPoint {
	return c.scene.DetectToppledFast(perceived)
}

// DetectFrozenSource reports whether the source seems to repeat one frame. It is confirmed only for a source that used
// to show sensor noise.
func (c *Coordinator) DetectFrozenSource() (suspected, confirmed bool) {
	return c.monitor.DetectFrozenSource()
}

// IsIdle reports whether the workspace has been still and unobstructed for some time, with no expectation open.
func (c *Coordinator) IsIdle() bool {
	return c.expectation == nil && c.monitor.GetClearDuration() > idleDelay
}

// GetMaxIdleInterval returns the longest interval at which unchanged frames are needed, or 0 if every frame is.
func (c *Coordinator) GetMaxIdleInterval() time.Duration {
	if c.expectation != nil || c.monitor.GetStillDuration() <= idleDelay {
		return 0
	}
	return min(c.config.GetLeaseDuration()/idleFramesPerLease, maxIdleFrameInterval)
}

// GetArmState returns the state of the arm's calibration, and with message.ArmInvalid the problem that explains it.
func (c *Coordinator) GetArmState() (message.ArmState, *message.Problem) {
	switch calibration := c.state.Calibration; {
	case calibration == nil:
		return message.ArmNone, nil
	case calibration.Fault != "":
		return message.ArmInvalid, &message.Problem{
			Code:    message.ProblemArmInvalid,
			Message: "the arm's calibration no longer holds: " + calibration.Fault + "; run boardwatch calibrate",
		}
	case c.transform == nil:
		return message.ArmChecking, nil
	}
	return message.ArmValid, nil
}

func (c *Coordinator) isArmUnverified() bool { return c.state.Calibration != nil && c.transform == nil }

func (c *Coordinator) updateTransform(perceived perception.Result) {
	c.transform = nil
	if c.state.Calibration != nil && perceived.IsOrientationKnown {
		c.transform = c.state.Calibration.getCurrentTransform(perceived.Board.Grid, perceived.Orientation)
	}
}
