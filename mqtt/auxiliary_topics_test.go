package mqtt

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"boardwatch/mqtt/mqtttest"
)

func newConstantValue(topic, payload string) AuxiliaryValue {
	return AuxiliaryValue{Topic: topic, Render: func(context.Context) []byte { return []byte(payload) }}
}

func newTestAuxiliaryTopics() *AuxiliaryTopics {
	auxiliary := NewAuxiliaryTopics("hub/status", newRetained("hub/config", "hello"))
	auxiliary.Set(newConstantValue("hub/state", "1"))
	return auxiliary
}

func startAuxiliaryTestPublisher(t *testing.T, brokerURL string, auxiliary *AuxiliaryTopics) *Publisher {
	t.Helper()
	p, err := StartPublisherWithAuxiliary(Config{Broker: brokerURL}, testBoard, auxiliary, discardLog)
	require.NoError(t, err)
	t.Cleanup(p.Close)
	return p
}

// publishBirth retains the birth message, so that the board receives it whenever it subscribes.
func (c rawClient) publishBirth(t *testing.T) {
	t.Helper()
	require.NoError(t, c.conn.publish("hub/status", []byte("online"), true))
}

func TestAuxiliaryTopics_DetectExistingSubscriber(t *testing.T) {
	t.Parallel()
	withoutMQTT5 := startFilteringProxy(t, mqtttest.StartMosquitto(t).Port, matchPackets("MQTT\x05", closeConnection))
	for name, brokerURL := range map[string]string{
		"Mosquitto":      mqtttest.StartMosquitto(t).URL,
		"embedded":       startEmbeddedBroker(t).URL(),
		"without MQTT 5": withoutMQTT5.address,
		"WebSocket":      formatLoopbackURL("ws", startWebSocketBroker(t).Port) + "/mqtt",
	} {
		t.Run(name, func(t *testing.T) {
			subscriber := startRawClient(t, brokerURL, "hub/config", "hub/state")
			auxiliary := newTestAuxiliaryTopics()
			startAuxiliaryTestPublisher(t, brokerURL, auxiliary)
			subscriber.requireNext(t, "hub/config hello", "hub/state 1")
			auxiliary.Set(newConstantValue("hub/state", "2"))
			subscriber.requireNext(t, "hub/state 2")

			subscriber.publishBirth(t)
			subscriber.requireNext(t, "hub/config hello", "hub/state 2")
		})
	}
}

func TestAuxiliaryTopics_AreNotRenderedUntilBirthMessage(t *testing.T) {
	t.Parallel()
	passwordFile := writeTempFile(t, nil)
	require.NoError(t, exec.Command("mosquitto_passwd", "-b", passwordFile, "ann", testPassword).Run())
	port := mqtttest.StartMosquitto(t, "allow_anonymous false", "password_file "+passwordFile).Port
	brokerURL := fmt.Sprintf("mqtt://ann:%s@127.0.0.1:%d", testPassword, port)
	subscriber := startRawClient(t, brokerURL, "hub/state")
	auxiliary := newTestAuxiliaryTopics()
	p := startAuxiliaryTestPublisher(t, brokerURL, auxiliary)
	var renderCount atomic.Int32
	for i := range 20 {
		auxiliary.Set(AuxiliaryValue{Topic: "hub/state", Render: func(context.Context) []byte {
			renderCount.Add(1)
			return fmt.Append(nil, i)
		}})
		p.Publish(newMove("e2e4"))
		waitForDelivery(t, p)
	}
	assert.Zero(t, renderCount.Load())

	subscriber.publishBirth(t)
	subscriber.requireNext(t, "hub/state 19")
	assert.EqualValues(t, 1, renderCount.Load())
}

func TestAuxiliaryTopics_AreRestoredAfterBrokerRestart(t *testing.T) {
	t.Parallel()
	broker := mqtttest.StartMosquitto(t)
	proxy := startProxy(t, broker.Port)
	subscriber := startRawClient(t, broker.URL, "hub/config", "hub/state")
	p := startAuxiliaryTestPublisher(t, proxy.address, newTestAuxiliaryTopics())
	subscriber.requireNext(t, "hub/config hello", "hub/state 1")
	waitForDelivery(t, p)

	proxy.blockConnections()
	broker.Restart()
	subscriber = startRawClient(t, broker.URL, "hub/state")
	proxy.restore()

	subscriber.requireNext(t, "hub/state 1")
	startRawClient(t, broker.URL, "hub/config").requireNext(t, "hub/config hello")
}

func TestAuxiliaryTopics_RejectionDoesNotInterruptMoves(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		brokerConfig string
		filterPacket func([]byte) packetAction
	}{
		"access rules":            {brokerConfig: "acl_file " + writeTempFile(t, []byte("topic readwrite boardwatch/#\n"))},
		"size limit":              {brokerConfig: "max_packet_size 1000"},
		"disconnect on any topic": {filterPacket: matchPackets("hub/", closeConnection)},
		"disconnect on subscribe": {filterPacket: matchPackets("hub/status", closeConnection)},
		"no response":             {filterPacket: matchPackets("hub/", dropPacket)},
		"value not acknowledged":  {filterPacket: matchPackets("hub/state", dropPacket)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			broker := mqtttest.StartMosquitto(t, test.brokerConfig)
			publisherURL := broker.URL
			if test.filterPacket != nil {
				publisherURL = startFilteringProxy(t, broker.Port, test.filterPacket).address
			}
			startRawClient(t, broker.URL, "hub/config")
			received := subscribeToBoard(t, Config{Broker: broker.URL})
			auxiliary := newTestAuxiliaryTopics()
			p := startAuxiliaryTestPublisher(t, publisherURL, auxiliary)
			received.requireNext(t, "availability online")
			for i := range 20 {
				auxiliary.Set(newConstantValue("hub/state", strings.Repeat("x", 2000)))
				p.Publish(Message{Topic: "move", Payload: fmt.Append(nil, i)})
				received.requireNext(t, fmt.Sprint("move ", i)) // a lost connection would show as the will
			}
		})
	}
}

func TestAuxiliaryTopics_TopicThatClosedConnectionIsSkipped(t *testing.T) {
	t.Parallel()
	broker := mqtttest.StartMosquitto(t)
	proxy := startFilteringProxy(t, broker.Port, matchPackets("hub/image", closeConnection))
	subscriber := startRawClient(t, broker.URL, "hub/config", "hub/state", "boardwatch/+/availability")
	auxiliary := newTestAuxiliaryTopics()
	startAuxiliaryTestPublisher(t, proxy.address, auxiliary)
	onConnect := []string{"hub/config hello", "boardwatch/table-1/availability online", "hub/state 1"}
	subscriber.requireNext(t, onConnect...)

	auxiliary.Set(newConstantValue("hub/image", "big"))
	subscriber.requireNext(t, "boardwatch/table-1/availability offline")
	subscriber.requireNext(t, onConnect...)

	auxiliary.Set(newConstantValue("hub/image", "bigger"))
	auxiliary.Set(newConstantValue("hub/state", "2"))
	subscriber.requireNext(t, "hub/state 2")
}

func TestAuxiliaryTopics_WaitForOutboxAndDoNotBlockIt(t *testing.T) {
	t.Parallel()
	broker := mqtttest.StartMosquitto(t)
	subscriber := startRawClient(t, broker.URL, "hub/config", "hub/state", "boardwatch/+/move")
	auxiliary := newTestAuxiliaryTopics()
	p := startAuxiliaryTestPublisher(t, broker.URL, auxiliary)
	subscriber.requireNext(t, "hub/config hello", "hub/state 1")

	var expected []string
	for i := range 50 {
		p.Publish(Message{Topic: "move", Payload: fmt.Append(nil, i)})
		expected = append(expected, fmt.Sprint("boardwatch/table-1/move ", i))
	}
	auxiliary.Set(newConstantValue("hub/state", "2"))
	subscriber.requireNext(t, append(expected, "hub/state 2")...)

	rendering := make(chan struct{})
	auxiliary.Set(AuxiliaryValue{Topic: "hub/state", Render: func(ctx context.Context) []byte {
		close(rendering)
		<-ctx.Done()
		return nil
	}})
	<-rendering
	p.Publish(Message{Topic: "move", Payload: []byte("next")})
	subscriber.requireNext(t, "boardwatch/table-1/move next")
}
