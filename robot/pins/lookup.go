package pins

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"periph.io/x/conn/v3/gpio"
	"periph.io/x/conn/v3/gpio/gpioreg"
	"periph.io/x/host/v3"
)

const chipPattern = "/dev/gpiochip*"

// ErrNotFound means that a configured line does not exist on this machine.
var ErrNotFound = errors.New("there is no such line")

// pinFinder returns the pin with a name or alias, without claiming it.
type pinFinder func(name string) (gpio.PinIO, error)

// findHostPin is the pinFinder for this machine's lines.
func findHostPin(name string) (gpio.PinIO, error) {
	if _, err := host.Init(); err != nil {
		return nil, err
	}
	if pin := gpioreg.ByName(name); pin != nil {
		return pin, nil
	}
	return nil, diagnoseMissingLine(chipPattern, os.Open)
}

// diagnoseMissingLine returns the reason that a line was not found. It opens the chips that match pattern, because
// periph skips a chip that it cannot open.
func diagnoseMissingLine(pattern string, openChip func(path string) (*os.File, error)) error {
	chipPaths, _ := filepath.Glob(pattern) // the pattern is well formed
	if len(chipPaths) == 0 {
		return fmt.Errorf("%w, as this machine has no %s; "+
			"remove the [gpio] table, or let the service or container see the device", ErrNotFound, pattern)
	}
	for _, path := range chipPaths {
		file, err := openChip(path)
		if errors.Is(err, fs.ErrPermission) {
			return fmt.Errorf("this user may not open %s; add it to the gpio group", path)
		}
		if err != nil {
			return fmt.Errorf("cannot open a GPIO chip: %w", err)
		}
		_ = file.Close()
	}
	return fmt.Errorf("%w; gpioinfo lists the names, such as PAC.06 or GPIO17", ErrNotFound)
}

// resolveAlias returns the pin that an alias, such as "17" for "GPIO17", refers to. Other pins are returned unchanged.
func resolveAlias(pin gpio.PinIO) gpio.PinIO {
	for {
		alias, isAlias := pin.(gpio.RealPin)
		if !isAlias {
			return pin
		}
		pin = alias.Real()
	}
}
