package clips

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"boardwatch/calibrate"
	"boardwatch/camera"
	"boardwatch/game"
	"boardwatch/internal/textfile"
)

const (
	manifestFile     = "clip.json"
	formatVersion    = 1
	maxManifestBytes = 1 << 20
)

// manifest is the content of clip.json: the metadata that a replay needs.
type manifest struct {
	Version int                `json:"version"`
	FEN     string             `json:"fen"`
	Corners *calibrate.Corners `json:"corners"`
	Stills  bool               `json:"stills"`
	TimesMS []int64            `json:"times_ms"`
}

// Clip is a source that returns a clip's frames with their recorded time offsets.
type Clip struct {
	camera.Source
	// Start and Corners are those of the first frame.
	Start   *game.Position
	Corners *calibrate.Corners

	manifest  manifest
	readCount int
	startTime time.Time
}

// Open reads the manifest in the directory at path, from which recording was opened. It returns nil if there is none.
func Open(path string, recording *camera.Recording) (*Clip, error) {
	path = filepath.Join(path, manifestFile)
	if info, _ := os.Stat(path); info == nil {
		return nil, nil
	}
	clip := &Clip{Source: recording, startTime: time.Now()}
	if err := clip.readManifest(path, recording.Len()); err != nil {
		return nil, fmt.Errorf("%s: %w; delete it to track the images as stills", path, err)
	}
	return clip, nil
}

func (c *Clip) readManifest(path string, imageCount int) error {
	text, err := textfile.Read(path, maxManifestBytes)
	if err != nil {
		return err
	}
	err = json.Unmarshal(text, &c.manifest)
	switch {
	case c.manifest.Version > formatVersion:
		return errors.New("it was written by a newer boardwatch")
	case err != nil:
		return err
	case len(c.manifest.TimesMS) != imageCount:
		return fmt.Errorf("times_ms has %d entries, but the directory contains %d images",
			len(c.manifest.TimesMS), imageCount)
	}
	c.Corners = c.manifest.Corners
	c.Start, err = game.ParseFEN(c.manifest.FEN)
	return err
}

// Next implements camera.Source. The first frame is marked as a still, so that the game starts from it immediately.
func (c *Clip) Next(ctx context.Context) (camera.Frame, error) {
	frame, err := c.Source.Next(ctx)
	c.readCount++
	if err == nil {
		frame.Time = c.startTime.Add(time.Duration(c.manifest.TimesMS[c.readCount-1]) * time.Millisecond)
		frame.Still = c.manifest.Stills || c.readCount == 1
	}
	return frame, err
}
