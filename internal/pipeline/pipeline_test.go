package pipeline

import (
	"image"
	"slices"
	"testing"
	"time"

	"boardwatch/calibrate"
	"boardwatch/camera"
	"boardwatch/game"
	"boardwatch/game/observation"
	"boardwatch/internal/testutil"
	"boardwatch/mqtt/message"
	"boardwatch/vision/perception"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func rotateHalfTurn(t *testing.T, frame camera.Frame) camera.Frame {
	return testutil.TransformFrame(t, frame, 180, 1, image.Point{})
}

func TestPipeline_TracksGameAcrossCameraMoves(t *testing.T) {
	f := newFixture(t, Options{})
	frames := testutil.ReadDemoFrames(t, 0, 30, 49, 68, 87)
	f.feedFrames(
		frames[0],
		frames[1],
		testutil.TransformFrame(t, frames[1], 0, 1, image.Pt(13, 0)),
		testutil.TransformFrame(t, frames[2], 0, 1, image.Pt(13, 0)),
		testutil.TransformFrame(t, frames[3], 12, 0.85, image.Pt(-150, 10)),
		testutil.TransformFrame(t, frames[4], 180, 0.9, image.Point{}),
	)
	assert.Equal(t, testutil.ReadDemoMoves(t)[:4], f.listSeenMoves())
	assert.Len(t, listMessages[message.Event](f), 1, "one game, never out of sync")
}

func TestPipeline_ReportsLostBoardAndCameraUntilTheyRecover(t *testing.T) {
	f := newFixture(t, Options{})
	frames := testutil.ReadDemoFrames(t, 0, 49)
	darkFrame := testutil.ApplyGainAndNoise(frames[0], 0, 3, 1)
	f.feedFrames(darkFrame)
	assert.Equal(t, message.StateNoBoard, getLast[message.Status](f).State)
	assert.Empty(t, listMessages[message.Position](f))

	f.feedFrames(frames[0], darkFrame)
	assert.Equal(t, "no_board", getLast[message.Status](f).Problems[0].Code)
	assert.False(t, getLast[message.Position](f).InSync)

	f.collect(f.HandleCameraLost("unplugged", f.now)...)
	assert.Equal(t, []message.Problem{{Code: "no_camera", Message: "unplugged"}}, getLast[message.Status](f).Problems)

	f.feedFrames(frames[1])
	assert.Equal(t, testutil.ReadDemoMoves(t)[:2], f.GetRecord().MainLine().Moves())
	assert.True(t, getLast[message.Position](f).InSync)
	assert.Equal(t, message.StatePlaying, getLast[message.Status](f).State)
	assert.Empty(t, getLast[message.Status](f).Problems)
}

func TestPipeline_GivesEachGameItsOwnIDAndSequence(t *testing.T) {
	f := newFixture(t, Options{})
	frames := testutil.ReadDemoFrames(t, 0, 30, 49, 68)
	f.feedFrames(frames...)
	f.feedFrames(rotateHalfTurn(t, frames[0]), rotateHalfTurn(t, frames[1]))
	moves := listMessages[message.Move](f)
	require.Len(t, moves, 4)
	for i, expectedSeq := range []int{1, 2, 3, 1} {
		assert.Equal(t, expectedSeq, moves[i].Seq)
		assert.Equal(t, expectedSeq, moves[i].Ply)
		assert.Equal(t, i < 3, moves[i].Game == moves[0].Game)
	}
}

func TestPipeline_StartsInMidGameOnlyWithFEN(t *testing.T) {
	f := newFixture(t, Options{})
	frames := testutil.ReadDemoFrames(t, 68, 87)
	f.feedFrames(frames...)
	assert.Equal(t, message.StateWaiting, getLast[message.Status](f).State)
	assert.Contains(t, getLast[message.Status](f).Problems[0].Message, "at e2, d5, e5, f6, d7, g8;")
	assert.Empty(t, listMessages[message.Position](f))

	start, err := game.ParseFEN("rnbqkb1r/pppppppp/5n2/4P3/8/8/PPPP1PPP/RNBQKBNR b KQkq - 0 2")
	require.NoError(t, err)
	analysis, err := perception.NewImageAnalyser(f.models).Analyse(frames[0], nil)
	require.NoError(t, err)
	assert.True(t, analysis.Oriented)
	for _, corners := range []*calibrate.Corners{nil, new(analysis.GetCorners())} {
		f = newFixture(t, Options{Start: start, Corners: corners})
		f.feedFrames(frames...)
		assert.Equal(t, []string{"d7d5"}, f.listSeenMoves())
		assert.Contains(t, getLast[message.PGN](f).Text, "2... d5 {[%emt 0:00:01]} *")
	}
}

func TestPipeline_CorrectsMirroredImage(t *testing.T) {
	f := newFixture(t, Options{})
	for _, frame := range testutil.ReadDemoFrames(t, 0, 30, 49, 68) {
		f.feedFrames(testutil.MirrorFrame(frame))
	}
	f.feedFrames(rotateHalfTurn(t, testutil.MirrorFrame(testutil.ReadDemoFrames(t, 87)[0])))
	assert.Equal(t, testutil.ReadDemoMoves(t)[:4], f.listSeenMoves())
}

func TestPipeline_TracksGameWithSquareOutsideFrame(t *testing.T) {
	f := newFixture(t, Options{})
	frames := testutil.ReadDemoFrames(t, 0, 30, 49)
	for i := range frames {
		frames[i] = testutil.TransformFrame(t, frames[i], 40, 0.9, image.Pt(0, -85))
	}
	analysis, err := perception.NewImageAnalyser(f.models).Analyse(frames[0], nil)
	require.NoError(t, err)
	outside := slices.IndexFunc(analysis.Observation[:], func(square observation.SquareObservation) bool {
		return square.OutOfFrame
	})
	require.GreaterOrEqual(t, outside, 0)
	assert.Contains(t, analysis.UncertainSquares(analysis.MostLikelyPlacement()), game.Square(outside))
	f.feedFrames(frames...)
	assert.Equal(t, testutil.ReadDemoMoves(t)[:2], f.listSeenMoves())
}

// BenchmarkPipeline_ChangedFrame is for profiling; `boardwatch bench` gives the published figures.
func BenchmarkPipeline_ChangedFrame(b *testing.B) {
	f := newFixture(b, Options{})
	frames := testutil.ReadDemoFrames(b, 0, 17, 20, 23)
	f.feedFrames(frames[0])
	for i := 0; b.Loop(); i++ {
		frame := frames[i%len(frames)]
		frame.Time = f.now.Add(time.Duration(i) * 50 * time.Millisecond)
		_, err := f.ProcessFrame(frame)
		require.NoError(b, err)
	}
}
