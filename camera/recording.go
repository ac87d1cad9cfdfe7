package camera

import (
	"context"
	"os"
	"sync/atomic"
	"time"
)

// Recording is a Source that returns every frame of a video file or a directory of stills without delay. By
// default, the first frame's capture time is the time at which it is read.
type Recording struct {
	reader       recordingReader
	startTime    time.Time
	creationTime time.Time
	frameCount   int
	readCount    atomic.Int64
	frame        Frame
}

type recordingReader interface {
	// readFrame stores the next frame in frame and returns its offset from the first.
	readFrame(frame *Frame) (time.Duration, error)
	// peekNextOffset returns the offset of the following frame. ok is false if the last frame read must not be skipped.
	peekNextOffset() (offset time.Duration, ok bool)
	close() error
}

// OpenRecording opens a video file, a directory of stills or a single still.
func OpenRecording(path string) (*Recording, error) {
	info, err := os.Stat(path)
	switch {
	case err == nil && info.IsDir():
		paths, err := listStills(path)
		if err != nil {
			return nil, err
		}
		return &Recording{reader: &stillsReader{paths: paths}, frameCount: len(paths)}, nil
	case err == nil && hasImageExtension(path):
		return &Recording{reader: &stillsReader{paths: []string{path}}, frameCount: 1}, nil
	}
	video, err := openVideo(path)
	if err != nil {
		return nil, err
	}
	return &Recording{reader: video, frameCount: video.getFrameCount(), creationTime: video.creationTime}, nil
}

// UseCreationTime makes capture times count from the creation time in a video's metadata, if it has one. It must be
// called before the first frame is read.
func (r *Recording) UseCreationTime() {
	r.startTime = r.creationTime
}

// Len returns the number of frames, or 0 if that is unknown. For some video containers it is an estimate.
func (r *Recording) Len() int {
	return r.frameCount
}

// Progress returns the percentage of frames read, or 0 if Len is unknown. It is safe for concurrent use.
func (r *Recording) Progress() int {
	if r.frameCount == 0 {
		return 0
	}
	return min(100*int(r.readCount.Load())/r.frameCount, 100)
}

// Next returns the next frame, or io.EOF after the last. An unreadable still, or the end of a truncated video,
// returns an error once, and reading can continue.
func (r *Recording) Next(ctx context.Context) (Frame, error) {
	if err := ctx.Err(); err != nil {
		return Frame{}, err
	}
	if r.reader == nil {
		return Frame{}, os.ErrClosed
	}
	if err := r.readFrame(&r.frame); err != nil {
		return Frame{}, err
	}
	return r.frame, nil
}

func (r *Recording) readFrame(frame *Frame) error {
	if r.startTime.IsZero() {
		r.startTime = time.Now()
	}
	offset, err := r.reader.readFrame(frame)
	r.readCount.Add(1)
	frame.Time = r.startTime.Add(offset)
	return err
}

// Close releases the decoder. It may be called more than once.
func (r *Recording) Close() error {
	reader := r.reader
	if reader == nil {
		return nil
	}
	r.reader = nil
	return reader.close()
}
