package calibrate

import (
	"cmp"
	"image"
	"maps"
	"math"
	"slices"
)

// lattice is a chequered pattern of unknown extent. Where x+y is even, its saddles' rising edges lie along x.
type lattice struct {
	toImage projection
	// saddleIndexes maps each lattice point to the index of its saddle.
	saddleIndexes map[image.Point]int
}

// A board has 49 inner corners. A lattice with many more is a floor or a tablecloth.
const minLatticePoints, maxLatticePoints = 10, 81

// findLattices grows a lattice from each seed square that has at least minSeedCorners visible corners,
// and returns the largest first.
func findLattices(saddles []saddle, imageSize image.Point, minSeedCorners int) []lattice {
	const maxSeedCount, maxGrownCount = 150, 24
	// A second lattice through a saddle recovers from a poor seed. More would only repeat it.
	const maxUseCount = 2
	var lattices []lattice
	var seedCount, grownCount int
	useCounts := make([]int, len(saddles))
	for seed := range saddles {
		if useCounts[seed] >= maxUseCount {
			continue
		}
		seedCount++
		if seedCount > maxSeedCount || grownCount == maxGrownCount {
			break
		}
		candidate := findSeedSquare(saddles, seed)
		if candidate.countPoints() < minSeedCorners || !candidate.grow(saddles, imageSize) {
			continue
		}
		grownCount++
		if candidate.countPoints() > maxLatticePoints {
			for _, index := range candidate.saddleIndexes {
				useCounts[index] = maxUseCount
			}
			continue
		}
		if !candidate.isDuplicate(lattices, useCounts) {
			lattices = append(lattices, candidate)
		}
		for _, index := range candidate.saddleIndexes {
			useCounts[index]++
		}
	}
	slices.SortStableFunc(lattices, func(a, b lattice) int { return cmp.Compare(b.countPoints(), a.countPoints()) })
	return lattices
}

// isDuplicate reports whether one of others has the same size, and all the lattice's saddles are in use.
func (l *lattice) isDuplicate(others []lattice, useCounts []int) bool {
	for _, index := range l.saddleIndexes {
		if useCounts[index] == 0 {
			return false
		}
	}
	return slices.ContainsFunc(others, func(other lattice) bool { return other.countPoints() == l.countPoints() })
}

// findNeighbour returns the index of the nearest saddle in direction that could be the next on that
// edge of saddles[from], or -1.
func findNeighbour(saddles []saddle, from int, direction Point) int {
	const maxSine, minDistance = 0.25, 1.5 * ringRadius
	origin := saddles[from]
	nearest := -1
	nearestDistance := math.Inf(1)
	for i, candidate := range saddles {
		offset := candidate.position.subtract(origin.position)
		distance := offset.dot(direction)
		if distance > minDistance && distance < nearestDistance && math.Abs(offset.cross(direction)) < maxSine*distance &&
			candidate.hasEdges(origin.fallingEdge, origin.risingEdge) {
			nearest = i
			nearestDistance = distance
		}
	}
	return nearest
}

// findSeedSquare returns a square with saddles[seed] at a corner and all four corners visible. Failing
// that it returns the smallest with three, or else an empty lattice.
func findSeedSquare(saddles []saddle, seed int) (best lattice) {
	origin := saddles[seed]
	yNeighbours := [2]int{
		findNeighbour(saddles, seed, origin.fallingEdge),
		findNeighbour(saddles, seed, origin.fallingEdge.scale(-1)),
	}
	bestSize := math.Inf(1)
	for _, direction := range []Point{origin.risingEdge, origin.risingEdge.scale(-1)} {
		xNeighbour := findNeighbour(saddles, seed, direction)
		for _, yNeighbour := range yNeighbours {
			if xNeighbour < 0 || yNeighbour < 0 || xNeighbour == yNeighbour {
				continue
			}
			xAxis := saddles[xNeighbour].position.subtract(origin.position)
			yAxis := saddles[yNeighbour].position.subtract(origin.position)
			affine := homography{xAxis.X, yAxis.X, origin.position.X, xAxis.Y, yAxis.Y, origin.position.Y, 0, 0, 1}
			square := lattice{
				toImage:       projection{pinhole: affine},
				saddleIndexes: map[image.Point]int{{}: seed, stepX: xNeighbour, stepY: yNeighbour},
			}
			opposite := findNeighbour(saddles, xNeighbour, yAxis.normalize())
			if opposite >= 0 && opposite == findNeighbour(saddles, yNeighbour, xAxis.normalize()) {
				square.saddleIndexes[image.Pt(1, 1)] = opposite
				return square
			}
			if size := xAxis.length() + yAxis.length(); size < bestSize {
				best = square
				bestSize = size
			}
		}
	}
	return best
}

// grow adds the saddles that the projection predicts, and reports whether the result is large enough.
// It extends by one or two rings at a time, because a fit is accurate only near its points.
func (l *lattice) grow(saddles []saddle, imageSize image.Point) bool {
	const maxIterations, minIterations, minPointsToFit = 12, 3, 4
	for iteration := range maxIterations {
		if iteration > 0 || l.countPoints() >= minPointsToFit {
			l.toImage = l.toImage.optimizeWithOptionalLens(l.buildConstraints(saddles), imageSize)
		}
		previousCount := l.countPoints()
		ringCount := min(1+iteration/2, 2)
		l.saddleIndexes = l.matchSaddles(saddles, l.getBounds().Inset(-ringCount))
		hasConverged := iteration+1 >= minIterations && l.countPoints() <= previousCount
		if l.countPoints() < minPointsToFit || hasConverged {
			break
		}
	}
	return l.countPoints() >= minLatticePoints
}

func (l *lattice) buildConstraints(saddles []saddle) (constraints []lineConstraint) {
	points := l.getSortedPoints()
	// A floor has far more points than a fit needs.
	stride := 1 + len(points)/maxLatticePoints
	for i := 0; i < len(points); i += stride {
		onBoard := toPoint(points[i])
		position := saddles[l.saddleIndexes[points[i]]].position
		constraints = append(constraints,
			lineConstraint{onBoard: onBoard, point: position, normal: unitX},
			lineConstraint{onBoard: onBoard, point: position, normal: unitY})
	}
	return constraints
}

// matchSaddles returns, for each lattice point within bounds, the strongest saddle that the projection predicts.
func (l *lattice) matchSaddles(saddles []saddle, bounds image.Rectangle) map[image.Point]int {
	const toleranceSquares = 0.14
	matches := map[image.Point]int{}
	toLattice := l.toImage.pinhole.invert()
	for i, candidate := range saddles {
		exact := toLattice.apply(l.toImage.lens.undistort(candidate.position))
		point := image.Pt(int(math.Round(exact.X)), int(math.Round(exact.Y)))
		if !point.In(bounds) || !(exact.distanceTo(toPoint(point)) < toleranceSquares) { // or NaN
			continue
		}
		rising := l.toImage.apply(exact.add(Point{X: tangentStep})).subtract(candidate.position).normalize()
		falling := l.toImage.apply(exact.add(Point{Y: tangentStep})).subtract(candidate.position).normalize()
		if !isEven(point) {
			rising, falling = falling, rising
		}
		if _, isMatched := matches[point]; !isMatched && candidate.hasEdges(rising, falling) {
			matches[point] = i
		}
	}
	return matches
}

func (l *lattice) countPoints() int {
	return len(l.saddleIndexes)
}

// getSortedPoints returns the points in a fixed order, so that a replay gives bit-identical results.
func (l *lattice) getSortedPoints() []image.Point {
	return slices.SortedFunc(maps.Keys(l.saddleIndexes), func(a, b image.Point) int { return cmp.Or(a.X-b.X, a.Y-b.Y) })
}

func (l *lattice) getBounds() (bounds image.Rectangle) {
	for point := range l.saddleIndexes {
		bounds = bounds.Union(image.Rectangle{Min: point, Max: point.Add(image.Pt(1, 1))})
	}
	return bounds
}
