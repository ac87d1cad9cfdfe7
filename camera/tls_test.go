package camera

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"boardwatch/camera/cameratest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// networkCamera is the part of an HTTP or RTSP test server that the TLS tests use.
type networkCamera struct {
	url          string
	requestCount *atomic.Int32
	redirectURL  *atomic.Pointer[string]
}

// startCameraFunc starts a camera that uses TLS unless tlsConfig is nil.
type startCameraFunc func(tlsConfig *tls.Config) networkCamera

func runForEachProtocol(t *testing.T, test func(t *testing.T, start startCameraFunc)) {
	t.Parallel()
	t.Run("http", func(t *testing.T) {
		test(t, func(tlsConfig *tls.Config) networkCamera {
			camera := startMJPEGCameraWithTLS(t, tlsConfig)
			return networkCamera{url: camera.url, requestCount: &camera.requestCount, redirectURL: &camera.redirectURL}
		})
	})
	t.Run("rtsp", func(t *testing.T) {
		test(t, func(tlsConfig *tls.Config) networkCamera {
			server := cameratest.StartRTSPS(t, tlsConfig, serverFrameInterval, orangeInput...)
			return networkCamera{url: server.URL, requestCount: &server.RequestCount, redirectURL: &server.RedirectURL}
		})
	})
}

// newSelfSignedConfig returns a server configuration with a new certificate for an IP address, and its fingerprint.
func newSelfSignedConfig(t *testing.T, address string) (config *tls.Config, fingerprint string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.ParseIP(address)}}
	encoded, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	config = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{encoded}, PrivateKey: key}}}
	return config, fmt.Sprintf("%x", sha256.Sum256(encoded))
}

// requireOpenError returns the message of the error.
func requireOpenError(t *testing.T, config Config, expected string) string {
	t.Helper()
	log, logged := newRecordingLogger()
	source, err := Open(t.Context(), config, log)
	if err == nil {
		require.NoError(t, source.Close())
	}
	require.ErrorContains(t, err, expected)
	assert.NotContains(t, err.Error()+logged.String(), testPassword)
	return err.Error()
}

func TestTLS_RejectsUntrustedCertificateUntilPinned(t *testing.T) {
	runForEachProtocol(t, func(t *testing.T, start startCameraFunc) {
		tlsConfig, _ := newSelfSignedConfig(t, "127.0.0.1")
		_, otherFingerprint := newSelfSignedConfig(t, "127.0.0.1")
		camera := start(tlsConfig)
		message := requireOpenError(t, Config{Source: camera.url}, "is not trusted")
		requireOpenError(t, Config{Source: camera.url, TLSFingerprint: otherFingerprint}, "does not match")
		assert.Zero(t, camera.requestCount.Load(), "nothing is sent on an unverified connection")

		suggestion := regexp.MustCompile(`camera.tls_fingerprint = "(.*)"`).FindStringSubmatch(message)
		require.NotNil(t, suggestion)
		source := mustOpen(t, Config{Source: camera.url, TLSFingerprint: suggestion[1]})
		assert.Equal(t, testWidth, mustNext(t, source).Width)
	})
}

func TestTLS_VerifiesRedirectTargets(t *testing.T) {
	runForEachProtocol(t, func(t *testing.T, start startCameraFunc) {
		trustedConfig, fingerprint := newSelfSignedConfig(t, "127.0.0.1")
		untrustedConfig, _ := newSelfSignedConfig(t, "127.0.0.1")
		camera := start(trustedConfig)
		config := Config{Source: camera.url, TLSFingerprint: fingerprint}

		untrusted := start(untrustedConfig)
		camera.redirectURL.Store(&untrusted.url)
		requireOpenError(t, config, "is not trusted")

		plaintext := start(nil)
		camera.redirectURL.Store(&plaintext.url)
		requireOpenError(t, config, "redirects to an unencrypted")
		assert.Zero(t, plaintext.requestCount.Load())

		plaintext.redirectURL.Store(&untrusted.url)
		requireOpenError(t, Config{Source: plaintext.url}, "put that URL in camera.source")
		assert.Zero(t, untrusted.requestCount.Load())

		camera.redirectURL.Store(new(start(trustedConfig).url))
		assert.Equal(t, testWidth, mustNext(t, mustOpen(t, config)).Width)
	})
}

func TestTLS_UsesSystemAuthoritiesAndChecksHost(t *testing.T) {
	runForEachProtocol(t, func(t *testing.T, start startCameraFunc) {
		// Go loads the system's authorities once, so each case needs its own process.
		openTrusting := func(certifiedAddress string) (string, error) {
			tlsConfig, _ := newSelfSignedConfig(t, certifiedAddress)
			block := &pem.Block{Type: "CERTIFICATE", Bytes: tlsConfig.Certificates[0].Certificate[0]}
			parent := exec.CommandContext(t.Context(), "/proc/self/exe")
			parent.Env = append(os.Environ(),
				parentEnvironmentKey+"="+start(tlsConfig).url,
				"SSL_CERT_FILE="+writeFile(t, t.TempDir(), "ca.pem", pem.EncodeToMemory(block)),
				"http_proxy=http://"+reserveClosedPort(t), // must not receive the relay's plaintext
				"no_proxy=",
			)
			output, err := parent.CombinedOutput()
			return string(output), err
		}
		output, err := openTrusting("127.0.0.1")
		require.NoError(t, err, output)
		output, err = openTrusting("127.0.0.2")
		require.Error(t, err)
		assert.Contains(t, output, "valid for 127.0.0.2")
	})
}

func TestTLS_FollowsRelativeRedirect(t *testing.T) {
	t.Parallel()
	tlsConfig, fingerprint := newSelfSignedConfig(t, "127.0.0.1")
	url := strings.Replace(startMJPEGCameraWithTLS(t, tlsConfig).url, "/video", "/moved", 1)
	assert.Equal(t, testWidth, mustNext(t, mustOpen(t, Config{Source: url, TLSFingerprint: fingerprint})).Width)
}
