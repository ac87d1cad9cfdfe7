package calibrate

import (
	"image"
	"math/rand/v2"
	"testing"

	"boardwatch/camera"
	"boardwatch/internal/testutil"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFindBoard_AnyRotationAndTilt(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	for range 8 {
		s := newSceneFromCamera(360*random.Float64(), 45+45*random.Float64(), 360*random.Float64())
		s.pieceHeight = 0
		grid, err := FindBoard(testutil.ApplyGainAndNoise(s.render(), 0.4+0.7*random.Float64(), 3, 1))
		require.NoError(t, err, s)
		assert.Less(t, grid.DistanceFrom(s.corners), 0.02, s)
		assert.Zero(t, grid.findCameraSide(), "the camera's side is at the bottom")

		orientation, isCertain := grid.InferOrientation(func(orientation int) float64 {
			// The pieces say only that a1 is one of two neighbouring corners; its colour decides.
			pixel := grid.GetCorners(orientation)[0]
			return -min(pixel.distanceTo(s.corners[0]), pixel.distanceTo(s.corners[1]))
		})
		assert.True(t, isCertain)
		assert.Less(t, grid.GetCorners(orientation)[1].distanceTo(s.corners[1]), 3.0)
	}
}

func TestFindBoard_DifficultScenes(t *testing.T) {
	t.Parallel()
	for name, s := range map[string]scene{
		"15° up, beside the players":  newSceneFromCamera(90, 15, 0),
		"18° up, at a corner":         newSceneFromCamera(55, 18, 3),
		"22° up, behind a player":     newSceneFromCamera(0, 22, 0),
		"on a floor of small tiles":   tilted.with(func(s *scene) { s.tileSide = 0.45 }),
		"on tiles of a square's size": tilted.with(func(s *scene) { s.tileSide = 1 }),
		"an inlaid frame":             newSceneFromCamera(20, 50, 0).with(func(s *scene) { s.inlay = true }),
		"lines between the squares":   tilted.with(func(s *scene) { s.lineWidth = 0.06 }),
		"thick dark lines":            darkLined,
		"thick light lines":           lightLined,
		"an arm across it":            tilted.with(func(s *scene) { s.handPosition = newPoint(3, 4) }),
		"a corner out of the frame":   newSceneFromCamera(45, 70, 0).with(func(s *scene) { s.cameraShift = newPoint(0, 85) }),
		"a wide-angle lens":           wideAngle,
		"a wide-angle lens, off axis": tilted.with(func(s *scene) {
			s.fisheyeAngle = 1.1
			s.cameraShift = newPoint(150, 30)
		}),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			grid, err := FindBoard(testutil.ApplyGainAndNoise(s.render(), 1, 2, 1))
			require.NoError(t, err)
			assert.Less(t, grid.DistanceFrom(s.projectCorners()), 0.02)
			assert.Equal(t, s.fisheyeAngle != 0, grid.toFrame.lens != lens{}, "a lens")
		})
	}
}

func TestFindBoard_DegradedImages(t *testing.T) {
	t.Parallel()
	lamp := func(level, nearness float64) float64 { return level * (0.12 + 1.3*nearness) }
	glare := func(level, nearness float64) float64 { return level + 300*nearness }
	for name, frame := range map[string]camera.Frame{
		"dark":  testutil.ApplyGainAndNoise(tilted.render(), 0.12, 5, 1),
		"lamp":  testutil.ApplyGainAndNoise(applySpotlight(tilted.render(), newPoint(220, 330), 110, lamp), 1, 3, 1),
		"blur":  applyBlur(tilted.render(), 3),
		"glare": applySpotlight(tilted.render(), newPoint(420, 250), 55, glare),
	} {
		grid, err := FindBoard(frame)
		require.NoError(t, err, name)
		assert.Less(t, grid.DistanceFrom(tilted.corners), 0.02, name)
	}
}

func TestFindBoard_SmallBoardInLargeClutteredFrame(t *testing.T) {
	t.Parallel()
	frame := newClutteredFrame(3840, 2160)
	offset := image.Pt(2900, 1400)
	pasteFrame(frame, small.render(), image.Rect(240, 160, 400, 320), offset)
	expected := small.with(func(s *scene) { s.cameraShift = toPoint(offset) }).projectCorners()

	grid, err := FindBoard(frame)
	require.NoError(t, err)
	assert.Less(t, grid.DistanceFrom(expected), 0.03)
}

func TestFindBoard_PrefersRealBoardToDiagram(t *testing.T) {
	t.Parallel()
	diagram := scene{corners: newCorners(330, 390, 625, 385, 620, 95, 335, 90), isDiagram: true}
	board := scene{corners: newCorners(20, 340, 290, 345, 260, 150, 55, 145), pieceHeight: 0.8}

	grid, err := FindBoard(diagram.render())
	require.NoError(t, err, "a diagram alone is accepted")
	assert.Less(t, grid.DistanceFrom(diagram.corners), 0.02)

	for name, s := range map[string]scene{
		"plain":       board,
		"thick lines": board.with(func(s *scene) { s.lineWidth = 0.15 }),
	} {
		frame := diagram.render()
		pasteFrame(frame, s.render(), image.Rect(0, 0, 310, sceneHeight), image.Point{})
		grid, err := findBoard(testutil.ApplyGainAndNoise(frame, 1, 2, 1), false)
		require.NoError(t, err, name)
		assert.Less(t, grid.DistanceFrom(s.corners), 0.03, name)
	}
}

func TestFindBoard_FitsNoLensToWavyBoard(t *testing.T) {
	t.Parallel()
	for _, waves := range []float64{0.02, 0.05} {
		grid, err := FindBoard(tilted.with(func(s *scene) { s.waveAmplitude = waves }).render())
		require.NoError(t, err, waves)
		assert.Zero(t, grid.toFrame.lens, waves)
		assert.Less(t, grid.DistanceFrom(tilted.corners), 2*waves)
	}
}

func TestInferOrientation_ReportsUncertainty(t *testing.T) {
	_, isCertain := fitGrid(tilted.corners, lens{}).InferOrientation(func(int) float64 { return 0 })
	assert.False(t, isCertain)
}

func TestFindBoard_RejectsOtherPatterns(t *testing.T) {
	t.Parallel()
	corners := newCorners(150, 400, 430, 395, 400, 160, 190, 165)
	newPatternRenderer := func(files, ranks float64) func() camera.Frame {
		return scene{corners: corners, squareCounts: newPoint(files, ranks)}.render
	}
	newFloorRenderer := func(tile float64) func() camera.Frame {
		return scene{corners: tilted.corners, noBoard: true, tileSide: tile}.render
	}
	for name, render := range map[string]func() camera.Frame{
		"a bare table":            newFloorRenderer(0),
		"a floor of large tiles":  newFloorRenderer(1.3),
		"a floor of small tiles":  newFloorRenderer(0.5),
		"a 6×6 board":             newPatternRenderer(6, 6),
		"a 10×10 board":           newPatternRenderer(10, 10),
		"a lined 10×10 board":     scene{corners: corners, squareCounts: newPoint(10, 10), lineWidth: 0.15}.render,
		"a lined 7×8 target":      scene{corners: corners, squareCounts: newPoint(7, 8), lineWidth: 0.15}.render,
		"a 7×9 target":            newPatternRenderer(7, 9),
		"a 7×8 target":            newPatternRenderer(7, 8),
		"an 8×9 target":           newPatternRenderer(8, 9),
		"a board half in view":    tilted.with(func(s *scene) { s.cameraShift.X = 270 }).render,
		"a rank out of the frame": tilted.with(func(s *scene) { s.cameraShift.Y = 100 }).render,
		"a rank hidden by an arm": tilted.with(func(s *scene) { s.handPosition = newPoint(-1, 7.9) }).render,
		"noise in the dark":       func() camera.Frame { return testutil.ApplyGainAndNoise(tilted.render(), 0, 30, 1) },
		"a single pixel":          func() camera.Frame { return camera.Frame{Pix: []byte{1, 2, 3}, Width: 1, Height: 1} },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, err := FindBoard(render())
			assert.ErrorIs(t, err, ErrNoBoard)
		})
	}
}
