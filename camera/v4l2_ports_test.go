package camera

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPortRegistry_FollowsPortsWhenNumbersChange(t *testing.T) {
	devices := t.TempDir()
	video0 := writeFile(t, devices, "video0", nil)
	video2 := writeFile(t, devices, "video2", nil)
	registry := &portRegistry{linkDirectory: t.TempDir()}
	connect := func(devicesByPort map[string]string) {
		require.NoError(t, os.RemoveAll(registry.linkDirectory))
		require.NoError(t, os.Mkdir(registry.linkDirectory, 0o700))
		for port, device := range devicesByPort {
			require.NoError(t, os.Symlink(device, filepath.Join(registry.linkDirectory, port)))
		}
	}
	assertResolves := func(device, expectedName string) {
		t.Helper()
		path, err := registry.resolveDevice(device)
		require.NoError(t, err)
		assert.Equal(t, expectedName, filepath.Base(path))
	}
	assertResolves(video0, "video0")

	connect(map[string]string{"left": video0, "right": video2})
	assertResolves(video0, "left")
	assertResolves(video2, "right")

	connect(map[string]string{"left": video2, "right": video0})
	assertResolves(video0, "left")
	assertResolves(video2, "right")

	connect(map[string]string{"right": video0})
	_, err := registry.resolveDevice(video0)
	require.ErrorContains(t, err, "now the camera that was opened as "+video2)

	connect(map[string]string{"spare": video0, "right": video2})
	assertResolves(video0, "spare")
}
