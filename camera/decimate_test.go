package camera

import (
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDecimate_KeepsTenFPSAndBothEnds(t *testing.T) {
	for rate, expectedCount := range map[string]int{"5": 10, "10": 20, "15": 30, "30": 21, "60": 21} {
		input := "-f lavfi -i nullsrc=s=64x48:r=" + rate + ":d=2,geq=lum=30+90*T:cb=128:cr=128 -qp 0"
		path := writeFile(t, t.TempDir(), "clip.mp4", runFFmpeg(t, input, "clip.mp4"))
		all, _ := readAllFrames(t, mustOpenRecording(t, path))
		source := mustOpenRecording(t, path).Decimate()
		frames, err := readAllFrames(t, source)
		require.ErrorIs(t, err, io.EOF)
		require.NoError(t, source.Close())

		require.Len(t, frames, expectedCount, rate)
		assert.Equal(t, all[0].Pix, frames[0].Pix)
		assert.Equal(t, all[len(all)-1].Pix, frames[expectedCount-1].Pix)
		maxInterval := max(maxDecimatedInterval, all[1].Time.Sub(all[0].Time)+time.Millisecond)
		for i, frame := range frames[1:] {
			assert.LessOrEqual(t, frame.Time.Sub(frames[i].Time), maxInterval)
			assert.Greater(t, getBrightness(frame), getBrightness(frames[i]))
		}
	}
}
