package workspace

import (
	"image"
	"math"
	"slices"

	"boardwatch/calibrate"
	"boardwatch/game/observation"
)

// A new outline from the border of the view is often no object: it is a piece that has moved near the frame's edge,
// that piece's shadow, or a slight shift of the camera. This file separates those from outlines that may be an object.

const (
	// minIntrusionOpaqueCount patches of an outline that have changed as no shadow can are an object. A square has 256
	// patches.
	minIntrusionOpaqueCount = 24
	// minShadedPatchCount patches that are darker or brighter may be an object, unless they are a piece's shadow.
	minShadedPatchCount = 24
	// minIntrusionHiddenCount edge samples that an outline hides are an object.
	minIntrusionHiddenCount = 3
	// An outline of over maxLocalBlockCount blocks, a quarter of the playing area, is a change of lighting if the
	// exposure has changed too, unless it hides edges.
	maxLocalBlockCount = 256
)

// intrusionEvidence is what one outline shows outside the silhouettes of the pieces that have moved.
type intrusionEvidence struct {
	// A shadow could have changed the darker and the brighter patches, but not the opaque ones.
	darkerPatchCount, brighterPatchCount, opaquePatchCount int
	hiddenSampleCount                                      int
	// touchesArrival means that the outline includes the new location of a piece, and touchesDeparture an old one.
	touchesArrival, touchesDeparture bool
	// lacksMargin means that the outline ends where the frame shows no margin. A fingertip there looks like a piece.
	lacksMargin bool
}

// mayBeObject allows a shadow to appear only beside a piece that has arrived, and to vanish only where one has left.
func (e intrusionEvidence) mayBeObject() bool {
	shadedPatchCount := 0
	if !e.touchesArrival {
		shadedPatchCount += e.darkerPatchCount
	}
	if !e.touchesDeparture {
		shadedPatchCount += e.brighterPatchCount
	}
	return e.lacksMargin || shadedPatchCount >= minShadedPatchCount ||
		e.opaquePatchCount >= minIntrusionOpaqueCount || e.hiddenSampleCount >= minIntrusionHiddenCount
}

// intrusionClassifier decides whether moved pieces, their shadows and noise explain the intrusions. It caches the
// result for the last observation, because the model runs whenever the view changes.
type intrusionClassifier struct {
	evaluated   *observation.Observation
	isExplained bool
}

// explains reports whether reference, which may be nil, explains every intrusion in input.
func (c *intrusionClassifier) explains(input Input, reference *unobstructedFrame) bool {
	if input.Observation != c.evaluated {
		c.evaluated = input.Observation
		c.isExplained = reference != nil &&
			!slices.ContainsFunc(reference.measureIntrusions(input), intrusionEvidence.mayBeObject)
	}
	return c.isExplained
}

// measureIntrusions returns the evidence of each outline that is not in f and leads from the border of the view to the
// space over the board. If the model suspects an occluder, every outline at the border counts.
func (f *unobstructedFrame) measureIntrusions(input Input) []intrusionEvidence {
	board := input.Board
	pieces := findSilhouettes(input)
	destination := projectWorkspace(board.Grid)
	comparison := intrusionComparison{
		current:   board.View.Pix,
		reference: f.pixels,
		exposure:  measureExposureChange(board.View.Pix, f.pixels),
		arrived:   pieces.findAbsentFrom(f.pieces),
		departed:  f.pieces.findAbsentFrom(pieces),
		area:      destination.Inset(perspectiveMarginBlocks),
	}
	if input.Observation.HasNearbyOccluder() {
		destination = viewBlocks
		comparison.area = viewBlocks
	}
	hiddenCounts := f.countNewHiddenByBlock(measureEdges(board.View, pieces))
	changed, _ := findChangedOutlines(board.Thumbnail, &f.thumbnail)
	var evidence []intrusionEvidence
	for component := range changed.removeIntrusions(destination, board.Thumbnail) {
		var e intrusionEvidence
		for _, block := range component {
			e.hiddenSampleCount += hiddenCounts[block]
			e.lacksMargin = e.lacksMargin || (block.In(playingAreaBlocks) && isAtBorder(block, board.Thumbnail))
			if len(component) <= maxLocalBlockCount || !comparison.exposure.isLarge() {
				comparison.addBlock(&e, block)
			}
		}
		evidence = append(evidence, e)
	}
	return evidence
}

// intrusionComparison compares the pixels of two views, the margin included.
type intrusionComparison struct {
	current, reference []byte
	exposure           exposureChange
	arrived, departed  *silhouettes
	// area holds the blocks in which an object over the playing area appears.
	area image.Rectangle
}

func (c *intrusionComparison) addBlock(evidence *intrusionEvidence, block image.Point) {
	const minChange = 0.15
	isArrival := c.arrived.contain(getBlockCentre(block))
	isDeparture := c.departed.contain(getBlockCentre(block))
	evidence.touchesArrival = evidence.touchesArrival || isArrival
	evidence.touchesDeparture = evidence.touchesDeparture || isDeparture
	if isArrival || isDeparture || !block.In(c.area) {
		return
	}
	for y := block.Y * blockSide; y < (block.Y+1)*blockSide; y += patchSide {
		for x := block.X * blockSide; x < (block.X+1)*blockSide; x += patchSide {
			switch change, isTinted := c.measurePatch(image.Pt(x, y)); {
			case isTinted || math.Abs(float64(change.getBrightness())) > maxShadowDepth:
				evidence.opaquePatchCount++
			case change.getMagnitude() < minChange:
			case change.getBrightness() < 0:
				evidence.darkerPatchCount++
			default:
				evidence.brighterPatchCount++
			}
		}
	}
}

// measurePatch returns the least change of the patch at pixel from any patch of the reference within a pixel of it,
// which allows for a shaking camera. isTinted means that no shadow explains the change from any of them.
// Nothing changes at the frame's edge.
func (c *intrusionComparison) measurePatch(pixel image.Point) (least logColour, isTinted bool) {
	validCorners := image.Rect(0, 0, calibrate.ThumbnailColumns*blockSide-1, calibrate.ThumbnailRows*blockSide-1)
	current := getLogColour(c.current, pixel)
	leastMagnitude := float32(math.MaxFloat32)
	isTinted = true
	for neighbour := range 9 {
		shifted := pixel.Add(image.Pt(neighbour%3-1, neighbour/3-1))
		if !shifted.In(validCorners) {
			continue
		}
		reference := getLogColour(c.reference, shifted)
		if reference == fillColour {
			return logColour{}, false
		}
		change := current.subtract(reference).subtract(c.exposure.getGain(reference))
		isTinted = isTinted && change.getChroma() > getMaxShadowChroma(change.getBrightness())
		if magnitude := change.getMagnitude(); magnitude < leastMagnitude {
			least = change
			leastMagnitude = magnitude
		}
	}
	return least, isTinted
}
