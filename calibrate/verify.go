package calibrate

import (
	"image"
	"math"
)

const (
	// maxDrift is the distance in squares by which a grid may be off the board and still be used.
	maxDrift = 0.04
	// The radii, in view pixels, within which each inner corner is searched for.
	verifyRadiusPixels = 4
	refineRadiusPixels = 9
)

// latticeFit is the result of comparing a grid with the inner corners in its view.
type latticeFit struct {
	// found means that the board's squares are approximately at the grid.
	found bool
	// drift is their distance from it in squares, and correction maps the grid onto them.
	drift      float64
	correction homography
}

func (f latticeFit) confirmsGrid() bool {
	return f.found && f.drift <= maxDrift
}

// fitLattice searches the view, which was rectified with grid, within radiusPixels of each inner corner.
func (v *View) fitLattice(grid Grid, radiusPixels int) latticeFit {
	const blurSigma = 1.2
	mat := v.asMat()
	defer closeMats(&mat)
	grey := newGreyImage(mat, blurSigma)
	defer grey.close()

	var best cornerFit
	for _, offsetPixels := range cornerSampleOffsets {
		search := cornerSearch{radiusPixels: radiusPixels, offsetPixels: offsetPixels}
		corners := locateInnerCorners(grey, v.getGridToView(), grid, search)
		if fit := fitCorners(corners); len(fit.inliers) > len(best.inliers) {
			best = fit
		}
		if len(best.inliers) > 0 && best.drift <= maxDrift {
			break
		}
	}
	if len(best.inliers) == 0 {
		return latticeFit{}
	}

	// The corners alone would match again after a shift by whole squares.
	colour := newColourImage(mat)
	defer colour.close()
	model := newSquareColourModel(colour, projection{pinhole: best.correction.compose(v.getGridToView())}, best.inliers)
	return latticeFit{
		found:      len(model.samples) > 0 && !model.isShiftedByWholeSquares(),
		drift:      best.drift,
		correction: best.correction,
	}
}

// cornerSampleOffsets are the distances in view pixels from a corner at which its squares are sampled.
// The first locates plain corners best. The others reach past lines between the squares.
var cornerSampleOffsets = [...]int{3, 4, 5}

// cornerSearch holds the parameters of locateCorner.
type cornerSearch struct{ radiusPixels, offsetPixels int }

// cornerFit is a homography through observed corners, with the fields of latticeFit.
type cornerFit struct {
	// inliers are the inner corners that fit. It is empty if too few do.
	inliers    []image.Point
	drift      float64
	correction homography
}

func fitCorners(corners []correspondence) cornerFit {
	const inlierTolerance = 0.05
	fit := cornerFit{correction: newTranslation(Point{})}
	if !areAligned(corners) {
		fitted, ok := fitHomography(corners, inlierTolerance)
		if !ok {
			return cornerFit{}
		}
		fit.correction = fitted
	}
	var sumOfSquares float64
	for _, corner := range corners {
		if corrected := fit.correction.apply(corner.from); corrected.distanceTo(corner.to) <= inlierTolerance {
			fit.inliers = append(fit.inliers, image.Pt(int(corner.from.X), int(corner.from.Y)))
			sumOfSquares += math.Pow(corrected.distanceTo(corner.from), 2)
		}
	}
	if len(fit.inliers) < minLatticePoints || 2*len(fit.inliers) < len(corners) {
		return cornerFit{}
	}
	fit.drift = math.Sqrt(sumOfSquares / float64(len(fit.inliers)))
	return fit
}

// areAligned reports whether most corners are well within maxDrift, which saves most frames a fit.
func areAligned(corners []correspondence) bool {
	const quantile, maxDistance = 0.75, 0.6 * maxDrift
	var distances []float64
	for _, corner := range corners {
		distances = append(distances, corner.from.distanceTo(corner.to))
	}
	return computeQuantile(distances, quantile) < maxDistance
}

// locateInnerCorners returns the expected and the observed grid coordinates of each visible inner corner.
func locateInnerCorners(view *greyImage, gridToView homography, grid Grid, search cornerSearch) []correspondence {
	const referenceQuantile, minRelativeStrength = 0.75, 0.3
	var corners []correspondence
	var strengths []float64
	viewToGrid := gridToView.invert()
	for i := range innerCornerCount {
		expected := toPoint(getInnerCorner(i))
		polarity := 1.0
		if grid.isNearLeftDark != (i%2 == 0) {
			polarity = -1
		}
		if pixel, strength, ok := view.locateCorner(gridToView.apply(expected), search, polarity); ok {
			corners = append(corners, correspondence{from: expected, to: viewToGrid.apply(pixel)})
			strengths = append(strengths, strength)
		}
	}
	minStrength := minRelativeStrength * computeQuantile(strengths, referenceQuantile)
	strongCorners := corners[:0]
	for i, corner := range corners {
		if strengths[i] >= minStrength {
			strongCorners = append(strongCorners, corner)
		}
	}
	return strongCorners
}

// locateCorner returns the subpixel position of the strongest chequer corner near centre.
// polarity is 1 if the squares at its top left and bottom right are light, and otherwise -1.
func (g *greyImage) locateCorner(
	centre Point, search cornerSearch, polarity float64,
) (pixel Point, strength float64, ok bool) {
	const noiseFloor, minStrength = 24, 0.02
	radius, offset := search.radiusPixels, search.offsetPixels
	// The response is highest where each diagonal is uniform and the two diagonals differ.
	computeResponse := func(x, y int) float64 {
		a, b := g.getLevel(x-offset, y-offset), g.getLevel(x+offset, y+offset)
		c, d := g.getLevel(x+offset, y-offset), g.getLevel(x-offset, y+offset)
		return polarity*(a+b-c-d) - math.Abs(a-b) - math.Abs(c-d)
	}
	left, top := int(centre.X)+1-radius, int(centre.Y)+1-radius
	x, y := left, top
	peak := math.Inf(-1)
	for row := top; row < top+2*radius; row++ {
		for column := left; column < left+2*radius; column++ {
			if response := computeResponse(column, row); response > peak {
				x, y = column, row
				peak = response
			}
		}
	}
	west, east := computeResponse(x-1, y), computeResponse(x+1, y)
	north, south := computeResponse(x, y-1), computeResponse(x, y+1)
	pixel = newPoint(float64(x)+interpolatePeak(west, peak, east), float64(y)+interpolatePeak(north, peak, south))
	strength = peak / (4*g.getLevel(x, y) + noiseFloor)
	return pixel, strength, strength > minStrength && peak >= max(west, east, north, south)
}
