// Package doctor checks a machine, its cameras and its configuration as the daemon would use them.
// It stores nothing, and does not interfere with a running daemon.
package doctor

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"boardwatch/camera"
	"boardwatch/daemon"
	"boardwatch/robot/pins"
	"boardwatch/web"
)

const (
	// serviceConfigPath is the configuration file of the packaged service.
	serviceConfigPath = "/etc/boardwatch/config.toml"
	// serviceDoctorCommand runs doctor with the packaged service's user, configuration and directories.
	serviceDoctorCommand = "sudo -u boardwatch CACHE_DIRECTORY=/var/cache/boardwatch boardwatch doctor --config " +
		serviceConfigPath + " --state-dir /var/lib/boardwatch"

	// systemCallTimeout limits calls that return at once unless a driver or a mount hangs.
	systemCallTimeout = 10 * time.Second
)

// environment is the access to the machine that tests replace.
type environment struct {
	listModes         func(camera.Config) ([]camera.Mode, error)
	inspectGPIOLines  func(pins.Config) ([]pins.Line, error)
	serviceConfigPath string
	gpuDevicePaths    []string
}

// checkRun is the state that the checks of one run share.
type checkRun struct {
	environment
	config       daemon.Config
	log          *slog.Logger
	daemonClient web.Client
	// daemonHealth has an entry for each board of the daemon that serves the page. It is empty if none responds.
	daemonHealth []web.BoardHealth
	// tempDir holds copies of the caches, since the daemon's code writes to them. It is empty if it could not be created.
	tempDir string
}

// Run checks config, which was loaded from configPath unless that is empty. Problems are findings in the report: the
// error is non-nil only if ctx ends before the checks do.
func Run(ctx context.Context, config daemon.Config, configPath string, log *slog.Logger) (Report, error) {
	machine := environment{
		listModes:         camera.ListModes,
		inspectGPIOLines:  pins.Inspect,
		serviceConfigPath: serviceConfigPath,
		gpuDevicePaths:    nvidiaDevicePaths,
	}
	return machine.runChecks(ctx, config, configPath, log)
}

func (e environment) runChecks(
	ctx context.Context, config daemon.Config, configPath string, log *slog.Logger,
) (Report, error) {
	boardConfigs, err := config.ResolveBoardConfigs()
	if err != nil {
		return NewConfigErrorReport(err), nil
	}
	run := &checkRun{environment: e, config: config, log: log}
	if config.Listen != daemon.ListenOff {
		run.daemonClient, err = web.NewClient(config.Listen, config.Web, config.StateDir)
		if err != nil {
			return NewConfigErrorReport(err), nil
		}
		run.daemonHealth = run.daemonClient.ListBoards(ctx)
	}
	// Without a temporary directory, the checks start from empty caches.
	run.tempDir, err = os.MkdirTemp("", "boardwatch-doctor")
	if err == nil {
		defer func() { _ = os.RemoveAll(run.tempDir) }()
	}
	findings := slices.Concat(run.checkConfiguration(configPath, len(boardConfigs)), run.checkAll(ctx, boardConfigs))
	return newReport(findings), ctx.Err()
}

// checkAll returns the machine's findings, followed by those of each board of boardConfigs.
func (r *checkRun) checkAll(ctx context.Context, boardConfigs []daemon.Config) []Finding {
	boards := make([]*boardChecker, len(boardConfigs))
	var group sync.WaitGroup
	for i, config := range boardConfigs {
		boards[i] = &boardChecker{checkRun: r, config: config}
		group.Go(func() { boards[i].checkDevices(ctx) })
	}
	diskFindings := diskCheck.runWithTimeout(ctx, "the state directory", func() []Finding {
		return r.checkDisk(boardConfigs)
	})
	group.Wait()
	daemonRunning := slices.ContainsFunc(boards, (*boardChecker).isDaemonRunning)

	// The models load after the camera checks, since loading would lower the measured frame rates.
	models, modelFindings := r.checkModels(ctx)
	if models != nil {
		defer models.Close()
	}
	findings := slices.Concat(modelFindings, r.checkAddresses(daemonRunning), diskFindings, checkClock())
	for _, board := range boards {
		if board.frame != nil && models != nil && ctx.Err() == nil {
			board.findings = append(board.findings, board.checkImage(*models)...)
		}
		for _, finding := range board.findings {
			finding.Board = board.config.Board
			findings = append(findings, finding)
		}
	}
	return findings
}

// checkConfiguration reports the configuration in use, and warns if the packaged service has a different one.
func (r *checkRun) checkConfiguration(configPath string, boardCount int) []Finding {
	boardCountText := fmt.Sprintf("%d boards", boardCount)
	if boardCount == 1 {
		boardCountText = "one board"
	}
	source := cmp.Or(configPath, "the flags and the defaults, as there is no --config")
	findings := []Finding{
		configurationCheck.newFinding("using %s: %s, with state in %s", source, boardCountText, r.config.StateDir),
	}
	_, err := os.Stat(r.serviceConfigPath)
	if configPath == "" && !os.IsNotExist(err) {
		finding := configurationCheck.newFinding("the service uses %s, which was not checked", r.serviceConfigPath)
		findings = append(findings, finding.withLevel(Warning, "to check that file, run: "+serviceDoctorCommand))
	}
	return findings
}

// copyCache copies cacheDir to name in the temporary directory and returns the copy's path, which may be written to.
// It returns "" if there is no temporary directory.
func (r *checkRun) copyCache(cacheDir, name string) string {
	if r.tempDir == "" {
		return ""
	}
	copyDir := filepath.Join(r.tempDir, name)
	_ = os.CopyFS(copyDir, os.DirFS(cacheDir)) // missing entries are computed again
	return copyDir
}

// runUntilCancelled returns the result of job, or completed = false if ctx ends first. job cannot be cancelled: its
// goroutine then runs until it returns or the process exits.
func runUntilCancelled[T any](ctx context.Context, job func() T) (result T, completed bool) {
	results := make(chan T, 1)
	go func() { results <- job() }()
	select {
	case result = <-results:
		return result, true
	case <-ctx.Done():
		return result, false
	}
}

// runWithTimeout returns the findings of job or, after systemCallTimeout, a failure that names resourceName.
func (c checkName) runWithTimeout(ctx context.Context, resourceName string, job func() []Finding) []Finding {
	ctx, cancel := context.WithTimeout(ctx, systemCallTimeout)
	defer cancel()
	if findings, completed := runUntilCancelled(ctx, job); completed {
		return findings
	}
	return []Finding{c.newTimeoutFinding(resourceName, systemCallTimeout)}
}

func (c checkName) newTimeoutFinding(resourceName string, timeout time.Duration) Finding {
	return c.newFinding("%s did not respond within %v", resourceName, timeout).
		withLevel(Failed, "check its cable, power or mount, and look for errors in `dmesg`")
}
