package camera

import (
	"slices"
	"time"
)

const (
	// offsetWindow is the number of blocking reads for which a clock offset stays valid. With more than one, the
	// burst that follows a network stall keeps its true times. With few, a camera's clock error cannot accumulate.
	offsetWindow = 3
	// maxDecoderLag is the backlog at which the decoder counts as too slow for the stream.
	maxDecoderLag = 2 * time.Second
	// minIdleWait distinguishes waiting for the camera from waiting for a lock.
	minIdleWait = time.Millisecond
)

// streamClock estimates when each frame of a compressed network stream reached this machine. The time at which the
// decoder returns a frame is too late by the decoder's latency and by the time that the frame was queued.
type streamClock struct {
	// latencyFrames is the number of later packets that are read before a frame is returned.
	latencyFrames int
	// readTimes holds the times of the last latencyFrames+1 reads, oldest first.
	readTimes []time.Time
	// origins holds the earliest estimate of the time of stream position 0 between each pair of blocking reads.
	origins      []time.Time
	lastPosition time.Duration
	// lagStartTime is the last time at which the backlog was within maxDecoderLag, and lagWaitDuration is the time
	// spent waiting for input since then.
	lagStartTime    time.Time
	lagWaitDuration time.Duration
	firstReadTime   time.Time
	// isSynchronized becomes true once the frames that FFmpeg buffered while opening the stream have been read.
	// Their age is unknown, so they must be discarded.
	isSynchronized bool
}

// newStreamClock returns the clock of a stream that is decoded with threadCount threads. FFmpeg's parser holds one
// frame, whose end it detects by the start of the next, and each decoder thread after the first holds another.
func newStreamClock(threadCount int) *streamClock {
	return &streamClock{latencyFrames: threadCount}
}

// estimateArrival must be called for every frame. read is the packet read that made the decoder return the frame,
// and position is the frame's presentation timestamp.
func (c *streamClock) estimateArrival(read arrival, position time.Duration) time.Time {
	c.readTimes = appendBounded(c.readTimes, read.time, c.latencyFrames+1)
	readTime := c.readTimes[0]
	if c.firstReadTime.IsZero() {
		c.firstReadTime = read.time
	}
	// A source that is faster than the decoder never makes a read wait.
	if read.waitDuration >= minIdleWait || read.time.Sub(c.firstReadTime) > maxDecoderLag {
		c.isSynchronized = true
	}
	if position <= c.lastPosition {
		c.origins = c.origins[:0] // the timestamps are missing or have restarted
	}
	c.lastPosition = position
	c.addOrigin(readTime.Add(-position), read.waitDuration)
	estimate := slices.MinFunc(c.origins, time.Time.Compare).Add(position)

	if readTime.Sub(estimate) <= maxDecoderLag {
		c.lagStartTime = read.time
		c.lagWaitDuration = 0
	} else {
		c.lagWaitDuration += read.waitDuration
	}
	return estimate
}

// addOrigin records one frame's estimate of the time of stream position 0.
func (c *streamClock) addOrigin(origin time.Time, waitDuration time.Duration) {
	if len(c.origins) == 0 {
		c.origins = append(c.origins, origin)
		return
	}
	// Only time spent waiting can be due to a slow camera clock. Any further delay is a backlog.
	last := len(c.origins) - 1
	if latest := c.origins[last].Add(waitDuration); origin.After(latest) {
		origin = latest
	}
	if waitDuration > 0 {
		c.origins = appendBounded(c.origins, origin, offsetWindow)
	} else {
		c.origins[last] = origin
	}
}

// isDecoderBehind reports whether frames have been older than maxDecoderLag for a second, during which the decoder
// was almost never idle. It must not be called before estimateArrival.
func (c *streamClock) isDecoderBehind() bool {
	const maxIdleFraction = 0.1
	lagDuration := c.readTimes[len(c.readTimes)-1].Sub(c.lagStartTime)
	return lagDuration > time.Second && c.lagWaitDuration.Seconds() < maxIdleFraction*lagDuration.Seconds()
}

// appendBounded appends value and drops the oldest elements beyond maxLength.
func appendBounded[T any](values []T, value T, maxLength int) []T {
	values = append(values, value)
	return slices.Delete(values, 0, max(len(values)-maxLength, 0))
}
