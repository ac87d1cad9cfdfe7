package pipeline

import (
	"image"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"boardwatch/calibrate"
	"boardwatch/camera"
	"boardwatch/game"
	"boardwatch/internal/testutil"
	"boardwatch/mqtt/message"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// calibrateArmCommand describes an arm whose x is the board's y, and whose y is the board's -x.
const calibrateArmCommand = `{"type":"calibrate_arm","points":[
	{"corner":"a1","arm":{"x":100,"y":220,"z":20}},
	{"corner":"h1","arm":{"x":100,"y":-220,"z":20}},
	{"corner":"h8","arm":{"x":540,"y":-220,"z":20}},
	{"square":"a8","arm":{"x":512.5,"y":192.5,"z":20}}]}`

func (f *fixture) getPiecePose(square string) message.PiecePose {
	pieces := getLast[message.Pieces](f).Pieces
	i := slices.IndexFunc(pieces, func(p message.PiecePose) bool { return p.Square.String() == square })
	require.GreaterOrEqual(f.t, i, 0, square)
	return pieces[i]
}

func TestPlan_GivesBoardAndArmCoordinates(t *testing.T) {
	f := newFixture(t, Options{})
	frames := testutil.ReadDemoFrames(t, 0, 30)
	assert.Equal(t, message.ErrorNotClear, f.sendCommand(`{"type":"plan","move":"e4"}`).Error)
	assert.Contains(t, f.sendCommand(calibrateArmCommand).Message, "not in view")
	f.feedVideo(frames[0], 2*time.Second)
	require.Len(t, listMessages[message.Pieces](f), 1, "a still board is published once")
	pawn := f.getPiecePose("e2")
	assert.Less(t, math.Hypot(pawn.X-247.5, pawn.Y-82.5), 20.0)
	assert.Nil(t, pawn.Arm)

	assert.Len(t, f.sendCommand(`{"type":"calibrate_arm"}`).SuggestedPoints, 5)
	assert.Zero(t, f.sendCommand(calibrateArmCommand).Residual)
	assert.Equal(t, message.ArmValid, getLast[message.Status](f).Arm)
	expectedBase := message.ArmPoint{X: 100 + pawn.Y, Y: 220 - pawn.X, Z: 20}
	assert.InDelta(t, 0, f.getPiecePose("e2").Arm.Distance(expectedBase), 0.3)

	steps := f.sendCommand(`{"type":"plan","move":"e4","ply":0}`).Steps
	require.Len(t, steps, 2)
	assert.Equal(t, [3]float64{pawn.X, pawn.Y, 30}, [3]float64{steps[0].X, steps[0].Y, steps[0].Z})
	assert.InDelta(t, 0, steps[1].Arm.Distance(message.ArmPoint{X: 292.5, Y: -27.5, Z: 50}), 0.3)

	f.feedVideo(frames[1], time.Second)
	assert.Equal(t, 1, getLast[message.Pieces](f).Ply)
	assert.Len(t, f.sendCommand(`{"type":"plan","start":true}`).Steps, 2)
	for command, code := range map[string]string{
		`{"type":"plan","move":"e4"}`:                          message.ErrorInvalid,
		`{"type":"plan","move":"e5","ply":0}`:                  message.ErrorStale,
		`{"type":"plan","move":"e5","start":true}`:             message.ErrorInvalid,
		`{"type":"plan"}`:                                      message.ErrorInvalid,
		`{"type":"plan","fen":"QQQ5/8/8/8/8/8/8/8"}`:           "missing_pieces",
		`{"type":"expect","move":"e5","timeout_ms":0}`:         message.ErrorInvalid,
		`{"type":"set_graveyard","slots":{"40":"q"}}`:          message.ErrorInvalid,
		`{"type":"set_graveyard","slots":{"4":"queen"}}`:       message.ErrorMalformed,
		`{"type":"calibrate_arm","points":[{"corner":"a1"}]}`:  message.ErrorInvalid,
		`{"type":"calibrate_arm","points":[],"forget":true}`:   message.ErrorInvalid,
		`{"type":"set_corners","corners":[1,2,3,4,5,6,7,1e9]}`: message.ErrorInvalid,
	} {
		assert.Equal(t, code, f.sendCommand(command).Error, command)
	}
	f.requireCommandOK(`{"type":"set_graveyard","slots":{"7":"Q"}}`, `{"type":"plan","fen":"QQQ5/8/8/8/8/8/8/8"}`)
	f.requireCommandOK(`{"type":"force_move","move":"e5"}`)
	assert.Equal(t, message.ErrorOutOfSync, f.sendCommand(`{"type":"plan","move":"Nf3"}`).Error)
}

func TestExpect_IsAnsweredOnceAndNeverMakesMove(t *testing.T) {
	f := newFixture(t, Options{})
	frames := testutil.ReadDemoFrames(t, 0, 30, 49)
	f.feedVideo(frames[0], time.Second)
	f.requireCommandOK(`{"type":"expect","id":1,"move":"d4","timeout_ms":7000}`)
	f.feedVideo(frames[0], 8*time.Second)
	f.requireCommandOK(`{"type":"expect","id":2,"move":"d4"}`, `{"type":"expect","id":3,"move":"e4"}`)
	f.requireCommandOK(`{"type":"move_done"}`)
	f.feedVideo(frames[0], 2*time.Second)
	assert.Empty(t, listMessages[message.Move](f))

	f.requireCommandOK(`{"type":"expect","id":4,"move":"e4"}`)
	f.feedVideo(frames[1], 2*time.Second)
	f.requireCommandOK(`{"type":"expect","id":5,"move":"Nh6"}`)
	f.feedVideo(frames[2], 2*time.Second)
	f.requireCommandOK(`{"type":"expect","id":6,"move":"e5"}`, `{"type":"new_game"}`)
	f.feedVideo(frames[2], time.Second)
	f.requireCommandOK(`{"type":"expect","id":7,"start":true}`)
	f.feedVideo(frames[0], time.Second)
	assert.Equal(t, []string{
		"1 timed_out [{d2 . P unmoved} {d4 P . missing}]",
		"2 cancelled []",
		"3 mismatched [{e2 . P unmoved} {e4 P . missing}]",
		"4 matched []",
		"5 mismatched [{f6 . n unexpected} {h6 n . missing}]",
		"6 cancelled []",
		"7 matched []",
	}, f.listExpectResults())
	assert.Equal(t, []string{"e2e4", "g8f6"}, f.listSeenMoves())
}

func TestExpect_StrictModeEndsOnceErrorIsRepaired(t *testing.T) {
	f := newFixture(t, Options{})
	frames := testutil.ReadDemoFrames(t, testutil.DemoPositionFrameIndexes[:4]...)
	f.feedVideo(frames[0], time.Second)
	f.requireCommandOK(`{"type":"expect","id":1,"move":"e4"}`)
	f.feedVideo(frames[3], 3*time.Second)
	assert.Empty(t, listMessages[message.Move](f), "three plies could be the arm's error")

	f.requireCommandOK(`{"type":"expect","id":2,"fen":"rnbqkb1r/pppppppp/5n2/8/4P3/8/PPPP1PPP/RNBQKBNR"}`)
	f.feedVideo(frames[2], 3*time.Second)
	assert.Equal(t, "2 matched []", f.listExpectResults()[1])
	assert.Len(t, listMessages[message.Move](f), 2)
}

// paintPixels returns a copy of frame in which the pixels that getColour selects have its colour.
func paintPixels(frame camera.Frame, getColour func(x, y int) (colour [3]byte, selected bool)) camera.Frame {
	frame.Pix = slices.Clone(frame.Pix)
	for i := range frame.Width * frame.Height {
		if colour, selected := getColour(i%frame.Width, i/frame.Width); selected {
			copy(frame.Pix[3*i:], colour[:])
		}
	}
	return frame
}

func TestWorkspace_IsClearOnlyWhileFreshFramesShowIt(t *testing.T) {
	f := newFixture(t, Options{})
	board := testutil.ReadDemoFrames(t, 0)[0]
	getReasonAfter := func(frame camera.Frame, duration time.Duration) message.WorkspaceReason {
		f.feedVideo(frame, duration)
		return getLast[message.Workspace](f).Reason
	}
	assert.NotEmpty(t, getReasonAfter(board, 200*time.Millisecond), "one frame proves nothing")
	require.Empty(t, getReasonAfter(board, time.Second))
	assert.Empty(t, getReasonAfter(testutil.ApplyGainAndNoise(board, 0.8, 2, 1), time.Second),
		"a change of exposure is not a hand")

	// A thin rod, which the model does not recognise.
	centre := f.GetFrameAnalysis().ProjectToFrame(game.BoardPoint{4, 4})
	rod := paintPixels(board, func(x, y int) ([3]byte, bool) {
		return [3]byte{220, 60, 20}, x < int(centre.X) && y >= int(centre.Y) && y < int(centre.Y)+8
	})
	f.messages = nil
	f.feedVideo(rod, 15*time.Second)
	for _, lease := range listMessages[message.Workspace](f) {
		require.False(t, lease.Clear)
	}
	require.Empty(t, getReasonAfter(board, time.Second))

	assert.Equal(t, message.ReasonNoBoard,
		getReasonAfter(testutil.ApplyGainAndNoise(board, 0, 3, 1), 200*time.Millisecond))
	require.Empty(t, getReasonAfter(board, time.Second))
	f.messages = nil
	f.collect(f.Tick(f.now.Add(300 * time.Millisecond))...)
	assert.Empty(t, f.messages, "only a frame renews the lease")
	f.collect(f.Tick(f.now.Add(time.Second))...)
	assert.Equal(t, message.ReasonNoFrames, getLast[message.Workspace](f).Reason)

	f.now = f.now.Add(time.Second)
	require.Empty(t, getReasonAfter(board, time.Second))
	lease := getLast[message.Workspace](f)
	assert.EqualValues(t, 400, lease.SubtractAge(f.now.Add(100*time.Millisecond)).ValidMS)
	assert.False(t, lease.SubtractAge(f.now.Add(time.Second)).Clear)
	f.feedFrames(board, board, board)
	assert.Equal(t, message.ReasonFrozen, getLast[message.Workspace](f).Reason)
}

// boardShift is a displacement in the frame, in pixels, that exceeds the calibration's tolerance.
var boardShift = image.Pt(14, 0)

// renderOnTable returns the bundled board, scaled down and shifted, on a textured or uniform background.
func renderOnTable(t *testing.T, shift image.Point, textured bool) camera.Frame {
	frame := testutil.TransformFrame(t, testutil.ReadDemoFrames(t, 0)[0], 0, 0.7, shift)
	grid, err := calibrate.FindBoard(frame)
	require.NoError(t, err)
	return paintPixels(frame, func(x, y int) ([3]byte, bool) {
		level := byte(110)
		if textured {
			level += byte(rand.New(rand.NewPCG(uint64(x/7), uint64(y/7))).IntN(30))
		}
		point := grid.FromFrame(calibrate.Point{X: float64(x), Y: float64(y)})
		return [3]byte{level, level, level}, max(math.Abs(point.X-4), math.Abs(point.Y-4.2)) > 4.7
	})
}

func newCalibratedFixture(t *testing.T, frame camera.Frame) (f *fixture, statePath string) {
	f = newFixture(t, Options{})
	statePath = filepath.Join(t.TempDir(), "robot.json")
	require.NoError(t, f.LoadRobotState(statePath))
	f.feedVideo(frame, time.Second)
	f.requireCommandOK(calibrateArmCommand)
	f.feedVideo(frame, time.Second)
	return f, statePath
}

func (f *fixture) restartWithRobotState(statePath string) *fixture {
	f.Tick(f.now)
	restarted := f.restart()
	require.NoError(f.t, restarted.LoadRobotState(statePath))
	return restarted
}

func TestArmCalibration_FollowsShiftedBoard(t *testing.T) {
	f, statePath := newCalibratedFixture(t, renderOnTable(t, image.Point{}, true))
	pawnBefore := *f.getPiecePose("e2").Arm
	slotBefore := *getLast[message.Pieces](f).Graveyard[0].Arm
	grid, _ := f.GetGrid()
	pixel := f.GetFrameAnalysis().ProjectToFrame(game.BoardPoint{4.5, 1.5})
	from := grid.FromFrame(pixel)
	to := grid.FromFrame(calibrate.Point{X: pixel.X + float64(boardShift.X), Y: pixel.Y})
	shiftedFrame := renderOnTable(t, boardShift, true)
	f.feedVideo(shiftedFrame, 2*time.Second)
	pieces := getLast[message.Pieces](f)
	require.Equal(t, message.ArmValid, pieces.Arm)
	assert.InDelta(t, 55*math.Hypot(from.X-to.X, from.Y-to.Y), f.getPiecePose("e2").Arm.Distance(pawnBefore), 3)
	assert.InDelta(t, 0, pieces.Graveyard[0].Arm.Distance(slotBefore), 0.5, "the graveyard does not move")

	restarted := f.restartWithRobotState(statePath)
	restarted.feedVideo(shiftedFrame, time.Second)
	assert.InDelta(t, 0, restarted.getPiecePose("e2").Arm.Distance(*f.getPiecePose("e2").Arm), 1.5)
}

func TestArmCalibration_IsInvalidUnlessBackgroundShowsFixedCamera(t *testing.T) {
	for name, textured := range map[string]bool{"camera moves": true, "uniform background": false} {
		t.Run(name, func(t *testing.T) {
			frame := renderOnTable(t, image.Point{}, textured)
			f, statePath := newCalibratedFixture(t, frame)
			publishedCount := len(listMessages[message.Pieces](f))
			f.feedVideo(testutil.TransformFrame(t, frame, 0, 1, boardShift), 5*time.Second)
			for _, pieces := range listMessages[message.Pieces](f)[publishedCount:] {
				require.Nil(t, pieces.Pieces[0].Arm)
			}
			assert.Equal(t, "arm_invalid", getLast[message.Status](f).Problems[0].Code)
			assert.Equal(t, message.ReasonArmCalibration, getLast[message.Workspace](f).Reason)
			assert.Nil(t, f.sendCommand(`{"type":"plan","move":"e4"}`).Steps[0].Arm)

			restarted := f.restartWithRobotState(statePath)
			restarted.feedVideo(frame, time.Second)
			assert.Equal(t, message.ArmInvalid, getLast[message.Status](restarted).Arm, "even with the original frame")
			restarted.requireCommandOK(calibrateArmCommand)
			assert.Equal(t, message.ArmValid, getLast[message.Status](restarted).Arm)
		})
	}
}
