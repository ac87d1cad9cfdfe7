package pipeline

import (
	"cmp"
	"context"
	"errors"
	"io"

	"boardwatch/camera"
	"boardwatch/mqtt/message"
)

// Replay processes a whole recording as fast as possible, and calls handle after each frame and at the end. It skips
// unreadable frames, and returns the first such error at the end. It also fails if no game started.
func (p *Pipeline) Replay(ctx context.Context, recording camera.Source, handle func([]message.Message) error) error {
	var firstReadErr error
	for {
		frame, err := recording.Next(ctx)
		if errors.Is(err, io.EOF) {
			break
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			firstReadErr = cmp.Or(firstReadErr, err)
			p.session.Interrupt()
			continue
		}
		messages, err := p.ProcessFrame(frame)
		if err != nil {
			return err
		}
		if err := handle(messages); err != nil {
			return err
		}
	}
	if err := errors.Join(handle(p.HandleSourceEnded()), firstReadErr); err != nil {
		return err
	}
	return p.session.CheckGameStarted()
}
