// Package lichess pushes games to a round of a Lichess broadcast.
package lichess

import (
	"errors"
	"net"
	"net/url"
	"regexp"
	"strings"
)

var (
	roundIDPattern  = regexp.MustCompile(`^[A-Za-z0-9]{8}$`)
	roundURLPattern = regexp.MustCompile(`/broadcast/(?:round|[^/]+/[^/]+)/([A-Za-z0-9]{8})(?:$|[/?#.])`)
	tokenPattern    = regexp.MustCompile(`^[!-~]{1,512}$`)
)

// Config identifies the round to push to. It holds a secret, so it must not be logged.
type Config struct {
	// Server is the base URL. It has no default in this package, so that no test can reach the real server.
	Server string
	// Round is the round's id, or any URL of the round or of one of its games.
	Round string
	// Token is an API token with the study:write scope.
	Token string
}

// buildPushURL validates c and returns the URL of the push endpoint. Its errors quote no value, because the token may
// have been pasted into any field.
func (c Config) buildPushURL() (string, error) {
	roundID := strings.TrimSpace(c.Round)
	if match := roundURLPattern.FindStringSubmatch(roundID); match != nil {
		roundID = match[1]
	}
	server, err := url.Parse(c.Server)
	switch {
	case !roundIDPattern.MatchString(roundID):
		return "", errors.New("--lichess needs a round, not a whole tournament: open the round and paste its address, " +
			"such as https://lichess.org/broadcast/club-night/round-1/AbCd1234, or give the last eight characters")
	case c.Token == "":
		return "", errors.New("pushing to Lichess needs a token with the study:write scope, " +
			"from https://lichess.org/account/oauth/token; " +
			"put it in LICHESS_TOKEN, or in a file named by --lichess-token-file")
	case !tokenPattern.MatchString(c.Token):
		return "", errors.New("the Lichess token contains spaces or invalid characters; copy it again, with no other text")
	case err != nil || server.Host == "" || !isSecureTransport(server):
		return "", errors.New("--lichess-server must start with https://, or be http:// on a loopback address")
	}
	return server.JoinPath("api/broadcast/round", roundID, "push").String(), nil
}

// isSecureTransport reports whether a token sent to server is protected from other hosts on the network.
func isSecureTransport(server *url.URL) bool {
	return server.Scheme == "https" || (server.Scheme == "http" && net.ParseIP(server.Hostname()).IsLoopback())
}
