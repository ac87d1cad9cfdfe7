package camera

import (
	"context"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPlayback_PlaysOnceInRealTime(t *testing.T) {
	path := writeFile(t, t.TempDir(), "a.mp4", runFFmpeg(t, clipInput, "a.mp4"))
	synctest.Test(t, func(t *testing.T) {
		source := mustOpen(t, Config{Source: path})
		start := mustNext(t, source).Time

		shortContext, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		_, err := source.Next(shortContext)
		require.ErrorIs(t, err, context.DeadlineExceeded)

		second := mustNext(t, source)
		assert.InDelta(t, getConstantRateTime(1), second.Time.Sub(start).Seconds(), 0.001, "cancelling loses no frame")
		assert.Zero(t, time.Since(second.Time))

		time.Sleep(time.Minute)
		rest, err := readAllFrames(t, source)
		assert.Equal(t, io.EOF, err)
		assert.Len(t, rest, (clipFrameCount-2)/2, "a slow reader still gets ten frames a second")
	})
}

func TestPlayback_LogsAndSkipsUnreadableFrames(t *testing.T) {
	directory := t.TempDir()
	jpeg := encodeJPEG(t, newUniformImage(orange))
	writeFile(t, directory, "1.jpg", jpeg)
	writeFile(t, directory, "2.jpg", nil)
	writeFile(t, directory, "3.jpg", jpeg)
	synctest.Test(t, func(t *testing.T) {
		log, logged := newRecordingLogger()
		source, err := Open(t.Context(), Config{Source: directory, LockFocus: true}, log)
		require.NoError(t, err)
		defer source.Close()

		frames, err := readAllFrames(t, source)
		assert.Equal(t, io.EOF, err)
		require.Len(t, frames, 2)
		assert.Equal(t, 2*time.Second, time.Since(frames[0].Time))
		assert.Contains(t, logged.String(), "2.jpg: the file is empty")
		assert.Contains(t, logged.String(), "keys=[lock_focus]")
	})
}
