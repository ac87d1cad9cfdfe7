package pipeline

import (
	"fmt"
	"testing"

	"boardwatch/calibrate"
	"boardwatch/internal/testutil"
	"boardwatch/mqtt/message"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRecover_InfersMovesPlayedDuringRestart(t *testing.T) {
	f := newFixture(t, Options{})
	frames := testutil.ReadDemoFrames(t, 0, 30, 68, 87)
	for i := range frames {
		frames[i] = rotateHalfTurn(t, testutil.MirrorFrame(frames[i]))
	}
	f.feedFrames(frames[0], frames[1])
	restarted := f.restart()
	assert.False(t, getLast[message.Position](restarted).InSync)
	restarted.feedFrames(frames[2], frames[3])
	moves := listMessages[message.Move](restarted)
	require.Len(t, moves, 3)
	for i, move := range moves {
		assert.Equal(t, getLast[message.Move](f).Game, move.Game)
		assert.Equal(t, i+2, move.Seq)
		assert.Equal(t, testutil.ReadDemoMoves(t)[i+1], move.UCI)
		assert.Equal(t, i < 2, move.Late)
	}
	assert.True(t, getLast[message.Position](restarted).InSync)
}

func TestCornerOverride_LastsUntilRecalibrationOrNewConfiguration(t *testing.T) {
	f := newFixture(t, Options{})
	frames := testutil.ReadDemoFrames(t, 0, 30)
	f.feedFrames(frames[0])
	found, _ := f.GetCorners()
	f.requireCommandOK(fmt.Sprintf(`{"type":"set_corners","corners":[%g,%g,%g,%g,%g,%g,%g,%g]}`,
		found[0].X, found[0].Y, found[1].X, found[1].Y, found[2].X, found[2].Y, found[3].X, found[3].Y))
	f.requireCommandOK(`{"type":"turn_board"}`)
	rotated, _ := f.GetCorners()
	assert.True(t, rotated.IsNear(calibrate.Corners{found[1], found[2], found[3], found[0]}))
	f.requireCommandOK(`{"type":"turn_board","quarters":-1}`)
	f.feedFrames(frames[1])
	assert.Equal(t, []string{"e2e4"}, f.listSeenMoves())
	assert.Equal(t, message.CalibrationGiven, f.restart().GetStatus().Calibration)

	reconfigured := New(f.models, Options{Corners: &rotated}, testutil.DiscardLogger)
	_, err := reconfigured.Recover(f.getRecoveredState(), f.now)
	require.NoError(t, err)
	assert.Zero(t, reconfigured.GetSettings().CornerOverride)

	f.requireCommandOK(`{"type":"recalibrate"}`)
	f.feedFrames(frames[1])
	assert.Equal(t, message.CalibrationFound, f.GetStatus().Calibration)
}
