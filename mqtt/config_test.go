package mqtt

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLoadEndpoint_AddsDefaultSchemeAndPort(t *testing.T) {
	for address, expected := range map[string]string{
		"hub":                                  "mqtt://hub:1883",
		"hub:1884":                             "mqtt://hub:1884",
		"[::1]":                                "mqtt://[::1]:1883",
		"TCP://hub/":                           "tcp://hub:1883",
		"mqtts://hub":                          "mqtts://hub:8883",
		"ssl://hub":                            "ssl://hub:8883",
		"ws://hub/mqtt":                        "ws://hub:80",
		"wss://hub/mqtt?token=" + testPassword: "wss://hub:443",
		"mqtt://ann:" + testPassword + "@hub:18830": "mqtt://hub:18830",
	} {
		broker, err := loadEndpoint(Config{Broker: address})
		require.NoError(t, err, address)
		assert.Equal(t, expected, broker.String())
	}
}

func TestLoadEndpoint_URLCredentialsOverrideKeys(t *testing.T) {
	broker, err := loadEndpoint(Config{Broker: "mqtt://ann:a%2Fb@hub", Username: "bob", Password: "other"})
	require.NoError(t, err)
	assert.Equal(t, "ann", broker.username)
	assert.Equal(t, "a/b", broker.password)
}

func TestConfig_ValidateNamesErrorWithoutSecrets(t *testing.T) {
	assert.NoError(t, Config{}.Validate())
	for _, test := range []struct {
		config   Config
		expected string
	}{
		{config: Config{Broker: "http://ann:" + testPassword + "@hub"}, expected: "unknown scheme"},
		{config: Config{Broker: "mqtt://"}, expected: "not a valid address"},
		{config: Config{Broker: "::1"}, expected: "not a valid address"},
		{config: Config{Broker: "ann:" + testPassword}, expected: "not a valid address"},
		{config: Config{Broker: "mqtt://ann:" + testPassword + "%@hub"}, expected: "not a valid address"},
		{config: Config{Broker: "ws://" + testPassword + ":12/34@hub"}, expected: "not a valid address"},
		{config: Config{Broker: "hub:70000"}, expected: "port out of range"},
		{config: Config{Broker: "mqtt://hub/chess"}, expected: "text after the host"},
		{config: Config{Broker: "hub", Password: testPassword}, expected: "mqtt.username"},
		{config: Config{Broker: "hub", Username: "ann", Password: testPassword, PasswordFile: "f"}, expected: "keep one"},
		{config: Config{Broker: "mqtts://hub", CertFile: "f"}, expected: "mqtt.key_file"},
		{config: Config{Broker: "hub", CAFile: "f"}, expected: "not encrypted"},
		{config: Config{Username: "ann", Password: testPassword}, expected: "mqtt.broker is empty"},
		{config: Config{EmbeddedAddress: "0.0.0.0:0"}, expected: "loopback"},
	} {
		err := test.config.Validate()
		require.ErrorContains(t, err, test.expected)
		assert.NotContains(t, err.Error(), testPassword)
	}
}

func TestLoadEndpoint_NamesUnusableFile(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing")
	empty := writeTempFile(t, nil)
	for _, test := range []struct {
		config   Config
		expected string
	}{
		{config: Config{Username: "ann", PasswordFile: testPassword}, expected: "mqtt.password_file"},
		{config: Config{Username: "ann", PasswordFile: empty}, expected: "is empty"},
		{config: Config{CAFile: missing}, expected: "mqtt.ca_file"},
		{config: Config{CAFile: empty}, expected: "contains no certificate"},
		{config: Config{CertFile: empty, KeyFile: empty}, expected: "mqtt.cert_file"},
	} {
		test.config.Broker = "mqtts://hub"
		_, err := loadEndpoint(test.config)
		require.ErrorContains(t, err, test.expected)
		assert.NotContains(t, err.Error(), testPassword)
	}
}
