package camera

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"boardwatch/camera/cameratest"

	"github.com/stretchr/testify/require"
)

const (
	testWidth    = 64
	testHeight   = 48
	testPassword = cameratest.Password

	parentEnvironmentKey = "CAMERA_TEST_PARENT_SOURCE"
)

func TestMain(m *testing.M) {
	ServeIfChild()
	if source := os.Getenv(parentEnvironmentKey); source != "" {
		runAsParent(source)
	}
	// By default the race detector delays every child process for a second at its exit.
	os.Setenv("GORACE", "atexit_sleep_ms=0")
	os.Exit(m.Run())
}

// runAsParent opens a source and exits without closing it, as a crash would.
func runAsParent(source string) {
	if _, err := Open(context.Background(), Config{Source: source}, slog.Default()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// newRecordingLogger returns a logger and its output, which is safe to read once the source is closed.
func newRecordingLogger() (*slog.Logger, *bytes.Buffer) {
	var text bytes.Buffer
	return slog.New(slog.NewTextHandler(&text, &slog.HandlerOptions{Level: slog.LevelDebug})), &text
}

func mustOpen(t *testing.T, c Config) Source {
	t.Helper()
	source, err := Open(t.Context(), c, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, source.Close()) })
	return source
}

func mustNext(t *testing.T, source Source) Frame {
	t.Helper()
	frame, err := source.Next(t.Context())
	require.NoError(t, err)
	return frame
}

// readAllFrames returns every frame up to the first error.
func readAllFrames(t *testing.T, source Source) ([]Frame, error) {
	var frames []Frame
	for {
		frame, err := source.Next(t.Context())
		if err != nil {
			return frames, err
		}
		frame.Pix = bytes.Clone(frame.Pix)
		frames = append(frames, frame)
	}
}

func fillImage[T draw.Image](canvas T, fill color.Color) T {
	draw.Draw(canvas, canvas.Bounds(), image.NewUniform(fill), image.Point{}, draw.Src)
	return canvas
}

func newUniformImage(fill color.Color) image.Image {
	return fillImage(image.NewRGBA(image.Rect(0, 0, testWidth, testHeight)), fill)
}

func encodeJPEG(t testing.TB, source image.Image) []byte {
	var encoded bytes.Buffer
	require.NoError(t, jpeg.Encode(&encoded, source, nil))
	return encoded.Bytes()
}

func writeFile(t *testing.T, directory, name string, data []byte) string {
	path := filepath.Join(directory, name)
	require.NoError(t, os.WriteFile(path, data, 0o600))
	return path
}

// runFFmpeg returns the file that FFmpeg writes. With no name, it writes to a pipe.
func runFFmpeg(t *testing.T, arguments, name string) []byte {
	t.Helper()
	output := "pipe:"
	if name != "" {
		output = filepath.Join(t.TempDir(), name)
	}
	fields := append(strings.Fields("-v error "+arguments), output)
	command := exec.CommandContext(t.Context(), "ffmpeg", fields...)
	command.Stderr = t.Output()
	data, err := command.Output()
	require.NoError(t, err, "the tests need ffmpeg")
	if name != "" {
		data, err = os.ReadFile(output)
		require.NoError(t, err)
	}
	return data
}
