package web

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"boardwatch/internal/textfile"

	"github.com/google/renameio/v2"
)

const (
	generatedTokenFileName = "page.token"
	tokenRequirement       = "must be 12 to 256 ASCII characters with no spaces"
)

var tokenPattern = regexp.MustCompile(`^[!-~]{12,256}$`)

func (c Config) hasToken() bool { return c.Token != "" || c.TokenFile != "" }

// loadToken returns the configured token, or else the generated one in stateDir.
func (c Config) loadToken(stateDir string) (string, error) {
	if c.Token != "" {
		return c.Token, nil
	}
	// Errors name the key and not its value, in case the token itself was given as web.token_file.
	path := c.TokenFile
	sourceName := "web.token_file"
	if path == "" {
		path = filepath.Join(stateDir, generatedTokenFileName)
		sourceName = path
	}
	text, err := textfile.ReadSecret(path)
	if err != nil {
		return "", fmt.Errorf("cannot read the page's token from %s: %w", sourceName, err)
	}
	token := strings.TrimSpace(text)
	if !tokenPattern.MatchString(token) {
		return "", fmt.Errorf("the token in %s %s", sourceName, tokenRequirement)
	}
	return token, nil
}

// loadOrGenerateToken returns the token in stateDir, and first generates it if there is none. Persisting it keeps the
// operator's link valid across restarts.
func loadOrGenerateToken(stateDir string) (string, error) {
	if stateDir == "" {
		return "", errors.New("there is no state directory in which to store a token")
	}
	token, err := Config{}.loadToken(stateDir)
	if !errors.Is(err, fs.ErrNotExist) {
		return token, err
	}
	if err := os.MkdirAll(stateDir, 0o750); err != nil {
		return "", err
	}
	token = rand.Text()
	path := filepath.Join(stateDir, generatedTokenFileName)
	if err := renameio.WriteFile(path, []byte(token+"\n"), 0o600); err != nil {
		return "", err
	}
	return token, nil
}
