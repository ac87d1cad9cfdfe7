package camera

import (
	"bytes"
	"encoding/binary"
	"io"

	"gocv.io/x/gocv"
	"golang.org/x/image/riff"
)

// From the TIFF 6.0 specification, whose structure EXIF shares.
const (
	tiffTagImageWidth  = 256
	tiffTagImageLength = 257
	tiffTagOrientation = 274

	tiffTypeShort = 3
	tiffTypeLong  = 4

	tiffHeaderBytes = 8
	tiffEntryBytes  = 12
)

// The flip codes of cv::flip.
const (
	flipVertical   = 0
	flipHorizontal = 1
	flipBoth       = -1
)

// orientationTransforms maps each EXIF orientation other than upright (1) to the steps that correct it.
var orientationTransforms = map[int]struct {
	transpose, flip bool
	flipCode        int
}{
	2: {flip: true, flipCode: flipHorizontal},
	3: {flip: true, flipCode: flipBoth},
	4: {flip: true, flipCode: flipVertical},
	5: {transpose: true},
	6: {transpose: true, flip: true, flipCode: flipHorizontal},
	7: {transpose: true, flip: true, flipCode: flipBoth},
	8: {transpose: true, flip: true, flipCode: flipVertical},
}

// findTIFFTag returns the value of an integer tag in the first directory of TIFF or EXIF data.
func findTIFFTag(data []byte, tag uint16) (value int, found bool) {
	if len(data) < tiffHeaderBytes {
		return 0, false
	}
	var order binary.ByteOrder = binary.BigEndian
	if bytes.HasPrefix(data, []byte("II")) {
		order = binary.LittleEndian
	}
	offset := int(order.Uint32(data[4:]))
	if offset+2 > len(data) {
		return 0, false
	}
	entries := data[offset+2:]
	for i := range min(int(order.Uint16(data[offset:])), len(entries)/tiffEntryBytes) {
		// An entry holds the tag (2 bytes), the type (2), the count (4) and the value (4).
		entry := entries[i*tiffEntryBytes:]
		if order.Uint16(entry) != tag {
			continue
		}
		switch order.Uint16(entry[2:]) {
		case tiffTypeShort:
			return int(order.Uint16(entry[8:])), true
		case tiffTypeLong:
			return int(order.Uint32(entry[8:])), true
		}
	}
	return 0, false
}

// findWebPOrientation returns the orientation in a WebP file's EXIF chunk, or 0 if there is none.
func findWebPOrientation(encoded []byte) int {
	const maxEXIFBytes = 1 << 20
	_, chunks, err := riff.NewReader(bytes.NewReader(encoded))
	if err != nil {
		return 0
	}
	for {
		id, _, chunk, err := chunks.Next()
		if err != nil {
			return 0
		}
		if string(id[:]) == "EXIF" {
			exif, _ := io.ReadAll(io.LimitReader(chunk, maxEXIFBytes)) // a partial chunk can still have the tag
			// Some writers keep the prefix of JPEG's EXIF segment.
			orientation, _ := findTIFFTag(bytes.TrimPrefix(exif, []byte("Exif\x00\x00")), tiffTagOrientation)
			return orientation
		}
	}
}

// applyOrientation makes the frame upright. It ignores an invalid orientation.
func applyOrientation(frame *Frame, orientation int) error {
	transform, isNeeded := orientationTransforms[orientation]
	if !isNeeded {
		return nil
	}
	if err := checkMemory(frame.Width, frame.Height, len(frame.Pix)); err != nil {
		return err
	}
	stored, err := frame.Mat()
	if err != nil {
		return err
	}
	defer stored.Close()
	upright := gocv.NewMat()
	defer upright.Close()
	if transform.transpose {
		err = gocv.Transpose(stored, &upright)
	} else {
		err = stored.CopyTo(&upright)
	}
	if err == nil && transform.flip {
		err = gocv.Flip(upright, &upright, transform.flipCode)
	}
	if err != nil {
		return err
	}
	return frame.copyFrom(&upright)
}
