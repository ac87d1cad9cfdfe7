package mqtt

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/mochi-mqtt/server/v2/packets"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"boardwatch/mqtt/message"
	"boardwatch/mqtt/mqtttest"
)

const (
	publishHeader    = packets.Publish << packetTypeShift
	hugePayloadBytes = 200 << 20
)

// readerConn is a net.Conn that supports only Read.
type readerConn struct {
	net.Conn
	reader io.Reader
}

func (c readerConn) Read(buffer []byte) (int, error) { return c.reader.Read(buffer) }

func readThroughLimiter(stream []byte) ([]byte, error) {
	return io.ReadAll(newPacketLimiter(readerConn{reader: bytes.NewReader(stream)}, false))
}

// streamMessage publishes payloadBytes of padding at QoS 0 without holding them in memory. It returns whether the
// broker then acknowledges another message on the same connection, by which time it has handled the first.
func streamMessage(t *testing.T, brokerURL, topic string, payloadBytes int, retain bool) error {
	t.Helper()
	broker, err := loadEndpoint(Config{Broker: brokerURL})
	require.NoError(t, err)
	socket, err := broker.dial(t.Context())
	require.NoError(t, err)
	header := []byte{publishHeader}
	if retain {
		header[0] |= 1
	}
	header = binary.AppendUvarint(header, uint64(uint16Bytes+len(topic)+payloadBytes))
	header = append(binary.BigEndian.AppendUint16(header, uint16(len(topic))), topic...)
	chunk := bytes.Repeat([]byte{'x'}, 1<<20)
	writeMessage := func(client *probeClient) error {
		_ = socket.SetDeadline(time.Now().Add(testTimeout))
		_, _ = socket.Write(header) // the final publish reports a failed write
		for remaining := payloadBytes; remaining > 0; remaining -= len(chunk) {
			_, _ = socket.Write(chunk[:min(remaining, len(chunk))])
		}
		_, err := client.publish(Message{Topic: "barrier"})
		return err
	}
	return broker.runProbeSession(t.Context(), socket, protocolVersion311, newRandomClientID(), writeMessage)
}

// measureAllocatedBytes counts the whole process's allocations during work, so its caller must not be parallel.
func measureAllocatedBytes(work func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}

func requireOversizedCommand(t *testing.T, p *Publisher) {
	t.Helper()
	select {
	case command := <-p.Commands():
		require.Greater(t, len(command.Payload), message.MaxCommandBytes)
		require.LessOrEqual(t, len(command.Payload), maxPacketBytes)
	case <-time.After(testTimeout):
		require.FailNow(t, "timed out waiting for the command")
	}
}

func TestPacketLimiter_TruncatesOnlyOversizedPublish(t *testing.T) {
	body := bytes.Repeat([]byte{'x'}, 2*maxPacketBytes)
	atLimit := encodePacket(publishHeader, body[:maxPacketBytes])
	ping := encodePacket(packets.Pingresp<<packetTypeShift, nil)

	output, err := readThroughLimiter(bytes.Join([][]byte{atLimit, encodePacket(publishHeader, body), ping}, nil))

	require.NoError(t, err)
	expected := bytes.Join([][]byte{atLimit, encodePacket(publishHeader, body[:maxPacketBytes+1]), ping}, nil)
	assert.True(t, bytes.Equal(expected, output))

	_, err = readThroughLimiter(encodePacket(packets.Connect<<packetTypeShift, body))
	assert.ErrorContains(t, err, "the limit is")
	_, err = readThroughLimiter([]byte{publishHeader, 0x80, 0x80, 0x80, 0x80, 0x01})
	assert.ErrorIs(t, err, errMalformedLength)
}

func FuzzPacketLimiter(f *testing.F) {
	f.Add(encodePacket(publishHeader, []byte("\x00\x01ab")))
	f.Add([]byte{publishHeader, 0xff, 0xff, 0xff, 0x7f, 0})
	f.Add([]byte{0xd0, 0x80, 0x00, 0xd0, 0x00})
	f.Fuzz(func(t *testing.T, stream []byte) {
		output, _ := readThroughLimiter(stream)
		require.LessOrEqual(t, len(output), len(stream))
		reader := bufio.NewReader(bytes.NewReader(output))
		for {
			_, length, err := readFixedHeader(reader)
			if err != nil {
				require.ErrorIs(t, err, io.EOF)
				return
			}
			require.LessOrEqual(t, length, maxPacketBytes+1)
			_, _ = reader.Discard(length)
		}
	})
}

func TestCommands_HugeCommandIsNotAllocatedAndKeepsConnection(t *testing.T) {
	embedded := startEmbeddedBroker(t, Reservation{Board: testBoard})
	for name, config := range map[string]Config{
		"Mosquitto": {Broker: mqtttest.StartMosquitto(t).URL},
		"embedded":  embedded.GetOwnerConfig(),
	} {
		t.Run(name, func(t *testing.T) {
			received := startRawClient(t, config.Broker, formatBoardTopic("availability"), formatBoardTopic("move"))
			p := startTestPublisher(t, config)
			waitForDelivery(t, p)

			allocatedBytes := measureAllocatedBytes(func() {
				require.NoError(t, streamMessage(t, config.Broker, formatBoardTopic("command"), hugePayloadBytes, false))
				requireOversizedCommand(t, p)
			})

			assert.Less(t, allocatedBytes, hugePayloadBytes/4)
			p.Publish(Message{Topic: "move", Payload: []byte("e2e4")})
			received.requireNext(t, formatBoardTopic("availability")+" online", formatBoardTopic("move")+" e2e4")
		})
	}
}

func TestSubscribers_SkipHugeRetainedMessage(t *testing.T) {
	broker := mqtttest.StartMosquitto(t)
	require.NoError(t, streamMessage(t, broker.URL, formatBoardTopic("pgn"), hugePayloadBytes, true))
	sender := startRawClient(t, broker.URL)

	allocatedBytes := measureAllocatedBytes(func() {
		_, fromAllBoards := startMultiBoardSubscriber(t, broker.URL, "pgn", "move")
		fromOneBoard := subscribeToBoard(t, Config{Broker: broker.URL})
		require.NoError(t, sender.conn.publish(formatBoardTopic("move"), []byte("e2e4"), false))
		fromAllBoards.requireNext(t, testBoard+" move e2e4")
		fromOneBoard.requireNext(t, "move e2e4")
	})

	assert.Less(t, allocatedBytes, hugePayloadBytes/4)
}

func TestCommands_OversizedRetainedCommandOnSlowLinkIsClearedWithoutReconnecting(t *testing.T) {
	t.Parallel()
	broker := mqtttest.StartMosquitto(t)
	// At 32 KiB every 2 ms, the command takes longer than ackTimeout to arrive.
	const commandBytes = 64 << 20
	require.NoError(t, streamMessage(t, broker.URL, formatBoardTopic("command"), commandBytes, true))
	proxy := startProxy(t, broker.Port)
	proxy.responseDelay.Store(int64(2 * time.Millisecond))
	received := startRawClient(t, broker.URL, formatBoardTopic("availability"), formatBoardTopic("move"))

	p := startTestPublisher(t, Config{Broker: proxy.address})
	p.Publish(Message{Topic: "move", Payload: []byte("e2e4")})

	requireOversizedCommand(t, p)
	received.requireNext(t, formatBoardTopic("availability")+" online", formatBoardTopic("move")+" e2e4")
	commands := startRawClient(t, broker.URL, formatBoardTopic("command"))
	sendCommand(t, broker.URL, "-m", "next")
	assert.Empty(t, commands.receiveUntil(t, formatBoardTopic("command")+" next"), "no command is retained")
	assert.Equal(t, "next false", receiveCommand(p))
}

func TestCommands_QueuedOversizedCommandsAreCut(t *testing.T) {
	t.Parallel()
	const commandCount = 10
	broker := mqtttest.StartMosquitto(t)
	p := startTestPublisher(t, Config{Broker: broker.URL})
	waitForDelivery(t, p)
	sender := startRawClient(t, broker.URL)
	payload := []byte(strings.Repeat("x", 1<<20))

	for range commandCount {
		require.NoError(t, sender.conn.publish(formatBoardTopic("command"), payload, false))
	}

	require.Eventually(t, func() bool { return len(p.commands) == commandCount }, testTimeout, pollInterval)
	assert.Len(t, (<-p.commands).Payload, len(payload))
	for range commandCount - 1 {
		assert.Len(t, (<-p.commands).Payload, maxQueuedCommandBytes)
	}
}
