package camera

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"image"
	"image/png"
	"io"
	"slices"
	"testing"

	"github.com/gen2brain/gav1d/avif"
	"github.com/gen2brain/h265/heic"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// newMarkedImage returns a black image whose top left quarter is orange. Its eight orientations all differ.
func newMarkedImage() image.Image {
	marked := fillImage(image.NewRGBA(image.Rect(0, 0, testWidth, testHeight)), image.Black)
	fillImage(marked.SubImage(image.Rect(0, 0, testWidth/2, testHeight/2)).(*image.RGBA), orange)
	return marked
}

func newOrientationEXIF(orientation byte) []byte {
	const header, entryCount, entryStart = "MM\x00\x2a\x00\x00\x00\x08", "\x00\x01", "\x01\x12\x00\x03\x00\x00\x00\x01"
	return append([]byte(header+entryCount+entryStart), 0, orientation, 0, 0, 0, 0, 0, 0)
}

// assertOrientation compares a decoded file with a JPEG of newMarkedImage that OpenCV has oriented.
func assertOrientation(t *testing.T, encoded []byte, orientation byte) {
	t.Helper()
	var expected, actual Frame
	reference := insertEXIF(encodeJPEG(t, newMarkedImage()), newOrientationEXIF(orientation))
	require.NoError(t, decodeImage(reference, &expected))
	require.NoError(t, decodeImage(encoded, &actual))
	require.Equal(t, image.Pt(expected.Width, expected.Height), image.Pt(actual.Width, actual.Height))
	for _, y := range []int{actual.Height / 4, actual.Height * 3 / 4} {
		for _, x := range []int{actual.Width / 4, actual.Width * 3 / 4} {
			offset := (y*actual.Width + x) * bytesPerPixel
			assert.InDeltaSlice(t, expected.Pix[offset:offset+3], actual.Pix[offset:offset+3], 12, "pixel %d,%d", x, y)
		}
	}
}

func encodeRIFFChunk(id string, body []byte) []byte {
	return slices.Concat(binary.LittleEndian.AppendUint32([]byte(id), uint32(len(body))), body, make([]byte, len(body)%2))
}

func TestReadImage_AppliesWebPOrientation(t *testing.T) {
	input := writeFile(t, t.TempDir(), "a.png", encodeImage(t, png.Encode, newMarkedImage()))
	const fileHeaderBytes, hasEXIFFlag = 12, 8
	imageChunk := runFFmpeg(t, "-i "+input+" -lossless 1", "a.webp")[fileHeaderBytes:]
	extendedHeader := encodeRIFFChunk("VP8X", []byte{hasEXIFFlag, 0, 0, 0, testWidth - 1, 0, 0, testHeight - 1, 0, 0})
	for orientation := byte(1); orientation <= 8; orientation++ {
		for _, prefix := range []string{"", "Exif\x00\x00"} {
			t.Run(fmt.Sprint(orientation), func(t *testing.T) {
				exif := encodeRIFFChunk("EXIF", append([]byte(prefix), newOrientationEXIF(orientation)...))
				file := encodeRIFFChunk("RIFF", slices.Concat([]byte("WEBP"), extendedHeader, imageChunk, exif))
				assertOrientation(t, file, orientation)
			})
		}
	}
}

// replaceColourProperty overwrites a HEIF file's optional colr box with a property of one byte, at the same length.
func replaceColourProperty(t *testing.T, encoded []byte, boxType string, value byte) []byte {
	modified := bytes.Clone(encoded)
	offset := bytes.Index(modified, []byte("colrnclx"))
	require.Positive(t, offset)
	copy(modified[offset:], append([]byte(boxType), value))
	return modified
}

func TestReadImage_DecodesHEICAndAVIF(t *testing.T) {
	for name, encode := range map[string]func(io.Writer, image.Image) error{
		"a.heic": func(w io.Writer, source image.Image) error {
			return heic.Encode(w, source, heic.EncodeOptions{Quality: 90})
		},
		"a.avif": func(w io.Writer, source image.Image) error {
			return avif.Encode(w, source, avif.EncodeOptions{Quality: 90})
		},
	} {
		t.Run(name, func(t *testing.T) {
			encoded := encodeImage(t, encode, newMarkedImage())
			assertOrientation(t, encoded, 1)
			// irot counts quarter turns anticlockwise, and imir 1 exchanges left and right.
			assertOrientation(t, replaceColourProperty(t, encoded, "irot", 3), 6)
			assertOrientation(t, replaceColourProperty(t, encoded, "imir", 1), 2)

			directory := t.TempDir()
			writeFile(t, directory, name, encoded)
			assert.Equal(t, name, mustNext(t, mustOpenRecording(t, directory)).Name)

			_, err := ReadImage(writeFile(t, directory, name, encoded[:len(encoded)-10]))
			assert.ErrorContains(t, err, "truncated")
		})
	}
}

func TestReadImage_DecodesTenBitAVIFFromLibaom(t *testing.T) {
	input := writeFile(t, t.TempDir(), "a.png", encodeImage(t, png.Encode, newMarkedImage()))
	assertOrientation(t, runFFmpeg(t, "-i "+input+" -pix_fmt yuv420p10le -colorspace smpte170m -crf 10", "a.avif"), 1)
}

func encodeCMYKTIFF(pixel []byte) []byte {
	pixels := bytes.Repeat(pixel, testWidth*testHeight)
	order := binary.LittleEndian
	file := append(order.AppendUint32([]byte("II\x2a\x00"), uint32(tiffHeaderBytes+len(pixels))), pixels...)
	entries := [][2]int{
		{tiffTagImageWidth, testWidth},
		{tiffTagImageLength, testHeight},
		{258, 8},               // BitsPerSample
		{262, 5},               // PhotometricInterpretation: separated
		{273, tiffHeaderBytes}, // StripOffsets
		{277, 4},               // SamplesPerPixel
		{279, len(pixels)},     // StripByteCounts
	}
	file = order.AppendUint16(file, uint16(len(entries)))
	for _, entry := range entries {
		file = order.AppendUint16(order.AppendUint16(file, uint16(entry[0])), tiffTypeShort)
		file = order.AppendUint32(order.AppendUint32(file, 1), uint32(entry[1]))
	}
	return order.AppendUint32(file, 0)
}

func TestReadImage_DecodesCMYKTIFF(t *testing.T) {
	encoded := encodeCMYKTIFF([]byte{255 - orange.R, 255 - orange.G, 255 - orange.B, 0})
	frame, err := ReadImage(writeFile(t, t.TempDir(), "a.tif", encoded))
	require.NoError(t, err)
	assert.Equal(t, testWidth, frame.Width)
	assert.InDeltaSlice(t, orangeBGR, frame.Pix[:3], 1)
}

func FuzzFindOrientation(f *testing.F) {
	f.Add(newOrientationEXIF(6))
	f.Add([]byte("II\x2a\x00\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, exif []byte) {
		expected, _ := findTIFFTag(bytes.TrimPrefix(exif, []byte("Exif\x00\x00")), tiffTagOrientation)
		file := encodeRIFFChunk("RIFF", append([]byte("WEBP"), encodeRIFFChunk("EXIF", exif)...))
		assert.Equal(t, expected, findWebPOrientation(file))
	})
}
