package mqtt

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"

	"boardwatch/internal/textfile"
)

const maxCAFileBytes = 4 << 20

// endpoint is a validated Config with its files loaded.
type endpoint struct {
	// url has no credentials.
	url      *url.URL
	username string
	password string
	// tls is nil for an unencrypted scheme.
	tls *tls.Config
}

func loadEndpoint(c Config) (*endpoint, error) {
	if err := c.Validate(); err != nil {
		return nil, err
	}
	if c.Broker == "" {
		return nil, errors.New("mqtt.broker is empty: set it to a broker's address")
	}
	broker, err := parseBrokerURL(c.Broker)
	if err != nil {
		return nil, err
	}

	e := &endpoint{url: broker, username: cmp.Or(broker.User.Username(), c.Username)}
	if e.password, err = loadPassword(c, broker.User); err != nil {
		return nil, err
	}
	broker.User = nil
	if schemes[broker.Scheme].tls {
		if e.tls, err = loadTLSConfig(c); err != nil {
			return nil, err
		}
	}
	return e, nil
}

// String returns an address that is safe to log. It omits a WebSocket's path and query, which may contain a token.
func (e *endpoint) String() string { return e.url.Scheme + "://" + e.url.Host }

func loadPassword(c Config, userInfo *url.Userinfo) (string, error) {
	if password, isSet := userInfo.Password(); isSet {
		return password, nil
	}
	if c.PasswordFile == "" {
		return c.Password, nil
	}
	password, err := textfile.ReadSecret(c.PasswordFile)
	if err != nil {
		return "", fmt.Errorf("mqtt.password_file: %w", err)
	}
	return password, nil
}

func loadTLSConfig(c Config) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if c.CAFile != "" {
		authorities, err := textfile.Read(c.CAFile, maxCAFileBytes)
		if err != nil {
			return nil, fmt.Errorf("mqtt.ca_file: %w; check the path, and that this user may read it", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("mqtt.ca_file: %s contains no certificate in PEM format", c.CAFile)
		}
	}
	if c.CertFile != "" {
		certificate, err := loadKeyPair(c)
		if err != nil {
			return nil, fmt.Errorf("mqtt.cert_file and mqtt.key_file: %w; "+
				"they must be a readable, matching PEM pair without a passphrase", err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return config, nil
}

func loadKeyPair(c Config) (tls.Certificate, error) {
	certificate, certificateErr := textfile.ReadSecret(c.CertFile)
	key, keyErr := textfile.ReadSecret(c.KeyFile)
	if err := cmp.Or(certificateErr, keyErr); err != nil {
		return tls.Certificate{}, err
	}
	return tls.X509KeyPair([]byte(certificate), []byte(key))
}
