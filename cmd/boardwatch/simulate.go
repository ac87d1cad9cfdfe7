package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"

	"boardwatch/camera"
	"boardwatch/daemon"
	"boardwatch/internal/simulator"
	"boardwatch/robot/pins"
)

const defaultVirtualBoardID = "robot"

//nolint:lll // a struct tag cannot be wrapped
type simulateCommand struct {
	Config        string  `placeholder:"FILE" help:"A TOML configuration of one board. Its camera, corners, GPIO lines and state directory are not used."`
	Board         string  `placeholder:"ID" help:"The board's id in topics. Default: robot."`
	Broker        string  `placeholder:"URL" help:"Such as mqtt://host:1883. By default, an embedded broker listens."`
	BrokerAddress string  `placeholder:"ADDR" help:"Where the embedded broker listens. Default: 127.0.0.1:1883."`
	Listen        string  `placeholder:"ADDR" help:"Serve the page here, or nowhere for off. Default: 127.0.0.1:8080, or a free port if that is taken."`
	FEN           string  `name:"fen" help:"The position to set up, if not the standard one."`
	Uncalibrated  bool    `help:"Start with no calibration of the arm, to practise boardwatch calibrate."`
	MissRate      float64 `placeholder:"P" help:"The probability, from 0 to 1, that a grip misses its piece."`
	DropRate      float64 `placeholder:"P" help:"The probability, from 0 to 1, that a piece is dropped on another square."`
	Seed          uint64  `placeholder:"N" help:"The seed of the random faults."`
}

// Help implements kong.HelpProvider.
func (simulateCommand) Help() string {
	return "It needs no camera or model, and stores nothing. The topics and the page are those of a real board. " +
		"A controller moves the pieces with the simulate command, and a person moves them on the operator's page.\n\n" +
		"Example: boardwatch simulate --miss-rate 0.1"
}

// Run runs the daemon on a virtual board until ctx ends.
func (s simulateCommand) Run(ctx context.Context, log *slog.Logger) error {
	config, err := s.loadConfig()
	if err != nil {
		return err
	}
	// The pieces are not persisted, so a stored game would not match them; and a real board's state must stay intact.
	config.StateDir, err = os.MkdirTemp("", "boardwatch-simulate")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(config.StateDir) }()
	if _, err := config.ResolveBoardConfigs(); err != nil {
		return daemon.ConfigError{Err: err}
	}
	config.Virtual, err = simulator.NewBoard(simulator.Options{
		Robot:        config.Robot,
		Start:        config.StartPosition(),
		Uncalibrated: s.Uncalibrated,
		MissRate:     s.MissRate,
		DropRate:     s.DropRate,
		Seed:         s.Seed,
	})
	if err != nil {
		return daemon.ConfigError{Err: err}
	}
	config.OnServing = func(siteURL string) {
		fmt.Printf("Move the pieces at %s/operator?board=%s\n", siteURL, url.QueryEscape(config.Board))
	}
	return daemon.Run(ctx, config, log)
}

// loadConfig reads the configuration file, if there is one, removes its hardware, and overrides it with the flags.
func (s simulateCommand) loadConfig() (daemon.Config, error) {
	config, err := runFlags{Config: s.Config, Broker: s.Broker, FEN: s.FEN}.loadConfig()
	if err != nil {
		return config, err
	}
	if len(config.Boards) > 0 {
		return config, daemon.ConfigError{Err: errors.New("simulate runs one board; remove [[boards]] from " + s.Config)}
	}
	// A real robot must not receive a virtual board's lease through its GPIO lines.
	config.GPIO = pins.Config{}
	config.Camera = camera.Config{}
	config.Corners = nil
	config.ClipsMB = new(0)
	config.Board = cmp.Or(s.Board, config.Board, defaultVirtualBoardID)
	config.Listen = cmp.Or(s.Listen, config.Listen)
	config.MQTT.EmbeddedAddress = cmp.Or(s.BrokerAddress, config.MQTT.EmbeddedAddress)
	return config, nil
}
