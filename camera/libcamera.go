package camera

import (
	"bytes"
	"cmp"
	"fmt"
	"os"

	"gocv.io/x/gocv"
)

// deviceTreeCompatiblePath lists the board's "vendor,model" names, each terminated by a NUL.
const deviceTreeCompatiblePath = "/sys/firmware/devicetree/base/compatible"

// isRaspberryPi reports whether the device tree property at compatiblePath names a Raspberry Pi.
func isRaspberryPi(compatiblePath string) bool {
	names, err := os.ReadFile(compatiblePath)
	return err == nil && bytes.HasPrefix(names, []byte("raspberrypi,"))
}

// openLibcamera opens a Raspberry Pi's camera module.
func openLibcamera(config Config, warn func(string)) (*gocv.VideoCapture, error) {
	pipeline, err := buildLibcameraPipeline(config, warn)
	if err != nil {
		return nil, err
	}
	return openWithBackend(pipeline, gocv.VideoCaptureGstreamer)
}

// buildLibcameraPipeline fails for any sensor but the first, because libcamerasrc selects cameras only by name.
func buildLibcameraPipeline(config Config, warn func(string)) (string, error) {
	if source := config.getSource(); source != csiPrefix+"0" {
		return "", fmt.Errorf("camera.source is %q, but a Raspberry Pi supports only csi:0; "+
			"for another camera give a pipeline that starts with libcamerasrc camera-name=NAME", source)
	}
	if config.LockFocus || len(buildCSILockProperties(config)) > 0 {
		warn("locks, exposure_ms and gain are not applied on a Raspberry Pi; " +
			"give a pipeline with the properties that gst-inspect-1.0 libcamerasrc lists")
	}
	width, height := config.getSize()
	// Without a format, libcamerasrc may negotiate greyscale.
	return appendAppSink(fmt.Sprintf("libcamerasrc ! video/x-raw,format=NV12,width=%d,height=%d,framerate=%d/1",
		width, height, cmp.Or(config.FPS, defaultCSIFPS))), nil
}
