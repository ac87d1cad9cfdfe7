package mqtt

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"log/slog"
	"net"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"boardwatch/mqtt/message"
	"boardwatch/mqtt/mqtttest"
)

func TestEndpoint_PasswordSources(t *testing.T) {
	passwordFile := writeTempFile(t, nil)
	require.NoError(t, exec.Command("mosquitto_passwd", "-b", passwordFile, "ann", testPassword).Run())
	for name, configure := range map[string]func(port int) Config{
		"in keys": func(port int) Config {
			return Config{Broker: formatLoopbackURL("mqtt", port), Username: "ann", Password: testPassword}
		},
		"in a file": func(port int) Config {
			file := writeTempFile(t, []byte(testPassword+"\n"))
			return Config{Broker: formatLoopbackURL("mqtt", port), Username: "ann", PasswordFile: file}
		},
		"in a file from Notepad": func(port int) Config {
			file := writeTempFile(t, []byte("\ufeff"+testPassword+"\r\n"))
			return Config{Broker: formatLoopbackURL("mqtt", port), Username: "ann", PasswordFile: file}
		},
		"in the URL": func(port int) Config {
			return Config{Broker: fmt.Sprintf("mqtt://ann:%s@127.0.0.1:%d", testPassword, port)}
		},
	} {
		t.Run(name, func(t *testing.T) {
			broker := mqtttest.StartMosquitto(t, "allow_anonymous false", "password_file "+passwordFile)
			assertRoundTrip(t, configure(broker.Port))
		})
	}
}

func TestEndpoint_WrongPasswordIsReportedAndNotLogged(t *testing.T) {
	broker := mqtttest.StartMosquitto(t, "allow_anonymous false", "password_file "+writeTempFile(t, nil))
	config := Config{Broker: fmt.Sprintf("mqtt://ann:%s@127.0.0.1:%d", testPassword, broker.Port)}
	var log bytes.Buffer
	handler := slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug})
	p, err := StartPublisher(config, testBoard, slog.New(handler))
	require.NoError(t, err)
	problem := waitForProblem(t, p)
	p.Close()
	_, err = Subscribe(config, testBoard, func(string, []byte) {})
	require.Error(t, err)

	assert.Equal(t, message.ProblemBrokerRefused, problem.Code)
	for _, text := range []string{problem.Message, log.String(), err.Error()} {
		assert.Contains(t, text, "user name and password")
		assert.NotContains(t, text, testPassword)
	}
}

func TestEndpoint_TLS(t *testing.T) {
	certificate, key := writeSelfSignedCertificate(t, "broker")
	serveTLS := []string{"certfile " + certificate, "keyfile " + key}
	port := mqtttest.StartMosquitto(t, serveTLS...).Port

	t.Run("trusted", func(t *testing.T) {
		assertRoundTrip(t, Config{Broker: formatLoopbackURL("mqtts", port), CAFile: certificate})
	})
	t.Run("over WebSocket", func(t *testing.T) {
		broker := startWebSocketBroker(t, serveTLS...)
		assertRoundTrip(t, Config{Broker: formatLoopbackURL("wss", broker.Port), CAFile: certificate})
	})
	t.Run("unknown authority", func(t *testing.T) {
		config := Config{Broker: formatLoopbackURL("mqtts", port)}
		assertProblem(t, config, message.ProblemBrokerTLS, "unknown authority")
	})
	t.Run("another host's certificate", func(t *testing.T) {
		config := Config{Broker: fmt.Sprintf("mqtts://localhost:%d", port), CAFile: certificate}
		assertProblem(t, config, message.ProblemBrokerTLS, "localhost")
	})
	t.Run("plain client", func(t *testing.T) {
		config := Config{Broker: formatLoopbackURL("mqtt", port)}
		assertProblem(t, config, message.ProblemBrokerUnreachable, "use mqtts://")
	})
	t.Run("plain broker", func(t *testing.T) {
		config := Config{Broker: formatLoopbackURL("mqtts", mqtttest.StartMosquitto(t).Port)}
		assertProblem(t, config, message.ProblemBrokerTLS, "port uses TLS")
	})
}

func TestEndpoint_ClientCertificate(t *testing.T) {
	brokerCertificate, brokerKey := writeSelfSignedCertificate(t, "broker")
	certificate, key := writeSelfSignedCertificate(t, "board")
	broker := mqtttest.StartMosquitto(t,
		"certfile "+brokerCertificate, "keyfile "+brokerKey, "cafile "+certificate, "require_certificate true")
	config := Config{Broker: formatLoopbackURL("mqtts", broker.Port), CAFile: brokerCertificate}

	assertProblem(t, config, message.ProblemBrokerTLS, "mqtt.cert_file")

	config.CertFile = certificate
	config.KeyFile = key
	assertRoundTrip(t, config)
}

func assertProblem(t *testing.T, config Config, code, text string) {
	t.Helper()
	p := startTestPublisher(t, config)
	defer p.Close()
	problem := waitForProblem(t, p)
	assert.Equal(t, code, problem.Code, problem.Message)
	assert.Contains(t, problem.Message, text)
}

// writeSelfSignedCertificate writes a certificate for 127.0.0.1 that is its own authority.
func writeSelfSignedCertificate(t *testing.T, name string) (certificateFile, keyFile string) {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: name},
		IPAddresses:           []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().Add(time.Hour),
		IsCA:                  true,
		BasicConstraintsValid: true,
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	keyBytes, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	return writeTempFile(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})),
		writeTempFile(t, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyBytes}))
}

func TestExampleACL_AnonymousClientReadsNothing(t *testing.T) {
	t.Parallel()
	aclFile, err := filepath.Abs("../configs/mosquitto.acl")
	require.NoError(t, err)
	passwordFile := writeTempFile(t, nil)
	for _, user := range []string{"club-1", "display"} {
		require.NoError(t, exec.Command("mosquitto_passwd", "-b", passwordFile, user, testPassword).Run())
	}
	broker := mqtttest.StartMosquitto(t, "password_file "+passwordFile, "acl_file "+aclFile)
	anonymous := startRawClient(t, broker.URL, "#")
	display := startRawClient(t, fmt.Sprintf("mqtt://display:%s@127.0.0.1:%d", testPassword, broker.Port), "#")
	p, err := StartPublisher(Config{Broker: broker.URL, Username: "club-1", Password: testPassword}, "club-1", discardLog)
	require.NoError(t, err)
	t.Cleanup(p.Close)

	p.Publish(Message{Topic: "move", Payload: []byte("e2e4")})

	display.requireNext(t, "boardwatch/club-1/availability online", "boardwatch/club-1/move e2e4")
	waitForDelivery(t, p)
	// The acknowledgement follows any message that the broker has sent to this client.
	require.NoError(t, anonymous.conn.publish("barrier", nil, false))
	assert.Empty(t, anonymous.messageQueue)
}
