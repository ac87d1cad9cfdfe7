package calibrate

import (
	"image"
	"image/color"

	"boardwatch/camera"

	"gocv.io/x/gocv"
)

// The dimensions of a View, in squares. It has the camera at the bottom and a margin of one square, or two
// at the top, where tall pieces appear. The models are trained on this layout (training/view.py).
const (
	ViewColumns = 10
	ViewRows    = 11
	ViewLeft    = 1
	ViewTop     = 2
)

// ViewSquarePixels is the side of a square in the views that a GridTracker returns and the models read.
const ViewSquarePixels = 32

// View is the rectified board. It is black where it extends beyond the frame.
type View struct {
	// Pix is packed BGR.
	Pix                         []byte
	Width, Height, SquarePixels int

	remap remapTable
}

// NewView returns a black view whose squares are squarePixels wide.
func NewView(squarePixels int) *View {
	width, height := ViewColumns*squarePixels, ViewRows*squarePixels
	return &View{Pix: make([]byte, 3*width*height), Width: width, Height: height, SquarePixels: squarePixels}
}

// getGridToView returns the transform from a grid's squares to the view's pixels.
func (v *View) getGridToView() homography {
	side := float64(v.SquarePixels)
	return homography{side, 0, ViewLeft*side - 0.5, 0, -side, (ViewTop+8)*side - 0.5, 0, 0, 1}
}

// asMat returns a matrix that aliases Pix. The caller closes it.
func (v *View) asMat() gocv.Mat {
	mat, _ := gocv.NewMatFromBytes(v.Height, v.Width, gocv.MatTypeCV8UC3, v.Pix) // fails only when empty
	return mat
}

// Rectify fills the view from a frame. It is fastest if grid and the frame's size have not changed
// since the last call.
func (v *View) Rectify(frame camera.Frame, grid Grid) error {
	frameMat, err := frame.Mat()
	if err != nil {
		return err
	}
	defer closeMats(&frameMat)
	table := &v.remap
	if size := getFrameSize(frame); table.toFrame != grid.toFrame || table.frameSize != size {
		table.rebuild(v, grid, size)
	}
	if table.region.Empty() {
		clear(v.Pix)
		return nil
	}
	source := frameMat.Region(table.region)
	for range table.halvingCount {
		halveMat(&source)
	}
	coordinates, fractions := table.asMats(v.Height)
	view := v.asMat()
	defer closeMats(&source, &coordinates, &view, &fractions)
	remapTo := func(destination *gocv.Mat) error {
		return gocv.Remap(source, destination, &coordinates, &fractions,
			gocv.InterpolationLinear, gocv.BorderConstant, color.RGBA{})
	}
	if table.samplesPerPixel == 1 {
		return remapTo(&view)
	}
	wide := gocv.NewMat()
	defer closeMats(&wide)
	if err := remapTo(&wide); err != nil {
		return err
	}
	return gocv.Resize(wide, &view, image.Pt(v.Width, v.Height), 0, 0, gocv.InterpolationArea)
}
