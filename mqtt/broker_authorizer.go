package mqtt

import (
	"bytes"
	"crypto/rand"
	"crypto/subtle"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	mochi "github.com/mochi-mqtt/server/v2"
	"github.com/mochi-mqtt/server/v2/packets"
	"golang.org/x/time/rate"

	"boardwatch/mqtt/message"
)

const (
	ownerUsername = "boardwatch-embedded-owner"
	// maxRetainedBytes limits the memory of the retained messages in the embedded broker.
	maxRetainedBytes = 64 << 20
	// topicLevelBytes is an estimate of mochi's memory for each level of a retained message's topic.
	topicLevelBytes    = 512
	refusalLogInterval = time.Minute
)

// Reservation covers a board's client id and its topics in the embedded broker, except for command and claim_query.
type Reservation struct {
	Board string
	// AuxiliaryTopics are the full names of the board's topics outside boardwatch/<board>/.
	AuxiliaryTopics []string
}

func (r Reservation) coversTopic(fullTopic string) bool {
	topic, isBoardTopic := strings.CutPrefix(fullTopic, message.FormatTopic(r.Board, ""))
	if isBoardTopic {
		return topic != message.TopicCommand && topic != message.TopicClaimQuery
	}
	return slices.Contains(r.AuxiliaryTopics, fullTopic)
}

// brokerAuthorizer is the mochi hook that enforces the embedded broker's reservations and size limits.
// Any client may connect, read every topic and write the unreserved ones. It is safe for concurrent use.
type brokerAuthorizer struct {
	mochi.HookBase
	reservations  []Reservation
	ownerPassword string
	log           *slog.Logger
	logLimiter    rate.Sometimes

	mutex                sync.Mutex
	retainedBytesByTopic map[string]int
	retainedBytes        int
}

func newBrokerAuthorizer(reservations []Reservation, log *slog.Logger) *brokerAuthorizer {
	return &brokerAuthorizer{
		reservations:         reservations,
		ownerPassword:        rand.Text(),
		log:                  log,
		logLimiter:           rate.Sometimes{Interval: refusalLogInterval},
		retainedBytesByTopic: map[string]int{},
	}
}

// ID implements mochi.Hook.
func (*brokerAuthorizer) ID() string { return "boardwatch-authorizer" }

// Provides implements mochi.Hook.
func (*brokerAuthorizer) Provides(event byte) bool {
	return slices.Contains([]byte{mochi.OnConnectAuthenticate, mochi.OnACLCheck, mochi.OnPublish, mochi.OnWill}, event)
}

// OnConnectAuthenticate refuses a client that would take over a reserved session or has a will on a reserved topic.
// mochi applies neither OnACLCheck nor its topic validation to wills.
func (a *brokerAuthorizer) OnConnectAuthenticate(client *mochi.Client, packet packets.Packet) bool {
	if isOwner(client) {
		return subtle.ConstantTimeCompare(packet.Connect.Password, []byte(a.ownerPassword)) == 1
	}
	if slices.ContainsFunc(a.reservations, func(r Reservation) bool { return getBoardClientID(r.Board) == client.ID }) {
		a.logRefusal(client, "the client id is reserved for the daemon", "")
		return false
	}
	willTopic := packet.Connect.WillTopic
	if packet.Connect.WillFlag && (a.isReserved(willTopic) || !mochi.IsValidFilter(willTopic, true)) {
		a.logRefusal(client, "the will's topic is reserved for the daemon, or invalid", willTopic)
		return false
	}
	return true
}

// OnACLCheck refuses a write to a reserved topic. A topic alias can be defined only by a write that is allowed.
func (a *brokerAuthorizer) OnACLCheck(client *mochi.Client, topic string, write bool) bool {
	if !write || isOwner(client) || !a.isReserved(topic) {
		return true
	}
	a.logRefusal(client, "the topic is reserved for the daemon", topic)
	return false
}

// OnPublish disconnects a client whose message is over maxPacketBytes or would exceed maxRetainedBytes.
// Of an oversized command it forwards the start, so that the daemon replies with a refusal.
func (a *brokerAuthorizer) OnPublish(client *mochi.Client, packet packets.Packet) (packets.Packet, error) {
	if packet.FixedHeader.Remaining > maxPacketBytes {
		_, topic, _ := message.ParseTopic(packet.TopicName)
		if topic != message.TopicCommand || len(packet.Payload) < maxQueuedCommandBytes {
			return packet, a.disconnect(client, "the message is over the size limit of 4 MiB", packet.TopicName)
		}
		packet.Payload = bytes.Clone(packet.Payload[:maxQueuedCommandBytes])
	}
	if !packet.FixedHeader.Retain {
		return packet, nil
	}
	propertyBytes := max(0, min(packet.FixedHeader.Remaining, maxPacketBytes)-len(packet.Payload))
	if !a.reserveRetained(client, packet.TopicName, len(packet.Payload), propertyBytes) {
		return packet, a.disconnect(client, "the retained messages are at their limit of 64 MiB", packet.TopicName)
	}
	return packet, nil
}

// OnWill clears the retain flag of a will that would exceed maxRetainedBytes.
func (a *brokerAuthorizer) OnWill(client *mochi.Client, will mochi.Will) (mochi.Will, error) {
	will.Retain = will.Retain && a.reserveRetained(client, will.TopicName, len(will.Payload), len(will.TopicName))
	return will, nil
}

// reserveRetained accounts for a message that replaces the one retained on topic, and reports whether it fits.
// The owner's messages always fit.
func (a *brokerAuthorizer) reserveRetained(client *mochi.Client, topic string, payloadBytes, headerBytes int) bool {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	otherBytes := a.retainedBytes - a.retainedBytesByTopic[topic]
	if payloadBytes == 0 {
		delete(a.retainedBytesByTopic, topic)
		a.retainedBytes = otherBytes
		return true
	}
	size := payloadBytes + headerBytes + topicLevelBytes*(strings.Count(topic, "/")+1)
	if otherBytes+size > maxRetainedBytes && !isOwner(client) {
		return false
	}
	a.retainedBytesByTopic[topic] = size
	a.retainedBytes = otherBytes + size
	return true
}

func (a *brokerAuthorizer) isReserved(topic string) bool {
	return slices.ContainsFunc(a.reservations, func(r Reservation) bool { return r.coversTopic(topic) })
}

// disconnect closes the client's connection, and returns the error that makes mochi drop its packet.
func (a *brokerAuthorizer) disconnect(client *mochi.Client, reason, topic string) error {
	a.logRefusal(client, reason, topic)
	client.Stop(packets.ErrQuotaExceeded)
	return packets.ErrRejectPacket
}

func (a *brokerAuthorizer) logRefusal(client *mochi.Client, reason, topic string) {
	a.logLimiter.Do(func() {
		a.log.Warn("the embedded MQTT broker refused a client", "reason", reason, "client", client.ID, "topic", topic)
	})
}

// isOwner reports whether client uses ownerUsername, for which OnConnectAuthenticate requires the password.
func isOwner(client *mochi.Client) bool { return string(client.Properties.Username) == ownerUsername }
