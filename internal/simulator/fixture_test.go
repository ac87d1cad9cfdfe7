package simulator

import (
	"fmt"
	"testing"
	"time"

	"boardwatch/camera"
	"boardwatch/internal/pipeline"
	"boardwatch/internal/testutil"
	"boardwatch/mqtt/message"

	"github.com/stretchr/testify/require"
)

// maxWaitFrames is 10 s of simulated time.
const maxWaitFrames = 200

// fixture runs a Board under the real pipeline, on a simulated clock.
type fixture struct {
	t        *testing.T
	board    *Board
	pipeline *pipeline.Pipeline
	frame    camera.Frame

	workspace message.Workspace
	moves     []message.Move
	events    []message.Event
	// verdict is the last deferred reply.
	verdict *message.Reply
}

func newFixture(t *testing.T, options Options) *fixture {
	board, err := NewBoard(options)
	require.NoError(t, err)
	view := board.sensor.snapshot.View
	pipelineOptions := pipeline.Options{Start: options.Start, Robot: options.Robot}
	f := &fixture{
		t:        t,
		board:    board,
		pipeline: pipeline.NewVirtual(board, pipelineOptions, testutil.DiscardLogger),
		frame:    camera.Frame{Pix: view.Pix, Width: view.Width, Height: view.Height, Time: time.Unix(1e9, 0)},
	}
	for _, command := range board.ListStartupCommands() {
		f.requireCommand("%s", message.Encode(command))
	}
	f.waitUntil("a game has started", func() bool { return f.pipeline.GetRecord() != nil })
	f.waitUntilClear()
	return f
}

func (f *fixture) collectMessages(messages []message.Message) {
	for _, published := range messages {
		f.board.HandleMessage(published)
		switch published := published.(type) {
		case message.Workspace:
			f.workspace = published
		case message.Move:
			f.moves = append(f.moves, published)
		case message.Event:
			f.events = append(f.events, published)
		case message.Status:
			require.NoError(f.t, testutil.ValidatePayload(published.Topic(), message.Encode(published)))
		case message.Reply:
			f.verdict = &published
		}
	}
}

func (f *fixture) processFrame() {
	f.frame.Time = f.frame.Time.Add(frameInterval)
	messages, err := f.pipeline.ProcessFrame(f.frame)
	require.NoError(f.t, err)
	f.collectMessages(messages)
}

// waitUntil processes frames, at least one, until condition holds.
func (f *fixture) waitUntil(description string, condition func() bool) {
	f.t.Helper()
	for range maxWaitFrames {
		f.processFrame()
		if condition() {
			return
		}
	}
	require.FailNow(f.t, "timed out", "waiting until %s; workspace %+v, status %+v",
		description, f.workspace, f.pipeline.GetStatus())
}

func (f *fixture) waitUntilClear() {
	f.t.Helper()
	f.waitUntil("the workspace is clear", func() bool { return f.workspace.Clear })
}

func (f *fixture) sendCommand(format string, args ...any) message.Reply {
	messages, reply := f.pipeline.ExecuteCommand(fmt.Appendf(nil, format, args...), f.frame.Time)
	f.collectMessages(messages)
	return reply
}

func (f *fixture) requireCommand(format string, args ...any) message.Reply {
	f.t.Helper()
	reply := f.sendCommand(format, args...)
	require.True(f.t, reply.OK, "%s: %s", fmt.Sprintf(format, args...), reply.Message)
	return reply
}

// simulate sends a simulate command with the given JSON fields, and checks it and its reply against the contract.
func (f *fixture) simulate(format string, args ...any) *message.Simulation {
	f.t.Helper()
	command := `{"type":"simulate",` + fmt.Sprintf(format, args...) + "}"
	require.NoError(f.t, testutil.ValidatePayload(message.TopicCommand, []byte(command)))
	reply := f.requireCommand("%s", command)
	require.NoError(f.t, testutil.ValidatePayload(message.TopicReply, message.Encode(reply)))
	return reply.Simulation
}

// runArm plans and executes goal, which is a JSON field, and returns the result of expect.
func (f *fixture) runArm(goal string) message.Reply {
	f.t.Helper()
	f.waitUntilClear()
	plan := f.requireCommand(`{"type":"plan",%s}`, goal)
	f.requireCommand(`{"type":"expect",%s}`, goal)
	f.verdict = nil
	for _, step := range plan.Steps {
		f.simulate(`"action":%q,"point":{"x":%g,"y":%g}`, step.Action, step.Arm.X, step.Arm.Y)
		f.processFrame()
		require.False(f.t, f.workspace.Clear, "the arm is over the board")
	}
	f.simulate(`"action":"park"`)
	f.requireCommand(`{"type":"move_done"}`)
	f.waitUntil("expect has a result", func() bool { return f.verdict != nil })
	return *f.verdict
}
