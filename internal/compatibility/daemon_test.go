package compatibility

import (
	"context"
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"boardwatch/camera"
	"boardwatch/daemon"
	"boardwatch/game"
	"boardwatch/game/record"
	"boardwatch/internal/clips"
	"boardwatch/internal/pipeline"
	"boardwatch/internal/testutil"
	"boardwatch/mqtt"
	"boardwatch/mqtt/message"
	"boardwatch/mqtt/mqtttest"
	"boardwatch/vision"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// messageRecorder stores the messages of a subscription. It is safe for concurrent use.
type messageRecorder struct {
	mutex    sync.Mutex
	messages []message.Message
}

func (r *messageRecorder) handleMessage(topic string, payload []byte) {
	if m, err := message.Decode(topic, payload); err == nil {
		r.mutex.Lock()
		defer r.mutex.Unlock()
		r.messages = append(r.messages, m)
	}
}

// waitForMessage returns the first recorded message of type M for which isMatch is true.
func waitForMessage[M message.Message](t *testing.T, r *messageRecorder, isMatch func(M) bool) M {
	t.Helper()
	var match M
	require.Eventually(t, func() bool {
		r.mutex.Lock()
		defer r.mutex.Unlock()
		for _, recorded := range r.messages {
			if m, isOfType := recorded.(M); isOfType && isMatch(m) {
				match = m
				return true
			}
		}
		return false
	}, waitTimeout, pollInterval, "no matching %T", match)
	return match
}

// startDaemon runs a daemon on stateDir. Its camera shows the fixture's last position, and then the next one.
func startDaemon(t *testing.T, stateDir string) (*messageRecorder, *mqtt.Client) {
	const stillsPerPosition = 4
	var stills []camera.Frame
	for _, frame := range testutil.ReadDemoFrames(t, testutil.DemoPositionFrameIndexes[4:6]...) {
		stills = append(stills, slices.Repeat([]camera.Frame{frame}, stillsPerPosition)...)
	}
	config := daemon.Config{Board: boardID, StateDir: stateDir, Listen: daemon.ListenOff}
	config.Camera.Source = testutil.WriteImageSequence(t, stills...)
	config.MQTT.Broker = mqtttest.StartMosquitto(t).URL
	config.Vision.Runtime = testutil.RuntimeLibraryPath()
	recorder := new(messageRecorder)
	client, err := mqtt.Subscribe(config.MQTT, boardID, recorder.handleMessage)
	require.NoError(t, err)
	t.Cleanup(client.Close)

	ctx, cancel := context.WithCancel(context.Background())
	result := make(chan error, 1)
	go func() { result <- daemon.Run(ctx, config, slog.New(slog.NewTextHandler(t.Output(), nil))) }()
	t.Cleanup(func() {
		cancel()
		assert.NoError(t, <-result)
	})
	return recorder, client
}

func TestDaemon_ResumesFromStateDirectory(t *testing.T) {
	t.Parallel()
	stateDir := filepath.Join(copyFixtures(t), "state")
	// The journal alone must hold the whole game.
	require.NoError(t, os.RemoveAll(filepath.Join(stateDir, boardID, "games")))
	recorder, client := startDaemon(t, stateDir)
	finalStatus := waitForMessage(t, recorder, func(status message.Status) bool {
		return slices.ContainsFunc(status.Problems, func(problem message.Problem) bool {
			return problem.Code == message.ProblemSourceEnded
		})
	})
	assert.Len(t, finalStatus.Problems, 1)

	t.Run("calibration cache", func(t *testing.T) {
		assert.Equal(t, message.CalibrationCached, finalStatus.Calibration)
	})
	t.Run("robot.json", func(t *testing.T) {
		pieces := waitForMessage(t, recorder, func(pieces message.Pieces) bool { return pieces.Arm == message.ArmValid })
		// The arm's origin is 100, 200 and 5 mm from the board's.
		rook := pieces.Pieces[0]
		assert.InDelta(t, rook.X+100, rook.Arm.X, 1)
		assert.InDelta(t, rook.Y+200, rook.Arm.Y, 1)
		assert.InDelta(t, rook.Z+5, rook.Arm.Z, 1)
		var graveyard []game.Piece
		for _, slot := range pieces.Graveyard[:3] {
			graveyard = append(graveyard, slot.Piece)
		}
		encoded, err := json.Marshal(graveyard)
		require.NoError(t, err)
		assert.JSONEq(t, `["Q","q","n"]`, string(encoded))
	})
	t.Run("journal", func(t *testing.T) {
		undelivered := waitForMessage(t, recorder, func(message.Move) bool { return true })
		assert.Equal(t, "d7d5", undelivered.UCI)
		assert.Equal(t, 5, undelivered.Seq)
		assert.True(t, undelivered.Late)

		next := waitForMessage(t, recorder, func(move message.Move) bool { return move.UCI == "e5d6" })
		assert.Equal(t, gameID, next.Game)
		assert.Equal(t, 6, next.Seq)
		savedPGN := string(readFile(t, filepath.Join(stateDir, boardID, "games", gameID+".pgn")))
		originalPGN := string(readFile(t, getFixturePath("state", boardID, "games", gameID+".pgn")))
		assert.Subset(t, strings.Fields(savedPGN), strings.Fields(originalPGN), "the tags, moves and move times")

		require.NoError(t, client.SendCommand([]byte(`{"type":"undo","id":"graveyard"}`)))
		reply := waitForMessage(t, recorder, func(message.Reply) bool { return true })
		assert.Equal(t, message.ErrorRepeated, reply.Error, "the ids of executed commands")

		require.NoError(t, client.SendCommand([]byte(`{"type":"new_game"}`)))
		started := waitForMessage(t, recorder, message.Event.StartsNewGame)
		assert.Equal(t, record.Players{White: "Player C", Black: "Player D"}, started.Players, "the settings")
	})
}

func loadModels(t *testing.T) vision.Models {
	readers, err := vision.LoadModels(vision.Config{Runtime: testutil.RuntimeLibraryPath()}, "")
	require.NoError(t, err)
	t.Cleanup(readers.Close)
	return readers
}

func TestSetFile_RetainsEveryEmbedding(t *testing.T) {
	t.Parallel()
	type setFile struct {
		Version    int           `json:"version"`
		Model      string        `json:"model"`
		Embeddings [][][]float32 `json:"looks"`
	}
	decodeFile := func(path string) setFile {
		var file setFile
		require.NoError(t, json.Unmarshal(readFile(t, path), &file))
		return file
	}
	model := loadModels(t).Small
	path := filepath.Join(t.TempDir(), "set.json")
	original := decodeFile(getFixturePath("state", boardID, "set.json"))
	require.NotEmpty(t, slices.Concat(original.Embeddings...))

	// A set is valid for one model only, so the fixture is given the current model's id.
	require.NoError(t, model.SaveExemplars(path, new(vision.ExemplarStore)))
	content := replaceOnce(t, readFile(t, getFixturePath("state", boardID, "set.json")),
		original.Model, decodeFile(path).Model)
	require.NoError(t, os.WriteFile(path, content, 0o600))
	set, err := model.LoadExemplars(path)
	require.NoError(t, err)
	require.NoError(t, model.SaveExemplars(path, &set))

	assert.Equal(t, original.Embeddings, decodeFile(path).Embeddings)
}

func TestClip_ReplaysWithItsTimesAndCorners(t *testing.T) {
	t.Parallel()
	directory := findOnlyFile(t, getFixturePath("state", boardID, "clips", "*"))
	recording, err := camera.OpenRecording(directory)
	require.NoError(t, err)
	defer func() { assert.NoError(t, recording.Close()) }()
	clip, err := clips.Open(directory, recording)
	require.NoError(t, err)
	require.NotNil(t, clip)
	assert.Equal(t, game.StartFEN, clip.Start.FEN())
	assert.Equal(t, 171.12, clip.Corners[0].X)

	options := pipeline.Options{Start: clip.Start, Corners: clip.Corners}
	board := pipeline.New(loadModels(t), options, testutil.DiscardLogger)
	var moves []message.Move
	var events []message.Event
	require.NoError(t, board.Replay(t.Context(), clip, func(messages []message.Message) error {
		for _, m := range messages {
			switch m := m.(type) {
			case message.Move:
				moves = append(moves, m)
			case message.Event:
				events = append(events, m)
			}
		}
		return nil
	}))

	require.Len(t, moves, 2)
	assert.Equal(t, "e2e4", moves[0].UCI)
	assert.Equal(t, "g8f6", moves[1].UCI)
	require.Len(t, events, 2)
	assert.Equal(t, record.Takeback, events[1].Type)
	duration := time.Time(events[1].Time).Sub(time.Time(events[0].Time))
	assert.Equal(t, 4486*time.Millisecond, duration, "the last of times_ms")
}
