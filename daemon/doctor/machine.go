package doctor

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"boardwatch/daemon"

	"golang.org/x/sys/unix"
)

const (
	megabyte = 1_000_000
	// minFreeBytes is the free space below which the disk check fails. A long game's journal and PGN take about 1 MB.
	minFreeBytes = 10 * megabyte
	// gameReserveBytes is the free space, beyond the clips' budget, below which the disk check warns.
	gameReserveBytes = 100 * megabyte
	testWriteBytes   = 4096

	// clockTolerance is how far the clock may be before the executable's modification time.
	clockTolerance = 24 * time.Hour
)

// checkDisk checks that games can be written, and the free space in the state directory.
func (r *checkRun) checkDisk(boardConfigs []daemon.Config) []Finding {
	stateDir := findExistingAncestor(r.config.StateDir)
	finding := checkWritable(stateDir)
	// A board's subdirectory may belong to another user or be on another disk. The first problem is reported.
	for _, config := range boardConfigs {
		journalDir := findExistingAncestor(config.JournalDir())
		if journalDir == stateDir || finding.Level != OK {
			continue
		}
		if boardFinding := checkWritable(journalDir); boardFinding.Level != OK {
			finding = boardFinding
		}
	}
	findings := []Finding{finding}
	var stat unix.Statfs_t
	if unix.Statfs(stateDir, &stat) == nil {
		findings = append(findings, evaluateFreeSpace(int64(stat.Bavail)*stat.Bsize, r.config.ClipBudgetBytes()))
	}
	return findings
}

// findExistingAncestor returns the longest prefix of path that exists, in which the daemon would create the rest.
func findExistingAncestor(path string) string {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if _, err := os.Lstat(path); !errors.Is(err, unix.ENOENT) && !errors.Is(err, unix.ENOTDIR) {
			break
		}
	}
	return path
}

func checkWritable(directory string) Finding {
	info, err := os.Stat(directory)
	if err == nil {
		err = writeAnonymousFile(directory)
	}
	if err != nil {
		return diskCheck.newFinding("games cannot be saved in %s (%v)", directory, cmp.Or(errors.Unwrap(err), err)).
			withLevel(Failed, "run doctor as the daemon's user; if it still fails, "+
				"make this path a directory that the user can write to, or set state_dir")
	}
	ownerUID := info.Sys().(*syscall.Stat_t).Uid
	if os.Geteuid() == 0 && ownerUID != 0 {
		const format = "%s belongs to user %d, whose write permission was not checked, as doctor is running as root"
		return diskCheck.newFinding(format, directory, ownerUID).
			withLevel(Warning, "run doctor as the daemon's user, as in: "+serviceDoctorCommand)
	}
	return diskCheck.newFinding("%s is writable", directory)
}

// writeAnonymousFile writes and syncs an O_TMPFILE file, which has no name and is deleted when it is closed.
// On a file system without O_TMPFILE, it checks only the permissions of directory.
func writeAnonymousFile(directory string) error {
	file, err := os.OpenFile(directory, os.O_WRONLY|unix.O_TMPFILE, 0o600)
	if errors.Is(err, unix.EOPNOTSUPP) || errors.Is(err, unix.EISDIR) {
		return unix.Access(directory, unix.W_OK|unix.X_OK)
	}
	if err != nil {
		return err
	}
	_, err = file.Write(make([]byte, testWriteBytes))
	return cmp.Or(err, file.Sync(), file.Close())
}

func evaluateFreeSpace(freeBytes, clipBudgetBytes int64) Finding {
	finding := diskCheck.newFinding("%d MB are free, and clips may use %d MB",
		freeBytes/megabyte, clipBudgetBytes/megabyte)
	switch {
	case freeBytes < minFreeBytes:
		return finding.withLevel(Failed, "free some space, or set state_dir to another disk")
	case freeBytes < clipBudgetBytes+gameReserveBytes:
		return finding.withLevel(Warning, "free some space, or lower clips_mb")
	}
	return finding
}

func checkClock() []Finding {
	state, err := unix.Adjtimex(new(unix.Timex)) // with no mode bits set, the call changes nothing
	isSynchronised := err == nil && state != unix.TIME_ERROR
	var buildTime time.Time
	if executable, err := os.Stat("/proc/self/exe"); err == nil {
		buildTime = executable.ModTime()
	}
	return []Finding{evaluateClock(time.Now(), buildTime, isSynchronised)}
}

// evaluateClock never returns Failed: a wrong clock misdates games and can break TLS, but loses no move.
func evaluateClock(now, buildTime time.Time, isSynchronised bool) Finding {
	const nextStep = "connect to a network and run `sudo timedatectl set-ntp true`, " +
		"or set the time and fit a clock battery"
	timeText := now.Format("2006-01-02 15:04 MST")
	switch {
	case isSynchronised:
		return clockCheck.newFinding("the system time is %s, and is synchronised", timeText)
	case now.Before(buildTime.Add(-clockTolerance)):
		return clockCheck.newFinding("the system time is %s, which is before this program was built, "+
			"so games will be misdated and TLS may fail", timeText).withLevel(Warning, nextStep)
	default:
		return clockCheck.newFinding("the system time is %s, but the kernel reports no synchronisation", timeText).
			withLevel(Warning, "if the time is wrong, "+nextStep)
	}
}
