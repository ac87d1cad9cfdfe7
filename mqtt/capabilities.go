package mqtt

import (
	"bytes"
	"context"
	"errors"
	"net"
	"slices"
	"time"

	"boardwatch/mqtt/message"
)

const (
	// capabilityProbeTimeout limits how long the probe of topics and announced limits delays a board's connection.
	capabilityProbeTimeout = time.Second
	// sizeProbeCount is how many sessions must fail on a packet size before it counts as over the broker's limit.
	// One failure could be a network fault.
	sizeProbeCount = 2
	probePayload   = `{"v":1}`
)

var errUnacknowledged = errors.New("the connection was lost before the broker acknowledged this topic")

// brokerCapabilities describes what a broker allows on a board's next connection.
type brokerCapabilities struct {
	// maxPacketBytes is 0 if no limit is known.
	maxPacketBytes int
	// writeDenied is true if the broker rejected a message under the board's prefix.
	writeDenied bool
	// deniedTopics are the auxiliary topics not to use, each with the reason.
	deniedTopics map[string]error
	// discoverySent is true if the broker accepted the discovery messages.
	discoverySent bool
	// hasSubscriber is true unless the broker reported that nobody received the discovery messages.
	hasSubscriber bool
}

func (c brokerCapabilities) isOversized(packetBytes int) bool {
	return c.maxPacketBytes > 0 && packetBytes > c.maxPacketBytes
}

// capabilityProber tests a broker in short sessions before a board connects, so that a broker that disconnects on
// some topic or size does not interrupt the moves. It uses the board's client id, to get the same access rules.
// Only the Publisher's goroutine uses it.
type capabilityProber struct {
	broker *endpoint
	board  string
	// auxiliary may be nil.
	auxiliary *AuxiliaryTopics
	// suspectedSizes are the sizes, ascending, of packets that were unacknowledged when a connection was lost.
	suspectedSizes []int
}

// addSuspectedSize makes the next probe test whether packetBytes is over a limit that the broker does not announce.
func (p *capabilityProber) addSuspectedSize(packetBytes int) {
	if index, found := slices.BinarySearch(p.suspectedSizes, packetBytes); !found {
		p.suspectedSizes = slices.Insert(p.suspectedSizes, index, packetBytes)
	}
}

// probe fails only if the broker is unreachable. Test messages go to the claim_query topic, if queryTopicAllowed.
func (p *capabilityProber) probe(ctx context.Context, queryTopicAllowed bool) (brokerCapabilities, error) {
	capabilities := brokerCapabilities{deniedTopics: map[string]error{}}
	if p.auxiliary != nil {
		for topic := range p.auxiliary.unacknowledgedMessages {
			capabilities.deniedTopics[topic] = errUnacknowledged
		}
	}
	socket, err := p.broker.dial(ctx)
	if err != nil {
		return capabilities, err
	}
	p.probeTopics(ctx, socket, queryTopicAllowed, &capabilities)
	if size := p.findRejectedSize(ctx, capabilities); size > 0 {
		capabilities.maxPacketBytes = size - 1
	}
	return capabilities, nil
}

// probeTopics runs one session on socket with MQTT 5, or another with MQTT 3.1.1 if the broker lacks that.
func (p *capabilityProber) probeTopics(
	ctx context.Context, socket net.Conn, queryTopicAllowed bool, capabilities *brokerCapabilities,
) {
	ctx, cancel := context.WithTimeout(ctx, capabilityProbeTimeout)
	defer cancel()
	runSession := func(client *probeClient) error {
		capabilities.maxPacketBytes = client.maxPacketBytes
		if p.auxiliary != nil {
			p.probeAuxiliaryTopics(ctx, client, capabilities)
		}
		if queryTopicAllowed && client.protocolVersion == protocolVersion5 {
			_, err := client.publish(p.newTestMessage(0))
			capabilities.writeDenied = errors.Is(err, errRefused)
		}
		return nil
	}
	clientID := getBoardClientID(p.board)
	err := p.broker.runProbeSession(ctx, socket, protocolVersion5, clientID, runSession)
	if err == nil || errors.Is(err, errLoginRefused) || ctx.Err() != nil || p.auxiliary == nil {
		return
	}
	// The board's own connection reports any failure here.
	if socket, err := p.broker.dial(ctx); err == nil {
		_ = p.broker.runProbeSession(ctx, socket, protocolVersion311, clientID, runSession)
	}
}

func (p *capabilityProber) probeAuxiliaryTopics(
	ctx context.Context, client *probeClient, capabilities *brokerCapabilities,
) {
	auxiliary := p.auxiliary
	// A timeout does not deny a topic, because an unanswered packet cannot delay the board's own messages.
	recordResult := func(topic string, err error) {
		if err == nil {
			delete(capabilities.deniedTopics, topic)
			delete(auxiliary.unacknowledgedMessages, topic)
		} else if ctx.Err() == nil {
			capabilities.deniedTopics[topic] = err
		}
	}
	for _, m := range auxiliary.discoveryMessages {
		hasSubscriber, err := client.publish(m)
		recordResult(m.Topic, err)
		if err != nil {
			return
		}
		capabilities.hasSubscriber = capabilities.hasSubscriber || hasSubscriber
	}
	capabilities.discoverySent = true
	if auxiliary.birthTopic != "" {
		recordResult(auxiliary.birthTopic, client.subscribe(auxiliary.birthTopic))
	}
	for topic, m := range auxiliary.unacknowledgedMessages {
		if topic != auxiliary.birthTopic {
			_, err := client.publish(m)
			recordResult(topic, err)
		}
	}
}

// findRejectedSize returns the smallest suspected size that the broker rejects although capabilities allows it, or 0.
// That size stays suspected, so a raised limit is noticed on the next connection.
func (p *capabilityProber) findRejectedSize(ctx context.Context, capabilities brokerCapabilities) int {
	for len(p.suspectedSizes) > 0 {
		size := p.suspectedSizes[0]
		if !capabilities.isOversized(size) && p.isSizeRejected(ctx, size) {
			return size
		}
		p.suspectedSizes = p.suspectedSizes[1:]
	}
	return 0
}

// isSizeRejected reports whether, in each of sizeProbeCount sessions, the broker acknowledges a small packet but not
// one of packetBytes.
func (p *capabilityProber) isSizeRejected(ctx context.Context, packetBytes int) bool {
	errSizeRejected := errors.New("size rejected")
	runSession := func(client *probeClient) error {
		if _, err := client.publish(p.newTestMessage(0)); err != nil {
			return err
		}
		if _, err := client.publish(p.newTestMessage(packetBytes)); err != nil && ctx.Err() == nil {
			return errSizeRejected
		}
		return nil
	}
	for range sizeProbeCount {
		socket, err := p.broker.dial(ctx)
		if err != nil {
			return false
		}
		err = p.broker.runProbeSession(ctx, socket, protocolVersion311, getBoardClientID(p.board), runSession)
		if !errors.Is(err, errSizeRejected) {
			return false
		}
	}
	return true
}

// newTestMessage returns a message that has no effect, padded with spaces to at least packetBytes.
func (p *capabilityProber) newTestMessage(packetBytes int) Message {
	topic := message.FormatTopic(p.board, message.TopicClaimQuery)
	payload := []byte(probePayload)
	padding := bytes.Repeat([]byte{' '}, max(0, packetBytes-getPacketSize(topic, payload)))
	return Message{Topic: topic, Payload: append(payload, padding...)}
}
