package camera

import (
	"math"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestConfig_DecodesEveryKey(t *testing.T) {
	var actual Config
	require.NoError(t, toml.NewDecoder(strings.NewReader(`
		source = "0"
		width = 1920
		height = 1080
		fps = 15
		format = "YUYV"
		lock_focus = true
		lock_exposure = true
		lock_white_balance = true
		focus = 0
		exposure_ms = 20
		gain = 4
		white_balance_kelvin = 4000
		open_timeout_seconds = 30
		stall_timeout_seconds = 2.5
	`)).DisallowUnknownFields().Decode(&actual))
	assert.Equal(t, Config{
		Source: "0", Width: 1920, Height: 1080, FPS: 15, Format: "YUYV",
		LockFocus: true, LockExposure: true, LockWhiteBalance: true,
		Focus: new(0), ExposureMS: 20, Gain: new(4), WhiteBalanceKelvin: 4000,
		OpenTimeoutSeconds: 30, StallTimeoutSeconds: 2.5,
	}, actual)
	assert.NoError(t, actual.Validate())
	assert.Empty(t, actual.listIgnoredKeys())

	actual.Source = "csi:0"
	actual.TLSFingerprint = strings.Repeat("ab", 32)
	assert.Equal(t, []string{"tls_fingerprint", "format", "focus", "white_balance_kelvin"}, actual.listIgnoredKeys())
}

func TestConfig_ValidateNamesTheKey(t *testing.T) {
	assert.NoError(t, Config{}.Validate())
	for expected, config := range map[string]Config{
		"camera.fps is -1":             {FPS: -1},
		"camera.focus is -5":           {Focus: new(-5)},
		"camera.exposure_ms is NaN":    {ExposureMS: math.NaN()},
		"camera.stall_timeout_seconds": {StallTimeoutSeconds: math.Inf(1)},
		"set both or neither":          {Width: 640},
		"camera.tls_fingerprint":       {TLSFingerprint: "AB:CD"},
		"camera.format":                {Format: "MJPEG"},
		"as in csi:0":                  {Source: "csi:left"},
		`unsupported scheme "rstp"`:    {Source: "rstp://camera.example/stream"},
		"percent-encode":               {Source: "rtsp://admin:a#" + testPassword + "@camera.example/stream"},
	} {
		err := config.Validate()
		require.ErrorContains(t, err, expected)
		assert.NotContains(t, err.Error(), testPassword)
	}
}

func TestDetectSourceType_ClassifiesSources(t *testing.T) {
	t.Chdir(t.TempDir())
	for source, expected := range map[string]sourceType{
		"2":                                sourceV4L2,
		"/dev/v4l/by-id/usb-board-index0":  sourceV4L2,
		"csi:1":                            sourceCSI,
		"RTSP://admin:wow!@camera.example": sourceStream,
		"libcamerasrc ! video/x-raw":       sourcePipeline,
		"rtspsrc location=rtsp://a ! b":    sourcePipeline,
		"game.mp4":                         sourceRecording,
		writeFile(t, ".", "what a game!.mp4", nil): sourceRecording,
	} {
		assert.Equal(t, expected, detectSourceType(source), source)
	}
	assert.Equal(t, "/dev/video2", getDevicePath("2"))
}
