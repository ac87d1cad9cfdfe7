package camera

import (
	"bytes"
	"encoding/binary"
	"image"
	"image/color"
	"image/png"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gocv.io/x/gocv"
	"golang.org/x/image/bmp"
	"golang.org/x/image/tiff"
)

var (
	orange    = color.RGBA{R: 200, G: 100, B: 20, A: 255}
	orangeBGR = []byte{20, 100, 200}
)

func encodeImage(t *testing.T, encoder func(io.Writer, image.Image) error, source image.Image) []byte {
	var encoded bytes.Buffer
	require.NoError(t, encoder(&encoded, source))
	return encoded.Bytes()
}

func encodeTIFF(w io.Writer, source image.Image) error {
	return tiff.Encode(w, source, nil)
}

func insertEXIF(encoded, exif []byte) []byte {
	segment := slices.Concat([]byte("Exif\x00\x00"), exif)
	header := binary.BigEndian.AppendUint16([]byte{0xFF, 0xE1}, uint16(len(segment)+2))
	return slices.Concat(encoded[:2], header, segment, encoded[2:])
}

func TestReadImage_ReturnsBGR(t *testing.T) {
	bounds := image.Rect(0, 0, testWidth, testHeight)
	complete := encodeJPEG(t, newUniformImage(orange))
	translucentOrange := color.NRGBA{R: 200, G: 100, B: 20, A: 128}
	for name, data := range map[string][]byte{
		"colour.jpg":  complete,
		"trailer.jpg": slices.Concat(complete, []byte("a motion photo's video")),
		"colour.bmp":  encodeImage(t, bmp.Encode, newUniformImage(orange)),
		"colour.tif":  encodeImage(t, encodeTIFF, newUniformImage(orange)),
		"colour.webp": runFFmpeg(t, "-f lavfi -i color=0xC86414:s=64x48 -frames:v 1 -lossless 1", "a.webp"),
		"grey.png":    encodeImage(t, png.Encode, fillImage(image.NewGray(bounds), color.Gray{Y: 90})),
		"alpha.png":   encodeImage(t, png.Encode, fillImage(image.NewNRGBA(bounds), translucentOrange)),
		"16-bit.png":  encodeImage(t, png.Encode, fillImage(image.NewRGBA64(bounds), orange)),
	} {
		t.Run(name, func(t *testing.T) {
			frame, err := ReadImage(writeFile(t, t.TempDir(), name, data))
			require.NoError(t, err)
			require.Len(t, frame.Pix, testWidth*testHeight*3)
			expected := orangeBGR
			if name == "grey.png" {
				expected = []byte{90, 90, 90}
			}
			assert.InDeltaSlice(t, expected, frame.Pix[:3], 3)
			assert.Equal(t, testWidth, frame.Width)
			assert.Equal(t, name, frame.Name)
			assert.True(t, frame.Still)

			_, err = ReadImage(writeFile(t, t.TempDir(), name, data[:min(len(data), len(complete))*9/10]))
			assert.ErrorContains(t, err, "truncated")
		})
	}
}

func TestReadImage_AppliesJPEGOrientation(t *testing.T) {
	const rotateClockwise = 6
	encoded := insertEXIF(encodeJPEG(t, newUniformImage(orange)), newOrientationEXIF(rotateClockwise))
	frame, err := ReadImage(writeFile(t, t.TempDir(), "a.jpg", encoded))
	require.NoError(t, err)
	assert.Equal(t, []int{testHeight, testWidth}, []int{frame.Width, frame.Height})
}

func TestReadImage_ExplainsInvalidFiles(t *testing.T) {
	directory := t.TempDir()
	complete := encodeJPEG(t, newUniformImage(orange))
	withThumbnail := insertEXIF(complete, complete)
	oversized := bytes.Clone(complete)
	copy(oversized[bytes.Index(oversized, []byte{0xFF, 0xC0})+5:], []byte{0x40, 0, 0x40, 0})
	largeFile := writeFile(t, directory, "largeFile.jpg", complete)
	require.NoError(t, os.Truncate(largeFile, maxImageMebibytes<<20+1))

	for path, expected := range map[string]string{
		directory:                              "is a directory",
		largeFile:                              "256 MiB",
		filepath.Join(directory, "absent.jpg"): "check the path",
		writeFile(t, directory, "empty.jpg", nil):                                 "is empty",
		writeFile(t, directory, "oversized.jpg", oversized):                       "64 megapixels",
		writeFile(t, directory, "text.jpg", []byte("1. e4 e5")):                   "not a JPEG",
		writeFile(t, directory, "cut.jpg", withThumbnail[:len(withThumbnail)-10]): "truncated",
	} {
		_, err := ReadImage(path)
		assert.ErrorContains(t, err, path)
		assert.ErrorContains(t, err, expected)
	}
}

func TestImageReader_DoesNotReturnPreviousImageOnFailure(t *testing.T) {
	good := encodeJPEG(t, newUniformImage(orange))
	bad := bytes.Clone(good)
	bad[bytes.Index(bad, []byte{0xFF, 0xDA})+5] = 9 // the scan refers to a component that the image lacks
	var images ImageReader
	_, err := images.Read(writeFile(t, t.TempDir(), "good.jpg", good))
	require.NoError(t, err)
	_, err = images.Read(writeFile(t, t.TempDir(), "bad.jpg", bad))
	assert.ErrorContains(t, err, "damaged")
}

func TestIsJPEGComplete_DetectsEveryTruncation(t *testing.T) {
	frame := Frame{Pix: make([]byte, testWidth*testHeight*3), Width: testWidth, Height: testHeight}
	for i := range frame.Pix {
		frame.Pix[i] = byte(i * i >> 3)
	}
	mat, err := frame.Mat()
	require.NoError(t, err)
	defer mat.Close()
	parameters := []int{gocv.IMWriteJpegProgressive, 1, gocv.IMWriteJpegRstInterval, 2}
	encoded, err := gocv.IMEncodeWithParams(gocv.JPEGFileExt, mat, parameters)
	require.NoError(t, err)
	defer encoded.Close()

	data := encoded.GetBytes()
	require.True(t, isJPEGComplete(data))
	for length := range data {
		require.False(t, isJPEGComplete(data[:length]), "truncated at %d", length)
	}
}

func FuzzIsJPEGComplete(f *testing.F) {
	f.Add(encodeJPEG(f, newUniformImage(orange)))
	f.Add([]byte("\xff\xd8\xff\xe1\x00\x00\xff\xff\xd9"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if isJPEGComplete(data) {
			assert.True(t, bytes.Contains(data, []byte{0xFF, 0xD9}))
			assert.True(t, isJPEGComplete(slices.Concat(data, []byte("\xff\xe1trailer"))))
		}
	})
}
