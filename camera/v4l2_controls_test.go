package camera

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gocv.io/x/gocv"
	"golang.org/x/sys/unix"
)

type properties = map[gocv.VideoCaptureProperties]float64

// fakeWebcam, like a USB camera, ignores a value while its control is automatic.
type fakeWebcam struct {
	values   properties
	warnings []string
}

func newFakeWebcam() *fakeWebcam {
	return &fakeWebcam{values: properties{
		gocv.VideoCaptureAutoFocus: 1, gocv.VideoCaptureFocus: 30,
		gocv.VideoCaptureAutoExposure: 3, gocv.VideoCaptureExposure: 150, gocv.VideoCaptureGain: 9,
		gocv.VideoCaptureAutoWB: 1, gocv.VideoCaptureWBTemperature: 5000,
	}}
}

func (w *fakeWebcam) Set(property gocv.VideoCaptureProperties, value float64) {
	automatic := map[gocv.VideoCaptureProperties]bool{
		gocv.VideoCaptureFocus:         w.values[gocv.VideoCaptureAutoFocus] == 1,
		gocv.VideoCaptureExposure:      w.values[gocv.VideoCaptureAutoExposure] == 3,
		gocv.VideoCaptureWBTemperature: w.values[gocv.VideoCaptureAutoWB] == 1,
	}
	if _, supported := w.values[property]; supported && !automatic[property] {
		w.values[property] = value
	}
}

func (w *fakeWebcam) Get(property gocv.VideoCaptureProperties) float64 {
	if value, supported := w.values[property]; supported {
		return value
	}
	return -1
}

func (w *fakeWebcam) warn(warning string) {
	w.warnings = append(w.warnings, warning)
}

func TestApplyLocks_SetsConfiguredValues(t *testing.T) {
	webcam := newFakeWebcam()
	config := Config{Focus: new(0), ExposureMS: 20, Gain: new(2), WhiteBalanceKelvin: 4000}
	applyLocks(webcam, config, func() {}, webcam.warn)
	assert.Equal(t, properties{
		gocv.VideoCaptureAutoFocus: 0, gocv.VideoCaptureFocus: 0,
		gocv.VideoCaptureAutoExposure: 1, gocv.VideoCaptureExposure: 200, gocv.VideoCaptureGain: 2,
		gocv.VideoCaptureAutoWB: 0, gocv.VideoCaptureWBTemperature: 4000,
	}, webcam.values)
	assert.Empty(t, webcam.warnings)
}

func TestApplyLocks_FixesAutomaticValueAtEachOpen(t *testing.T) {
	webcam := newFakeWebcam()
	for _, automaticValue := range []float64{80, 300} {
		applyLocks(webcam, Config{LockExposure: true}, func() {
			require.EqualValues(t, 3, webcam.values[gocv.VideoCaptureAutoExposure])
			webcam.values[gocv.VideoCaptureExposure] = automaticValue
		}, webcam.warn)
		expected := newFakeWebcam().values
		expected[gocv.VideoCaptureAutoExposure] = 1
		expected[gocv.VideoCaptureExposure] = automaticValue
		assert.Equal(t, expected, webcam.values)
	}
	assert.Empty(t, webcam.warnings)
}

func TestV4L2_WarnsOfIgnoredSettings(t *testing.T) {
	webcam := &fakeWebcam{}
	config := Config{FPS: 60, LockFocus: true, Gain: new(3)}
	setMode(webcam, config, webcam.warn)
	applyLocks(webcam, config, func() {}, webcam.warn)
	expected := []string{"format MJPG", "size 1280x720", "rate of 60 fps", "focus lock", "gain value 3"}
	require.Len(t, webcam.warnings, len(expected))
	for i, setting := range expected {
		assert.Contains(t, webcam.warnings[i], "ignored the "+setting)
	}
}

func TestBuildCSIPipeline_IncludesLocks(t *testing.T) {
	assert.Equal(t,
		`nvarguscamerasrc sensor-id=1 exposuretimerange="10000000 10000000"`+
			` gainrange="2 2" ispdigitalgainrange="1 1" aelock=true awblock=true`+
			` ! video/x-raw(memory:NVMM),width=1280,height=720,framerate=30/1 ! nvvidconv ! video/x-raw,format=BGRx`+
			` ! videoconvert ! video/x-raw,format=BGR ! appsink drop=true max-buffers=1 sync=false`,
		buildCSIPipeline(Config{Source: "csi:1", ExposureMS: 10, Gain: new(2), LockWhiteBalance: true}))
}

func TestProbeDevice_GivesNextStep(t *testing.T) {
	directory := t.TempDir()
	assert.ErrorContains(t, probeDevice(filepath.Join(directory, "video0")), "plug the camera in")
	assert.ErrorContains(t, probeDevice(writeFile(t, directory, "video1", nil)), "does not capture video")
	assert.ErrorContains(t, explainDeviceError(unix.EACCES), "video group")
	assert.ErrorContains(t, explainDeviceError(unix.EBUSY), "stop the other program")
}
