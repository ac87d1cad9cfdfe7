package daemon

import (
	"time"

	"boardwatch/camera"
	"boardwatch/mqtt"
)

// stallTracker dates the messages that follow a stall of the board's loop, such as a slow disk write. A live camera
// drops its frames meanwhile, so a move that first shows in a fresh frame may be as old as the stall.
type stallTracker struct {
	lastCaptureTime time.Time
	// lastStallEnd is when the loop was last blocked for longer than mqtt.LateAfter.
	lastStallEnd time.Time
	// unobservedSince, unless zero, is the capture time of the last frame before frames were dropped.
	unobservedSince time.Time
}

// recordBlockingWork notes that the loop has taken no frame from start until now.
func (s *stallTracker) recordBlockingWork(start time.Time) {
	if time.Since(start) > mqtt.LateAfter {
		s.lastStallEnd = time.Now()
	}
}

// recordFrame updates the tracker for the next frame.
func (s *stallTracker) recordFrame(frame camera.Frame) {
	followsStall := !s.lastCaptureTime.IsZero() && s.lastCaptureTime.Before(s.lastStallEnd)
	wereFramesDropped := !frame.Still && frame.Time.Sub(s.lastCaptureTime) > mqtt.LateAfter
	if followsStall && wereFramesDropped && s.unobservedSince.IsZero() {
		s.unobservedSince = s.lastCaptureTime
	}
	s.lastCaptureTime = frame.Time
}

// recordCaughtUp notes that the game accounts for everything that happened during the stall.
func (s *stallTracker) recordCaughtUp() {
	s.unobservedSince = time.Time{}
}

// getEarliestCaptureTime returns the time from which the last frame's messages are aged.
func (s *stallTracker) getEarliestCaptureTime() time.Time {
	if !s.unobservedSince.IsZero() {
		return s.unobservedSince
	}
	return s.lastCaptureTime
}
