// Command boardwatch watches a chessboard through a camera and publishes its moves over MQTT.
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"boardwatch/camera"
	"boardwatch/daemon"

	"github.com/alecthomas/kong"
)

// The exit statuses. systemd does not restart the service after exitUsage.
const (
	exitFailed = 1
	exitUsage  = 2
)

// defaultGCPercent is low because most of the heap is pixel data, which has no pointers and is cheap to collect.
const defaultGCPercent = 25

// version is set by the linker.
var version = "unknown"

type commandLine struct {
	Run       runCommand       `cmd:"" help:"Watch a board and publish its moves over MQTT."`
	Demo      demoCommand      `cmd:"" help:"Play a bundled rendered game through the daemon, and print its messages."`
	Simulate  simulateCommand  `cmd:"" help:"Run a virtual board, for a robot's controller to play on with no hardware."`
	Doctor    doctorCommand    `cmd:"" help:"Check the configuration, cameras, models, broker and disk."`
	Link      linkCommand      `cmd:"" help:"Print the links to the page, and a QR code for a phone."`
	Broadcast broadcastCommand `cmd:"" help:"Publish a round of many boards as PGN, as a page and on Lichess."`
	Read      readCommand      `cmd:"" help:"Print the placement of the pieces in images."`
	Track     trackCommand     `cmd:"" help:"Print the PGN of a video or a directory of stills."`
	Calibrate calibrateCommand `cmd:"" help:"Locate the board in a robot arm's frame, from points that the arm touches."`
	Eval      evalCommand      `cmd:"" help:"Score labelled games and photos."`
	Bench     benchCommand     `cmd:"" help:"Time each stage, and ResNet-50 at 512×512 as a baseline."`

	Completion completionCommand `cmd:"" help:"Print the command completion script for bash, zsh or fish."`

	Verbose bool             `short:"v" help:"Log debug messages."`
	Version kong.VersionFlag `help:"Print the version."`
}

func main() {
	camera.ServeIfChild()
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(defaultGCPercent)
	}
	os.Exit(runCommandLine())
}

// runCommandLine parses the arguments, runs the selected command, and returns the exit status.
func runCommandLine() int {
	var arguments commandLine
	parser := kong.Must(&arguments,
		kong.Name("boardwatch"),
		kong.Description("Turns a fixed camera and an ordinary chess set into a live electronic board."),
		kong.Vars{"version": version},
		kong.NamedMapper("corners", kong.MapperFunc(decodeCorners)),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
	)
	completeIfRequested(parser)
	command, err := parser.Parse(os.Args[1:])
	if err != nil {
		fmt.Fprintf(os.Stderr, "boardwatch: %v\nSee boardwatch --help.\n", err)
		return exitUsage
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal terminates the process at once
	if arguments.Verbose {
		slog.SetLogLoggerLevel(slog.LevelDebug)
	}
	command.BindTo(ctx, (*context.Context)(nil))
	err = command.Run(slog.Default())
	if err == nil {
		return 0
	}
	fmt.Fprintln(os.Stderr, "boardwatch:", err)
	if errors.As(err, new(daemon.ConfigError)) {
		return exitUsage
	}
	return exitFailed
}
