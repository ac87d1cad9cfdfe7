package compatibility

import (
	"os"
	"path/filepath"
	"testing"

	"boardwatch/daemon"

	"github.com/pelletier/go-toml/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// assertContainsValues checks that each value in the nested tables of expected is at the same key in actual.
func assertContainsValues(t *testing.T, expected, actual map[string]any, keyPrefix string) {
	t.Helper()
	for key, expectedValue := range expected {
		if table, isTable := expectedValue.(map[string]any); isTable {
			actualTable, _ := actual[key].(map[string]any)
			assertContainsValues(t, table, actualTable, keyPrefix+key+".")
		} else {
			assert.Equal(t, expectedValue, actual[key], keyPrefix+key)
		}
	}
}

func TestConfig_SingleBoardRetainsEveryValue(t *testing.T) {
	path := getFixturePath("single-board.toml")
	config, err := daemon.LoadConfig(path)
	require.NoError(t, err)
	boards, err := config.ResolveBoardConfigs()
	require.NoError(t, err)
	require.Len(t, boards, 1)

	var expected, actual map[string]any
	require.NoError(t, toml.Unmarshal(readFile(t, path), &expected))
	encoded, err := toml.Marshal(boards[0])
	require.NoError(t, err)
	require.NoError(t, toml.Unmarshal(encoded, &actual))
	// The corners are encoded in another notation.
	delete(expected, "corners")
	assertContainsValues(t, expected, actual, "")
	var coordinates []float64
	for _, corner := range boards[0].Corners {
		coordinates = append(coordinates, corner.X, corner.Y)
	}
	assert.Equal(t, []float64{350, 650, 930, 650, 880, 90, 400, 90}, coordinates)
}

func TestConfig_SeveralBoardsRetainEveryValue(t *testing.T) {
	const cameraURL = "rtsp://camera.example.org/stream"
	credentialsDir := t.TempDir()
	t.Setenv("CREDENTIALS_DIRECTORY", credentialsDir)
	require.NoError(t, os.WriteFile(filepath.Join(credentialsDir, "camera-url"), []byte(cameraURL), 0o600))
	config, err := daemon.LoadConfig(getFixturePath("several-boards.toml"))
	require.NoError(t, err)
	boards, err := config.ResolveBoardConfigs()
	require.NoError(t, err)
	require.Len(t, boards, 2)

	for _, board := range boards {
		assert.Equal(t, "state", board.StateDir)
		assert.Equal(t, daemon.ListenOff, board.Listen)
		assert.Equal(t, "mqtt://broker.example.org", board.MQTT.Broker)
		assert.Equal(t, "127.0.0.1:1884", board.MQTT.EmbeddedAddress)
		assert.Equal(t, "club", board.MQTT.Username)
		assert.Equal(t, "example-password", board.MQTT.Password)
		assert.Equal(t, "page-token", board.Web.TokenFile)
		assert.Equal(t, 15, board.Camera.FPS)
		assert.Equal(t, "PG.06", board.GPIO.NewGame)
	}
	assert.Equal(t, "club-1", boards[0].Board)
	assert.Equal(t, "csi:0", boards[0].Camera.Source)
	assert.Equal(t, "PAC.06", boards[0].GPIO.Clear)
	assert.Equal(t, "window", boards[1].Board)
	assert.Equal(t, cameraURL, boards[1].Camera.Source)
	assert.Equal(t, 930.0, boards[1].Corners[1].X)
	assert.Equal(t, 40.0, boards[1].Robot.SquareMM)
}
