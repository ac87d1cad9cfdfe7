package calibrate

import "slices"

// computeQuantile returns the element at index fraction·(n-1), rounded down, of the n sorted values.
// It returns 0 if there are none, and does not modify values.
func computeQuantile(values []float64, fraction float64) float64 {
	if len(values) == 0 {
		return 0
	}
	values = slices.Clone(values)
	slices.Sort(values)
	return values[int(fraction*float64(len(values)-1))]
}

// interpolatePeak returns the offset from middle of the peak of a parabola through three equally
// spaced samples, or 0 if the parabola has no peak.
func interpolatePeak(before, middle, after float64) float64 {
	if curvature := 2*middle - before - after; curvature > 0 {
		return (after - before) / (2 * curvature)
	}
	return 0
}
