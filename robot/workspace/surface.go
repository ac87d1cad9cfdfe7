package workspace

import (
	"image"
	"math"
	"slices"

	"boardwatch/calibrate"
	"boardwatch/game"
)

// An object that is too thin to hide much of an edge still changes the colour of the squares that it
// crosses. This file separates such changes from those that a change of lighting can cause.

const (
	// patchSide is the side, in view pixels, of the patches that getLogColour averages.
	patchSide = 2
	blockSide = calibrate.ViewSquarePixels / calibrate.BlocksPerSquare
	// maxShadowDepth is the largest fall in logarithmic brightness that a shadow causes: to a third.
	maxShadowDepth = 1.1
)

// logColour holds the logarithms of blue, green and red, so that a change of lighting is an offset.
type logColour [3]float32

func (c logColour) subtract(other logColour) logColour {
	return logColour{c[0] - other[0], c[1] - other[1], c[2] - other[2]}
}

func (c logColour) dot(other logColour) float32 {
	return c[0]*other[0] + c[1]*other[1] + c[2]*other[2]
}

func (c logColour) getBrightness() float32 {
	return (c[0] + c[1] + c[2]) / 3
}

// getMagnitude returns the largest absolute value of a channel.
func (c logColour) getMagnitude() float32 {
	return max(c[0], c[1], c[2], -c[0], -c[1], -c[2])
}

// getChroma returns the length of what remains of c without its brightness.
func (c logColour) getChroma() float32 {
	brightness := c.getBrightness()
	tint := c.subtract(logColour{brightness, brightness, brightness})
	return float32(math.Sqrt(float64(tint.dot(tint))))
}

// getLogColour returns the mean colour of the patch of a view's pixels whose top left pixel is corner.
func getLogColour(pixels []byte, corner image.Point) (colour logColour) {
	const stride = 3 * calibrate.ViewColumns * calibrate.ViewSquarePixels
	upper := pixels[corner.Y*stride+3*corner.X:]
	lower := upper[stride:]
	var sums [3]int
	for i := range sums {
		sums[i] = int(upper[i]) + int(upper[i+3]) + int(lower[i]) + int(lower[i+3])
	}
	// The weak channels of a saturated colour are mostly compression noise, so they are raised to a floor.
	floor := max(sums[0], sums[1], sums[2]) / 2
	for i, sum := range sums {
		colour[i] = logLevels[max(sum, floor)/(patchSide*patchSide)]
	}
	return colour
}

// computeMedian returns the median of each channel. colours must not be empty.
func computeMedian(colours []logColour) (median logColour) {
	values := make([]float32, len(colours))
	for channel := range median {
		for i, colour := range colours {
			values[i] = colour[channel]
		}
		slices.Sort(values)
		median[channel] = values[len(values)/2]
	}
	return median
}

// surfaceComparison compares the pixels of two views of the playing area.
type surfaceComparison struct {
	current, reference []byte
	// squares caches getSquareStatistics, by the view cell of the square.
	squares map[image.Point]squareStatistics
}

// squareStatistics holds the medians over one square.
type squareStatistics struct {
	// colour is the square's colour in the current view, and gain its change since the reference view.
	colour, gain logColour
}

func (c *surfaceComparison) getSquareStatistics(cell image.Point) squareStatistics {
	const samplesPerSide = 8
	const spacing = calibrate.ViewSquarePixels / samplesPerSide
	if statistics, found := c.squares[cell]; found {
		return statistics
	}
	var colours, gains [samplesPerSide * samplesPerSide]logColour
	for i := range colours {
		offset := image.Pt(i%samplesPerSide*spacing+1, i/samplesPerSide*spacing+1)
		pixel := cell.Mul(calibrate.ViewSquarePixels).Add(offset)
		colours[i] = getLogColour(c.current, pixel)
		gains[i] = colours[i].subtract(getLogColour(c.reference, pixel))
	}
	c.squares[cell] = squareStatistics{colour: computeMedian(colours[:]), gain: computeMedian(gains[:])}
	return c.squares[cell]
}

// countOpaqueIn sums countOpaquePatches over the blocks of the playing area whose centre is not masked.
// One square adds at most maxPerSquare.
func (c *surfaceComparison) countOpaqueIn(
	blocks []image.Point, isMasked func(game.BoardPoint) bool, maxPerSquare int,
) int {
	// Fewer patches in a block are noise.
	const minPerBlock = 3
	countsBySquare := map[image.Point]int{}
	for _, block := range blocks {
		if !block.In(playingAreaBlocks) || isMasked(getBlockCentre(block)) {
			continue
		}
		if count := c.countOpaquePatches(block); count >= minPerBlock {
			countsBySquare[block.Div(calibrate.BlocksPerSquare)] += count
		}
	}
	total := 0
	for _, count := range countsBySquare {
		total += min(count, maxPerSquare)
	}
	return total
}

// countOpaquePatches counts the patches of a block of the playing area whose change no shadow explains.
func (c *surfaceComparison) countOpaquePatches(block image.Point) (count int) {
	// Patches this near to the side of a square, in pixels, change with any error in the grid.
	const inset = 3
	cell := block.Div(calibrate.BlocksPerSquare)
	square := c.getSquareStatistics(cell)
	interior := image.Rect(0, 0, calibrate.ViewSquarePixels, calibrate.ViewSquarePixels).
		Add(cell.Mul(calibrate.ViewSquarePixels)).Inset(inset)
	for y := block.Y * blockSide; y < (block.Y+1)*blockSide; y += patchSide {
		for x := block.X * blockSide; x < (block.X+1)*blockSide; x += patchSide {
			pixel := image.Pt(x, y)
			if pixel.In(interior) && square.isOpaque(getLogColour(c.current, pixel), getLogColour(c.reference, pixel)) {
				count++
			}
		}
	}
	return count
}

// isOpaque reports whether a patch of the square has become another colour, darker than a shadow, or
// brighter than the square itself.
func (s squareStatistics) isOpaque(current, reference logColour) bool {
	const maxHighlight = 0.25
	change := current.subtract(reference)
	gain := change.subtract(s.gain)
	brightening := gain.getBrightness()
	contrast := current.subtract(s.colour)
	// A patch that now matches the rest of its square has only lost a shadow, or the square has gained one.
	isTinted := min(gain.getChroma(), contrast.getChroma()) > getMaxShadowChroma(brightening)
	isTooDark := max(brightening, contrast.getBrightness()) < -maxShadowDepth
	isTooBright := min(brightening, change.getBrightness(), contrast.getBrightness()) > maxHighlight
	return isTinted || isTooDark || isTooBright
}

// getMaxShadowChroma returns the largest change of chroma from a shadow that changes the brightness by brightening. A
// shadow is tinted if two lamps differ in colour, and the more so the deeper it is.
func getMaxShadowChroma(brightening float32) float32 {
	const maxChroma, maxChromaPerGain = 0.15, 0.3
	return maxChroma + maxChromaPerGain*max(brightening, -brightening)
}
