package calibrate

import (
	"image"
	"image/color"
	"math"

	"boardwatch/camera"

	"gocv.io/x/gocv"
	"gonum.org/v1/gonum/spatial/r3"
)

// The size of a PieceCrop, in pixels. The piece model is trained on this geometry (training/crop.py).
const (
	CropWidth  = 64
	CropHeight = 80
)

// Lengths in squares.
const (
	cropSpan = 1.24
	// rectifiedCropSpan is wider, because in an already rectified image a piece can lean in any direction.
	rectifiedCropSpan = 1.6
	maxPieceHeight    = 2.15
	maxBaseRadius     = 0.35
	marginBelowBase   = 0.3
	minSpanAboveBase  = 0.9
)

const (
	// cropOversampling is the number of bilinear samples for each pixel of a crop, in each direction.
	cropOversampling = 2
	// maxCropStride is the largest distance between samples, in pixels, above which the frame is halved first.
	maxCropStride = 2.0
)

// PieceCrop shows the plane through a piece's base that is perpendicular to the line of sight, so that a standing
// piece is upright and at the same location whatever its square.
type PieceCrop struct {
	// Pix is packed BGR, and black where the crop extends beyond the frame.
	Pix []byte
	// Geometry is 1 and the sine and cosine of the camera's elevation, or zero for an already rectified image.
	Geometry [3]float64
}

// CropPiece returns the crop of the piece whose base is at base. cameraPosition is from EstimateCameraPosition. It
// fails only if frame is malformed.
func (g Grid) CropPiece(frame camera.Frame, cameraPosition *r3.Vec, base Point) (*PieceCrop, error) {
	frameMat, err := frame.Mat()
	if err != nil {
		return nil, err
	}
	defer closeMats(&frameMat)
	cropToGrid, geometry := computeCropHomography(base, cameraPosition)
	crop := &PieceCrop{Pix: make([]byte, 3*CropWidth*CropHeight), Geometry: geometry}
	const sampleSpacing = 1.0 / cropOversampling
	toFrame := g.toFrame.transformBoard(newResize(sampleSpacing, sampleSpacing).compose(cropToGrid))

	sampleCounts := image.Pt(CropWidth, CropHeight).Mul(cropOversampling)
	centre := getImageCentre(sampleCounts)
	stride := toFrame.apply(centre).distanceTo(toFrame.apply(centre.add(unitX)))
	divisor := 1
	for stride/float64(divisor) > maxCropStride && divisor < min(frame.Width, frame.Height) {
		divisor *= 2
	}
	region := computeSampleBounds(toFrame, sampleCounts).Inset(-2 * divisor)
	region = region.Intersect(image.Rectangle{Max: getFrameSize(frame)})
	region.Max = region.Max.Sub(image.Pt(region.Dx()%divisor, region.Dy()%divisor))
	if region.Empty() {
		return crop, nil
	}
	source := frameMat.Region(region)
	for remaining := divisor; remaining > 1; remaining /= 2 {
		halveMat(&source)
	}
	scale := 1 / float64(divisor)
	var table remapTable
	toSource := toFrame.translateImage(toPoint(region.Min).scale(-1)).resizeImage(scale, scale)
	table.fillSamples(toSource, sampleCounts.X, sampleCounts.Y)
	coordinates, fractions := table.asMats(sampleCounts.Y)
	samples := gocv.NewMat()
	output, _ := gocv.NewMatFromBytes(CropHeight, CropWidth, gocv.MatTypeCV8UC3, crop.Pix) // fails only when empty
	defer closeMats(&source, &coordinates, &fractions, &samples, &output)
	err = gocv.Remap(
		source, &samples, &coordinates, &fractions, gocv.InterpolationLinear, gocv.BorderConstant, color.RGBA{})
	if err != nil {
		return nil, err
	}
	return crop, gocv.Resize(samples, &output, image.Pt(CropWidth, CropHeight), 0, 0, gocv.InterpolationArea)
}

// computeCropHomography returns the transform from a crop's pixels to the board's plane, and PieceCrop.Geometry.
func computeCropHomography(base Point, cameraPosition *r3.Vec) (cropToGrid homography, geometry [3]float64) {
	if cameraPosition == nil {
		const step = rectifiedCropSpan / CropWidth
		first := base.add(newPoint(1-CropWidth, CropHeight-1).scale(step / 2))
		return homography{step, 0, first.X, 0, -step, first.Y, 0, 0, 1}, geometry
	}
	sight := r3.Sub(r3.Vec{X: base.X, Y: base.Y}, *cameraPosition)
	azimuthSine, azimuthCosine := math.Sincos(math.Atan2(sight.X, sight.Y))
	sine, cosine := math.Sincos(math.Atan2(cameraPosition.Z, math.Hypot(sight.X, sight.Y)))
	right := r3.Vec{X: azimuthCosine, Y: -azimuthSine}
	up := r3.Vec{X: azimuthSine * sine, Y: azimuthCosine * sine, Z: cosine}
	below := marginBelowBase + maxBaseRadius*sine
	above := max(maxPieceHeight*cosine+maxBaseRadius*sine, minSpanAboveBase)
	columnStep := r3.Scale(cropSpan/CropWidth, right)
	rowStep := r3.Scale(-(above+below)/CropHeight, up)
	topCentre := r3.Add(r3.Add(sight, r3.Scale(above, up)), r3.Scale(0.5, rowStep))
	firstRay := r3.Sub(topCentre, r3.Scale((CropWidth-1)/2.0, columnStep))
	cropToRay := homography{
		columnStep.X, rowStep.X, firstRay.X,
		columnStep.Y, rowStep.Y, firstRay.Y,
		columnStep.Z, rowStep.Z, firstRay.Z,
	}
	rayToGrid := homography{cameraPosition.Z, 0, -cameraPosition.X, 0, cameraPosition.Z, -cameraPosition.Y, 0, 0, -1}
	return cropToRay.compose(rayToGrid), [3]float64{1, sine, cosine}
}

// computeSampleBounds returns the bounding box in the frame of a grid of samples. A lens curves its sides, so the four
// corners are not enough.
func computeSampleBounds(toFrame projection, sampleCounts image.Point) (bounds image.Rectangle) {
	const stepCount = 4
	for row := range stepCount + 1 {
		for column := range stepCount + 1 {
			pixel := toFrame.apply(toPoint(image.Pt(column*sampleCounts.X, row*sampleCounts.Y).Div(stepCount)))
			corner := image.Pt(int(min(max(pixel.X, -1), maxCoordinate)), int(min(max(pixel.Y, -1), maxCoordinate)))
			bounds = bounds.Union(image.Rectangle{Min: corner, Max: corner.Add(image.Pt(1, 1))})
		}
	}
	return bounds
}
