package pins

import (
	"time"

	"periph.io/x/conn/v3/gpio"
)

const (
	// debounceDuration is longer than the bounce of a contact.
	debounceDuration = 25 * time.Millisecond
	// longPressDuration is how long a button that ends a game must be held, which rejects accidental touches.
	longPressDuration = time.Second
	// pullUpSettleTime lets the pull-up resistor charge the wire before the first read.
	pullUpSettleTime = time.Millisecond
)

// button is a debounced switch between a line and ground.
type button struct {
	// command is the type of the command that a press sends.
	command string
	// isLever makes a release count as a press too.
	isLever bool
	// holdDuration is how long the line must stay low to count as pressed.
	holdDuration time.Duration

	pin            gpio.PinIn
	debouncedLevel gpio.Level
	rawLevel       gpio.Level
	lastChangeTime time.Time
}

// attachPin configures pin as an input. Its present level is the initial state, so a stuck button is not a press.
func (b *button) attachPin(pin gpio.PinIn) error {
	if err := pin.In(gpio.PullUp, gpio.NoEdge); err != nil {
		return err
	}
	time.Sleep(pullUpSettleTime)
	b.pin = pin
	b.rawLevel = pin.Read()
	b.debouncedLevel = b.rawLevel
	return nil
}

// detectPress samples the line, and returns true once for each press.
func (b *button) detectPress(now time.Time) bool {
	if level := b.pin.Read(); level != b.rawLevel {
		b.rawLevel = level
		b.lastChangeTime = now
	}
	requiredDuration := debounceDuration
	if b.rawLevel == gpio.Low {
		requiredDuration = b.holdDuration
	}
	if b.rawLevel == b.debouncedLevel || now.Sub(b.lastChangeTime) < requiredDuration {
		return false
	}
	b.debouncedLevel = b.rawLevel
	return b.isLever || b.debouncedLevel == gpio.Low
}
