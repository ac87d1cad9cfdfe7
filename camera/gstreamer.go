package camera

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

const (
	bgrSink       = "videoconvert ! video/x-raw,format=BGR ! appsink drop=true max-buffers=1 sync=false"
	defaultCSIFPS = 30
)

// appendAppSink adds a BGR sink to a pipeline that has no appsink.
func appendAppSink(pipeline string) string {
	if strings.Contains(pipeline, "appsink") {
		return pipeline
	}
	return strings.TrimRight(pipeline, "! \t\n") + " ! " + bgrSink
}

func buildCSIPipeline(config Config) string {
	sensorID := strings.TrimPrefix(config.getSource(), csiPrefix)
	element := append([]string{"nvarguscamerasrc", "sensor-id=" + sensorID}, buildCSILockProperties(config)...)
	width, height := config.getSize()
	return appendAppSink(fmt.Sprintf(
		"%s ! video/x-raw(memory:NVMM),width=%d,height=%d,framerate=%d/1 ! nvvidconv ! video/x-raw,format=BGRx",
		strings.Join(element, " "), width, height, cmp.Or(config.FPS, defaultCSIFPS)))
}

// buildCSILockProperties returns the properties of nvarguscamerasrc. Argus has no focus control.
func buildCSILockProperties(config Config) []string {
	var properties []string
	if config.ExposureMS != 0 {
		nanoseconds := int64(config.ExposureMS * float64(time.Millisecond))
		properties = append(properties, fmt.Sprintf(`exposuretimerange="%d %[1]d"`, nanoseconds))
	}
	if config.Gain != nil {
		properties = append(properties, fmt.Sprintf(`gainrange="%d %[1]d" ispdigitalgainrange="1 1"`, *config.Gain))
	}
	if config.LockExposure || config.ExposureMS != 0 {
		properties = append(properties, "aelock=true")
	}
	if config.LockWhiteBalance {
		properties = append(properties, "awblock=true")
	}
	return properties
}
