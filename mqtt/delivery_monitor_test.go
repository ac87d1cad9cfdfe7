package mqtt

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"boardwatch/mqtt/message"
	"boardwatch/mqtt/mqtttest"
)

func TestPublisher_SkipsAndReportsPGNOverBrokerLimit(t *testing.T) {
	t.Parallel()
	const limitBytes = 1000
	applyOverLimit := func(action packetAction) func([]byte) packetAction {
		return func(packet []byte) packetAction {
			if len(packet) > limitBytes {
				return action
			}
			return forwardPacket
		}
	}
	for name, test := range map[string]struct {
		brokerConfig     string
		filterPacket     func([]byte) packetAction
		expectsReconnect bool
	}{
		"announced limit":            {brokerConfig: "max_packet_size 1000"},
		"acknowledged and discarded": {brokerConfig: "message_size_limit 1000"},
		"unannounced, disconnects":   {filterPacket: applyOverLimit(closeConnection), expectsReconnect: true},
		"unannounced, no response":   {filterPacket: applyOverLimit(dropPacket), expectsReconnect: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			broker := mqtttest.StartMosquitto(t, test.brokerConfig)
			publisherURL := broker.URL
			if test.filterPacket != nil {
				publisherURL = startFilteringProxy(t, broker.Port, test.filterPacket).address
			}
			received := subscribeToBoard(t, Config{Broker: broker.URL})
			p := startTestPublisher(t, Config{Broker: publisherURL})
			received.requireNext(t, "availability online")

			for i, uci := range []string{"e2e4", "e7e5", "g1f3"} {
				p.Publish(newRetained("pgn", strings.Repeat("x", 2*limitBytes+i)))
				p.Publish(Message{Topic: "move", Payload: []byte(uci)})
				if i == 0 && test.expectsReconnect {
					received.requireNext(t, "availability offline", "availability online")
				}
				received.requireNext(t, "move "+uci)
			}
			assert.Contains(t, waitForProblemCode(t, p, message.ProblemBrokerTooLarge).Message, "pgn")
			assert.True(t, p.IsConnected())

			p.Publish(newRetained("pgn", "next game"))
			received.requireNext(t, "pgn next game")
			waitForDelivery(t, p)
		})
	}
}

func TestPublisher_OutageDuringLargePGNIsNotASizeLimit(t *testing.T) {
	t.Parallel()
	broker := mqtttest.StartMosquitto(t)
	proxy := startProxy(t, broker.Port)
	received := subscribeToBoard(t, Config{Broker: broker.URL})
	p := startTestPublisher(t, Config{Broker: proxy.address})
	waitForDelivery(t, p)
	pgn := strings.Repeat("x", 5000)

	proxy.dropResponses.Store(true)
	p.Publish(newRetained("pgn", pgn))
	received.requireNext(t, "availability online", "pgn "+pgn, "availability offline")
	proxy.restore()

	received.requireNext(t, "availability online", "pgn "+pgn)
	waitForDelivery(t, p)
}

func TestPublisher_ReportsAccessRulesThatDiscardMessages(t *testing.T) {
	t.Parallel()
	broker := mqtttest.StartMosquitto(t, "acl_file "+writeTempFile(t, []byte("topic read boardwatch/#\n")))

	problem := waitForProblem(t, startTestPublisher(t, Config{Broker: broker.URL}))

	assert.Equal(t, message.ProblemBrokerRefused, problem.Code)
	assert.Contains(t, problem.Message, formatBoardTopic("#"))
}
