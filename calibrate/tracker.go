package calibrate

import (
	"errors"
	"log/slog"
	"time"

	"boardwatch/camera"
)

// GridSource says where the current grid came from. It is empty if there has been no grid.
type GridSource string

// The values of GridSource, as the status message reports them.
const (
	SourceGiven  GridSource = "given"
	SourceCached GridSource = "cached"
	SourceFound  GridSource = "found"
)

const (
	// searchInterval limits the rate of failed searches, which are slow.
	searchInterval = 500 * time.Millisecond
	// exhaustiveSearchInterval limits the rate of failed exhaustive searches, which are several times slower.
	exhaustiveSearchInterval = 3 * time.Second
	// exhaustiveSearchDelay delays the first of them after the board is lost, because the usual cause is a
	// hand. It is no longer than the interval between stills.
	exhaustiveSearchDelay = time.Second
	// lensSearchInterval is longer, because given corners work without a lens.
	lensSearchInterval = 10 * time.Second
	// cacheDelay is how long a grid must be stable before it is stored, which limits disk writes while
	// a board is being moved.
	cacheDelay = time.Second
	// An unchanged view is emitted at these intervals, in case a change was too faint to detect.
	refreshInterval     = time.Second
	idleRefreshInterval = 4 * time.Second
)

var (
	errFarFromGiven = errors.New("the board is no longer near the given corners: move it back, or change or remove them")
	errOtherBoard   = errors.New("only another board is in view: uncover this one, or send recalibrate to switch to it")
	errTooDark      = errors.New("the board is too dark to read: turn the lights on, or uncover the lens")
)

// GridTracker keeps a grid on the board from frame to frame. It is not safe for concurrent use.
type GridTracker struct {
	// IsIdle selects idleRefreshInterval. Set it while the board is untouched and its position is certain.
	IsIdle bool

	givenCorners *Corners
	cache        *Cache
	log          *slog.Logger

	grid   Grid
	source GridSource
	// isUnconfirmed is true for given corners until the lattice confirms them. They are used meanwhile,
	// because they may have been given for a board whose lattice cannot be detected.
	isUnconfirmed bool
	// uncachedSince is when the grid last moved. It is zero once the grid has been stored.
	uncachedSince time.Time
	search        searchState
	overview      overview

	view      *View
	thumbnail Thumbnail
	// lastEmitted is the thumbnail of the last view that was returned. lastEmittedAt is zero while the board is lost.
	lastEmitted   Thumbnail
	lastEmittedAt time.Time
}

// searchState limits and directs the searches for a lost board.
type searchState struct {
	// lastErr is returned in place of a new search until nextAttemptAt.
	lastErr          error
	nextAttemptAt    time.Time
	nextExhaustiveAt time.Time
	lastLensSearchAt time.Time
	skipCache        bool
}

// tryStartExhaustive reports whether an exhaustive search is due, and if so schedules the next.
func (s *searchState) tryStartExhaustive(now time.Time) bool {
	if delay := s.nextExhaustiveAt.Sub(now); delay > 0 && delay <= exhaustiveSearchInterval {
		return false
	}
	s.nextExhaustiveAt = now.Add(exhaustiveSearchInterval)
	return true
}

// Snapshot is the board as one frame shows it. View and Thumbnail are valid until the next frame is rectified.
type Snapshot struct {
	Grid      Grid
	View      *View
	Thumbnail *Thumbnail
}

// NewGridTracker returns a tracker that starts from givenCorners. givenCorners and cache may be nil.
func NewGridTracker(givenCorners *Corners, cache *Cache, log *slog.Logger) *GridTracker {
	t := &GridTracker{givenCorners: givenCorners, cache: cache, log: log, view: NewView(ViewSquarePixels)}
	if givenCorners != nil {
		t.grid, _ = NewGridFromCorners(*givenCorners)
		t.source = SourceGiven
		t.isUnconfirmed = true
	}
	return t
}

// Reset starts again from givenCorners or, if that is nil, from a search that skips the cache.
func (t *GridTracker) Reset(givenCorners *Corners) {
	*t = *NewGridTracker(givenCorners, t.cache, t.log)
	t.search.skipCache = true
}

// GetGrid returns the grid that was last in use, and its source.
func (t *GridTracker) GetGrid() (Grid, GridSource) {
	return t.grid, t.source
}

// GetSnapshot returns the last frame that was rectified, whether or not it had changed.
func (t *GridTracker) GetSnapshot() Snapshot {
	return Snapshot{Grid: t.grid, View: t.view, Thumbnail: &t.thumbnail}
}

// Rectify returns the rectified board, or nil if it has not changed since the last view that was returned.
// The view is valid until the next call. An error says why the board's location is unknown.
func (t *GridTracker) Rectify(frame camera.Frame) (*View, error) {
	age := frame.Time.Sub(t.lastEmittedAt).Abs()
	isFresh := age < refreshInterval || (t.IsIdle && age < idleRefreshInterval)
	if isFresh && frame.Similarity != camera.Changed {
		return nil, nil
	}
	isGridValid := false
	if t.source != "" {
		if err := t.rectifyWithCurrentGrid(frame); err != nil {
			return nil, err
		}
		if isFresh && !t.thumbnail.differsFrom(&t.lastEmitted) {
			return nil, nil
		}
		isGridValid = t.verifyGrid()
	}
	if !isGridValid {
		t.lastEmittedAt = time.Time{}
		if err := t.relocateBoard(frame); err != nil {
			return nil, err
		}
		if err := t.view.Rectify(frame, t.grid); err != nil {
			return nil, err
		}
		t.thumbnail = t.view.ComputeThumbnail()
	}
	t.lastEmitted = t.thumbnail
	t.lastEmittedAt = frame.Time
	t.search.nextExhaustiveAt = frame.Time.Add(exhaustiveSearchDelay)
	t.cacheGridIfStable(frame)
	t.overview.update(frame, t.grid)
	return t.view, nil
}

// GetChangeFilter returns the part of the frame whose changes the next Rectify needs. That is the whole
// frame while the board is lost.
func (t *GridTracker) GetChangeFilter() camera.ChangeFilter {
	if t.lastEmittedAt.IsZero() {
		return camera.ChangeFilter{}
	}
	squareWidth := t.grid.toFrame.measureNarrowestSquareWidth()
	return camera.ChangeFilter{Region: t.view.remap.region, PatchSize: int(squareWidth) / BlocksPerSquare}
}

// rectifyWithCurrentGrid updates the view and the thumbnail.
func (t *GridTracker) rectifyWithCurrentGrid(frame camera.Frame) error {
	rectify := t.view.Rectify
	if t.isUnconfirmed {
		t.searchForLens(frame)
		rectify = t.view.RectifyAndVerify
	}
	if err := rectify(frame, t.grid); err != nil {
		return err
	}
	t.thumbnail = t.view.ComputeThumbnail()
	if t.thumbnail.isTooDark() {
		t.lastEmittedAt = time.Time{}
		return errTooDark
	}
	return nil
}

// searchForLens retries every lensSearchInterval, because the lattice never confirms given corners
// under the wrong lens.
func (t *GridTracker) searchForLens(frame camera.Frame) {
	if t.grid.toFrame.lens == (lens{}) && frame.Time.Sub(t.search.lastLensSearchAt).Abs() >= lensSearchInterval {
		t.grid, _ = NewGridWithLens(frame, *t.givenCorners)
		t.search.lastLensSearchAt = frame.Time
	}
}

// verifyGrid reports whether the grid can be used for the current view.
func (t *GridTracker) verifyGrid() bool {
	if !t.isUnconfirmed {
		return t.view.fitLattice(t.grid, verifyRadiusPixels).confirmsGrid()
	}
	// Given corners may be inaccurate, and do not say which squares are dark.
	for _, isNearLeftDark := range []bool{true, false} {
		grid := Grid{toFrame: t.grid.toFrame, isNearLeftDark: isNearLeftDark}
		if fit := t.view.fitLattice(grid, refineRadiusPixels); fit.found {
			t.grid = grid
			t.isUnconfirmed = false
			return fit.confirmsGrid()
		}
	}
	return true
}

// relocateBoard tries the cheapest method first: a local refinement, the cache, then a full search.
func (t *GridTracker) relocateBoard(frame camera.Frame) error {
	if t.source != "" && t.followSmallShift(frame) {
		return nil
	}
	if delay := t.search.nextAttemptAt.Sub(frame.Time); delay > 0 && delay <= searchInterval {
		return t.search.lastErr
	}
	if t.cache != nil && !t.search.skipCache {
		if grid, hit := t.cache.Lookup(frame); hit && t.checkSameBoard(grid) == nil {
			t.log.Info("calibration cache hit, confirmed by the board's lattice")
			t.grid = grid
			t.source = SourceCached
			t.uncachedSince = time.Time{}
			return nil
		}
	}
	grid, err := findBoard(frame, t.search.tryStartExhaustive(frame.Time))
	if err == nil {
		err = t.checkSameBoard(grid)
	}
	if err != nil {
		t.search.nextAttemptAt = frame.Time.Add(searchInterval)
		t.search.lastErr = err
		return err
	}
	t.uncachedSince = frame.Time
	if t.source == "" {
		t.log.Info("found the board")
		t.uncachedSince = frame.Time.Add(-cacheDelay)
	} else {
		t.log.Info("the camera or the board has moved; found the board again")
	}
	t.grid = grid
	t.source = SourceFound
	t.search.skipCache = false
	return nil
}

// followSmallShift moves the grid onto the board, and reports whether the board was within refineGrid's range.
func (t *GridTracker) followSmallShift(frame camera.Frame) bool {
	refined, found := refineGrid(frame, t.view, t.grid)
	if found && refined.measureDrift(t.grid) > maxDrift/2 {
		t.log.Debug("the board has shifted", "squares", t.grid.DistanceFrom(refined.GetCorners(0)))
		t.grid = refined
		t.uncachedSince = frame.Time
	}
	return found
}

// checkSameBoard fails if grid may be on another of several boards in the frame.
func (t *GridTracker) checkSameBoard(grid Grid) error {
	const maxSquaresFromGiven = 3
	isNearGivenCorners := t.givenCorners == nil || grid.DistanceFrom(*t.givenCorners) <= maxSquaresFromGiven
	if !isNearGivenCorners {
		return errFarFromGiven
	}
	if t.overview.showsOtherBoardAt(grid) {
		return errOtherBoard
	}
	return nil
}

func (t *GridTracker) cacheGridIfStable(frame camera.Frame) {
	if t.cache == nil || t.uncachedSince.IsZero() || frame.Time.Sub(t.uncachedSince) < cacheDelay {
		return
	}
	t.uncachedSince = time.Time{}
	if err := t.cache.Store(frame, t.grid); err != nil {
		t.log.Warn("cannot cache the calibration, so the next start will search again; check the state directory",
			"error", err)
	}
}
