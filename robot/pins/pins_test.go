package pins

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"periph.io/x/conn/v3/gpio"
	"periph.io/x/conn/v3/gpio/gpiotest"
)

var fullConfig = Config{Clear: "clear", Heartbeat: "beat", LED: "led", MoveDone: "done", NewGame: "new"}

// fakePin is a pin whose writes fail while isBroken is set.
type fakePin struct {
	gpiotest.Pin
	isBroken bool
}

func (p *fakePin) Out(level gpio.Level) error {
	if p.isBroken {
		return errors.New("device busy")
	}
	return p.Pin.Out(level)
}

// openFakePins returns Pins with no polling goroutine, and its fake pins by name. Each starts high.
func openFakePins(t *testing.T, config Config) (*Pins, map[string]*fakePin) {
	t.Helper()
	fakes := map[string]*fakePin{}
	lines, err := new(Assignments).resolveLines("board", config, func(name string) (gpio.PinIO, error) {
		fakes[name] = &fakePin{N: name, L: gpio.High}
		return fakes[name], nil
	})
	require.NoError(t, err)
	p, err := newPins(lines, config.Lever)
	require.NoError(t, err)
	return p, fakes
}

// countRisingEdges polls p for duration, and returns how often pin went from low to high.
func countRisingEdges(p *Pins, duration time.Duration, pin *fakePin) int {
	edgeCount := 0
	for range duration / pollInterval {
		previousLevel := pin.Read()
		time.Sleep(pollInterval)
		p.pollLines(time.Now())
		if previousLevel == gpio.Low && pin.Read() == gpio.High {
			edgeCount++
		}
	}
	return edgeCount
}

func TestPins_OutputsAreLowAtStartOnFaultOnExpiryAndAtStop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, fakes := openFakePins(t, fullConfig)
		clearPin := fakes["clear"]
		heartbeatPin := fakes["beat"]
		ledPin := fakes["led"]
		areOutputsLow := func() bool {
			return clearPin.Read() == gpio.Low && heartbeatPin.Read() == gpio.Low &&
				countRisingEdges(p, time.Second, heartbeatPin) == 0
		}
		assert.True(t, areOutputsLow())

		p.SetWorkspace(true, true, time.Second)
		assert.Equal(t, gpio.High, clearPin.Read())
		assert.Equal(t, 5, countRisingEdges(p, time.Second, heartbeatPin))
		assert.True(t, areOutputsLow(), "the lease has expired")

		p.SetWorkspace(false, true, time.Second)
		assert.Equal(t, 2, countRisingEdges(p, 400*time.Millisecond, heartbeatPin), "an obstruction is not a fault")
		assert.Equal(t, gpio.Low, clearPin.Read())
		p.SetWorkspace(false, false, time.Second)
		assert.True(t, areOutputsLow())

		for pattern, expectedEdges := range map[LEDPattern]int{LEDSlowBlink: 2, LEDFastBlink: 16} {
			p.SetLED(pattern)
			assert.InDelta(t, expectedEdges, countRisingEdges(p, 4*time.Second, ledPin), 1)
		}
		p.SetLED(LEDOn)
		p.SetWorkspace(true, true, time.Hour)
		assert.Equal(t, gpio.High, ledPin.Read())

		clearPin.isBroken = true
		p.SetWorkspace(false, true, time.Hour)
		assert.ErrorContains(t, p.Err(), "clear")
		assert.Zero(t, countRisingEdges(p, time.Second, heartbeatPin), "a stuck clear line stops the heartbeat")
		clearPin.isBroken = false
		p.SetWorkspace(true, true, time.Hour)
		p.Close()
		assert.True(t, areOutputsLow())
		assert.Equal(t, gpio.Low, ledPin.Read())
	})
}

func TestButton_BouncingContactCountsOnce(t *testing.T) {
	for _, isLever := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			config := fullConfig
			config.Lever = isLever
			p, fakes := openFakePins(t, config)
			// setLevel bounces to level, holds it for holdDuration, and returns the presses that result.
			setLevel := func(name string, level gpio.Level, holdDuration time.Duration) []string {
				pin := fakes[name]
				for _, bounceLevel := range []gpio.Level{level, !level, level, !level, level} {
					require.NoError(t, pin.Out(bounceLevel))
					countRisingEdges(p, pollInterval, pin)
				}
				countRisingEdges(p, holdDuration, pin)
				var presses []string
				for len(p.Presses()) > 0 {
					presses = append(presses, <-p.Presses())
				}
				return presses
			}
			assert.Equal(t, []string{"move_done"}, setLevel("done", gpio.Low, time.Second))
			assert.Equal(t, isLever, len(setLevel("done", gpio.High, time.Second)) == 1)
			assert.Empty(t, setLevel("new", gpio.Low, 500*time.Millisecond))
			assert.Empty(t, setLevel("new", gpio.High, time.Second))
			assert.Equal(t, []string{"new_game"}, setLevel("new", gpio.Low, 5*time.Second))
		})
	}
}
