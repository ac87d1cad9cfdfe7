package daemon

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"boardwatch/internal/testutil"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// loadConfigText loads and validates a configuration, and returns it with the configuration of each board.
func loadConfigText(t *testing.T, text string) (Config, []Config, error) {
	path := filepath.Join(t.TempDir(), "config.toml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	config, err := LoadConfig(path)
	if err != nil {
		return config, nil, err
	}
	boards, err := config.ResolveBoardConfigs()
	return config, boards, err
}

func readExample(t *testing.T, name string) string {
	content, err := os.ReadFile(testutil.RepositoryPath("configs", name+".toml"))
	require.NoError(t, err)
	return string(content)
}

func TestLoadConfig_AcceptsExamples(t *testing.T) {
	for name, sourcePrefix := range map[string]string{
		"default":    "/dev/video0",
		"jetson":     "csi:0",
		"usb-webcam": "/dev/video0",
		"ip-camera":  "rtsp://",
		"robot":      "/dev/video0",
		"club":       "",
	} {
		text := readExample(t, name)
		config, _, err := loadConfigText(t, text)
		require.NoError(t, err, name)
		assert.True(t, strings.HasPrefix(config.Camera.Source, sourcePrefix), name)
		assert.Contains(t, []string{"", "auto"}, config.Vision.Provider, "%s must fall back if the GPU fails", name)

		savedOnWindows, _, err := loadConfigText(t, "\ufeff"+strings.ReplaceAll(text, "\n", "\r\n"))
		require.NoError(t, err, name)
		assert.Equal(t, config, savedOnWindows)
	}
}

func TestLoadConfig_AcceptsCommentedOutKeysOfExample(t *testing.T) {
	uncommented := regexp.MustCompile(`(?m)^# (\w+ = )`).ReplaceAllString(readExample(t, "usb-webcam"), "$1")
	config, _, err := loadConfigText(t, uncommented)
	require.NoError(t, err)
	assert.InDelta(t, 930, config.Corners[1].X, 0)
}

func TestLoadConfig_ErrorNamesMistakeButNoSecret(t *testing.T) {
	for text, expected := range map[string]string{
		"[mqtt]\n\npasword = \"hunter2\"":                      `line 3: unknown key "mqtt.pasword"`,
		"[mqtt]\npassword = hunter2":                           "line 2",
		"[camera]\nwidth = \"wide\"":                           "line 2",
		"mqtt:\n  password: hunter2":                           "the file is TOML",
		"version = 2\nnew_key = 1":                             "upgrade boardwatch",
		`board = "a/#"`:                                        "board",
		`corners = "1,2,3"`:                                    "eight numbers",
		`corners = []`:                                         "at least 32 apart",
		`corners = [{x = nan}]`:                                "not a point",
		"[[Boards]]\nBoard = \"a\"\nfen = \"x\"":               "board a: fen",
		`fen = "8/8/8/8/8/8/8/8 w - - 0 1"`:                    "one king each",
		`listen = "8080"`:                                      "such as 127.0.0.1:8080",
		"[vision]\nprovider = \"tpu\"":                         "use auto, tensorrt, cuda or cpu",
		"[robot]\nsquare_mm = 0.055":                           "robot.square_mm",
		"[[boards]]\n[[boards]]":                               "both have the camera /dev/video0",
		"[[boards]]\nboard = \"a\"\n[[boards]]\nboard = \"A\"": "two boards are called A",
		"[[boards]]\nboard = \"a\"\nfen = \"x\"":               "board a: fen",
		"[[boards]]\nsource = \"rtsp://a:hunter2@b\"":          `unknown key "boards.source"`,
		"gpio.led = \"x\"\n[[boards]]":                         "under its [[boards]]",
		strings.Repeat("[[boards]]\n", 65):                     "at most 64",
		strings.Repeat("#", maxConfigBytes+1):                  "over the limit",
	} {
		_, _, err := loadConfigText(t, text)
		require.ErrorContains(t, err, expected)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestConfig_RefusesGPIOOutputOfTwoBoards(t *testing.T) {
	_, _, err := loadConfigText(t, `boards = [
		{board = "a", camera.source = "csi:0", gpio.clear = "PAC.06"},
		{board = "b", camera.source = "csi:1", gpio.clear = "PAC.06"}]`)
	assert.ErrorContains(t, err, `board b: gpio.clear = "PAC.06": it is gpio.clear of board a too`)
}

func TestConfig_DefaultsToSystemdDirectories(t *testing.T) {
	t.Setenv("STATE_DIRECTORY", "/var/lib/one:/var/lib/two")
	t.Setenv("CACHE_DIRECTORY", "/var/cache/one")
	config, _, err := loadConfigText(t, `board = "b"`)
	require.NoError(t, err)
	assert.Equal(t, "/var/lib/one/b/games", config.getBoardPath("games"))
	assert.Equal(t, "/var/cache/one", config.getCacheDir())
}

func TestLoadConfig_BoardsInheritTopLevelKeys(t *testing.T) {
	_, boards, err := loadConfigText(t, `board = "club"
		camera = {focus = 3, fps = 15}
		[[boards]]
		camera.source = "/dev/video2"
		[[boards]]
		board = "top"
		corners = "0,400,400,400,400,0,0,0"
		camera = {source = "/dev/video4", focus = 0}`)
	require.NoError(t, err)
	var actual [][]any
	for _, b := range boards {
		actual = append(actual, []any{b.Board, b.Camera.Source, *b.Camera.Focus, b.Camera.FPS, b.Corners != nil})
	}
	assert.Equal(t, [][]any{{"club-1", "/dev/video2", 3, 15, false}, {"top", "/dev/video4", 0, 15, true}}, actual)
}

func TestLoadConfig_ResolvesSystemdCredentials(t *testing.T) {
	directory := t.TempDir()
	t.Setenv("CREDENTIALS_DIRECTORY", directory)
	for name, content := range map[string]string{
		"default-url": "\ufeffrtsp://a:hunter2@one\r\n",
		"board-url":   "rtsp://two\n",
		"password":    "hunter2",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(directory, name), []byte(content), 0o600))
	}
	config, boards, err := loadConfigText(t, `camera.source_file = "default-url"
		web.token_file = "password"
		boards = [{}, {camera.source_file = "board-url"}, {camera.source = "csi:0"}]
		[mqtt]
		broker = "mqtts://hub"
		username = "a"
		password_file = "password"
		ca_file = "ca.pem"
		cert_file = "board-url"
		key_file = "default-url"`)
	require.NoError(t, err)
	assert.Equal(t, "rtsp://a:hunter2@one", boards[0].Camera.Source)
	assert.Equal(t, "rtsp://two", boards[1].Camera.Source)
	assert.Equal(t, "csi:0", boards[2].Camera.Source)
	assert.Equal(t, directory+"/password", config.MQTT.PasswordFile)
	assert.Equal(t, "ca.pem", config.MQTT.CAFile)
	assert.Equal(t, directory+"/board-url", config.MQTT.CertFile)
	assert.Equal(t, directory+"/default-url", config.MQTT.KeyFile)
	assert.Equal(t, directory+"/password", config.Web.TokenFile)

	for keys, expected := range map[string]string{
		`source_file = "password"`:                "a whole URL",
		`source_file = "rtsp://a:hunter2@one"`:    "camera.source_file: no such file",
		`source_file = "board-url", source = "0"`: "keep one",
	} {
		_, _, err := loadConfigText(t, "camera = {"+keys+"}")
		require.ErrorContains(t, err, expected)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
