package camera

import (
	"math"
	"slices"
	"syscall"
	"testing"
	"time"

	"boardwatch/camera/cameratest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	numberedFrameCount    = 16
	numberedFrameInterval = 200 * time.Millisecond
)

// startNumberedStream serves H.264 frames whose brightness encodes their index.
func startNumberedStream(t *testing.T) *cameratest.RTSPServer {
	input := []string{"-f", "lavfi", "-i", "nullsrc=s=64x48,geq=lum=16+10*N:cb=128:cr=128"}
	server := cameratest.StartRTSP(t, numberedFrameInterval, input...)
	server.SetFrames(numberedFrameCount, input...)
	return server
}

func getFrameIndex(frame Frame) int {
	const brightnessPerFrame = 10 * 255.0 / 219 // limited-range luma is expanded to full range
	return int(math.Round(getBrightness(frame) / brightnessPerFrame))
}

func TestLiveSource_H264HasNoFrameThreadDelay(t *testing.T) {
	t.Parallel()
	server := startNumberedStream(t)
	source := mustOpen(t, Config{Source: server.URL})
	var deliveryDelays, timestampErrors []time.Duration
	for range 15 {
		frame := mustNext(t, source)
		sendTime := server.GetSendTime(getFrameIndex(frame))
		deliveryDelays = append(deliveryDelays, time.Since(sendTime))
		timestampErrors = append(timestampErrors, frame.Time.Sub(sendTime).Abs())
	}
	t.Logf("delivery delays %v, timestamp errors %v", deliveryDelays, timestampErrors)
	// Load only increases the delays, so the minimum is the latency of the decoder.
	assert.Less(t, slices.Min(deliveryDelays), numberedFrameInterval*3/2, "only the parser holds a frame")
	assert.Less(t, slices.Min(timestampErrors), numberedFrameInterval/2)
	assert.Less(t, timestampErrors[0], 5*numberedFrameInterval, "frames buffered while opening are discarded")
}

func TestLiveSource_QueuedH264FramesKeepTheirTimes(t *testing.T) {
	t.Parallel()
	const pause = 1500 * time.Millisecond
	server := startNumberedStream(t)
	source := mustOpen(t, Config{Source: server.URL})
	for range 8 {
		mustNext(t, source)
	}
	child := getChildProcess(source)
	require.NoError(t, child.Signal(syscall.SIGSTOP))
	time.AfterFunc(pause, func() { assert.NoError(t, child.Signal(syscall.SIGCONT)) })
	for range 3 {
		frame := mustNext(t, source)
		assert.Less(t, frame.Time.Sub(server.GetSendTime(getFrameIndex(frame))), pause/2)
	}
}

func TestStreamClock_EstimatesArrival(t *testing.T) {
	const interval = 100 * time.Millisecond
	start := time.Now()
	sendTime := func(index int) time.Time {
		return start.Add(time.Duration(index) * interval)
	}
	// With one thread, frame n is returned by the read of frame n+1.
	readOnTime := func(index int) arrival {
		return arrival{time: sendTime(index + 1), waitDuration: interval * 9 / 10}
	}
	for name, test := range map[string]struct {
		read             func(index int) arrival
		positionInterval time.Duration
		tolerance        time.Duration
		isBehind         bool
	}{
		"steady": {
			read:             readOnTime,
			positionInterval: interval,
		},
		"no timestamps": {
			read: readOnTime,
		},
		"camera clock at half speed": {
			read:             readOnTime,
			positionInterval: interval / 2,
			tolerance:        interval,
		},
		"network stall": {
			read: func(i int) arrival {
				switch {
				case i == 10:
					return arrival{time: sendTime(40), waitDuration: 30 * interval}
				case i > 10 && i < 40:
					return arrival{time: sendTime(40)}
				}
				return readOnTime(i)
			},
			positionInterval: interval,
		},
		"slow decoder": {
			read: func(i int) arrival {
				if i < 6 {
					return readOnTime(i)
				}
				// A read can block briefly on a lock although input is queued.
				return arrival{time: sendTime(2*i - 5), waitDuration: 100 * time.Microsecond}
			},
			tolerance:        interval / 10,
			positionInterval: interval,
			isBehind:         true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			clock := newStreamClock(1)
			wasBehind := false
			for i := range 60 {
				estimate := clock.estimateArrival(test.read(i), time.Duration(i)*test.positionInterval)
				wasBehind = wasBehind || clock.isDecoderBehind()
				if i > 0 {
					require.WithinDuration(t, sendTime(i), estimate, test.tolerance, "frame %d", i)
				}
			}
			assert.Equal(t, test.isBehind, wasBehind)
		})
	}
}
