package mqtt

import (
	"fmt"
	"net/url"
	"os/exec"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"boardwatch/mqtt/mqtttest"
)

func sendCommand(t *testing.T, broker string, flags ...string) {
	address, err := url.Parse(broker)
	require.NoError(t, err)
	arguments := append(flags, "-h", address.Hostname(), "-p", address.Port(), "-t", formatBoardTopic("command"))
	output, err := exec.Command("mosquitto_pub", arguments...).CombinedOutput()
	require.NoError(t, err, string(output))
}

func receiveCommand(p *Publisher) string {
	select {
	case command := <-p.Commands():
		return fmt.Sprintf("%s %t", command.Payload, command.Retained)
	case <-time.After(testTimeout):
		return "none"
	}
}

func TestCommands_RetainedIsDetectedOnLiveDelivery(t *testing.T) {
	t.Parallel()
	for _, broker := range []string{mqtttest.StartMosquitto(t).URL, startEmbeddedBroker(t).URL()} {
		sendCommand(t, broker, "-q", "1", "-r", "-m", "stale")
		p := startTestPublisher(t, Config{Broker: broker})
		assert.Equal(t, "stale true", receiveCommand(p))
		waitForDelivery(t, p)
		for _, qos := range []string{"0", "1"} {
			sendCommand(t, broker, "-q", qos, "-m", "plain")
			assert.Equal(t, "plain false", receiveCommand(p))
			sendCommand(t, broker, "-q", qos, "-r", "-m", "live")
			assert.Equal(t, "live true", receiveCommand(p))
			sendCommand(t, broker, "-q", "1", "-r", "-n")
			sendCommand(t, broker, "-q", qos, "-m", "live")
			assert.Equal(t, "live false", receiveCommand(p), "once cleared")
		}
	}
}

func TestCommands_AreReceivedAfterBrokerRestart(t *testing.T) {
	t.Parallel()
	broker := mqtttest.StartMosquitto(t)
	p := startTestPublisher(t, Config{Broker: broker.URL})
	waitForDelivery(t, p)
	broker.Stop()
	waitForProblem(t, p)
	broker.Restart()
	waitForDelivery(t, p)
	sendCommand(t, broker.URL, "-m", "again")
	assert.Equal(t, "again false", receiveCommand(p))
}

func TestPublisher_SendsBacklogFirstAndCoalesces(t *testing.T) {
	t.Parallel()
	broker := mqtttest.StartMosquitto(t)
	config := Config{Broker: broker.URL}
	received := subscribeToBoard(t, config)
	var deliveredCount atomic.Int32
	undelivered := newMove("e2e4")
	undelivered.OnDelivered = func() { deliveredCount.Add(1) }
	newPGN := func(game, text string) Message {
		return Message{Topic: "pgn", Payload: []byte(text), CoalesceKey: game}
	}
	backlog := []Message{undelivered, newPGN("one", "1a"), newPGN("two", "2"), newPGN("one", "1b")}
	p, err := StartPublisher(config, testBoard, discardLog, backlog...)
	require.NoError(t, err)
	t.Cleanup(p.Close)
	received.requireNext(t, "availability online", "move e2e4 late", "pgn 2", "pgn 1b")
	assert.EqualValues(t, 1, deliveredCount.Load())
}
