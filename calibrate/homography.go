package calibrate

import "gocv.io/x/gocv"

// homography is a 3×3 projective transform in row-major order.
type homography [9]float64

func newTranslation(offset Point) homography {
	return homography{1, 0, offset.X, 0, 1, offset.Y, 0, 0, 1}
}

// newResize maps an image's pixels to those of a resized copy. Pixel centres have integer coordinates.
func newResize(scaleX, scaleY float64) homography {
	return homography{scaleX, 0, (scaleX - 1) / 2, 0, scaleY, (scaleY - 1) / 2, 0, 0, 1}
}

// getDepth returns a value that is proportional to the point's distance from the camera.
func (h homography) getDepth(p Point) float64 {
	return h[6]*p.X + h[7]*p.Y + h[8]
}

func (h homography) apply(p Point) Point {
	return Point{X: h[0]*p.X + h[1]*p.Y + h[2], Y: h[3]*p.X + h[4]*p.Y + h[5]}.scale(1 / h.getDepth(p))
}

// compose returns the transform that applies h first and next second.
func (h homography) compose(next homography) (product homography) {
	for i := range product {
		for k := range 3 {
			product[i] += next[i/3*3+k] * h[k*3+i%3]
		}
	}
	return product
}

// invert returns the adjugate, which is the inverse because a homography is defined only up to scale.
func (h homography) invert() homography {
	return homography{
		h[4]*h[8] - h[5]*h[7], h[2]*h[7] - h[1]*h[8], h[1]*h[5] - h[2]*h[4],
		h[5]*h[6] - h[3]*h[8], h[0]*h[8] - h[2]*h[6], h[2]*h[3] - h[0]*h[5],
		h[3]*h[7] - h[4]*h[6], h[1]*h[6] - h[0]*h[7], h[0]*h[4] - h[1]*h[3],
	}
}

// correspondence is a point and its image under an unknown homography.
type correspondence struct{ from, to Point }

// fitHomography estimates a homography by RANSAC with the given inlier tolerance, or by least
// squares if tolerance is 0.
func fitHomography(correspondences []correspondence, tolerance float64) (h homography, ok bool) {
	const minCount, maxIterations, confidence = 4, 200, 0.999
	if len(correspondences) < minCount {
		return h, false
	}
	from := gocv.NewMatWithSize(len(correspondences), 2, gocv.MatTypeCV64F)
	to := gocv.NewMatWithSize(len(correspondences), 2, gocv.MatTypeCV64F)
	mask := gocv.NewMat()
	defer closeMats(&from, &to, &mask)
	for i, pair := range correspondences {
		from.SetDoubleAt(i, 0, pair.from.X)
		from.SetDoubleAt(i, 1, pair.from.Y)
		to.SetDoubleAt(i, 0, pair.to.X)
		to.SetDoubleAt(i, 1, pair.to.Y)
	}
	method := gocv.HomographyMethodAllPoints
	if tolerance > 0 {
		method = gocv.HomographyMethodRANSAC
	}
	fitted := gocv.FindHomography(from, to, method, tolerance, &mask, maxIterations, confidence)
	defer closeMats(&fitted)
	if fitted.Empty() {
		return h, false
	}
	for i := range h {
		h[i] = fitted.GetDoubleAt(i/3, i%3)
	}
	return h, true
}
