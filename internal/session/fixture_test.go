package session

import (
	"flag"
	"os"
	"testing"
	"time"

	"boardwatch/game"
	"boardwatch/game/observation"
	"boardwatch/game/record"
	"boardwatch/internal/testutil"
	"boardwatch/mqtt/message"

	"github.com/stretchr/testify/require"
)

func TestMain(m *testing.M) {
	// Defaults that the command line can still override.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "10")
	_ = flag.Set("rapid.shrinktime", "1s")
	os.Exit(m.Run())
}

// fixture drives a Session with synthetic observations on a simulated clock, and collects its messages.
type fixture struct {
	*Session
	t        require.TestingT
	now      time.Time
	messages []message.Message
}

func newFixture(t require.TestingT) *fixture {
	return &fixture{Session: New(Options{}, testutil.DiscardLogger), t: t, now: time.Unix(1e9, 0)}
}

func (f *fixture) publish(events []record.Event) []message.Message {
	messages := f.BuildMessages(events, Conditions{}, f.now)
	f.messages = append(f.messages, messages...)
	return messages
}

// sendCommand also checks the messages and the reply against the AsyncAPI document.
func (f *fixture) sendCommand(text string) message.Reply {
	payload := []byte(text)
	var events []record.Event
	command, err := f.ValidateCommand(payload)
	if err == nil {
		events, err = f.ExecuteCommand(command, nil, f.now)
	}
	var messages []message.Message
	var reply message.Reply
	if err != nil {
		reply = f.RefuseCommand(payload, err)
	} else {
		messages = f.publish(events)
		reply = f.AcceptCommand(payload, message.Reply{})
	}
	for _, m := range append(messages, reply) {
		require.NoError(f.t, testutil.ValidatePayload(m.Topic(), message.Encode(m)))
	}
	return reply
}

func (f *fixture) requireCommandOK(payloads ...string) {
	for _, payload := range payloads {
		reply := f.sendCommand(payload)
		require.True(f.t, reply.OK, "%s: %s", payload, reply.Message)
		require.NoError(f.t, testutil.ValidatePayload(message.TopicCommand, []byte(payload)))
	}
}

// observe passes an error-free observation of placement for four seconds.
func (f *fixture) observe(placement game.Placement) {
	observed := new(observation.Observation)
	for square, piece := range placement {
		var logOdds [game.ClassCount]float64
		logOdds[piece] = 12
		observed[square].SetLogits(logOdds)
		observed[square].Embedding = make([]float32, game.ClassCount)
		observed[square].Embedding[piece] = 3.5
	}
	for range 8 {
		f.now = f.now.Add(500 * time.Millisecond)
		f.BeginFrame(f.now, false)
		f.publish(f.Observe(Frame{Observation: observed}))
	}
}

// observeAndCheckRecovery observes the first field of a FEN, and checks that a restart would recover the game.
func (f *fixture) observeAndCheckRecovery(placementText string) {
	placement, err := game.ParsePlacement(placementText)
	require.NoError(f.t, err)
	f.observe(placement)
	restarted := f.restart()
	require.Equal(f.t, getLast[message.PGN](f), getLast[message.PGN](restarted))
	require.Equal(f.t, getLast[message.Position](f).Seq+1, getLast[message.Position](restarted).Seq)
	require.Equal(f.t, getLast[message.Position](f).FEN, getLast[message.Position](restarted).FEN)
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
	restarted := newFixture(f.t)
	restarted.now = f.now.Add(time.Minute)
	events, err := restarted.Recover(f.getRecoveredState(), restarted.now)
	require.NoError(f.t, err)
	restarted.publish(events)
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
