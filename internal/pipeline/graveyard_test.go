package pipeline

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"boardwatch/game"
	"boardwatch/internal/testutil"
	"boardwatch/mqtt/message"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// listGraveyard returns the pieces in the last published graveyard, by slot.
func (f *fixture) listGraveyard() map[int]string {
	pieces := map[int]string{}
	for _, slot := range getLast[message.Pieces](f).Graveyard {
		if slot.Piece != game.Empty {
			pieces[*slot.Slot] = slot.Piece.String()
		}
	}
	return pieces
}

func TestSetGraveyard_AtStartPositionPersistsUntilReset(t *testing.T) {
	frames := testutil.ReadDemoFrames(t, 0, 30, 49, 68)
	statePath := filepath.Join(t.TempDir(), "robot.json")
	expected := map[int]string{0: "Q", 5: "N"}
	f := newFixture(t, Options{})
	require.NoError(t, f.LoadRobotState(statePath))
	f.feedVideo(frames[0], time.Second)
	f.requireCommandOK(`{"type":"set_graveyard","slots":{"1":"","5":"N"}}`)
	f.feedVideo(frames[0], 6*time.Second)
	assert.Equal(t, expected, f.listGraveyard())

	f = f.restart()
	require.NoError(t, f.LoadRobotState(statePath))
	f.feedFrames(frames...)
	f.requireCommandOK(`{"type":"set_graveyard","slots":{"6":"p"}}`)
	f.feedVideo(frames[3], 2*time.Second)
	f.feedVideo(frames[0], 3*time.Second)
	assert.Equal(t, expected, f.listGraveyard(), "a set-up by hand takes only the captured pawn out")

	f.requireCommandOK(`{"type":"set_graveyard","reset":true}`)
	f.feedVideo(frames[0], 2*time.Second)
	assert.Equal(t, map[int]string{0: "Q", 1: "q"}, f.listGraveyard())
}

func TestSetGraveyard_BeforeFirstFramePersists(t *testing.T) {
	f := newFixture(t, Options{})
	f.requireCommandOK(`{"type":"set_graveyard","slots":{"5":"N"}}`)
	f.feedVideo(testutil.ReadDemoFrames(t, 0)[0], 3*time.Second)
	assert.Equal(t, map[int]string{0: "Q", 1: "q", 5: "N"}, f.listGraveyard())
}

func TestCalibrateArm_OccupiedSlotsFollowMovedArmBase(t *testing.T) {
	f := newFixture(t, Options{})
	f.feedFrames(testutil.ReadDemoFrames(t, 0, 30)...)
	f.requireCommandOK(calibrateArmCommand, `{"type":"set_graveyard","slots":{"5":"p"}}`)
	expected := *getLast[message.Pieces](f).Graveyard[5].Arm

	// The base has moved by 100 mm along the arm's -x axis.
	shiftX := strings.NewReplacer(`"x":100`, `"x":200`, `"x":540`, `"x":640`, `"x":512.5`, `"x":612.5`)
	f.requireCommandOK(shiftX.Replace(calibrateArmCommand))
	expected.X += 100
	assert.InDelta(t, 0, getLast[message.Pieces](f).Graveyard[5].Arm.Distance(expected), 0.5)
}

func TestExpectStart_ArmResettingBoardIsNotTrackedAsPlay(t *testing.T) {
	frames := testutil.ReadDemoFrames(t, 0, 30, 49)
	f := newFixture(t, Options{})
	f.feedFrames(frames[0], frames[1])
	firstGame := getLast[message.Move](f).Game
	f.requireCommandOK(`{"type":"expect","id":1,"start":true}`)
	// The arm's work passes through a position that a legal move also reaches.
	f.feedVideo(frames[2], 600*time.Millisecond)
	assert.False(t, getLast[message.Position](f).InSync)
	f.feedVideo(frames[0], 4*time.Second)
	assert.Equal(t, []string{"1 matched []"}, f.listExpectResults())
	assert.Equal(t, []string{"e2e4"}, f.listSeenMoves())
	assert.NotEqual(t, firstGame, f.GetStatus().Game)
	assert.True(t, getLast[message.Position](f).InSync)
}
