package camera

import (
	"bytes"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
)

// insecureConnectionError reports a connection that was refused before anything was sent on it.
type insecureConnectionError string

func (e insecureConnectionError) Error() string {
	return string(e)
}

// parseFingerprint decodes camera.tls_fingerprint, with or without colons. It returns nil for an empty string.
func parseFingerprint(text string) ([]byte, error) {
	if text == "" {
		return nil, nil
	}
	fingerprint, err := hex.DecodeString(strings.ReplaceAll(strings.TrimSpace(text), ":", ""))
	if err != nil || len(fingerprint) != sha256.Size {
		return nil, errors.New("camera.tls_fingerprint is not a SHA-256 fingerprint; " +
			"use 64 hexadecimal digits, with or without colons")
	}
	return fingerprint, nil
}

// formatFingerprint uses the format of openssl x509 -fingerprint.
func formatFingerprint(fingerprint []byte) string {
	return strings.ReplaceAll(fmt.Sprintf("% X", fingerprint), " ", ":")
}

// certificatePolicy decides which certificates to trust for one host.
type certificatePolicy struct {
	host string
	// fingerprint is the SHA-256 digest of a certificate that is trusted whatever its issuer, names and dates.
	fingerprint []byte
	// requireFingerprint rejects every other certificate, even one from a trusted authority.
	requireFingerprint bool
}

func (p certificatePolicy) newTLSConfig() *tls.Config {
	// Many cameras offer only RSA key exchange, which Go does not enable by default.
	cipherSuites := []uint16{tls.TLS_RSA_WITH_AES_128_GCM_SHA256, tls.TLS_RSA_WITH_AES_256_GCM_SHA384}
	for _, suite := range tls.CipherSuites() {
		cipherSuites = append(cipherSuites, suite.ID)
	}
	return &tls.Config{
		ServerName:   p.host,
		CipherSuites: cipherSuites,
		// verifyConnection replaces the default verification, which cannot accept a fingerprint.
		InsecureSkipVerify: true,
		VerifyConnection:   p.verifyConnection,
	}
}

func (p certificatePolicy) verifyConnection(state tls.ConnectionState) error {
	leaf := state.PeerCertificates[0] // never empty on the client side
	fingerprint := sha256.Sum256(leaf.Raw)
	if bytes.Equal(fingerprint[:], p.fingerprint) {
		return nil
	}
	reason := "it does not match camera.tls_fingerprint"
	if !p.requireFingerprint {
		options := x509.VerifyOptions{DNSName: p.host, Intermediates: x509.NewCertPool()}
		for _, certificate := range state.PeerCertificates[1:] {
			options.Intermediates.AddCert(certificate)
		}
		_, err := leaf.Verify(options)
		if err == nil {
			return nil
		}
		reason = err.Error()
	}
	return insecureConnectionError(fmt.Sprintf("the TLS certificate of %s is not trusted (%s); "+
		"if this SHA-256 fingerprint is the camera's, set camera.tls_fingerprint = %q",
		p.host, reason, formatFingerprint(fingerprint[:])))
}
