package calibrate

import (
	"image"
	"math"

	"boardwatch/camera"

	"gocv.io/x/gocv"
)

// refineGrid moves grid onto the board, if that is within about a third of a square. view must be
// frame rectified with grid.
func refineGrid(frame camera.Frame, view *View, grid Grid) (refined Grid, found bool) {
	mat, err := frame.Mat()
	if err != nil {
		return grid, false
	}
	defer closeMats(&mat)
	// Corners have a larger capture range than edges, but a low camera may see too few of them.
	if fit := view.fitLattice(grid, refineRadiusPixels); fit.found {
		grid.toFrame = grid.toFrame.transformBoard(fit.correction)
		if !grid.isValid() {
			return grid, false
		}
		found = true
	}
	if refined, extent, ok := refineOnEdges(mat, grid); ok {
		return refined, !extent.isShifted
	}
	return grid, found
}

// refineOnEdges moves a grid that is within about a tenth of a square onto the edges between the
// squares, and estimates the lens. Visible edges are more numerous than visible corners, and extend
// further out. It fails if the squares are not there.
func refineOnEdges(frame gocv.Mat, grid Grid) (refined Grid, extent patternExtent, ok bool) {
	region, ok := newRegionOfInterest(frame, grid)
	if !ok {
		return grid, extent, false
	}
	defer region.image.close()
	return region.refineOnEdges(grid, getMatSize(frame))
}

// refineOnEdges is the function of that name, for a region that was created for grid.
func (r regionOfInterest) refineOnEdges(
	grid Grid, frameSize image.Point,
) (refined Grid, extent patternExtent, ok bool) {
	const maxIterations, minEdgesToChangeLens = 6, 60
	// Limits on an iteration's movement, in squares. A grid that still moves fits only part of the board.
	const convergedMovement, maxFinalMovement = 0.01, 0.04
	model := r.buildColourModel(grid)
	hasLines := false
	movement := math.Inf(1)
	for iteration := 0; iteration < maxIterations && movement > convergedMovement; iteration++ {
		hasLines = hasLines || model.hasLines()
		edges, areEnough := model.locateInnerEdges(grid.toFrame, hasLines)
		if !areEnough || model.isDark(image.Point{}) != grid.isNearLeftDark {
			return grid, extent, false
		}
		previous := grid
		if grid.toFrame.lens.barrel != 0 && len(edges) < minEdgesToChangeLens {
			grid.toFrame = grid.toFrame.optimizeGaussNewton(edges, frameSize, poseParameterCount)
		} else {
			grid.toFrame = grid.toFrame.optimizeWithOptionalLens(edges, frameSize)
		}
		if !grid.isValid() {
			return grid, extent, false
		}
		model = r.buildColourModel(grid)
		movement = previous.DistanceFrom(grid.GetCorners(0))
	}
	return grid, model.measureExtent(), movement < maxFinalMovement
}

// edgeObservation is a point of an inner edge, in squares, as a grid predicts it and as an image shows it.
type edgeObservation struct {
	predicted, observed Point
	// isEven is the parity of the square before the edge.
	isEven bool
}

// locateInnerEdges returns a constraint for each visible inner edge, and whether they determine a grid.
func (m squareColourModel) locateInnerEdges(
	toFrame projection, hasLines bool,
) (constraints []lineConstraint, areEnough bool) {
	const minCountPerDirection, captureSquares, capturePixels = 8, 0.1, 2.5
	depth := max(captureSquares, m.sampleDepth)
	measureFraction := edgeSampler.measureFirstSquareFraction
	if hasLines {
		depth = linedEdgeDepth
		measureFraction = edgeSampler.measureGradientCentroid
	}
	edgesByStep := map[image.Point][]edgeObservation{}
	for square, step := range iterateInnerEdges {
		sampler := m.newEdgeSampler(square, step, depth, capturePixels)
		if predicted, observed, ok := sampler.locateEdge(measureFraction); ok {
			edge := edgeObservation{predicted: predicted, observed: observed, isEven: isEven(square)}
			edgesByStep[step] = append(edgesByStep[step], edge)
		}
	}
	for _, step := range []image.Point{stepX, stepY} {
		if hasLines {
			removeLineBias(edgesByStep[step], step)
		}
		along := toPoint(step).swapAxes().scale(tangentStep)
		for _, edge := range edgesByStep[step] {
			pixel := toFrame.apply(edge.observed)
			tangent := toFrame.apply(edge.observed.add(along)).subtract(pixel).normalize()
			normal := newPoint(-tangent.Y, tangent.X)
			constraints = append(constraints, lineConstraint{onBoard: edge.predicted, point: pixel, normal: normal})
		}
	}
	return constraints, min(len(edgesByStep[stepX]), len(edgesByStep[stepY])) >= minCountPerDirection
}

// regionOfInterest is the part of a frame around a grid, reduced to the resolution that its edges need.
type regionOfInterest struct {
	image *colourImage
	// origin is the region's top left corner in the frame, and scale its resolution relative to the frame.
	origin Point
	scale  float64
}

// newRegionOfInterest fails if the grid is outside the frame. The caller closes the result's image.
func newRegionOfInterest(frame gocv.Mat, grid Grid) (regionOfInterest, bool) {
	// A higher resolution only adds noise, and makes edges too soft to distinguish from shadows.
	const maxSquarePixels, maxSquarePixelsIfDark, maxDarkLevel = 48, 36, 40
	bounds := computeViewBounds(grid).Intersect(image.Rectangle{Max: getMatSize(frame)})
	if min(bounds.Dx(), bounds.Dy()) < minSidePixels {
		return regionOfInterest{}, false
	}
	region := frame.Region(bounds)
	defer closeMats(&region)
	maxWidth := float64(maxSquarePixels)
	if estimateMeanLevel(region) < maxDarkLevel {
		maxWidth = maxSquarePixelsIfDark
	}
	squareWidth := grid.toFrame.measureNarrowestSquareWidth()
	scale := 1.0
	for squareWidth*scale > maxWidth && min(region.Cols(), region.Rows()) >= minSidePixels {
		halveMat(&region)
		scale /= 2
	}
	return regionOfInterest{image: newColourImage(region), origin: toPoint(bounds.Min), scale: scale}, true
}

func (r regionOfInterest) buildColourModel(grid Grid) squareColourModel {
	corners := make([]image.Point, innerCornerCount)
	for i := range corners {
		corners[i] = getInnerCorner(i)
	}
	return newSquareColourModel(r.image, r.getProjection(grid), corners)
}

// getProjection returns the projection from grid's squares to the region's image.
func (r regionOfInterest) getProjection(grid Grid) projection {
	return grid.toFrame.translateImage(r.origin.scale(-1)).resizeImage(r.scale, r.scale)
}
