package daemon

import (
	"context"
	"errors"
	"io"
	"time"

	"boardwatch/camera"
)

const (
	// cameraRetryInterval is the wait before reopening a camera that failed.
	cameraRetryInterval = 2 * time.Second
	// frozenReopenInterval is the minimum time between reopenings of a camera that repeats one frame.
	frozenReopenInterval = 10 * time.Second
)

var errCameraFrozen = errors.New("the camera repeats one frame")

// capture is either a frame or the error that prevented one.
type capture struct {
	frame camera.Frame
	// released is closed by the receiver when it no longer needs the frame's pixels.
	released chan struct{}
	err      error
}

// runCaptureLoop sends captures until ctx or a recording ends, and reopens the camera after any error.
// It opens the camera at once, but reads no frame until ready is closed.
func (b *board) runCaptureLoop(ctx context.Context, ready <-chan struct{}, captures chan<- capture) {
	for {
		err := b.streamFrames(ctx, ready, captures)
		if errors.Is(err, errCameraFrozen) {
			b.outputs.log.Debug("reopening the frozen camera")
			continue
		}
		if ctx.Err() != nil || !sendCapture(ctx, captures, capture{err: err}) || errors.Is(err, io.EOF) {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(cameraRetryInterval):
		}
	}
}

// streamFrames opens the camera and sends its frames until there is an error, which it returns.
func (b *board) streamFrames(ctx context.Context, ready <-chan struct{}, captures chan<- capture) error {
	source, err := b.openSource(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	select {
	case <-ready:
	case <-ctx.Done():
		return ctx.Err()
	}
	openTime := time.Now()
	for {
		frame, err := source.Next(ctx)
		if err != nil {
			return err
		}
		released := make(chan struct{})
		if !sendCapture(ctx, captures, capture{frame: frame, released: released}) {
			return ctx.Err()
		}
		<-released
		if liveSource, isLive := source.(camera.ChangeFilteringSource); isLive {
			hints := b.pipeline.GetCaptureHints()
			liveSource.SetChangeFilter(hints.ChangeFilter)
			if hints.Frozen && time.Since(openTime) > frozenReopenInterval {
				return errCameraFrozen
			}
		}
	}
}

// sendCapture returns false if ctx ended first.
func sendCapture(ctx context.Context, captures chan<- capture, c capture) bool {
	select {
	case captures <- c:
		return true
	case <-ctx.Done():
		return false
	}
}
