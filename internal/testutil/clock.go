package testutil

import (
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/require"
)

// ShiftWallClock returns instant with offset added to its wall clock reading and its monotonic reading unchanged, as
// after a step of the system clock. The time package cannot construct such a value.
func ShiftWallClock(t testing.TB, instant time.Time, offset time.Duration) time.Time {
	t.Helper()
	type layout struct {
		wall      uint64
		monotonic int64
	}
	shifted := instant.Add(offset)
	(*layout)(unsafe.Pointer(&shifted)).monotonic = (*layout)(unsafe.Pointer(&instant)).monotonic
	if shifted.Sub(instant) != 0 || shifted.Round(0).Sub(instant) != offset {
		require.FailNow(t, "instant has no monotonic reading, or time.Time has a different layout")
	}
	return shifted
}
