package calibrate

import (
	"math"
	"time"

	"boardwatch/camera"
)

// overview is a reduced copy of a recent frame in which the tracked board was visible. It tells a
// board that has moved from a neighbouring board, which is all that a search finds while the
// tracked one is hidden.
type overview struct {
	frame camera.Frame
	// scale is the size of frame relative to the original, and grid the tracked board in the original.
	scale Point
	grid  Grid
}

// update replaces the overview with frame, in which the tracked board is at grid, if the board has
// moved or the overview is old.
func (o *overview) update(frame camera.Frame, grid Grid) {
	const maxWidth, maxAge = 640, 10 * time.Second
	if grid == o.grid && frame.Time.Sub(o.frame.Time).Abs() < maxAge {
		return
	}
	small, scale, err := shrinkFrame(frame, maxWidth)
	if err != nil {
		return
	}
	defer closeMats(&small)
	*o = overview{
		frame: camera.Frame{Pix: small.ToBytes(), Width: small.Cols(), Height: small.Rows(), Time: frame.Time},
		scale: scale,
		grid:  grid,
	}
}

// showsOtherBoardAt reports whether a second board was already at grid, beside the tracked one.
func (o *overview) showsOtherBoardAt(grid Grid) bool {
	// The centres of two boards are at least a board's width apart. This leaves room for perspective.
	const minSeparationSquares = 6
	mat, err := o.frame.Mat()
	if err != nil {
		return false // there has been no frame yet
	}
	defer closeMats(&mat)
	centre := o.grid.FromFrame(grid.ToFrame(boardCentre))
	if max(math.Abs(centre.X-4), math.Abs(centre.Y-4)) < minSeparationSquares {
		return false
	}
	grid.toFrame = grid.toFrame.resizeImage(o.scale.X, o.scale.Y)
	_, extent, found := refineOnEdges(mat, grid)
	return found && extent.isWholeBoard()
}
