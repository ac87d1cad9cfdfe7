package camera

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	clipFrameCount = 40
	// Each frame is brighter than the last, so that order can be checked.
	clipInput = "-f lavfi -i nullsrc=s=64x48:r=20:d=2,geq=lum=30+4*N+20*random(1):cb=128:cr=128 "
	longAudio = "-f lavfi -i sine=d=3:r=8000 "
	// The second half has three times the interval of the first.
	variableRate = "-vf setpts='if(lt(N,20),N,3*N-40)' -vsync passthrough "
)

func getConstantRateTime(frame int) float64 {
	return float64(frame) / 20
}

func getVariableRateTime(frame int) float64 {
	return float64(max(frame, 3*frame-40)) / 20
}

func getBrightness(frame Frame) float64 {
	sum := 0
	for _, value := range frame.Pix {
		sum += int(value)
	}
	return float64(sum) / float64(len(frame.Pix))
}

func mustOpenRecording(t *testing.T, path string) *Recording {
	t.Helper()
	recording, err := OpenRecording(path)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, recording.Close()) })
	return recording
}

func TestVideo_ReadsCompleteAndTruncatedFiles(t *testing.T) {
	for name, test := range map[string]struct {
		arguments  string
		piped      bool
		getSeconds func(frame int) float64
	}{
		"b-frames.mp4": {arguments: "-qp 4 -movflags faststart", getSeconds: getConstantRateTime},
		"fragments.mp4": {
			arguments:  "-qp 4 -g 5 -movflags frag_keyframe+empty_moov",
			getSeconds: getConstantRateTime,
		},
		"variable.mp4": {
			arguments:  longAudio + variableRate + "-qp 4 -bf 0 -movflags faststart",
			getSeconds: getVariableRateTime,
		},
		"variable.mkv": {
			arguments:  longAudio + variableRate + "-qp 4 -bf 0 -c:a pcm_u8",
			getSeconds: getVariableRateTime,
		},
		"audio.avi":      {arguments: longAudio + "-c:v mjpeg -q:v 2 -c:a pcm_u8", getSeconds: getConstantRateTime},
		"streamed.webm":  {arguments: "-c:v libvpx-vp9 -b:v 1M -f webm", piped: true, getSeconds: getConstantRateTime},
		"with 10:30.mkv": {arguments: "-c:v mjpeg -q:v 2 -f matroska", piped: true, getSeconds: getConstantRateTime},
	} {
		t.Run(name, func(t *testing.T) {
			output := name
			if test.piped {
				output = ""
			}
			data := runFFmpeg(t, clipInput+test.arguments, output)

			complete, err := readAllFrames(t, mustOpenRecording(t, writeFile(t, t.TempDir(), name, data)))
			require.Equal(t, io.EOF, err)
			require.Len(t, complete, clipFrameCount)
			for i := 1; i < clipFrameCount; i++ {
				offset := complete[i].Time.Sub(complete[0].Time)
				assert.InDelta(t, test.getSeconds(i), offset.Seconds(), 0.002, "frame %d", i)
				assert.Greater(t, getBrightness(complete[i]), getBrightness(complete[i-1]), "frame %d", i)
				assert.False(t, complete[i].Still)
			}

			truncated := mustOpenRecording(t, writeFile(t, t.TempDir(), name, data[:len(data)/2]))
			intact, err := readAllFrames(t, truncated)
			assert.ErrorContains(t, err, "truncated")
			assert.NotErrorIs(t, err, io.EOF)
			assert.Greater(t, len(intact), clipFrameCount/4)
			for i, frame := range intact {
				isIntact := slices.ContainsFunc(complete, func(f Frame) bool { return bytes.Equal(f.Pix, frame.Pix) })
				assert.True(t, isIntact, "frame %d is damaged", i)
			}
			_, err = truncated.Next(t.Context())
			assert.Equal(t, io.EOF, err)
		})
	}
}

func TestVideo_AcceptsUnusualContainers(t *testing.T) {
	for name, data := range map[string][]byte{
		"trailer.mp4":  append(runFFmpeg(t, clipInput, "a.mp4"), "a phone's own trailer"...),
		"trailer.mkv":  append(runFFmpeg(t, clipInput, "a.mkv"), "an appended note"...),
		"streamed.avi": runFFmpeg(t, clipInput+"-c:v mjpeg -f avi", ""),
		"long-pause.mkv": runFFmpeg(t, clipInput+"-f lavfi -i sine=d=40:samples_per_frame=128:r=8000 "+
			"-vf setpts=N+600*gte(N\\,20) -vsync passthrough -c:a pcm_u8", "a.mkv"),
		"raw.h264": runFFmpeg(t, clipInput, "a.h264"),
	} {
		frames, err := readAllFrames(t, mustOpenRecording(t, writeFile(t, t.TempDir(), name, data)))
		assert.Equal(t, io.EOF, err, name)
		assert.Len(t, frames, clipFrameCount, name)
		for i := 1; i < len(frames); i++ {
			assert.True(t, frames[i].Time.After(frames[i-1].Time), "%s, frame %d", name, i)
		}
	}
}

func TestRecording_ReportsLengthAndCloses(t *testing.T) {
	recording := mustOpenRecording(t, writeFile(t, t.TempDir(), "a.mp4", runFFmpeg(t, clipInput, "a.mp4")))
	assert.Equal(t, clipFrameCount, recording.Len())
	first := mustNext(t, recording)
	assert.Same(t, &first.Pix[0], &mustNext(t, recording).Pix[0], "memory is reused")
	require.NoError(t, recording.Close())
	_, err := recording.Next(t.Context())
	assert.ErrorIs(t, err, os.ErrClosed)
}

func TestOpenRecording_ExplainsInvalidFiles(t *testing.T) {
	directory := t.TempDir()
	indexAtEnd := runFFmpeg(t, clipInput, "a.mp4")
	for path, expected := range map[string]string{
		t.TempDir():                               "contains no images",
		filepath.Join(directory, "absent.mp4"):    "check the path",
		writeFile(t, directory, "empty.mp4", nil): "is empty",
		writeFile(t, directory, "cut.mp4", indexAtEnd[:len(indexAtEnd)/2]):              "truncated",
		writeFile(t, directory, "text.mp4", []byte("1. e4 e5")):                         "not a video",
		writeFile(t, directory, "notes.txt", []byte(strings.Repeat("1. e4 e5\n", 500))): "not a video",
	} {
		_, err := OpenRecording(path)
		assert.ErrorContains(t, err, path)
		assert.ErrorContains(t, err, expected)
	}
}

func TestRecording_UsesCreationTime(t *testing.T) {
	const metadata = "-metadata creation_time=2019-05-04T12:00:00Z"
	created := time.Date(2019, time.May, 4, 12, 0, 0, 0, time.UTC)
	readFirstTime := func(arguments, name string) time.Time {
		recording := mustOpenRecording(t, writeFile(t, t.TempDir(), name, runFFmpeg(t, clipInput+arguments, name)))
		recording.UseCreationTime()
		return mustNext(t, recording).Time
	}
	for _, name := range []string{"a.mp4", "a.mov", "a.mkv"} {
		assert.WithinDuration(t, created, readFirstTime(metadata, name), 0, name)
		start := time.Now()
		assert.False(t, readFirstTime("", name).Before(start), "%s has no creation time", name)
	}
}

func FuzzContainer(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x08ftyp\x00\x00\x00\x01mdat\xff\xff\xff\xff\xff\xff\xff\xff"))
	f.Add([]byte("RIFF\x04\x00\x00\x00AVI RIFF\x40\x00\x00\x00"))
	f.Add([]byte("\x1a\x45\xdf\xa3\x80\x18\x53\x80\x67\xff\xa3\x85ab"))
	f.Fuzz(func(t *testing.T, data []byte) {
		file := bytes.NewReader(data)
		if isContainerTruncated(file, file.Size()) {
			assert.NotNil(t, selectChunkParser(file), "only a known container can be reported as truncated")
		}
		assert.Less(t, time.Until(readCreationTime(file, file.Size())), 25*time.Hour)
	})
}
