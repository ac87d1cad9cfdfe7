package doctor

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"boardwatch/calibrate"
	"boardwatch/camera"
	"boardwatch/daemon"
	"boardwatch/mqtt/message"
	"boardwatch/web"

	"golang.org/x/sys/unix"
)

// warningProblemCodes are the problems of a running daemon that the players can correct. The others are faults.
var warningProblemCodes = []string{
	"waiting", "out_of_sync", "pieces_exchanged", "not_resumed", message.ProblemSourceEnded, message.ProblemSidesUnknown,
}

// boardChecker runs the checks of one board.
type boardChecker struct {
	*checkRun
	config daemon.Config
	// health is nil unless a running daemon reports on this board.
	health *web.BoardHealth
	// daemonPID is the process that holds the lock on this board's journal, or 0.
	daemonPID int

	findings []Finding
	// frame is nil if the camera delivered none.
	frame *camera.Frame
	// corners is the board's location in frame according to the running daemon, or nil.
	corners        *calibrate.Corners
	supportedModes []camera.Mode
}

// checkDevices runs the checks that mostly wait for I/O. It stores their findings and a frame.
func (b *boardChecker) checkDevices(ctx context.Context) {
	index := slices.IndexFunc(b.daemonHealth, func(health web.BoardHealth) bool {
		return health.Board == b.config.Board
	})
	if index >= 0 {
		b.health = &b.daemonHealth[index]
	}
	lockCtx, cancel := context.WithTimeout(ctx, systemCallTimeout)
	defer cancel()
	b.daemonPID, _ = runUntilCancelled(lockCtx, func() int { return findLockHolder(b.config.JournalDir()) })

	var brokerFindings, gpioFindings []Finding
	var group sync.WaitGroup
	group.Go(func() { brokerFindings = b.checkBroker(ctx) })
	group.Go(func() { gpioFindings = gpioCheck.runWithTimeout(ctx, "the GPIO chip", b.checkGPIO) })
	cameraFindings := slices.Concat(b.checkMode(ctx), b.checkCamera(ctx))
	group.Wait()
	b.findings = slices.Concat(b.checkDaemon(), brokerFindings, gpioFindings, cameraFindings)
}

// isDaemonRunning reports whether a daemon is running for this board.
func (b *boardChecker) isDaemonRunning() bool { return b.health != nil || b.daemonPID != 0 }

// checkDaemon reports the state and the problems of this board's daemon, if one is running.
func (b *boardChecker) checkDaemon() []Finding {
	switch {
	case b.health != nil:
		findings := []Finding{
			daemonCheck.newFinding("the daemon is running, and the board's state is %s", b.health.State),
		}
		for _, problem := range b.health.Problems {
			level := Failed
			if slices.Contains(warningProblemCodes, problem.Code) {
				level = Warning
			}
			findings = append(findings, daemonCheck.parseProblem(level, problem.Message))
		}
		return findings
	case b.daemonPID != 0:
		finding := daemonCheck.newFinding("the daemon is running as process %d, but its /healthz does not respond",
			b.daemonPID)
		const nextStep = "run doctor with the daemon's --listen address; if that is off, set it to enable the page"
		return []Finding{finding.withLevel(Warning, nextStep)}
	}
	return nil
}

// checkGPIO reports which program holds each configured GPIO line. It requests none of them.
func (b *boardChecker) checkGPIO() []Finding {
	lines, err := b.inspectGPIOLines(b.config.GPIO)
	if err != nil {
		return []Finding{gpioCheck.parseProblem(Failed, err.Error())}
	}
	var findings []Finding
	for _, line := range lines {
		switch {
		case line.Consumer == "":
			findings = append(findings, gpioCheck.newFinding("%s is free; its output was not tested", line.Name))
		case b.isDaemonConsumer(line.Consumer):
			findings = append(findings, gpioCheck.newFinding("%s is held by the running daemon", line.Name))
		default:
			findings = append(findings, gpioCheck.newFinding("%s is held by %q", line.Name, line.Consumer).
				withLevel(Failed, "stop that program, or choose another line"))
		}
	}
	return findings
}

// isDaemonConsumer reports whether a GPIO consumer label, which periph writes as program@pid, is the running daemon's.
func (b *boardChecker) isDaemonConsumer(consumer string) bool {
	if b.daemonPID != 0 && strings.HasSuffix(consumer, fmt.Sprintf("@%d", b.daemonPID)) {
		return true
	}
	return b.health != nil && strings.HasPrefix(consumer, "boardwatch")
}

// findLockHolder returns the id of the process that holds a flock on path, or 0. It reads /proc/locks, because
// acquiring the lock, however briefly, could make a starting daemon fail.
func findLockHolder(path string) int {
	// The field indexes in a line such as "1: FLOCK ADVISORY WRITE 704 08:01:1311 0 EOF".
	const (
		typeField = 1
		pidField  = 4
		fileField = 5
	)
	var stat unix.Stat_t
	if unix.Stat(path, &stat) != nil {
		return 0
	}
	// Only the inode is compared: on Btrfs and overlay file systems, the listed device differs from stat's.
	inodeSuffix := fmt.Sprint(":", stat.Ino)
	locks, _ := os.ReadFile("/proc/locks") // if it is unreadable, only /healthz detects a daemon
	for line := range strings.Lines(string(locks)) {
		fields := strings.Fields(line)
		isFlock := len(fields) > fileField && fields[typeField] == "FLOCK"
		if isFlock && strings.HasSuffix(fields[fileField], inodeSuffix) {
			pid, _ := strconv.Atoi(fields[pidField])
			return pid
		}
	}
	return 0
}
