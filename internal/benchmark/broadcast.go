package benchmark

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"

	"boardwatch/mqtt"

	"github.com/prometheus/procfs"
)

// BroadcastLoad is the size of a simulated tournament.
type BroadcastLoad struct {
	BoardCount  int
	ViewerCount int
	// Each board plays PliesPerBoard plies, one every PlyInterval.
	PliesPerBoard int
	PlyInterval   time.Duration
}

// BroadcastResult is the latency from a move entering its board's queue to each viewer of the page.
type BroadcastResult struct {
	Boards  int `json:"boards"`
	Viewers int `json:"viewers"`
	Moves   int `json:"moves"`
	// Delivered and WithinOneSecond count deliveries, out of Moves × Viewers.
	Delivered       int `json:"delivered"`
	WithinOneSecond int `json:"within_a_second"`
	Percentiles
	// CompleteGames counts the games whose last move is in the PGN file.
	CompleteGames int `json:"complete_games"`
	// Cores and PeakMB (peak resident memory) cover the broadcast process alone, over its lifetime.
	Cores  float64 `json:"cores"`
	PeakMB float64 `json:"peak_mb"`
}

// String formats the result as text.
func (r BroadcastResult) String() string {
	toPercent := func(count int) float64 { return 100 * float64(count) / float64(r.Moves*r.Viewers) }
	return fmt.Sprintf("%d moves on %d boards, each to %d viewers: %.3f%% delivered, %.3f%% within a second.\n"+
		"From a board's queue to a viewer: median %.0f ms, 99th percentile %.0f ms, worst %.0f ms.\n"+
		"The PGN file has %d games to their last move. The broadcast used %.2f cores and at most %.0f MB.\n",
		r.Moves, r.Boards, r.Viewers, toPercent(r.Delivered), toPercent(r.WithinOneSecond),
		r.MedianMS, r.P99MS, r.MaxMS, r.CompleteGames, r.Cores, r.PeakMB)
}

// MeasureBroadcast runs program's broadcast command in a child process, and simulates its boards and viewers in this
// one. An empty brokerURL selects an embedded broker.
func MeasureBroadcast(
	ctx context.Context, program, brokerURL string, load BroadcastLoad, log *slog.Logger,
) (BroadcastResult, error) {
	brokerURL, stopBroker, err := resolveBroker(brokerURL)
	if err != nil {
		return BroadcastResult{}, err
	}
	defer stopBroker()
	stateDir, err := createStateDir()
	if err != nil {
		return BroadcastResult{}, err
	}
	defer func() { _ = os.RemoveAll(stateDir) }()
	idPrefix := boardID + "-" + rand.Text()[:6] + "-"
	process, err := startBroadcast(program, brokerURL, stateDir, idPrefix, load.BoardCount)
	if err != nil {
		return BroadcastResult{}, err
	}
	defer process.stop()
	boards, err := connectBoards(mqtt.Config{Broker: brokerURL}, idPrefix, load)
	if err != nil {
		return BroadcastResult{}, err
	}
	defer boards.close(log)
	viewers, err := connectViewers(ctx, process.pageURL, boards, load)
	if err != nil {
		return BroadcastResult{}, err
	}
	duration := time.Duration(load.PliesPerBoard) * load.PlyInterval
	log.Info("playing", "boards", load.BoardCount, "viewers", load.ViewerCount, "duration", duration)
	boards.playMoves(ctx, load)
	latencies := viewers.stopAndCollectLatencies()
	process.stop()

	roundPGN, err := os.ReadFile(filepath.Join(stateDir, "round.pgn"))
	result := BroadcastResult{
		Boards:        load.BoardCount,
		Viewers:       load.ViewerCount,
		Moves:         load.BoardCount * load.PliesPerBoard,
		Delivered:     len(latencies),
		Percentiles:   computePercentiles(latencies),
		CompleteGames: boards.countCompleteGames(string(roundPGN)),
		Cores:         process.cores,
		PeakMB:        process.peakMB,
	}
	for _, latency := range latencies {
		if latency < time.Second {
			result.WithinOneSecond++
		}
	}
	return result, cmp.Or(ctx.Err(), err)
}

// broadcastProcess is a running broadcast command.
type broadcastProcess struct {
	command   *exec.Cmd
	pageURL   string
	startTime time.Time
	// cores and peakMB are set by stop.
	cores  float64
	peakMB float64
}

var pageURLPattern = regexp.MustCompile(` page=(http://\S+)`)

// startBroadcast returns once the process has logged the URL of its page.
func startBroadcast(program, brokerURL, stateDir, idPrefix string, boardCount int) (*broadcastProcess, error) {
	pairings := []byte("Table,White,White Elo,Black,Black Elo\n")
	for table := 1; table <= boardCount; table++ {
		pairings = fmt.Appendf(pairings, "%d,White player %[1]d,1800,Black player %[1]d,1700\n", table)
	}
	// The broker's URL may contain a password, so it is not passed on the command line.
	config := fmt.Appendf(nil, "[mqtt]\nbroker = %q\n", brokerURL)
	err := errors.Join(
		os.WriteFile(filepath.Join(stateDir, "pairings.csv"), pairings, 0o600),
		os.WriteFile(filepath.Join(stateDir, "broker.toml"), config, 0o600))
	if err != nil {
		return nil, err
	}
	command := exec.Command(program, "broadcast", "--config", "broker.toml", "--state-dir", ".",
		"--pairings", "pairings.csv", "--boards", idPrefix+"*", "--listen", loopbackAddress)
	command.Dir = stateDir
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	stderr, err := command.StderrPipe()
	if err != nil {
		return nil, err
	}
	process := &broadcastProcess{command: command, startTime: time.Now()}
	if err := command.Start(); err != nil {
		return nil, err
	}
	var lastLine string
	for scanner := bufio.NewScanner(stderr); scanner.Scan(); {
		lastLine = scanner.Text()
		if match := pageURLPattern.FindStringSubmatch(lastLine); match != nil {
			process.pageURL = match[1]
			go func() { _, _ = io.Copy(io.Discard, stderr) }()
			return process, nil
		}
	}
	process.stop()
	return nil, fmt.Errorf("the broadcast did not start: %s", strings.TrimPrefix(lastLine, "boardwatch: "))
}

// stop terminates the process and records its resource usage. It is idempotent.
func (p *broadcastProcess) stop() {
	if p.command.ProcessState != nil {
		return
	}
	// The peak that wait reports would include this process's memory, from before the exec.
	if process, err := procfs.NewProc(p.command.Process.Pid); err == nil {
		if status, err := process.NewStatus(); err == nil {
			p.peakMB = float64(status.VmHWM) / bytesPerMB
		}
	}
	_ = p.command.Process.Signal(syscall.SIGTERM)
	_ = p.command.Wait() // A failure shows as undelivered moves.
	cpuTime := p.command.ProcessState.UserTime() + p.command.ProcessState.SystemTime()
	p.cores = cpuTime.Seconds() / time.Since(p.startTime).Seconds()
}
