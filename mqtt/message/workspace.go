package message

import "time"

// Workspace is the lease that allows an arm to start moving. It expires ValidMS after it is received.
type Workspace struct {
	Version int `json:"v"`
	// Time is the capture time of the frame that the lease is based on.
	Time    Timestamp       `json:"time"`
	Clear   bool            `json:"clear"`
	ValidMS int64           `json:"valid_ms"`
	Reason  WorkspaceReason `json:"reason,omitempty"`
}

// Topic implements Message.
func (Workspace) Topic() string { return TopicWorkspace }

// LeaseDuration returns ValidMS as a duration.
func (w Workspace) LeaseDuration() time.Duration { return time.Duration(w.ValidMS) * time.Millisecond }

// SubtractAge returns a clear lease shortened by the time from its frame's capture until now. If no time remains, the
// result is not clear and has ReasonNoFrames. A message that is not clear is returned unchanged.
func (w Workspace) SubtractAge(now time.Time) Workspace {
	if !w.Clear {
		return w
	}
	remainingMS := w.ValidMS - max(now.Sub(time.Time(w.Time)).Milliseconds(), 0)
	if remainingMS <= 0 {
		w.Clear = false
		w.Reason = ReasonNoFrames
		return w
	}
	w.ValidMS = remainingMS
	return w
}

// WorkspaceReason is why the workspace is not clear. It is empty if the workspace is clear.
type WorkspaceReason string

// The values of WorkspaceReason.
const (
	ReasonObstructed     WorkspaceReason = "obstructed"
	ReasonMoving         WorkspaceReason = "moving"
	ReasonNoFrames       WorkspaceReason = "no_frames"
	ReasonFrozen         WorkspaceReason = "frozen"
	ReasonNoBoard        WorkspaceReason = "no_board"
	ReasonArmCalibration WorkspaceReason = "arm_calibration"
)

// IsFault reports whether the workspace cannot be monitored, as opposed to being clear or in use.
func (r WorkspaceReason) IsFault() bool { return r != "" && r != ReasonObstructed && r != ReasonMoving }
