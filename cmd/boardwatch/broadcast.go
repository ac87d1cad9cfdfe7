package main

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"math"
	"os"
	"strings"
	"time"

	"boardwatch/broadcast"
	"boardwatch/broadcast/lichess"
	"boardwatch/daemon"
	"boardwatch/internal/textfile"
	"boardwatch/web"
)

const (
	maxBroadcastDelay = web.MaxDelaySeconds * time.Second
	sinceLayout       = "2006-01-02 15:04"
	hoursPerDay       = 24
)

//nolint:lll // A struct tag cannot be wrapped.
type broadcastCommand struct {
	Broker string `placeholder:"URL" help:"The broker that the boards publish to, such as mqtt://localhost."`
	Config string `placeholder:"FILE" help:"A daemon's configuration, for its [mqtt] and [web] tables and its state_dir."`

	Event string `placeholder:"NAME" help:"Default: the one in the pairings."`
	Round string `placeholder:"N" help:"Also chooses among the rounds in the pairings."`
	PGN   string `name:"pgn" placeholder:"FILE" help:"The round's PGN file. Default: round-N.pgn."`
	Since string `placeholder:"TIME" help:"When the round began or begins, as 19:30 or '2027-01-02 19:30'. Default: when it was first broadcast."`

	Pairings         string            `placeholder:"FILE" help:"PGN, CSV, XLSX, TRF or a Vega list. It is read again whenever it is saved."`
	PairingsEncoding string            `placeholder:"NAME" help:"Such as windows-1252, if the file is not Unicode."`
	Boards           []string          `placeholder:"ID" help:"Follow only these. Patterns such as 'club-*' work."`
	Table            map[string]string `mapsep:"," placeholder:"ID=N" help:"A board's table. Default: the number that ends its id."`

	Lichess          string `placeholder:"ROUND" help:"Push to this round of a Lichess broadcast: its address or id. The token comes from LICHESS_TOKEN."`
	LichessTokenFile string `placeholder:"FILE" help:"Holds the token, in place of LICHESS_TOKEN."`
	LichessServer    string `placeholder:"URL" default:"https://lichess.org" help:"A server in place of lichess.org."`

	Delay    *time.Duration `placeholder:"15m" help:"Delay the page, the PGN, Lichess and the boards' own spectator pages by up to an hour."`
	Listen   string         `placeholder:"ADDR" help:"Serve the page here, or nowhere for off. Default: 127.0.0.1:8080, or a free port if that is taken."`
	StateDir string         `placeholder:"DIR" help:"Where the round's state is stored for a restart. Default: ~/.local/state/boardwatch."`
}

// Help returns the detailed help text.
func (broadcastCommand) Help() string {
	return "Run one for each round. After a stop, the same command resumes the round.\n\n" +
		"Example: boardwatch broadcast --broker mqtt://localhost --pairings pairings.csv --round 3 --listen 0.0.0.0:8090"
}

// Run broadcasts the round until ctx is cancelled.
func (c broadcastCommand) Run(ctx context.Context, log *slog.Logger) error {
	config, err := c.buildConfig()
	if err != nil {
		return daemon.ConfigError{Err: err}
	}
	running, err := broadcast.Start(config, log)
	if err != nil {
		return daemon.ConfigError{Err: err}
	}
	if url := running.URL(); url != "" {
		log.Info("serving the round", "page", url+"/", "operator", url+"/operator", "pgn", url+"/round.pgn")
	}
	<-ctx.Done()
	return running.Close()
}

func (c broadcastCommand) buildConfig() (broadcast.Config, error) {
	daemonConfig, err := c.loadDaemonConfig()
	if err != nil {
		return broadcast.Config{}, err
	}
	since, err := parseSince(c.Since, time.Now())
	if err != nil {
		return broadcast.Config{}, err
	}
	lichessConfig, err := c.buildLichessConfig()
	if err != nil {
		return broadcast.Config{}, err
	}
	return broadcast.Config{
		MQTT:             daemonConfig.MQTT,
		StateDir:         daemonConfig.StateDir,
		Listen:           c.Listen,
		DisablePage:      c.Listen == daemon.ListenOff,
		Web:              daemonConfig.Web,
		PGN:              c.PGN,
		Event:            c.Event,
		Round:            c.Round,
		Since:            since,
		Pairings:         c.Pairings,
		PairingsEncoding: c.PairingsEncoding,
		Boards:           c.Boards,
		Tables:           c.Table,
		Lichess:          lichessConfig,
	}, nil
}

// loadDaemonConfig reads --config, if it is given, and applies the flags that override its values.
func (c broadcastCommand) loadDaemonConfig() (daemon.Config, error) {
	var config daemon.Config
	if c.Config != "" {
		var err error
		config, err = daemon.LoadConfig(c.Config)
		if err != nil {
			return config, err
		}
	}
	config.StateDir = cmp.Or(c.StateDir, config.StateDir)
	config.MQTT.Broker = cmp.Or(c.Broker, config.MQTT.Broker)
	if err := config.ResolveStateDir(); err != nil {
		return config, err
	}
	if c.Delay != nil {
		if *c.Delay < 0 || *c.Delay > maxBroadcastDelay {
			return config, fmt.Errorf("--delay must be from 0s to 1h, not %s", c.Delay)
		}
		config.Web.DelaySeconds = int(math.Ceil(c.Delay.Seconds()))
	}
	return config, nil
}

// buildLichessConfig returns nil if --lichess is not given.
func (c broadcastCommand) buildLichessConfig() (*lichess.Config, error) {
	if c.Lichess == "" {
		return nil, nil
	}
	token := os.Getenv("LICHESS_TOKEN")
	if c.LichessTokenFile != "" {
		var err error
		token, err = textfile.ReadSecret(textfile.ResolveCredentialPath(c.LichessTokenFile))
		if err != nil {
			return nil, fmt.Errorf("cannot read --lichess-token-file: %w", err)
		}
	}
	return &lichess.Config{Server: c.LichessServer, Round: c.Lichess, Token: strings.TrimSpace(token)}, nil
}

// parseSince returns the zero time for empty text. A time of day without a date resolves to its occurrence nearest to
// now, so that it remains correct after midnight.
func parseSince(text string, now time.Time) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if since, err := time.ParseInLocation(sinceLayout, text, now.Location()); err == nil {
		return since, nil
	}
	today, err := time.ParseInLocation(sinceLayout, now.Format(time.DateOnly)+" "+text, now.Location())
	if err != nil {
		return time.Time{}, fmt.Errorf("--since %q is not a time such as 19:30 or '2027-01-02 19:30'", text)
	}
	return today.AddDate(0, 0, int(math.Round(now.Sub(today).Hours()/hoursPerDay))), nil
}
