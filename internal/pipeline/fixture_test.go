package pipeline

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"boardwatch/camera"
	"boardwatch/internal/testutil"
	"boardwatch/mqtt/message"
	"boardwatch/vision"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// fixture drives a Pipeline with the real models on a simulated clock, and collects its messages.
type fixture struct {
	*Pipeline
	t        testing.TB
	models   vision.Models
	now      time.Time
	messages []message.Message
}

func loadModels(t testing.TB) vision.Models {
	models, err := vision.LoadModels(vision.Config{Runtime: testutil.RuntimeLibraryPath()}, "")
	require.NoError(t, err)
	t.Cleanup(models.Close)
	return models
}

func newFixture(t testing.TB, options Options) *fixture {
	models := loadModels(t)
	return &fixture{Pipeline: New(models, options, testutil.DiscardLogger), t: t, models: models, now: time.Unix(1e9, 0)}
}

// collect stores messages, and checks each against the AsyncAPI document.
func (f *fixture) collect(messages ...message.Message) {
	for _, m := range messages {
		require.NoError(f.t, testutil.ValidatePayload(m.Topic(), message.Encode(m)))
	}
	f.messages = append(f.messages, messages...)
}

func (f *fixture) processFrame(frame camera.Frame) {
	frame.Time = f.now
	messages, err := f.ProcessFrame(frame)
	require.NoError(f.t, err)
	f.collect(messages...)
}

// feedFrames passes each frame three times, unchanged, at intervals of 500 ms.
func (f *fixture) feedFrames(frames ...camera.Frame) {
	for _, frame := range frames {
		for range 3 {
			f.now = f.now.Add(500 * time.Millisecond)
			f.processFrame(frame)
		}
	}
}

// feedVideo passes frame for duration at five frames a second, with a little sensor noise.
func (f *fixture) feedVideo(frame camera.Frame, duration time.Duration) {
	const intervalMS, noisyBytes = 200, 90
	frame.Pix = slices.Clone(frame.Pix)
	centreOffset := 3 * (frame.Height/2*frame.Width + frame.Width/2)
	for end := f.now.Add(duration); f.now.Before(end); {
		f.now = f.now.Add(intervalMS * time.Millisecond)
		for i := range noisyBytes {
			frame.Pix[centreOffset+i] ^= byte(f.now.UnixMilli()/intervalMS+int64(i)) % 3
		}
		f.processFrame(frame)
	}
}

func (f *fixture) sendCommand(payload string) message.Reply {
	messages, reply := f.ExecuteCommand([]byte(payload), f.now)
	f.collect(messages...)
	if !reply.Deferred {
		require.NoError(f.t, testutil.ValidatePayload(reply.Topic(), message.Encode(reply)))
	}
	return reply
}

func (f *fixture) requireCommandOK(payloads ...string) {
	for _, payload := range payloads {
		reply := f.sendCommand(payload)
		require.True(f.t, reply.OK, "%s: %s", payload, reply.Message)
		require.NoError(f.t, testutil.ValidatePayload(message.TopicCommand, []byte(strings.TrimPrefix(payload, "\ufeff"))))
	}
}

// getRecoveredState returns what a journal of the collected messages would hold.
func (f *fixture) getRecoveredState() RecoveredState {
	state := RecoveredState{Settings: f.GetSettings()}
	for _, numbered := range listMessages[message.Numbered](f) {
		if event, ok := numbered.(message.Event); ok && event.StartsNewGame() {
			state.Messages = nil
		}
		decoded, err := message.DecodeNumbered(numbered.Topic(), message.Encode(numbered))
		require.NoError(f.t, err)
		state.Messages = append(state.Messages, decoded)
	}
	return state
}

// restart returns a fixture that has recovered from f's messages a minute later.
func (f *fixture) restart() *fixture {
	restarted := &fixture{
		Pipeline: New(f.models, Options{}, testutil.DiscardLogger),
		t:        f.t,
		models:   f.models,
		now:      f.now.Add(time.Minute),
	}
	messages, err := restarted.Recover(f.getRecoveredState(), restarted.now)
	require.NoError(f.t, err)
	restarted.collect(messages...)
	return restarted
}

func listMessages[M message.Message](f *fixture) []M {
	var found []M
	for _, m := range f.messages {
		if typed, ok := m.(M); ok {
			found = append(found, typed)
		}
	}
	return found
}

func getLast[M message.Message](f *fixture) M {
	found := listMessages[M](f)
	require.NotEmpty(f.t, found)
	return found[len(found)-1]
}

// listSeenMoves returns all moves in UCI notation, and asserts that each has the origin seen.
func (f *fixture) listSeenMoves() []string {
	var moves []string
	for _, move := range listMessages[message.Move](f) {
		assert.Equal(f.t, message.OriginSeen, move.Origin)
		moves = append(moves, move.UCI)
	}
	return moves
}

// listExpectResults returns the id, result and differences of each reply to an expect command.
func (f *fixture) listExpectResults() []string {
	var results []string
	for _, reply := range listMessages[message.Reply](f) {
		if reply.ExpectResult != nil {
			results = append(results, fmt.Sprint(string(reply.ID), " ", reply.Result, " ", reply.Differences))
		}
	}
	return results
}
