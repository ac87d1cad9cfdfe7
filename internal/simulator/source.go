package simulator

import (
	"context"
	"time"

	"boardwatch/camera"
)

// frameInterval gives 20 frames a second.
const frameInterval = 50 * time.Millisecond

// source paces the frames of a Board. It never reads their pixels, which Board.ProcessFrame draws.
type source struct {
	frame  camera.Frame
	ticker *time.Ticker
}

// OpenSource returns the source whose frames must be passed to ProcessFrame.
func (b *Board) OpenSource() camera.Source {
	view := b.sensor.snapshot.View
	return &source{
		frame:  camera.Frame{Pix: view.Pix, Width: view.Width, Height: view.Height},
		ticker: time.NewTicker(frameInterval),
	}
}

// Next implements camera.Source.
func (s *source) Next(ctx context.Context) (camera.Frame, error) {
	select {
	case <-ctx.Done():
		return camera.Frame{}, ctx.Err()
	case <-s.ticker.C:
		frame := s.frame
		frame.Time = time.Now()
		return frame, nil
	}
}

// Close implements camera.Source.
func (s *source) Close() error {
	s.ticker.Stop()
	return nil
}
