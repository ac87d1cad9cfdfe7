package calibrate

import (
	"image"
	"iter"
	"slices"

	"boardwatch/camera"

	"gocv.io/x/gocv"
)

// searchPass is one attempt to find lattices in a resized region of a frame. No one size suits every
// board: corners are detected only if squares are at least a dozen pixels wide, and their edges at most a few.
type searchPass struct {
	region image.Rectangle
	size   image.Point
	mode   searchMode
}

type searchMode int

const (
	// fastSearch uses only the strongest corners, and seed squares with all four visible.
	fastSearch searchMode = iota
	fullSearch
	// foreshortenedSearch is fullSearch with findForeshortenedSaddles.
	foreshortenedSearch
	// darkLineSearch and lightLineSearch use the strongest corners after removeLines.
	darkLineSearch
	lightLineSearch
)

// passList is a list of distinct passes, the most likely to succeed first.
type passList []searchPass

// add appends a pass that resizes region to longSide pixels, unless it is a duplicate or too small.
func (l *passList) add(region image.Rectangle, longSide int, mode searchMode) {
	size := region.Size().Mul(longSide).Div(max(region.Dx(), region.Dy()))
	pass := searchPass{region: region, size: size, mode: mode}
	if min(size.X, size.Y) >= minSidePixels && !slices.Contains(*l, pass) {
		*l = append(*l, pass)
	}
}

// planBasicPasses returns the passes that find most boards.
func planBasicPasses(frame gocv.Mat) (passes passList) {
	bounds := image.Rectangle{Max: getMatSize(frame)}
	longSide := max(bounds.Dx(), bounds.Dy())
	passes.add(bounds, min(longSide, 800), fastSearch)
	passes.add(bounds, min(longSide, 450), fullSearch)           // a blurred or noisy board
	passes.add(bounds, min(longSide, 1000), foreshortenedSearch) // a low camera
	passes.add(bounds, min(longSide, 800), fullSearch)           // a crowded board, or one on a chequered cloth
	passes.add(bounds, min(2*longSide, 1600), fullSearch)        // a small board
	passes.add(bounds, min(longSide, 260), fullSearch)           // thin lines between the squares
	return passes
}

// planLinePasses returns the passes for a board with thick lines between its squares. Each size
// suits the lines that it makes about two pixels wide.
func planLinePasses(frame gocv.Mat) (passes passList) {
	bounds := image.Rectangle{Max: getMatSize(frame)}
	for _, longSide := range []int{320, 450, 225, 640, 900, 1280} {
		longSide = min(longSide, max(bounds.Dx(), bounds.Dy()))
		passes.add(bounds, longSide, darkLineSearch)
		passes.add(bounds, longSide, lightLineSearch)
	}
	return passes
}

// planMagnifiedPasses returns the passes for a small board in a cluttered frame.
func planMagnifiedPasses(frame gocv.Mat) (passes passList) {
	for _, region := range proposeBoardRegions(frame) {
		longSide := max(region.Dx(), region.Dy())
		passes.add(region, 2*longSide, fullSearch)
		passes.add(region, 3*longSide/2, fullSearch)
		passes.add(region, 3*longSide, foreshortenedSearch)
	}
	return passes
}

// findCandidates yields the best 8×8 squares of each of the largest lattices. It ignores the corners
// that lie on one of excluded.
func (p searchPass) findCandidates(frame gocv.Mat, excluded []Grid) iter.Seq[Grid] {
	const maxLatticeCount = 6
	return func(yield func(Grid) bool) {
		region := frame.Region(p.region)
		resized, scale := resizeMat(region, p.size)
		defer closeMats(&region, &resized)
		if p.mode == darkLineSearch || p.mode == lightLineSearch {
			removeLines(&resized, p.mode == darkLineSearch)
		}
		origin := toPoint(p.region.Min)
		lattices := p.findLattices(resized, func(candidate saddle) bool {
			inFrame := newResize(1/scale.X, 1/scale.Y).apply(candidate.position).add(origin)
			return slices.ContainsFunc(excluded, func(grid Grid) bool { return grid.contains(inFrame) })
		})
		if len(lattices) == 0 {
			return
		}
		colour := newColourImage(resized)
		defer colour.close()
		for _, candidate := range lattices[:min(len(lattices), maxLatticeCount)] {
			grid, ok := selectBoardSquares(colour, candidate)
			grid.toFrame = grid.toFrame.resizeImage(1/scale.X, 1/scale.Y)
			if origin != (Point{}) {
				// A lens is dropped, because it was centred on the region and not on the frame.
				grid.toFrame = projection{pinhole: grid.toFrame.pinhole.compose(newTranslation(origin))}
			}
			if ok && grid.isValid() && !yield(grid) {
				return
			}
		}
	}
}

func (p searchPass) findLattices(resized gocv.Mat, isExcluded func(saddle) bool) []lattice {
	detect := findSaddles
	maxSaddleCount := 2500
	minSeedCorners := 3
	switch p.mode {
	case fastSearch:
		maxSaddleCount = 400
		minSeedCorners = 4
	case foreshortenedSearch:
		detect = findForeshortenedSaddles
	case darkLineSearch, lightLineSearch:
		maxSaddleCount = 400
	}
	saddles := slices.DeleteFunc(detect(resized), isExcluded)
	return findLattices(saddles[:min(len(saddles), maxSaddleCount)], p.size, minSeedCorners)
}

// removeLines dilates a BGR image by a pixel if areDark, and otherwise erodes it. Each half of a line
// two pixels wide then takes the colour of the square beside it, so the squares meet at their corners.
func removeLines(bgr *gocv.Mat, areDark bool) {
	kernel := gocv.GetStructuringElement(gocv.MorphRect, image.Pt(3, 3))
	defer closeMats(&kernel)
	operation := gocv.MorphErode
	if areDark {
		operation = gocv.MorphDilate
	}
	camera.PanicOnError(gocv.MorphologyEx(*bgr, bgr, operation, kernel))
}
