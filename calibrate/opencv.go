package calibrate

import (
	"image"

	"boardwatch/camera"

	"gocv.io/x/gocv"
)

// The images are too small to gain from OpenCV's thread pool.
func init() {
	gocv.SetNumThreads(0)
}

func closeMats(mats ...*gocv.Mat) {
	for _, mat := range mats {
		_ = mat.Close() // always nil
	}
}

func getMatSize(mat gocv.Mat) image.Point {
	return image.Pt(mat.Cols(), mat.Rows())
}

func getFrameSize(frame camera.Frame) image.Point {
	return image.Pt(frame.Width, frame.Height)
}

// halveMat replaces mat with an image of half the size. It drops an odd row or column, which keeps
// OpenCV on its fast path.
func halveMat(mat *gocv.Mat) {
	size := getMatSize(*mat).Div(2)
	even := mat.Region(image.Rectangle{Max: size.Mul(2)})
	half := gocv.NewMat()
	camera.PanicOnError(gocv.Resize(even, &half, size, 0, 0, gocv.InterpolationArea))
	closeMats(&even, mat)
	*mat = half
}

// resizeMat returns a copy of mat at another size, which the caller closes, and the scale factors.
// It is much faster than area interpolation, and equivalent once the result is blurred.
func resizeMat(mat gocv.Mat, size image.Point) (resized gocv.Mat, scale Point) {
	source := mat.Region(image.Rectangle{Max: getMatSize(mat)})
	defer closeMats(&source)
	divisor := 1
	for source.Cols() >= 2*size.X && source.Rows() >= 2*size.Y {
		halveMat(&source)
		divisor *= 2
	}
	resized = gocv.NewMat()
	camera.PanicOnError(gocv.Resize(source, &resized, size, 0, 0, gocv.InterpolationLinear))
	scale.X = float64(size.X) / float64(divisor*source.Cols())
	scale.Y = float64(size.Y) / float64(divisor*source.Rows())
	return resized, scale
}

// shrinkFrame is resizeMat to a width of at most maxWidth. It fails if the frame is malformed.
func shrinkFrame(frame camera.Frame, maxWidth int) (small gocv.Mat, scale Point, err error) {
	original, err := frame.Mat()
	if err != nil {
		return gocv.Mat{}, Point{}, err
	}
	defer closeMats(&original)
	width := min(frame.Width, maxWidth)
	small, scale = resizeMat(original, image.Pt(width, max(frame.Height*width/frame.Width, 1)))
	return small, scale, nil
}
