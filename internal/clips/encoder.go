package clips

import (
	"image"
	"math"
	"slices"

	"boardwatch/calibrate"
	"boardwatch/camera"

	"gocv.io/x/gocv"
)

const (
	// cropMargin is the border that is included around the board, as a fraction of its longer side.
	cropMargin  = 0.25
	maxSide     = 560
	jpegQuality = 85
	// Below minLinearScale, linear interpolation would skip pixels, so the slower area interpolation is used.
	minLinearScale = 0.5
)

// frameEncoder crops frames to the board and its margin, scales them down to maxSide and encodes them.
type frameEncoder struct {
	crop image.Rectangle
}

// encodeBoard returns the JPEG and the board's corners in it, or nil if the frame is invalid or lacks the board.
func (e *frameEncoder) encodeBoard(frame camera.Frame, board *calibrate.Corners) ([]byte, *calibrate.Corners) {
	full, err := frame.Mat()
	if err != nil {
		return nil, nil
	}
	defer full.Close()
	// The crop changes only when it must, so that the board moves in a replay only if it really moved.
	bounds := image.Rect(0, 0, frame.Width, frame.Height)
	if !computePaddedBounds(board, cropMargin/2).Intersect(bounds).In(e.crop) || !e.crop.In(bounds) {
		e.crop = computePaddedBounds(board, cropMargin).Intersect(bounds)
	}
	if e.crop.Empty() {
		return nil, nil
	}
	cropped := full.Region(e.crop)
	defer cropped.Close()
	scaled := gocv.NewMat()
	defer scaled.Close()
	scale := min(1, maxSide/float64(max(e.crop.Dx(), e.crop.Dy())))
	interpolation := gocv.InterpolationLinear
	if scale < minLinearScale {
		interpolation = gocv.InterpolationArea
	}
	size := image.Pt(max(int(scale*float64(e.crop.Dx())), 1), max(int(scale*float64(e.crop.Dy())), 1))
	camera.PanicOnError(gocv.Resize(cropped, &scaled, size, 0, 0, interpolation))
	buffer, err := gocv.IMEncodeWithParams(gocv.JPEGFileExt, scaled, []int{gocv.IMWriteJpegQuality, jpegQuality})
	if err != nil {
		return nil, nil
	}
	defer buffer.Close()
	var corners calibrate.Corners
	for i, corner := range board {
		// Integer coordinates are pixel centres, which are half a pixel from the origin of the scaling.
		corners[i] = calibrate.Point{
			X: (corner.X-float64(e.crop.Min.X)+0.5)*scale - 0.5,
			Y: (corner.Y-float64(e.crop.Min.Y)+0.5)*scale - 0.5,
		}
	}
	return slices.Clone(buffer.GetBytes()), &corners
}

// computePaddedBounds returns the corners' bounding box, expanded by a fraction of its longer side.
func computePaddedBounds(corners *calibrate.Corners, fraction float64) image.Rectangle {
	var bounds image.Rectangle
	for _, corner := range corners {
		pixel := image.Pt(int(math.Round(corner.X)), int(math.Round(corner.Y)))
		bounds = bounds.Union(image.Rectangle{Min: pixel, Max: pixel.Add(image.Pt(1, 1))})
	}
	return bounds.Inset(-int(fraction * float64(max(bounds.Dx(), bounds.Dy()))))
}
