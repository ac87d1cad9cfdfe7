package workspace

import (
	"image"
	"iter"
	"math"
	"slices"

	"boardwatch/calibrate"
	"boardwatch/game"
)

// The view and the playing area, in thumbnail blocks.
var (
	viewBlocks        = image.Rect(0, 0, calibrate.ThumbnailColumns, calibrate.ThumbnailRows)
	playingAreaBlocks = image.Rect(0, 0, 8*calibrate.BlocksPerSquare, 8*calibrate.BlocksPerSquare).
				Add(image.Pt(calibrate.ViewLeft, calibrate.ViewTop).Mul(calibrate.BlocksPerSquare))
)

// logLevels maps a channel's level to its logarithm. The offset limits the effect of noise in dark areas.
var logLevels = func() (table [256]float32) {
	const offset = 20
	for level := range table {
		table[level] = float32(math.Log(float64(level) + offset))
	}
	return table
}()

// blockMask marks blocks of a thumbnail.
type blockMask [calibrate.ThumbnailRows][calibrate.ThumbnailColumns]bool

// getChannelIndex returns the index in a thumbnail of the first channel of block (x, y).
func getChannelIndex(x, y int) int {
	return 3 * (y*calibrate.ThumbnailColumns + x)
}

// findChangedOutlines marks and counts the blocks whose gain since previous differs from a neighbour's.
// That traces objects that have appeared or gone, and ignores exposure, flicker and soft shadows,
// whose gain varies smoothly.
func findChangedOutlines(current, previous *calibrate.Thumbnail) (mask blockMask, count int) {
	const maxSmoothStep = 0.14
	var logGain [len(current)]float32
	for i := range current {
		logGain[i] = logLevels[current[i]] - logLevels[previous[i]]
	}
	markIfAbrupt := func(x, y, otherX, otherY int) {
		for channel := range 3 {
			step := logGain[getChannelIndex(x, y)+channel] - logGain[getChannelIndex(otherX, otherY)+channel]
			isAbrupt := step > maxSmoothStep || step < -maxSmoothStep
			if isAbrupt && !crossesFrameEdge(image.Pt(x, y), image.Pt(otherX, otherY), current) {
				mask[y][x] = true
				mask[otherY][otherX] = true
			}
		}
	}
	for y := range calibrate.ThumbnailRows {
		for x := range calibrate.ThumbnailColumns {
			markIfAbrupt(x, y, min(x+1, calibrate.ThumbnailColumns-1), y)
			markIfAbrupt(x, y, x, min(y+1, calibrate.ThumbnailRows-1))
			if mask[y][x] {
				count++
			}
		}
	}
	return mask, count
}

// removeComponent unmarks and returns the 8-connected component that contains start, which may be unmarked.
func (m *blockMask) removeComponent(start image.Point) (component []image.Point) {
	visit := func(block image.Point) {
		if block.In(viewBlocks) && m[block.Y][block.X] {
			m[block.Y][block.X] = false
			component = append(component, block)
		}
	}
	visit(start)
	for i := 0; i < len(component); i++ {
		for neighbour := range 9 {
			visit(component[i].Add(image.Pt(neighbour%3-1, neighbour/3-1)))
		}
	}
	return component
}

// removeIntrusions unmarks and yields the components that lead from the border of the visible part of thumbnail to
// area. It also unmarks the other components at that border.
func (m *blockMask) removeIntrusions(area image.Rectangle, thumbnail *calibrate.Thumbnail) iter.Seq[[]image.Point] {
	return func(yield func([]image.Point) bool) {
		for i := range calibrate.ThumbnailRows * calibrate.ThumbnailColumns {
			block := image.Pt(i%calibrate.ThumbnailColumns, i/calibrate.ThumbnailColumns)
			if !m[block.Y][block.X] || !isAtBorder(block, thumbnail) {
				continue
			}
			if component := m.removeComponent(block); slices.ContainsFunc(component, isIn(area)) && !yield(component) {
				return
			}
		}
	}
}

// getBlockCentre returns the centre of a block, in squares from the near left corner.
func getBlockCentre(block image.Point) game.BoardPoint {
	return viewToBoard(block.Mul(2).Add(image.Pt(1, 1)), 2*calibrate.BlocksPerSquare)
}

func isIn(area image.Rectangle) func(image.Point) bool {
	return func(block image.Point) bool { return block.In(area) }
}

// isAtBorder reports whether a block is next to the end of the view, or to the black fill beyond the frame's edge.
func isAtBorder(block image.Point, thumbnail *calibrate.Thumbnail) bool {
	for _, step := range [...]image.Point{{X: -1}, {X: 1}, {Y: -1}, {Y: 1}} {
		if neighbour := block.Add(step); !neighbour.In(viewBlocks) || isFill(neighbour, thumbnail) {
			return true
		}
	}
	return false
}

// crossesFrameEdge reports whether one of two adjacent blocks lies partly or wholly beyond the frame's edge, on the far
// side from the other. The fill there has no gain, so a soft shadow would seem to have an outline between them.
func crossesFrameEdge(first, second image.Point, thumbnail *calibrate.Thumbnail) bool {
	isCutOff := func(block, inner image.Point) bool {
		outer := block.Add(block.Sub(inner))
		return isFill(block, thumbnail) || (!block.In(playingAreaBlocks) && outer.In(viewBlocks) && isFill(outer, thumbnail))
	}
	return isCutOff(first, second) || isCutOff(second, first)
}

// isFill reports whether a block is wholly beyond the frame's edge.
func isFill(block image.Point, thumbnail *calibrate.Thumbnail) bool {
	return [3]byte(thumbnail[getChannelIndex(block.X, block.Y):]) == [3]byte{} && !block.In(playingAreaBlocks)
}

// measureDetail sums the differences in level between each of blocks and its right and lower neighbours.
// Only blocks in the margin count, where no piece adds detail, unless there are none.
func measureDetail(thumbnail *calibrate.Thumbnail, blocks []image.Point) (total float32) {
	if margin := slices.DeleteFunc(slices.Clone(blocks), isIn(playingAreaBlocks)); len(margin) > 0 {
		blocks = margin
	}
	for _, block := range blocks {
		index := getChannelIndex(block.X, block.Y)
		right := getChannelIndex(min(block.X+1, calibrate.ThumbnailColumns-1), block.Y)
		below := getChannelIndex(block.X, min(block.Y+1, calibrate.ThumbnailRows-1))
		for _, neighbour := range [...]int{right, below} {
			for channel := range 3 {
				step := logLevels[thumbnail[index+channel]] - logLevels[thumbnail[neighbour+channel]]
				total += max(step, -step)
			}
		}
	}
	return total
}
