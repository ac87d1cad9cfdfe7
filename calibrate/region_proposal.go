package calibrate

import (
	"cmp"
	"image"
	"math"
	"slices"

	"gocv.io/x/gocv"
)

// maxSmallSquarePixels is the side of the largest squares for which regions are proposed.
const maxSmallSquarePixels = 32

// smallSaddleDetector has a ring that fits between the pieces of a small board. Clutter has many
// saddles, but few with its symmetry.
var smallSaddleDetector = saddleDetector{blurSigma: 0.9, radius: 3, minSymmetry: 0.55}

// proposeBoardRegions returns the regions of a frame that are most likely to hold a small board. They
// surround clusters of saddles that are linked as a board's corners are, which clutter seldom forms.
func proposeBoardRegions(frame gocv.Mat) (regions []image.Rectangle) {
	const maxLongSide, maxRegionCount, minClusterSize = 3840, 3, 2
	const clusterRadius, regionRadius = 2 * maxSmallSquarePixels, 6 * maxSmallSquarePixels
	size := getMatSize(frame)
	longSide := max(size.X, size.Y)
	reducedSize := size.Mul(min(longSide, maxLongSide)).Div(longSide)
	// A larger frame takes so much memory itself that its copies must be small.
	const maxFramePixelCount, largeFrameDivisor = 32_000_000, 4
	if size.X*size.Y > maxFramePixelCount {
		reducedSize = size.Div(largeFrameDivisor)
	}
	if min(reducedSize.X, reducedSize.Y) < minSidePixels {
		return nil
	}
	resized, scale := resizeMat(frame, reducedSize)
	defer closeMats(&resized)
	positions := findLinkedPositions(smallSaddleDetector.findSaddles(resized))
	for range maxRegionCount {
		centre, clusterSize := findLargestCluster(positions, clusterRadius)
		if clusterSize < minClusterSize {
			break
		}
		low := centre.subtract(newPoint(regionRadius, regionRadius)).scale(1 / scale.X)
		high := centre.add(newPoint(regionRadius, regionRadius)).scale(1 / scale.X)
		region := image.Rect(int(low.X), int(low.Y), int(high.X), int(high.Y))
		regions = append(regions, region.Intersect(image.Rectangle{Max: size}))
		positions = slices.DeleteFunc(positions, func(p Point) bool { return p.distanceTo(centre) < 2*clusterRadius })
	}
	return regions
}

// findLinkedPositions returns the positions of the strongest saddles that have a neighbour along each
// of their two edges. saddles must be sorted by strength.
func findLinkedPositions(saddles []saddle) (positions []Point) {
	const maxSaddleCount, maxPositionCount = 20000, 2000
	saddles = saddles[:min(len(saddles), maxSaddleCount)]
	byRow := slices.SortedStableFunc(slices.Values(saddles), func(a, b saddle) int {
		return cmp.Compare(a.position.Y, b.position.Y)
	})
	findRow := func(y float64) int {
		index, _ := slices.BinarySearchFunc(byRow, y, func(s saddle, y float64) int { return cmp.Compare(s.position.Y, y) })
		return index
	}
	for _, origin := range saddles {
		nearby := byRow[findRow(origin.position.Y-maxSmallSquarePixels):findRow(origin.position.Y+maxSmallSquarePixels)]
		if len(positions) < maxPositionCount && origin.hasNeighbour(nearby, origin.risingEdge) &&
			origin.hasNeighbour(nearby, origin.fallingEdge) {
			positions = append(positions, origin.position)
		}
	}
	return positions
}

// hasNeighbour reports whether one of others could be the next corner of a small board, in either
// direction along edge.
func (s saddle) hasNeighbour(others []saddle, edge Point) bool {
	const maxSine, maxStrengthRatio = 0.2, 2
	return slices.ContainsFunc(others, func(other saddle) bool {
		offset := other.position.subtract(s.position)
		distance := math.Abs(offset.dot(edge))
		return distance > ringRadius && distance < maxSmallSquarePixels && math.Abs(offset.cross(edge)) < maxSine*distance &&
			max(s.strength, other.strength) < maxStrengthRatio*min(s.strength, other.strength) &&
			other.hasEdges(s.fallingEdge, s.risingEdge)
	})
}

// findLargestCluster returns the centroid and the size of the largest set of positions within radius of one of them.
func findLargestCluster(positions []Point, radius float64) (centroid Point, size int) {
	for _, centre := range positions {
		var sum Point
		count := 0
		for _, position := range positions {
			if position.distanceTo(centre) < radius {
				sum = sum.add(position)
				count++
			}
		}
		if count > size {
			centroid = sum.scale(1 / float64(count))
			size = count
		}
	}
	return centroid, size
}
