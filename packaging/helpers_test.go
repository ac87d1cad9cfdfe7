// Package packaging tests the install scripts and what they ship, with the program that `make build` wrote.
package packaging

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// getCheckoutPath returns an absolute path, and makes Go's test cache depend on every file under it.
func getCheckoutPath(t *testing.T, name string) string {
	t.Helper()
	path, err := filepath.Abs(filepath.Join("..", name))
	require.NoError(t, err)
	err = filepath.WalkDir(path, func(_ string, _ fs.DirEntry, err error) error { return err })
	require.NoError(t, err, "run make build")
	return path
}

// runShell runs a shell command at the top of the checkout. The arguments are $1 and so on.
func runShell(t *testing.T, script string, args ...string) (output string, err error) {
	t.Helper()
	for _, dependency := range []string{"bin/boardwatch", "configs", "packaging", "scripts", "systemd"} {
		getCheckoutPath(t, dependency)
	}
	command := exec.Command("sh", append([]string{"-ec", script, "sh"}, args...)...)
	command.Dir = ".."
	combined, err := command.CombinedOutput()
	return strings.TrimSpace(string(combined)), err
}

func mustRunShell(t *testing.T, script string, args ...string) string {
	t.Helper()
	output, err := runShell(t, script, args...)
	require.NoError(t, err, "%s\n%s", script, output)
	return output
}

// mustFailShell returns the output of a command that must fail.
func mustFailShell(t *testing.T, script string, args ...string) string {
	t.Helper()
	output, err := runShell(t, script, args...)
	require.Error(t, err, "%s\n%s", script, output)
	return output
}

func writeFile(t *testing.T, path, content string) string {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
	return path
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}
