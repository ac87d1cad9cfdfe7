package camera

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"image"
	"image/color"

	"github.com/gen2brain/gav1d/avif"
	"github.com/gen2brain/h265/heic"
)

// heifBytesPerPixel is the peak memory of decoding: 16-bit planes, an RGBA image, its rotated copy and the frame.
const heifBytesPerPixel = 28

// decodeHEIF decodes a HEIC or AVIF image with its crop, rotation and mirror properties. In these formats the EXIF
// orientation only repeats those properties, and must not be applied as well.
func decodeHEIF(encoded []byte, header image.Config, frame *Frame) error {
	err := checkMemory(header.Width, header.Height, header.Width*header.Height*heifBytesPerPixel)
	if err != nil {
		return err
	}
	// The coded size exceeds the declared size by padding. A file that understates it by more is rejected.
	const maxPadding = 512
	sizeLimit := (header.Width + maxPadding) * (header.Height + maxPadding)
	var decoded image.Image
	if hasAVIFBrand(encoded) {
		decoded, err = avif.Decode(bytes.NewReader(encoded), avif.Options{AutoRotate: true, FrameSizeLimit: sizeLimit})
	} else {
		decoded, err = heic.Decode(bytes.NewReader(encoded), heic.Options{AutoRotate: true, FrameSizeLimit: sizeLimit})
	}
	if err != nil {
		return fmt.Errorf("the image is truncated, damaged or unsupported (%w); save it again as a JPEG", err)
	}
	return frame.copyFromImage(decoded)
}

// hasAVIFBrand reports whether the ftyp box lists an AVIF brand. The major brand can be a generic one.
func hasAVIFBrand(encoded []byte) bool {
	fileType := encoded[:min(int(binary.BigEndian.Uint32(encoded)), len(encoded))]
	return bytes.Contains(fileType, []byte("avif")) || bytes.Contains(fileType, []byte("avis"))
}

// copyFromImage converts source to BGR. Like OpenCV, it ignores alpha.
func (f *Frame) copyFromImage(source image.Image) error {
	bounds := source.Bounds()
	if err := f.resize(bounds.Dx(), bounds.Dy()); err != nil {
		return err
	}
	getPixel := func(x, y int) color.NRGBA {
		return color.NRGBAModel.Convert(source.At(x, y)).(color.NRGBA)
	}
	if eightBit, is8Bit := source.(*image.NRGBA); is8Bit {
		getPixel = eightBit.NRGBAAt
	}
	pixels := f.Pix[:0]
	for y := bounds.Min.Y; y < bounds.Max.Y; y++ {
		for x := bounds.Min.X; x < bounds.Max.X; x++ {
			pixel := getPixel(x, y)
			pixels = append(pixels, pixel.B, pixel.G, pixel.R)
		}
	}
	return nil
}
