package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"boardwatch/camera"
	"boardwatch/daemon"
	"boardwatch/internal/benchmark"
	"boardwatch/internal/demo"
	"boardwatch/vision"
)

const (
	maxBenchHeight      = 4320
	minClubBoards       = 2
	maxClubBoards       = 64
	maxBenchTables      = 2000
	maxBenchViewers     = 999
	maxBenchPlies       = 100
	maxBenchPlyInterval = time.Hour
)

//nolint:lll // A struct tag cannot be wrapped.
type benchCommand struct {
	Recording string `arg:"" optional:"" name:"video|dir" help:"The recording to time. Default: the bundled game."`
	Height    int    `default:"1080" help:"Scale the frames to this height first, untimed; 0 disables scaling."`
	Latency   string `placeholder:"DIR" help:"Instead, play the simulated games under DIR through the daemon in real time, and time each move from the first frame without the hand to a subscriber."`
	Club      string `placeholder:"DIR" help:"Instead, stream the simulated games under DIR to one daemon as 720p cameras, and measure its moves, processor time and memory."`
	Device    bool   `help:"Instead, time whole processes on the recording: a still board, memory, starting, track and read."`
	Boards    int    `default:"10" help:"The number of boards for --club."`
	Broker    string `placeholder:"URL" help:"The broker for --latency or --broadcast. Default: an embedded one."`
	JSON      bool   `name:"json" help:"Print JSON instead of a table."`
	broadcastBenchFlags
	modelFlags
}

//nolint:lll // A struct tag cannot be wrapped.
type broadcastBenchFlags struct {
	Broadcast bool          `help:"Instead, run a broadcast between simulated boards and viewers of its page, and time each move to each viewer."`
	Tables    int           `default:"500" help:"The number of boards for --broadcast."`
	Viewers   int           `default:"200" help:"The number of viewers for --broadcast."`
	Moves     int           `default:"6" help:"The number of plies that each board plays for --broadcast."`
	Pace      time.Duration `default:"10s" help:"The time between a board's plies for --broadcast."`
}

// Validate checks the flags. kong calls it after parsing.
func (b benchCommand) Validate() error {
	switch {
	case b.Height < 0 || b.Height > maxBenchHeight:
		return fmt.Errorf("--height must be from 0 to %d", maxBenchHeight)
	case b.Latency != "" && b.Recording != "":
		return errors.New("--latency cannot be combined with a recording")
	case b.Broker != "" && b.Latency == "" && !b.Broadcast:
		return errors.New("--broker requires --latency or --broadcast")
	case b.Boards < minClubBoards || b.Boards > maxClubBoards:
		return fmt.Errorf("--boards must be from %d to %d", minClubBoards, maxClubBoards)
	}
	return b.modelFlags.Validate()
}

// Run runs the selected benchmark and prints its result.
func (b benchCommand) Run(ctx context.Context, log *slog.Logger) error {
	result, err := b.runBenchmark(ctx, log)
	if err != nil {
		return err
	}
	return printResult(result, b.JSON)
}

func (b benchCommand) runBenchmark(ctx context.Context, log *slog.Logger) (fmt.Stringer, error) {
	executable, err := os.Executable()
	if err != nil {
		return nil, err
	}
	switch {
	case b.Broadcast:
		load, err := b.buildLoad()
		if err != nil {
			return nil, daemon.ConfigError{Err: err}
		}
		return benchmark.MeasureBroadcast(ctx, executable, b.Broker, load, log)
	case b.Club != "":
		return benchmark.MeasureClub(ctx, executable, b.Club, b.Boards, log)
	case b.Latency != "":
		return benchmark.MeasureLatency(ctx, b.overrideVisionConfig(vision.Config{}), b.Broker, b.Latency, log)
	}

	path := b.Recording
	if path == "" {
		dir, err := os.MkdirTemp("", "boardwatch-bench")
		if err != nil {
			return nil, err
		}
		defer func() { _ = os.RemoveAll(dir) }()
		path, err = demo.WriteVideo(dir)
		if err != nil {
			return nil, err
		}
	}
	if b.Device {
		return benchmark.MeasureDevice(ctx, executable, path, log)
	}
	recording, err := camera.OpenRecording(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = recording.Close() }()
	return benchmark.MeasureStages(ctx, b.overrideVisionConfig(vision.Config{}), recording, b.Height, log)
}

// buildLoad validates the flags and returns the load that they describe.
func (f broadcastBenchFlags) buildLoad() (benchmark.BroadcastLoad, error) {
	isTooSmall := min(f.Tables, f.Viewers, f.Moves) < 1 || f.Pace <= 0
	isTooLarge := f.Tables > maxBenchTables || f.Viewers > maxBenchViewers || f.Moves > maxBenchPlies ||
		f.Pace > maxBenchPlyInterval
	if isTooSmall || isTooLarge {
		return benchmark.BroadcastLoad{}, fmt.Errorf(
			"--broadcast takes 1 to %d --tables, 1 to %d --viewers, 1 to %d --moves and a --pace of up to %gh",
			maxBenchTables, maxBenchViewers, maxBenchPlies, maxBenchPlyInterval.Hours())
	}
	return benchmark.BroadcastLoad{
		BoardCount:    f.Tables,
		ViewerCount:   f.Viewers,
		PliesPerBoard: f.Moves,
		PlyInterval:   f.Pace,
	}, nil
}
