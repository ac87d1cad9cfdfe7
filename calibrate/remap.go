package calibrate

import (
	"image"
	"math"
	"slices"
	"unsafe"

	"gocv.io/x/gocv"
)

// remapTable holds the position in a frame from which each of a view's pixels is sampled.
type remapTable struct {
	toFrame   projection
	frameSize image.Point

	// region is the part of the frame that the view shows. Interpolation does not average, so it is first
	// halved halvingCount times, to about the view's resolution. That also reduces noise.
	region       image.Rectangle
	halvingCount int
	// samplesPerPixel is the horizontal oversampling. From a low camera the near rank still has a much
	// higher resolution than the view.
	samplesPerPixel int
	// coordinates holds each sample's integer x and y in the halved region, and fractions the remainders.
	// They are in OpenCV's fixed-point format, to which it would otherwise convert them for every frame.
	coordinates, fractions []int16
}

// outsideCoordinate is far enough outside an image for bilinear interpolation to give the border colour.
const outsideCoordinate = -2

func (t *remapTable) rebuild(view *View, grid Grid, frameSize image.Point) {
	// Limits on the source pixels for each view pixel: over the whole board, and along the near rank.
	const maxMeanStride, maxNearStride = 1.75, 2
	const maxSamplesPerPixel = 4
	t.toFrame = grid.toFrame
	t.frameSize = frameSize
	corners := grid.GetCorners(0)
	viewSide := float64(8 * view.SquarePixels)
	meanSide := math.Sqrt(math.Abs(corners[2].subtract(corners[0]).cross(corners[3].subtract(corners[1]))) / 2)
	divisor := 1
	t.halvingCount = 0
	for meanSide/float64(divisor) > maxMeanStride*viewSide {
		divisor *= 2
		t.halvingCount++
	}
	nearStride := corners[0].distanceTo(corners[1]) / float64(divisor) / viewSide
	t.samplesPerPixel = min(1+int(nearStride/maxNearStride), maxSamplesPerPixel)
	t.region = computeViewBounds(grid).Inset(-2 * divisor).Intersect(image.Rectangle{Max: frameSize})
	t.region.Max = t.region.Max.Sub(image.Pt(t.region.Dx()%divisor, t.region.Dy()%divisor))

	scale := 1 / float64(divisor)
	sampleToGrid := newResize(1/float64(t.samplesPerPixel), 1).compose(view.getGridToView().invert())
	sampleToSource := grid.toFrame.transformBoard(sampleToGrid).
		translateImage(toPoint(t.region.Min).scale(-1)).
		resizeImage(scale, scale)
	t.fillSamples(sampleToSource, t.samplesPerPixel*view.Width, view.Height)
}

// fillSamples projects width×height samples. Those behind the camera fall outside the source.
func (t *remapTable) fillSamples(toSource projection, width, height int) {
	h := toSource.pinhole
	centreDepth := h.getDepth(newPoint(float64(width)/2, float64(height)/2))
	t.coordinates = slices.Grow(t.coordinates[:0], 2*width*height)
	t.fractions = slices.Grow(t.fractions[:0], width*height)
	for row := range height {
		y := float64(row)
		for column := range width {
			x := float64(column)
			source := newPoint(outsideCoordinate, outsideCoordinate)
			// This is h.apply, expanded so that the depth is computed once.
			if depth := h[6]*x + h[7]*y + h[8]; depth*centreDepth > 0 {
				source = toSource.lens.distort(newPoint(h[0]*x+h[1]*y+h[2], h[3]*x+h[4]*y+h[5]).scale(1 / depth))
			}
			t.appendSample(source)
		}
	}
}

func (t *remapTable) appendSample(source Point) {
	const fractionBits = 5
	const stepsPerPixel, fractionMask = 1 << fractionBits, 1<<fractionBits - 1
	toFixedPoint := func(coordinate float64) int {
		return int(math.Floor(stepsPerPixel*min(max(coordinate, outsideCoordinate), math.MaxInt16) + 0.5))
	}
	x, y := toFixedPoint(source.X), toFixedPoint(source.Y)
	t.coordinates = append(t.coordinates, int16(x>>fractionBits), int16(y>>fractionBits))
	t.fractions = append(t.fractions, int16((y&fractionMask)<<fractionBits|x&fractionMask))
}

// asMats returns matrices that alias the table. The caller closes them.
func (t *remapTable) asMats(rowCount int) (coordinates, fractions gocv.Mat) {
	alias := func(values []int16, matType gocv.MatType) gocv.Mat {
		bytes := unsafe.Slice((*byte)(unsafe.Pointer(&values[0])), 2*len(values))
		mat, _ := gocv.NewMatFromBytes(rowCount, len(t.fractions)/rowCount, matType, bytes) // fails only when empty
		return mat
	}
	return alias(t.coordinates, gocv.MatTypeCV16SC2), alias(t.fractions, gocv.MatTypeCV16UC1)
}

// computeViewBounds returns the bounding box of the part of a frame that the grid's view shows.
func computeViewBounds(grid Grid) (bounds image.Rectangle) {
	// Below this depth, relative to the board's centre, the margin reaches the camera's plane.
	const minRelativeDepth = 0.05
	centreDepth := grid.toFrame.pinhole.getDepth(boardCentre)
	// A lens curves the view's sides, so its four corners are not enough.
	for row := range ViewRows + 1 {
		for column := range ViewColumns + 1 {
			onBoard := newPoint(float64(column-ViewLeft), float64(8+ViewTop-row))
			if grid.toFrame.pinhole.getDepth(onBoard)/centreDepth < minRelativeDepth {
				return image.Rect(0, 0, maxCoordinate, maxCoordinate)
			}
			pixel := grid.ToFrame(onBoard)
			bounds = bounds.Union(image.Rect(int(pixel.X), int(pixel.Y), int(pixel.X)+1, int(pixel.Y)+1))
		}
	}
	return bounds
}
