package calibrate

import (
	"image"
	"slices"
)

// squareColourModel measures where a lattice's pattern continues, by looking for the two square
// colours meeting at the predicted edges. Pieces hide corners but rarely all edges of a row, and
// neither pieces nor a border produce such edges by chance, so part of one edge is enough.
//
// A square is identified by its corner with the lowest x and y, and an edge by a square and the step
// to its neighbour.
type squareColourModel struct {
	image   *colourImage
	toImage projection
	samples []colourSample
	// sampleDepth is the distance from an edge at which it is sampled, in squares.
	sampleDepth float64
	// edgeCache holds the results of measureEdge.
	edgeCache map[[2]image.Point]edgeEvidence
}

// colourSample holds the colours around a lattice point, of the squares whose x+y is even and odd.
type colourSample struct {
	point     image.Point
	even, odd logColour
}

// edgeBlurPixels is how far an edge extends in a colourImage of a sharp frame.
const edgeBlurPixels = 2

var stepX, stepY = image.Pt(1, 0), image.Pt(0, 1)

func isEven(square image.Point) bool {
	return (square.X+square.Y)%2 == 0
}

// newSquareColourModel samples the colours around those of points that are unoccluded.
func newSquareColourModel(source *colourImage, toImage projection, points []image.Point) squareColourModel {
	const offset, maxAsymmetry = 0.17, 0.15
	diagonals := [4]Point{
		{X: offset, Y: offset}, {X: -offset, Y: -offset}, {X: offset, Y: -offset}, {X: -offset, Y: offset},
	}
	m := squareColourModel{image: source, toImage: toImage, edgeCache: map[[2]image.Point]edgeEvidence{}}
	for _, point := range points {
		colours, inImage := m.sampleColours(toPoint(point), diagonals)
		sample := colourSample{
			point: point,
			even:  colours[0].add(colours[1]).scale(0.5),
			odd:   colours[2].add(colours[3]).scale(0.5),
		}
		if !isEven(point) {
			sample.even, sample.odd = sample.odd, sample.even
		}
		// A nearby piece makes diagonally opposite squares differ.
		asymmetry := colours[0].subtract(colours[1]).squaredLength() + colours[2].subtract(colours[3]).squaredLength()
		if inImage && asymmetry < maxAsymmetry*sample.odd.subtract(sample.even).squaredLength() {
			m.samples = append(m.samples, sample)
		}
	}
	m.sampleDepth = m.selectSampleDepth()
	return m
}

// selectSampleDepth returns the smallest distance from the edges at which they score well. Nearer
// samples are hidden by fewer pieces, but corrupted by blur, sharpening and lines between the squares.
func (m squareColourModel) selectSampleDepth() float64 {
	const maxSampleCount, minRelativeScore = 10, 0.75
	depths := []float64{0.05, 0.1, 0.17}
	scores := make([]float64, len(depths))
	for i, depth := range depths {
		for k := 0; k < len(m.samples); k += 1 + len(m.samples)/maxSampleCount {
			// These are the two edges that start at the sample's point.
			for _, step := range []image.Point{stepX, stepY} {
				sampler := m.newEdgeSampler(m.samples[k].point.Sub(step), step, depth, edgeBlurPixels)
				for _, fraction := range []float64{0.2, 0.4} {
					score, _ := sampler.scoreAt(fraction)
					scores[i] += score
				}
			}
		}
	}
	minScore := minRelativeScore * slices.Max(scores)
	return depths[max(0, slices.IndexFunc(scores, func(score float64) bool { return score >= minScore }))]
}

// sampleColours returns the colours at four offsets from a point of the board.
func (m squareColourModel) sampleColours(onBoard Point, offsets [4]Point) (colours [4]logColour, inImage bool) {
	for i, offset := range offsets {
		pixel := m.toImage.apply(onBoard.add(offset))
		if !m.image.contains(pixel) {
			return colours, false
		}
		colours[i] = m.image.interpolateColour(pixel)
	}
	return colours, true
}

// predictColours returns the colours of a square and of its neighbours near onBoard. Near samples
// have the most weight, because lamps and glare change the colours across a board.
func (m squareColourModel) predictColours(square image.Point, onBoard Point) (own, neighbours logColour) {
	var totalWeight float64
	for _, sample := range m.samples {
		offset := toPoint(sample.point).subtract(onBoard)
		weight := 1 / (1 + offset.dot(offset))
		weight *= weight
		own = own.add(sample.even.scale(weight))
		neighbours = neighbours.add(sample.odd.scale(weight))
		totalWeight += weight
	}
	if !isEven(square) {
		own, neighbours = neighbours, own
	}
	return own.scale(1 / totalWeight), neighbours.scale(1 / totalWeight)
}

func (m squareColourModel) isDark(square image.Point) bool {
	own, neighbours := m.predictColours(square, toPoint(square))
	return own.getBrightness() < neighbours.getBrightness()
}

// edgeEvidence is the length, in edges, that shows the pattern with the expected and the reversed polarity.
type edgeEvidence struct{ matching, reversed float64 }

func (e edgeEvidence) getNetScore() float64 {
	return e.matching - e.reversed
}

// measureEdge returns the evidence for the edge between square and square+step.
func (m squareColourModel) measureEdge(square, step image.Point) (evidence edgeEvidence) {
	const positionCount = 12
	key := [2]image.Point{square, step}
	if cached, found := m.edgeCache[key]; found || len(m.samples) == 0 {
		return cached
	}
	sampler := m.newEdgeSampler(square, step, m.sampleDepth, edgeBlurPixels)
	for i := range positionCount {
		score, _ := sampler.scoreAt((float64(i) + 0.5) / positionCount)
		evidence.matching += max(score, 0) / positionCount
		evidence.reversed += max(-score, 0) / positionCount
	}
	m.edgeCache[key] = evidence
	return evidence
}
