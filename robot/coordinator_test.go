package robot

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"boardwatch/camera"
	"boardwatch/game"
	"boardwatch/internal/session"
	"boardwatch/internal/testutil"
	"boardwatch/mqtt/message"
	"boardwatch/vision"
	"boardwatch/vision/perception"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// fixture feeds a Coordinator from a real Perceiver and Session, for tests that need its internal state.
type fixture struct {
	*Coordinator
	t         *testing.T
	perceiver *perception.Perceiver
	session   *session.Session
	now       time.Time
	pieces    message.Pieces
	// results holds the result and differences of each reply to an expect command.
	results []string
}

func newFixture(t *testing.T) *fixture {
	models, err := vision.LoadModels(vision.Config{Runtime: testutil.RuntimeLibraryPath()}, "")
	require.NoError(t, err)
	t.Cleanup(models.Close)
	return &fixture{
		Coordinator: NewCoordinator(Config{}),
		t:           t,
		perceiver:   perception.New(models, perception.Options{}, testutil.DiscardLogger),
		session:     session.New(session.Options{}, testutil.DiscardLogger),
		now:         time.Unix(1e9, 0),
	}
}

func (f *fixture) getInput() Input {
	return Input{
		Perceived:            f.perceiver.GetResult(),
		Record:               f.session.GetRecord(),
		FrameMatchesPosition: f.session.GetMatchedPosition() != nil,
		ValidateMove:         f.session.ValidateMove,
	}
}

// feedVideo passes frame for duration at five frames a second, with a little sensor noise.
func (f *fixture) feedVideo(frame camera.Frame, duration time.Duration) {
	frame.Pix = slices.Clone(frame.Pix)
	centreOffset := 3 * (frame.Height/2*frame.Width + frame.Width/2)
	for end := f.now.Add(duration); f.now.Before(end); {
		f.now = f.now.Add(200 * time.Millisecond)
		frame.Time = f.now
		for i := range 90 {
			frame.Pix[centreOffset+i] ^= 2
		}
		view := f.session.GetTrackerView()
		hints := perception.Hints{ComputeMismatchCost: view.ComputeMismatchCost, IsNewGameSetUp: view.IsNewGameSetUp}
		_, err := f.perceiver.ProcessFrame(frame, hints)
		require.NoError(f.t, err)
		f.session.BeginFrame(f.now, false)
		f.session.Observe(session.Frame{Observation: f.perceiver.GetResult().Observation})
		f.Update(frame, f.getInput())
		if pieces, changed := f.BuildPieces(f.getInput()); changed {
			f.pieces = pieces
		}
		for _, reply := range f.EvaluateExpectation(f.getInput()) {
			f.results = append(f.results, fmt.Sprint(*reply.ExpectResult))
		}
	}
}

func (f *fixture) sendCommand(payload string) error {
	command, err := message.ParseCommand([]byte(payload))
	require.NoError(f.t, err)
	_, err = f.ExecuteCommand(command, f.getInput(), f.now)
	return err
}

func TestCoordinator_ToppledPieceRemainsUntilMotionOrReset(t *testing.T) {
	const e2, e4 = 12, 28
	f := newFixture(t)
	frames := testutil.ReadDemoFrames(t, 0, 30)
	f.feedVideo(frames[0], time.Second)
	// As if one inference had detected it, and later ones do not.
	f.scene.GetBoard().ToppledSquares = []game.Square{e2}
	require.NoError(t, f.sendCommand(`{"type":"expect","start":true}`))
	f.feedVideo(frames[0], 3*time.Second)
	var commandErr message.CommandError
	require.ErrorAs(t, f.sendCommand(`{"type":"plan","move":"e4"}`), &commandErr)
	assert.Equal(t, message.ErrorUnclear, commandErr.Code)

	require.NoError(t, f.sendCommand(`{"type":"expect","move":"e4"}`))
	f.feedVideo(frames[1], 2*time.Second)
	assert.Equal(t, []string{"{mismatched [{e2 P P toppled}]}", "{matched []}"}, f.results)

	f.scene.GetBoard().ToppledSquares = []game.Square{e4}
	f.feedVideo(frames[1], 2*time.Second)
	assert.Equal(t, []game.Square{e4}, f.pieces.Toppled)
	f.ResetToppledBaseline()
	f.feedVideo(frames[1], 2*time.Second)
	assert.Empty(t, f.pieces.Toppled)
}
