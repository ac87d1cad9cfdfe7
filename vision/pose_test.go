package vision

import (
	"testing"

	"boardwatch/game"

	"github.com/stretchr/testify/assert"
)

// newToppledMap has a toppled piece, one square wide, from the view's left edge to x = right.
func newToppledMap(right float64, probability float32) *PoseMap {
	s := new(PoseMap)
	for cell := range s.toppled {
		if c := getCellCentre(cell); c[0] < right && c[1] > 4 && c[1] < 5 {
			s.toppled[cell] = probability
		}
	}
	return s
}

func isNeverBare(game.BoardPoint) bool  { return false }
func isAlwaysBare(game.BoardPoint) bool { return true }

func TestFindToppled_RequiresBaseOnBoard(t *testing.T) {
	assert.Equal(t, []game.BoardPoint{{-0.375, 4.5}}, newToppledMap(0.25, 1).FindToppled(nil, isNeverBare))
	assert.Empty(t, newToppledMap(0, 1).FindToppled(nil, isNeverBare), "it lies beside the board")
	assert.Empty(t, newToppledMap(0.25, 1).FindToppled(newToppledMap(0.25, 1), isNeverBare), "it looked so when it stood")
}

func TestFindToppled_RequiresLargerAreaOnBareSquares(t *testing.T) {
	assert.Len(t, newToppledMap(1, 1).FindToppled(nil, isAlwaysBare), 1)
	faint := newToppledMap(1, 0.35)
	assert.Len(t, faint.FindToppled(nil, isNeverBare), 1)
	assert.Empty(t, faint.FindToppled(nil, isAlwaysBare))
}

func TestFindToppled_DoesNotJoinOppositeEdges(t *testing.T) {
	left := newToppledMap(0.25, 1)
	both := *left
	for cell := range both.toppled {
		if centre := getCellCentre(cell); centre[0] > 7.75 && centre[1] > 4 && centre[1] < 5 {
			both.toppled[cell] = 1
		}
	}
	assert.Equal(t, []game.BoardPoint{{-0.375, 4.5}, {8.375, 4.5}}, both.FindToppled(nil, isNeverBare))
}
