package mqtt

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	paho "github.com/eclipse/paho.mqtt.golang"

	"boardwatch/mqtt/message"
)

// maxSubscriberRetryDelay lets a subscriber reconnect before the boards send what they queued during an outage.
const maxSubscriberRetryDelay = resubscribeGracePeriod / 4

// MultiBoardSubscriber receives selected topics of every board on a broker, and can send the boards commands.
// It reconnects until Close, and is safe for concurrent use.
type MultiBoardSubscriber struct {
	broker *endpoint
	topics []string
	log    *slog.Logger
	// conn is nil while disconnected.
	conn    atomic.Pointer[connection]
	problem atomic.Pointer[message.Problem]

	handlerMutex sync.Mutex
	// handle is nil after Close.
	handle func(board, topic string, payload []byte)

	stop func()
}

// SubscribeAll returns at once, and fails only for an invalid config. handle gets one message at a time, and must
// return promptly. On each connection, the retained messages arrive in the order of topics. A message over 4 MiB is
// logged and skipped.
func SubscribeAll(
	config Config, topics []string, handle func(board, topic string, payload []byte), log *slog.Logger,
) (*MultiBoardSubscriber, error) {
	broker, err := loadEndpoint(config)
	if err != nil {
		return nil, err
	}
	s := &MultiBoardSubscriber{broker: broker, topics: topics, log: log, handle: handle}
	s.problem.Store(broker.newConnectingProblem())
	s.stop = startWorker(context.Background(), s.runConnectionLoop)
	return s, nil
}

// GetProblem returns why the boards' messages cannot be received, or nil while they can.
func (s *MultiBoardSubscriber) GetProblem() *message.Problem { return s.problem.Load() }

// SendCommand publishes payload on a board's command topic, and returns once the broker has acknowledged it.
// It fails while disconnected; nothing is queued.
func (s *MultiBoardSubscriber) SendCommand(board string, payload []byte) error {
	return s.publish(board, Message{Topic: message.TopicCommand, Payload: payload})
}

// ClearRetained deletes the retained message on one of a board's topics.
func (s *MultiBoardSubscriber) ClearRetained(board, topic string) error {
	return s.publish(board, Message{Topic: topic, Retain: true})
}

func (s *MultiBoardSubscriber) publish(board string, m Message) error {
	if err := message.ValidateBoardID(board); err != nil {
		return err
	}
	conn := s.conn.Load()
	if conn == nil {
		return fmt.Errorf("there is no connection to the broker at %s", s.broker)
	}
	return conn.publish(message.FormatTopic(board, m.Topic), m.Payload, m.Retain)
}

// Close disconnects. The handler is not called after it returns.
func (s *MultiBoardSubscriber) Close() {
	s.stop()
	s.handlerMutex.Lock()
	defer s.handlerMutex.Unlock()
	s.handle = nil
}

func (s *MultiBoardSubscriber) runConnectionLoop(ctx context.Context) {
	retryDelay := minRetryDelay
	for {
		s.problem.Store(s.runSession(ctx))
		select {
		case <-ctx.Done():
			return
		case <-time.After(retryDelay):
			retryDelay = min(2*retryDelay, maxSubscriberRetryDelay)
		}
	}
}

// runSession connects, subscribes, and returns the problem that ended the connection.
func (s *MultiBoardSubscriber) runSession(ctx context.Context) *message.Problem {
	conn, err := s.broker.connectWithRandomID(ctx)
	if err != nil {
		return s.broker.newConnectProblem(err)
	}
	defer conn.close()
	s.conn.Store(conn)
	defer s.conn.Store(nil)
	for _, topic := range s.topics {
		filter := message.FormatTopic("+", topic)
		// A clean session gains nothing from QoS 1, at which Mosquitto drops all but 1,000 queued messages.
		// A large tournament exceeds that after an outage.
		err := conn.subscribe(filter, atMostOnce, s.handleMessage)
		if errors.Is(err, errRefused) {
			return s.broker.newProblem(message.ProblemBrokerRefused, "No subscription at", err, "Let this user read "+filter)
		}
		if err != nil {
			return s.newLostProblem(err)
		}
	}
	s.problem.Store(nil)
	s.log.Info("subscribed to the boards", "broker", s.broker.String())
	<-conn.ctx.Done()
	return s.newLostProblem(context.Cause(conn.ctx))
}

func (s *MultiBoardSubscriber) newLostProblem(err error) *message.Problem {
	return s.broker.newProblem(message.ProblemBrokerLost, "Lost the connection to", err,
		"If this repeats, check the network and the broker's log")
}

func (s *MultiBoardSubscriber) handleMessage(received paho.Message) {
	board, topic, ok := message.ParseTopic(received.Topic())
	if !ok {
		return
	}
	if isTruncated(received) {
		s.log.Warn("skipping an MQTT message over the size limit", "topic", received.Topic(), "limit", maxPacketBytes)
		return
	}
	s.handlerMutex.Lock()
	defer s.handlerMutex.Unlock()
	if s.handle != nil {
		s.handle(board, topic, received.Payload())
	}
}
