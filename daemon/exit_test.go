package daemon

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"boardwatch/internal/testutil"
	"boardwatch/robot/pins"
	"boardwatch/vision"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"periph.io/x/conn/v3/gpio"
	"periph.io/x/conn/v3/gpio/gpioreg"
	"periph.io/x/conn/v3/gpio/gpiotest"
)

// busyPin is a line that another program has claimed.
type busyPin struct{ gpiotest.Pin }

func (*busyPin) Out(gpio.Level) error { return syscall.EBUSY }

// registerPin adds pin to periph's registry, and returns an alias for it.
func registerPin(t *testing.T, pin gpio.PinIO) string {
	alias := "alias-" + pin.Name()
	require.NoError(t, gpioreg.Register(pin))
	require.NoError(t, gpioreg.RegisterAlias(alias, pin.Name()))
	return alias
}

// runWithClearLines runs a daemon that has one board for each of lineNames, and returns its start-up error.
func runWithClearLines(t *testing.T, lineNames ...string) error {
	config := Config{Board: "b", StateDir: t.TempDir(), Listen: ListenOff}
	config.MQTT.EmbeddedAddress = "127.0.0.1:0"
	config.Vision.Runtime = filepath.Join(t.TempDir(), "missing.so") // ends a daemon that gets its lines
	for _, name := range lineNames {
		board := BoardConfig{GPIO: pins.Config{Clear: name}}
		board.Camera.Source = t.TempDir()
		config.Boards = append(config.Boards, board)
	}
	return Run(t.Context(), config, testutil.DiscardLogger)
}

func TestRun_BusyGPIOLineIsNotConfigError(t *testing.T) {
	err := runWithClearLines(t, registerPin(t, &busyPin{N: rand.Text()}))
	require.ErrorIs(t, err, syscall.EBUSY)
	assert.NotErrorAs(t, err, new(ConfigError))
}

func TestRun_GPIOLineOfAnotherDaemonIsNotConfigError(t *testing.T) {
	pin := &gpiotest.Pin{N: rand.Text()}
	alias := registerPin(t, pin)
	otherDaemon := pins.NewAllocator()
	defer otherDaemon.Close()
	otherPins, err := otherDaemon.Open("other", pins.Config{Clear: pin.N})
	require.NoError(t, err)
	defer otherPins.Close()

	err = runWithClearLines(t, alias)

	require.ErrorContains(t, err, "another boardwatch is using the line")
	assert.NotErrorAs(t, err, new(ConfigError))
}

func TestRun_GPIOLineOfTwoBoardsIsConfigError(t *testing.T) {
	pin := &gpiotest.Pin{N: rand.Text()}
	err := runWithClearLines(t, pin.N, registerPin(t, pin))
	require.ErrorContains(t, err, "it is gpio.clear of board b-1 too")
	assert.ErrorAs(t, err, new(ConfigError))
}

func TestRun_MissingProviderIsNotConfigError(t *testing.T) {
	config := Config{Board: "b", StateDir: t.TempDir(), Listen: ListenOff}
	config.MQTT.EmbeddedAddress = "127.0.0.1:0"
	config.Camera.Source = t.TempDir()
	config.Vision = vision.Config{Runtime: testutil.RuntimeLibraryPath(), Provider: "tensorrt"}

	err := Run(t.Context(), config, testutil.DiscardLogger)

	require.ErrorContains(t, err, "tensorrt")
	assert.NotErrorAs(t, err, new(ConfigError))
}

func TestClassifyModelError_RejectedProviderIsConfigError(t *testing.T) {
	err := classifyModelError(fmt.Errorf("%w: the self-test failed", vision.ErrProviderRejected))
	assert.ErrorAs(t, err, new(ConfigError))
}

func TestRun_NewerJournalIsConfigError(t *testing.T) {
	config := Config{Board: "b", StateDir: t.TempDir()}
	require.NoError(t, os.MkdirAll(config.JournalDir(), 0o700))
	path := filepath.Join(config.JournalDir(), "000001-a.jsonl")
	require.NoError(t, os.WriteFile(path, []byte(`{"version":2}`), 0o600))

	err := Run(t.Context(), config, testutil.DiscardLogger)

	require.ErrorContains(t, err, "newer boardwatch")
	assert.ErrorAs(t, err, new(ConfigError))
}
