package mqtt

import (
	"testing"

	"github.com/stretchr/testify/require"

	"boardwatch/mqtt/mqtttest"
)

// BenchmarkPublishToSubscriber times a move from Publish, through Mosquitto, to a subscriber.
func BenchmarkPublishToSubscriber(b *testing.B) {
	config := Config{Broker: mqtttest.StartMosquitto(b).URL}
	arrived := make(chan struct{}, 1)
	client, err := Subscribe(config, testBoard, func(topic string, _ []byte) {
		if topic == "move" {
			arrived <- struct{}{}
		}
	})
	require.NoError(b, err)
	defer client.Close()
	p, err := StartPublisher(config, testBoard, discardLog)
	require.NoError(b, err)
	defer p.Close()

	for b.Loop() {
		p.Publish(newMove("e2e4"))
		<-arrived
	}
}
