package mqtt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"strings"
	"sync"
	"time"

	mochi "github.com/mochi-mqtt/server/v2"
)

// DefaultAddress is the default listening address of the embedded broker.
const DefaultAddress = "127.0.0.1:1883"

const acceptRetryDelay = time.Second

// Broker is the embedded broker. Clients need no login, so it listens on loopback addresses only.
//
// It accepts connections itself, because closing one of mochi's listeners blocks for as long as a client that has not
// sent CONNECT stays connected.
type Broker struct {
	server     *mochi.Server
	listener   net.Listener
	authorizer *brokerAuthorizer
	log        *slog.Logger

	cancel    context.CancelFunc
	workers   sync.WaitGroup
	closeOnce sync.Once
}

// StartBroker listens on address, or on DefaultAddress if that is empty. Port 0 selects a free port.
// Only a client that uses GetOwnerConfig may publish what reservations cover.
func StartBroker(address string, log *slog.Logger, reservations ...Reservation) (*Broker, error) {
	addressPort, err := parseLoopbackAddress(cmp.Or(address, DefaultAddress))
	if err != nil {
		return nil, err
	}
	listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(addressPort))
	if err != nil {
		return nil, fmt.Errorf("cannot start the embedded broker: %w; if a broker already runs there, set mqtt.broker "+
			"(or --broker) to mqtt://%s, otherwise set mqtt.embedded_address to a free port", err, addressPort)
	}

	capabilities := mochi.NewDefaultServerCapabilities()
	// By default mochi deletes retained messages after 24 hours, including the availability of a running daemon.
	capabilities.MaximumMessageExpiryInterval = 0
	// mochi's own log includes whole packets, with their passwords.
	server := mochi.New(&mochi.Options{Capabilities: capabilities, Logger: slog.New(slog.DiscardHandler)})
	authorizer := newBrokerAuthorizer(reservations, log)
	if err := errors.Join(server.AddHook(authorizer, nil), server.Serve()); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot start the embedded broker: %w", err), listener.Close())
	}
	ctx, cancel := context.WithCancel(context.Background())
	b := &Broker{server: server, listener: listener, authorizer: authorizer, log: log, cancel: cancel}
	b.workers.Go(func() { b.acceptClients(ctx) })
	log.Info("started the embedded MQTT broker", "url", b.URL())
	return b, nil
}

// URL returns the broker's address in the form that Config.Broker takes.
func (b *Broker) URL() string { return "mqtt://" + b.listener.Addr().String() }

// GetOwnerConfig returns the address, and the credentials that may publish the reserved topics.
// The credentials are random, and must not leave the process.
func (b *Broker) GetOwnerConfig() Config {
	return Config{Broker: b.URL(), Username: ownerUsername, Password: b.authorizer.ownerPassword}
}

// Close disconnects every client and frees the port.
func (b *Broker) Close() {
	b.closeOnce.Do(func() {
		_ = b.listener.Close()
		b.cancel()
		b.workers.Wait()
		_ = b.server.Close()
	})
}

func (b *Broker) acceptClients(ctx context.Context) {
	for {
		socket, err := b.listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			b.log.Warn("the embedded MQTT broker cannot accept a client; retrying", "error", err)
			time.Sleep(acceptRetryDelay)
		default:
			b.workers.Go(func() { b.serveClient(ctx, socket) })
		}
	}
}

func (b *Broker) serveClient(ctx context.Context, socket net.Conn) {
	stopWatching := context.AfterFunc(ctx, func() { _ = socket.Close() })
	defer stopWatching()
	if err := b.server.EstablishConnection("loopback", newPacketLimiter(socket, false)); err != nil {
		b.log.Debug("a client disconnected from the embedded MQTT broker", "error", err)
	}
}

func parseLoopbackAddress(address string) (netip.AddrPort, error) {
	if port, ok := strings.CutPrefix(address, "localhost:"); ok {
		address = "127.0.0.1:" + port
	}
	addressPort, err := netip.ParseAddrPort(address)
	if err != nil || !addressPort.Addr().IsLoopback() {
		return netip.AddrPort{}, fmt.Errorf("mqtt.embedded_address must be a loopback address and a port, such as %s: "+
			"the embedded broker has no authentication, so to serve other machines run Mosquitto and set mqtt.broker",
			DefaultAddress)
	}
	return addressPort, nil
}
