package calibrate

import "math"

// lens is radial distortion in the enhanced unified camera model, which covers wide-angle and
// fisheye lenses and has a closed-form inverse. The zero value has no distortion.
type lens struct {
	centre Point
	// barrel is in 1/pixels². Near the centre, a point at radius r moves inwards by barrel·r³.
	barrel float64
	// shape is the model's alpha minus fisheyeAlpha. A higher value compresses the periphery more.
	shape float64
}

const fisheyeAlpha = 0.6

// getModelParameters returns the model's alpha and beta.
func (l lens) getModelParameters() (alpha, beta float64) {
	const minAlpha, maxAlpha = 0.1, 0.95
	alpha = max(minAlpha, min(maxAlpha, fisheyeAlpha+l.shape))
	return alpha, 2 * l.barrel / alpha
}

// distort maps a point of a pinhole camera's image to the frame.
func (l lens) distort(p Point) Point {
	if l.barrel == 0 {
		return p
	}
	alpha, beta := l.getModelParameters()
	p = p.subtract(l.centre)
	return l.centre.add(p.scale(1 / (1 - alpha + alpha*math.Sqrt(max(1+beta*p.dot(p), 0)))))
}

// undistort is the inverse of distort. It maps points outside the image circle far from the centre.
func (l lens) undistort(p Point) Point {
	const minDepth = 1e-3
	if l.barrel == 0 {
		return p
	}
	alpha, beta := l.getModelParameters()
	p = p.subtract(l.centre)
	radiusSquared := beta * p.dot(p)
	depth := (1 - alpha*alpha*radiusSquared) / (1 - alpha + alpha*math.Sqrt(max(1-(2*alpha-1)*radiusSquared, 0)))
	return l.centre.add(p.scale(1 / max(depth, minDepth)))
}
