package mqtt

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// packetAction is what a faultProxy does with a client's packet.
type packetAction int

const (
	forwardPacket packetAction = iota
	dropPacket
	closeConnection
)

// faultProxy is a TCP proxy that injects faults between its clients and a broker. Other clients can connect to the
// broker directly, and are then unaffected.
type faultProxy struct {
	address    string
	brokerPort int
	// filterPacket is called for each packet from a client. It may block, which stops the proxy from reading.
	filterPacket func(packet []byte) packetAction
	// dropResponses discards what the broker sends, and refuses new connections.
	dropResponses atomic.Bool
	// responseDelay is the time.Duration to sleep for each chunk of up to 32 KiB from the broker.
	responseDelay atomic.Int64

	mutex   sync.Mutex
	blocked bool
	sockets []net.Conn
}

func startProxy(t *testing.T, brokerPort int) *faultProxy {
	t.Helper()
	return startFilteringProxy(t, brokerPort, func([]byte) packetAction { return forwardPacket })
}

// matchPackets returns a filter that applies action to the packets that contain text.
func matchPackets(text string, action packetAction) func([]byte) packetAction {
	return func(packet []byte) packetAction {
		if bytes.Contains(packet, []byte(text)) {
			return action
		}
		return forwardPacket
	}
}

func startFilteringProxy(t *testing.T, brokerPort int, filterPacket func([]byte) packetAction) *faultProxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	proxy := &faultProxy{address: listener.Addr().String(), brokerPort: brokerPort, filterPacket: filterPacket}
	t.Cleanup(func() {
		_ = listener.Close()
		proxy.blockConnections()
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			proxy.serveClient(client)
		}
	}()
	return proxy
}

func (p *faultProxy) serveClient(client net.Conn) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.blocked || p.dropResponses.Load() {
		_ = client.Close()
		return
	}
	broker, err := net.Dial("tcp", fmt.Sprintf("127.0.0.1:%d", p.brokerPort))
	if err != nil {
		_ = client.Close()
		return
	}
	p.sockets = append(p.sockets, client, broker)
	go p.forwardRequests(client, broker)
	go p.forwardResponses(client, broker)
}

func (p *faultProxy) forwardRequests(client, broker net.Conn) {
	defer broker.Close()
	reader := bufio.NewReader(client)
	for {
		packet, err := readWholePacket(reader)
		if err != nil {
			return
		}
		switch p.filterPacket(packet) {
		case forwardPacket:
			_, _ = broker.Write(packet)
		case closeConnection:
			return
		case dropPacket:
		}
	}
}

func (p *faultProxy) forwardResponses(client, broker net.Conn) {
	defer client.Close()
	buffer := make([]byte, 32<<10)
	for {
		count, err := broker.Read(buffer)
		if err != nil {
			return
		}
		time.Sleep(time.Duration(p.responseDelay.Load()))
		if !p.dropResponses.Load() {
			_, _ = client.Write(buffer[:count])
		}
	}
}

// blockConnections closes every connection, and refuses new ones until restore.
func (p *faultProxy) blockConnections() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.blocked = true
	for _, socket := range p.sockets {
		_ = socket.Close()
	}
}

func (p *faultProxy) restore() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.blocked = false
	p.dropResponses.Store(false)
}

func readWholePacket(reader *bufio.Reader) ([]byte, error) {
	firstByte, length, err := readFixedHeader(reader)
	if err != nil {
		return nil, err
	}
	body := make([]byte, length)
	_, err = io.ReadFull(reader, body)
	return encodePacket(firstByte, body), err
}

func encodePacket(firstByte byte, body []byte) []byte {
	return append(binary.AppendUvarint([]byte{firstByte}, uint64(len(body))), body...)
}
