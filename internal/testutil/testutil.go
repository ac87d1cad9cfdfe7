// Package testutil provides test fixtures: the ONNX Runtime library, the bundled game, frame transforms, payload
// schemas, a faulty disk and the optional real data.
package testutil

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"boardwatch/camera"

	"github.com/stretchr/testify/require"
)

// DiscardLogger discards all log records.
var DiscardLogger = slog.New(slog.DiscardHandler)

// RepositoryPath joins parts to the repository's root directory.
func RepositoryPath(parts ...string) string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", filepath.Join(parts...))
}

// RuntimeLibraryPath returns the path of the ONNX Runtime library that `make build` fetches.
func RuntimeLibraryPath() string { return RepositoryPath("lib", "boardwatch", "libonnxruntime.so") }

// RequireRealData returns a path in the data directory beside the repository, and skips the test if it is missing.
func RequireRealData(t testing.TB, parts ...string) string {
	t.Helper()
	path := RepositoryPath("..", "shared", "data", filepath.Join(parts...))
	if _, err := os.Stat(path); err != nil {
		t.Skip("no real data at", path)
	}
	return path
}

// DemoVideoPath returns the path of the bundled game's video.
func DemoVideoPath() string { return RepositoryPath("internal", "demo", "game.mp4") }

// ReadDemoMoves returns the bundled game's moves.
func ReadDemoMoves(t testing.TB) []string {
	t.Helper()
	text, err := os.ReadFile(RepositoryPath("internal", "demo", "moves.txt"))
	require.NoError(t, err)
	return strings.Fields(string(text))
}

// DemoPositionFrameIndexes are the bundled game's frames that show the start and the position after each ply.
var DemoPositionFrameIndexes = []int{
	0, 30, 49, 68, 87, 106, 125, 144, 163, 182, 231, 250, 277, 296, 315, 334, 353, 372, 391, 410,
}

// ReadDemoFrames returns copies of the bundled game's frames with the given ascending indexes.
func ReadDemoFrames(t testing.TB, indexes ...int) (frames []camera.Frame) {
	t.Helper()
	ForEachFrame(t, DemoVideoPath(), func(i int, frame camera.Frame) bool {
		if slices.Contains(indexes, i) {
			frame.Pix = slices.Clone(frame.Pix)
			frames = append(frames, frame)
		}
		return len(frames) < len(indexes)
	})
	require.Len(t, frames, len(indexes))
	return frames
}

// ForEachFrame calls visit with each frame of the recording at path, until it ends or visit returns false.
func ForEachFrame(t testing.TB, path string, visit func(index int, frame camera.Frame) bool) {
	t.Helper()
	recording, err := camera.OpenRecording(path)
	require.NoError(t, err)
	defer func() { require.NoError(t, recording.Close()) }()
	for i := 0; ; i++ {
		frame, err := recording.Next(context.Background())
		if errors.Is(err, io.EOF) {
			return
		}
		require.NoError(t, err)
		if !visit(i, frame) {
			return
		}
	}
}
