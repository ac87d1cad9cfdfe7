package uci

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
)

// engineNiceValue gives the frames' processing priority over the engine's search.
const engineNiceValue = 10

// process is a running engine.
type process struct {
	command *exec.Cmd
	stdin   io.WriteCloser
	stdout  io.ReadCloser
	lines   *bufio.Scanner
}

func startProcess(arguments []string) (*process, error) {
	command := exec.Command(arguments[0], arguments[1:]...)
	// A process group lets kill reach the children of a wrapper script.
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Env = slices.DeleteFunc(os.Environ(), isDaemonVariable)
	stdin, stdinErr := command.StdinPipe()
	stdout, stdoutErr := command.StdoutPipe()
	if err := cmp.Or(stdinErr, stdoutErr); err != nil {
		return nil, err
	}
	if err := command.Start(); err != nil {
		return nil, fmt.Errorf("cannot start the engine: %w", err)
	}
	// This fails only if the process has exited, or its priority is already lower.
	_ = syscall.Setpriority(syscall.PRIO_PGRP, command.Process.Pid, engineNiceValue)
	return &process{command: command, stdin: stdin, stdout: stdout, lines: bufio.NewScanner(stdout)}, nil
}

// isDaemonVariable reports whether an environment entry may hold a secret of the daemon, or its link to systemd.
func isDaemonVariable(entry string) bool {
	prefixes := []string{"BOARDWATCH_", "LICHESS_", "NOTIFY_SOCKET=", "CREDENTIALS_DIRECTORY="}
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(entry, prefix) })
}

// sendAndWait writes commands, reads up to the line that starts with keyword, and returns the rest of that line.
// handleLine, unless nil, receives the earlier lines. After an error the process must be killed.
func (p *process) sendAndWait(
	ctx context.Context, commands []string, keyword string, handleLine func(string),
) (string, error) {
	defer context.AfterFunc(ctx, p.closePipes)()
	// If the write fails, the engine has exited or ctx has ended, and the read reports that.
	_, _ = io.WriteString(p.stdin, strings.Join(commands, "\n")+"\n")
	for p.lines.Scan() {
		line := strings.Join(strings.Fields(p.lines.Text()), " ")
		if firstWord, rest, _ := strings.Cut(line, " "); firstWord == keyword {
			return rest, nil
		}
		if handleLine != nil {
			handleLine(line)
		}
	}
	return "", cmp.Or(context.Cause(ctx), p.lines.Err(), errors.New("the engine exited before it sent "+keyword))
}

// closePipes interrupts a blocked read or write.
func (p *process) closePipes() {
	_ = p.stdin.Close()
	_ = p.stdout.Close()
}

func (p *process) kill() {
	_ = syscall.Kill(-p.command.Process.Pid, syscall.SIGKILL) // fails only if the group has exited
	_ = p.command.Wait()                                      // reports the signal
}
