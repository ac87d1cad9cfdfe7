package daemon

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"boardwatch/calibrate"
	"boardwatch/internal/testutil"
	"boardwatch/mqtt/message"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// FuzzLoadConfig checks that a file either gives a ConfigError or boards that can run.
func FuzzLoadConfig(f *testing.F) {
	examples, err := filepath.Glob(testutil.RepositoryPath("configs", "*.toml"))
	require.NoError(f, err)
	for _, example := range examples {
		text, err := os.ReadFile(example)
		require.NoError(f, err)
		f.Add(text)
	}
	for _, text := range []string{
		`boards = [{board = "a", camera = {source = "csi:1", focus = 0}}, {camera.source = "a ! b", gpio.led = "x"}]`,
		`corners = [{x = 0, y = 400}, {x = 400, y = 400}, {x = 400, y = 0}, {x = 0, y = 0}]`,
		`corners = "0,400,400,400,400,0,0,0"` + "\nfen = \"4k3/8/8/3pP3/8/8/8/R3K3 w Q d6\"",
		`robot = {square_mm = nan, graveyard = [[-110, 30], [inf]], spares = "Qq", height_mm.king = 1e9}`,
		"[[Boards]]\nBoard = \"a\"\n[[boards]]\ncamera.source = \"1\"",
		"[[corners]]\nx = 1",
		"[boards]\nboard = \"a\"",
		"[[boards]]\n[[boards.camera]]\nfps = 1979-05-27",
		"\xff\xfev\x00=\x001\x00",
	} {
		f.Add([]byte(text))
	}
	path := filepath.Join(f.TempDir(), "config.toml")
	f.Fuzz(func(t *testing.T, text []byte) {
		require.NoError(t, os.WriteFile(path, text, 0o600))
		config, err := LoadConfig(path)
		if err != nil {
			require.ErrorAs(t, err, new(ConfigError))
			return
		}
		// A generated path must not cause any of this machine's files to be read.
		config.Camera.SourceFile = ""
		for i := range config.Boards {
			config.Boards[i].Camera.SourceFile = ""
		}
		boards, err := config.ResolveBoardConfigs()
		if err != nil {
			return
		}
		require.Len(t, boards, max(len(config.Boards), 1))
		ids := map[string]bool{}
		for _, b := range boards {
			ids[strings.ToLower(b.Board)] = true
			require.NoError(t, message.ValidateBoardID(b.Board))
			assert.Equal(t, b.FEN != "", b.startPosition != nil)
			assert.GreaterOrEqual(t, b.ClipBudgetBytes(), int64(0))
			assert.Positive(t, b.Robot.GetLeaseDuration())
			assert.NotEmpty(t, b.Camera.Redacted())
			if b.Corners != nil {
				text, err := json.Marshal(b.Corners)
				require.NoError(t, err)
				require.NoError(t, json.Unmarshal(text, new(calibrate.Corners)), "the corners must be valid")
			}
		}
		assert.Len(t, ids, len(boards))
	})
}
