// Package mqtttest runs a real Mosquitto broker for tests.
package mqtttest

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	mosquittoPath     = "/usr/sbin/mosquitto"
	startTimeout      = 30 * time.Second
	startPollInterval = 10 * time.Millisecond
)

// Mosquitto is a broker process on a loopback port. By default it persists nothing across a restart.
type Mosquitto struct {
	Port int
	// URL is mqtt://127.0.0.1:<Port>.
	URL string

	t         testing.TB
	directory string
	// process is nil while the broker is stopped.
	process *exec.Cmd
}

// StartMosquitto starts a broker that allows anonymous clients, and stops it when the test ends.
// Each extraConfig is a line of mosquitto.conf, which follows the listener and overrides the defaults.
func StartMosquitto(t testing.TB, extraConfig ...string) *Mosquitto {
	t.Helper()
	require.FileExists(t, mosquittoPath, "install Debian's mosquitto package, or run make test")
	account, err := user.Current()
	require.NoError(t, err)

	port := reservePort(t)
	m := &Mosquitto{Port: port, URL: fmt.Sprintf("mqtt://127.0.0.1:%d", port), t: t, directory: t.TempDir()}
	config := append([]string{
		// Started by root, Mosquitto would change user and lose access to the test's files.
		"user " + account.Username,
		"set_tcp_nodelay true",
		fmt.Sprintf("listener %d 127.0.0.1", port),
		"allow_anonymous true",
	}, extraConfig...)
	require.NoError(t, os.WriteFile(m.getConfigPath(), []byte(strings.Join(config, "\n")+"\n"), 0o600))

	t.Cleanup(m.Stop)
	m.Restart()
	return m
}

// Stop kills the broker, with SIGKILL, like a power failure. Its port stays reserved.
func (m *Mosquitto) Stop() {
	if m.process == nil {
		return
	}
	_ = m.process.Process.Kill()
	_ = m.process.Wait()
	m.process = nil
}

// ShutDown stops the broker with SIGTERM, so that it saves its persistent state.
func (m *Mosquitto) ShutDown() {
	_ = m.process.Process.Signal(syscall.SIGTERM)
	_ = m.process.Wait()
	m.process = nil
}

// SendSignal sends signal to the broker: SIGSTOP suspends it, and SIGHUP makes it reload its password file.
func (m *Mosquitto) SendSignal(signal syscall.Signal) {
	require.NoError(m.t, m.process.Process.Signal(signal))
}

// Restart stops the broker if it is running, starts it on the same port, and waits until it is ready.
func (m *Mosquitto) Restart() {
	m.t.Helper()
	m.Stop()
	log, err := os.Create(filepath.Join(m.directory, "mosquitto.log"))
	require.NoError(m.t, err)
	defer func() { _ = log.Close() }()

	process := exec.Command(mosquittoPath, "-c", m.getConfigPath())
	process.Stdout = log
	process.Stderr = log
	// A test that panics or times out runs no cleanup.
	process.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	require.NoError(m.t, process.Start())
	m.process = process

	deadline := time.Now().Add(startTimeout)
	for !m.isListening() {
		if time.Now().After(deadline) {
			output, _ := os.ReadFile(log.Name())
			m.t.Fatalf("Mosquitto did not start:\n%s", output)
		}
		time.Sleep(startPollInterval)
	}
}

func (m *Mosquitto) getConfigPath() string { return filepath.Join(m.directory, "mosquitto.conf") }

func (m *Mosquitto) isListening() bool {
	conn, err := net.Dial("tcp", fmt.Sprintf("127.0.0.1:%d", m.Port))
	if err != nil {
		return false
	}
	_ = conn.Close()
	return true
}

// reservePort binds a socket that never listens, for the whole test. Linux then assigns the
// port to no other socket, even while the broker is stopped, and SO_REUSEADDR lets Mosquitto bind it.
func reservePort(t testing.TB) int {
	t.Helper()
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	require.NoError(t, err)
	t.Cleanup(func() { _ = syscall.Close(socket) })
	require.NoError(t, syscall.SetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1))
	require.NoError(t, syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	bound, err := syscall.Getsockname(socket)
	require.NoError(t, err)
	return bound.(*syscall.SockaddrInet4).Port
}
