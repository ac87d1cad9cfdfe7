package pins

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"periph.io/x/conn/v3/gpio"
)

// nameOnlyPin panics on any method but Name.
type nameOnlyPin struct {
	gpio.PinIO
	name string
}

func (p nameOnlyPin) Name() string { return p.name }

func TestInspect_AccessesNoLine(t *testing.T) {
	findPin := func(name string) (gpio.PinIO, error) { return nameOnlyPin{name: name}, nil }
	consumers := map[string]string{"led": "kernel"}
	findConsumer := func(name string) string { return consumers[name] }

	lines, err := inspectLines(fullConfig, findPin, findConsumer)
	require.NoError(t, err)
	expected := []Line{{Name: "clear"}, {Name: "beat"}, {Name: "led", Consumer: "kernel"}, {Name: "done"}, {Name: "new"}}
	assert.Equal(t, expected, lines)

	_, err = inspectLines(Config{Clear: "a", LED: "a"}, findPin, findConsumer)
	assert.ErrorContains(t, err, "it is gpio.clear too")
}
