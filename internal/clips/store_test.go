package clips

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"boardwatch/internal/testutil"

	"github.com/stretchr/testify/require"
)

// BenchmarkStore_FreeSpace measures the first call, which reads every clip's size, and a later one.
func BenchmarkStore_FreeSpace(b *testing.B) {
	const imagesPerClip = 20
	for _, clipCount := range []int{100, 10_000} {
		b.Run(fmt.Sprint(clipCount), func(b *testing.B) {
			directory := b.TempDir()
			for i := range clipCount * imagesPerClip {
				clip := filepath.Join(directory, fmt.Sprintf("%06d-takeback", i/imagesPerClip+1))
				require.NoError(b, os.MkdirAll(clip, 0o700))
				require.NoError(b, os.WriteFile(filepath.Join(clip, fmt.Sprint(i, ".jpg")), nil, 0o600))
			}
			cpuSeconds := map[string]float64{}
			for b.Loop() {
				s := store{directory: directory, budgetBytes: 1 << 40}
				for _, call := range []string{"first", "later"} {
					cpuSeconds[call] += testutil.MeasureCPUTime(func() {
						next, err := s.freeSpace(1)
						require.NoError(b, err)
						require.Equal(b, clipCount+1, next)
					}).Seconds()
				}
			}
			for call, seconds := range cpuSeconds {
				b.ReportMetric(1000*seconds/float64(b.N), "cpu-ms/"+call)
			}
		})
	}
}
