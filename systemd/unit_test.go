package systemd

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func readUnit(t *testing.T) string {
	t.Helper()
	unit, err := os.ReadFile("boardwatch.service")
	require.NoError(t, err)
	return string(unit)
}

// verifyUnit returns the diagnostics of systemd-analyze verify. Most of them leave its exit status at 0.
func verifyUnit(t *testing.T, unit string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "boardwatch.service")
	// The check requires that the program exists.
	unit = strings.Replace(unit, "ExecStart=/usr/local/bin/boardwatch ", "ExecStart=/bin/true ", 1)
	require.NoError(t, os.WriteFile(path, []byte(unit), 0o644))
	output, err := exec.Command("systemd-analyze", "verify", path).CombinedOutput()
	if err != nil {
		return string(output) + err.Error()
	}
	return string(output)
}

func TestUnit_PassesVerification(t *testing.T) {
	assert.Empty(t, verifyUnit(t, readUnit(t)))
}

func TestVerifyUnit_ReportsUnknownKey(t *testing.T) {
	misspelt := strings.Replace(readUnit(t), "WatchdogSec=", "WatchdogSeconds=", 1)
	assert.Contains(t, verifyUnit(t, misspelt), "WatchdogSeconds")
}

func TestSysusers_CreatesAccountWithDeviceGroups(t *testing.T) {
	root := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(root, "etc"), 0o755))
	path, err := filepath.Abs("boardwatch.sysusers")
	require.NoError(t, err)

	output, err := exec.Command("systemd-sysusers", "--dry-run", "--root", root, path).CombinedOutput()

	require.NoError(t, err, "%s", output)
	assert.Regexp(t, `Creating user '?boardwatch`, string(output))
	assert.Regexp(t, `Creating group '?video`, string(output))
}

// The unit does not restart on status 2, which is how Go ends a crash by default.
func TestUnit_CrashEndsBySignal(t *testing.T) {
	const crashVariable = "BOARDWATCH_TEST_CRASH"
	if crash := os.Getenv(crashVariable); crash != "" {
		require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_CORE, &syscall.Rlimit{}))
		if crash == "panic" {
			panic("deliberate")
		}
		require.NoError(t, syscall.Kill(os.Getpid(), syscall.SIGABRT))
		time.Sleep(time.Minute)
		return
	}

	environment := regexp.MustCompile(`(?m)^Environment=(.*)$`).FindStringSubmatch(readUnit(t))
	require.NotNil(t, environment)
	for _, crash := range []string{"panic", "watchdog"} {
		child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(strings.Fields(environment[1]), crashVariable+"="+crash)
		assert.ErrorContains(t, child.Run(), "signal: aborted", crash)
	}
}

func TestUnit_ExposureScoreIsWithinThreshold(t *testing.T) {
	command := exec.Command("systemd-analyze", "security", "--offline=true", "--threshold=20", "boardwatch.service")
	output, err := command.CombinedOutput()
	assert.NoError(t, err, "%s", output)
}
