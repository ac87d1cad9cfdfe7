// Package pins drives a board's GPIO lines: the clear line, a heartbeat, a status LED and buttons.
package pins

import (
	"cmp"
	"fmt"
	"sync"
	"time"

	"periph.io/x/conn/v3/gpio"
)

const (
	// Inputs are polled, because periph's WaitForEdge does not behave as documented on real lines.
	pollInterval = 5 * time.Millisecond
	// pressQueueLength is the number of unread button presses after which further ones are dropped.
	pressQueueLength = 8
)

// The half periods of the square waves.
const (
	heartbeatHalfPeriod = 100 * time.Millisecond
	slowBlinkHalfPeriod = time.Second
	fastBlinkHalfPeriod = 125 * time.Millisecond
)

// Config is the [gpio] table of the configuration file. Each line is optional, and has the kernel's name for it.
type Config struct {
	Clear     string `toml:"clear"`
	Heartbeat string `toml:"heartbeat"`
	LED       string `toml:"led"`
	MoveDone  string `toml:"move_done"`
	NewGame   string `toml:"new_game"`
	// Lever means that MoveDone is a chess clock's lever, so that each change of level counts as a press.
	Lever bool `toml:"lever"`
}

// LEDPattern is the signal on the status LED.
type LEDPattern int

// The values of LEDPattern. The initial one is LEDOff.
const (
	LEDOff LEDPattern = iota
	LEDOn
	LEDSlowBlink
	LEDFastBlink
)

// Pins holds one board's lines. It is safe for concurrent use.
type Pins struct {
	clear     *output
	heartbeat *output
	led       *output
	buttons   []*button
	presses   chan string
	openTime  time.Time
	// stopPolling is nil unless the polling goroutine was started.
	stopPolling func()

	mutex sync.Mutex
	// The outputs expire at these times, so they go low if the board's loop hangs.
	clearUntil   time.Time
	healthyUntil time.Time
	ledPattern   LEDPattern
	outputErr    error
}

// newPins drives the output lines low and configures the input lines.
func newPins(lines []assignedLine, isLever bool) (*Pins, error) {
	p := &Pins{presses: make(chan string, pressQueueLength), openTime: time.Now()}
	for _, line := range lines {
		var err error
		switch line.key {
		case keyClear:
			p.clear, err = newOutput(line.pin)
		case keyHeartbeat:
			p.heartbeat, err = newOutput(line.pin)
		case keyLED:
			p.led, err = newOutput(line.pin)
		case keyMoveDone:
			err = p.addButton(line.pin, button{command: line.key, isLever: isLever, holdDuration: debounceDuration})
		case keyNewGame:
			err = p.addButton(line.pin, button{command: line.key, holdDuration: longPressDuration})
		}
		if err != nil {
			return nil, line.wrapError(fmt.Errorf("%w; check that no other program has the line, and its pinmux", err))
		}
	}
	return p, nil
}

func (p *Pins) addButton(pin gpio.PinIn, b button) error {
	p.buttons = append(p.buttons, &b)
	return b.attachPin(pin)
}

func (p *Pins) startPolling() {
	done := make(chan struct{})
	var poller sync.WaitGroup
	poller.Go(func() {
		ticker := time.NewTicker(pollInterval)
		defer ticker.Stop()
		for {
			select {
			case <-done:
				return
			case <-ticker.C:
				p.pollLines(time.Now())
			}
		}
	})
	p.stopPolling = func() {
		close(done)
		poller.Wait()
	}
}

// Presses returns a channel that receives a command type, such as "move_done", for each button press.
func (p *Pins) Presses() <-chan string { return p.presses }

// SetWorkspace runs the heartbeat if isHealthy, and raises the clear line if isClear too. Both stop after validFor.
func (p *Pins) SetWorkspace(isClear, isHealthy bool, validFor time.Duration) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	now := time.Now()
	p.clearUntil = now
	p.healthyUntil = now
	if isHealthy {
		p.healthyUntil = now.Add(validFor)
	}
	if isClear {
		p.clearUntil = p.healthyUntil
	}
	p.updateOutputs(now)
}

// SetLED selects the LED's pattern.
func (p *Pins) SetLED(pattern LEDPattern) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.ledPattern = pattern
}

// Err returns the error of the last attempt to set the outputs. While it is not nil, the clear line and the
// heartbeat are held low.
func (p *Pins) Err() error {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.outputErr
}

// Close stops polling and drives every output low.
func (p *Pins) Close() {
	if p.stopPolling != nil {
		p.stopPolling()
	}
	p.SetLED(LEDOff)
	p.SetWorkspace(false, false, 0)
}

func (p *Pins) pollLines(now time.Time) {
	for _, b := range p.buttons {
		if b.detectPress(now) && len(p.presses) < cap(p.presses) {
			p.presses <- b.command
		}
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.updateOutputs(now)
}

// updateOutputs requires the mutex.
func (p *Pins) updateOutputs(now time.Time) {
	isWaveHigh := func(halfPeriod time.Duration) bool { return now.Sub(p.openTime)/halfPeriod%2 == 1 }
	var isLEDHigh bool
	switch p.ledPattern {
	case LEDOn:
		isLEDHigh = true
	case LEDSlowBlink:
		isLEDHigh = isWaveHigh(slowBlinkHalfPeriod)
	case LEDFastBlink:
		isLEDHigh = isWaveHigh(fastBlinkHalfPeriod)
	}
	isWorking := p.outputErr == nil
	p.outputErr = cmp.Or(
		p.clear.setLevel(isWorking && now.Before(p.clearUntil)),
		p.heartbeat.setLevel(isWorking && now.Before(p.healthyUntil) && isWaveHigh(heartbeatHalfPeriod)),
		p.led.setLevel(isLEDHigh),
	)
}

// output is an output line. It caches the level, because reading a line would turn it into an input.
// A nil output ignores all calls.
type output struct {
	pin    gpio.PinOut
	isHigh bool
	// lastWriteFailed means that the real level is unknown.
	lastWriteFailed bool
}

func newOutput(pin gpio.PinOut) (*output, error) {
	return &output{pin: pin}, pin.Out(gpio.Low)
}

func (o *output) setLevel(isHigh bool) error {
	if o == nil || (isHigh == o.isHigh && !o.lastWriteFailed) {
		return nil
	}
	err := o.pin.Out(gpio.Level(isHigh))
	o.isHigh = isHigh
	o.lastWriteFailed = err != nil
	if err != nil {
		return fmt.Errorf("cannot set the GPIO line %s: %w", o.pin.Name(), err)
	}
	return nil
}
