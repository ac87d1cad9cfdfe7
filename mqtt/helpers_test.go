package mqtt

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	paho "github.com/eclipse/paho.mqtt.golang"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"boardwatch/mqtt/message"
)

const (
	testBoard = "table-1"
	// testTimeout only turns a hang into a failure.
	testTimeout  = 60 * time.Second
	pollInterval = 5 * time.Millisecond
	testPassword = "hunter2"
)

var discardLog = slog.New(slog.DiscardHandler)

func newMove(uci string) Message {
	return Message{Topic: "move", Payload: []byte(uci), LatePayload: []byte(uci + " late")}
}

func newRetained(topic, payload string) Message {
	return Message{Topic: topic, Payload: []byte(payload), Retain: true}
}

func formatBoardTopic(topic string) string { return message.FormatTopic(testBoard, topic) }

func formatLoopbackURL(scheme string, port int) string {
	return fmt.Sprintf("%s://127.0.0.1:%d", scheme, port)
}

func writeTempFile(t *testing.T, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, content, 0o600))
	return path
}

func startTestPublisher(t *testing.T, config Config) *Publisher {
	t.Helper()
	p, err := StartPublisher(config, testBoard, discardLog)
	require.NoError(t, err)
	t.Cleanup(p.Close)
	return p
}

func startEmbeddedBroker(t *testing.T, reservations ...Reservation) *Broker {
	t.Helper()
	broker, err := StartBroker("127.0.0.1:0", discardLog, reservations...)
	require.NoError(t, err)
	t.Cleanup(broker.Close)
	return broker
}

// waitForDelivery waits until p has no problem and the broker has acknowledged everything.
func waitForDelivery(t *testing.T, p *Publisher) {
	t.Helper()
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		assert.Nil(t, p.GetProblem())
		assert.Zero(t, p.outbox.len())
	}, testTimeout, pollInterval)
}

// waitForProblem returns the first problem that results from a failure.
func waitForProblem(t *testing.T, p *Publisher) (problem *message.Problem) {
	t.Helper()
	require.Eventually(t, func() bool {
		problem = p.GetProblem()
		return problem != nil && problem.Code != message.ProblemBrokerConnecting
	}, testTimeout, pollInterval)
	return problem
}

func waitForProblemCode(t *testing.T, p *Publisher, code string) (problem *message.Problem) {
	t.Helper()
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		problem = p.GetProblem()
		require.NotNil(t, problem)
		assert.Equal(t, code, problem.Code, problem.Message)
	}, testTimeout, pollInterval)
	return problem
}

// messageQueue holds a subscriber's messages, each as "topic payload".
type messageQueue chan string

func newMessageQueue() messageQueue { return make(messageQueue, 2000) }

func subscribeToBoard(t *testing.T, config Config) messageQueue {
	t.Helper()
	received := newMessageQueue()
	client, err := Subscribe(config, testBoard, func(topic string, payload []byte) {
		received <- topic + " " + string(payload)
	})
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return received
}

func (q messageQueue) receiveMessages(t *testing.T, count int) (messages []string) {
	t.Helper()
	for range count {
		select {
		case next := <-q:
			messages = append(messages, next)
		case <-time.After(testTimeout):
			require.FailNow(t, "too few messages", "expected %d, received %q", count, messages)
		}
	}
	return messages
}

func (q messageQueue) requireNext(t *testing.T, expected ...string) {
	t.Helper()
	require.Equal(t, expected, q.receiveMessages(t, len(expected)))
}

// receiveUntil returns the messages that precede last.
func (q messageQueue) receiveUntil(t *testing.T, last string) (messages []string) {
	t.Helper()
	for {
		next := q.receiveMessages(t, 1)[0]
		if next == last {
			return messages
		}
		messages = append(messages, next)
	}
}

// rawClient is another program on the broker. It uses full topic names.
type rawClient struct {
	messageQueue
	conn *connection
}

func startRawClient(t *testing.T, brokerURL string, filters ...string) rawClient {
	t.Helper()
	broker, err := loadEndpoint(Config{Broker: brokerURL})
	require.NoError(t, err)
	conn, err := broker.connectWithRandomID(t.Context())
	require.NoError(t, err)
	t.Cleanup(conn.close)
	client := rawClient{messageQueue: newMessageQueue(), conn: conn}
	for _, filter := range filters {
		require.NoError(t, conn.subscribe(filter, atLeastOnce, func(received paho.Message) {
			client.messageQueue <- received.Topic() + " " + string(received.Payload())
		}))
	}
	return client
}

// assertRoundTrip checks that a publisher and a subscriber can both use config.
func assertRoundTrip(t *testing.T, config Config) {
	t.Helper()
	received := subscribeToBoard(t, config)
	p := startTestPublisher(t, config)
	p.Publish(newRetained("status", "waiting"))
	received.requireNext(t, "availability online", "status waiting")
	p.Close()
	received.requireNext(t, "availability offline")
}
