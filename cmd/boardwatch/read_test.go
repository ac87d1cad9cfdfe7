package main

import (
	"image/color"
	"image/jpeg"
	"os"
	"path/filepath"
	"testing"

	"boardwatch/internal/testutil"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRead_LearnsSetFromStartPosition(t *testing.T) {
	directory := testutil.WriteImageSequence(t, testutil.ReadDemoFrames(t, 0, 68)...)
	start := filepath.Join(directory, "0.jpg")
	later := filepath.Join(directory, "1.jpg")
	outcome := runProgram(t, "read", "--raw", "--turn", "black", "--teach", start, later)
	require.Zero(t, outcome.status, outcome.stderr)
	assert.Equal(t, later+"\trnbqkb1r/pppppppp/5n2/4P3/8/8/PPPP1PPP/RNBQKBNR b KQkq - 0 1\n", outcome.stdout)

	outcome = runProgram(t, "read", "--teach", later, start)
	assert.Equal(t, 1, outcome.status)
	assert.Contains(t, outcome.stderr, "1.jpg: the board differs from the start position at e2, e5, f6, g8;")
	assert.Empty(t, outcome.stdout)
}

func TestRead_WritesOverlays(t *testing.T) {
	frames := testutil.ReadDemoFrames(t, 30, 49)
	outputDirectory := filepath.Join(t.TempDir(), "seen")
	first := filepath.Join(testutil.WriteImageSequence(t, frames[0]), "0.jpg")
	sameName := filepath.Join(testutil.WriteImageSequence(t, frames[1]), "0.jpg")
	outcome := runProgram(t, "read", "--json", "--overlay", outputDirectory, first, sameName)
	require.Zero(t, outcome.status, outcome.stderr)
	lines := parseOutputLines(t, outcome.stdout)
	assert.Equal(t, filepath.Join(outputDirectory, "0.overlay.jpg"), lines[0].Overlay)
	assert.Equal(t, filepath.Join(outputDirectory, "0-2.overlay.jpg"), lines[1].Overlay)
	assert.Len(t, lines[0].Bases, 32)
	assert.InDeltaSlice(t, []float64{4.5, 3.5}, lines[0].Bases["e4"], 0.15)

	file, err := os.Open(lines[0].Overlay)
	require.NoError(t, err)
	defer func() { require.NoError(t, file.Close()) }()
	overlay, err := jpeg.Decode(file)
	require.NoError(t, err)
	assert.Equal(t, frames[0].Width, overlay.Bounds().Dx())
	a1 := lines[0].Corners["a1"]
	marker := color.RGBAModel.Convert(overlay.At(int(a1[0]), int(a1[1])-10)).(color.RGBA)
	assert.True(t, marker.B > 200 && marker.R < 60, "a blue disc marks a1: %v", marker)

	outcome = runProgram(t, "read", "--overlay", first, first)
	assert.Equal(t, 1, outcome.status)
	assert.Contains(t, outcome.stderr, "--overlay needs a folder")
}
