package mqtt

import (
	"context"
	"fmt"
	"log/slog"

	paho "github.com/eclipse/paho.mqtt.golang"

	"boardwatch/mqtt/message"
)

// auxiliaryPublisher publishes AuxiliaryTopics over one connection. The outbox never waits for its acknowledgements.
type auxiliaryPublisher struct {
	topics       *AuxiliaryTopics
	conn         *connection
	outbox       *outbox
	capabilities brokerCapabilities
	log          *slog.Logger
}

// startAuxiliaryPublisher publishes the auxiliary topics until stop is called, unless the broker denies discovery.
func (s *publisherSession) startAuxiliaryPublisher() (stop func()) {
	if s.auxiliary == nil {
		return func() {}
	}
	a := &auxiliaryPublisher{
		topics:       s.auxiliary,
		conn:         s.conn,
		outbox:       s.outbox,
		capabilities: s.capabilities,
		log:          s.log,
	}
	for topic, cause := range s.capabilities.deniedTopics {
		a.logDeniedTopic(topic, cause)
	}
	for _, m := range a.topics.discoveryMessages {
		if a.isDenied(m.Topic) {
			return func() {}
		}
	}
	a.topics.markAllUnsent(s.capabilities.discoverySent, s.capabilities.hasSubscriber)
	return startWorker(s.conn.ctx, a.run)
}

func (a *auxiliaryPublisher) isDenied(topic string) bool {
	return a.capabilities.deniedTopics[topic] != nil
}

// logDeniedTopic logs each topic once in the life of the Publisher.
func (a *auxiliaryPublisher) logDeniedTopic(topic string, cause error) {
	if a.topics.loggedTopics[topic] {
		return
	}
	a.topics.loggedTopics[topic] = true
	a.log.Info("skipping an optional topic that the broker does not accept; "+
		"to use it, check the broker's access rules and size limit", "topic", topic, "cause", cause)
}

func (a *auxiliaryPublisher) run(ctx context.Context) {
	if birthTopic := a.topics.birthTopic; birthTopic != "" && !a.isDenied(birthTopic) {
		a.waitForAck(ctx, Message{Topic: birthTopic}, a.conn.client.Subscribe(birthTopic, atMostOnce, a.handleBirth))
	}
	for ctx.Err() == nil {
		next, ok := a.topics.popUnsent()
		if !ok {
			waitForNotification(ctx, a.topics.changed)
		} else if !a.isDenied(next.Topic) {
			a.send(ctx, next)
		}
	}
}

func (a *auxiliaryPublisher) handleBirth(_ paho.Client, received paho.Message) {
	if message.Availability(received.Payload()) == message.Online {
		a.topics.markAllUnsent(false, true)
	}
}

func (a *auxiliaryPublisher) send(ctx context.Context, value AuxiliaryValue) {
	m := Message{Topic: value.Topic, Retain: value.Retain, Payload: value.Render(ctx)}
	if size := getPacketSize(m.Topic, m.Payload); a.capabilities.isOversized(size) {
		cause := fmt.Errorf("the packet has %d bytes, and the limit is %d", size, a.capabilities.maxPacketBytes)
		a.logDeniedTopic(m.Topic, cause)
		return
	}
	for a.outbox.len() > 0 && ctx.Err() == nil {
		waitForNotification(ctx, a.outbox.emptied)
	}
	if m.Payload != nil && ctx.Err() == nil {
		a.waitForAck(ctx, m, a.conn.client.Publish(m.Topic, atLeastOnce, m.Retain, m.Payload))
	}
}

// waitForAck has no timeout, so a broker that drops m without a response gets no further auxiliary messages.
func (a *auxiliaryPublisher) waitForAck(ctx context.Context, m Message, token paho.Token) {
	select {
	case <-token.Done():
		if token.Error() == nil {
			return
		}
	case <-ctx.Done():
	}
	a.topics.unacknowledgedMessages[m.Topic] = m
}
