package camera

import (
	"fmt"
	"time"

	"gocv.io/x/gocv"
)

const bytesPerPixel = 3

// Frame is one image and its capture time.
type Frame struct {
	Pix           []byte // packed 8-bit BGR
	Width, Height int
	Time          time.Time
	Still         bool       // read from an image file, so the board in it is known to be at rest
	Name          string     // the file name of a still
	Similarity    Similarity // set by a ChangeFilteringSource
}

// Mat returns a matrix that aliases Pix. The caller closes it.
func (f Frame) Mat() (gocv.Mat, error) {
	if err := checkFrameSize(f.Width, f.Height); err != nil {
		return gocv.Mat{}, err
	}
	if expected := f.Width * f.Height * bytesPerPixel; len(f.Pix) != expected {
		return gocv.Mat{}, fmt.Errorf("a %dx%d BGR frame needs %d bytes, but Pix has %d",
			f.Width, f.Height, expected, len(f.Pix))
	}
	return gocv.NewMatFromBytes(f.Height, f.Width, gocv.MatTypeCV8UC3, f.Pix)
}

// copyFrom copies bgr into the frame, reusing its memory. An alias would dangle once OpenCV frees the matrix.
func (f *Frame) copyFrom(bgr *gocv.Mat) error {
	pixels, err := bgr.DataPtrUint8()
	if err != nil {
		return err
	}
	if err := f.resize(bgr.Cols(), bgr.Rows()); err != nil {
		return err
	}
	copy(f.Pix, pixels)
	return nil
}

// resize sets the frame's dimensions. The pixel values are then undefined.
func (f *Frame) resize(width, height int) error {
	size := width * height * bytesPerPixel
	if size > cap(f.Pix) {
		// As much again is for the downscaled copies that the board search and later stages make.
		if err := checkMemory(width, height, 2*size); err != nil {
			return err
		}
		f.Pix = make([]byte, size)
	}
	f.Pix = f.Pix[:size]
	f.Width, f.Height = width, height
	return nil
}
