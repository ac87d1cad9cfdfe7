// Package workspace decides whether the space over the board is clear for a robot arm, and builds the
// messages that lease it. Time in it is the frames' capture time.
package workspace

import (
	"slices"
	"time"

	"boardwatch/calibrate"
	"boardwatch/camera"
	"boardwatch/game/observation"
	"boardwatch/mqtt/message"
	"boardwatch/vision"
)

const (
	// minClearDuration is how long the view must be still and unobstructed. A hand that reverses its
	// direction is still for less.
	minClearDuration = 300 * time.Millisecond
	// explainedIntrusionTimeout is how long a still intrusion obstructs the workspace if moved pieces and their
	// shadows explain it. With minClearDuration it is under a second, and it outlasts a hand's brief pause.
	explainedIntrusionTimeout = 500 * time.Millisecond
	// intrusionTimeout is how long any other still intrusion obstructs the workspace with no other evidence.
	// After that, obstructionDetector decides whether it is an object or only a shadow or a captured piece.
	intrusionTimeout = 10 * time.Second
	// heartbeatsPerLease is how often an unchanged state is published within one lease duration.
	heartbeatsPerLease = 4
)

// Config holds a Monitor's durations. Both must be positive.
type Config struct {
	// LeaseDuration is how long one frame proves that the workspace is clear.
	LeaseDuration time.Duration
	// FrozenTimeout is how long a video codec may repeat a frame.
	FrozenTimeout time.Duration
}

// Input is the analysis of one frame that shows the board.
type Input struct {
	// Frame supplies Time, Still and Repeat. Its pixels are not read.
	Frame camera.Frame
	Board calibrate.Snapshot
	// Observation is the model's last output, rotated by Orientation. It is never modified.
	Observation *observation.Observation
	Orientation int
	// ModelOcclusion is the model's occlusion output, static occluders in the margin included.
	ModelOcclusion vision.OcclusionMask
}

// Activity is what one frame shows of the workspace.
type Activity struct {
	// Occluded means that the model sees a hand or an arm within reach of a square.
	Occluded bool
	// Moving means that the view has changed. Like Intruding it is computed from pixels alone, and so
	// detects objects that the model does not recognise.
	Moving bool
	// Intruding means that a new outline leads from the border of the view to the space over the board.
	Intruding bool
}

// Monitor decides whether one board's workspace is clear. It is not safe for concurrent use.
type Monitor struct {
	config      Config
	motion      motionDetector
	obstruction obstructionDetector
	intrusion   intrusionClassifier
	frozen      frozenSourceDetector

	// fault is why the board is not visible. It is empty if the last frame showed the board.
	fault               message.WorkspaceReason
	lastFrameAt         time.Time
	lastMotionAt        time.Time
	lastObstructedAt    time.Time
	intruding           bool
	hasSquareOutOfFrame bool
	lastPublished       message.Workspace
}

// NewMonitor returns a monitor whose workspace is not clear until frames show that it is.
func NewMonitor(config Config) *Monitor {
	return &Monitor{
		config: config,
		frozen: frozenSourceDetector{codecTimeout: config.FrozenTimeout},
		fault:  message.ReasonNoFrames,
	}
}

// Update processes a frame that shows the board, and clears any fault.
func (m *Monitor) Update(input Input) Activity {
	frame := input.Frame
	activity := Activity{Occluded: input.Observation.HasNearbyOccluder()}
	activity.Moving = m.motion.update(input.Board, frame.Similarity)
	activity.Intruding = m.motion.intruding
	m.frozen.update(frame, m.motion.changeCount, activity.Moving)

	if activity.Moving || m.HasFault() {
		m.lastMotionAt = frame.Time
	}
	if frame.Still {
		// A still image needs no time to settle.
		m.lastMotionAt = frame.Time.Add(-intrusionTimeout)
		m.lastObstructedAt = time.Time{}
	}
	if m.isFalseAlarm(input, activity) {
		activity.Occluded = false
		activity.Intruding = false
	}
	if activity.Occluded || (activity.Intruding && frame.Time.Sub(m.lastMotionAt) < intrusionTimeout) {
		m.lastObstructedAt = frame.Time
	}
	m.intruding = activity.Intruding
	m.hasSquareOutOfFrame = slices.ContainsFunc(input.Observation[:], isOutOfFrame)
	m.lastFrameAt = frame.Time
	m.fault = ""
	if m.GetClearDuration() >= minClearDuration {
		m.obstruction.update(input)
		if !m.obstruction.isObstructed {
			m.motion.saveReference()
		}
	}
	return activity
}

// isFalseAlarm reports whether the pixels of a still view explain an intrusion, or an occluder that the model only
// suspects in the margin. It never overrules an occluder that the model sees.
func (m *Monitor) isFalseAlarm(input Input, activity Activity) bool {
	switch {
	case !activity.Occluded && !activity.Intruding:
		return false
	case activity.Occluded && input.ModelOcclusion != (vision.OcclusionMask{}):
		return false
	case input.Frame.Time.Sub(m.lastMotionAt) < explainedIntrusionTimeout:
		return false
	}
	return m.intrusion.explains(input, m.obstruction.reference)
}

func isOutOfFrame(square observation.SquareObservation) bool {
	return square.OutOfFrame
}

// SetFault records why the board is not visible. The next Update clears it.
func (m *Monitor) SetFault(reason message.WorkspaceReason) {
	m.fault = reason
}

// HasFault reports whether no frame has shown the board since SetFault.
func (m *Monitor) HasFault() bool {
	return m.fault != ""
}

// Reset records that the operator has started a new search for the board. It forgets what the clear
// workspace looked like, so that whatever has been put beside the board becomes background.
func (m *Monitor) Reset() {
	m.obstruction = obstructionDetector{}
	m.motion.reference = nil
	m.motion.intruding = false
	m.SetFault(message.ReasonNoBoard)
}

// IsIntruding returns Activity.Intruding of the last frame.
func (m *Monitor) IsIntruding() bool {
	return m.intruding
}

// GetStillDuration returns how long the view had been still at the last frame, or 0 during a fault.
func (m *Monitor) GetStillDuration() time.Duration {
	if m.HasFault() {
		return 0
	}
	return m.lastFrameAt.Sub(m.lastMotionAt)
}

// GetClearDuration returns how long the view had been still at the last frame, with no occluder or intrusion.
func (m *Monitor) GetClearDuration() time.Duration {
	return min(m.GetStillDuration(), m.lastFrameAt.Sub(m.lastObstructedAt))
}

// DetectFrozenSource reports whether the source seems to repeat one frame. It is confirmed only for
// a source that used to show sensor noise.
func (m *Monitor) DetectFrozenSource() (suspected, confirmed bool) {
	if m.HasFault() {
		return false, false
	}
	return m.frozen.diagnose()
}

// GetReason returns why the workspace is not clear at time now. It is empty if the workspace is clear.
func (m *Monitor) GetReason(now time.Time) message.WorkspaceReason {
	switch {
	case m.HasFault():
		return m.fault
	case now.Sub(m.lastFrameAt) >= m.config.LeaseDuration:
		return message.ReasonNoFrames
	case m.hasSquareOutOfFrame:
		return message.ReasonNoBoard
	case m.obstruction.isObstructed || m.lastFrameAt.Sub(m.lastObstructedAt) < minClearDuration:
		return message.ReasonObstructed
	case m.GetStillDuration() < minClearDuration:
		return message.ReasonMoving
	case m.frozen.hasTimedOut(now):
		return message.ReasonFrozen
	}
	return ""
}

// BuildFrameMessage returns the message for the frame captured at time at, if the state has changed
// or a heartbeat is due. armUnverified means that the arm's calibration is being checked or is invalid.
func (m *Monitor) BuildFrameMessage(at time.Time, armUnverified bool) (_ message.Workspace, due bool) {
	reason := m.GetReason(at)
	if reason == "" && armUnverified {
		reason = message.ReasonArmCalibration
	}
	age := at.Sub(time.Time(m.lastPublished.Time)).Abs()
	if reason == m.lastPublished.Reason && age < m.config.LeaseDuration/heartbeatsPerLease {
		return message.Workspace{}, false
	}
	m.lastPublished = message.Workspace{
		Version: message.Version,
		Time:    message.Timestamp(at),
		Clear:   reason == "",
		ValidMS: m.config.LeaseDuration.Milliseconds(),
		Reason:  reason,
	}
	return m.lastPublished, true
}

// BuildIdleMessage is BuildFrameMessage for a time with no new frame. It never renews a lease.
func (m *Monitor) BuildIdleMessage(at time.Time, armUnverified bool) (_ message.Workspace, due bool) {
	if m.GetReason(at) == "" && !armUnverified {
		return message.Workspace{}, false
	}
	return m.BuildFrameMessage(at, armUnverified)
}

// Tick is BuildIdleMessage once frames are overdue. Call it several times a second.
func (m *Monitor) Tick(now time.Time, armUnverified bool) (_ message.Workspace, due bool) {
	isOverdue := now.Sub(m.lastFrameAt) >= m.config.LeaseDuration/2
	if !isOverdue && m.GetReason(now) != message.ReasonNoFrames {
		return message.Workspace{}, false
	}
	return m.BuildIdleMessage(now, armUnverified)
}
