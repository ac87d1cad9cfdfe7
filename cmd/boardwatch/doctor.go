package main

import (
	"cmp"
	"context"
	"errors"
	"log/slog"

	"boardwatch/daemon"
	"boardwatch/daemon/doctor"
)

type doctorCommand struct {
	runFlags
	JSON bool `name:"json" help:"Print the report as one JSON object."`
}

func (doctorCommand) Help() string {
	return "Run it as the daemon's user, with the daemon's flags and the pieces set up. " +
		"It stores nothing, and the daemon may be running. Warnings alone give exit status 0.\n\n" +
		"Example: boardwatch doctor --source /dev/video0 --broker mqtt://localhost"
}

func (d doctorCommand) Run(ctx context.Context, log *slog.Logger) error {
	report, err := d.runChecks(ctx, log)
	if err != nil {
		return errors.New("interrupted before the checks finished")
	}
	var checkErr error
	switch {
	case report.HasConfigError():
		checkErr = daemon.ConfigError{Err: errors.New("the configuration is invalid; see the report")}
	case !report.OK:
		checkErr = errors.New("a check failed; the report has the next step")
	}
	return cmp.Or(printResult(report, d.JSON), checkErr)
}

// runChecks returns the report. A configuration that does not load is a finding, not an error.
func (d doctorCommand) runChecks(ctx context.Context, log *slog.Logger) (doctor.Report, error) {
	config, err := d.loadConfig()
	if err != nil {
		return doctor.NewConfigErrorReport(err), nil
	}
	return doctor.Run(ctx, config, d.Config, log)
}
