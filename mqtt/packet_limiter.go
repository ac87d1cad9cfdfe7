package mqtt

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"time"

	paho "github.com/eclipse/paho.mqtt.golang"
	"github.com/mochi-mqtt/server/v2/packets"
)

const (
	// maxPacketBytes limits the Remaining Length (topic, packet id and payload) of every packet that is received.
	maxPacketBytes = 4 << 20
	// maxRemainingLengthBytes is the size limit of the Remaining Length field itself.
	maxRemainingLengthBytes = 4
	// packetTypeShift is the position of the packet type in the first byte of a packet.
	packetTypeShift = 4
	// uint16Bytes is the size of a packet id, and of a topic's length prefix.
	uint16Bytes = 2

	discardChunkBytes    = 32 << 10
	pingResponseInterval = time.Second
)

var errMalformedLength = errors.New("the Remaining Length of an MQTT packet has more than 4 bytes")

// packetLimiter is a net.Conn that bounds the packets read from it. paho and mochi allocate the length that a
// header declares, and their own limits close the connection, which a retained message would repeat for ever.
//
// A PUBLISH over maxPacketBytes is truncated to maxPacketBytes+1, which identifies it, and the rest is read and
// discarded. Any other packet over the limit is an error. Read is for one goroutine.
type packetLimiter struct {
	net.Conn
	reader *bufio.Reader
	// injectPingResponses makes Read return a PINGRESP every pingResponseInterval while it discards. A broker's own
	// PINGRESP is behind the discarded bytes, so a client would otherwise time out on a working connection.
	injectPingResponses bool

	// Read returns pending, then passes forwardBytes through, then skips discardBytes.
	pending      []byte
	forwardBytes int
	discardBytes int

	lastDiscardTime atomic.Pointer[time.Time]
}

func newPacketLimiter(socket net.Conn, injectPingResponses bool) *packetLimiter {
	return &packetLimiter{Conn: socket, reader: bufio.NewReader(socket), injectPingResponses: injectPingResponses}
}

// Read implements io.Reader.
func (l *packetLimiter) Read(buffer []byte) (int, error) {
	for len(l.pending) == 0 && l.forwardBytes == 0 {
		advance := l.readHeader
		if l.discardBytes > 0 {
			advance = l.discardExcess
		}
		if err := advance(); err != nil {
			return 0, err
		}
	}
	if len(l.pending) > 0 {
		count := copy(buffer, l.pending)
		l.pending = l.pending[count:]
		return count, nil
	}
	count, err := l.reader.Read(buffer[:min(len(buffer), l.forwardBytes)])
	l.forwardBytes -= count
	return count, err
}

// readHeader reads the fixed header of the next packet, and sets pending to the header to return for it.
func (l *packetLimiter) readHeader() error {
	firstByte, length, err := readFixedHeader(l.reader)
	if err != nil {
		return err
	}
	if length > maxPacketBytes && firstByte>>packetTypeShift != packets.Publish {
		return fmt.Errorf("an MQTT control packet has %d bytes, and the limit is %d", length, maxPacketBytes)
	}
	l.forwardBytes = min(length, maxPacketBytes+1)
	l.discardBytes = length - l.forwardBytes
	l.pending = binary.AppendUvarint([]byte{firstByte}, uint64(l.forwardBytes))
	return nil
}

// discardExcess skips the rest of a truncated packet. It returns early to inject a PINGRESP.
func (l *packetLimiter) discardExcess() error {
	startTime := time.Now()
	for l.discardBytes > 0 {
		count, err := l.reader.Discard(min(l.discardBytes, discardChunkBytes))
		l.discardBytes -= count
		if err != nil {
			return err
		}
		l.lastDiscardTime.Store(new(time.Now()))
		if l.injectPingResponses && time.Since(startTime) >= pingResponseInterval {
			l.pending = []byte{packets.Pingresp << packetTypeShift, 0}
			return nil
		}
	}
	return nil
}

// hasDiscardedWithin reports whether part of an oversized packet arrived in the last interval.
func (l *packetLimiter) hasDiscardedWithin(interval time.Duration) bool {
	last := l.lastDiscardTime.Load()
	return last != nil && time.Since(*last) < interval
}

// readFixedHeader returns the first byte and the Remaining Length of the next packet.
func readFixedHeader(reader io.ByteReader) (firstByte byte, length int, err error) {
	const continuationBit = 0x80
	firstByte, err = reader.ReadByte()
	if err != nil {
		return 0, 0, err
	}
	encoded := make([]byte, 0, maxRemainingLengthBytes)
	for range maxRemainingLengthBytes {
		next, err := reader.ReadByte()
		if err != nil {
			return 0, 0, err
		}
		encoded = append(encoded, next)
		if next&continuationBit == 0 {
			length, _, err = packets.DecodeLength(bytes.NewReader(encoded))
			return firstByte, length, err
		}
	}
	return 0, 0, errMalformedLength
}

// isTruncated reports whether a packetLimiter truncated received, an MQTT 3.1.1 message.
func isTruncated(received paho.Message) bool {
	length := uint16Bytes + len(received.Topic()) + len(received.Payload())
	if received.Qos() > atMostOnce {
		length += uint16Bytes
	}
	return length > maxPacketBytes
}

// getPacketSize returns an upper bound on the size of the QoS 1 PUBLISH packet for topic and payload.
func getPacketSize(topic string, payload []byte) int {
	const overhead = 1 + maxRemainingLengthBytes + 2*uint16Bytes
	return overhead + len(topic) + len(payload)
}
