package calibrate

import (
	"image"
	"math"
	"slices"
)

// outwardSteps lead off the board at each side. Side i is opposite side i^1.
var outwardSteps = [4]image.Point{{Y: -1}, {Y: 1}, {X: -1}, {X: 1}}

func swapAxes(p image.Point) image.Point {
	return image.Pt(p.Y, p.X)
}

// iterateInnerEdges yields each of the 112 edges between a board's squares.
func iterateInnerEdges(yield func(square, step image.Point) bool) {
	for i := range 7 * 8 {
		square := image.Pt(i%7, i/7)
		if !yield(square, stepX) || !yield(swapAxes(square), stepY) {
			return
		}
	}
}

// measureInnerEdges sums the evidence for the inner edges of the 8×8 squares that start at origin.
func (m squareColourModel) measureInnerEdges(origin image.Point) (sum edgeEvidence) {
	for square, step := range iterateInnerEdges {
		evidence := m.measureEdge(origin.Add(square), step)
		sum.matching += evidence.matching
		sum.reversed += evidence.reversed
	}
	return sum
}

// scoreRow sums the net scores of the edges between the eight squares that start at first.
func (m squareColourModel) scoreRow(first, along image.Point) (score float64) {
	for i := range 7 {
		score += m.measureEdge(first.Add(along.Mul(i)), along).getNetScore()
	}
	return score
}

// scoreBorderRow scores the row that is rowsBeyond rows outside the grid's last at a side. The edges to
// the next row inwards count too. A plain border matches half of those, so they count only as much as
// the weaker square colour gives, and at most twice the row's own score.
func (m squareColourModel) scoreBorderRow(side, rowsBeyond int) float64 {
	const minScore = 0.02
	outward := outwardSteps[side]
	first := image.Pt(max(7*outward.X, 0), max(7*outward.Y, 0)).Add(outward.Mul(rowsBeyond))
	along := image.Pt(outward.Y*outward.Y, outward.X*outward.X)
	rowScore := m.scoreRow(first, along)
	if rowScore < minScore {
		return rowScore
	}
	if outward.X+outward.Y > 0 { // an edge is identified by the square before it
		first = first.Sub(outward)
	}
	var scoreByColour [2]float64
	for i := range 8 {
		scoreByColour[i%2] += m.measureEdge(first.Add(along.Mul(i)), swapAxes(along)).getNetScore()
	}
	return rowScore + max(0, min(scoreByColour[0], scoreByColour[1], 2*rowScore))
}

// isShiftedByWholeSquares reports whether the pattern continues beyond one side and is missing at the
// opposite side. A hand can only remove the pattern.
func (m squareColourModel) isShiftedByWholeSquares() bool {
	const minScore = 0.15
	for side := range outwardSteps {
		outside := m.scoreBorderRow(side, 1)
		if outside > minScore && outside > minScore+2*m.scoreBorderRow(side^1, 0) {
			return true
		}
	}
	return false
}

// findBestWindow returns the origin of the 8×8 squares near centre that score highest.
func (m squareColourModel) findBestWindow(centre image.Point) image.Point {
	const maxShift = 3
	origin := centre.Sub(image.Pt(4, 4))
	for _, along := range []image.Point{stepX, stepY, stepX} {
		across := swapAxes(along)
		first := origin.Sub(across.Mul(maxShift))
		origin = first
		var gain, bestGain float64
		for shift := range 2 * maxShift {
			droppedRow := first.Add(across.Mul(shift))
			gain += m.scoreRow(droppedRow.Add(across.Mul(8)), along) - m.scoreRow(droppedRow, along)
			if gain > bestGain {
				origin = droppedRow.Add(across)
				bestGain = gain
			}
		}
	}
	return origin
}

// patternExtent is the evidence that a grid covers a whole board and not part of a larger pattern.
type patternExtent struct {
	// insideScores and outsideScores are, for each side, those of the grid's last row and of the next.
	insideScores, outsideScores [4]float64
	isShifted                   bool
	innerEdges                  edgeEvidence
	// strongEdgeCount counts the inner edges that match over much of their length.
	strongEdgeCount int
	// reversedTotal sums the evidence with reversed polarity, on the board and beside it.
	reversedTotal float64
}

func (m squareColourModel) measureExtent() patternExtent {
	const minStrongScore = 0.4
	extent := patternExtent{isShifted: m.isShiftedByWholeSquares(), innerEdges: m.measureInnerEdges(image.Point{})}
	for square, step := range iterateInnerEdges {
		if m.measureEdge(square, step).getNetScore() > minStrongScore {
			extent.strongEdgeCount++
		}
	}
	extent.reversedTotal = extent.innerEdges.reversed
	for side := range outwardSteps {
		extent.insideScores[side] = m.scoreBorderRow(side, 0)
		extent.outsideScores[side] = m.scoreBorderRow(side, 1)
		extent.reversedTotal += max(-extent.outsideScores[side], 0)
	}
	return extent
}

// getFalsePositiveBaseline returns the row score that pieces and shadows could produce in this image.
// They produce both polarities equally often, and the reversed one can be measured.
func (e patternExtent) getFalsePositiveBaseline() float64 {
	const floor, slope = 0.04, 0.3
	return floor + slope*math.Sqrt(e.reversedTotal)
}

// findBetterShift returns the step to neighbouring 8×8 squares that score higher, or zero.
func (e patternExtent) findBetterShift() (shift image.Point) {
	for side, outward := range outwardSteps {
		if e.outsideScores[side] > max(e.insideScores[side^1], e.getFalsePositiveBaseline()) {
			shift = shift.Add(outward)
		}
	}
	return shift
}

// isWholeBoard reports whether the pattern reaches every side and ends there.
func (e patternExtent) isWholeBoard() bool {
	const minStrongRowScore, minStrongSideCount, oppositeSideWeight = 1, 2, 3
	// A lattice that skips tiles of a larger pattern has few strong edges, and many partly reversed ones.
	const minStrongEdgeCount, maxReversedRatio = 14, 0.08
	// A chequered cloth beside a board matches the pattern in places.
	const toleratedOutsideScore, minInsideToOutsideRatio = 0.8, 6
	maxOutsideScore := max(toleratedOutsideScore, slices.Min(e.insideScores[:])/minInsideToOutsideRatio)
	strongSideCount := 0
	for side, score := range e.insideScores {
		minScore := e.getFalsePositiveBaseline() + oppositeSideWeight*max(e.outsideScores[side^1], 0)
		if score < minScore || e.outsideScores[side] > maxOutsideScore {
			return false
		}
		if score >= minStrongRowScore {
			strongSideCount++
		}
	}
	return strongSideCount >= minStrongSideCount && e.strongEdgeCount >= minStrongEdgeCount &&
		e.innerEdges.reversed <= maxReversedRatio*e.innerEdges.matching
}
