// Package camera reads frames and their capture times from cameras, network streams, video files and images.
package camera

import (
	"context"
	"errors"
	"log/slog"
)

// Source delivers frames. Its methods must not be called concurrently: to
// interrupt Next, cancel its context.
type Source interface {
	// Next waits for a frame, whose Pix is valid until the next call of Next
	// or Close. It returns io.EOF at the end of a recording, and never for a
	// live source.
	Next(ctx context.Context) (Frame, error)
	// Close releases the source. It may be called more than once.
	Close() error
}

// Open makes one attempt to open a source and get its first frame; ctx bounds
// only that attempt. A live source then always returns its newest frame, and a
// recording plays once in real time.
func Open(ctx context.Context, config Config, log *slog.Logger) (Source, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	log = log.With("source", config.Redacted())
	if keys := config.listIgnoredKeys(); len(keys) > 0 {
		log.Warn("these camera settings do not apply to this type of source; "+
			"remove them, or set them on the camera itself", "keys", keys)
	}
	if !config.IsRecording() {
		return openLiveSource(ctx, config, log)
	}
	recording, err := OpenRecording(config.getSource())
	if err != nil {
		// A mistyped URL is treated as a path, so the error can contain its password.
		return nil, errors.New(newScrubber(config.getSource()).Replace(err.Error()))
	}
	return &playbackSource{recording: recording, log: log}, nil
}
