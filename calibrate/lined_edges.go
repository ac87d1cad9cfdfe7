package calibrate

import (
	"image"
	"math"
)

// linedEdgeDepth is the distance in squares from an edge at which a line up to 0.15 wide has ended.
const linedEdgeDepth = 0.17

// hasLines reports whether lines run between the squares. A line changes the mean luma across every
// edge in the same direction, whereas a misplaced grid raises it at half of them and lowers it at the rest.
func (m squareColourModel) hasLines() bool {
	const maxSampleCount, minBiasSquares = 16, 0.032
	// biases holds the apparent offset of each edge towards its odd square, by the parity of its first square.
	biases := map[bool][]float64{}
	for k := 0; k < len(m.samples); k += 1 + len(m.samples)/maxSampleCount {
		for _, step := range []image.Point{stepX, stepY} {
			square := m.samples[k].point.Sub(step)
			sampler := m.newEdgeSampler(square, step, linedEdgeDepth, edgeBlurPixels)
			if score, point := sampler.scoreAt(0.25); score > minEdgeScore {
				bias := (2*sampler.measureFirstSquareFraction(point) - 1) * linedEdgeDepth
				biases[isEven(square)] = append(biases[isEven(square)], bias)
			}
		}
	}
	return math.Abs(computeQuantile(biases[true], 0.5)-computeQuantile(biases[false], 0.5))/2 > minBiasSquares
}

// measureGradientCentroid returns the centroid of the squared luma gradient between the inner samples
// at point, as a fraction of their distance. Unlike measureFirstSquareFraction, it stays within a line
// of any colour.
func (s edgeSampler) measureGradientCentroid(point Point) float64 {
	const intervalCount = 12
	from := s.model.toImage.apply(point.subtract(s.offset))
	step := s.model.toImage.apply(point.add(s.offset)).subtract(from).scale(1.0 / intervalCount)
	previous := s.model.image.interpolateLuma(from)
	var moment, total float64
	for i := range intervalCount {
		luma := s.model.image.interpolateLuma(from.add(step.scale(float64(i + 1))))
		weight := (luma - previous) * (luma - previous)
		moment += weight * (float64(i) + 0.5) / intervalCount
		total += weight
		previous = luma
	}
	return moment / total
}

// removeLineBias moves the observed edges, which all have the given step, to the centres of their
// lines. Each is observed towards the side of its line that has more contrast, and that side alternates
// with the colour of the squares.
func removeLineBias(edges []edgeObservation, step image.Point) {
	across := toPoint(step)
	offsets := map[bool][]float64{}
	for _, edge := range edges {
		offsets[edge.isEven] = append(offsets[edge.isEven], edge.observed.subtract(edge.predicted).dot(across))
	}
	bias := across.scale((computeQuantile(offsets[true], 0.5) - computeQuantile(offsets[false], 0.5)) / 2)
	for i, edge := range edges {
		if edge.isEven {
			edges[i].observed = edge.observed.subtract(bias)
		} else {
			edges[i].observed = edge.observed.add(bias)
		}
	}
}
