package calibrate

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNewGridWithLens_EstimatesDistortion(t *testing.T) {
	t.Parallel()
	given := wideAngle.projectCorners()
	grid, orientation := NewGridWithLens(wideAngle.render(), given)
	require.Zero(t, orientation)
	assert.Less(t, grid.DistanceFrom(given), 0.001)
	for _, p := range []Point{{X: 4, Y: 0}, {X: 0, Y: 4}, {X: 4, Y: 4}, {X: 6, Y: 7}} {
		assert.Less(t, grid.toFrame.applyInverse(wideAngle.project(p)).distanceTo(p), 0.02, p)
	}

	withoutLens, _ := NewGridFromCorners(tilted.corners)
	grid, _ = NewGridWithLens(tilted.render(), tilted.corners)
	assert.Equal(t, withoutLens, grid)
}

func TestNewGridFromCorners_PreservesCornerOrder(t *testing.T) {
	c := tilted.corners
	for _, given := range []Corners{c, {c[1], c[2], c[3], c[0]}, {c[2], c[3], c[0], c[1]}, {c[0], c[3], c[2], c[1]}} {
		grid, orientation := NewGridFromCorners(given)
		for i, corner := range grid.GetCorners(orientation) {
			assert.Less(t, corner.distanceTo(given[i]), 0.01)
		}
	}
}

func TestCorners_UnmarshalText(t *testing.T) {
	for _, text := range []string{"150,420,500,410,450,90,200,100", "150,420 500,410; (450, 90) [200.0, 1e2]"} {
		var c Corners
		require.NoError(t, c.UnmarshalText([]byte(text)))
		assert.Equal(t, tilted.corners, c)
	}
	for text, cause := range map[string]string{
		"1,2,3":                          "eight numbers",
		"150,420,500,410,450,90,200,x":   "not a number",
		"150,420,500,410,450,90,200,NaN": "must be within",
		"150,420,500,410,200,100,450,90": "in the order",
		"0,0,100,0,200,0,300,0":          "in the order",
		"0,1,1,1,1,0,0,0":                "in pixels",
	} {
		assert.ErrorContains(t, new(Corners).UnmarshalText([]byte(text)), cause, text)
	}
}

// OpenCV aborts the process on bad arguments, so whatever is accepted must be safe to rectify.
func FuzzCorners(f *testing.F) {
	f.Add("150,420,500,410,450,90,200,100")
	f.Add("-9000,99000,99000,99000,340,2,300,2")
	f.Add("5000,5100,5100,5100,5100,5000,5000,5000")
	frame := tilted.render()
	f.Fuzz(func(t *testing.T, text string) {
		var c Corners
		if c.UnmarshalText([]byte(text)) == nil {
			grid, _ := NewGridWithLens(frame, c)
			require.NoError(t, NewView(ViewSquarePixels).Rectify(frame, grid))
		}
	})
}
