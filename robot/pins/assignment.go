package pins

import (
	"errors"
	"fmt"

	"periph.io/x/conn/v3/gpio"
)

// The keys of the [gpio] table. A button's key is also the type of the command that it sends.
const (
	keyClear     = "clear"
	keyHeartbeat = "heartbeat"
	keyLED       = "led"
	keyMoveDone  = "move_done"
	keyNewGame   = "new_game"
)

// ErrConflict means that one line is configured for two uses.
var ErrConflict = errors.New("give each its own line")

// assignedLine is one key of a board's Config, and the line that it names.
type assignedLine struct {
	board    string
	key      string
	name     string
	isOutput bool
	// pin has its alias resolved. It is nil until the name has been looked up.
	pin gpio.PinIO
}

func (l assignedLine) wrapError(err error) error {
	return fmt.Errorf("gpio.%s = %q: %w", l.key, l.name, err)
}

// listLines returns the lines that c names, without looking them up.
func (c Config) listLines(board string) []assignedLine {
	var lines []assignedLine
	for _, line := range []assignedLine{
		{key: keyClear, name: c.Clear, isOutput: true},
		{key: keyHeartbeat, name: c.Heartbeat, isOutput: true},
		{key: keyLED, name: c.LED, isOutput: true},
		{key: keyMoveDone, name: c.MoveDone},
		{key: keyNewGame, name: c.NewGame},
	} {
		if line.name != "" {
			line.board = board
			lines = append(lines, line)
		}
	}
	return lines
}

// Assignments detects lines that are configured twice, on one board or on several. Different boards may share an
// input, such as one new_game button, but not an output. The zero value is ready to use.
type Assignments struct {
	byName map[string][]assignedLine
}

// AddBoard returns an error that wraps ErrConflict if c repeats the name of a line. It accesses no hardware, so it
// does not detect aliases; Allocator.Open does.
func (a *Assignments) AddBoard(board string, c Config) error {
	for _, line := range c.listLines(board) {
		if err := a.addLine(line.name, line); err != nil {
			return err
		}
	}
	return nil
}

// resolveLines looks up the lines of c, and adds each under its real name.
func (a *Assignments) resolveLines(board string, c Config, findPin pinFinder) ([]assignedLine, error) {
	var lines []assignedLine
	for _, line := range c.listLines(board) {
		pin, err := findPin(line.name)
		if err != nil {
			return nil, line.wrapError(err)
		}
		line.pin = resolveAlias(pin)
		if err := a.addLine(line.pin.Name(), line); err != nil {
			return nil, err
		}
		lines = append(lines, line)
	}
	return lines, nil
}

func (a *Assignments) addLine(name string, line assignedLine) error {
	for _, other := range a.byName[name] {
		if other.board == line.board {
			return line.wrapError(fmt.Errorf("it is gpio.%s too; %w", other.key, ErrConflict))
		}
		if other.isOutput || line.isOutput {
			return line.wrapError(fmt.Errorf("it is gpio.%s of board %s too; %w", other.key, other.board, ErrConflict))
		}
	}
	if a.byName == nil {
		a.byName = map[string][]assignedLine{}
	}
	a.byName[name] = append(a.byName[name], line)
	return nil
}
