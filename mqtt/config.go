// Package mqtt connects boards to an MQTT broker. Publisher delivers a board's messages in order and across outages,
// and receives its commands. Client and MultiBoardSubscriber subscribe to boards from outside, and Broker is the
// embedded broker. Package message defines the topics and payloads.
package mqtt

import (
	"errors"
	"fmt"
)

// Config is the [mqtt] table of the configuration file.
type Config struct {
	// Broker is a URL or a bare host[:port]. Empty selects the embedded broker.
	// It may contain a password, so it must not be logged.
	Broker string `toml:"broker"`
	// EmbeddedAddress is where the embedded broker listens; empty means DefaultAddress.
	EmbeddedAddress string `toml:"embedded_address"`

	Username     string `toml:"username"`
	Password     string `toml:"password"`
	PasswordFile string `toml:"password_file"`

	CAFile   string `toml:"ca_file"`
	CertFile string `toml:"cert_file"`
	KeyFile  string `toml:"key_file"`

	// InstanceID identifies a Publisher's device across restarts, so that it need not wait for its own stale claim on
	// the board id. It is not a configuration key: see DeriveInstanceID. Empty means a new device on every start.
	InstanceID string `toml:"-"`
}

// Validate returns the first error in c. It reads no files, and its errors contain no secrets.
func (c Config) Validate() error {
	if c.EmbeddedAddress != "" {
		if _, err := parseLoopbackAddress(c.EmbeddedAddress); err != nil {
			return err
		}
	}
	if c.Broker == "" {
		if c.Username != "" || c.hasPassword() || c.hasTLSFiles() {
			return errors.New("mqtt.broker is empty, and the embedded broker takes no credentials or certificates: " +
				"set mqtt.broker, or remove them")
		}
		return nil
	}

	broker, err := parseBrokerURL(c.Broker)
	if err != nil {
		return err
	}
	_, passwordInURL := broker.User.Password()
	switch {
	case c.Password != "" && c.PasswordFile != "":
		return errors.New("mqtt.password and mqtt.password_file are both set: keep one")
	case (c.hasPassword() || passwordInURL) && c.Username == "" && broker.User.Username() == "":
		return errors.New("MQTT sends a password only with a user name: set mqtt.username")
	case (c.CertFile == "") != (c.KeyFile == ""):
		return errors.New("a client certificate needs both mqtt.cert_file and mqtt.key_file: set the other")
	case c.hasTLSFiles() && !schemes[broker.Scheme].tls:
		return fmt.Errorf("certificates are configured, but %s:// is not encrypted: "+
			"start mqtt.broker with mqtts:// or wss://", broker.Scheme)
	}
	return nil
}

func (c Config) hasPassword() bool { return c.Password != "" || c.PasswordFile != "" }

func (c Config) hasTLSFiles() bool { return c.CAFile != "" || c.CertFile != "" || c.KeyFile != "" }
