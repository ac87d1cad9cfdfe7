package testutil

import (
	"errors"
	"fmt"
	"image"
	"image/color"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"boardwatch/camera"

	"github.com/stretchr/testify/require"
	"gocv.io/x/gocv"
)

// TransformFrame returns frame rotated anticlockwise and scaled about its centre, then translated by shift.
func TransformFrame(t testing.TB, frame camera.Frame, degrees, scale float64, shift image.Point) camera.Frame {
	t.Helper()
	source, err := frame.Mat()
	require.NoError(t, err)
	matrix := gocv.GetRotationMatrix2D(image.Pt(frame.Width/2, frame.Height/2), degrees, scale)
	transformed := gocv.NewMat()
	matrix.SetDoubleAt(0, 2, matrix.GetDoubleAt(0, 2)+float64(shift.X))
	matrix.SetDoubleAt(1, 2, matrix.GetDoubleAt(1, 2)+float64(shift.Y))
	camera.PanicOnError(gocv.WarpAffineWithParams(source, &transformed, matrix, image.Pt(frame.Width, frame.Height),
		gocv.InterpolationLinear, gocv.BorderReplicate, color.RGBA{}))
	frame.Pix = transformed.ToBytes()
	for _, mat := range []gocv.Mat{source, matrix, transformed} {
		require.NoError(t, mat.Close())
	}
	return frame
}

// ResizeFrame returns frame with its width and height multiplied by scale.
func ResizeFrame(t testing.TB, frame camera.Frame, scale float64) camera.Frame {
	t.Helper()
	source, err := frame.Mat()
	require.NoError(t, err)
	resized := gocv.NewMat()
	camera.PanicOnError(gocv.Resize(source, &resized, image.Point{}, scale, scale, gocv.InterpolationArea))
	frame.Pix = resized.ToBytes()
	frame.Width, frame.Height = resized.Cols(), resized.Rows()
	require.NoError(t, errors.Join(source.Close(), resized.Close()))
	return frame
}

// ApplyGainAndNoise returns frame multiplied by gain, plus Gaussian noise with standard deviation sigma.
func ApplyGainAndNoise(frame camera.Frame, gain, sigma float64, seed uint64) camera.Frame {
	const noiseSampleCount = 4099 // Drawing from a table is faster than NormFloat64 for every pixel.
	random := rand.New(rand.NewPCG(seed, 0))
	pix := make([]byte, len(frame.Pix))
	var samples [noiseSampleCount]float64
	for i := range samples {
		samples[i] = sigma * random.NormFloat64()
	}
	for i, level := range frame.Pix {
		pix[i] = byte(max(0, min(255, float64(level)*gain+samples[random.IntN(len(samples))])))
	}
	frame.Pix = pix
	return frame
}

// WriteImageSequence writes frames into a new directory as 0.jpg, 1.jpg and so on.
func WriteImageSequence(t testing.TB, frames ...camera.Frame) (dir string) {
	t.Helper()
	dir = t.TempDir()
	for i, frame := range frames {
		mat, err := frame.Mat()
		require.NoError(t, err)
		require.True(t, gocv.IMWrite(filepath.Join(dir, fmt.Sprintf("%d.jpg", i)), mat))
		require.NoError(t, mat.Close())
	}
	return dir
}

// MirrorFrame returns frame flipped horizontally.
func MirrorFrame(frame camera.Frame) camera.Frame {
	pix := make([]byte, 0, len(frame.Pix))
	for row := range slices.Chunk(frame.Pix, 3*frame.Width) {
		for x := len(row); x > 0; x -= 3 {
			pix = append(pix, row[x-3:x]...)
		}
	}
	frame.Pix = pix
	return frame
}
