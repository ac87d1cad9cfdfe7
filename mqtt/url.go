package mqtt

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"strconv"
	"strings"
)

// transport describes how to connect for one URL scheme.
type transport struct {
	defaultPort string
	tls         bool
	websocket   bool
}

var schemes = map[string]transport{
	"mqtt":  {defaultPort: "1883"},
	"tcp":   {defaultPort: "1883"},
	"mqtts": {defaultPort: "8883", tls: true},
	"ssl":   {defaultPort: "8883", tls: true},
	"ws":    {defaultPort: "80", websocket: true},
	"wss":   {defaultPort: "443", websocket: true, tls: true},
}

// parseBrokerURL parses raw and adds the default scheme and port. Its errors contain no part of raw,
// because in a malformed URL any part may be the password.
func parseBrokerURL(raw string) (*url.URL, error) {
	if !strings.Contains(raw, "://") {
		raw = "mqtt://" + raw
	}
	broker, err := url.Parse(raw)
	if err != nil || !hasValidHost(broker) {
		return nil, errors.New("mqtt.broker is not a valid address: " +
			"write host, host:port or mqtt://user:password@host:port, " +
			"with an IPv6 address in brackets and punctuation in a password percent-encoded")
	}
	scheme, known := schemes[broker.Scheme]
	if !known {
		return nil, errors.New("mqtt.broker has an unknown scheme: use mqtt://, tcp://, mqtts://, ssl://, ws:// or wss://")
	}
	hasPathOrQuery := strings.Trim(broker.Path, "/") != "" || broker.RawQuery != ""
	if broker.Fragment != "" || (hasPathOrQuery && !scheme.websocket) {
		return nil, errors.New("mqtt.broker has text after the host and port: remove it (only ws:// and wss:// take a path)")
	}
	port := cmp.Or(broker.Port(), scheme.defaultPort)
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 {
		return nil, errors.New("mqtt.broker has a port out of range: use 1 to 65535")
	}
	broker.Host = net.JoinHostPort(broker.Hostname(), port)
	return broker, nil
}

func hasValidHost(broker *url.URL) bool {
	// An unescaped / ? or # in a password ends the host early, and the @ then follows the host.
	hasUnescapedPassword := strings.Contains(broker.Path+broker.RawQuery+broker.Fragment, "@")
	isBareIPv6 := strings.Contains(broker.Hostname(), ":") && !strings.HasPrefix(broker.Host, "[")
	return broker.Hostname() != "" && !hasUnescapedPassword && !isBareIPv6
}
