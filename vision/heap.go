package vision

/*
#include <malloc.h>

// This runs before Go starts its threads, each of which would get its own arena. Blocks up to the size of
// the large model's biggest are reused, and bigger ones are returned to the system at once.
__attribute__((constructor)) static void tune_heap(void) {
	const int reused_bytes = 8 << 20;
	mallopt(M_ARENA_MAX, 1);
	mallopt(M_MMAP_THRESHOLD, reused_bytes);
	mallopt(M_TRIM_THRESHOLD, 4 * reused_bytes);
}
*/
import "C"

import (
	"math"
	"time"
)

// trimHeap returns to the system the memory that loading or running a model has freed.
func trimHeap() { C.malloc_trim(0) }

// trimDelay spans a burst of passes, each of which would be a quarter slower if its pages were faulted in again.
const trimDelay = 700 * time.Millisecond

var trimTimer = time.AfterFunc(math.MaxInt64, trimHeap)

func scheduleHeapTrim() { trimTimer.Reset(trimDelay) }
