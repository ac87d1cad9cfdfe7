package calibrate

import (
	"cmp"
	"image"
	"math"
	"slices"

	"gocv.io/x/gocv"
)

// saddle is a point where two dark and two light areas meet, as they do between four squares.
type saddle struct {
	position Point
	// risingEdge and fallingEdge are the directions of the edges through it. On a ring around it the
	// level rises at one and falls at the other. At the next saddle along an edge they are exchanged.
	risingEdge, fallingEdge Point
	strength                float64
}

// The ring of pixels on which a candidate saddle is tested.
const (
	ringRadius      = 5
	ringSampleCount = 32
)

// saddleDetector holds the parameters of a search for saddles. Its lengths are in pixels.
type saddleDetector struct {
	blurSigma float64
	// radius is that of the ring, at most ringRadius.
	radius      float64
	minSymmetry float64
}

// findSaddles returns the saddles in a BGR image, strongest first.
func findSaddles(bgr gocv.Mat) []saddle {
	return saddleDetector{blurSigma: 1.4, radius: ringRadius, minSymmetry: 0.15}.findSaddles(bgr)
}

func (d saddleDetector) findSaddles(bgr gocv.Mat) []saddle {
	const border, minResponse = ringRadius + 2, 2
	grey := newGreyImage(bgr, d.blurSigma)
	defer grey.close()
	width := grey.width
	response := computeSaddleResponse(grey.levels, width)
	interpolateAlong := func(index, stride int) float64 {
		return interpolatePeak(float64(response[index-stride]), float64(response[index]), float64(response[index+stride]))
	}
	var saddles []saddle
	for y := border; y < grey.height-border; y++ {
		for x := border; x < width-border; x++ {
			index := y*width + x
			if response[index] < minResponse || !isLocalMaximum(response, index, width) {
				continue
			}
			position := newPoint(float64(x)+interpolateAlong(index, 1), float64(y)+interpolateAlong(index, width))
			if candidate, ok := d.measureSaddle(grey, position); ok {
				saddles = append(saddles, candidate)
			}
		}
	}
	slices.SortStableFunc(saddles, func(a, b saddle) int { return cmp.Compare(b.strength, a.strength) })
	return saddles
}

// computeSaddleResponse returns the negated determinant of the Hessian at each pixel.
func computeSaddleResponse(levels []float32, width int) []float32 {
	const dx = 2
	dy := dx * width
	response := make([]float32, len(levels))
	for i := dy + dx; i < len(levels)-dy-dx; i++ {
		xx := levels[i-dx] + levels[i+dx] - 2*levels[i]
		yy := levels[i-dy] + levels[i+dy] - 2*levels[i]
		xy := (levels[i-dy-dx] + levels[i+dy+dx] - levels[i-dy+dx] - levels[i+dy-dx]) / 4
		response[i] = xy*xy - xx*yy
	}
	return response
}

// findForeshortenedSaddles is findSaddles on a horizontally compressed copy, which compensates for a
// low camera's foreshortening. The results are in the coordinates of bgr.
func findForeshortenedSaddles(bgr gocv.Mat) []saddle {
	narrow, scale := resizeMat(bgr, image.Pt(bgr.Cols()*2/5, bgr.Rows()))
	defer closeMats(&narrow)
	widen := newResize(1/scale.X, 1)
	saddles := findSaddles(narrow)
	for i, original := range saddles {
		position := widen.apply(original.position)
		widenDirection := func(direction Point) Point {
			return widen.apply(original.position.add(direction)).subtract(position).normalize()
		}
		saddles[i].position = position
		saddles[i].risingEdge = widenDirection(original.risingEdge)
		saddles[i].fallingEdge = widenDirection(original.fallingEdge)
	}
	return saddles
}

// isLocalMaximum reports whether response[index] is the first maximum in its neighbourhood.
func isLocalMaximum(response []float32, index, width int) bool {
	const radius = 3
	// The adjacent pixels reject most candidates.
	if centre := response[index]; response[index-1] > centre || response[index+1] > centre ||
		response[index-width] > centre || response[index+width] > centre {
		return false
	}
	for dy := -radius; dy <= radius; dy++ {
		for other := index + dy*width - radius; other <= index+dy*width+radius; other++ {
			if response[other] > response[index] || (response[other] == response[index] && other < index) {
				return false
			}
		}
	}
	return true
}

// halfRingDirections lead from a ring's centre towards the samples of one half of it.
var halfRingDirections = func() (directions [ringSampleCount / 2]Point) {
	for i := range directions {
		directions[i] = getRingDirection(float64(i))
	}
	return directions
}()

// getRingDirection returns the unit vector towards a sample of the ring. sampleIndex may be fractional.
func getRingDirection(sampleIndex float64) Point {
	sin, cos := math.Sincos(2 * math.Pi * sampleIndex / ringSampleCount)
	return newPoint(cos, sin)
}

// measureSaddle accepts a position if the ring around it is point-symmetric, with one dark and one
// light arc in each half.
func (d saddleDetector) measureSaddle(grey *greyImage, position Point) (result saddle, ok bool) {
	const minStrength = 0.01
	var halfRing [ringSampleCount / 2]float64
	var asymmetry float64
	for i, direction := range halfRingDirections {
		offset := direction.scale(d.radius)
		a, b := grey.interpolateLevel(position.add(offset)), grey.interpolateLevel(position.subtract(offset))
		halfRing[i] = (a + b) / 2
		asymmetry += math.Abs(a-b) / float64(len(halfRing))
	}
	low, high := slices.Min(halfRing[:]), slices.Max(halfRing[:])
	symmetry := 1 - 2*asymmetry/(high-low)
	result = saddle{position: position, strength: computeContrast(high, low) * symmetry}
	threshold := (low + high) / 2
	crossingCount := 0
	for i, level := range halfRing {
		next := halfRing[(i+1)%len(halfRing)]
		if (level < threshold) == (next < threshold) {
			continue
		}
		crossingCount++
		edge := getRingDirection(float64(i) + (threshold-level)/(next-level))
		if level < threshold {
			result.risingEdge = edge
		} else {
			result.fallingEdge = edge
		}
	}
	return result, crossingCount == 2 && symmetry > d.minSymmetry && result.strength > minStrength
}

// hasEdges reports whether the saddle's edges are nearly parallel to the given unit vectors.
func (s saddle) hasEdges(rising, falling Point) bool {
	const maxSine = 0.38
	return math.Abs(s.risingEdge.cross(rising)) < maxSine && math.Abs(s.fallingEdge.cross(falling)) < maxSine
}
