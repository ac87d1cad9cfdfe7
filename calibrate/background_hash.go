package calibrate

import (
	"image"
	"math/bits"

	"boardwatch/camera"
)

// The background strip is the outermost ring of 64 cells when the frame is divided into these columns and rows.
const (
	stripColumns, stripRows = 20, 14
	stripCellCount          = 2*(stripColumns+stripRows) - 4
)

// backgroundHash is a perceptual hash of the background strip. Bit i says whether cell i is clearly
// brighter, or clearly darker, than the next. Noise and exposure change few bits.
type backgroundHash struct{ brighter, darker uint64 }

// getStripCell returns the column and row of a cell. index counts clockwise from the top left, and wraps.
func getStripCell(index int) image.Point {
	const lastColumn, lastRow = stripColumns - 1, stripRows - 1
	index %= stripCellCount
	switch {
	case index < lastColumn:
		return image.Pt(index, 0)
	case index < lastColumn+lastRow:
		return image.Pt(lastColumn, index-lastColumn)
	case index < 2*lastColumn+lastRow:
		return image.Pt(2*lastColumn+lastRow-index, lastRow)
	default:
		return image.Pt(0, stripCellCount-index)
	}
}

// hashBackground skips the cells near the board, where captured pieces are put.
func hashBackground(frame camera.Frame, grid Grid) (hash backgroundHash) {
	const minContrast = 0.025
	level, isBackground := measureStripCell(frame, grid, 0)
	for i := range stripCellCount {
		nextLevel, isNextBackground := measureStripCell(frame, grid, i+1)
		if isBackground && isNextBackground {
			if contrast := computeContrast(level, nextLevel); contrast > minContrast {
				hash.brighter |= 1 << i
			} else if contrast < -minContrast {
				hash.darker |= 1 << i
			}
		}
		level = nextLevel
		isBackground = isNextBackground
	}
	return hash
}

// measureStripCell returns a cell's mean green level, and whether its centre is well away from the board.
func measureStripCell(frame camera.Frame, grid Grid, index int) (meanLevel float64, isBackground bool) {
	const samplesPerSide, minDistanceSquares = 16, 1.5
	cellSize := newPoint(float64(frame.Width)/stripColumns, float64(frame.Height)/stripRows)
	cell := toPoint(getStripCell(index))
	for i := range samplesPerSide * samplesPerSide {
		x := int((cell.X + (float64(i%samplesPerSide)+0.5)/samplesPerSide) * cellSize.X)
		y := int((cell.Y + (float64(i/samplesPerSide)+0.5)/samplesPerSide) * cellSize.Y)
		meanLevel += float64(frame.Pix[3*(y*frame.Width+x)+1]) / (samplesPerSide * samplesPerSide)
	}
	onBoard := grid.toFrame.applyInverse(newPoint((cell.X+0.5)*cellSize.X, (cell.Y+0.5)*cellSize.Y))
	return meanLevel, min(onBoard.X, onBoard.Y) < -minDistanceSquares || max(onBoard.X, onBoard.Y) > 8+minDistanceSquares
}

// distanceTo returns the Hamming distance.
func (h backgroundHash) distanceTo(other backgroundHash) int {
	return bits.OnesCount64(h.brighter^other.brighter) + bits.OnesCount64(h.darker^other.darker)
}
