package mqtt

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"boardwatch/mqtt/message"
	"boardwatch/mqtt/mqtttest"
)

// startWithTimeouts starts a publisher whose claim timeouts are changed by adjust.
func startWithTimeouts(t *testing.T, config Config, adjust func(*claimTimeouts)) *Publisher {
	t.Helper()
	p, err := newPublisher(config, testBoard, nil, discardLog)
	require.NoError(t, err)
	adjust(&p.claimant.timeouts)
	p.start()
	t.Cleanup(p.Close)
	return p
}

// startDuplicate starts a publisher that has a move of another board to send.
func startDuplicate(t *testing.T, config Config) *Publisher {
	t.Helper()
	p := startTestPublisher(t, config)
	p.Publish(newMove("duplicate"))
	return p
}

// requireOnlyHolderPublishes checks that holder can publish, and that duplicate has delivered nothing.
func requireOnlyHolderPublishes(t *testing.T, brokerURL string, holder, duplicate *Publisher) {
	t.Helper()
	waitForProblemCode(t, duplicate, message.ProblemBrokerIDTaken)
	waitForDelivery(t, holder)
	subscriber := startRawClient(t, brokerURL, formatBoardTopic("move"))
	holder.Publish(Message{Topic: "move", Payload: []byte("e2e4")})
	subscriber.requireNext(t, formatBoardTopic("move")+" e2e4")
	assert.Equal(t, 1, duplicate.outbox.len())
}

func TestClaim_DuplicateDoesNotEvictHolderThatJustConnected(t *testing.T) {
	t.Parallel()
	for name, duplicateInstanceID := range map[string]string{"another device": "second", "cloned device": "first"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			broker := mqtttest.StartMosquitto(t)
			received := subscribeToBoard(t, Config{Broker: broker.URL})
			holder := startTestPublisher(t, Config{Broker: broker.URL, InstanceID: "first"})
			received.requireNext(t, "availability online")

			duplicate := startDuplicate(t, Config{Broker: broker.URL, InstanceID: duplicateInstanceID})

			requireOnlyHolderPublishes(t, broker.URL, holder, duplicate)
			received.requireNext(t, "move e2e4") // an eviction would show as the will
		})
	}
}

func TestClaim_HolderKeepsIDAcrossBrokerRestarts(t *testing.T) {
	t.Parallel()
	broker := mqtttest.StartMosquitto(t)
	proxy := startProxy(t, broker.Port)
	holder := startTestPublisher(t, Config{Broker: proxy.address})
	waitForDelivery(t, holder)
	duplicate := startDuplicate(t, Config{Broker: broker.URL})
	waitForProblemCode(t, duplicate, message.ProblemBrokerIDTaken)

	for range 3 {
		proxy.blockConnections()
		broker.Restart()
		// The duplicate returns first, to a broker that has no claim.
		queries := startRawClient(t, broker.URL, formatBoardTopic(message.TopicClaimQuery))
		queries.receiveMessages(t, 2)
		proxy.restore()
		requireOnlyHolderPublishes(t, broker.URL, holder, duplicate)
	}
}

func TestClaim_DuplicateStartedDuringBrokerOutageWaitsForHolder(t *testing.T) {
	t.Parallel()
	broker := mqtttest.StartMosquitto(t)
	holder := startTestPublisher(t, Config{Broker: broker.URL})
	waitForDelivery(t, holder)
	broker.Stop()
	duplicate := startWithTimeouts(t, Config{Broker: broker.URL}, func(c *claimTimeouts) { c.reply = testTimeout })
	duplicate.Publish(newMove("duplicate"))
	waitForProblem(t, duplicate)

	broker.Restart()

	requireOnlyHolderPublishes(t, broker.URL, holder, duplicate)
}

func TestClaim_LongerHolderRegainsIDAfterPartition(t *testing.T) {
	t.Parallel()
	broker := mqtttest.StartMosquitto(t)
	proxy := startProxy(t, broker.Port)
	holder := startTestPublisher(t, Config{Broker: proxy.address})
	waitForDelivery(t, holder)
	proxy.blockConnections()
	duplicate := startWithTimeouts(t, Config{Broker: broker.URL}, func(c *claimTimeouts) { c.staleClaim = c.reply })
	waitForDelivery(t, duplicate)

	proxy.restore()

	waitForProblemCode(t, duplicate, message.ProblemBrokerIDTaken)
	duplicate.Publish(newMove("duplicate"))
	requireOnlyHolderPublishes(t, broker.URL, holder, duplicate)
}

func TestClaim_DuplicateDoesNotTakeOverWhileHolderRestarts(t *testing.T) {
	t.Parallel()
	broker := mqtttest.StartMosquitto(t)
	config := Config{Broker: broker.URL, InstanceID: "first"}
	holder := startTestPublisher(t, config)
	waitForDelivery(t, holder)
	duplicate := startDuplicate(t, Config{Broker: broker.URL})
	waitForProblemCode(t, duplicate, message.ProblemBrokerIDTaken)

	holder.Close()
	startRawClient(t, broker.URL, formatBoardTopic(message.TopicClaimQuery)).receiveMessages(t, 5)

	requireOnlyHolderPublishes(t, broker.URL, startTestPublisher(t, config), duplicate)
}

func TestClaim_DuplicateTakesOverAfterTakeoverTimeout(t *testing.T) {
	t.Parallel()
	config := Config{Broker: mqtttest.StartMosquitto(t).URL}
	holder := startTestPublisher(t, config)
	waitForDelivery(t, holder)
	replacement := startWithTimeouts(t, config, func(c *claimTimeouts) { c.takeover = 2 * c.reply })
	replacement.Publish(newMove("e2e4"))
	waitForProblemCode(t, replacement, message.ProblemBrokerIDTaken)
	received := subscribeToBoard(t, config)

	holder.Close()

	received.requireNext(t, "availability online", "availability offline", "availability online", "move e2e4 late")
}

func TestClaim_RestartAndReplacementDoNotWait(t *testing.T) {
	t.Parallel()
	broker := mqtttest.StartMosquitto(t)
	waitForever := func(c *claimTimeouts) { *c = claimTimeouts{reply: time.Hour, staleClaim: time.Hour} }
	proxy := startProxy(t, broker.Port)
	received := subscribeToBoard(t, Config{Broker: broker.URL})
	waitForDelivery(t, startWithTimeouts(t, Config{Broker: proxy.address, InstanceID: "first"}, waitForever))
	proxy.blockConnections() // as in a crash, the claim stays retained
	received.requireNext(t, "availability online", "availability offline")

	restarted := startWithTimeouts(t, Config{Broker: broker.URL, InstanceID: "first"}, waitForever)
	waitForDelivery(t, restarted)
	restarted.Close()

	waitForDelivery(t, startWithTimeouts(t, Config{Broker: broker.URL, InstanceID: "second"}, waitForever))
}

func TestClaim_DuplicateLosesWhenBrokerAllowsOnlyBoardClientID(t *testing.T) {
	t.Parallel()
	broker := mqtttest.StartMosquitto(t)
	proxy := startFilteringProxy(t, broker.Port, func(packet []byte) packetAction {
		if text := string(packet); strings.Contains(text, "MQTT") && !strings.Contains(text, getBoardClientID(testBoard)) {
			return closeConnection
		}
		return forwardPacket
	})
	holder := startTestPublisher(t, Config{Broker: proxy.address})
	waitForDelivery(t, holder)

	requireOnlyHolderPublishes(t, broker.URL, holder, startDuplicate(t, Config{Broker: proxy.address}))
}

func TestClaim_BoardPublishesWhenBrokerDisconnectsOnClaimTopics(t *testing.T) {
	t.Parallel()
	proxy := startFilteringProxy(t, mqtttest.StartMosquitto(t).Port, matchPackets("/claim", closeConnection))

	assertRoundTrip(t, Config{Broker: proxy.address})
}

func TestClaim_WorkspaceMessagesRevealHolderWhenClaimTopicsAreUnreadable(t *testing.T) {
	t.Parallel()
	rules := "topic write boardwatch/#\n"
	for _, topic := range []string{"availability", "command", "workspace", "move"} {
		rules += fmt.Sprintf("topic read %s\n", formatBoardTopic(topic))
	}
	broker := mqtttest.StartMosquitto(t, "acl_file "+writeTempFile(t, []byte(rules)))
	holder := startTestPublisher(t, Config{Broker: broker.URL})
	waitForDelivery(t, holder)
	duplicate := startDuplicate(t, Config{Broker: broker.URL})

	require.Eventually(t, func() bool {
		holder.PublishVolatile("workspace", []byte("{}"), testTimeout)
		return duplicate.GetProblem().Code == message.ProblemBrokerIDTaken
	}, testTimeout, 10*pollInterval)

	requireOnlyHolderPublishes(t, broker.URL, holder, duplicate)
}

func TestDeriveInstanceID_DependsOnStateDirectory(t *testing.T) {
	first := DeriveInstanceID("/var/lib/a")
	assert.Equal(t, first, DeriveInstanceID("/var/lib/a/"))
	assert.NotEqual(t, first, DeriveInstanceID("/var/lib/b"))
}
