package calibrate

import "math"

// projection maps the board's plane, in squares, to an image, in pixels.
type projection struct {
	pinhole homography
	lens    lens
}

// tangentStep is the distance, in squares, over which a projected direction is measured.
const tangentStep = 0.1

func (p projection) apply(onBoard Point) Point {
	return p.lens.distort(p.pinhole.apply(onBoard))
}

func (p projection) applyInverse(inImage Point) Point {
	return p.pinhole.invert().apply(p.lens.undistort(inImage))
}

// transformBoard returns the projection that applies h to the board's plane first.
func (p projection) transformBoard(h homography) projection {
	return projection{pinhole: h.compose(p.pinhole), lens: p.lens}
}

// resizeImage returns the projection into a resized copy of the image. The factors must be nearly equal.
func (p projection) resizeImage(scaleX, scaleY float64) projection {
	resize := newResize(scaleX, scaleY)
	p.pinhole = p.pinhole.compose(resize)
	if p.lens.barrel != 0 {
		p.lens.centre = resize.apply(p.lens.centre)
		p.lens.barrel /= scaleX * scaleY
	}
	return p
}

// translateImage returns the projection into an image whose contents have moved by offset.
func (p projection) translateImage(offset Point) projection {
	p.pinhole = p.pinhole.compose(newTranslation(offset))
	p.lens.centre = p.lens.centre.add(offset)
	return p
}

// measureSquareWidth returns the width in pixels of a square, perpendicular to its edge through
// onBoard. across is the unit vector on the board that crosses that edge.
func (p projection) measureSquareWidth(onBoard, across Point) float64 {
	pixel := p.apply(onBoard)
	edge := p.apply(onBoard.add(across.swapAxes().scale(0.5))).subtract(pixel).normalize()
	return 2 * math.Abs(p.apply(onBoard.add(across.scale(0.5))).subtract(pixel).cross(edge))
}

// measureNarrowestSquareWidth returns the smaller width in pixels of a square at the board's centre.
func (p projection) measureNarrowestSquareWidth() float64 {
	return min(p.measureSquareWidth(boardCentre, unitX), p.measureSquareWidth(boardCentre, unitY))
}

// findEdgeNormal returns the vector on the board that crosses the edge through onBoard by one square
// and is perpendicular to it in the image. Its component along the edge is limited to maxSkew squares.
func (p projection) findEdgeNormal(onBoard, across Point, maxSkew float64) Point {
	along := across.swapAxes()
	pixel := p.apply(onBoard)
	alongInImage := p.apply(onBoard.add(along.scale(tangentStep))).subtract(pixel)
	acrossInImage := p.apply(onBoard.add(across.scale(tangentStep))).subtract(pixel)
	skew := acrossInImage.dot(alongInImage) / alongInImage.dot(alongInImage)
	return across.subtract(along.scale(max(-maxSkew, min(maxSkew, skew))))
}
