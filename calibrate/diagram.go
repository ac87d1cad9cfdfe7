package calibrate

import (
	"image"
)

// glyphSamplesPerSide is the resolution at which the interior of a square is sampled.
const glyphSamplesPerSide = 12

// maxDiagramAsymmetry is the largest result of measureGlyphAsymmetry for a board that may be a diagram.
const maxDiagramAsymmetry = 0.03

// squarePatch holds the lumas of a square's interior.
type squarePatch [glyphSamplesPerSide][glyphSamplesPerSide]float64

// measureGlyphAsymmetry returns how far the contents of a board's occupied squares are from mirror
// symmetry, as a median fraction of their energy. It is near 0 for a 2-D diagram, whose glyphs are
// centred and, except for knights, symmetric. Real pieces stand off centre, lean, and cast shadows.
// It is 1 for an empty board.
func (r regionOfInterest) measureGlyphAsymmetry(grid Grid) float64 {
	// A square is occupied if its root mean square deviation exceeds this fraction of the squares' contrast.
	const minDeviation, minOccupiedCount = 0.3, 2
	toRegion := r.getProjection(grid)
	var patches []squarePatch
	var backgrounds [2][]float64
	for i := range 64 {
		square := image.Pt(i%8, i/8)
		if patch, background, inImage := sampleSquarePatch(r.image, toRegion, square); inImage {
			patches = append(patches, patch)
			backgrounds[(square.X+square.Y)%2] = append(backgrounds[(square.X+square.Y)%2], background)
		}
	}
	contrast := computeQuantile(backgrounds[0], 0.5) - computeQuantile(backgrounds[1], 0.5)
	minNorm := minDeviation * contrast * glyphSamplesPerSide
	minEnergy := minNorm * minNorm
	var xAsymmetries, yAsymmetries []float64
	for i := range patches {
		if energy, xOdd, yOdd := patches[i].measureEnergy(); energy > minEnergy {
			xAsymmetries = append(xAsymmetries, xOdd/energy)
			yAsymmetries = append(yAsymmetries, yOdd/energy)
		}
	}
	if len(xAsymmetries) < minOccupiedCount {
		return 1
	}
	return min(computeQuantile(xAsymmetries, 0.5), computeQuantile(yAsymmetries, 0.5))
}

// sampleSquarePatch samples a square. Its background is the median of the patch's four corners.
func sampleSquarePatch(
	source *colourImage, toImage projection, square image.Point,
) (patch squarePatch, background float64, inImage bool) {
	const margin, last = 0.14, glyphSamplesPerSide - 1
	for y := range patch {
		for x := range patch[y] {
			inSquare := newPoint(float64(x), float64(y)).scale((1 - 2*margin) / last).add(newPoint(margin, margin))
			pixel := toImage.apply(toPoint(square).add(inSquare))
			if !source.contains(pixel) {
				return patch, 0, false
			}
			patch[y][x] = source.interpolateLuma(pixel)
		}
	}
	return patch, computeQuantile([]float64{patch[0][0], patch[0][last], patch[last][0], patch[last][last]}, 0.5), true
}

// measureEnergy returns the sum of squared deviations from the patch's mean, and the parts of it that
// change sign when x and when y is mirrored.
func (p *squarePatch) measureEnergy() (total, xOdd, yOdd float64) {
	const last = glyphSamplesPerSide - 1
	var sum float64
	for y := range p {
		for x, luma := range p[y] {
			xDifference := (luma - p[y][last-x]) / 2
			yDifference := (luma - p[last-y][x]) / 2
			sum += luma
			total += luma * luma
			xOdd += xDifference * xDifference
			yOdd += yDifference * yDifference
		}
	}
	return total - sum*sum/(glyphSamplesPerSide*glyphSamplesPerSide), xOdd, yOdd
}
