package calibrate

import (
	"errors"
	"image"

	"boardwatch/camera"

	"gocv.io/x/gocv"
)

// ErrNoBoard means that no 8×8 board was detected.
var ErrNoBoard = errors.New(
	"no chessboard in view: bring all 64 squares into the frame, in focus and lit, or give the corners")

// FindBoard searches a frame for a board, with or without pieces on it. The grid has the camera's side at y = 0.
// It returns a 2-D diagram only if it finds no real board.
func FindBoard(frame camera.Frame) (Grid, error) {
	return findBoard(frame, true)
}

// findBoard is FindBoard. Unless isExhaustive, it stops after the basic passes if they find nothing.
func findBoard(frame camera.Frame, isExhaustive bool) (Grid, error) {
	mat, err := frame.Mat()
	if err != nil {
		return Grid{}, err
	}
	defer closeMats(&mat)
	search := boardSearch{frame: mat}
	isDone := search.runPasses(planBasicPasses(mat))
	if !isDone && (isExhaustive || len(search.boards) > 0) && !search.runPasses(planLinePasses(mat)) {
		search.runPasses(planMagnifiedPasses(mat))
	}
	if len(search.boards) == 0 {
		return Grid{}, ErrNoBoard
	}
	return search.best.grid.rotate(search.best.grid.findCameraSide()), nil
}

// boardSearch collects the boards in a frame until one is clearly not a diagram.
type boardSearch struct {
	frame  gocv.Mat
	boards []Grid
	// best is the board that is least like a diagram.
	best detection
}

// detection is a refined candidate.
type detection struct {
	grid   Grid
	extent patternExtent
	// asymmetry is the result of measureGlyphAsymmetry, if extent is that of a whole board.
	asymmetry float64
}

// runPasses reports whether the search is complete.
func (s *boardSearch) runPasses(passes passList) bool {
	// A board that covers more than maxSharedCoverage of the frame leaves no room for another.
	const maxBoardCount, maxSharedCoverage = 8, 0.7
	for len(passes) > 0 {
		board, found := s.findNewBoard(passes[0])
		if !found {
			passes = passes[1:]
			continue
		}
		if len(s.boards) == 0 || board.asymmetry > s.best.asymmetry {
			s.best = board
		}
		s.boards = append(s.boards, board.grid)
		if board.asymmetry > maxDiagramAsymmetry || len(s.boards) == maxBoardCount ||
			board.grid.measureFrameCoverage(getMatSize(s.frame)) > maxSharedCoverage {
			return true
		}
	}
	return false
}

// findNewBoard returns the first board of a pass, ignoring the corners of those already found.
func (s *boardSearch) findNewBoard(pass searchPass) (detection, bool) {
	for candidate := range pass.findCandidates(s.frame, s.boards) {
		if board, ok := verifyCandidate(s.frame, candidate); ok {
			return board, true
		}
	}
	return detection{}, false
}

// verifyCandidate refines a candidate and checks that it is a whole board. Its resolution does not depend
// on the search pass, so that more passes do not give a wrong grid more chances to be accepted.
func verifyCandidate(frame gocv.Mat, candidate Grid) (detection, bool) {
	board, ok := refineCandidate(frame, candidate)
	if !ok {
		return board, false
	}
	if shift := board.extent.findBetterShift(); shift != (image.Point{}) {
		board, ok = refineCandidate(frame, board.grid.shift(shift))
	}
	return board, ok && board.extent.isWholeBoard() && board.grid.isMostlyInside(getMatSize(frame))
}

// refineCandidate is refineOnEdges, followed by the diagram test on the same region.
func refineCandidate(frame gocv.Mat, candidate Grid) (board detection, ok bool) {
	region, ok := newRegionOfInterest(frame, candidate)
	if !ok {
		return board, false
	}
	defer region.image.close()
	board.grid, board.extent, ok = region.refineOnEdges(candidate, getMatSize(frame))
	if ok && board.extent.isWholeBoard() {
		board.asymmetry = region.measureGlyphAsymmetry(board.grid)
	}
	return board, ok
}

// selectBoardSquares selects 8×8 squares of a lattice. It fails if the lattice is a chance pattern of corners.
func selectBoardSquares(source *colourImage, candidate lattice) (Grid, bool) {
	const minMatchingEdges = 6
	points := candidate.getSortedPoints()
	model := newSquareColourModel(source, candidate.toImage, points)
	var sum image.Point
	for _, point := range points {
		sum = sum.Add(point)
	}
	origin := model.findBestWindow(sum.Div(len(points)))
	grid := Grid{toFrame: candidate.toImage, isNearLeftDark: model.isDark(image.Point{})}.shift(origin)
	// A grid's corners run anticlockwise when seen from above, but a lattice may have either handedness.
	corners := grid.GetCorners(0)
	if corners[1].subtract(corners[0]).cross(corners[3].subtract(corners[0])) > 0 {
		transpose := homography{0, 1, 0, 1, 0, 0, 0, 0, 1}
		grid.toFrame = grid.toFrame.transformBoard(transpose)
	}
	return grid, model.measureInnerEdges(origin).matching >= minMatchingEdges
}
