package pins

import (
	"crypto/rand"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"periph.io/x/conn/v3/gpio"
	"periph.io/x/conn/v3/gpio/gpioreg"
)

// registerPin adds a fake pin and an alias for it to periph's registry. The name is random, because locks are
// shared by all processes.
func registerPin(t *testing.T) (pin *fakePin, alias string) {
	t.Helper()
	pin = &fakePin{N: rand.Text()}
	alias = "alias-" + pin.N
	require.NoError(t, gpioreg.Register(pin))
	require.NoError(t, gpioreg.RegisterAlias(alias, pin.N))
	return pin, alias
}

func newTestAllocator(t *testing.T) *Allocator {
	allocator := NewAllocator()
	allocator.findPin = func(name string) (gpio.PinIO, error) { return gpioreg.ByName(name), nil }
	t.Cleanup(allocator.Close)
	return allocator
}

func TestAllocator_RefusesLineUsedTwiceInOneDaemon(t *testing.T) {
	pin, alias := registerPin(t)
	_, err := newTestAllocator(t).Open("a", Config{Clear: pin.N, LED: alias})
	require.ErrorIs(t, err, ErrConflict)
	assert.ErrorContains(t, err, `gpio.led = "`+alias+`": it is gpio.clear too`)

	allocator := newTestAllocator(t)
	first, err := allocator.Open("a", Config{Clear: pin.N})
	require.NoError(t, err)
	defer first.Close()
	for _, config := range []Config{{Clear: pin.N}, {Heartbeat: alias}, {NewGame: alias}} {
		_, err := allocator.Open("b", config)
		require.ErrorIs(t, err, ErrConflict)
		assert.ErrorContains(t, err, "it is gpio.clear of board a too")
	}
}

func TestAllocator_LetsBoardsShareAnInput(t *testing.T) {
	pin, alias := registerPin(t)
	allocator := newTestAllocator(t)
	for board, name := range map[string]string{"a": pin.N, "b": alias} {
		p, err := allocator.Open(board, Config{NewGame: name})
		require.NoError(t, err)
		p.Close()
	}
}

func TestAllocator_RefusesLineOfAnotherDaemonUntilReleased(t *testing.T) {
	pin, alias := registerPin(t)
	owner := newTestAllocator(t)
	ownerPins, err := owner.Open("a", Config{Clear: pin.N})
	require.NoError(t, err)
	ownerPins.SetWorkspace(true, true, time.Hour)

	_, err = newTestAllocator(t).Open("b", Config{Clear: alias})
	require.ErrorIs(t, err, errLocked)
	assert.NotErrorIs(t, err, ErrConflict, "a restart can succeed")
	assert.Equal(t, gpio.High, pin.Read(), "the refused daemon must not drive the line")

	ownerPins.Close()
	owner.Close()
	successorPins, err := newTestAllocator(t).Open("b", Config{Clear: alias})
	require.NoError(t, err)
	successorPins.Close()
}

func TestAllocator_ExplainsBusyLine(t *testing.T) {
	pin, _ := registerPin(t)
	pin.isBroken = true
	_, err := newTestAllocator(t).Open("a", Config{Clear: pin.N})
	assert.ErrorContains(t, err, "device busy; check that no other program")
}

func TestDiagnoseMissingLine(t *testing.T) {
	directory := t.TempDir()
	pattern := filepath.Join(directory, "gpiochip*")
	err := diagnoseMissingLine(pattern, os.Open)
	assert.ErrorContains(t, err, "this machine has no")
	assert.ErrorIs(t, err, ErrNotFound)

	require.NoError(t, os.WriteFile(filepath.Join(directory, "gpiochip0"), nil, 0o600))
	err = diagnoseMissingLine(pattern, os.Open)
	assert.ErrorContains(t, err, "no such line; gpioinfo")
	assert.ErrorIs(t, err, ErrNotFound)

	for openErr, expected := range map[error]string{fs.ErrPermission: "gpio group", syscall.EBUSY: "busy"} {
		err = diagnoseMissingLine(pattern, func(string) (*os.File, error) { return nil, openErr })
		assert.ErrorContains(t, err, expected)
		assert.NotErrorIs(t, err, ErrNotFound)
	}
}
