package benchmark

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"boardwatch/game"
	"boardwatch/internal/eval"
	"boardwatch/mqtt"
	"boardwatch/mqtt/message"
)

const (
	clubFPS = 15
	// boardStartStagger separates the boards' start times, so that their moves are not simultaneous.
	boardStartStagger = 700 * time.Millisecond
	// finalMoveGracePeriod is the time after a recording's end in which its last move can still be published.
	finalMoveGracePeriod = 2 * time.Second
)

// ClubResult is the accuracy, latency and resource usage of one daemon with many cameras.
type ClubResult struct {
	Boards int `json:"boards"`
	// Perfect counts the boards whose final line is correct.
	Perfect   int `json:"perfect"`
	Plies     int `json:"plies"`
	WrongSeen int `json:"wrong_seen"`
	// Cores is CPU time divided by elapsed time. PeakMB is the highest resident memory, sampled each second. Both
	// include the daemon's children.
	Cores   float64       `json:"cores"`
	PeakMB  float64       `json:"peak_mb"`
	Latency LatencyResult `json:"latency"`
}

// String formats the result as text.
func (r ClubResult) String() string {
	return fmt.Sprintf("%d boards of 720p MJPEG at %d frames a second took %.2f cores and at most %.0f MB.\n"+
		"%d had every move right, of %d plies in all, with %d wrong seen.\n%v",
		r.Boards, clubFPS, r.Cores, r.PeakMB, r.Perfect, r.Plies, r.WrongSeen, r.Latency)
}

// boardFixture streams a recording to one of a daemon's boards, and records what that board publishes.
type boardFixture struct {
	truth     eval.GroundTruth
	recording mjpegRecording
	// startTime is when playback starts. It is far in the future until every board is ready.
	startTime   atomic.Pointer[time.Time]
	gameStarted atomic.Bool

	// line is the published main line, after takebacks and corrections.
	line     []string
	received []receivedMove
}

func newBoardFixture(truth eval.GroundTruth, recording mjpegRecording) *boardFixture {
	fixture := &boardFixture{truth: truth, recording: recording}
	fixture.setStartTime(time.Now().Add(time.Hour))
	return fixture
}

func (f *boardFixture) getStartTime() time.Time {
	return *f.startTime.Load()
}

func (f *boardFixture) setStartTime(start time.Time) {
	f.startTime.Store(&start)
}

func (f *boardFixture) startStreamServer() *httptest.Server {
	return httptest.NewServer(f.recording.newStreamHandler(f.getStartTime))
}

func (f *boardFixture) handleMessage(topic string, payload []byte) {
	decoded, _ := message.DecodeNumbered(topic, payload)
	switch decoded := decoded.(type) {
	case message.Move:
		f.line = append(f.line, decoded.UCI)
		f.received = append(f.received, receivedMove{Move: decoded, offset: time.Since(f.getStartTime())})
	case message.Event:
		retainedCount := max(len(f.line)-len(decoded.Retracted), 0)
		f.line = append(f.line[:retainedCount], decoded.Replacement...)
	case nil:
		var status message.Status
		if topic == message.TopicStatus && json.Unmarshal(payload, &status) == nil && status.State == message.StatePlaying {
			f.gameStarted.Store(true)
		}
	}
}

// MeasureClub runs program as one daemon with boardCount boards, and streams the simulated games under root to them.
// Games are reused if there are fewer games than boards.
func MeasureClub(ctx context.Context, program, root string, boardCount int, log *slog.Logger) (ClubResult, error) {
	fixtures, err := loadBoardFixtures(ctx, root, boardCount, log)
	if err != nil {
		return ClubResult{}, err
	}
	brokerURL, stopBroker, err := resolveBroker("")
	if err != nil {
		return ClubResult{}, err
	}
	defer stopBroker()
	stateDir, err := createStateDir()
	if err != nil {
		return ClubResult{}, err
	}
	defer func() { _ = os.RemoveAll(stateDir) }()

	var clients []*mqtt.Client
	closeClients := sync.OnceFunc(func() {
		for _, client := range clients {
			client.Close()
		}
	})
	defer closeClients()
	var sourceURLs []string
	for i, fixture := range fixtures {
		server := fixture.startStreamServer()
		defer server.Close()
		client, err := mqtt.Subscribe(mqtt.Config{Broker: brokerURL}, fmt.Sprint(boardID+"-", i+1), fixture.handleMessage)
		if err != nil {
			return ClubResult{}, err
		}
		sourceURLs = append(sourceURLs, server.URL)
		clients = append(clients, client)
	}
	result := ClubResult{Boards: len(fixtures)}
	err = runWithDaemon(newDaemonCommand(program, brokerURL, stateDir, sourceURLs...), func(pid int) error {
		sampler := usageSampler{pid: pid}
		if err := waitForGames(ctx, &sampler, fixtures); err != nil {
			return err
		}
		log.Info("playing in real time")
		result.Cores = sampler.measureCores(ctx, startPlayback(fixtures))
		result.PeakMB = sampler.peakMB
		return ctx.Err()
	})
	if err != nil {
		return result, err
	}
	closeClients()
	err = result.scoreBoards(fixtures, root, log)
	return result, err
}

func loadBoardFixtures(ctx context.Context, root string, boardCount int, log *slog.Logger) ([]*boardFixture, error) {
	dirs := findGameDirs(root)
	if len(dirs) == 0 {
		return nil, fmt.Errorf("there is no game under %s; it must contain games from training.simulate", root)
	}
	var fixtures []*boardFixture
	for i := range boardCount {
		if i >= len(dirs) {
			original := fixtures[i-len(dirs)]
			fixtures = append(fixtures, newBoardFixture(original.truth, original.recording))
			continue
		}
		truth, err := eval.LoadGroundTruth(dirs[i])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", dirs[i], err)
		}
		log.Info("encoding", "game", dirs[i])
		recording, err := encodeRecording(ctx, filepath.Join(dirs[i], eval.VideoFile), size720p, clubFPS, time.Hour)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", dirs[i], err)
		}
		fixtures = append(fixtures, newBoardFixture(truth, recording))
	}
	return fixtures, nil
}

// waitForGames samples the daemon's usage until every board has started a game.
func waitForGames(ctx context.Context, sampler *usageSampler, fixtures []*boardFixture) error {
	isWaiting := func(fixture *boardFixture) bool { return !fixture.gameStarted.Load() }
	for deadline := time.Now().Add(startTimeout); time.Now().Before(deadline); time.Sleep(usageSampleInterval) {
		sampler.takeSample()
		if ctx.Err() != nil || !slices.ContainsFunc(fixtures, isWaiting) {
			return ctx.Err()
		}
	}
	return fmt.Errorf("not every board started a game within %v", startTimeout)
}

// startPlayback schedules every recording, and returns the time until the last move should have been published.
func startPlayback(fixtures []*boardFixture) time.Duration {
	now := time.Now()
	var duration time.Duration
	for i, fixture := range fixtures {
		delay := time.Duration(i) * boardStartStagger
		fixture.setStartTime(now.Add(delay))
		duration = max(duration, delay+fixture.recording.getDuration()+finalMoveGracePeriod)
	}
	return duration
}

func (r *ClubResult) scoreBoards(fixtures []*boardFixture, root string, log *slog.Logger) error {
	var accumulator latencyAccumulator
	for i, fixture := range fixtures {
		r.Plies += len(fixture.truth.Moves)
		if slices.Equal(fixture.line, fixture.truth.Moves) {
			r.Perfect++
		} else {
			log.Warn("a record is wrong", "board", i+1, "actual", fixture.line, "expected", fixture.truth.Moves)
		}
		for _, move := range fixture.received {
			if move.Origin == message.OriginSeen && !fixture.truth.WasPlayed(move.Move) {
				r.WrongSeen++
			}
		}
		accumulator.addGame(fixture.truth.Played, game.StartPosition(), fixture.received)
	}
	var err error
	r.Latency, err = accumulator.buildResult(root)
	return err
}
