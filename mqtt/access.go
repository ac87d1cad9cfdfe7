package mqtt

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	paho "github.com/eclipse/paho.mqtt.golang"

	"boardwatch/mqtt/message"
)

// ProbeTopic is the only one of a board's topics that ProbeAccess writes to. No program acts on it.
const ProbeTopic = "doctor"

// Access describes what a broker allows a board to do.
type Access struct {
	// Broker is the broker's address, without secrets.
	Broker    string
	Encrypted bool
	// Problem is why no session could be opened. The fields below it are then unknown.
	Problem *message.Problem
	// Online is true if some daemon is connected as this board.
	Online bool
	// CommandsRefused is true if the broker refused the subscription to the command topic.
	CommandsRefused bool
	// PublishRefused is true if the broker refused a message on ProbeTopic.
	PublishRefused bool
	// PublishUnknown is true if the broker lacks MQTT 5, the only version that reports such a refusal.
	PublishUnknown bool
}

// ProbeAccess tests the broker's access rules for board. It uses a random client id, has no will and retains nothing,
// so it does not disturb a daemon that is connected as board. An error means that config or its files are invalid.
func ProbeAccess(ctx context.Context, config Config, board string) (Access, error) {
	broker, err := loadEndpoint(config)
	if err != nil {
		return Access{}, err
	}
	access := Access{Broker: broker.String(), Encrypted: broker.tls != nil}
	access.Problem = access.probeReading(ctx, broker, board)
	if access.Problem == nil {
		access.probeWriting(ctx, broker, board)
	}
	return access, nil
}

func (a *Access) probeReading(ctx context.Context, broker *endpoint, board string) *message.Problem {
	conn, err := broker.connectWithRandomID(ctx)
	if err != nil {
		return broker.newConnectProblem(err)
	}
	defer conn.close()
	err = conn.subscribe(message.FormatTopic(board, message.TopicCommand), atLeastOnce, func(paho.Message) {})
	a.CommandsRefused = errors.Is(err, errRefused)
	if err != nil && !a.CommandsRefused {
		return broker.newLostProblem(err)
	}
	var online atomic.Bool
	err = conn.subscribeIfAllowed(message.FormatTopic(board, message.TopicAvailability), func(received paho.Message) {
		online.Store(message.Availability(received.Payload()) == message.Online)
	})
	if err != nil {
		return broker.newLostProblem(err)
	}
	time.Sleep(retainedMessageTimeout)
	a.Online = online.Load()
	return nil
}

func (a *Access) probeWriting(ctx context.Context, broker *endpoint, board string) {
	a.PublishUnknown = true
	socket, err := broker.dial(ctx)
	if err != nil {
		return
	}
	// A failed login leaves PublishUnknown set.
	_ = broker.runProbeSession(ctx, socket, protocolVersion5, newRandomClientID(), func(client *probeClient) error {
		_, err := client.publish(Message{Topic: message.FormatTopic(board, ProbeTopic), Payload: []byte(probePayload)})
		// Some brokers refuse a message by closing the connection, so only a timeout is inconclusive.
		a.PublishUnknown = err != nil && isDialErrorOrTimeout(err)
		a.PublishRefused = err != nil && !a.PublishUnknown
		return nil
	})
}
