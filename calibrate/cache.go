package calibrate

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"boardwatch/camera"
	"boardwatch/internal/textfile"

	"github.com/google/renameio/v2"
)

const (
	cacheVersion       = 1
	maxCacheEntryCount = 16
	maxCacheEntryBytes = 64 << 10
	// maxHashDistance allows for a person who hides a quarter of the background strip.
	maxHashDistance     = 22
	cacheFileNameFormat = "%016x%016x.json"
)

// Cache stores grids in a directory, each in a file named by the hash of its frame's background.
type Cache struct {
	Directory string
	// Log receives a warning for each damaged file. It may be nil.
	Log *slog.Logger
}

type cacheEntry struct {
	Version int `json:"version"`
	Width   int `json:"width"`
	Height  int `json:"height"`
	// Corners start at the grid's near left corner. The orientation is inferred from the pieces.
	Corners        Corners   `json:"corners"`
	IsNearLeftDark bool      `json:"dark_near_left"`
	SavedAt        time.Time `json:"saved"`
	// Lens is omitted if there is no distortion, so a file without one is still version 1.
	Lens storedLens `json:"lens,omitzero"`

	hash backgroundHash
	path string
}

type storedLens struct {
	X      float64 `json:"x"`
	Y      float64 `json:"y"`
	Barrel float64 `json:"barrel"`
	Shape  float64 `json:"shape"`
}

func (e *cacheEntry) buildGrid() Grid {
	grid := fitGrid(e.Corners, lens{centre: newPoint(e.Lens.X, e.Lens.Y), barrel: e.Lens.Barrel, shape: e.Lens.Shape})
	grid.isNearLeftDark = e.IsNearLeftDark
	return grid
}

// load fills the entry from its path, and reports whether the file is valid.
func (e *cacheEntry) load() bool {
	data, err := textfile.Read(e.path, maxCacheEntryBytes)
	if err != nil || json.Unmarshal(data, e) != nil {
		return false
	}
	return e.Version == cacheVersion && e.Corners.validate() == nil && e.buildGrid().isValid()
}

// loadEntries returns the entries, newest first. It deletes damaged files, which costs only a search,
// and skips those of a later version.
func (c Cache) loadEntries() []cacheEntry {
	files, _ := os.ReadDir(c.Directory)
	var entries []cacheEntry
	for _, file := range files {
		entry := cacheEntry{path: filepath.Join(c.Directory, file.Name())}
		if _, err := fmt.Sscanf(file.Name(), cacheFileNameFormat, &entry.hash.brighter, &entry.hash.darker); err != nil {
			continue
		}
		if entry.load() {
			entries = append(entries, entry)
		} else if entry.Version <= cacheVersion {
			c.deleteDamagedFile(entry.path)
		}
	}
	slices.SortFunc(entries, func(a, b cacheEntry) int { return b.SavedAt.Compare(a.SavedAt) })
	return entries
}

func (c Cache) deleteDamagedFile(path string) {
	if err := os.Remove(path); err == nil && c.Log != nil {
		c.Log.Warn("deleted a damaged calibration, so the board may be searched for; if this repeats, check the disk",
			"file", path)
	}
}

// Lookup returns a stored grid whose hash is near the frame's and which the board's lattice confirms.
// The hash only selects candidates, because a board can move while the background does not.
func (c Cache) Lookup(frame camera.Frame) (Grid, bool) {
	view := NewView(ViewSquarePixels)
	for _, entry := range c.loadEntries() {
		if entry.Width != frame.Width || entry.Height != frame.Height {
			continue
		}
		stored := entry.buildGrid()
		if hashBackground(frame, stored).distanceTo(entry.hash) > maxHashDistance || view.Rectify(frame, stored) != nil {
			continue
		}
		// The refined grid is returned, because the stored one may lack a lens.
		if refined, found := refineGrid(frame, view, stored); found && refined.measureDrift(stored) <= maxDrift {
			return refined, true
		}
	}
	return Grid{}, false
}

// Store saves a grid, and deletes the oldest entries beyond maxCacheEntryCount.
func (c Cache) Store(frame camera.Frame, grid Grid) error {
	existing := c.loadEntries()
	savedAt := time.Now()
	if len(existing) > 0 && !savedAt.After(existing[0].SavedAt) {
		// The clock has gone back, but this entry must still sort first.
		savedAt = existing[0].SavedAt.Add(time.Millisecond)
	}
	distortion := grid.toFrame.lens
	data, err := json.Marshal(cacheEntry{
		Version:        cacheVersion,
		Width:          frame.Width,
		Height:         frame.Height,
		Corners:        grid.GetCorners(0),
		IsNearLeftDark: grid.isNearLeftDark,
		SavedAt:        savedAt,
		Lens: storedLens{
			X:      distortion.centre.X,
			Y:      distortion.centre.Y,
			Barrel: distortion.barrel,
			Shape:  distortion.shape,
		},
	})
	if err != nil {
		return err
	}
	if err := os.MkdirAll(c.Directory, 0o750); err != nil {
		return err
	}
	for _, entry := range existing[min(len(existing), maxCacheEntryCount-1):] {
		err = errors.Join(err, os.Remove(entry.path))
	}
	hash := hashBackground(frame, grid)
	path := filepath.Join(c.Directory, fmt.Sprintf(cacheFileNameFormat, hash.brighter, hash.darker))
	return errors.Join(err, renameio.WriteFile(path, data, 0o640))
}
