package calibrate

import (
	"image"
	"math"

	"boardwatch/camera"

	"gocv.io/x/gocv"
)

// logColour holds the logarithms of blue, green and red, so that a shadow offsets all colours equally.
type logColour [3]float64

func (c logColour) add(d logColour) logColour {
	return logColour{c[0] + d[0], c[1] + d[1], c[2] + d[2]}
}
func (c logColour) subtract(d logColour) logColour { return c.add(d.scale(-1)) }
func (c logColour) scale(k float64) logColour      { return logColour{c[0] * k, c[1] * k, c[2] * k} }
func (c logColour) dot(d logColour) float64        { return c[0]*d[0] + c[1]*d[1] + c[2]*d[2] }
func (c logColour) squaredLength() float64         { return c.dot(c) }
func (c logColour) length() float64                { return math.Sqrt(c.squaredLength()) }
func (c logColour) getBrightness() float64         { return (c[0] + c[1] + c[2]) / 3 }

// getChroma returns the colour minus its brightness.
func (c logColour) getChroma() logColour {
	return c.subtract(logColour{1, 1, 1}.scale(c.getBrightness()))
}

const (
	minLevelOffset, maxLevelOffset = 9, 20
	logTableStepsPerLevel          = 4
)

// logTable holds the logarithm of each level, at logTableStepsPerLevel entries to a level.
var logTable = func() (table [(256 + maxLevelOffset) * logTableStepsPerLevel]float64) {
	for i := range table {
		table[i] = math.Log(float64(i) / logTableStepsPerLevel)
	}
	return table
}()

// colourImage is a slightly blurred BGR image in which edges are sampled.
type colourImage struct {
	mat gocv.Mat
	// bgr aliases mat.
	bgr           []byte
	width, height int
	// levelOffset is added to each level before its logarithm is taken, so that noise and blur in dark
	// squares are not amplified.
	levelOffset float64
}

// newColourImage blurs a BGR image. The caller closes the result.
func newColourImage(bgr gocv.Mat) *colourImage {
	const meanLevelsPerOffset = 5
	c := &colourImage{mat: gocv.NewMat(), width: bgr.Cols(), height: bgr.Rows()}
	camera.PanicOnError(gocv.GaussianBlur(bgr, &c.mat, image.Pt(3, 3), 0, 0, gocv.BorderReplicate|gocv.BorderIsolated))
	c.bgr, _ = c.mat.DataPtrUint8() // a new matrix is continuous
	c.levelOffset = max(minLevelOffset, min(maxLevelOffset, estimateMeanLevel(c.mat)/meanLevelsPerOffset))
	return c
}

// estimateMeanLevel returns the mean green level of a sparse sample of a BGR image.
func estimateMeanLevel(bgr gocv.Mat) float64 {
	const samplesPerSide = 37
	sparse := gocv.NewMat()
	defer closeMats(&sparse)
	camera.PanicOnError(
		gocv.Resize(bgr, &sparse, image.Pt(samplesPerSide, samplesPerSide), 0, 0, gocv.InterpolationNearestNeighbor))
	return sparse.Mean().Val2
}

func (c *colourImage) close() {
	closeMats(&c.mat)
}

// contains reports whether the image can be interpolated at point.
func (c *colourImage) contains(point Point) bool {
	return point.X >= 0 && point.Y >= 0 && point.X < float64(c.width-1) && point.Y < float64(c.height-1)
}

// interpolateChannels samples bilinearly at a point that the image contains.
func (c *colourImage) interpolateChannels(point Point) (bgr [3]float64) {
	x, y := int(point.X), int(point.Y)
	fractionX, fractionY := point.X-float64(x), point.Y-float64(y)
	upper := c.bgr[3*(y*c.width+x):][:6]
	lower := c.bgr[3*((y+1)*c.width+x):][:6]
	for i := range bgr {
		left := float64(upper[i])*(1-fractionY) + float64(lower[i])*fractionY
		right := float64(upper[i+3])*(1-fractionY) + float64(lower[i+3])*fractionY
		bgr[i] = left*(1-fractionX) + right*fractionX
	}
	return bgr
}

func (c *colourImage) interpolateColour(point Point) (colour logColour) {
	for i, level := range c.interpolateChannels(point) {
		colour[i] = logTable[int((level+c.levelOffset)*logTableStepsPerLevel+0.5)]
	}
	return colour
}

// interpolateLuma returns the BT.601 luma, the only component that JPEG and video keep at full resolution.
func (c *colourImage) interpolateLuma(point Point) float64 {
	bgr := c.interpolateChannels(point)
	return 0.114*bgr[0] + 0.587*bgr[1] + 0.299*bgr[2]
}
