package camera

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"time"
	"unsafe"

	"gocv.io/x/gocv"
	"golang.org/x/sys/unix"
)

// settleTime lets the automatic controls converge before they are locked.
const settleTime = 2 * time.Second

// From linux/videodev2.h.
const (
	vidiocReqbufs       = 0xc0145608
	v4l2BufferCapture   = 1
	v4l2BufferCaptureMP = 9
	v4l2MemoryMapped    = 1
)

type v4l2RequestBuffers struct {
	count, bufferType, memory uint32
	_                         [2]uint32
}

func openV4L2(config Config, warn func(string)) (*gocv.VideoCapture, error) {
	path := getDevicePath(config.getSource())
	if err := probeDevice(path); err != nil {
		return nil, err
	}
	capture, err := openWithBackend(path, gocv.VideoCaptureV4L2)
	if err != nil {
		return nil, err
	}
	setMode(capture, config, warn)
	applyLocks(capture, config, func() { discardFrames(capture, settleTime) }, warn)
	return capture, nil
}

func getDevicePath(source string) string {
	if numberPattern.MatchString(source) {
		return "/dev/video" + source
	}
	return source
}

// probeDevice finds the cause of a failure, which OpenCV does not give. Requesting
// zero buffers has no effect, but fails on a device that is streaming for
// another program or is not a camera.
func probeDevice(path string) error {
	fd, err := unix.Open(path, unix.O_RDWR|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return explainDeviceError(err)
	}
	defer unix.Close(fd)
	var errno unix.Errno
	for _, bufferType := range []uint32{v4l2BufferCapture, v4l2BufferCaptureMP} {
		request := v4l2RequestBuffers{bufferType: bufferType, memory: v4l2MemoryMapped}
		_, _, errno = unix.Syscall(unix.SYS_IOCTL, uintptr(fd), vidiocReqbufs, uintptr(unsafe.Pointer(&request)))
		if errno != unix.EINVAL {
			break
		}
	}
	if errno != 0 {
		return explainDeviceError(errno)
	}
	return nil
}

func explainDeviceError(err error) error {
	switch {
	case errors.Is(err, unix.ENOENT), errors.Is(err, unix.ENODEV), errors.Is(err, unix.ENXIO):
		return errors.New("there is no such device; plug the camera in, or find its name with `ls /dev/v4l/by-id`")
	case errors.Is(err, unix.EACCES), errors.Is(err, unix.EPERM):
		return errors.New("permission denied; add the user that runs boardwatch to the video group, " +
			"and check that the service may use devices")
	case errors.Is(err, unix.EBUSY):
		return errors.New("the device is busy; stop the other program that uses it, " +
			"which `fuser -v /dev/video*` names")
	case errors.Is(err, unix.EINVAL), errors.Is(err, unix.ENOTTY):
		return errors.New("this device does not capture video; a USB camera has several, " +
			"so use the one in /dev/v4l/by-id that ends in index0")
	}
	return fmt.Errorf("%w; reconnect the camera and look at `dmesg`", err)
}

func setMode(device deviceControls, config Config, warn func(string)) {
	format := cmp.Or(config.Format, defaultFormat)
	width, height := config.getSize()
	// The format is set first, because it determines the available sizes.
	device.Set(gocv.VideoCaptureFOURCC, encodeFourCC(format))
	device.Set(gocv.VideoCaptureFrameWidth, float64(width))
	device.Set(gocv.VideoCaptureFrameHeight, float64(height))
	if config.FPS != 0 {
		device.Set(gocv.VideoCaptureFPS, float64(config.FPS))
	}

	const nextStep = "; `v4l2-ctl --list-formats-ext` lists its modes"
	if device.Get(gocv.VideoCaptureFOURCC) != encodeFourCC(format) {
		warn("the camera ignored the format " + format + nextStep)
	}
	actualWidth := int(device.Get(gocv.VideoCaptureFrameWidth))
	actualHeight := int(device.Get(gocv.VideoCaptureFrameHeight))
	if actualWidth != width || actualHeight != height {
		warn(fmt.Sprintf("the camera ignored the size %dx%d and uses %dx%d",
			width, height, actualWidth, actualHeight) + nextStep)
	}
	if fps := device.Get(gocv.VideoCaptureFPS); config.FPS != 0 && int(math.Round(fps)) != config.FPS {
		warn(fmt.Sprintf("the camera ignored the rate of %d fps and uses %.4g", config.FPS, fps) + nextStep)
	}
}

func encodeFourCC(code string) float64 {
	return float64(binary.LittleEndian.Uint32([]byte(code)))
}

func discardFrames(capture *gocv.VideoCapture, duration time.Duration) {
	discarded := gocv.NewMat()
	defer discarded.Close()
	deadline := time.Now().Add(duration)
	for time.Now().Before(deadline) {
		capture.Read(&discarded) // a persistent failure is reported when capture starts
	}
}
