package workspace

import (
	"image"
	"math"
	"slices"
	"testing"
	"time"

	"boardwatch/calibrate"
	"boardwatch/camera"
	"boardwatch/game"
	"boardwatch/game/observation"
	"boardwatch/mqtt/message"
	"boardwatch/vision"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	frameInterval = 100 * time.Millisecond
	// longWait exceeds every timeout that applies to a still object.
	longWait = 40 * time.Second
)

// testScene is a generated overhead view, with the model's output for it.
type testScene struct {
	view        *calibrate.View
	observation observation.Observation
	occlusion   vision.OcclusionMask
}

// region reports whether it contains a point, in squares from the near left corner.
type region func(x, y float64) bool

func newRectangle(left, near, right, far float64) region {
	return func(x, y float64) bool { return x >= left && x < right && y >= near && y < far }
}

func newDisc(centre game.BoardPoint) region {
	return func(x, y float64) bool { return centre.Distance(game.BoardPoint{x, y}) < 0.35 }
}

// newScene draws a placement on a board that lies on a grey table.
func newScene(placement game.Placement) testScene {
	scene := testScene{view: calibrate.NewView(calibrate.ViewSquarePixels)}
	scene = scene.paint(newRectangle(-1, -1, 9, 10), [3]byte{120, 120, 120})
	for square := range game.Square(64) {
		x, y := float64(square%8), float64(square/8)
		colour := [2][3]byte{{60, 90, 70}, {190, 200, 200}}[int(x+y)%2]
		scene = scene.paint(newRectangle(x, y, x+1, y+1), colour)
		scene.observation[square].Probability[placement[square]] = 1
		if placement[square] != game.Empty {
			scene = scene.paint(newDisc(square.Centre()), [3]byte{30, 40, 160})
		}
	}
	return scene
}

// transform returns a copy of the scene with change applied to each channel within area.
func (s testScene) transform(area region, change func(channel int, level byte) byte) testScene {
	view := calibrate.NewView(calibrate.ViewSquarePixels)
	view.Pix = slices.Clone(s.view.Pix)
	for i := range view.Width * view.Height {
		pixel := image.Pt(2*(i%view.Width)+1, 2*(i/view.Width)+1)
		if point := viewToBoard(pixel, 2*calibrate.ViewSquarePixels); area(point[0], point[1]) {
			for channel := range 3 {
				view.Pix[3*i+channel] = change(channel, view.Pix[3*i+channel])
			}
		}
	}
	s.view = view
	return s
}

func (s testScene) paint(area region, colour [3]byte) testScene {
	return s.transform(area, func(channel int, _ byte) byte { return colour[channel] })
}

func (s testScene) shade(area region) testScene {
	return s.transform(area, func(_ int, level byte) byte { return byte(0.55 * float64(level)) })
}

type monitorFixture struct {
	*Monitor
	grid calibrate.Grid
	now  time.Time
}

func newFixture() *monitorFixture {
	grid, _ := calibrate.NewGridFromCorners(
		calibrate.Corners{{X: 100, Y: 500}, {X: 500, Y: 500}, {X: 500, Y: 100}, {X: 100, Y: 100}})
	config := Config{LeaseDuration: 500 * time.Millisecond, FrozenTimeout: 2500 * time.Millisecond}
	return &monitorFixture{Monitor: NewMonitor(config), grid: grid, now: time.Unix(1e9, 0)}
}

// feedFrames shows a scene for a duration, and returns the reason after each frame. A frame differs
// from its predecessor by noise once every changeInterval, and is identical to it otherwise.
func (f *monitorFixture) feedFrames(scene testScene, duration, changeInterval time.Duration) []message.WorkspaceReason {
	thumbnail := scene.view.ComputeThumbnail()
	input := Input{
		Board:          calibrate.Snapshot{Grid: f.grid, View: scene.view, Thumbnail: &thumbnail},
		Observation:    &scene.observation,
		ModelOcclusion: scene.occlusion,
	}
	var reasons []message.WorkspaceReason
	for elapsed := time.Duration(0); elapsed < duration; elapsed += frameInterval {
		f.now = f.now.Add(frameInterval)
		input.Frame = camera.Frame{Time: f.now, Similarity: camera.Identical}
		if elapsed == 0 {
			input.Frame.Similarity = camera.Changed
		} else if elapsed%changeInterval == 0 {
			input.Frame.Similarity = camera.NoiseOnly
		}
		f.Update(input)
		reasons = append(reasons, f.GetReason(f.now))
	}
	return reasons
}

// countClearFrames shows a scene through a noisy camera.
func (f *monitorFixture) countClearFrames(scene testScene, duration time.Duration) (count int) {
	for _, reason := range f.feedFrames(scene, duration, frameInterval) {
		if reason == "" {
			count++
		}
	}
	return count
}

func TestMonitor_StillObjectObstructsUntilRemoved(t *testing.T) {
	board := newScene(game.StartPosition().Placement())
	forearm := board.paint(newRectangle(-1, 3, -0.6, 5), [3]byte{120, 150, 210})
	forearm.occlusion[5][0] = true
	orange := [3]byte{20, 120, 240}
	for name, scene := range map[string]testScene{
		"a rod from the margin":           board.paint(newRectangle(-1, 3.4, 3, 3.6), orange),
		"a grey rod from the margin":      board.paint(newRectangle(-1, 3.4, 4, 3.65), [3]byte{140, 150, 150}),
		"a rod over the pieces":           board.paint(newRectangle(-1, 1.4, 4, 1.6), [3]byte{240, 120, 20}),
		"a pen on the board":              board.paint(newRectangle(2.2, 4.4, 4.8, 4.6), orange),
		"a sheet in a square's colour":    board.paint(newRectangle(2.5, 2.5, 5.5, 4.5), [3]byte{190, 200, 200}),
		"a forearm resting in the margin": forearm,
	} {
		t.Run(name, func(t *testing.T) {
			fixture := newFixture()
			require.NotZero(t, fixture.countClearFrames(board, time.Second))
			assert.Zero(t, fixture.countClearFrames(scene, longWait))
			assert.Equal(t, message.ReasonObstructed, fixture.GetReason(fixture.now))
			assert.NotZero(t, fixture.countClearFrames(board, time.Second))
		})
	}
}

func TestMonitor_ObjectInFirstFrameObstructs(t *testing.T) {
	board := newScene(game.StartPosition().Placement())
	fixture := newFixture()
	assert.Zero(t, fixture.countClearFrames(board.paint(newRectangle(2.5, 3.3, 5.2, 4.6), [3]byte{90, 90, 90}), longWait))
	assert.NotZero(t, fixture.countClearFrames(board, time.Second))
}

func TestMonitor_ObstructionSurvivesSmallShiftOfBoard(t *testing.T) {
	board := newScene(game.StartPosition().Placement())
	rod := board.paint(newRectangle(-1, 3.4, 3, 3.6), [3]byte{20, 120, 240})
	fixture := newFixture()
	require.NotZero(t, fixture.countClearFrames(board, time.Second))
	shifted := fixture.grid.GetCorners(0)
	for i := range shifted {
		shifted[i].X += 10
	}
	fixture.grid, _ = calibrate.NewGridFromCorners(shifted)
	assert.Zero(t, fixture.countClearFrames(rod, longWait))
}

func TestMonitor_OrdinaryChangeBecomesClear(t *testing.T) {
	const e2, e4 = 12, 28
	placement := game.StartPosition().Placement()
	board := newScene(placement)
	placement[e2], placement[e4] = placement[e4], placement[e2]
	diagonal := func(x, y float64) bool { return x < 5 && math.Abs(y-3.2-0.4*x) < 0.7 }
	for name, scene := range map[string]testScene{
		"a move":           newScene(placement),
		"dimmer light":     board.shade(newRectangle(-1, -1, 9, 10)),
		"a hard shadow":    board.shade(diagonal),
		"a captured piece": board.paint(newDisc(game.BoardPoint{-0.6, 4}), [3]byte{20, 20, 20}),
		"a thin shadow":    board.shade(newRectangle(-1, 3.3, 3, 3.7)),
	} {
		t.Run(name, func(t *testing.T) {
			fixture := newFixture()
			require.NotZero(t, fixture.countClearFrames(board, time.Second))
			assert.NotZero(t, fixture.countClearFrames(scene, intrusionTimeout+time.Second))
			assert.NotZero(t, fixture.countClearFrames(board, intrusionTimeout+time.Second), "when it is undone")
		})
	}
}

// crop returns the scene as a camera sees it whose frame ends margin squares from the playing area.
func (s testScene) crop(margin float64) testScene {
	visible := newRectangle(-margin, -margin, 8+margin, 8+margin)
	return s.paint(func(x, y float64) bool { return !visible(x, y) }, [3]byte{})
}

// newKnightMoveScenes returns the start position and that after Nf3. The knight's shadow is two squares long.
func newKnightMoveScenes() (before, after testScene) {
	const g1, f3 = 6, 21
	placement := game.StartPosition().Placement()
	before = newScene(placement).shade(newRectangle(6.25, -1, 6.75, 0.2))
	placement[g1], placement[f3] = placement[f3], placement[g1]
	return before, newScene(placement).shade(newRectangle(5.8, 2.25, 9, 2.75))
}

func TestMonitor_MoveNearFrameEdgeIsClearWithinSecond(t *testing.T) {
	before, after := newKnightMoveScenes()
	suspected := after
	suspected.observation[0].NearOccluder = true
	for name, scene := range map[string]testScene{"long shadows": after, "a faint output of the model": suspected} {
		for _, margin := range []float64{0.15, 1} {
			fixture := newFixture()
			require.NotZero(t, fixture.countClearFrames(before.crop(margin), time.Second))
			reasons := fixture.feedFrames(scene.crop(margin), time.Second, frameInterval)
			assert.Equal(t, message.ReasonObstructed, reasons[0], "%s, margin %g", name, margin)
			assert.Empty(t, reasons[len(reasons)-1], "%s, margin %g", name, margin)
		}
	}
}

func TestMonitor_MoveDoesNotExplainObjectAtFrameEdge(t *testing.T) {
	before, after := newKnightMoveScenes()
	skin := [3]byte{120, 150, 210}
	suspected := after.paint(newRectangle(-1, 3.3, -0.6, 3.8), skin)
	suspected.observation[24].NearOccluder = true
	for name, test := range map[string]struct {
		scene  testScene
		margin float64
	}{
		"a finger on the moved piece":       {scene: after.paint(newRectangle(5.5, 2.3, 9, 2.7), skin), margin: 0.15},
		"a fingertip as dark as a shadow":   {scene: after.shade(newRectangle(-1, 3.2, 0.6, 3.7)), margin: 0.15},
		"a suspected fingertip in a margin": {scene: suspected, margin: 1},
		"a move in a frame with no margin":  {scene: after, margin: 0},
	} {
		fixture := newFixture()
		require.NotZero(t, fixture.countClearFrames(before.crop(test.margin), time.Second))
		assert.Zero(t, fixture.countClearFrames(test.scene.crop(test.margin), intrusionTimeout), name)
	}
}

func TestMonitor_ResetAcceptsNewObjectInMargin(t *testing.T) {
	board := newScene(game.StartPosition().Placement())
	armBase := board.paint(newRectangle(-1, 3, -0.6, 5), [3]byte{30, 30, 30})
	armBase.occlusion[5][0] = true
	fixture := newFixture()
	require.NotZero(t, fixture.countClearFrames(board, time.Second))
	require.Zero(t, fixture.countClearFrames(armBase, longWait))
	fixture.Reset()
	assert.NotZero(t, fixture.countClearFrames(armBase, time.Second))

	turned := armBase.paint(newRectangle(-1, 5, -0.6, 5.8), [3]byte{30, 30, 30})
	turned.occlusion[4][0] = true
	assert.NotZero(t, fixture.countClearFrames(turned, intrusionTimeout+time.Second), "the base rests in another pose")
}

func TestMonitor_SquareOutOfFrameIsNotClear(t *testing.T) {
	board := newScene(game.StartPosition().Placement())
	board.observation[0].MarkOutOfFrame()
	fixture := newFixture()
	assert.Zero(t, fixture.countClearFrames(board, time.Second))
	assert.Equal(t, message.ReasonNoBoard, fixture.GetReason(fixture.now))
}

func TestMonitor_DistinguishesFrozenSourceFromCodecRepeats(t *testing.T) {
	const never, keyFrameInterval = time.Hour, 2 * time.Second
	board := newScene(game.StartPosition().Placement())
	fixture := newFixture()
	assert.Contains(t, fixture.feedFrames(board, time.Second, never), message.ReasonFrozen, "it has never changed")
	fixture.feedFrames(board, 3*keyFrameInterval, keyFrameInterval)
	fixture.feedFrames(board, 2*frameInterval, frameInterval)
	assert.NotContains(t, fixture.feedFrames(board, 5*time.Minute, keyFrameInterval), message.ReasonFrozen)
	assert.Contains(t, fixture.feedFrames(board, 3*time.Second, never), message.ReasonFrozen)
	fixture.feedFrames(board, 2*frameInterval, frameInterval)
	assert.NotContains(t, fixture.feedFrames(board, 5*time.Minute, frameInterval), message.ReasonFrozen)
	assert.Contains(t, fixture.feedFrames(board, 700*time.Millisecond, never), message.ReasonFrozen)
}

func TestMonitor_NoisySourceGetsShortTimeoutFromStart(t *testing.T) {
	board := newScene(game.StartPosition().Placement())
	fixture := newFixture()
	require.NotZero(t, fixture.countClearFrames(board, 5*time.Second))
	assert.Contains(t, fixture.feedFrames(board, 700*time.Millisecond, time.Hour), message.ReasonFrozen)
}

func TestMonitor_OnlyFramesRenewLease(t *testing.T) {
	fixture := newFixture()
	require.NotZero(t, fixture.countClearFrames(newScene(game.StartPosition().Placement()), time.Second))
	lease, due := fixture.BuildFrameMessage(fixture.now, false)
	require.True(t, due)
	assert.True(t, lease.Clear)
	_, due = fixture.BuildFrameMessage(fixture.now.Add(frameInterval), false)
	assert.False(t, due, "no heartbeat is due yet")
	_, due = fixture.Tick(fixture.now.Add(300*time.Millisecond), false)
	assert.False(t, due)
	lease, _ = fixture.BuildIdleMessage(fixture.now, true)
	assert.Equal(t, message.ReasonArmCalibration, lease.Reason)
	lease, _ = fixture.Tick(fixture.now.Add(time.Second), false)
	assert.Equal(t, message.ReasonNoFrames, lease.Reason)
}
