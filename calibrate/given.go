package calibrate

import (
	"errors"
	"fmt"
	"math"

	"boardwatch/camera"
)

// NewGridFromCorners returns the grid with the given corners and no lens, and the orientation of a1 on it.
func NewGridFromCorners(corners Corners) (grid Grid, orientation int) {
	grid = fitGrid(corners, lens{})
	side := grid.findCameraSide()
	return grid.rotate(side), (4 - side) % 4
}

// NewGridWithLens is NewGridFromCorners with the lens distortion estimated from frame. The corners do not move.
func NewGridWithLens(frame camera.Frame, corners Corners) (grid Grid, orientation int) {
	grid, orientation = NewGridFromCorners(corners)
	if distortion := estimateLens(frame, grid); distortion.barrel != 0 {
		grid.toFrame = fitGrid(grid.GetCorners(0), distortion).toFrame
	}
	return grid, orientation
}

// estimateLens returns the lens of the board at the corners of grid, which has none. It returns the
// zero lens if no board is detected there.
func estimateLens(frame camera.Frame, grid Grid) lens {
	// Limits on the distance from grid's corners, in squares.
	const maxRefinedDistance, maxFoundDistance = 0.1, 0.5
	mat, err := frame.Mat()
	if err != nil {
		return lens{}
	}
	defer closeMats(&mat)
	corners := grid.GetCorners(0)
	for _, isNearLeftDark := range []bool{true, false} {
		refined, _, ok := refineOnEdges(mat, Grid{toFrame: grid.toFrame, isNearLeftDark: isNearLeftDark})
		if ok && refined.DistanceFrom(corners) < maxRefinedDistance {
			return refined.toFrame.lens
		}
	}
	if found, err := findBoard(frame, false); err == nil && found.DistanceFrom(corners) < maxFoundDistance {
		return found.toFrame.lens
	}
	return lens{}
}

// RectifyAndVerify is Rectify for a grid made from given corners. It fails if no board is there.
func (v *View) RectifyAndVerify(frame camera.Frame, grid Grid) error {
	if err := v.Rectify(frame, grid); err != nil {
		return err
	}
	// The frame may cut off a corner, but not the centre of its square.
	for _, centre := range []Point{{X: 0.5, Y: 0.5}, {X: 7.5, Y: 0.5}, {X: 7.5, Y: 7.5}, {X: 0.5, Y: 7.5}} {
		if grid.ToFrame(centre).isOutside(getFrameSize(frame)) {
			return fmt.Errorf(
				"the corners put squares outside the %d×%d frame; give them in its pixels, or leave them out",
				frame.Width, frame.Height)
		}
	}
	if !v.isChequered() {
		return errors.New("no chessboard is at the given corners; check the image and the corners, or leave them out")
	}
	return nil
}

// isChequered reports whether the squares of the view alternate in brightness. It is much less strict
// than fitLattice, because given corners may be inaccurate.
func (v *View) isChequered() bool {
	const minContrast, minAgreement = 0.015, 28
	var levels [8][8]float64
	for square := range 64 {
		levels[square/8][square%8] = v.measureMedianLevel(square%8, square/8)
	}
	// agreement is how many more of the 112 pairs of neighbours fit one colouring than the other.
	var agreement float64
	for i := range 8 {
		for j := range 7 {
			horizontal := computeContrast(levels[i][j], levels[i][j+1])
			vertical := computeContrast(levels[j][i], levels[j+1][i])
			for _, contrast := range []float64{horizontal, vertical} {
				if math.Abs(contrast) > minContrast {
					agreement += math.Copysign(1, contrast) * float64(1-2*((i+j)%2))
				}
			}
		}
	}
	return math.Abs(agreement) >= minAgreement
}

// measureMedianLevel returns the median grey level of a square, counted from the playing area's top left.
func (v *View) measureMedianLevel(column, row int) float64 {
	const samplesPerSide = 6
	levels := make([]float64, samplesPerSide*samplesPerSide)
	for i := range levels {
		x := (ViewLeft+column)*v.SquarePixels + (2*(i%samplesPerSide)+1)*v.SquarePixels/(2*samplesPerSide)
		y := (ViewTop+row)*v.SquarePixels + (2*(i/samplesPerSide)+1)*v.SquarePixels/(2*samplesPerSide)
		pixel := v.Pix[3*(y*v.Width+x):]
		levels[i] = (float64(pixel[0]) + 2*float64(pixel[1]) + float64(pixel[2])) / 4
	}
	return computeQuantile(levels, 0.5)
}
