package calibrate

import (
	"image"
	"math"

	"boardwatch/camera"

	"gocv.io/x/gocv"
)

// greyImage is a blurred grey image in which corners and landmarks are detected.
type greyImage struct {
	mat gocv.Mat
	// levels aliases mat.
	levels        []float32
	width, height int
}

// newGreyImage converts a BGR image and applies a Gaussian blur. The caller closes the result.
func newGreyImage(bgr gocv.Mat, sigma float64) *greyImage {
	unblurred := gocv.NewMat()
	defer closeMats(&unblurred)
	camera.PanicOnError(gocv.CvtColor(bgr, &unblurred, gocv.ColorBGRToGray))
	g := &greyImage{mat: gocv.NewMat(), width: bgr.Cols(), height: bgr.Rows()}
	camera.PanicOnError(unblurred.ConvertTo(&g.mat, gocv.MatTypeCV32F))
	kernelSide := 2*int(math.Ceil(2*sigma)) + 1
	camera.PanicOnError(
		gocv.GaussianBlur(g.mat, &g.mat, image.Pt(kernelSide, kernelSide), sigma, sigma, gocv.BorderReplicate))
	g.levels, _ = g.mat.DataPtrFloat32() // a new float matrix is continuous
	return g
}

func (g *greyImage) close() {
	closeMats(&g.mat)
}

func (g *greyImage) getLevel(x, y int) float64 {
	return float64(g.levels[y*g.width+x])
}

// interpolateLevel samples bilinearly. point must be before the last row and column.
func (g *greyImage) interpolateLevel(point Point) float64 {
	x, y := int(point.X), int(point.Y)
	fractionX, fractionY := point.X-float64(x), point.Y-float64(y)
	upper := g.getLevel(x, y)*(1-fractionX) + g.getLevel(x+1, y)*fractionX
	lower := g.getLevel(x, y+1)*(1-fractionX) + g.getLevel(x+1, y+1)*fractionX
	return upper*(1-fractionY) + lower*fractionY
}

// computeContrast returns the Michelson contrast of two grey levels, which shadow and exposure hardly change.
func computeContrast(a, b float64) float64 {
	const noiseFloor = 12
	return (a - b) / (a + b + noiseFloor)
}
