package mqtt

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"boardwatch/mqtt/mqtttest"
)

// startMultiBoardSubscriber queues each message as "board topic payload".
func startMultiBoardSubscriber(t *testing.T, brokerURL string, topics ...string) (*MultiBoardSubscriber, messageQueue) {
	t.Helper()
	received := newMessageQueue()
	subscriber, err := SubscribeAll(Config{Broker: brokerURL}, topics, func(board, topic string, payload []byte) {
		received <- fmt.Sprintf("%s %s %s", board, topic, payload)
	}, discardLog)
	require.NoError(t, err)
	t.Cleanup(subscriber.Close)
	waitForConnectionState(t, subscriber, true)
	return subscriber, received
}

func waitForConnectionState(t *testing.T, subscriber *MultiBoardSubscriber, connected bool) {
	t.Helper()
	require.Eventually(t, func() bool { return (subscriber.GetProblem() == nil) == connected }, testTimeout, pollInterval)
}

func TestMultiBoardSubscriber_ReceivesTopicsInOrderAndReconnects(t *testing.T) {
	t.Parallel()
	broker := mqtttest.StartMosquitto(t)
	sender, _ := startMultiBoardSubscriber(t, broker.URL)
	for _, topic := range []string{"pgn", "pieces", "status", "position"} {
		require.NoError(t, sender.publish("a", newRetained(topic, "retained")))
	}
	require.NoError(t, sender.ClearRetained("a", "status"))
	subscriber, received := startMultiBoardSubscriber(t, broker.URL, "status", "position", "pgn", "command")
	received.requireNext(t, "a position retained", "a pgn retained")

	broker.Stop()
	waitForConnectionState(t, subscriber, false)
	assert.ErrorContains(t, subscriber.SendCommand("b", []byte("lost")), "no connection")
	broker.Restart()
	waitForConnectionState(t, subscriber, true)
	require.NoError(t, subscriber.SendCommand("b", []byte("undo")))
	received.requireNext(t, "b command undo")
}

func TestMultiBoardSubscriber_ReceivesMoreRetainedMessagesThanMosquittoQueues(t *testing.T) {
	t.Parallel()
	const boardCount = 1500
	broker := mqtttest.StartMosquitto(t)
	sender, _ := startMultiBoardSubscriber(t, broker.URL)
	for i := range boardCount {
		require.NoError(t, sender.publish(fmt.Sprint("b", i), newRetained("pgn", string(make([]byte, 1000)))))
	}
	_, received := startMultiBoardSubscriber(t, broker.URL, "pgn")
	assert.Len(t, received.receiveMessages(t, boardCount), boardCount)
}
