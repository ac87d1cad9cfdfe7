package camera

import (
	"context"
	"errors"
	"io"
	"time"
)

const (
	// A frame is skipped only if its neighbours are then at most maxDecimatedInterval apart. Tracking is as accurate
	// at 10 frames a second as at 30.
	maxDecimatedInterval  = 105 * time.Millisecond
	decimationBufferCount = 4
)

type decodeResult struct {
	frame Frame
	err   error
}

// decimatingSource decodes a recording in a separate goroutine, ahead of its caller.
type decimatingSource struct {
	results     chan decodeResult
	freeBuffers chan []byte
	// inUseBuffer holds the pixels of the frame that Next returned last.
	inUseBuffer []byte
	cancel      context.CancelFunc
}

// Decimate returns a source that skips frames of the recording, down to 10 a second, which is faster to track. The
// recording must not be used until that source is closed.
func (r *Recording) Decimate() Source {
	ctx, cancel := context.WithCancel(context.Background())
	s := &decimatingSource{
		results:     make(chan decodeResult, decimationBufferCount),
		freeBuffers: make(chan []byte, decimationBufferCount),
		cancel:      cancel,
	}
	// The decoder and the caller each start with one buffer. Buffers are allocated on first use.
	for range decimationBufferCount - 2 {
		s.freeBuffers <- nil
	}
	go s.decodeFrames(ctx, r)
	return s
}

func (s *decimatingSource) decodeFrames(ctx context.Context, recording *Recording) {
	defer close(s.results)
	var lastSentTime time.Time
	var frame Frame
	for {
		err := recording.readFrame(&frame)
		if errors.Is(err, io.EOF) {
			return
		}
		nextOffset, canSkip := recording.reader.peekNextOffset()
		if err == nil && canSkip && recording.startTime.Add(nextOffset).Sub(lastSentTime) <= maxDecimatedInterval {
			continue
		}
		select {
		case s.results <- decodeResult{frame: frame, err: err}:
			lastSentTime = frame.Time
		case <-ctx.Done():
			return
		}
		select {
		case frame.Pix = <-s.freeBuffers:
		case <-ctx.Done():
			return
		}
	}
}

// Next implements Source.
func (s *decimatingSource) Next(ctx context.Context) (Frame, error) {
	select {
	case result, ok := <-s.results:
		if !ok {
			return Frame{}, io.EOF
		}
		s.freeBuffers <- s.inUseBuffer
		s.inUseBuffer = result.frame.Pix
		return result.frame, result.err
	case <-ctx.Done():
		return Frame{}, ctx.Err()
	}
}

// Close stops the decoding goroutine and waits for it.
func (s *decimatingSource) Close() error {
	s.cancel()
	for range s.results {
		// Drain the channel until the goroutine closes it.
	}
	return nil
}
