package main

import (
	"cmp"
	"context"
	"os"

	"boardwatch/daemon"
	"boardwatch/mqtt"
	"boardwatch/robot/armcal"
)

//nolint:lll // a struct tag cannot be wrapped
type calibrateCommand struct {
	Config string `placeholder:"FILE" help:"The daemon's configuration, for its broker and board."`
	Broker string `placeholder:"URL" help:"Such as mqtt://host:1883. Left out, the daemon's embedded broker."`
	Board  string `placeholder:"ID" help:"The board's id. Default: the host name."`
	Up     string `placeholder:"AXIS" help:"The arm's axis that points away from the board, such as --up=-z, unless its frame is right-handed with z up."`
	Forget bool   `help:"Remove the calibration."`
	JSON   bool   `name:"json" help:"Print the daemon's reply."`
}

func (calibrateCommand) Help() string {
	return "Needs the daemon running, with the pieces set up. " +
		"Move the arm's tip to each point that is prompted for, and type the arm's x, y and z in millimetres. " +
		"For a gantry, centre the magnet under the point and type only x and y. " +
		"To touch another point, begin the line with a square, for its centre, " +
		"or with a corner, as in \"a1 corner\". " +
		"An empty line skips a point. A file of such lines can be piped in.\n\n" +
		"Example: boardwatch calibrate --config /etc/boardwatch/config.toml"
}

func (c calibrateCommand) Run(ctx context.Context) error {
	config, err := c.loadConfig()
	if err != nil {
		return err
	}
	stdinInfo, err := os.Stdin.Stat()
	if err != nil {
		return err
	}
	session := armcal.Session{
		Broker:      config.MQTT,
		BoardID:     config.Board,
		UpAxis:      c.Up,
		Input:       os.Stdin,
		Prompts:     os.Stderr,
		Interactive: stdinInfo.Mode()&os.ModeCharDevice != 0,
	}
	runOperation := session.Calibrate
	if c.Forget {
		runOperation = session.RemoveCalibration
	}
	result, err := runOperation(ctx)
	if err != nil {
		return err
	}
	return printResult(result, c.JSON)
}

// loadConfig resolves the broker and the board id from the flags, then the configuration file, then the defaults.
func (c calibrateCommand) loadConfig() (config daemon.Config, err error) {
	if c.Config != "" {
		config, err = daemon.LoadConfig(c.Config)
		if err != nil {
			return config, err
		}
	}
	config.MQTT.Broker = cmp.Or(c.Broker, config.MQTT.Broker, config.MQTT.EmbeddedAddress, mqtt.DefaultAddress)
	config.Board = cmp.Or(c.Board, config.Board)
	if err := cmp.Or(config.ResolveBoardID(), config.MQTT.Validate()); err != nil {
		return config, daemon.ConfigError{Err: err}
	}
	return config, nil
}
