// Package calibrate finds a chessboard in a frame, tracks it from frame to frame, and rectifies it.
// It uses geometry and the two colours of the squares, and no model.
package calibrate

import (
	"image"
	"math"
)

// Grid maps the 64 squares into a frame, without saying which corner is a1. Its x axis points right
// and its y axis away from the camera, and each runs from 0 to 8.
//
// An orientation names the corner that is a1: 0 is near left, 1 near right, 2 far right and 3 far left.
type Grid struct {
	toFrame        projection
	isNearLeftDark bool
}

const innerCornerCount = 7 * 7

var (
	// gridCorners is indexed by orientation.
	gridCorners = [4]Point{{}, {X: 8}, {X: 8, Y: 8}, {Y: 8}}
	boardCentre = Point{X: 4, Y: 4}
)

// getInnerCorner returns the inner corner with the given row-major index.
func getInnerCorner(index int) image.Point {
	return image.Pt(1+index%7, 1+index/7)
}

// fitGrid returns the grid whose near left corner is corners[0]. corners must be valid.
func fitGrid(corners Corners, distortion lens) Grid {
	var correspondences []correspondence
	for i, corner := range corners {
		correspondences = append(correspondences, correspondence{from: gridCorners[i], to: distortion.undistort(corner)})
	}
	pinhole, _ := fitHomography(correspondences, 0)
	return Grid{toFrame: projection{pinhole: pinhole, lens: distortion}, isNearLeftDark: true}
}

// ToFrame projects a point of the board's plane, which may be off the board, into the frame.
func (g Grid) ToFrame(onBoard Point) Point {
	return g.toFrame.apply(onBoard)
}

// FromFrame is the inverse of ToFrame.
func (g Grid) FromFrame(inFrame Point) Point {
	return g.toFrame.applyInverse(inFrame)
}

// GetCorners returns the grid's corners in the frame, with a1 at the given orientation.
func (g Grid) GetCorners(orientation int) (corners Corners) {
	for i := range corners {
		corners[i] = g.toFrame.apply(gridCorners[(i+orientation)%4])
	}
	return corners
}

// DistanceFrom returns the mean distance, in squares, from each of corners to the grid's nearest corner.
func (g Grid) DistanceFrom(corners Corners) (mean float64) {
	for _, corner := range corners {
		p := g.toFrame.applyInverse(corner)
		mean += math.Hypot(math.Abs(p.X-4)-4, math.Abs(p.Y-4)-4) / 4
	}
	return mean
}

// measureDrift returns the root mean square distance, in squares, between two grids' inner corners.
func (g Grid) measureDrift(other Grid) float64 {
	var sum float64
	for i := range innerCornerCount {
		corner := toPoint(getInnerCorner(i))
		offset := other.toFrame.applyInverse(g.ToFrame(corner)).subtract(corner)
		sum += offset.dot(offset)
	}
	return math.Sqrt(sum / innerCornerCount)
}

// contains reports whether a point of the frame is on the playing area.
func (g Grid) contains(inFrame Point) bool {
	offset := g.FromFrame(inFrame).subtract(boardCentre)
	return max(math.Abs(offset.X), math.Abs(offset.Y)) < 4
}

// measureFrameCoverage returns the playing area as a fraction of a frame's area.
func (g Grid) measureFrameCoverage(frameSize image.Point) float64 {
	corners := g.GetCorners(0)
	area := math.Abs(corners[2].subtract(corners[0]).cross(corners[3].subtract(corners[1]))) / 2
	return area / float64(frameSize.X*frameSize.Y)
}

func (g Grid) isValid() bool {
	return g.GetCorners(0).validate() == nil
}

// isMostlyInside reports whether a frame cuts off at most a corner of the board, and not a whole row.
func (g Grid) isMostlyInside(frameSize image.Point) bool {
	outsideCount := 0
	for i := range 64 {
		if g.ToFrame(newPoint(float64(i%8)+0.5, float64(i/8)+0.5)).isOutside(frameSize) {
			outsideCount++
		}
	}
	return outsideCount < 8
}

// shift returns the grid moved by whole squares.
func (g Grid) shift(offset image.Point) Grid {
	return Grid{
		toFrame:        g.toFrame.transformBoard(newTranslation(toPoint(offset))),
		isNearLeftDark: g.isNearLeftDark == isEven(offset),
	}
}

// rotate returns the same grid with the corner of the given orientation at near left.
func (g Grid) rotate(orientation int) Grid {
	quarterTurn := homography{0, -1, 8, 1, 0, 0, 0, 0, 1}
	for range orientation {
		g.toFrame = g.toFrame.transformBoard(quarterTurn)
		g.isNearLeftDark = !g.isNearLeftDark
	}
	return g
}

// findCameraSide returns the rotation that brings the side nearest to the camera to y = 0. Under an
// overhead camera no side is clearly nearest, and it selects the lowest in the frame.
func (g Grid) findCameraSide() int {
	const lownessWeight = 0.025
	bestSide := 0
	bestScore := math.Inf(-1)
	for side := range 4 {
		midpoint := gridCorners[side].add(gridCorners[(side+1)%4]).scale(0.5)
		nearness := 1 - g.toFrame.pinhole.getDepth(midpoint)/g.toFrame.pinhole.getDepth(boardCentre)
		lowness := g.toFrame.apply(midpoint).subtract(g.toFrame.apply(boardCentre)).normalize().Y
		if score := nearness + lownessWeight*lowness; score > bestScore {
			bestSide = side
			bestScore = score
		}
	}
	return bestSide
}

// IsA1Dark reports whether an orientation makes a1 a dark square, as the rules require.
func (g Grid) IsA1Dark(orientation int) bool {
	return g.isNearLeftDark == (orientation%2 == 0)
}

// InferOrientation returns the most likely orientation, and whether it is clearly the best.
// logLikelihood scores how well the pieces fit an orientation. A dark a1 adds only a moderate bonus,
// because players do set boards up sideways.
func (g Grid) InferOrientation(logLikelihood func(orientation int) float64) (orientation int, isCertain bool) {
	const darkA1Bonus, minMargin = 4.0, 3.0
	best := math.Inf(-1)
	runnerUp := math.Inf(-1)
	for candidate := range 4 {
		score := logLikelihood(candidate)
		if g.IsA1Dark(candidate) {
			score += darkA1Bonus
		}
		runnerUp = max(runnerUp, min(score, best))
		if score > best {
			orientation = candidate
			best = score
		}
	}
	return orientation, best-runnerUp >= minMargin
}

// ParallaxPerUnitHeight returns the offset on the board's plane from base to where the top of an
// object one square tall appears. It is computed from the local foreshortening, which needs no focal
// length and is accurate enough for a low camera. For a high camera it is an underestimate, but
// pieces then hide little.
func (g Grid) ParallaxPerUnitHeight(base Point) Point {
	pixel := g.ToFrame(base)
	right := g.ToFrame(base.add(Point{X: tangentStep})).subtract(pixel)
	away := g.ToFrame(base.add(Point{Y: tangentStep})).subtract(pixel)
	// The line of sight is the direction on the board that the image compresses most: the minor
	// eigenvector of the metric tensor.
	xx := right.dot(right)
	xy := right.dot(away)
	yy := away.dot(away)
	eigenvalueGap := math.Hypot(xx-yy, 2*xy)
	majorAxisAngle := math.Atan2(2*xy, xx-yy) / 2
	cotangent := math.Sqrt(2 * eigenvalueGap / (xx + yy - eigenvalueGap))
	return newPoint(-math.Sin(majorAxisAngle), math.Cos(majorAxisAngle)).scale(cotangent)
}
