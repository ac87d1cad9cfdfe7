package camera

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestIsRaspberryPi_ReadsDeviceTree(t *testing.T) {
	path := filepath.Join(t.TempDir(), "compatible")
	assert.False(t, isRaspberryPi(path), "no device tree")
	for names, expected := range map[string]bool{
		"raspberrypi,5-model-b\x00brcm,bcm2712\x00":           true,
		"nvidia,p3768-0000+p3767-0005\x00nvidia,tegra234\x00": false,
	} {
		require.NoError(t, os.WriteFile(path, []byte(names), 0o600))
		assert.Equal(t, expected, isRaspberryPi(path), names)
	}
}

func TestBuildLibcameraPipeline_AppliesConfig(t *testing.T) {
	var warnings []string
	warn := func(message string) { warnings = append(warnings, message) }

	pipeline, err := buildLibcameraPipeline(Config{Source: "csi:0", Width: 1920, Height: 1080, FPS: 15}, warn)
	require.NoError(t, err)
	assert.Equal(t, "libcamerasrc ! video/x-raw,format=NV12,width=1920,height=1080,framerate=15/1 ! "+bgrSink, pipeline)
	assert.Empty(t, warnings)

	_, err = buildLibcameraPipeline(Config{Source: "csi:0", ExposureMS: 10}, warn)
	require.NoError(t, err)
	assert.Len(t, warnings, 1)

	_, err = buildLibcameraPipeline(Config{Source: "csi:1"}, warn)
	assert.ErrorContains(t, err, "camera-name")
}
