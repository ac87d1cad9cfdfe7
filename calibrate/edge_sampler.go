package calibrate

import (
	"image"
	"math"
)

// edgeSampler samples an image across the edge between two squares. Its points are in squares.
type edgeSampler struct {
	model squareColourModel
	// start and end bound the part of the edge whose samples stay within the two squares.
	start, end Point
	// offset leads from the edge to the inner sample in the second square.
	offset Point
	// firstColour and secondColour are the predicted colours of the squares.
	firstColour, secondColour logColour
}

// outerSampleRatio is the outer samples' distance from the edge, relative to the inner samples'.
const outerSampleRatio = 1.7

// minEdgeScore is the lowest result of scoreAt at which an edge counts as visible.
const minEdgeScore = 0.2

// newEdgeSampler keeps the samples at least minSquares and minPixels from the edge between square and
// square+step. They lie on the edge's normal in the image, because along a low camera's slanted grid
// lines they would hit pieces.
func (m squareColourModel) newEdgeSampler(square, step image.Point, minSquares, minPixels float64) edgeSampler {
	// In squares. The second is the length at each end of the edge that may be left unsampled.
	const maxDepth, maxUnsampled = 0.25, 0.25
	across := toPoint(step)
	along := across.swapAxes()
	midpoint := toPoint(square).add(across).add(along.scale(0.5))
	depth := max(minSquares, min(maxDepth, minPixels/m.toImage.measureSquareWidth(midpoint, across)))
	offset := m.toImage.findEdgeNormal(midpoint, across, maxUnsampled/(outerSampleRatio*depth)).scale(depth)
	halfEdge := along.scale(0.5 - outerSampleRatio*math.Abs(offset.dot(along)))
	firstColour, secondColour := m.predictColours(square, midpoint)
	return edgeSampler{
		model:        m,
		start:        midpoint.subtract(halfEdge),
		end:          midpoint.add(halfEdge),
		offset:       offset,
		firstColour:  firstColour,
		secondColour: secondColour,
	}
}

// scoreAt returns scoreEdgeProfile at a fraction of the way along the edge, or 0 outside the image.
func (s edgeSampler) scoreAt(fraction float64) (score float64, point Point) {
	point = s.start.add(s.end.subtract(s.start).scale(fraction))
	offsets := [4]Point{s.offset.scale(-outerSampleRatio), s.offset.scale(-1), s.offset, s.offset.scale(outerSampleRatio)}
	if profile, inImage := s.model.sampleColours(point, offsets); inImage {
		score = scoreEdgeProfile(profile, s.firstColour, s.secondColour)
	}
	return score, point
}

// locateEdge returns the centroid of the visible parts of the edge, as predicted and as observed.
// measureFraction locates the edge between the inner samples at a point.
func (s edgeSampler) locateEdge(measureFraction func(edgeSampler, Point) float64) (predicted, observed Point, ok bool) {
	const positionCount = 6
	const firstFraction, fractionRange = 0.1, 0.8
	var totalWeight float64
	for i := range positionCount {
		weight, point := s.scoreAt(firstFraction + fractionRange*float64(i)/(positionCount-1))
		if !(weight >= minEdgeScore) { // or NaN
			continue
		}
		if fraction := measureFraction(s, point); fraction > 0 && fraction < 1 {
			predicted = predicted.add(point.scale(weight))
			observed = observed.add(point.add(s.offset.scale(2*fraction - 1)).scale(weight))
			totalWeight += weight
		}
	}
	return predicted.scale(1 / totalWeight), observed.scale(1 / totalWeight), totalWeight > 2*minEdgeScore
}

// measureFirstSquareFraction returns the fraction of the line between the inner samples at point that
// lies in the first square. It uses the mean luma along that line, which blur does not change.
func (s edgeSampler) measureFirstSquareFraction(point Point) float64 {
	const sampleCount = 8
	source := s.model.image
	from := s.model.toImage.apply(point.subtract(s.offset))
	to := s.model.toImage.apply(point.add(s.offset))
	var mean float64
	for i := range sampleCount {
		mean += source.interpolateLuma(from.add(to.subtract(from).scale((float64(i)+0.5)/sampleCount))) / sampleCount
	}
	first, last := source.interpolateLuma(from), source.interpolateLuma(to)
	return (last - mean) / (last - first)
}

// scoreEdgeProfile returns nearly 1 if four samples across an edge are two of firstColour and then two
// of secondColour, nearly -1 if they are reversed, and otherwise nearly 0.
func scoreEdgeProfile(profile [4]logColour, firstColour, secondColour logColour) float64 {
	// Tolerances. A shadow changes the samples' brightness, but hardly their chroma or their step.
	const (
		amplitudeSigma  = 0.35
		directionSigma  = 0.14
		flatnessSigma   = 0.85
		brightnessSigma = 0.9
		chromaSigma     = 0.12
	)
	const minAmplitude = 0.1
	expectedStep := secondColour.subtract(firstColour)
	step := profile[2].subtract(profile[1])
	amplitude := step.dot(expectedStep) / expectedStep.squaredLength()
	if !(math.Abs(amplitude) > minAmplitude) { // or NaN
		return 0
	}
	projectedStep := expectedStep.scale(amplitude)
	unevenness := profile[0].subtract(profile[1]).length() + profile[2].subtract(profile[3]).length()
	meanOffset := profile[1].add(profile[2]).subtract(firstColour).subtract(secondColour).scale(0.5)
	var sumOfSquares float64
	for _, deviation := range [...]float64{
		(math.Abs(amplitude) - 1) / amplitudeSigma,
		step.subtract(projectedStep).length() / projectedStep.length() / directionSigma,
		unevenness / projectedStep.length() / flatnessSigma,
		meanOffset.getBrightness() / brightnessSigma,
		meanOffset.getChroma().length() / chromaSigma,
	} {
		sumOfSquares += deviation * deviation
	}
	return math.Copysign(math.Exp(-sumOfSquares/2), amplitude)
}
