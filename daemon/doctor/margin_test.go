package doctor

import (
	"testing"

	"boardwatch/calibrate"
	"boardwatch/camera"

	"github.com/stretchr/testify/assert"
)

func TestEvaluateMargin_NamesNarrowestEdge(t *testing.T) {
	// A square is 50 pixels across, and the board is 150 pixels from the top and the left.
	grid, _ := calibrate.NewGridFromCorners(
		calibrate.Corners{{X: 150, Y: 550}, {X: 550, Y: 550}, {X: 550, Y: 150}, {X: 150, Y: 150}})
	for _, test := range []struct {
		width, height int
		level         Level
		expected      string
	}{
		{width: 700, height: 700, level: OK, expected: "at least 2 squares"},
		{width: 602, height: 700, level: OK, expected: "1.0 squares of table beyond the board at its right edge"},
		{width: 700, height: 562, level: Warning, expected: "0.2 squares of table beyond the board at its bottom edge"},
		{width: 700, height: 540, level: Warning, expected: "0.0 squares"},
	} {
		finding := evaluateMargin(camera.Frame{Width: test.width, Height: test.height}, grid)
		assert.Equal(t, test.level, finding.Level)
		assert.Contains(t, finding.Message, test.expected)
	}
}
