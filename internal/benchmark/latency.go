package benchmark

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"boardwatch/daemon"
	"boardwatch/game"
	"boardwatch/internal/eval"
	"boardwatch/mqtt"
	"boardwatch/mqtt/message"
	"boardwatch/vision"
)

// LatencyResult is the latency from the first unoccluded frame after a move to a subscriber.
type LatencyResult struct {
	// Moves counts the timed moves.
	Moves int `json:"moves"`
	Percentiles
	// Held, NeverClear and Missed count the moves that are not timed: those that are delayed because they may be half
	// of a compound move, those with no unoccluded frame before the next move, and those that were never received.
	Held       int `json:"held"`
	NeverClear int `json:"never_clear"`
	Missed     int `json:"missed"`
}

// String formats the result as text.
func (r LatencyResult) String() string {
	return fmt.Sprintf("From the first frame without the hand to a subscriber, over %d moves:\n"+
		"median %.0f ms, 99th percentile %.0f ms, worst %.0f ms.\n"+
		"Not timed: %d held back by the contract, %d with no clear frame, %d missed.\n",
		r.Moves, r.MedianMS, r.P99MS, r.MaxMS, r.Held, r.NeverClear, r.Missed)
}

// receivedMove is a move as a subscriber received it.
type receivedMove struct {
	message.Move
	// offset is the time from the recording's first frame to the receipt.
	offset time.Duration
}

// MeasureLatency plays the simulated game in root, or each game under it, through the whole daemon, including the
// journal and the broker. An empty brokerURL selects an embedded broker.
func MeasureLatency(
	ctx context.Context, visionConfig vision.Config, brokerURL, root string, log *slog.Logger,
) (LatencyResult, error) {
	brokerURL, stopBroker, err := resolveBroker(brokerURL)
	if err != nil {
		return LatencyResult{}, err
	}
	defer stopBroker()
	var accumulator latencyAccumulator
	for _, dir := range findGameDirs(root) {
		truth, err := eval.LoadGroundTruth(dir)
		if err != nil {
			return LatencyResult{}, fmt.Errorf("%s: %w", dir, err)
		}
		if len(truth.Played) == 0 {
			continue
		}
		log.Info("playing in real time", "game", dir)
		config := daemon.Config{
			Vision:  visionConfig,
			MQTT:    mqtt.Config{Broker: brokerURL},
			Listen:  daemon.ListenOff,
			Corners: truth.BuildPipelineOptions().Corners,
		}
		config.Camera.Source = filepath.Join(dir, eval.VideoFile)
		if truth.StartFEN != game.StartFEN {
			config.FEN = truth.StartFEN
		}
		received, err := collectMoves(ctx, config)
		if err != nil {
			return LatencyResult{}, err
		}
		accumulator.addGame(truth.Played, truth.Positions[0], received)
	}
	return accumulator.buildResult(root)
}

// findGameDirs returns root if it is a game's directory, and otherwise its subdirectories that are.
func findGameDirs(root string) []string {
	if _, err := os.Stat(filepath.Join(root, eval.GroundTruthFile)); err == nil {
		return []string{root}
	}
	paths, _ := filepath.Glob(filepath.Join(root, "*", eval.GroundTruthFile))
	var dirs []string
	for _, path := range paths {
		dirs = append(dirs, filepath.Dir(path))
	}
	return dirs
}

// latencyAccumulator collects the latencies of several games.
type latencyAccumulator struct {
	result    LatencyResult
	latencies []time.Duration
}

// addGame matches the moves played from position with those received. It records the latency of each move that can be
// timed, and counts the others.
func (a *latencyAccumulator) addGame(played []eval.PlayedMove, position *game.Position, received []receivedMove) {
	const squaresLength = len("e7e8") // The promotion piece is not compared.
	for _, move := range played {
		previous, err := position.UndoPlies(position.Ply() - move.Ply + 1)
		if err != nil {
			return
		}
		position, err = previous.PlayMove(move.UCI)
		if err != nil {
			return
		}
		index := slices.IndexFunc(received, func(candidate receivedMove) bool {
			return candidate.Ply == move.Ply && candidate.UCI[:squaresLength] == position.UCI()[:squaresLength]
		})
		switch {
		case index < 0:
			a.result.Missed++
		case position.MayBePartialMove():
			a.result.Held++
		case move.ClearAtSeconds == nil:
			a.result.NeverClear++
		default:
			clearOffset := time.Duration(*move.ClearAtSeconds * float64(time.Second))
			a.latencies = append(a.latencies, max(received[index].offset-clearOffset, 0))
		}
		received = received[index+1:]
	}
}

func (a *latencyAccumulator) buildResult(root string) (LatencyResult, error) {
	result := a.result
	result.Moves = len(a.latencies)
	if result.Moves == 0 {
		return result, fmt.Errorf("no move under %s could be timed; it must contain games from training.simulate", root)
	}
	result.Percentiles = computePercentiles(a.latencies)
	return result, nil
}

// collectMoves runs the daemon in this process until its recording ends, and returns what a subscriber received.
func collectMoves(ctx context.Context, config daemon.Config) ([]receivedMove, error) {
	if _, err := os.Stat(config.Camera.Source); err != nil {
		return nil, err
	}
	stateDir, err := createStateDir()
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(stateDir) }()
	var firstFrameTime atomic.Pointer[time.Time]
	config.StateDir = stateDir
	config.Board = boardID + "-" + rand.Text()[:8]
	config.OnFirstFrame = func(captureTime time.Time) { firstFrameTime.Store(&captureTime) }

	daemonCtx, stopDaemon := context.WithCancel(ctx)
	defer stopDaemon()
	var received []receivedMove
	client, err := mqtt.Subscribe(config.MQTT, config.Board, func(topic string, payload []byte) {
		now := time.Now()
		switch topic {
		case message.TopicMove:
			var move message.Move
			if json.Unmarshal(payload, &move) == nil {
				received = append(received, receivedMove{Move: move, offset: now.Sub(*firstFrameTime.Load())})
			}
		case message.TopicStatus:
			var status message.Status
			if json.Unmarshal(payload, &status) == nil && hasSourceEnded(status) {
				stopDaemon()
			}
		}
	})
	if err != nil {
		return nil, err
	}
	err = daemon.Run(daemonCtx, config, slog.New(slog.DiscardHandler))
	client.Close()
	return received, cmp.Or(err, ctx.Err())
}

func hasSourceEnded(status message.Status) bool {
	if status.State == message.StateNoCamera {
		return true
	}
	return slices.ContainsFunc(status.Problems, func(problem message.Problem) bool {
		return problem.Code == message.ProblemSourceEnded
	})
}
