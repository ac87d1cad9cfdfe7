package mqtt

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"boardwatch/mqtt/message"
	"boardwatch/mqtt/mqtttest"
)

func TestPublisher_KeepsOrderAcrossTopicsAndFlushesOnClose(t *testing.T) {
	t.Parallel()
	config := Config{Broker: mqtttest.StartMosquitto(t).URL}
	received := subscribeToBoard(t, config)
	p := startTestPublisher(t, config)
	waitForDelivery(t, p)

	expected := []string{"availability online"}
	for i := range 60 {
		topic := []string{"move", "position", "event"}[i%3]
		p.Publish(Message{Topic: topic, Payload: fmt.Append(nil, i), Retain: topic == "position"})
		expected = append(expected, fmt.Sprint(topic, " ", i))
	}
	p.Close()

	received.requireNext(t, append(expected, "availability offline")...)
}

func TestPublisher_LaterSubscriberGetsOnlyRetainedMessages(t *testing.T) {
	t.Parallel()
	broker := mqtttest.StartMosquitto(t)
	p := startTestPublisher(t, Config{Broker: broker.URL})
	p.Publish(newRetained("position", "old"))
	p.Publish(newMove("e2e4"))
	p.Publish(newRetained("position", "new"))
	waitForDelivery(t, p)
	p.Close()

	output, err := exec.Command("mosquitto_sub", "-h", "127.0.0.1", "-p", fmt.Sprint(broker.Port), "-q", "1", "-W", "30",
		"-t", "boardwatch/+/move", "-t", "boardwatch/+/position", "-t", "boardwatch/+/availability",
		"-C", "2", "-F", "%t qos=%q retained=%r %p").Output()

	require.NoError(t, err)
	assert.ElementsMatch(t, []string{
		"boardwatch/table-1/position qos=1 retained=1 new",
		"boardwatch/table-1/availability qos=1 retained=1 offline",
	}, strings.Split(strings.TrimSpace(string(output)), "\n"))
}

func TestPublisher_WillMarksBoardOffline(t *testing.T) {
	t.Parallel()
	broker := mqtttest.StartMosquitto(t)
	proxy := startProxy(t, broker.Port)
	received := subscribeToBoard(t, Config{Broker: broker.URL})
	startTestPublisher(t, Config{Broker: proxy.address})
	received.requireNext(t, "availability online")

	proxy.blockConnections()

	received.requireNext(t, "availability offline")
	subscribeToBoard(t, Config{Broker: broker.URL}).requireNext(t, "availability offline")
}

func TestPublisher_RetriesUntilBrokerStarts(t *testing.T) {
	t.Parallel()
	broker := mqtttest.StartMosquitto(t)
	broker.Stop()
	p := startTestPublisher(t, Config{Broker: broker.URL})
	p.Publish(newRetained("status", "waiting"))

	problem := waitForProblem(t, p)
	assert.Equal(t, message.ProblemBrokerUnreachable, problem.Code)
	assert.Contains(t, problem.Message, broker.URL)
	assert.Contains(t, problem.Message, "connection refused")

	broker.Restart()
	waitForDelivery(t, p)
	assert.ElementsMatch(t, []string{"availability online", "status waiting"},
		subscribeToBoard(t, Config{Broker: broker.URL}).receiveMessages(t, 2))
}

func TestPublisher_RestoresStateAndMarksMovesLateAfterBrokerRestart(t *testing.T) {
	t.Parallel()
	broker := mqtttest.StartMosquitto(t)
	proxy := startProxy(t, broker.Port)
	p := startTestPublisher(t, Config{Broker: proxy.address})
	p.Publish(newRetained("status", "playing"))
	p.Publish(newMove("e2e4"))
	p.Publish(newRetained("position", "1"))
	waitForDelivery(t, p)

	proxy.blockConnections()
	broker.Restart()
	waitForProblem(t, p)
	p.Publish(newMove("e7e5"))
	p.Publish(newRetained("position", "2"))
	received := subscribeToBoard(t, Config{Broker: broker.URL})
	proxy.restore()

	received.requireNext(t, "availability online", "status playing", "move e7e5 late", "position 2")
	p.Publish(newMove("g1f3"))
	received.requireNext(t, "move g1f3")
}

func TestPublisher_ResendsUnacknowledgedMoveAsLate(t *testing.T) {
	t.Parallel()
	broker := mqtttest.StartMosquitto(t)
	proxy := startProxy(t, broker.Port)
	received := subscribeToBoard(t, Config{Broker: broker.URL})
	var log bytes.Buffer
	p, err := StartPublisher(Config{Broker: proxy.address}, testBoard, slog.New(slog.NewTextHandler(&log, nil)))
	require.NoError(t, err)
	defer p.Close()
	waitForDelivery(t, p)

	proxy.dropResponses.Store(true)
	p.Publish(newMove("e2e4"))
	p.Publish(newMove("e7e5"))
	received.requireNext(t, "availability online", "move e2e4", "availability offline")
	proxy.restore()

	received.requireNext(t, "availability online", "move e2e4 late", "move e7e5 late")
	p.Close()
	assert.Contains(t, log.String(), message.ProblemBrokerLost)
}

func TestPublisher_CloseTimesOutAndTriggersWill(t *testing.T) {
	t.Parallel()
	broker := mqtttest.StartMosquitto(t)
	proxy := startProxy(t, broker.Port)
	received := subscribeToBoard(t, Config{Broker: broker.URL})
	p := startTestPublisher(t, Config{Broker: proxy.address})
	waitForDelivery(t, p)
	proxy.dropResponses.Store(true)
	p.Publish(newMove("e2e4"))

	p.Close()

	received.requireNext(t, "availability online", "move e2e4", "availability offline")
}

func TestPublisher_InvalidTopicDoesNotBlockQueue(t *testing.T) {
	t.Parallel()
	config := Config{Broker: mqtttest.StartMosquitto(t).URL}
	received := subscribeToBoard(t, config)
	p := startTestPublisher(t, config)

	p.Publish(newRetained("#", "wild"))
	p.Publish(newRetained("status", "waiting"))

	received.requireNext(t, "availability online", "status waiting")
}

func TestPublisher_ConnectsOverWebSocket(t *testing.T) {
	t.Parallel()
	assertRoundTrip(t, Config{Broker: formatLoopbackURL("ws", startWebSocketBroker(t).Port) + "/mqtt"})
}

func startWebSocketBroker(t *testing.T, extraConfig ...string) *mqtttest.Mosquitto {
	t.Helper()
	// Mosquitto 2.0.11 does not start with WebSocket listeners alone.
	unusedListener := "listener 0 " + filepath.Join(t.TempDir(), "s")
	return mqtttest.StartMosquitto(t, append(extraConfig, "protocol websockets", "socket_domain ipv4", unusedListener)...)
}

func TestPublisher_AgeIncludesWaitBehindAuxiliaryImage(t *testing.T) {
	t.Parallel()
	broker := mqtttest.StartMosquitto(t)
	stalled := make(chan struct{})
	resume := make(chan struct{})
	// After the marker, the proxy stops reading, so the image that follows stays in the publisher's send buffer.
	proxy := startFilteringProxy(t, broker.Port, func(packet []byte) packetAction {
		if bytes.HasSuffix(packet, []byte("stall")) {
			close(stalled)
			<-resume
		}
		return forwardPacket
	})
	subscriber := startRawClient(t, broker.URL, "hub/config", "hub/state")
	received := subscribeToBoard(t, Config{Broker: broker.URL})
	auxiliary := newTestAuxiliaryTopics()
	p := startAuxiliaryTestPublisher(t, proxy.address, auxiliary)
	subscriber.requireNext(t, "hub/config hello", "hub/state 1")
	p.PublishVolatile("workspace", []byte("stall"), testTimeout)
	<-stalled
	rendered := make(chan struct{})
	auxiliary.Set(AuxiliaryValue{Topic: "hub/image", Render: func(context.Context) []byte {
		defer close(rendered)
		return make([]byte, 2<<20)
	}})
	<-rendered
	time.Sleep(LateAfter / 2) // lets the image fill the buffer

	p.Publish(newMove("e2e4"))
	p.PublishVolatile("workspace", []byte("expired"), LateAfter/2)
	time.Sleep(LateAfter + LateAfter/10)
	close(resume)

	assert.NotContains(t, received.receiveUntil(t, "move e2e4 late"), "workspace expired")
	p.PublishVolatile("workspace", []byte("fresh"), testTimeout)
	assert.NotContains(t, received.receiveUntil(t, "workspace fresh"), "workspace expired")
}
