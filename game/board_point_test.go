package game_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"boardwatch/game"
)

func TestBoardPoint_PointNearLineTouchesBothSquares(t *testing.T) {
	for point, expected := range map[game.BoardPoint]string{
		{4.5, 3.5}: "[e4]", {4.9, 3.5}: "[e4 f4]", {4.1, 3.9}: "[d4 e4 d5 e5]", {-0.4, 8.3}: "[a8]", {7.9, 7.9}: "[h8]",
	} {
		assert.Equal(t, expected, fmt.Sprint(point.SquaresWithin(0.2)))
	}
}
