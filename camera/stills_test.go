package camera

import (
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestStills_AreInNaturalOrderOneSecondApart(t *testing.T) {
	directory := t.TempDir()
	jpeg := encodeJPEG(t, newUniformImage(orange))
	expected := []string{
		"1.jpeg", "2.JPG", "010.jpg", "11.Jpg", "game.jpg", "game (2).jpg", "game (10).jpg", "ply9.jpg", "ply10.jpg",
	}
	for _, name := range append([]string{"._1.jpg", "truth.json"}, expected...) {
		writeFile(t, directory, name, jpeg)
	}
	require.NoError(t, os.Mkdir(filepath.Join(directory, "3.jpg"), 0o700))

	recording := mustOpenRecording(t, directory)
	assert.Equal(t, len(expected), recording.Len())
	frames, err := readAllFrames(t, recording)
	assert.Equal(t, io.EOF, err)
	require.Len(t, frames, len(expected))
	for i, frame := range frames {
		assert.Equal(t, expected[i], frame.Name)
		assert.Equal(t, time.Duration(i)*time.Second, frame.Time.Sub(frames[0].Time))
		assert.True(t, frame.Still)
	}
}

func TestStills_ContinueAfterInvalidFile(t *testing.T) {
	directory := t.TempDir()
	jpeg := encodeJPEG(t, newUniformImage(orange))
	writeFile(t, directory, "1.jpg", jpeg[:20])
	good := writeFile(t, directory, "2.jpg", jpeg)

	recording := mustOpenRecording(t, directory)
	_, err := recording.Next(t.Context())
	assert.ErrorContains(t, err, "1.jpg: the image is truncated")
	assert.NotErrorIs(t, err, io.EOF)
	assert.Equal(t, "2.jpg", mustNext(t, recording).Name)

	assert.True(t, mustNext(t, mustOpenRecording(t, good)).Still, "a single still is a recording too")
}
