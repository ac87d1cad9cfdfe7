package camera

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// From linux/videodev2.h. Every field that is read here is a 32-bit word, so the structures are handled as words.
const (
	vidiocEnumFormats   = 0xc0405602
	vidiocEnumSizes     = 0xc02c564a
	vidiocEnumIntervals = 0xc034564b

	// struct v4l2_fmtdesc
	formatWordCount = 16
	formatCodeIndex = 11
	// struct v4l2_frmsizeenum: a width and a height, or the minimum, maximum and step of each
	sizeWordCount  = 11
	sizeTypeIndex  = 2
	sizeValueIndex = 3
	v4l2Discrete   = 1
	// struct v4l2_frmivalenum: the only interval, or the shortest of a range, as a fraction
	intervalWordCount        = 13
	intervalNumeratorIndex   = 5
	intervalDenominatorIndex = 6
)

// maxEnumerationLength stops the enumeration of a faulty driver that never ends a list.
const maxEnumerationLength = 256

// Mode is a pixel format and frame size that a camera supports.
type Mode struct {
	Format        string
	Width, Height int
	FPS           float64 // the highest frame rate, or 0 if unknown
}

// String formats the mode as in "MJPG 1280x720 at 30 fps".
func (m Mode) String() string {
	if m.FPS == 0 {
		return fmt.Sprintf("%s %dx%d", m.Format, m.Width, m.Height)
	}
	return fmt.Sprintf("%s %dx%d at %.3g fps", m.Format, m.Width, m.Height, m.FPS)
}

// RequestedMode returns the mode that is requested from a V4L2 camera.
func (c Config) RequestedMode() Mode {
	width, height := c.getSize()
	return Mode{Format: cmp.Or(c.Format, defaultFormat), Width: width, Height: height, FPS: float64(c.FPS)}
}

// ListModes returns the modes of a V4L2 camera, even while another program streams from it. For any other source it
// returns nil.
func ListModes(config Config) ([]Mode, error) {
	source := config.getSource()
	if detectSourceType(source) != sourceV4L2 {
		return nil, nil
	}
	fd, err := unix.Open(getDevicePath(source), unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, explainDeviceError(err)
	}
	defer unix.Close(fd)
	ioctl := enumerator(func(request uintptr, words []uint32) bool {
		_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(unsafe.Pointer(&words[0])))
		return errno == 0
	})
	return ioctl.listModes(config.RequestedMode()), nil
}

// enumerator makes one ioctl request, and reports whether the driver filled in the remaining words.
type enumerator func(request uintptr, words []uint32) bool

// listEntries requests consecutive entries until one fails. Each structure begins with its index, then the keys.
func (ioctl enumerator) listEntries(request uintptr, wordCount int, keys ...uint32) (entries [][]uint32) {
	for index := range uint32(maxEnumerationLength) {
		words := make([]uint32, wordCount)
		words[0] = index
		copy(words[1:], keys)
		if !ioctl(request, words) {
			break
		}
		entries = append(entries, words)
	}
	return entries
}

// listModes represents a range of sizes by its maximum, and by the requested size if the range contains it.
func (ioctl enumerator) listModes(requested Mode) (modes []Mode) {
	formats := slices.Concat(
		ioctl.listEntries(vidiocEnumFormats, formatWordCount, v4l2BufferCapture),
		ioctl.listEntries(vidiocEnumFormats, formatWordCount, v4l2BufferCaptureMP),
	)
	for _, format := range formats {
		code := format[formatCodeIndex]
		for _, size := range ioctl.listEntries(vidiocEnumSizes, sizeWordCount, code) {
			values := size[sizeValueIndex:]
			if size[sizeTypeIndex] == v4l2Discrete {
				modes = append(modes, ioctl.queryMode(code, values[0], values[1]))
				continue
			}
			widths := sizeRange{minimum: values[0], maximum: values[1], step: values[2]}
			heights := sizeRange{minimum: values[3], maximum: values[4], step: values[5]}
			modes = append(modes, ioctl.queryMode(code, widths.maximum, heights.maximum))
			width, height := uint32(requested.Width), uint32(requested.Height)
			isMaximum := width == widths.maximum && height == heights.maximum
			if widths.contains(width) && heights.contains(height) && !isMaximum {
				modes = append(modes, ioctl.queryMode(code, width, height))
			}
		}
	}
	return modes
}

// queryMode returns the mode for a format code and size, with its highest frame rate.
func (ioctl enumerator) queryMode(code, width, height uint32) Mode {
	mode := Mode{Format: string(binary.LittleEndian.AppendUint32(nil, code)), Width: int(width), Height: int(height)}
	for _, interval := range ioctl.listEntries(vidiocEnumIntervals, intervalWordCount, code, width, height) {
		if numerator := interval[intervalNumeratorIndex]; numerator != 0 {
			mode.FPS = max(mode.FPS, float64(interval[intervalDenominatorIndex])/float64(numerator))
		}
	}
	return mode
}

type sizeRange struct{ minimum, maximum, step uint32 }

func (r sizeRange) contains(value uint32) bool {
	return value >= r.minimum && value <= r.maximum && (value-r.minimum)%max(r.step, 1) == 0
}
