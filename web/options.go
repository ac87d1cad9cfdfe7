package web

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"
)

// DefaultAddress is the listen address if none is configured.
const DefaultAddress = "127.0.0.1:8080"

// MaxDelaySeconds is the longest spectator delay.
const MaxDelaySeconds = 3600

// Config is the [web] table of the configuration file.
type Config struct {
	// Token is the operator's token. With neither Token nor TokenFile, one is generated.
	Token string `toml:"token"`
	// TokenFile is the path of a file that holds the token.
	TokenFile string `toml:"token_file"`
	// DelaySeconds is the minimum spectator delay.
	DelaySeconds int `toml:"delay_seconds"`
}

// Validate checks the settings. Its errors never quote the token.
func (c Config) Validate() error {
	switch {
	case c.DelaySeconds < 0 || c.DelaySeconds > MaxDelaySeconds:
		return fmt.Errorf("web.delay_seconds must be from 0 to %d", MaxDelaySeconds)
	case c.Token != "" && c.TokenFile != "":
		return errors.New("web.token and web.token_file are both set; keep one")
	case c.Token != "" && !tokenPattern.MatchString(c.Token):
		return errors.New("web.token " + tokenRequirement)
	}
	return nil
}

// Delay returns DelaySeconds as a duration.
func (c Config) Delay() time.Duration { return time.Duration(c.DelaySeconds) * time.Second }

// Options configure a Site.
type Options struct {
	// Listen is the address to bind. Empty means DefaultAddress, or a free loopback port if that is in use.
	Listen string
	Config
	// StateDir is the directory in which a generated token is stored.
	StateDir string
	// Title is the heading of the pages. The default is "boardwatch".
	Title string
	// Boards are the ids that are shown from the start, in this order. Other boards follow in natural order once
	// they are published.
	Boards []string
	// Controller, if not nil, serves the operator's commands, camera frames and past games.
	Controller BoardController
	// GetLiveness, if not nil, adds to a board's part of /healthz. It must not block on the board.
	GetLiveness func(board string) Liveness
	// Metrics, if not nil, is served to the operator at /metrics.
	Metrics http.Handler
	// GetRoundPGN, if not nil, is served to everyone at /round.pgn. The caller must apply the spectator delay to it.
	GetRoundPGN func() []byte
	// Log defaults to slog.Default().
	Log *slog.Logger
}
