package camera

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"time"
)

// A caller that is more than maxPlaybackLag behind catches up by skipping frames, as with a camera. It still gets a
// frame every catchUpInterval, which is enough for tracking.
const (
	maxPlaybackLag  = 200 * time.Millisecond
	catchUpInterval = 95 * time.Millisecond
)

// playbackSource plays a recording in real time: it returns each frame at its capture time.
type playbackSource struct {
	recording *Recording
	log       *slog.Logger
	// pending is the frame that is being waited for. It survives a cancelled call, so that no frame is lost.
	pending       *Frame
	lastFrameTime time.Time
}

func (p *playbackSource) shouldSkip(frame Frame) bool {
	return time.Since(frame.Time) > maxPlaybackLag && frame.Time.Sub(p.lastFrameTime) < catchUpInterval
}

// Next implements Source.
func (p *playbackSource) Next(ctx context.Context) (Frame, error) {
	for p.pending == nil {
		frame, err := p.recording.Next(ctx)
		switch {
		case err == nil && p.shouldSkip(frame):
		case err == nil:
			p.pending = &frame
			p.lastFrameTime = frame.Time
		case errors.Is(err, io.EOF), errors.Is(err, os.ErrClosed), ctx.Err() != nil:
			return Frame{}, err
		default:
			// On an error the caller would reopen the recording and play the game twice.
			p.log.Error("part of the recording cannot be played", "error", err)
		}
	}
	select {
	case <-ctx.Done():
		return Frame{}, ctx.Err()
	case <-time.After(time.Until(p.pending.Time)):
	}
	frame := *p.pending
	p.pending = nil
	return frame, nil
}

// Close implements Source.
func (p *playbackSource) Close() error {
	p.pending = nil
	return p.recording.Close()
}
