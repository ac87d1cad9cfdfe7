package workspace

import (
	"hash/maphash"
	"image"

	"boardwatch/calibrate"
	"boardwatch/camera"
)

// perspectiveMarginBlocks allows for the outward lean of an object over the edge of the board.
const perspectiveMarginBlocks = calibrate.BlocksPerSquare / 2

var viewHashSeed = maphash.MakeSeed()

// motionDetector detects motion and intrusion from the view's pixels alone, whatever the object looks like.
type motionDetector struct {
	grid calibrate.Grid
	// latest is the last frame, and lastMoving the last that showed motion.
	latest, lastMoving calibrate.Thumbnail
	// reference is the last frame with a clear workspace, or nil if there has been none on this grid.
	reference *calibrate.Thumbnail
	viewHash  uint64
	// changeCount counts the frames that differed from their predecessor in any pixel.
	changeCount uint64
	// intruding means that an outline that is not in reference leads from the view's border to over the board.
	intruding bool
}

// update processes a frame and reports whether it shows motion.
func (d *motionDetector) update(board calibrate.Snapshot, repeat camera.Similarity) (moving bool) {
	const minMovingBlockCount = 4
	if repeat == camera.NoiseOnly {
		d.changeCount++
	}
	if repeat != camera.Changed && board.Grid == d.grid {
		return false
	}
	if hash := maphash.Bytes(viewHashSeed, board.View.Pix); hash != d.viewHash {
		d.viewHash = hash
		d.changeCount++
	}
	d.latest = *board.Thumbnail
	if board.Grid != d.grid {
		d.grid = board.Grid
		d.reference = nil
		moving = true
	}
	if _, count := findChangedOutlines(&d.latest, &d.lastMoving); moving || count >= minMovingBlockCount {
		d.lastMoving = d.latest
		moving = true
	}
	d.intruding = false
	if d.reference != nil {
		changed, _ := findChangedOutlines(&d.latest, d.reference)
		for range changed.removeIntrusions(projectWorkspace(d.grid), &d.latest) {
			d.intruding = true
		}
	}
	return moving
}

// saveReference records that the workspace was clear in the last frame.
func (d *motionDetector) saveReference() {
	if d.reference == nil {
		d.reference = new(calibrate.Thumbnail)
	}
	*d.reference = d.latest
	d.intruding = false
}

// projectWorkspace returns the blocks in which an object over the playing area appears, up to the
// height at which pieces are carried.
func projectWorkspace(grid calibrate.Grid) image.Rectangle {
	const heightBlocks = 3 * calibrate.BlocksPerSquare
	parallax := grid.ParallaxPerUnitHeight(calibrate.Point{X: 4, Y: 4})
	shift := image.Pt(int(parallax.X*heightBlocks), int(-parallax.Y*heightBlocks))
	return playingAreaBlocks.Union(playingAreaBlocks.Add(shift)).Inset(-perspectiveMarginBlocks)
}
