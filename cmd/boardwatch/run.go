package main

import (
	"cmp"
	"context"
	"log/slog"
	"os"

	"boardwatch/daemon"
	"boardwatch/internal/demo"
)

// boardFlags are the flags that run and demo share.
//
//nolint:lll // a struct tag cannot be wrapped
type boardFlags struct {
	Board    string `placeholder:"ID" help:"The board's id in topics. Default: the host name, or demo for the demo."`
	Listen   string `placeholder:"ADDR" help:"Serve the page here, or nowhere for off. Default: 127.0.0.1:8080, or a free port if that is taken."`
	StateDir string `placeholder:"DIR" help:"Where calibration and games are stored. Default: ~/.local/state/boardwatch, or a temporary directory for the demo."`
	modelFlags
}

// applyTo returns config with the flags that were given in place of its values.
func (f boardFlags) applyTo(config daemon.Config) daemon.Config {
	config.Board = cmp.Or(f.Board, config.Board)
	config.Listen = cmp.Or(f.Listen, config.Listen)
	config.StateDir = cmp.Or(f.StateDir, config.StateDir)
	config.Vision = f.overrideVisionConfig(config.Vision)
	return config
}

// runFlags are the daemon's flags, which doctor shares.
//
//nolint:lll // a struct tag cannot be wrapped
type runFlags struct {
	Config string   `placeholder:"FILE" help:"A TOML configuration; see configs/. Flags override it."`
	Source []string `sep:"none" placeholder:"SRC" help:"/dev/video0 (the default), csi:0, an rtsp:// or http:// URL, a GStreamer pipeline, a video file or a directory of stills. Repeat it for several boards, whose ids then end in -1, -2 and so on."`
	Broker string   `placeholder:"URL" help:"Such as mqtt://host:1883. By default, an embedded broker listens on 127.0.0.1:1883."`
	FEN    string   `name:"fen" help:"The first game's position, if not the standard one."`
	cornersFlag
	boardFlags
}

type runCommand struct{ runFlags }

// Help implements kong.HelpProvider.
func (runCommand) Help() string {
	return "Set the pieces up and play: the board is located and a game starts automatically. " +
		"A recording plays once, in real time, and the daemon keeps running.\n\n" +
		"Example: boardwatch run --source /dev/video0 --broker mqtt://localhost --board club-1"
}

// Run runs the daemon until ctx ends.
func (r runCommand) Run(ctx context.Context, log *slog.Logger) error {
	config, err := r.loadConfig()
	if err != nil {
		return err
	}
	return daemon.Run(ctx, config, log)
}

// loadConfig reads the configuration file, if there is one, and overrides it with the flags.
func (r runFlags) loadConfig() (daemon.Config, error) {
	var config daemon.Config
	if r.Config != "" {
		var err error
		config, err = daemon.LoadConfig(r.Config)
		if err != nil {
			return config, err
		}
	}
	config = r.applyTo(config)
	config.MQTT.Broker = cmp.Or(r.Broker, config.MQTT.Broker)
	config.Corners = cmp.Or(r.Corners, config.Corners)
	config.FEN = cmp.Or(r.FEN, config.FEN)
	for i := range config.Boards {
		config.Boards[i].FEN = cmp.Or(r.FEN, config.Boards[i].FEN)
	}
	if len(r.Source) > 0 {
		config.Boards = nil
		config.Camera.SourceFile = ""
	}
	for _, source := range r.Source {
		config.Camera.Source = source
		if len(r.Source) > 1 {
			board := daemon.BoardConfig{FEN: config.FEN, Camera: config.Camera, Robot: config.Robot}
			config.Boards = append(config.Boards, board)
		}
	}
	return config, nil
}

//nolint:lll // a struct tag cannot be wrapped
type demoCommand struct {
	BrokerAddress string `placeholder:"ADDR" help:"Where the embedded broker listens. Default: 127.0.0.1:1883, or a free port if that is taken."`
	boardFlags
}

// Run plays the demo once.
func (d demoCommand) Run(ctx context.Context, log *slog.Logger) error {
	config := d.applyTo(daemon.Config{Board: "demo"})
	config.MQTT.EmbeddedAddress = d.BrokerAddress
	// At the default level the log would print every move a second time.
	if !log.Enabled(ctx, slog.LevelDebug) {
		log = slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError}))
	}
	return demo.Run(ctx, config, os.Stdout, log)
}
