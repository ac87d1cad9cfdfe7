package pins

import (
	"errors"
	"fmt"
	"io"
	"net"
	"syscall"
)

// lockAddressPrefix starts the name of the abstract Unix socket that is a line's lock. The kernel does not make a
// line exclusive if periph drives it through mapped registers, as on a Raspberry Pi. Unlike a lock file, an abstract
// socket is visible to all users, needs no writable directory, and is released when its process dies.
const lockAddressPrefix = "@boardwatch-gpio-"

var errLocked = errors.New("another boardwatch is using the line; stop that one, or choose another line")

// Allocator opens the lines of one daemon's boards, and keeps other boards and daemons from using them.
// It is not safe for concurrent use.
type Allocator struct {
	findPin     pinFinder
	assignments Assignments
	// locks has the real name of each line as its key.
	locks map[string]io.Closer
}

// NewAllocator returns an Allocator for this machine's lines.
func NewAllocator() *Allocator {
	return &Allocator{findPin: findHostPin, locks: map[string]io.Closer{}}
}

// Open claims the lines of a board, with every output low. If c names no line, no hardware is accessed.
// An error that wraps ErrConflict or ErrNotFound is a mistake in the configuration; any other may be temporary.
func (a *Allocator) Open(board string, c Config) (*Pins, error) {
	lines, err := a.assignments.resolveLines(board, c, a.findPin)
	if err != nil {
		return nil, err
	}
	// All locks are taken before any line is driven, so that a refused daemon does not disturb the owner.
	for _, line := range lines {
		if err := a.lockLine(line.pin.Name()); err != nil {
			return nil, line.wrapError(err)
		}
	}
	p, err := newPins(lines, c.Lever)
	if err != nil {
		return nil, err
	}
	if len(lines) > 0 {
		p.startPolling()
	}
	return p, nil
}

func (a *Allocator) lockLine(realName string) error {
	if a.locks[realName] != nil {
		return nil // an input that boards share
	}
	lock, err := net.ListenPacket("unixgram", lockAddressPrefix+realName)
	if errors.Is(err, syscall.EADDRINUSE) {
		return errLocked
	}
	if err != nil {
		return fmt.Errorf("cannot lock the line: %w", err)
	}
	a.locks[realName] = lock
	return nil
}

// Close lets other daemons use the lines. Call it after closing every Pins that Open returned.
func (a *Allocator) Close() {
	for _, lock := range a.locks {
		_ = lock.Close()
	}
	clear(a.locks)
}
