package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"image"
	"image/png"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"boardwatch/camera"
	"boardwatch/camera/cameratest"
	"boardwatch/internal/testutil"
	"boardwatch/mqtt/mqtttest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// limitMemory gives each process less memory than an image just over the size limit needs.
func limitMemory(t *testing.T, cmd *exec.Cmd) *exec.Cmd {
	prlimit, err := exec.LookPath("prlimit")
	require.NoError(t, err)
	cmd.Path = prlimit
	cmd.Args = append([]string{prlimit, "--data=600000000"}, cmd.Args...)
	return cmd
}

// setJPEGHeaderSize changes only the dimensions in a baseline JPEG's header.
func setJPEGHeaderSize(jpeg []byte, width, height uint16) []byte {
	jpeg = slices.Clone(jpeg)
	size := jpeg[bytes.Index(jpeg, []byte{0xff, 0xc0, 0, 17})+5:]
	binary.BigEndian.PutUint16(size, height)
	binary.BigEndian.PutUint16(size[2:], width)
	return jpeg
}

// startDaemonWithGame starts a daemon and waits until a game has started.
func startDaemonWithGame(t *testing.T, source string) *outputBuffer {
	broker := mqtttest.StartMosquitto(t)
	received := startSubscriber(t, fmt.Sprint(broker.Port), "-T", "boardwatch/+/workspace", "-T", "homeassistant/#")
	config := writeTempFile(t, "c.toml", []byte("camera.stall_timeout_seconds = 3"))
	startInBackground(t, limitMemory(t, newCommand(t,
		"run", "--config", config, "--source", source, "--broker", broker.URL, "--board", "b", "--listen", "off")))
	received.waitForMatch(t, `game_started`)
	return received
}

func assertSingleCompleteGame(t *testing.T, received *outputBuffer, moves []string) {
	summary := summarizeDelivery(received.String())
	require.Len(t, summary.gameIDs, 1)
	assert.Equal(t, moves, summary.movesByGame[summary.gameIDs[0]])
	assert.Empty(t, summary.violations)
}

func TestRun_GameSurvivesCameraFaults(t *testing.T) {
	t.Parallel()
	const resizedPly = 5
	moves := testutil.ReadDemoMoves(t)[:resizedPly+2]
	var frames []camera.Frame
	for ply, frame := range testutil.ReadDemoFrames(t, testutil.DemoPositionFrameIndexes[:len(moves)+1]...) {
		if ply == resizedPly {
			frame = testutil.ResizeFrame(t, frame, 1.5)
		}
		frames = append(frames, testutil.ApplyGainAndNoise(frame, 1, 3, 1), testutil.ApplyGainAndNoise(frame, 1, 3, 2))
	}
	jpegs := encodeJPEGs(t, frames)
	c := new(demoCamera)
	var sentCount atomic.Int32
	getNoisyJPEG := func() []byte { return jpegs[2*c.ply.Load()+sentCount.Add(1)%2] }
	c.start(t, getNoisyJPEG)
	received := startDaemonWithGame(t, c.url)

	garbage := make([]byte, 20_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(garbage)
	for i, fault := range []struct {
		nextJPEG        func() []byte
		expectedProblem string
	}{
		{nextJPEG: func() []byte { return jpegs[0] }, expectedProblem: "an identical frame"},
		{nextJPEG: nil, expectedProblem: "stopped delivering frames"},
		{nextJPEG: func() []byte { return nil }, expectedProblem: "no frame"},
		{
			nextJPEG:        func() []byte { return setJPEGHeaderSize(getNoisyJPEG(), 15_000, 15_000) },
			expectedProblem: "megapixels",
		},
		{nextJPEG: getNoisyJPEG}, // to the resizedPly resolution
		{nextJPEG: getNoisyJPEG}, // and back
		{nextJPEG: func() []byte { return garbage }, expectedProblem: "stopped delivering frames"},
	} {
		time.Sleep(2 * time.Second) // so that the daemon measures the sensor noise
		precedingMove := fmt.Sprintf(`(?s)move [^\n]*"ply":%d,.*`, i)
		c.nextJPEG.Store(&fault.nextJPEG)
		if i == 0 {
			precedingMove = ""
		}
		if fault.expectedProblem != "" {
			received.waitForMatch(t, precedingMove+`status [^\n]*"no_camera"[^\n]*`+fault.expectedProblem)
		}
		c.ply.Add(1)
		c.nextJPEG.Store(&getNoisyJPEG)
		received.waitForMatch(t, `move .*"`+moves[i]+`"`)
	}
	assertSingleCompleteGame(t, received, moves)
}

func TestRun_GameSurvivesRTSPServerRestart(t *testing.T) {
	t.Parallel()
	directory := testutil.WriteImageSequence(t, testutil.ReadDemoFrames(t, testutil.DemoPositionFrameIndexes[:3]...)...)
	getInput := func(ply int) []string {
		return []string{"-i", filepath.Join(directory, fmt.Sprint(ply, ".jpg"))}
	}
	server := cameratest.StartRTSP(t, 100*time.Millisecond, getInput(0)...)
	received := startDaemonWithGame(t, server.URL)
	server.SetFrames(1, getInput(1)...)
	received.waitForMatch(t, `move .*"e2e4"`)

	server.Stop()
	received.waitForMatch(t, `status .*"no_camera".*check the port`)
	server.SetFrames(1, getInput(2)...)
	server.Start()
	received.waitForMatch(t, `move .*"g8f6"`)
	assertSingleCompleteGame(t, received, testutil.ReadDemoMoves(t)[:2])
	assert.NotContains(t, received.String(), cameratest.Password)
}

func TestRead_RejectsOversizedAndMalformedImagesUnderMemoryLimit(t *testing.T) {
	t.Parallel()
	valid := encodeJPEGs(t, testutil.ReadDemoFrames(t, 0))[0]
	var decompressionBomb bytes.Buffer
	encoder := png.Encoder{CompressionLevel: png.BestSpeed}
	require.NoError(t, encoder.Encode(&decompressionBomb, image.NewGray(image.Rect(0, 0, 8100, 8000))))
	outcome := runToCompletion(t, limitMemory(t, newCommand(t, "read",
		writeTempFile(t, "huge.jpg", setJPEGHeaderSize(valid, 30_000, 30_000)),
		writeTempFile(t, "bomb.png", decompressionBomb.Bytes()),
		writeTempFile(t, "cut.jpg", valid[:len(valid)/2]),
		writeTempFile(t, "largest.jpg", setJPEGHeaderSize(valid, 8000, 8000)),
		writeTempFile(t, "board.jpg", valid),
	)))
	assert.Equal(t, 1, outcome.status)
	assert.Regexp(t, `(?s)huge.jpg[^\n]*megapixels.*bomb.png[^\n]*megapixels.*cut.jpg[^\n]*truncated.*largest.jpg`,
		outcome.stdout+outcome.stderr)
	assert.Contains(t, outcome.stdout, "/8/8/8/8/")
}
