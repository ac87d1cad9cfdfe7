package mqtt

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/mochi-mqtt/server/v2/packets"
)

// Reason codes of MQTT 5. MQTT 3.1.1 has only reasonFirstFailure, in a SUBACK.
const (
	reasonNoSubscribers      = 0x10
	reasonFirstFailure       = 0x80
	reasonUnsupportedVersion = 0x84
	// reasonUnacceptableVersion is the CONNACK return code of an MQTT 3.1.1 broker for a later version.
	reasonUnacceptableVersion = 0x01
)

const maxResponseBytes = 1 << 16

var (
	errUnsupportedVersion = errors.New("the broker does not support this MQTT version")
	errLoginRefused       = errors.New("the broker refused the login")
)

// probeClient is a minimal synchronous client for short sessions that a broker may close without harm.
// It supports MQTT 5, unlike paho: only there does a broker report its size limit, whether it allowed a message, and
// whether the message had a subscriber.
type probeClient struct {
	socket          net.Conn
	reader          *bufio.Reader
	protocolVersion byte
	lastPacketID    uint16
	// maxPacketBytes is 0 if the broker announces no limit.
	maxPacketBytes int
}

// runProbeSession logs in on socket, calls run, and closes socket. Cancelling ctx makes the current request fail.
func (e *endpoint) runProbeSession(
	ctx context.Context, socket net.Conn, protocolVersion byte, clientID string, run func(*probeClient) error,
) error {
	client := &probeClient{socket: socket, reader: bufio.NewReader(socket), protocolVersion: protocolVersion}
	stopWatching := context.AfterFunc(ctx, func() { resetSocket(socket) })
	defer stopWatching()
	defer client.disconnect()
	if err := client.logIn(e, clientID); err != nil {
		return err
	}
	return run(client)
}

func (c *probeClient) logIn(broker *endpoint, clientID string) error {
	request := c.newPacket(packets.Connect, atMostOnce)
	request.Connect = packets.ConnectParams{
		ProtocolName:     []byte("MQTT"),
		ClientIdentifier: clientID,
		Clean:            true,
		Keepalive:        uint16(keepAliveInterval.Seconds()),
		Username:         []byte(broker.username),
		UsernameFlag:     broker.username != "",
		Password:         []byte(broker.password),
		PasswordFlag:     broker.password != "",
	}
	// If mochi deleted this session on DISCONNECT, that could race with the board's session, which has the same id.
	request.Properties.SessionExpiryInterval = 1
	request.Properties.SessionExpiryIntervalFlag = true
	response, body, err := c.roundTrip(request.ConnectEncode, packets.Connack)
	switch {
	case err != nil:
		return err
	case len(body) < 2 || body[1] == reasonUnacceptableVersion || body[1] == reasonUnsupportedVersion:
		return errUnsupportedVersion
	case body[1] != 0:
		return errLoginRefused
	}
	err = response.ConnackDecode(body)
	c.maxPacketBytes = int(response.Properties.MaximumPacketSize)
	return err
}

// publish sends m, whose Topic is a full name. hasSubscriber is true unless the broker reports otherwise, which not
// all brokers can.
func (c *probeClient) publish(m Message) (hasSubscriber bool, err error) {
	request := c.newPacket(packets.Publish, atLeastOnce)
	request.TopicName = m.Topic
	request.Payload = m.Payload
	request.FixedHeader.Retain = m.Retain
	response, body, err := c.roundTrip(request.PublishEncode, packets.Puback)
	if err != nil {
		return false, err
	}
	if err := response.PubackDecode(body); err != nil {
		return false, err
	}
	if response.ReasonCode >= reasonFirstFailure {
		return false, errRefused
	}
	return response.ReasonCode != reasonNoSubscribers, nil
}

func (c *probeClient) subscribe(topic string) error {
	request := c.newPacket(packets.Subscribe, atLeastOnce)
	request.Filters = packets.Subscriptions{{Filter: topic}}
	response, body, err := c.roundTrip(request.SubscribeEncode, packets.Suback)
	if err != nil {
		return err
	}
	if err := response.SubackDecode(body); err != nil {
		return err
	}
	if len(response.ReasonCodes) != 1 || response.ReasonCodes[0] >= reasonFirstFailure {
		return errRefused
	}
	return nil
}

func (c *probeClient) disconnect() {
	_, _ = c.socket.Write([]byte{packets.Disconnect << packetTypeShift, 0})
	_ = c.socket.Close()
}

func (c *probeClient) newPacket(packetType, qos byte) *packets.Packet {
	c.lastPacketID++
	return &packets.Packet{
		FixedHeader:     packets.FixedHeader{Type: packetType, Qos: qos},
		ProtocolVersion: c.protocolVersion,
		PacketID:        c.lastPacketID,
	}
}

// roundTrip sends a packet, and returns the next packet of responseType and its undecoded body within ackTimeout.
func (c *probeClient) roundTrip(encode func(*bytes.Buffer) error, responseType byte) (*packets.Packet, []byte, error) {
	var request bytes.Buffer
	if err := encode(&request); err != nil {
		return nil, nil, err
	}
	if err := c.socket.SetDeadline(time.Now().Add(ackTimeout)); err != nil {
		return nil, nil, err
	}
	if _, err := c.socket.Write(request.Bytes()); err != nil {
		return nil, nil, err
	}
	for {
		packetType, body, err := c.readPacket()
		if err != nil {
			return nil, nil, err
		}
		switch packetType {
		case responseType:
			header := packets.FixedHeader{Type: responseType, Remaining: len(body)}
			return &packets.Packet{FixedHeader: header, ProtocolVersion: c.protocolVersion}, body, nil
		case packets.Disconnect:
			return nil, nil, io.EOF
		}
	}
}

func (c *probeClient) readPacket() (packetType byte, body []byte, err error) {
	firstByte, length, err := readFixedHeader(c.reader)
	if err != nil {
		return 0, nil, err
	}
	if length > maxResponseBytes {
		return 0, nil, fmt.Errorf("the broker's response has %d bytes, and the limit is %d", length, maxResponseBytes)
	}
	body = make([]byte, length)
	_, err = io.ReadFull(c.reader, body)
	return firstByte >> packetTypeShift, body, err
}
