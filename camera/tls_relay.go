package camera

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/bluenviron/gortsplib/v5/pkg/base"
)

const (
	relayHost = "127.0.0.1"
	// maxRelayOrigins limits the number of servers that a chain of redirects may name.
	maxRelayOrigins    = 8
	relayHeaderTimeout = 10 * time.Second
)

// tlsSchemes maps each TLS scheme to its plaintext scheme and default port.
var tlsSchemes = map[string]struct{ plainScheme, defaultPort string }{
	"https": {plainScheme: "http", defaultPort: "443"},
	"rtsps": {plainScheme: "rtsp", defaultPort: "322"},
}

func usesTLS(source string) bool {
	scheme, _, isURL := strings.Cut(source, "://")
	_, isTLSScheme := tlsSchemes[strings.ToLower(scheme)]
	return isURL && isTLSScheme
}

// tlsRelay makes the TLS connections of an https or rtsps source, because FFmpeg cannot pin a certificate and does
// not verify one for RTSP. FFmpeg connects in plaintext to a loopback port, and the relay forwards its requests over
// a verified connection. The relay stores no credentials, so the port gives other local users no access.
type tlsRelay struct {
	ctx         context.Context
	cancel      context.CancelFunc
	sourceHost  string
	fingerprint []byte

	mutex sync.Mutex
	// localAddresses maps each origin (scheme://host:port) to its listener's address.
	localAddresses map[string]string
	firstErr       error
}

// startTLSRelay returns a relay and the URL at which FFmpeg reaches the source through it. For a source that does
// not use TLS, it returns nil and the source unchanged.
func startTLSRelay(config Config) (relay *tlsRelay, localURL string, err error) {
	source := config.getSource()
	if !usesTLS(source) {
		return nil, source, nil
	}
	// Config.Validate has checked both.
	parsed, _ := url.Parse(source)
	fingerprint, _ := parseFingerprint(config.TLSFingerprint)
	relay = &tlsRelay{sourceHost: parsed.Hostname(), fingerprint: fingerprint, localAddresses: map[string]string{}}
	relay.ctx, relay.cancel = context.WithCancel(context.Background())
	localURL, err = relay.translateURL(source)
	if err != nil {
		relay.cancel()
		return nil, "", err
	}
	return relay, localURL, nil
}

// close closes all listeners and connections, and returns the first error in connecting to a server.
func (r *tlsRelay) close() error {
	r.cancel()
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.firstErr
}

func (r *tlsRelay) recordError(err error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.firstErr == nil && r.ctx.Err() == nil {
		r.firstErr = err
	}
}

// translateURL returns the loopback URL for an absolute TLS URL. Credentials, path and query are copied byte for
// byte, so that the scrubber still recognises them.
func (r *tlsRelay) translateURL(remoteURL string) (string, error) {
	parsed, err := url.Parse(remoteURL)
	if err != nil || parsed.Hostname() == "" {
		return "", insecureConnectionError("the camera redirects to an invalid URL; check its settings")
	}
	scheme, isTLSScheme := tlsSchemes[parsed.Scheme]
	if !isTLSScheme {
		return "", insecureConnectionError(fmt.Sprintf("the camera redirects to an unencrypted %s URL on %s; "+
			"put that URL in camera.source if the network is trusted", parsed.Scheme, parsed.Host))
	}
	localAddress, err := r.listen(parsed, cmp.Or(parsed.Port(), scheme.defaultPort))
	if err != nil {
		return "", err
	}
	_, rest, _ := strings.Cut(remoteURL, "://")
	authorityEnd := strings.IndexAny(rest+"/", "/?#")
	hostStart := strings.LastIndexByte(rest[:authorityEnd], '@') + 1
	return scheme.plainScheme + "://" + rest[:hostStart] + localAddress + rest[authorityEnd:], nil
}

// translateLocation translates a redirect's Location. One without a host already resolves to the relay.
func (r *tlsRelay) translateLocation(location, scheme string) (string, error) {
	if strings.HasPrefix(location, "//") {
		location = scheme + ":" + location
	}
	if parsed, err := url.Parse(location); err == nil && parsed.Scheme == "" {
		return location, nil
	}
	return r.translateURL(location)
}

// listen returns the address of the loopback listener for a server, and starts it if there is none.
func (r *tlsRelay) listen(remote *url.URL, port string) (string, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	address := net.JoinHostPort(remote.Hostname(), port)
	origin := remote.Scheme + "://" + address
	if localAddress, exists := r.localAddresses[origin]; exists {
		return localAddress, nil
	}
	if len(r.localAddresses) == maxRelayOrigins {
		return "", fmt.Errorf("the camera redirects to more than %d servers", maxRelayOrigins)
	}
	listener, err := new(net.ListenConfig).Listen(r.ctx, "tcp", net.JoinHostPort(relayHost, "0"))
	if err != nil {
		return "", err
	}
	context.AfterFunc(r.ctx, func() { _ = listener.Close() })
	tlsConfig := certificatePolicy{
		host:               remote.Hostname(),
		fingerprint:        r.fingerprint,
		requireFingerprint: r.fingerprint != nil && strings.EqualFold(remote.Hostname(), r.sourceHost),
	}.newTLSConfig()
	if remote.Scheme == "https" {
		go r.serveHTTP(listener, remote.Host, tlsConfig)
	} else {
		go r.serveRTSP(listener, address, tlsConfig)
	}
	r.localAddresses[origin] = listener.Addr().String()
	return listener.Addr().String(), nil
}

func (r *tlsRelay) serveHTTP(listener net.Listener, host string, tlsConfig *tls.Config) {
	discardLog := log.New(io.Discard, "", 0)
	proxy := &httputil.ReverseProxy{
		Transport:     &http.Transport{TLSClientConfig: tlsConfig, DisableCompression: true, DisableKeepAlives: true},
		FlushInterval: -1, // flush after every write
		ErrorLog:      discardLog,
		Rewrite: func(request *httputil.ProxyRequest) {
			request.Out.URL.Scheme = "https"
			request.Out.URL.Host = host
			request.Out.URL.RawQuery = request.In.URL.RawQuery // the proxy drops parameters that it cannot parse
			request.Out.Host = host
		},
		ModifyResponse: func(response *http.Response) error {
			location := response.Header.Get("Location")
			if location == "" {
				return nil
			}
			location, err := r.translateLocation(location, "https")
			response.Header.Set("Location", location)
			return err
		},
		ErrorHandler: func(writer http.ResponseWriter, _ *http.Request, err error) {
			r.recordError(err)
			writer.WriteHeader(http.StatusBadGateway)
		},
	}
	server := &http.Server{Handler: proxy, ErrorLog: discardLog, ReadHeaderTimeout: relayHeaderTimeout}
	_ = server.Serve(listener) // returns when the listener is closed
	_ = server.Close()
}

func (r *tlsRelay) serveRTSP(listener net.Listener, address string, tlsConfig *tls.Config) {
	for {
		local, err := listener.Accept()
		if err != nil {
			return
		}
		go r.relayRTSPConnection(local, address, tlsConfig)
	}
}

func (r *tlsRelay) relayRTSPConnection(local net.Conn, address string, tlsConfig *tls.Config) {
	ctx, cancel := context.WithCancel(r.ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = local.Close() })
	remote, err := (&tls.Dialer{Config: tlsConfig}).DialContext(ctx, "tcp", address)
	if err != nil {
		r.recordError(err)
		return
	}
	context.AfterFunc(ctx, func() { _ = remote.Close() })
	go func() {
		// Requests are not rewritten, because Digest authentication covers their URL.
		_, _ = io.Copy(remote, local)
		cancel()
	}()
	responses := bufio.NewReader(remote)
	if err := r.relayRTSPResponses(local, responses); err != nil {
		r.recordError(err)
		return
	}
	_, _ = io.Copy(local, responses) // the capture process reports the end of the stream
}

// relayRTSPResponses forwards responses and translates their redirects until the media data begins.
func (r *tlsRelay) relayRTSPResponses(local io.Writer, remote *bufio.Reader) error {
	const responsePrefix = "RTSP/"
	for {
		// A read error recurs in the caller.
		if prefix, _ := remote.Peek(len(responsePrefix)); string(prefix) != responsePrefix {
			return nil
		}
		var response base.Response
		if err := response.Unmarshal(remote); err != nil {
			return fmt.Errorf("invalid RTSP response: %w", err)
		}
		for i, location := range response.Header["Location"] {
			translated, err := r.translateLocation(location, "rtsps")
			if err != nil {
				return err
			}
			response.Header["Location"][i] = translated
		}
		encoded, err := response.Marshal()
		if err != nil {
			return err
		}
		if _, err := local.Write(encoded); err != nil {
			return err
		}
	}
}
