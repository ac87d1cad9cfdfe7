// Package clips saves the frames around an uncertain tracking decision, and replays them.
package clips

import (
	"log/slog"
	"slices"
	"sync"
	"time"

	"boardwatch/calibrate"
	"boardwatch/camera"
)

const (
	maxBufferedFrames = 200
	// minFrameInterval limits the frames that are buffered only for their motion to about 10 a second.
	minFrameInterval = 90 * time.Millisecond
	// postRoll is how long a clip continues after its last trigger.
	postRoll = 2 * time.Second
	// preRollPositions is the number of positions before the trigger that a clip includes, if they are buffered.
	preRollPositions = 2

	// totalBufferBytes is divided among the recorders of a process. Each gets at least minBufferBytes.
	totalBufferBytes = 20e6
	minBufferBytes   = 1.5e6
)

// AnnotatedFrame is a frame with the results of processing it.
type AnnotatedFrame struct {
	Frame camera.Frame
	// Changed is false if the frame shows the same scene as the previous one.
	Changed bool
	// Corners is the board's last known location, or nil.
	Corners *calibrate.Corners
	// FEN is the position if the frame shows it unoccluded, and otherwise empty.
	FEN string
	// ProducedMessage is true if the frame caused a message to be published.
	ProducedMessage bool
}

type bufferedFrame struct {
	jpeg    []byte
	time    time.Time
	isStill bool
	fen     string
	corners *calibrate.Corners
}

// pendingClip is a clip that has been triggered and not yet written.
type pendingClip struct {
	reason      string
	triggerTime time.Time
	// startIndex is the index of its first frame in Recorder.frames.
	startIndex int
}

// Recorder buffers the latest frames in memory, and writes them to disk after a trigger. It is not safe for
// concurrent use.
type Recorder struct {
	store          store
	encoder        frameEncoder
	frames         []bufferedFrame
	maxBufferBytes int
	// hasChanged is true if the scene has changed since the last buffered frame.
	hasChanged bool

	pending *pendingClip
	// isSuppressed is true from a trigger until a position is next recognised, so that a long fault gives one clip.
	isSuppressed bool
	writer       sync.WaitGroup
}

// NewRecorder returns one of recorderCount recorders, which share budgetBytes of disk space and the memory for
// buffers equally. With a budget of 0 it records nothing.
func NewRecorder(directory string, budgetBytes int64, recorderCount int, log *slog.Logger) *Recorder {
	return &Recorder{
		store:          store{directory: directory, budgetBytes: budgetBytes / int64(recorderCount), log: log},
		maxBufferBytes: max(totalBufferBytes/recorderCount, minBufferBytes),
	}
}

// Add must be called with each frame after it has been processed.
func (r *Recorder) Add(frame AnnotatedFrame) {
	if r.store.budgetBytes <= 0 || frame.Corners == nil {
		return
	}
	// A replay needs a position to start from.
	if frame.FEN == "" && !slices.ContainsFunc(r.frames, func(f bufferedFrame) bool { return f.fen != "" }) {
		return
	}
	var last bufferedFrame
	if len(r.frames) > 0 {
		last = r.frames[len(r.frames)-1]
	}
	r.isSuppressed = r.isSuppressed && frame.FEN == ""
	r.hasChanged = r.hasChanged || frame.Changed || last.jpeg == nil
	// Frames of an unchanged position add no information.
	isSamePosition := frame.FEN != "" && frame.FEN == last.fen
	isDue := r.hasChanged && !isSamePosition && frame.Frame.Time.Sub(last.time).Abs() >= minFrameInterval
	if frame.ProducedMessage || frame.FEN != last.fen || isDue {
		r.bufferFrame(frame, last)
	}
}

// FlushIfDue starts writing the pending clip if its post-roll has ended.
func (r *Recorder) FlushIfDue(now time.Time) {
	if r.pending != nil && now.Sub(r.pending.triggerTime).Abs() >= postRoll {
		r.flush()
	}
}

// bufferFrame appends a frame, reusing the JPEG of the last one if the scene has not changed.
func (r *Recorder) bufferFrame(frame AnnotatedFrame, last bufferedFrame) {
	buffered := bufferedFrame{
		jpeg:    last.jpeg,
		time:    frame.Frame.Time,
		isStill: frame.Frame.Still,
		fen:     frame.FEN,
		corners: last.corners,
	}
	if r.hasChanged {
		buffered.jpeg, buffered.corners = r.encoder.encodeBoard(frame.Frame, frame.Corners)
		if buffered.jpeg == nil {
			return
		}
	}
	r.hasChanged = false
	const minBufferedFrames = 2
	capacity := min(maxBufferedFrames, max(r.maxBufferBytes/len(buffered.jpeg), minBufferedFrames))
	for len(r.frames) >= capacity {
		r.evictOldestFrame()
	}
	r.frames = append(r.frames, buffered)
}

// evictOldestFrame writes the pending clip early if it would lose its first frame.
func (r *Recorder) evictOldestFrame() {
	if r.pending != nil && r.pending.startIndex == 0 {
		r.flush()
	}
	if r.pending != nil {
		r.pending.startIndex--
	}
	r.frames = slices.Delete(r.frames, 0, 1)
}

// TriggerClip requests a clip that starts before the last plyCount plies, or extends the pending one. reason becomes
// part of the clip's name.
func (r *Recorder) TriggerClip(reason string, plyCount int, triggerTime time.Time) {
	startIndex := -1
	positions := map[string]bool{}
	for i, frame := range slices.Backward(r.frames) {
		if frame.fen != "" && len(positions) < plyCount+preRollPositions {
			startIndex = i
			positions[frame.fen] = true
		}
	}
	switch {
	case startIndex < 0:
	case r.pending != nil:
		r.pending.triggerTime = triggerTime
		r.pending.startIndex = min(r.pending.startIndex, startIndex)
	case !r.isSuppressed:
		r.pending = &pendingClip{reason: reason, triggerTime: triggerTime, startIndex: startIndex}
		r.isSuppressed = true
	}
}

// flush writes the pending clip, if there is one, in the background.
func (r *Recorder) flush() {
	if r.pending == nil {
		return
	}
	frames := slices.Clone(r.frames[r.pending.startIndex:])
	reason := r.pending.reason
	r.pending = nil
	r.writer.Wait()
	r.writer.Go(func() { r.store.saveClip(frames, reason) })
}

// DeleteOldestClip frees space on a full disk, and reports whether it deleted a clip.
func (r *Recorder) DeleteOldestClip() bool {
	r.writer.Wait()
	return r.store.deleteOldestClip()
}

// Close writes the pending clip and waits until it is on disk.
func (r *Recorder) Close() {
	r.flush()
	r.writer.Wait()
}
