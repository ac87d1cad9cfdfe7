package camera

import (
	"bytes"
	"encoding/binary"
)

const (
	jpegMarkerPrefix = 0xFF
	jpegFirstRestart = 0xD0
	jpegStartOfImage = 0xD8
	jpegEndOfImage   = 0xD9
	jpegLengthBytes  = 2
)

// isJPEGComplete reports whether the image has its end marker. OpenCV fills the missing part of a truncated JPEG
// with grey and reports success. The segments are parsed because an embedded thumbnail has an end marker too, and
// phones append data after the image's own.
func isJPEGComplete(data []byte) bool {
	for {
		next := bytes.IndexByte(data, jpegMarkerPrefix) + 1
		if next == 0 || next == len(data) {
			return false
		}
		data = data[next:]
		switch marker := data[0]; {
		case marker == jpegEndOfImage:
			return true
		case marker <= 1, marker == jpegMarkerPrefix, marker >= jpegFirstRestart && marker <= jpegStartOfImage:
			continue // stuffing, padding, or a marker with no segment
		}
		if len(data) < 1+jpegLengthBytes {
			return false
		}
		end := 1 + int(binary.BigEndian.Uint16(data[1:]))
		if end > len(data) {
			return false
		}
		data = data[end:]
	}
}
