package mqtt

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"net"
	"net/url"
	"time"

	paho "github.com/eclipse/paho.mqtt.golang"
	"golang.org/x/sys/unix"
)

const (
	atMostOnce  = 0
	atLeastOnce = 1

	protocolVersion311 = 4
	protocolVersion5   = 5

	connectTimeout         = 5 * time.Second
	ackTimeout             = 3 * time.Second
	keepAliveInterval      = 10 * time.Second
	sendBufferPollInterval = 2 * time.Millisecond
	disconnectQuiesceMS    = 250
)

var (
	errAckTimeout = fmt.Errorf("no acknowledgement within %s", ackTimeout)
	errRefused    = errors.New("refused; check the broker's access rules")
)

// connection is one MQTT session on one socket. It is never reused, because paho's own reconnection replays messages
// out of order and reports success for messages that it dropped. Its methods take full topic names.
type connection struct {
	client  paho.Client
	socket  net.Conn
	limiter *packetLimiter
	// ctx is cancelled, with the reason as its cause, when the connection is no longer usable.
	ctx    context.Context
	cancel context.CancelCauseFunc
}

// connect opens a session that lasts no longer than ctx. The caller must close or abort it.
func (e *endpoint) connect(ctx context.Context, options *paho.ClientOptions) (*connection, error) {
	socket, err := e.dial(ctx)
	if err != nil {
		return nil, err
	}
	c := &connection{socket: socket, limiter: newPacketLimiter(socket, true)}
	c.ctx, c.cancel = context.WithCancelCause(ctx)

	options.Servers = []*url.URL{e.url}
	c.client = paho.NewClient(options.
		SetCustomOpenConnectionFn(func(*url.URL, paho.ClientOptions) (net.Conn, error) { return c.limiter, nil }).
		SetUsername(e.username).
		SetPassword(e.password).
		SetProtocolVersion(protocolVersion311).
		SetAutoReconnect(false).
		SetConnectTimeout(connectTimeout).
		SetWriteTimeout(ackTimeout).
		SetKeepAlive(keepAliveInterval).
		SetPingTimeout(ackTimeout).
		SetConnectionLostHandler(func(_ paho.Client, err error) { c.cancel(err) }))

	stopWatching := context.AfterFunc(ctx, func() { resetSocket(socket) })
	defer stopWatching()
	token := c.client.Connect()
	token.Wait()
	if err := token.Error(); err != nil {
		c.cancel(err)
		return nil, err
	}
	return c, nil
}

// connectWithRandomID opens a session that has no will and takes over no other session.
func (e *endpoint) connectWithRandomID(ctx context.Context) (*connection, error) {
	return e.connect(ctx, paho.NewClientOptions().SetClientID(newRandomClientID()))
}

// dial opens the transport. Go disables Nagle's algorithm on every TCP socket.
func (e *endpoint) dial(ctx context.Context) (net.Conn, error) {
	dialer := &net.Dialer{Timeout: connectTimeout}
	switch {
	case schemes[e.url.Scheme].websocket:
		return paho.NewWebsocket(e.url.String(), e.tls, connectTimeout, nil, nil)
	case e.tls != nil:
		return (&tls.Dialer{NetDialer: dialer, Config: e.tls}).DialContext(ctx, "tcp", e.url.Host)
	default:
		return dialer.DialContext(ctx, "tcp", e.url.Host)
	}
}

// publish sends a message at QoS 1, and returns nil only once the broker has acknowledged it.
func (c *connection) publish(topic string, payload []byte, retain bool) error {
	return c.waitForToken(c.client.Publish(topic, atLeastOnce, retain, payload))
}

// publishAtMostOnce sends an unretained message at QoS 0, and returns once it has been written to the socket.
func (c *connection) publishAtMostOnce(topic string, payload []byte) error {
	return c.waitForToken(c.client.Publish(topic, atMostOnce, false, payload))
}

// subscribe returns once the broker has granted the subscription, or errRefused if it denies it.
// handle must not block.
func (c *connection) subscribe(filter string, qos byte, handle func(paho.Message)) error {
	token := c.client.Subscribe(filter, qos, func(_ paho.Client, received paho.Message) { handle(received) })
	if err := c.waitForToken(token); err != nil {
		return err
	}
	// paho reports a refusal in the result, not as an error.
	if result, ok := token.(*paho.SubscribeToken); ok && result.Result()[filter] >= reasonFirstFailure {
		return errRefused
	}
	return nil
}

// subscribeIfAllowed is subscribe at QoS 0 for which a refusal is not an error.
func (c *connection) subscribeIfAllowed(filter string, handle func(paho.Message)) error {
	err := c.subscribe(filter, atMostOnce, handle)
	if errors.Is(err, errRefused) {
		return nil
	}
	return err
}

// waitForToken waits for an operation to complete. It times out after ackTimeout, unless an oversized packet is
// still arriving ahead of the acknowledgement.
func (c *connection) waitForToken(token paho.Token) error {
	for {
		select {
		case <-token.Done():
			return token.Error()
		case <-c.ctx.Done():
			return context.Cause(c.ctx)
		case <-time.After(ackTimeout):
			if !c.limiter.hasDiscardedWithin(ackTimeout) {
				return errAckTimeout
			}
		}
	}
}

// waitForEmptySendBuffer returns once the kernel has transmitted everything written to the socket. A message written
// earlier would wait in the buffer, behind a camera image for example, after its age had been checked.
// It fails if the buffer does not shrink for ackTimeout.
func (c *connection) waitForEmptySendBuffer() error {
	previousCount := math.MaxInt
	var deadline time.Time
	for c.ctx.Err() == nil {
		count := countUnsentBytes(c.socket)
		switch {
		case count == 0:
			return nil
		case count < previousCount:
			deadline = time.Now().Add(ackTimeout)
		case time.Now().After(deadline):
			return errAckTimeout
		}
		previousCount = count
		time.Sleep(sendBufferPollInterval)
	}
	return context.Cause(c.ctx)
}

// close sends DISCONNECT, so the broker discards the will.
func (c *connection) close() {
	c.client.Disconnect(disconnectQuiesceMS)
	c.cancel(net.ErrClosed)
}

// abort closes the socket without DISCONNECT, so the broker publishes the will.
func (c *connection) abort() {
	resetSocket(c.socket)
	c.close()
}

// getTCPConn returns the TCP socket under any TLS and WebSocket layers, or nil if there is none.
func getTCPConn(socket net.Conn) *net.TCPConn {
	switch layer := socket.(type) {
	case interface{ NetConn() net.Conn }:
		return getTCPConn(layer.NetConn())
	case *net.TCPConn:
		return layer
	}
	return nil
}

// resetSocket closes socket and discards its unsent data, which the kernel would otherwise deliver after an outage
// without a late flag.
func resetSocket(socket net.Conn) {
	if tcp := getTCPConn(socket); tcp != nil {
		_ = tcp.SetLinger(0)
		_ = tcp.Close()
	}
	_ = socket.Close()
}

// countUnsentBytes returns how many bytes in the socket's send buffer have not been transmitted, or 0 if unknown.
func countUnsentBytes(socket net.Conn) int {
	tcp := getTCPConn(socket)
	if tcp == nil {
		return 0
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return 0
	}
	var count uint32
	_ = raw.Control(func(descriptor uintptr) { count, _ = unix.IoctlGetUint32(int(descriptor), unix.SIOCOUTQNSD) })
	return int(count)
}
