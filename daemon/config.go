package daemon

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"boardwatch/calibrate"
	"boardwatch/camera"
	"boardwatch/game"
	"boardwatch/mqtt"
	"boardwatch/mqtt/homeassistant"
	"boardwatch/mqtt/message"
	"boardwatch/opponent"
	"boardwatch/robot"
	"boardwatch/robot/pins"
	"boardwatch/vision"
	"boardwatch/web"
)

const (
	maxBoards        = 64
	defaultClipsMB   = 200
	maxClipsMB       = 1 << 20
	bytesPerMegabyte = 1_000_000
)

// ListenOff is the value of Config.Listen that turns the page off.
const ListenOff = "off"

var (
	errTooManyBoards = fmt.Errorf("one daemon watches at most %d boards; run another, with the same broker", maxBoards)

	invalidBoardIDCharacter = regexp.MustCompile(`[^A-Za-z0-9_-]`)
)

// Config is the configuration file. Its zero value watches the first USB camera and starts the embedded broker.
type Config struct {
	Version       int                  `toml:"version"`
	StateDir      string               `toml:"state_dir"`
	Listen        string               `toml:"listen"`
	ClipsMB       *int                 `toml:"clips_mb"`
	Vision        vision.Config        `toml:"vision"`
	MQTT          mqtt.Config          `toml:"mqtt"`
	Web           web.Config           `toml:"web"`
	HomeAssistant homeassistant.Config `toml:"home_assistant"`
	Opponent      opponent.Config      `toml:"opponent"`

	// BoardConfig is the only board if Boards is empty, and otherwise holds the defaults of each.
	BoardConfig
	Boards []BoardConfig `toml:"boards"`

	// OnFirstFrame, unless nil, receives the first frame's capture time, from which a benchmark counts.
	OnFirstFrame func(time.Time) `toml:"-"`
	// OnServing, unless nil, receives the page's URL once it is served.
	OnServing func(url string) `toml:"-"`
	// Virtual, unless nil, replaces the camera and the models. Boards must then be empty.
	Virtual VirtualBoard `toml:"-"`
}

// BoardConfig holds the settings that differ between boards.
type BoardConfig struct {
	Board   string             `toml:"board"`
	Corners *calibrate.Corners `toml:"corners"`
	FEN     string             `toml:"fen"`
	Camera  camera.Config      `toml:"camera"`
	Robot   robot.Config       `toml:"robot"`
	GPIO    pins.Config        `toml:"gpio"`

	// startPosition is FEN parsed, or nil for the standard position.
	startPosition *game.Position
}

// ConfigError is an error that a restart cannot fix. The program exits with status 2, after which systemd does not
// restart it.
type ConfigError struct{ Err error }

// Error implements error.
func (e ConfigError) Error() string { return e.Err.Error() }

// ResolveBoardID defaults Board to the host name, and validates it.
func (c *Config) ResolveBoardID() error {
	if c.Board == "" {
		hostName, err := os.Hostname()
		if err != nil {
			return fmt.Errorf("cannot name the board after the host (%w); set board", err)
		}
		c.Board = hostName
		if !message.IsValidBoardID(hostName) {
			c.Board = invalidBoardIDCharacter.ReplaceAllString(hostName, "-")
		}
	}
	return message.ValidateBoardID(c.Board)
}

// ResolveStateDir defaults StateDir to systemd's state directory, or else to one in the user's.
func (c *Config) ResolveStateDir() error {
	c.StateDir = cmp.Or(c.StateDir, getSystemdDirectory("STATE_DIRECTORY"))
	if c.StateDir != "" {
		return nil
	}
	stateHome := os.Getenv("XDG_STATE_HOME")
	if stateHome == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return fmt.Errorf("cannot choose a state directory (%w); set state_dir", err)
		}
		stateHome = filepath.Join(home, ".local", "state")
	}
	c.StateDir = filepath.Join(stateHome, "boardwatch")
	return nil
}

// getSystemdDirectory returns the first directory of the list in an environment variable.
func getSystemdDirectory(variable string) string {
	first, _, _ := strings.Cut(os.Getenv(variable), ":")
	return first
}

// ResolveBoardConfigs fills in the defaults that depend on the machine, and validates every setting.
// It returns one Config for each board, with that board's settings as its BoardConfig.
func (c *Config) ResolveBoardConfigs() ([]Config, error) {
	if err := cmp.Or(c.ResolveBoardID(), c.ResolveStateDir(), c.validateSharedSettings()); err != nil {
		return nil, err
	}
	if len(c.Boards) > 0 {
		return c.expandBoards()
	}
	err := cmp.Or(c.resolveSettings(), new(pins.Assignments).AddBoard(c.Board, c.GPIO))
	return []Config{*c}, err
}

func (c *Config) validateSharedSettings() error {
	if c.Listen != "" && c.Listen != ListenOff {
		if _, _, err := net.SplitHostPort(c.Listen); err != nil {
			return fmt.Errorf(`listen needs an address such as 127.0.0.1:8080, or "off": %w`, err)
		}
	}
	if c.ClipsMB != nil && (*c.ClipsMB < 0 || *c.ClipsMB > maxClipsMB) {
		return fmt.Errorf("clips_mb must be from 0, which keeps no frames, to %d", maxClipsMB)
	}
	return errors.Join(
		c.Vision.Validate(), c.MQTT.Validate(), c.Web.Validate(), c.HomeAssistant.Validate(), c.Opponent.Validate())
}

// expandBoards returns one Config for each of Boards, and checks that they share no id, camera or GPIO output.
func (c *Config) expandBoards() ([]Config, error) {
	if len(c.Boards) > maxBoards {
		return nil, errTooManyBoards
	}
	if c.Corners != nil || c.GPIO != (pins.Config{}) {
		return nil, errors.New(
			"with several boards, corners and gpio belong to one of them: give them under its [[boards]]")
	}
	var configs []Config
	var gpioLines pins.Assignments
	for i, boardConfig := range c.Boards {
		config := *c
		config.BoardConfig = boardConfig
		config.Board = cmp.Or(config.Board, fmt.Sprintf("%s-%d", c.Board, i+1))
		if err := cmp.Or(message.ValidateBoardID(config.Board), config.resolveSettings()); err != nil {
			return nil, fmt.Errorf("board %.64s: %w", config.Board, err)
		}
		for _, other := range configs {
			if err := config.checkDistinctFrom(other.BoardConfig); err != nil {
				return nil, err
			}
		}
		if err := gpioLines.AddBoard(config.Board, config.GPIO); err != nil {
			return nil, fmt.Errorf("board %s: %w", config.Board, err)
		}
		configs = append(configs, config)
	}
	return configs, nil
}

func (c *BoardConfig) checkDistinctFrom(other BoardConfig) error {
	// Ids that differ only in case would share a directory on some file systems.
	if strings.EqualFold(other.Board, c.Board) {
		return fmt.Errorf("two boards are called %s; give each its own id", c.Board)
	}
	if c.Camera.IsSameDevice(other.Camera) {
		return fmt.Errorf("the boards %s and %s both have the camera %s; give each its own source",
			other.Board, c.Board, c.Camera.Redacted())
	}
	return nil
}

// resolveSettings parses FEN, reads the camera's source file, and validates the board's settings.
func (c *BoardConfig) resolveSettings() error {
	if c.Corners != nil {
		// The TOML decoder also accepts an array of tables, which bypasses the validation in UnmarshalText.
		var coordinates []any
		for _, corner := range c.Corners {
			coordinates = append(coordinates, corner.X, corner.Y)
		}
		if err := new(calibrate.Corners).UnmarshalText(fmt.Append(nil, coordinates...)); err != nil {
			return err
		}
	}
	if c.FEN != "" {
		position, err := game.ParseFEN(c.FEN)
		if err != nil {
			return fmt.Errorf("fen: %w", err)
		}
		c.startPosition = position
	}
	return errors.Join(cmp.Or(c.Camera.LoadSource(), c.Camera.Validate()), c.Robot.Validate())
}

// StartPosition returns the first game's position, or nil for the standard one. It is valid after
// ResolveBoardConfigs.
func (c *BoardConfig) StartPosition() *game.Position { return c.startPosition }

// ClipBudgetBytes returns the disk space for the clips of all boards.
func (c *Config) ClipBudgetBytes() int64 {
	return int64(*cmp.Or(c.ClipsMB, new(defaultClipsMB))) * bytesPerMegabyte
}

// CacheDirs returns the directories of TensorRT's engines and of the board's calibration cache.
func (c *Config) CacheDirs() (engines, calibration string) {
	return c.getCacheDir(), c.getBoardPath("calibration")
}

// JournalDir returns the directory of the board's journal, which a running daemon locks.
func (c *Config) JournalDir() string { return c.getBoardPath("journal") }

// getBoardPath returns the path of name in the board's state directory.
func (c *Config) getBoardPath(name string) string { return filepath.Join(c.StateDir, c.Board, name) }

func (c *Config) getCacheDir() string {
	return cmp.Or(getSystemdDirectory("CACHE_DIRECTORY"), c.getBoardPath("cache"))
}
