package calibrate

import (
	"encoding/json"
	"image"
	"os"
	"path/filepath"
	"testing"

	"boardwatch/camera"
	"boardwatch/internal/testutil"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func newCacheFor(t *testing.T, frame camera.Frame) Cache {
	cache := Cache{Directory: filepath.Join(t.TempDir(), "calibration")}
	grid, err := FindBoard(frame)
	require.NoError(t, err)
	require.NoError(t, cache.Store(frame, grid))
	return cache
}

func isCacheHit(cache Cache, frame camera.Frame) bool {
	_, hit := cache.Lookup(frame)
	return hit
}

func TestCache_HitsDespiteNoiseExposureAndOcclusion(t *testing.T) {
	cache := newCacheFor(t, testutil.ApplyGainAndNoise(tilted.render(), 1, 4, 1))
	for _, gain := range []float64{0.4, 1, 1.35} {
		grid, hit := cache.Lookup(testutil.ApplyGainAndNoise(tilted.render(), gain, 8, 2))
		require.True(t, hit, "gain %v", gain)
		assert.Less(t, grid.DistanceFrom(tilted.corners), 0.02)
	}
	occluded := tilted.render()
	for y := 100; y < 400; y++ {
		clear(occluded.Pix[3*y*occluded.Width:][:3*70])
	}
	assert.True(t, isCacheHit(cache, occluded))
}

func TestCache_MissesAfterCameraMoves(t *testing.T) {
	for _, plain := range []bool{false, true} {
		s := tilted
		s.plainTable = plain
		cache := newCacheFor(t, s.render())
		require.True(t, isCacheHit(cache, s.render()))
		for _, s.cameraShift = range []Point{{X: 4, Y: 0}, {X: 0, Y: -9}, {X: 45, Y: 30}} {
			assert.False(t, isCacheHit(cache, s.render()), s)
		}
	}
}

func TestCache_MissesAfterBoardMoves(t *testing.T) {
	cache := newCacheFor(t, tilted.render())
	grid := fitGrid(tilted.corners, lens{})
	for _, offset := range []Point{{X: 0.2, Y: 0}, {X: 0, Y: -0.2}, {X: -0.14, Y: 0.14}, {X: 1, Y: 0}, {X: 1, Y: 1}} {
		frame := tilted.slideBoard(offset).render()
		hashDistance := hashBackground(frame, grid).distanceTo(cache.loadEntries()[0].hash)
		require.LessOrEqual(t, hashDistance, maxHashDistance, "the background still matches")
		assert.False(t, isCacheHit(cache, frame), offset)
	}
}

func TestCache_VerifiesLinedAndSmallBoards(t *testing.T) {
	t.Parallel()
	for name, s := range map[string]scene{"dark lines": darkLined, "light lines": lightLined, "small": small} {
		cache := newCacheFor(t, s.render())
		assert.True(t, isCacheHit(cache, testutil.ApplyGainAndNoise(s.render(), 0.8, 3, 1)), name)
		assert.False(t, isCacheHit(cache, s.slideBoard(newPoint(0.1, 0)).render()), name)
		assert.False(t, isCacheHit(cache, s.slideBoard(newPoint(1, 1)).render()), name)
	}
}

func TestCache_IsKeyedByBackground(t *testing.T) {
	otherTable := tilted
	otherTable.plainTable = true
	assert.False(t, isCacheHit(newCacheFor(t, tilted.render()), otherTable.render()))
}

func TestCache_HitsOnRealFrames(t *testing.T) {
	var frames []camera.Frame
	video := testutil.RequireRealData(t, "games", "fahl-scholars-mate", "video.mp4")
	testutil.ForEachFrame(t, video, func(i int, frame camera.Frame) bool {
		if i == 4 || i == 320 {
			frames = append(frames, testutil.ApplyGainAndNoise(frame, 1, 0, 0))
		}
		return true
	})
	cache := newCacheFor(t, frames[0])
	assert.True(t, isCacheHit(cache, frames[1]), "after the game")
	assert.True(t, isCacheHit(cache, testutil.ApplyGainAndNoise(frames[1], 0.6, 5, 1)))
	assert.False(t, isCacheHit(cache, testutil.TransformFrame(t, frames[1], 0, 1, image.Pt(9, 0))))
}

func TestCache_SkipsDamagedFilesAndEvictsOldest(t *testing.T) {
	frame := tilted.render()
	cache := newCacheFor(t, frame)
	path := cache.loadEntries()[0].path
	contents, err := os.ReadFile(path)
	require.NoError(t, err)
	withLens := func(lens string) string { return `{"lens":` + lens + "," + string(contents[1:]) }
	for _, damaged := range []string{
		string(contents[:len(contents)/2]), `{"version":1,"width":640,"height":480}`,
		withLens(`{"barrel":1e308}`), withLens(`{"x":1e300,"barrel":-1}`), withLens(`{"barrel":1e-3,"shape":-9}`),
	} {
		require.NoError(t, os.WriteFile(path, []byte(damaged), 0o600))
		assert.False(t, isCacheHit(cache, frame))
	}
	for seed := range uint64(maxCacheEntryCount + 4) {
		other := testutil.TransformFrame(t, frame, 0, 1, image.Pt(7*int(seed), 0))
		require.NoError(t, cache.Store(other, fitGrid(tilted.corners, lens{})))
	}
	assert.Len(t, cache.loadEntries(), maxCacheEntryCount)
}

func TestCache_KeepsOrderAfterClockGoesBack(t *testing.T) {
	frame := tilted.render()
	cache := newCacheFor(t, frame)
	first := cache.loadEntries()[0]
	first.SavedAt = first.SavedAt.AddDate(50, 0, 0)
	text, err := json.Marshal(first)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(first.path, text, 0o600))
	shifted := testutil.TransformFrame(t, frame, 0, 1, image.Pt(40, 0))
	require.NoError(t, cache.Store(shifted, fitGrid(tilted.corners, lens{})))
	assert.Equal(t, first.path, cache.loadEntries()[1].path)
}

func TestCache_StoresLens(t *testing.T) {
	t.Parallel()
	frame := wideAngle.render()
	grid, hit := newCacheFor(t, frame).Lookup(testutil.ApplyGainAndNoise(frame, 0.7, 4, 1))
	require.True(t, hit)
	assert.Less(t, grid.DistanceFrom(wideAngle.projectCorners()), 0.02)
}

func TestCache_OpensVersion1FileWithoutLens(t *testing.T) {
	const name = "865400011670cc6639280000a9873398.json"
	const file = `{"version":1,"width":640,"height":480,` +
		`"corners":{"a1":[149.95,420.01],"a8":[200.03,100.02],"h1":[499.96,410.05],"h8":[450,90.01]},` +
		`"dark_near_left":true,"saved":"2027-01-02T12:06:13.485420313Z"}`
	cache := Cache{Directory: t.TempDir()}
	require.NoError(t, os.WriteFile(filepath.Join(cache.Directory, name), []byte(file), 0o600))
	grid, hit := cache.Lookup(tilted.render())
	require.True(t, hit)
	assert.True(t, grid.IsA1Dark(0))
	assert.Less(t, grid.DistanceFrom(tilted.corners), 0.02)
}
