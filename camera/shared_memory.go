package camera

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// sharedMemory passes a frame from the capture process to the parent. The capture process writes to it only
// between a request and its reply.
type sharedMemory struct {
	file   *os.File
	mapped []byte
}

func newSharedMemory() (*sharedMemory, error) {
	fd, err := unix.MemfdCreate("frame", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	return &sharedMemory{file: os.NewFile(uintptr(fd), "frame")}, nil
}

// mapBytes returns the leading size bytes. It grows the mapping if necessary, which invalidates earlier results.
func (s *sharedMemory) mapBytes(size int) (_ []byte, err error) {
	if size > len(s.mapped) {
		s.unmap()
		if err = unix.Fallocate(int(s.file.Fd()), 0, 0, int64(size)); err != nil {
			return nil, err
		}
		s.mapped, err = unix.Mmap(int(s.file.Fd()), 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
		if err != nil {
			return nil, fmt.Errorf("cannot map %d bytes for a frame: %w", size, err)
		}
	}
	return s.mapped[:size], nil
}

func (s *sharedMemory) unmap() {
	if s.mapped != nil {
		_ = unix.Munmap(s.mapped)
	}
	s.mapped = nil
}

func (s *sharedMemory) close() {
	s.unmap()
	_ = s.file.Close()
}
