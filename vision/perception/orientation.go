package perception

import (
	"boardwatch/calibrate"
	"boardwatch/game"
	"boardwatch/game/observation"
)

const (
	cornerCount = 4
	// maxFittingCost is the highest mismatch cost, in nats, at which an orientation fits the game.
	maxFittingCost = 20
	// minCostRatio is the factor by which another orientation must lower the cost to replace a known one.
	minCostRatio = 3
	// The log odds of a mirrored set-up above which, and below which, it is decided. They are not symmetric, because
	// the board model expects kings on the e-file.
	mirroredLogOdds   = 6.0
	unmirroredLogOdds = -9.0
)

// orientationSource is the evidence for an orientation, from the weakest to the strongest.
type orientationSource int

const (
	sourceNone orientationSource = iota
	// sourcePieces means that an unoccluded frame fitted the game or a start position.
	sourcePieces
	// sourceGame means that the tracker has matched a frame to the game's position.
	sourceGame
	// sourceCorners means that corners were configured or set by command.
	sourceCorners
)

// orientation is the location of a1 on the grid.
type orientation struct {
	// rotation counts quarter turns, with game.Mirrored added for a mirrored image.
	rotation int
	source   orientationSource
	// isMirroringDecided means that the kings and queens of the last set-up left no doubt about the mirroring.
	isMirroringDecided bool
}

// reset takes the rotation from corners. If corners is nil the last rotation remains, as a guess.
func (o *orientation) reset(corners *calibrate.Corners) {
	o.source = sourceNone
	if corners != nil {
		_, o.rotation = calibrate.NewGridFromCorners(*corners)
		o.source = sourceCorners
	}
}

func (o *orientation) isMirrored() bool { return o.rotation >= game.Mirrored }

func (o *orientation) apply(unrotated *observation.Observation) *observation.Observation {
	return unrotated.Rotate(o.rotation)
}

// getRotation returns the rotation that puts a1 at a corner of the grid and preserves the mirroring.
func (o *orientation) getRotation(a1Corner int) int {
	if o.isMirrored() {
		return game.Mirrored + (a1Corner+cornerCount-1)%cornerCount
	}
	return a1Corner
}

// update chooses the rotation that fits the game best. A known rotation changes only on strong evidence that the board
// has been turned or that the players have changed sides.
func (o *orientation) update(unrotated *observation.Observation, grid calibrate.Grid, hints Hints) {
	computeCost := func(rotation int) float64 { return hints.ComputeMismatchCost(unrotated.Rotate(rotation)) }
	isTentative := o.source < sourceGame
	cost := computeCost(o.rotation)
	if isTentative || cost > maxFittingCost {
		a1Corner, _ := grid.InferOrientation(func(corner int) float64 { return -computeCost(o.getRotation(corner)) })
		bestRotation := o.getRotation(a1Corner)
		bestCost := computeCost(bestRotation)
		if isTentative || bestCost < cost/minCostRatio {
			o.rotation = bestRotation
			cost = bestCost
		}
	}
	if cost <= maxFittingCost && len(unrotated.OccludedSquares()) == 0 {
		o.source = max(o.source, sourcePieces)
	}
	if isTentative && hints.AcceptsGameInProgress && cost > maxFittingCost {
		a1Corner, _ := grid.InferOrientation(func(corner int) float64 {
			return unrotated.Rotate(o.getRotation(corner)).GameLogOdds()
		})
		o.rotation = o.getRotation(a1Corner)
	}
}

// detectMirroring reverses the files if that both makes a1 dark and puts the kings of the standard start position on
// the e-file. That corrects for a mirroring camera, and for players who set the board sideways and then put each queen
// on her own colour. It does nothing if corners were given.
func (o *orientation) detectMirroring(unrotated *observation.Observation, grid calibrate.Grid) {
	if o.source == sourceCorners {
		return
	}
	o.rotation %= game.Mirrored
	logOdds := o.apply(unrotated).ComputeMirroredLogOdds()
	o.isMirroringDecided = logOdds > mirroredLogOdds || logOdds < unmirroredLogOdds
	if !grid.IsA1Dark(o.rotation) && logOdds > 0 {
		o.rotation += game.Mirrored
	}
}

// MayBeMirrored reports whether the files may be reversed: a1 is light in the image as captured, no corners were given,
// and the last set-up did not clearly show which pieces are the kings.
func (p *Perceiver) MayBeMirrored() bool {
	o := &p.orientation
	return o.source != sourceCorners && !o.isMirroringDecided && !p.getGrid().IsA1Dark(o.rotation%game.Mirrored)
}

// ReverseMirroring swaps the a-file and the h-file, in the last observation too. Call it when a move has shown that
// the mirroring was wrong.
func (p *Perceiver) ReverseMirroring() {
	p.orientation.rotation ^= game.Mirrored
	p.orientation.isMirroringDecided = true
	p.observation = p.observation.Rotate(game.Mirrored)
}

// ConfirmOrientation records that the last observation matched the game's position.
func (p *Perceiver) ConfirmOrientation() {
	p.orientation.source = max(p.orientation.source, sourceGame)
}

// IsMirrored reports whether the image is read as mirrored.
func (p *Perceiver) IsMirrored() bool { return p.orientation.isMirrored() }

// LogOrientationWarning logs a warning if the image is, or may be, mirrored. Call it when a set-up starts a game.
func (p *Perceiver) LogOrientationWarning() {
	if p.orientation.isMirrored() {
		p.log.Warn("the board looks mirrored, so the files are named from the kings, which stand on the e-file; " +
			"if the camera mirrors its image, turn that off")
	} else if p.orientation.source != sourceCorners && !p.getGrid().IsA1Dark(p.orientation.rotation) {
		p.log.Warn("a1 is a light square. That is harmless if the board is sideways; if the camera mirrors its image, " +
			"turn that off, or give the corners")
	}
}
