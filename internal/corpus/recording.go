// Package corpus stores the observations of labelled games, and replays them through a session without any model. The
// tracker can then be measured on hours of play in seconds. The commands in the subdirectories record and replay.
//
// A recording holds what perception passed to the session, so it includes the orientation, the exemplars and the large
// model's passes of the run that made it. It has no toppled pieces.
package corpus

import (
	"compress/gzip"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"time"

	"boardwatch/game/observation"
)

// FileExtension ends the name of a recording's file.
const FileExtension = ".gob.gz"

// Recording is one game's labels and observations.
type Recording struct {
	Name     string
	StartFEN string
	// Moves is the final main line, in UCI notation.
	Moves []string
	// Played also lists the moves that were taken back. It may be empty.
	Played []PlayedMove
	// Result is "" if it is not labelled.
	Result string
	Frames []Frame
}

// PlayedMove is a move that was made on the board, in UCI notation.
type PlayedMove struct {
	Ply int
	UCI string
}

// Frame is perception's output for one frame.
type Frame struct {
	// Offset is the capture time, from the first frame.
	Offset time.Duration
	// Observation is nil if the board was not located. Unchanged frames share one pointer.
	Observation   *observation.Observation
	Still         bool
	MayBeMirrored bool
	// Ply is the labelled number of plies played, or -1.
	Ply int
	// IsRepeat is used only in the file, where it replaces an Observation that the previous frame shares.
	IsRepeat bool
}

// Save writes the recording to path.
func (r *Recording) Save(path string) error {
	stored := *r
	stored.Frames = make([]Frame, len(r.Frames))
	for i, frame := range r.Frames {
		if i > 0 && frame.Observation == r.Frames[i-1].Observation {
			frame.Observation = nil
			frame.IsRepeat = true
		}
		stored.Frames[i] = frame
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	compressor, _ := gzip.NewWriterLevel(file, gzip.BestSpeed) // The level is valid.
	return errors.Join(gob.NewEncoder(compressor).Encode(&stored), compressor.Close(), file.Close())
}

// Load reads a file that Save wrote.
func Load(path string) (*Recording, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	recording := new(Recording)
	decompressor, err := gzip.NewReader(file)
	if err == nil {
		err = gob.NewDecoder(decompressor).Decode(recording)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not a recording: %w", path, err)
	}
	for i := 1; i < len(recording.Frames); i++ {
		if frame := &recording.Frames[i]; frame.IsRepeat {
			frame.Observation = recording.Frames[i-1].Observation
			frame.IsRepeat = false
		}
	}
	return recording, nil
}
