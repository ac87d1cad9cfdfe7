package benchmark

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"boardwatch/mqtt"

	"github.com/prometheus/procfs"
)

const (
	// loopbackAddress lets the kernel select a free port.
	loopbackAddress = "127.0.0.1:0"
	// boardID is the id of a benchmarked daemon's board, or the prefix of its boards' ids.
	boardID             = "bench"
	bytesPerMB          = 1e6
	usageSampleInterval = time.Second
	// startTimeout limits the time until every board has started a game, or has appeared on the page.
	startTimeout = time.Minute
)

// resolveBroker returns brokerURL, or the URL of a new embedded broker if it is empty. The caller must call stop.
func resolveBroker(brokerURL string) (url string, stop func(), err error) {
	if brokerURL != "" {
		return brokerURL, func() {}, nil
	}
	broker, err := mqtt.StartBroker(loopbackAddress, slog.New(slog.DiscardHandler))
	if err != nil {
		return "", nil, err
	}
	return broker.URL(), broker.Close, nil
}

// createStateDir creates a directory in the user's cache. The temporary directory is only a fallback: it may be in
// memory, and disk latency is part of the measurement.
func createStateDir() (string, error) {
	cacheDir, _ := os.UserCacheDir()
	if cacheDir != "" && os.MkdirAll(cacheDir, 0o700) != nil {
		cacheDir = ""
	}
	return os.MkdirTemp(cacheDir, "boardwatch-bench")
}

func newDaemonCommand(program, brokerURL, stateDir string, sourceURLs ...string) *exec.Cmd {
	args := []string{"run", "--broker", brokerURL, "--board", boardID, "--state-dir", stateDir}
	args = append(args, "--listen", loopbackAddress)
	for _, url := range sourceURLs {
		args = append(args, "--source", url)
	}
	return exec.Command(program, args...)
}

// runWithDaemon starts daemon, calls measure, and then stops the daemon.
func runWithDaemon(daemon *exec.Cmd, measure func(pid int) error) error {
	var stderr strings.Builder
	daemon.Stderr = &stderr
	if err := daemon.Start(); err != nil {
		return err
	}
	err := measure(daemon.Process.Pid)
	_ = daemon.Process.Signal(syscall.SIGTERM)
	if waitErr := daemon.Wait(); waitErr != nil {
		return errors.Join(err, fmt.Errorf("the daemon failed (%w): %s", waitErr, stderr.String()))
	}
	return err
}

// resourceUsage is the usage of a process and its children.
type resourceUsage struct {
	cpuSeconds float64
	// residentMB is the resident memory, including mapped libraries and excluding a GPU driver's allocations.
	residentMB float64
}

// readResourceUsage returns the usage of the process pid and its children. Shared pages count once and in full, since
// the proportional set size would charge part of them to the benchmark's own process. The processes run one executable,
// so the largest set of shared clean pages is taken to contain the others.
func readResourceUsage(pid int) resourceUsage {
	var cpuSeconds float64
	var dataBytes, libraryBytes uint64
	processes, _ := procfs.AllProcs()
	for _, process := range processes {
		stat, err := process.Stat()
		if err != nil || (stat.PID != pid && stat.PPID != pid) {
			continue
		}
		memory, _ := process.ProcSMapsRollup() // The process may just have exited.
		cpuSeconds += stat.CPUTime()
		dataBytes += memory.PrivateClean + memory.PrivateDirty
		libraryBytes = max(libraryBytes, memory.SharedClean)
		if stat.PID == pid {
			dataBytes += memory.SharedDirty // The frame buffers shared with the capture processes.
		}
	}
	return resourceUsage{cpuSeconds: cpuSeconds, residentMB: float64(dataBytes+libraryBytes) / bytesPerMB}
}

// usageSampler samples the usage of a process and its children, and records their highest resident memory.
type usageSampler struct {
	pid    int
	peakMB float64
}

func (s *usageSampler) takeSample() resourceUsage {
	usage := readResourceUsage(s.pid)
	s.peakMB = max(s.peakMB, usage.residentMB)
	return usage
}

// measureCores samples for at least duration, and returns the CPU time divided by the elapsed time.
func (s *usageSampler) measureCores(ctx context.Context, duration time.Duration) float64 {
	first := s.takeSample()
	last := first
	start := time.Now()
	for time.Since(start) < duration && ctx.Err() == nil {
		time.Sleep(usageSampleInterval)
		last = s.takeSample()
	}
	return (last.cpuSeconds - first.cpuSeconds) / time.Since(start).Seconds()
}
