package calibrate

import (
	"math"
	"slices"
	"testing"

	"boardwatch/camera"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestView_AlignsSquaresAtAnySize(t *testing.T) {
	t.Parallel()
	for _, s := range []scene{tilted, wideAngle} {
		frame := s.render()
		grid, err := FindBoard(frame)
		require.NoError(t, err)
		for _, side := range []int{16, 32, 48} {
			view := NewView(side)
			require.NoError(t, view.Rectify(frame, grid))
			require.Len(t, view.Pix, 3*10*side*11*side)
			// Just inside each end of the empty ranks' squares.
			for i := range 32 {
				for _, inset := range []float64{0.15, 0.85} {
					pixel := roundPoint(view.getGridToView().apply(newPoint(float64(i%8)+inset, float64(2+i/8)+inset)))
					assert.InDelta(t, 60+120*((i+i/8)%2), view.Pix[3*(pixel.Y*view.Width+pixel.X)], 10)
				}
			}
		}
	}
}

func TestView_DoesNotAlias(t *testing.T) {
	t.Parallel()
	frame := camera.Frame{Width: 1200, Height: 1200}
	row := make([]byte, 3*frame.Width)
	for i := range row {
		row[i] = byte(128 + 100*math.Cos(float64(i/3)*2*math.Pi/2.2))
	}
	frame.Pix = slices.Repeat(row, frame.Height)
	for name, corners := range map[string]Corners{
		"overhead":     newCorners(50, 1150, 1150, 1150, 1150, 50, 50, 50),
		"a low camera": newCorners(50, 700, 1150, 700, 1000, 540, 200, 540),
	} {
		view := NewView(ViewSquarePixels)
		require.NoError(t, view.Rectify(frame, fitGrid(corners, lens{})))
		pixel := roundPoint(view.getGridToView().apply(newPoint(0, 0.5)))
		nearRank := view.Pix[3*(pixel.Y*view.Width+pixel.X):][:3*8*ViewSquarePixels]
		assert.Less(t, slices.Max(nearRank)-slices.Min(nearRank), byte(60), name)
	}
}
