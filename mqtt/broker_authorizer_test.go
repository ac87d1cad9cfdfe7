package mqtt

import (
	"fmt"
	"os/exec"
	"testing"

	paho "github.com/eclipse/paho.mqtt.golang"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"boardwatch/mqtt/message"
)

// startReservedBroker returns an embedded broker on which the board's daemon is connected.
func startReservedBroker(t *testing.T) (*Broker, *Publisher) {
	t.Helper()
	broker := startEmbeddedBroker(t, Reservation{Board: testBoard, AuxiliaryTopics: []string{"hub/hand"}})
	p := startTestPublisher(t, broker.GetOwnerConfig())
	waitForDelivery(t, p)
	return broker, p
}

func TestBroker_OnlyOwnerWritesReservedTopics(t *testing.T) {
	t.Parallel()
	broker, p := startReservedBroker(t)
	live := startRawClient(t, broker.URL(), "#")
	topics := []string{"hub/hand"}
	for _, topic := range []string{"move", "workspace", "availability", "position", "reply", "claim", "move/x"} {
		topics = append(topics, formatBoardTopic(topic))
	}

	for i, topic := range topics {
		for _, version := range []string{"mqttv311", "mqttv5"} {
			// The exit status depends on the QoS and the version, so the test checks what subscribers receive.
			_ = exec.Command("mosquitto_pub", "-L", broker.URL()+"/"+topic,
				"-V", version, "-q", fmt.Sprint(i%3), "-r", "-m", "forged").Run()
		}
	}

	later := startRawClient(t, broker.URL(), "#")
	p.Publish(Message{Topic: "move", Payload: []byte("e2e4")})
	for _, subscriber := range []rawClient{live, later} {
		received := subscriber.receiveUntil(t, formatBoardTopic("move")+" e2e4")
		assert.Contains(t, received, formatBoardTopic("availability")+" online")
		assert.NotContains(t, fmt.Sprint(received), "forged")
	}
}

func TestBroker_AnyClientWritesCommandsAndUnreservedTopics(t *testing.T) {
	t.Parallel()
	broker, p := startReservedBroker(t)
	topics := []string{"robot/state", "hub/status", "boardwatch/table-10/move"}
	client := startRawClient(t, broker.URL(), topics...)

	for _, topic := range topics {
		require.NoError(t, client.conn.publish(topic, []byte("allowed"), true))
		client.requireNext(t, topic+" allowed")
	}
	sendCommand(t, broker.URL(), "-q", "1", "-u", "robot", "-P", "anything", "-m", "undo")
	assert.Equal(t, "undo false", receiveCommand(p))
}

func TestBroker_RefusesReservedWillClientIDAndUsername(t *testing.T) {
	t.Parallel()
	broker, p := startReservedBroker(t)
	received := subscribeToBoard(t, Config{Broker: broker.URL()})
	connectWith := func(config Config, options *paho.ClientOptions) error {
		config.Broker = broker.URL()
		target, err := loadEndpoint(config)
		require.NoError(t, err)
		conn, err := target.connect(t.Context(), options)
		if err == nil {
			conn.abort()
		}
		return err
	}
	withWill := func(topic string) *paho.ClientOptions { return paho.NewClientOptions().SetWill(topic, "x", 1, true) }

	assert.Error(t, connectWith(Config{}, withWill(formatBoardTopic("workspace"))))
	assert.Error(t, connectWith(Config{}, withWill("boardwatch/+/move")))
	assert.Error(t, connectWith(Config{}, paho.NewClientOptions().SetClientID(getBoardClientID(testBoard))))
	assert.Error(t, connectWith(Config{Username: ownerUsername}, paho.NewClientOptions()))
	assert.Error(t, connectWith(Config{Username: ownerUsername, Password: testPassword}, paho.NewClientOptions()))
	assert.NoError(t, connectWith(Config{}, withWill("robot/availability")))

	p.Publish(Message{Topic: "move", Payload: []byte("e2e4")})
	received.requireNext(t, "availability online", "move e2e4")
}

func TestBroker_SecondDaemonReportsIDTaken(t *testing.T) {
	t.Parallel()
	broker, p := startReservedBroker(t)

	waitForProblemCode(t, startTestPublisher(t, Config{Broker: broker.URL()}), message.ProblemBrokerIDTaken)

	assert.Nil(t, p.GetProblem())
}

func TestBroker_DisconnectsClientWithOversizedMessage(t *testing.T) {
	t.Parallel()
	broker := startEmbeddedBroker(t)
	subscriber := startRawClient(t, broker.URL(), "robot/image")

	assert.Error(t, streamMessage(t, broker.URL(), "robot/image", maxPacketBytes, false))

	require.NoError(t, subscriber.conn.publish("robot/image", []byte("small"), false))
	assert.Empty(t, subscriber.receiveUntil(t, "robot/image small"))
}

func TestBroker_LimitsRetainedBytes(t *testing.T) {
	t.Parallel()
	const messageBytes = 3 << 20
	broker, p := startReservedBroker(t)
	retain := func(index, size int) error {
		return streamMessage(t, broker.URL(), fmt.Sprint("robot/", index), size, true)
	}
	for index := range maxRetainedBytes / messageBytes {
		require.NoError(t, retain(index, messageBytes))
	}

	assert.Error(t, retain(-1, messageBytes))
	p.Publish(Message{Topic: "pieces", Payload: make([]byte, messageBytes), Retain: true})
	waitForDelivery(t, p)
	require.NoError(t, retain(0, 0))
	require.NoError(t, retain(1, 0))
	assert.NoError(t, retain(-1, messageBytes))
}
