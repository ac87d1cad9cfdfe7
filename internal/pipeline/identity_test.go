package pipeline

import (
	"image"
	"image/color"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"boardwatch/camera"
	"boardwatch/game"
	"boardwatch/game/gametest"
	"boardwatch/internal/testutil"
	"boardwatch/mqtt/message"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gocv.io/x/gocv"
)

// discColours is indexed by game.Side.
type discColours [game.SideCount]color.RGBA

// drawDiscs returns a still of the position after moves, from overhead, with a disc for each piece.
func drawDiscs(t *testing.T, colours discColours, moves ...string) camera.Frame {
	const squarePixels, marginPixels, discRadius = 40, 80, 14
	const side = game.BoardSize*squarePixels + 2*marginPixels
	position, err := game.StartPosition().PlayMoves(moves)
	require.NoError(t, err)
	frame := camera.Frame{Width: side, Height: side, Still: true, Pix: slices.Repeat([]byte{170}, 3*side*side)}
	mat, err := frame.Mat()
	require.NoError(t, err)
	defer func() { require.NoError(t, mat.Close()) }()
	for square := range game.Square(game.SquareCount) {
		corner := image.Pt(square.File(), game.BoardSize-1-square.Rank()).Mul(squarePixels)
		bounds := image.Rect(0, 0, squarePixels, squarePixels).Add(corner).Add(image.Pt(marginPixels, marginPixels))
		squareColour := color.RGBA{R: 90, G: 90, B: 90}
		if square.IsLight() {
			squareColour = color.RGBA{R: 190, G: 190, B: 190}
		}
		require.NoError(t, gocv.Rectangle(&mat, bounds, squareColour, -1))
		if piece := position.PieceAt(square); piece != game.Empty {
			centre := bounds.Min.Add(bounds.Size().Div(2))
			require.NoError(t, gocv.Circle(&mat, centre.Add(image.Pt(1, 2)), discRadius+1, color.RGBA{R: 50, G: 50, B: 50}, -1))
			require.NoError(t, gocv.Circle(&mat, centre, discRadius, colours[piece.Side()], -1))
		}
	}
	return testutil.ApplyGainAndNoise(frame, 1, 2, 1)
}

func (f *fixture) feedStills(frames ...camera.Frame) {
	for _, frame := range frames {
		f.now = f.now.Add(time.Second)
		frame.Still = true
		f.processFrame(frame)
	}
}

func (f *fixture) hasProblem(code string) bool {
	return slices.ContainsFunc(f.GetStatus().Problems, func(problem message.Problem) bool { return problem.Code == code })
}

func TestPipeline_FirstMoveDecidesWhiteAmongEquallyBrightArmies(t *testing.T) {
	red, blue := color.RGBA{R: 210, G: 70, B: 70}, color.RGBA{R: 70, G: 90, B: 210}
	moves := []string{"e2e4", "d7d5", "e4d5"}
	for _, colours := range []discColours{{game.White: red, game.Black: blue}, {game.White: blue, game.Black: red}} {
		options := Options{ExemplarPath: filepath.Join(t.TempDir(), "set.json")}
		f := newFixture(t, options)
		f.feedStills(drawDiscs(t, colours))
		assert.True(t, f.hasProblem(message.ProblemSidesUnknown))
		f.feedStills(drawDiscs(t, colours, moves[:1]...), drawDiscs(t, colours, moves[:2]...))
		assert.Equal(t, moves[:2], f.listSeenMoves())
		assert.False(t, f.hasProblem(message.ProblemSidesUnknown))

		f.SaveExemplars()
		restarted := &fixture{Pipeline: New(f.models, options, testutil.DiscardLogger), t: t, now: f.now}
		_, err := restarted.Recover(f.getRecoveredState(), f.now)
		require.NoError(t, err)
		restarted.feedStills(drawDiscs(t, colours, moves[:2]...), drawDiscs(t, colours, moves...))
		assert.Equal(t, moves[2:], restarted.listSeenMoves())
	}
}

func TestPipeline_OperatorDecidesWhiteAmongEquallyBrightArmies(t *testing.T) {
	start := drawDiscs(t, discColours{game.White: {R: 210, G: 70, B: 70}, game.Black: {R: 70, G: 90, B: 210}})
	f := newFixture(t, Options{})
	f.feedStills(start)
	guessed, _ := f.GetCorners()
	f.requireCommandOK(`{"type":"turn_board","quarters":2}`)
	f.feedStills(start, start)
	corners, _ := f.GetCorners()
	assert.InDelta(t, guessed[2].Y, corners[0].Y, 2)
	assert.False(t, f.hasProblem(message.ProblemSidesUnknown))
	assert.NotNil(t, f.GetMatchedPosition())
}

func TestPipeline_TracksIdenticalDiscsOnOccupancy(t *testing.T) {
	colours := discColours{game.White: {R: 240, G: 240, B: 235}, game.Black: {R: 20, G: 20, B: 20}}
	f := newFixture(t, Options{})
	f.feedStills(drawDiscs(t, colours), drawDiscs(t, colours, "g1f3"), drawDiscs(t, colours, "g1f3", "d7d5"))
	assert.Equal(t, []string{"g1f3", "d7d5"}, f.listSeenMoves())
	assert.True(t, getLast[message.Status](f).OccupancyOnly)
	assert.Empty(t, f.GetStatus().Problems)
}

func TestExpect_ChecksPieceTypesAndOnlyChangedSquares(t *testing.T) {
	frames := testutil.ReadDemoFrames(t, 0, 30)
	f := newFixture(t, Options{})
	f.feedFrames(frames[0])
	assert.False(t, f.GetStatus().OccupancyOnly)
	f.requireCommandOK(`{"type":"expect","id":1,"fen":"rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPN/RNBQKBPR"}`)
	f.sendCommand(`{"type":"move_done"}`)
	f.feedVideo(frames[0], 2*time.Second)
	require.Len(t, f.listExpectResults(), 1)
	assert.Regexp(t, `mismatched \[\{g1 P N \w+\} \{h2 N P \w+\}\]`, f.listExpectResults()[0])

	a8, e4 := gametest.ParseSquare("a8"), gametest.ParseSquare("e4")
	before := f.GetObservation()
	f.feedFrames(frames[1])
	after := f.GetObservation()
	assert.Same(t, &before[a8].Identity.Features[0], &after[a8].Identity.Features[0], "a8 is not encoded again")
	assert.Equal(t, game.Pawn, after[e4].Identity.FindMostLikelyType())
	assert.True(t, after[e4].Identity.HasExamples)
}
