package metrics

import (
	"fmt"
	"time"

	"boardwatch/mqtt/message"
)

// maxLoopAge is the time after which a board's loop counts as blocked. It normally iterates four times a second.
const maxLoopAge = 5 * time.Second

// Liveness shows whether a board is processing frames. It is zero until the board's loop starts.
type Liveness struct {
	// FrameAge is the time since the newest frame was captured.
	FrameAge time.Duration
	// LoopAge is the time since the loop's last iteration.
	LoopAge time.Duration
	// Problem is nil unless one of the ages is over its limit for a reason that the status does not give.
	Problem *message.Problem
}

// GetLiveness returns the board's liveness at the current time.
func (b *Board) GetLiveness() Liveness {
	return b.getState().computeLiveness(b.maxFrameAge)
}

func (s boardState) computeLiveness(maxFrameAge time.Duration) Liveness {
	if s.lastLoopTime.IsZero() {
		return Liveness{}
	}
	liveness := Liveness{FrameAge: max(time.Since(s.lastCaptureTime), 0), LoopAge: time.Since(s.lastLoopTime)}
	switch {
	case liveness.LoopAge > maxLoopAge:
		liveness.Problem = &message.Problem{
			Code: message.ProblemLoopStuck,
			Message: fmt.Sprintf("the board's loop has been blocked for over %v; "+
				"check the disk and the load, and restart boardwatch unless systemd does", maxLoopAge),
		}
	case liveness.FrameAge > maxFrameAge && s.status.State != message.StateNoCamera && !s.hasSourceEnded:
		liveness.Problem = &message.Problem{
			Code:    message.ProblemFramesStale,
			Message: fmt.Sprintf("the newest frame is over %v old; check the camera's cable or network", maxFrameAge),
		}
	}
	return liveness
}
