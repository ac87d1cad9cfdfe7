package perception

import (
	"math"

	"boardwatch/calibrate"
	"boardwatch/game"
	"boardwatch/game/observation"
	"boardwatch/vision"
)

const (
	homeRankCount = 2
	armySize      = homeRankCount * game.BoardSize
	// The board model's sides are used if it gets at most maxSideErrors pieces of the start position wrong, and one army
	// is at least minBrightnessRatio times as bright as the other.
	maxSideErrors      = 2
	minBrightnessRatio = 1.5
)

// startEnds describes a board whose occupancy is that of a start position, with White's end at rank 1 of rotation.
type startEnds struct {
	rotation     int
	white, black []*vision.PieceColour
	// sideErrorCount is the number of pieces that the board model assigns to the other end's side.
	sideErrorCount int
}

// findStartRotation returns a rotation at which exactly the two home ranks at each end of output are occupied.
func findStartRotation(output *observation.Observation) (rotation int, found bool) {
	if len(output.OccludedSquares()) > 0 {
		return 0, false
	}
	start := game.StartPosition().Placement()
	for rotation := range cornerCount / 2 {
		found := true
		for square := range game.Square(game.SquareCount) {
			found = found && isOccupied(&output[square]) == (start[rotateSquare(square, rotation)] != game.Empty)
		}
		if found {
			return rotation, true
		}
	}
	return 0, false
}

// rotateSquare returns the board's square for a square of the grid.
func rotateSquare(square game.Square, rotation int) game.Square {
	return square.Centre().Rotate(rotation).NearestSquare()
}

func measureStartEnds(output *observation.Observation, colours *vision.PieceColours, rotation int) startEnds {
	ends := startEnds{rotation: rotation}
	start := game.StartPosition().Placement()
	for square := range game.Square(game.SquareCount) {
		side := start[rotateSquare(square, rotation)].Side()
		switch side {
		case game.NoSide:
			continue
		case game.White:
			ends.white = append(ends.white, colours[square])
		case game.Black:
			ends.black = append(ends.black, colours[square])
		}
		if probabilities := output[square].SideProbabilities(); probabilities[side] < probabilities[side.Opponent()] {
			ends.sideErrorCount++
		}
	}
	return ends
}

// reverse returns the same ends with White at the other.
func (e startEnds) reverse() startEnds {
	return startEnds{
		rotation:       (e.rotation + cornerCount/2) % cornerCount,
		white:          e.black,
		black:          e.white,
		sideErrorCount: 2*armySize - e.sideErrorCount,
	}
}

// isWhiteClearlyLighter reports whether the board model's rule for the sides holds.
func (e startEnds) isWhiteClearlyLighter() bool {
	logRatio := 0.0
	for i := range armySize {
		logRatio += (e.white[i].LogBrightness - e.black[i].LogBrightness) / armySize
	}
	return e.sideErrorCount <= maxSideErrors && logRatio > math.Log(minBrightnessRatio)
}

// learnSides updates the armies from the current view.
func (p *Perceiver) learnSides() {
	l := &p.learner
	armies, areSidesSwapped := p.sideLearner.update(l.exemplars.Armies, p.view, p.classifier.smallOutput, p.orientation)
	if armies != l.exemplars.Armies {
		l.exemplars.Armies = armies
		l.dirty = true
	}
	if !areSidesSwapped {
		return
	}
	p.log.Info("the army that was taken for Black has moved first, so it is White")
	// The wrong guess exchanged the kings and queens, which labelled the exemplars wrongly and looked like mirroring.
	l.exemplars.Clear()
	if p.orientation.source != sourceCorners {
		p.orientation.rotation %= game.Mirrored
	}
}

// sideLearner assigns pieces to sides by the colours of the two ends of the start position, for a chess set in which
// White is not clearly the lighter. Its squares are in grid order, not rotated.
type sideLearner struct {
	// whiteLogOdds is nil if the board model's sides apply to the current view.
	whiteLogOdds *[game.SquareCount]float64
	// boardModelSign is that of the armies.
	boardModelSign int
	// isOrientationCommanded means that the operator has named a1 since the last start position was seen.
	isOrientationCommanded bool
}

// update learns from a view and the board model's output for it, and returns the armies, which may be nil. armies are
// those of the previous view. areSidesSwapped means that the first move has shown them to be the wrong way round.
func (l *sideLearner) update(
	armies *vision.Armies, view *calibrate.View, output *observation.Observation, current orientation,
) (updated *vision.Armies, areSidesSwapped bool) {
	l.whiteLogOdds = nil
	rotation, isStart := findStartRotation(output)
	if armies == nil && !isStart {
		return nil, false
	}
	colours := vision.MeasurePieceColours(view, output)
	if isStart {
		armies = l.learnArmies(armies, measureStartEnds(output, colours, rotation), current)
	}
	if armies == nil {
		return nil, false
	}
	l.setArmies(armies, colours)
	mayBeSwapped := !armies.IsWhiteKnown && l.whiteLogOdds != nil
	if mayBeSwapped && hasBlackMovedFirst(current.apply(l.correctModelOutput(output))) {
		armies = armies.SwapSides()
		l.setArmies(armies, colours)
		return armies, true
	}
	return armies, false
}

func (l *sideLearner) setArmies(armies *vision.Armies, colours *vision.PieceColours) {
	l.whiteLogOdds = armies.ComputeWhiteLogOdds(colours)
	l.boardModelSign = armies.BoardModelSign
}

// learnArmies returns the armies at ends, or nil if the board model distinguishes them or their colours do not. Which
// is White follows from the operator's command, or else from previous, the configured corners or the board model.
func (l *sideLearner) learnArmies(previous *vision.Armies, ends startEnds, current orientation) *vision.Armies {
	if ends.sideErrorCount > armySize {
		ends = ends.reverse()
	}
	if ends.isWhiteClearlyLighter() {
		return nil
	}
	isWhiteKnown := false
	hasCornersAtEnd := current.source == sourceCorners && (current.rotation-ends.rotation)%2 == 0
	switch {
	case hasCornersAtEnd && (l.isOrientationCommanded || previous == nil):
		if current.rotation != ends.rotation {
			ends = ends.reverse()
		}
		isWhiteKnown = l.isOrientationCommanded
	case previous != nil && (previous.Separates(ends.white, ends.black) || previous.Separates(ends.black, ends.white)):
		return previous
	}
	l.isOrientationCommanded = false
	armies := vision.LearnArmies(ends.white, ends.black)
	if armies == nil {
		return nil
	}
	armies.IsWhiteKnown = isWhiteKnown
	if ends.sideErrorCount <= maxSideErrors {
		armies.BoardModelSign = 1
	} else if ends.reverse().sideErrorCount <= maxSideErrors {
		armies.BoardModelSign = -1
	}
	return armies
}

// hasBlackMovedFirst reports whether observed is the start position with one of Black's pieces moved to the middle.
func hasBlackMovedFirst(observed *observation.Observation) bool {
	if observed.HasNearbyOccluder() {
		return false
	}
	start := game.StartPosition().Placement()
	vacatedCount, arrivedCount := 0, 0
	for square, side := range GetOccupancy(observed) {
		switch startSide := start[square].Side(); {
		case side == startSide:
		case startSide == game.Black && side == game.NoSide:
			vacatedCount++
		case startSide == game.NoSide && side == game.Black:
			arrivedCount++
		default:
			return false
		}
	}
	return vacatedCount == 1 && arrivedCount == 1
}

// correctModelOutput returns the output of a board model with the sides of the last update.
func (l *sideLearner) correctModelOutput(output *observation.Observation) *observation.Observation {
	if l.whiteLogOdds == nil {
		return output
	}
	corrected := *output
	for square := range corrected {
		if observed := &corrected[square]; !observed.OutOfFrame {
			sides := observed.SideProbabilities()
			modelLogOdds := math.Log(sides[game.White] / sides[game.Black])
			assignSides(observed, float64(l.boardModelSign)*modelLogOdds+l.whiteLogOdds[square])
		}
	}
	return &corrected
}

// correctRescoredOutput undoes the effect of the board model's exemplars on the sides, if it cannot distinguish them.
func (l *sideLearner) correctRescoredOutput(output *observation.Observation) *observation.Observation {
	if l.boardModelSign != 0 {
		return output
	}
	return l.correctModelOutput(output)
}

// assignSides divides each piece type's probability between the sides.
func assignSides(observed *observation.SquareObservation, whiteLogOdds float64) {
	for white := game.Pawn; white <= game.King; white++ {
		black := game.Black.Piece(white)
		total := observed.Probability[white] + observed.Probability[black]
		observed.Probability[white] = total / (1 + math.Exp(-whiteLogOdds))
		observed.Probability[black] = total / (1 + math.Exp(whiteLogOdds))
	}
}
