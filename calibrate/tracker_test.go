package calibrate

import (
	"image"
	"testing"
	"time"

	"boardwatch/camera"
	"boardwatch/internal/testutil"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestGridTracker_RelocatesBoard(t *testing.T) {
	t.Parallel()
	cache := &Cache{Directory: t.TempDir()}
	now := time.Unix(1e9, 0)
	tracker := NewGridTracker(nil, cache, testutil.DiscardLogger)
	rectify := func(frame camera.Frame, after time.Duration) (*View, error) {
		now = now.Add(after)
		frame.Time = now
		return tracker.Rectify(frame)
	}
	requireGrid := func(s scene, expected GridSource) {
		t.Helper()
		view, err := rectify(s.render(), time.Second)
		require.NoError(t, err)
		require.NotNil(t, view)
		grid, origin := tracker.GetGrid()
		assert.Equal(t, expected, origin)
		assert.Less(t, grid.DistanceFrom(s.projectCorners()), 0.03)
	}
	requireGrid(tilted, SourceFound)

	view, err := rectify(testutil.ApplyGainAndNoise(tilted.render(), 1, 3, 1), time.Millisecond)
	require.NoError(t, err)
	assert.Nil(t, view, "noise is no change")

	tracker = NewGridTracker(nil, cache, testutil.DiscardLogger)
	requireGrid(tilted, SourceCached)
	requireGrid(tilted.slideBoard(newPoint(0.2, 0)), SourceCached)
	requireGrid(tilted.slideBoard(newPoint(1.2, 1)), SourceFound)

	_, err = rectify(testutil.ApplyGainAndNoise(tilted.render(), 0.03, 0, 1), time.Second)
	assert.ErrorIs(t, err, errTooDark, "though the lattice still shows")
	requireGrid(scene{corners: tilted.corners, cameraShift: newPoint(-60, 25)}, SourceFound)

	tracker = NewGridTracker(&tilted.corners, nil, testutil.DiscardLogger)
	_, err = rectify(scene{corners: tilted.corners, noBoard: true}.render(), time.Second)
	assert.ErrorContains(t, err, "no chessboard is at the given corners")
	requireGrid(tilted, SourceGiven)
	requireGrid(tilted.slideBoard(newPoint(0, 0.2)), SourceGiven)

	inaccurate := tilted.slideBoard(newPoint(0.15, -0.1)).corners
	tracker = NewGridTracker(&inaccurate, nil, testutil.DiscardLogger)
	requireGrid(tilted, SourceGiven)

	outside := tilted.slideBoard(newPoint(9, 0)).corners
	tracker = NewGridTracker(&outside, nil, testutil.DiscardLogger)
	_, err = rectify(tilted.render(), time.Second)
	assert.ErrorContains(t, err, "outside the 640×480 frame")
}

func TestGridTracker_TracksDifficultScenes(t *testing.T) {
	t.Parallel()
	distorted := wideAngle.projectCorners()
	for name, test := range map[string]struct {
		scene
		given *Corners
	}{
		"a wide-angle lens":             {scene: wideAngle},
		"given corners and a wide lens": {scene: wideAngle, given: &distorted},
		"a low camera":                  {scene: newSceneFromCamera(90, 15, 0)},
		"thick dark lines":              {scene: darkLined},
		"thick light lines":             {scene: lightLined},
		"given corners and thick lines": {scene: darkLined, given: &darkLined.corners},
		"15 pixels a square":            {scene: small},
		"a chequered cloth":             {scene: tilted.with(func(s *scene) { s.tileSide = 1 })},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tracker := NewGridTracker(test.given, nil, testutil.DiscardLogger)
			now := time.Unix(1e9, 0)
			trackScene := func(s scene) Grid {
				frame := s.render()
				now = now.Add(time.Second)
				frame.Time = now
				_, err := tracker.Rectify(frame)
				require.NoError(t, err)
				grid, _ := tracker.GetGrid()
				assert.Less(t, grid.DistanceFrom(s.projectCorners()), 0.03)
				return grid
			}
			first := trackScene(test.scene)
			withHand := test.with(func(s *scene) { s.handPosition = newPoint(5, 4) })
			assert.Equal(t, first, trackScene(withHand), "a hand does not move the grid")
			trackScene(test.slideBoard(newPoint(0.15, 0.1)))
			trackScene(test.slideBoard(newPoint(1.15, 1.1)))
		})
	}
}

func TestGridTracker_DoesNotSwitchToNeighbouringBoard(t *testing.T) {
	t.Parallel()
	left := scene{corners: newCorners(30, 360, 280, 360, 280, 110, 30, 110), plainTable: true}
	right := left.slideBoard(Point{X: 10.5})
	both := left.render()
	pasteFrame(both, right.render(), image.Rect(sceneWidth/2, 0, sceneWidth, sceneHeight), image.Point{})
	now := time.Unix(1e9, 0)
	rectify := func(tracker *GridTracker, frame camera.Frame) error {
		now = now.Add(time.Second)
		frame.Time = now
		_, err := tracker.Rectify(frame)
		return err
	}

	tracker := NewGridTracker(nil, nil, testutil.DiscardLogger)
	require.NoError(t, rectify(tracker, left.render()))
	require.NoError(t, rectify(tracker, right.render()), "the only board has moved")

	now = now.Add(time.Minute)
	require.NoError(t, rectify(tracker, both))
	require.ErrorContains(t, rectify(tracker, left.render()), "only another board is in view")
	require.NoError(t, rectify(tracker, both))
	grid, _ := tracker.GetGrid()
	assert.Less(t, grid.DistanceFrom(right.corners), 0.03)
}

func TestSearchState_LimitsRateOfExhaustiveSearches(t *testing.T) {
	var search searchState
	start := time.Unix(1e9, 0)
	assert.True(t, search.tryStartExhaustive(start))
	assert.False(t, search.tryStartExhaustive(start.Add(exhaustiveSearchInterval/2)))
	assert.True(t, search.tryStartExhaustive(start.Add(exhaustiveSearchInterval)))
	assert.True(t, search.tryStartExhaustive(start.Add(-time.Hour)), "the clock has gone back")
}
