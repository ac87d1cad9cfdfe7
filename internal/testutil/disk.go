package testutil

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// namespaceEnvVar is set in the child process that has its own mount namespace.
const namespaceEnvVar = "TESTBED_OWN_MOUNTS"

// Disk is a small file system that is visible to only one test.
type Disk struct {
	Dir string
	t   *testing.T
}

// RunWithDisk reruns a top-level test in a child process with its own mount namespace, and calls body there.
func RunWithDisk(t *testing.T, body func(Disk)) {
	if os.Getenv(namespaceEnvVar) != "" {
		d := Disk{Dir: t.TempDir(), t: t}
		if err := syscall.Mount("tmpfs", d.Dir, "tmpfs", 0, "size=16m"); err != nil {
			t.Skip(err)
		}
		t.Cleanup(func() { _ = syscall.Unmount(d.Dir, syscall.MNT_DETACH) })
		body(d)
		return
	}
	var output strings.Builder
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run", "^"+regexp.QuoteMeta(t.Name())+"$")
	child.Env = append(os.Environ(), namespaceEnvVar+"=1")
	child.Stdout = &output
	child.Stderr = &output
	child.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:   syscall.CLONE_NEWUSER,
		Unshareflags: syscall.CLONE_NEWNS,
		UidMappings:  []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings:  []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	if err := child.Start(); err != nil {
		t.Skip("this machine does not allow user namespaces:", err)
	}
	err := child.Wait()
	require.NoError(t, err, output.String())
	if !strings.Contains(output.String(), "--- PASS: "+t.Name()) {
		t.Skip("this machine does not allow mounting in a user namespace:", output.String())
	}
}

func (d Disk) getFillerPath() string { return filepath.Join(d.Dir, "filler") }

// Fill allocates all remaining space.
func (d Disk) Fill() {
	file, err := os.OpenFile(d.getFillerPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	require.NoError(d.t, err)
	for block := make([]byte, 1<<20); err == nil; {
		_, err = file.Write(block)
	}
	require.ErrorIs(d.t, err, syscall.ENOSPC)
	require.NoError(d.t, file.Close())
}

// RemountReadOnly makes the disk read-only, as the kernel does after an error.
func (d Disk) RemountReadOnly() { d.remount(syscall.MS_RDONLY) }

// Restore undoes Fill and RemountReadOnly.
func (d Disk) Restore() {
	d.remount(0)
	require.NoError(d.t, os.RemoveAll(d.getFillerPath()))
}

func (d Disk) remount(flags uintptr) {
	// The remount fails while a file is open for writing.
	tryRemount := func() bool { return syscall.Mount("", d.Dir, "", syscall.MS_REMOUNT|flags, "") == nil }
	require.Eventually(d.t, tryRemount, time.Minute, time.Millisecond)
}
