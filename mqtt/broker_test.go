package mqtt

import (
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBroker_DeliversAndRetains(t *testing.T) {
	broker := startEmbeddedBroker(t)
	config := Config{Broker: broker.URL()}

	assertRoundTrip(t, config)

	retained := subscribeToBoard(t, config).receiveMessages(t, 2)
	assert.ElementsMatch(t, []string{"availability offline", "status waiting"}, retained)
}

func TestBroker_ReportsBusyPort(t *testing.T) {
	address := startEmbeddedBroker(t).listener.Addr().String()

	_, err := StartBroker(address, discardLog)

	assert.ErrorContains(t, err, "address already in use")
	assert.ErrorContains(t, err, "mqtt.embedded_address")
}

func TestBroker_ListensOnLoopbackOnly(t *testing.T) {
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0", "192.0.2.1:0", "hub:0", "127.0.0.1"} {
		assert.ErrorContains(t, Config{EmbeddedAddress: address}.Validate(), "loopback", address)
	}
	for _, address := range []string{"localhost:0", "127.0.0.2:0", "[::1]:0", DefaultAddress} {
		assert.NoError(t, Config{EmbeddedAddress: address}.Validate())
	}
	_, err := StartBroker("127.0.0.1", discardLog)
	assert.ErrorContains(t, err, "loopback")
}

func TestBroker_CloseDisconnectsEveryClient(t *testing.T) {
	broker := startEmbeddedBroker(t)
	idleSocket, err := net.Dial("tcp", broker.listener.Addr().String())
	require.NoError(t, err)
	defer idleSocket.Close()
	subscribeToBoard(t, Config{Broker: broker.URL()})

	broker.Close()

	_, err = idleSocket.Read(make([]byte, 1))
	assert.Error(t, err)
}
