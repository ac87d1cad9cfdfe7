package tracker

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"boardwatch/game"
)

// formatUnlabelledSquares lists the squares that the last frame does not label.
func (board *fakeBoard) formatUnlabelledSquares() string {
	labelled := board.tracker.LabelLastFrame()
	require.NotNil(board.t, labelled)
	var squares []game.Square
	for s := range game.Square(64) {
		if !slices.Contains(labelled.Squares, s) {
			squares = append(squares, s)
		}
	}
	return fmt.Sprint(squares)
}

func TestLabelLastFrame_OnlyUnoccludedViewOfKnownPositionIsLabelled(t *testing.T) {
	board := newFakeBoard(t, game.StartFEN, "e2e4")
	assert.Equal(t, "[]", board.formatUnlabelledSquares())
	assert.Equal(t, board.Pieces, board.tracker.LabelLastFrame().Placement)

	board.occlude("h4").observeFor(time.Second)
	assert.Nil(t, board.tracker.LabelLastFrame(), "a hand")
	board.occlude().applyActions("-e7").observeFor(time.Second)
	assert.Nil(t, board.tracker.LabelLastFrame(), "a piece in the air")
	board.applyActions("pe4").observeFor(time.Second)
	assert.Nil(t, board.tracker.LabelLastFrame(), "an illegal move")
}

func TestLabelLastFrame_WronglySetUpPiecesAreNotLabelledWhereverTheyGo(t *testing.T) {
	board := newBoardWithoutGame(t)
	assert.Equal(t, "game_started[f1 g1]", board.applyActions("Nf1 Bg1").observeFor(time.Second))
	assert.Equal(t, "[f1 g1]", board.formatUnlabelledSquares())
	assert.Equal(t, "g1f3", board.applyActions("g1f3").observeFor(time.Second))
	assert.Equal(t, "[f1 f3]", board.formatUnlabelledSquares())
}

func TestLabelLastFrame_PawnLeftOnLastRankIsNotLabelledAsQueen(t *testing.T) {
	board := newFakeBoard(t, "8/P6k/8/8/8/8/8/K7 w - - 0 1", "")
	assert.Equal(t, "a7a8q?", board.applyActions("a7a8").observeFor(3*time.Second))
	assert.Equal(t, "[a8]", board.formatUnlabelledSquares())
}
