package mqtt

import (
	"bytes"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	paho "github.com/eclipse/paho.mqtt.golang"

	"boardwatch/mqtt/message"
)

// pgnEchoTimeout is how long after acknowledging a pgn the broker may take to deliver it.
const pgnEchoTimeout = 5 * time.Second

// deliveryMonitor tracks messages that do not reach subscribers although the connection works.
// It is safe for concurrent use.
//
// MQTT 3.1.1 cannot reject a message, so a broker may acknowledge one and discard it, as Mosquitto does over its
// message_size_limit. The monitor detects that by subscribing to pgn, the only message that grows during a game.
type deliveryMonitor struct {
	broker *endpoint
	board  string
	log    *slog.Logger

	mutex sync.Mutex
	// oversizedTopics has a problem for each topic whose newest message was skipped.
	oversizedTopics map[string]*message.Problem
	writeDenied     bool
	expectsEchoes   bool
	// unechoedPGN is the newest pgn, until the broker has delivered it back.
	unechoedPGN []byte
	// echoDeadline is zero unless an acknowledged pgn has not been delivered back.
	echoDeadline time.Time
}

func newDeliveryMonitor(broker *endpoint, board string, log *slog.Logger) *deliveryMonitor {
	return &deliveryMonitor{broker: broker, board: board, log: log, oversizedTopics: map[string]*message.Problem{}}
}

// beginSession resets the state of the previous connection, and subscribes to pgn if the board may read its topics.
func (m *deliveryMonitor) beginSession(conn *connection, grant claimGrant, capabilities brokerCapabilities) error {
	err := errRefused
	if grant.topicsReadable {
		err = conn.subscribe(message.FormatTopic(m.board, message.TopicPGN), atMostOnce, m.handleEcho)
	} else {
		m.log.Warn("cannot read the claim topics, so a second daemon with this board id may go undetected; "+
			"let this user read and write the board's topics", "topics", message.FormatTopic(m.board, "#"))
	}
	if err != nil && !errors.Is(err, errRefused) {
		return err
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.writeDenied = capabilities.writeDenied
	m.expectsEchoes = err == nil
	m.unechoedPGN = nil
	m.echoDeadline = time.Time{}
	return nil
}

// recordOversized records that the newest message on topic was skipped for being over limitBytes.
func (m *deliveryMonitor) recordOversized(topic string, limitBytes int) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.oversizedTopics[topic] == nil {
		m.log.Warn("skipping MQTT messages that are over the broker's size limit", "topic", topic, "limit", limitBytes)
	}
	m.oversizedTopics[topic] = m.broker.newOversizedProblem(topic, limitBytes)
}

// recordSending must be called before outgoing is published, because its echo can precede its acknowledgement.
func (m *deliveryMonitor) recordSending(outgoing Message) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.expectsEchoes && outgoing.Topic == message.TopicPGN {
		m.unechoedPGN = outgoing.Payload
	}
}

func (m *deliveryMonitor) recordAcknowledged(topic string, now time.Time) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	delete(m.oversizedTopics, topic)
	if topic == message.TopicPGN && m.unechoedPGN != nil && m.echoDeadline.IsZero() {
		m.echoDeadline = now.Add(pgnEchoTimeout)
	}
}

func (m *deliveryMonitor) handleEcho(received paho.Message) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	switch {
	case bytes.Equal(received.Payload(), m.unechoedPGN):
		m.unechoedPGN = nil
		m.echoDeadline = time.Time{}
	case !m.echoDeadline.IsZero():
		// An earlier pgn has arrived, so the newest may still follow.
		m.echoDeadline = time.Now().Add(pgnEchoTimeout)
	}
}

// getProblem returns the most serious problem at now, or nil.
func (m *deliveryMonitor) getProblem(now time.Time) *message.Problem {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	switch {
	case m.writeDenied:
		return m.broker.newWriteDeniedProblem(m.board)
	case len(m.oversizedTopics) > 0:
		return m.oversizedTopics[slices.Min(slices.Collect(maps.Keys(m.oversizedTopics)))]
	case !m.echoDeadline.IsZero() && now.After(m.echoDeadline):
		return m.broker.newDiscardedProblem(m.board)
	}
	return nil
}
