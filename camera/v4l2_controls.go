package camera

import (
	"fmt"
	"math"
	"slices"

	"gocv.io/x/gocv"
)

const (
	v4l2ExposureManual           = 1
	v4l2ExposureAperturePriority = 3 // the automatic mode of USB cameras
	v4l2ExposureUnitsPerMS       = 10

	// OpenCV reports this for a control that the camera lacks.
	unsupportedControl = -1
	controlsHint       = "; `v4l2-ctl --list-ctrls` lists its controls and their ranges"
)

// deviceControls is the part of a V4L2 capture that changes settings. Set reports
// nothing, so every value is read back.
type deviceControls interface {
	Set(gocv.VideoCaptureProperties, float64)
	Get(gocv.VideoCaptureProperties) float64
}

// controlLock describes how to switch one control from automatic to a fixed value.
type controlLock struct {
	name              string
	isRequested       bool // the lock key is set
	value             *int // nil to use the automatic control's value
	mode, control     gocv.VideoCaptureProperties
	automatic, manual float64
}

func listRequestedLocks(config Config) []controlLock {
	focus := controlLock{
		name: "focus", isRequested: config.LockFocus, value: config.Focus,
		mode: gocv.VideoCaptureAutoFocus, control: gocv.VideoCaptureFocus, automatic: 1,
	}
	exposure := controlLock{
		name: "exposure", isRequested: config.LockExposure,
		mode: gocv.VideoCaptureAutoExposure, control: gocv.VideoCaptureExposure,
		automatic: v4l2ExposureAperturePriority, manual: v4l2ExposureManual,
	}
	if config.ExposureMS != 0 {
		exposure.value = new(max(1, int(math.Round(config.ExposureMS*v4l2ExposureUnitsPerMS))))
	}
	whiteBalance := controlLock{
		name: "white balance", isRequested: config.LockWhiteBalance,
		mode: gocv.VideoCaptureAutoWB, control: gocv.VideoCaptureWBTemperature, automatic: 1,
	}
	if config.WhiteBalanceKelvin != 0 {
		whiteBalance.value = &config.WhiteBalanceKelvin
	}
	return slices.DeleteFunc([]controlLock{focus, exposure, whiteBalance}, func(l controlLock) bool {
		return !l.isRequested && l.value == nil
	})
}

// applyLocks locks the requested controls. It first calls settle to stream for a while, so that the automatic
// values converge, and because some cameras reset their controls when streaming starts.
func applyLocks(device deviceControls, config Config, settle func(), warn func(string)) {
	locks := listRequestedLocks(config)
	if len(locks) == 0 && config.Gain == nil {
		return
	}
	for _, l := range locks {
		if l.value == nil {
			// A camera retains an earlier lock, which may have been made in different lighting.
			device.Set(l.mode, l.automatic)
		}
	}
	settle()
	for _, l := range locks {
		l.apply(device, warn)
	}
	if config.Gain != nil {
		setControl(device, "gain", gocv.VideoCaptureGain, float64(*config.Gain), warn)
	}
}

func (l controlLock) apply(device deviceControls, warn func(string)) {
	value := device.Get(l.control)
	if l.value != nil {
		value = float64(*l.value)
	}
	device.Set(l.mode, l.manual)
	if device.Get(l.mode) != l.manual {
		warn("the camera ignored the " + l.name + " lock" + controlsHint)
	}
	if value != unsupportedControl {
		setControl(device, l.name, l.control, value, warn)
	}
}

func setControl(
	device deviceControls, name string, control gocv.VideoCaptureProperties, value float64, warn func(string),
) {
	device.Set(control, value)
	if actual := device.Get(control); actual != value {
		warn(fmt.Sprintf("the camera ignored the %s value %v and reports %v", name, value, actual) + controlsHint)
	}
}
