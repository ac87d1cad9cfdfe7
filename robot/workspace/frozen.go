package workspace

import (
	"time"

	"boardwatch/camera"
)

// Sensor noise makes every frame differ, but a video codec repeats a still scene until its next key
// frame. Only a source that has recently repeated frames gets the codec's longer timeout.
const (
	// maxBriefRepeat is the longest run of identical frames that does not suggest a codec.
	maxBriefRepeat = 250 * time.Millisecond
	// repeatMemory is how long a source keeps the codec's timeout after a longer run.
	repeatMemory = 2 * time.Minute
	// noisySourceTimeout applies to every other source.
	noisySourceTimeout = 500 * time.Millisecond

	// A source without noise may have nothing new to show, so it is suspected later and never confirmed.
	confirmFrozenAfter = 5 * time.Second
	suspectFrozenAfter = 30 * time.Second
	minNoisyFrameCount = 20
)

// frozenSourceDetector detects a source that keeps sending the same frame.
type frozenSourceDetector struct {
	codecTimeout time.Duration

	firstFrameAt    time.Time
	lastFrameAt     time.Time
	lastWasStill    bool
	lastChangeCount uint64
	// lastChangeAt is when a frame last differed from its predecessor in any pixel.
	lastChangeAt time.Time
	// lastRepeatAt is when the last run of identical frames longer than maxBriefRepeat ended.
	lastRepeatAt time.Time
	// noisyFrameCount counts the frames since lastRepeatAt that differed without motion.
	noisyFrameCount int
}

// update processes a frame. changeCount differs from the previous frame's if any pixel does.
func (d *frozenSourceDetector) update(frame camera.Frame, changeCount uint64, moving bool) {
	switch {
	case d.firstFrameAt.IsZero():
		d.firstFrameAt = frame.Time
	case changeCount != d.lastChangeCount:
		if !d.lastChangeAt.IsZero() && d.lastFrameAt.Sub(d.lastChangeAt) > maxBriefRepeat {
			d.lastRepeatAt = frame.Time
			d.noisyFrameCount = 0
		} else if !moving {
			d.noisyFrameCount++
		}
		d.lastChangeAt = frame.Time
	}
	d.lastFrameAt = frame.Time
	d.lastWasStill = frame.Still
	d.lastChangeCount = changeCount
}

// hasTimedOut reports whether the frames have been identical for too long to support a lease at time now.
func (d *frozenSourceDetector) hasTimedOut(now time.Time) bool {
	timeout := noisySourceTimeout
	if !d.lastRepeatAt.IsZero() && now.Sub(d.lastRepeatAt) < repeatMemory {
		timeout = d.codecTimeout
	}
	return !d.lastWasStill && now.Sub(d.lastChangeAt) > timeout
}

// diagnose implements Monitor.DetectFrozenSource.
func (d *frozenSourceDetector) diagnose() (suspected, confirmed bool) {
	identicalSince := d.lastChangeAt
	if identicalSince.IsZero() {
		identicalSince = d.firstFrameAt
	}
	identicalFor := d.lastFrameAt.Sub(identicalSince)
	if d.lastWasStill || identicalFor <= d.codecTimeout {
		return false, false
	}
	confirmed = d.noisyFrameCount >= minNoisyFrameCount && identicalFor > confirmFrozenAfter
	return confirmed || identicalFor > suspectFrozenAfter, confirmed
}
