package testutil

import (
	"syscall"
	"time"
)

// MeasureCPUTime returns the CPU time that the process uses while job runs, which is nearly independent of load.
func MeasureCPUTime(job func()) time.Duration {
	readCPUTime := func() time.Duration {
		var usage syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only for invalid arguments.
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	before := readCPUTime()
	job()
	return readCPUTime() - before
}
