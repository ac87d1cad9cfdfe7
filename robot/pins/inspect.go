package pins

import "periph.io/x/host/v3/gpioioctl"

// Line describes a configured line.
type Line struct {
	// Name is as in the configuration.
	Name string
	// Consumer is the program or driver that has claimed the line, or empty if it is free.
	Consumer string
}

// Inspect looks up the lines of c and checks that they are distinct. It does not claim, read or drive any:
// even a read would claim a line and enable its pull-up.
func Inspect(c Config) ([]Line, error) { return inspectLines(c, findHostPin, findConsumer) }

func inspectLines(c Config, findPin pinFinder, findConsumer func(name string) string) ([]Line, error) {
	assigned, err := new(Assignments).resolveLines("", c, findPin)
	var lines []Line
	for _, line := range assigned {
		lines = append(lines, Line{Name: line.name, Consumer: findConsumer(line.pin.Name())})
	}
	return lines, err
}

// findConsumer returns the consumer that the kernel reported for a line when periph listed the chips.
func findConsumer(name string) string {
	for _, chip := range gpioioctl.Chips {
		if line := chip.ByName(name); line != nil {
			return line.Consumer()
		}
	}
	return ""
}
