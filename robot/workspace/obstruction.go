package workspace

import (
	"image"
	"slices"

	"boardwatch/calibrate"
	"boardwatch/game"
	"boardwatch/game/observation"
	"boardwatch/vision"
)

const (
	// minHiddenSampleCount hidden edge samples anywhere on the board are an obstruction, with no need for
	// a reference frame. Glare, marks and misplaced silhouettes hid at most 17 in recorded games.
	minHiddenSampleCount = 24
	// minNewHiddenSampleCount samples are enough if they were visible in the reference frame, and one
	// new outline joins them.
	minNewHiddenSampleCount = 7
	// minOpaquePatchCount patches within one new outline are enough if no shadow explains their change.
	// A square has 256 patches.
	minOpaquePatchCount = 20
)

// obstructionDetector finds objects that lie still on or beside the board. Its result has no timeout:
// it holds until the object has gone.
type obstructionDetector struct {
	isObstructed bool
	// evaluated is the observation that isObstructed is based on.
	evaluated *observation.Observation
	// reference is nil until a frame has been unobstructed, and after the board has moved far.
	reference *unobstructedFrame
}

// unobstructedFrame is what the last frame without an obstruction showed.
type unobstructedFrame struct {
	grid      calibrate.Grid
	thumbnail calibrate.Thumbnail
	pixels    []byte
	pieces    *silhouettes
	edges     *edgeStates
	occlusion vision.OcclusionMask
}

// update evaluates a frame that is otherwise clear.
func (d *obstructionDetector) update(input Input) {
	// The model runs whenever the view changes, so the same observation means the same view.
	if input.Observation == d.evaluated {
		return
	}
	d.evaluated = input.Observation
	if d.reference != nil && !isNearGrid(d.reference.grid, input.Board.Grid) {
		d.reference = nil
	}
	pieces := findSilhouettes(input)
	edges := measureEdges(input.Board.View, pieces)
	d.isObstructed = edges.countHidden() >= minHiddenSampleCount
	if !d.isObstructed && d.reference != nil {
		changed, _ := findChangedOutlines(input.Board.Thumbnail, &d.reference.thumbnail)
		d.isObstructed = d.reference.findsNewOccluder(&input.ModelOcclusion, &changed, pieces) ||
			d.reference.countNewHidden(edges, changed) >= minNewHiddenSampleCount ||
			d.reference.countOpaque(input.Board, pieces, changed) >= minOpaquePatchCount
	}
	if !d.isObstructed {
		var pixels []byte
		if d.reference != nil {
			pixels = d.reference.pixels[:0]
		}
		pixels = append(pixels, input.Board.View.Pix...)
		d.reference = &unobstructedFrame{
			grid:      input.Board.Grid,
			thumbnail: *input.Board.Thumbnail,
			pixels:    pixels,
			pieces:    pieces,
			edges:     edges,
			occlusion: input.ModelOcclusion,
		}
	}
}

// isNearGrid reports whether the views of two grids show nearly the same part of the table.
func isNearGrid(a, b calibrate.Grid) bool {
	const maxShiftSquares = 0.75
	for _, corner := range []calibrate.Point{{}, {X: 8, Y: 8}} {
		shifted := a.FromFrame(b.ToFrame(corner))
		if (game.BoardPoint{shifted.X, shifted.Y}).Distance(game.BoardPoint{corner.X, corner.Y}) > maxShiftSquares {
			return false
		}
	}
	return true
}

// countNewHidden returns the largest number of samples in one component of changed that were visible
// in f and are hidden in edges.
func (f *unobstructedFrame) countNewHidden(edges *edgeStates, changed blockMask) (largest int) {
	hiddenCounts := f.countNewHiddenByBlock(edges)
	for start := range hiddenCounts {
		count := 0
		for _, block := range changed.removeComponent(start) {
			count += hiddenCounts[block]
		}
		largest = max(largest, count)
	}
	return largest
}

// countNewHiddenByBlock counts the samples that were visible in f and are hidden in edges.
func (f *unobstructedFrame) countNewHiddenByBlock(edges *edgeStates) map[image.Point]int {
	hiddenCounts := map[image.Point]int{}
	for i, state := range edges {
		if state == edgeHidden && f.edges[i] == edgeVisible {
			hiddenCounts[edgeSamples[i].block]++
		}
	}
	return hiddenCounts
}

// countOpaque returns the largest number of patches in one component of changed that neither a piece
// nor a change of lighting explains.
func (f *unobstructedFrame) countOpaque(
	board calibrate.Snapshot, pieces *silhouettes, changed blockMask,
) (largest int) {
	// On bare squares the evidence must span two squares, since a deep shadow beside a piece may fill one.
	// Among pieces it must span three, since a piece that was only turned may change two.
	const maxPerBareSquare, maxPerOccupiedSquare = minOpaquePatchCount * 3 / 4, minOpaquePatchCount * 2 / 5
	// A larger component comes from a change of lighting, or from many pieces being adjusted.
	const maxIntruderBlockCount = 160
	comparison := surfaceComparison{
		current:   board.View.Pix,
		reference: f.pixels,
		squares:   map[image.Point]squareStatistics{},
	}
	movedPieces := pieces.findMoved(f.pieces)
	isBehindAnyPiece := func(point game.BoardPoint) bool { return pieces.mayHide(point) || f.pieces.mayHide(point) }
	touchesBorder := func(block image.Point) bool { return isAtBorder(block, board.Thumbnail) }
	for y := range changed {
		for x := range changed[y] {
			if !changed[y][x] {
				continue
			}
			component := changed.removeComponent(image.Pt(x, y))
			largest = max(largest, comparison.countOpaqueIn(component, isBehindAnyPiece, maxPerBareSquare))
			// An object that was in f and has gone uncovers pieces, which look opaque too, but leaves less detail.
			if len(component) <= maxIntruderBlockCount && slices.ContainsFunc(component, touchesBorder) &&
				measureDetail(board.Thumbnail, component) > measureDetail(&f.thumbnail, component) {
				largest = max(largest, comparison.countOpaqueIn(component, movedPieces.mayHide, maxPerOccupiedSquare))
			}
		}
	}
	return largest
}

// findsNewOccluder reports whether the model sees a hand or an arm that was not there in f, however
// long it has rested. The pixels must have changed too, and a tall piece must not explain it.
func (f *unobstructedFrame) findsNewOccluder(
	occlusion *vision.OcclusionMask, changed *blockMask, pieces *silhouettes,
) bool {
	const halfSquare = calibrate.BlocksPerSquare / 2
	for y := range changed {
		for x, hasChanged := range changed[y] {
			cell := image.Pt(x, y).Div(calibrate.BlocksPerSquare)
			if !hasChanged || !occlusion[cell.Y][cell.X] || f.hadOccluderNear(cell) {
				continue
			}
			centre := cell.Mul(calibrate.BlocksPerSquare).Add(image.Pt(halfSquare, halfSquare))
			if !pieces.contain(viewToBoard(centre, calibrate.BlocksPerSquare)) {
				return true
			}
		}
	}
	return false
}

// hadOccluderNear reports whether a cell or its neighbour held a static occluder, such as an arm's
// base, whose joints may come to rest in another pose.
func (f *unobstructedFrame) hadOccluderNear(cell image.Point) bool {
	for y := max(cell.Y-1, 0); y <= min(cell.Y+1, calibrate.ViewRows-1); y++ {
		for x := max(cell.X-1, 0); x <= min(cell.X+1, calibrate.ViewColumns-1); x++ {
			if f.occlusion[y][x] {
				return true
			}
		}
	}
	return false
}
