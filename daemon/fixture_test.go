package daemon

import (
	"context"
	"fmt"
	"image"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"boardwatch/camera"
	"boardwatch/game"
	"boardwatch/game/pgn"
	"boardwatch/game/record"
	"boardwatch/internal/testutil"
	"boardwatch/mqtt"
	"boardwatch/mqtt/message"
	"boardwatch/mqtt/mqtttest"
	"boardwatch/robot/pins"
	"boardwatch/vision"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	waitTimeout  = time.Minute
	pollInterval = 10 * time.Millisecond

	bytesPerPixel = 3
	// openingPlyCount is the number of plies of the demo game that showPositions can show.
	openingPlyCount = 6
	// Each position is shown for positionDuration, in framesPerPosition frames.
	positionDuration  = 900 * time.Millisecond
	framesPerPosition = 3
)

// loadSmallFrames returns frames of the demo video at half size, cropped to the board and shifted right by shiftX.
func loadSmallFrames(t testing.TB, shiftX int, indexes ...int) []camera.Frame {
	const width, height = 480, 360
	frames := testutil.ReadDemoFrames(t, indexes...)
	for i, frame := range frames {
		frame = testutil.TransformFrame(t, frame, 0, 0.5, image.Pt((width-frame.Width)/2+shiftX, (height-frame.Height)/2))
		frames[i] = camera.Frame{Width: width, Height: height}
		for y := range height {
			frames[i].Pix = append(frames[i].Pix, frame.Pix[bytesPerPixel*y*frame.Width:][:bytesPerPixel*width]...)
		}
	}
	return frames
}

var openingCache struct {
	once   sync.Once
	frames []camera.Frame
}

// getOpeningFrame returns a small frame of the demo game's position after ply, up to openingPlyCount.
func getOpeningFrame(t testing.TB, ply int) camera.Frame {
	openingCache.once.Do(func() {
		openingCache.frames = loadSmallFrames(t, 0, testutil.DemoPositionFrameIndexes[:openingPlyCount+1]...)
	})
	return openingCache.frames[ply]
}

// textBuffer is an io.Writer that retains the end of its input. It is safe for concurrent use.
type textBuffer struct {
	mutex sync.Mutex
	text  string
}

func (b *textBuffer) Write(data []byte) (int, error) {
	const retainedBytes = 256 << 10
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.text = b.text[max(len(b.text)-retainedBytes, 0):] + string(data)
	return len(data), nil
}

func (b *textBuffer) String() string {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.text
}

func (b *textBuffer) waitForMatch(t testing.TB, pattern string) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.Regexp(c, pattern, b.String())
	}, waitTimeout, pollInterval)
}

// gameSubscriber records the moves and new games that the broker delivers. It is safe for concurrent use.
type gameSubscriber struct {
	mutex   sync.Mutex
	moves   []message.Move
	gameIDs []string
}

// handleMessage drops duplicates, as any subscriber must.
func (s *gameSubscriber) handleMessage(topic string, payload []byte) {
	decoded, err := message.Decode(topic, payload)
	if err != nil {
		return
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	switch m := decoded.(type) {
	case message.Event:
		if m.Type == record.GameStarted && !slices.Contains(s.gameIDs, m.Game) {
			s.gameIDs = append(s.gameIDs, m.Game)
		}
	case message.Move:
		isDuplicate := func(old message.Move) bool { return old.Game == m.Game && old.Seq == m.Seq && old.UCI == m.UCI }
		if !slices.ContainsFunc(s.moves, isDuplicate) {
			s.moves = append(s.moves, m)
		}
	}
}

func (s *gameSubscriber) getMoves() []message.Move {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Clone(s.moves)
}

func (s *gameSubscriber) clearMoves() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.moves = nil
}

func (s *gameSubscriber) getGameIDs() []string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Clone(s.gameIDs)
}

// daemonFixture is a daemon with a simulated camera and clock, and a real broker, page and disk.
type daemonFixture struct {
	t          testing.TB
	config     Config
	readers    vision.Models
	subscriber gameSubscriber
	// wallClockOffset is added to the wall clock reading of each frame, but not to its monotonic one.
	wallClockOffset time.Duration

	// The remaining fields belong to the current run, and are set by start.
	log             *textBuffer
	board           *board
	url             string
	captures        chan capture
	lastCaptureTime time.Time
	stop            func()
}

func newDaemonFixture(t testing.TB, stateDir string) *daemonFixture {
	return newDaemonFixtureWithBroker(t, stateDir, mqtttest.StartMosquitto(t))
}

func newDaemonFixtureWithBroker(t testing.TB, stateDir string, broker *mqtttest.Mosquitto) *daemonFixture {
	readers, err := vision.LoadModels(vision.Config{Runtime: testutil.RuntimeLibraryPath()}, "")
	require.NoError(t, err)
	t.Cleanup(readers.Close)
	f := &daemonFixture{
		t:       t,
		config:  Config{Board: "b", StateDir: stateDir, Listen: "127.0.0.1:0", MQTT: mqtt.Config{Broker: broker.URL}},
		readers: readers,
	}
	client, err := mqtt.Subscribe(f.config.MQTT, f.config.Board, f.subscriber.handleMessage)
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return f
}

// start follows the steps of Run, but opens no camera.
func (f *daemonFixture) start() {
	f.log = new(textBuffer)
	log := slog.New(slog.NewTextHandler(f.log, nil))
	config := f.config
	boardConfigs, err := config.ResolveBoardConfigs()
	require.NoError(f.t, err)
	b, err := openBoard(boardConfigs[0], pins.NewAllocator(), log)
	require.NoError(f.t, err)
	site, err := boardList{b}.startSite(config, log)
	require.NoError(f.t, err)
	require.NoError(f.t, b.connectBroker(config.MQTT))
	require.NoError(f.t, b.resumeGame(f.readers))

	ctx, cancel := context.WithCancel(context.Background())
	captures := make(chan capture)
	result := make(chan error, 1)
	go func() { result <- b.runLoop(ctx, captures) }()
	f.board = b
	f.url = site.URL()
	f.captures = captures
	f.lastCaptureTime = time.Time{}
	f.stop = sync.OnceFunc(func() {
		cancel()
		assert.NoError(f.t, <-result)
		boardList{b}.closePublishers()
		site.Close()
		b.close()
	})
	f.t.Cleanup(f.stop)
}

// feedFrames sends frameCount copies of frame whose capture times span duration. It does not sleep, so the capture
// times run ahead of the real time; they never fall behind it.
func (f *daemonFixture) feedFrames(frame camera.Frame, frameCount int, duration time.Duration) {
	const noiseInterval, noiseRowCount = 4, 3
	frame.Pix = slices.Clone(frame.Pix)
	rowBytes := bytesPerPixel * frame.Width
	noiseRows := frame.Pix[rowBytes*frame.Height/2:][:noiseRowCount*rowBytes]
	for frameIndex := range frameCount {
		// A live camera marks most frames as differing only by noise. With no noise at all it would seem frozen.
		frame.Similarity = camera.NoiseOnly
		if frameIndex%noiseInterval == 0 {
			frame.Similarity = camera.Changed
			for i := range noiseRows {
				noiseRows[i] ^= 2
			}
		}
		captureTime := f.lastCaptureTime.Add(duration / time.Duration(frameCount))
		if captureTime.Before(time.Now()) {
			captureTime = time.Now()
		}
		f.sendFrame(frame, captureTime)
	}
}

// sendFrame returns once the board has handled the frame.
func (f *daemonFixture) sendFrame(frame camera.Frame, captureTime time.Time) {
	f.lastCaptureTime = captureTime
	frame.Time = testutil.ShiftWallClock(f.t, captureTime, f.wallClockOffset)
	released := make(chan struct{})
	f.captures <- capture{frame: frame, released: released}
	<-released
}

// showPositions shows the demo game's position after each of plies in turn.
func (f *daemonFixture) showPositions(plies ...int) {
	for _, ply := range plies {
		f.feedFrames(getOpeningFrame(f.t, ply), framesPerPosition, positionDuration)
	}
}

// runOnLoop calls function on the board's goroutine, and waits for it.
func (f *daemonFixture) runOnLoop(function func(b *board)) {
	done := make(chan struct{})
	f.board.requests <- func() {
		function(f.board)
		close(done)
	}
	<-done
}

func (f *daemonFixture) requireCommandOK(payload string) {
	f.t.Helper()
	var reply message.Reply
	f.runOnLoop(func(b *board) { reply = b.handleCommand(mqtt.Command{Payload: []byte(payload)}) })
	require.True(f.t, reply.OK, reply.Message)
}

func (f *daemonFixture) getStatus() message.Status {
	var status message.Status
	f.runOnLoop(func(b *board) { status = b.pipeline.GetStatus() })
	return status
}

func (f *daemonFixture) getPage(t require.TestingT, path string) (statusCode int, body string) {
	request, err := http.NewRequest(http.MethodGet, f.url+path, nil)
	require.NoError(t, err)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer func() { _ = response.Body.Close() }()
	content, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(content)
}

// openEventStream reads the page's event stream, as a spectator's browser does, until closeStream is called.
func (f *daemonFixture) openEventStream() (closeStream func()) {
	ctx, cancel := context.WithCancel(context.Background())
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, f.url+"/events?board=b", nil)
	require.NoError(f.t, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(f.t, err)
	require.Equal(f.t, http.StatusOK, response.StatusCode)
	var reader sync.WaitGroup
	reader.Go(func() {
		_, _ = io.Copy(io.Discard, response.Body)
		_ = response.Body.Close()
	})
	return func() {
		cancel()
		reader.Wait()
	}
}

// waitForProblem waits until /healthz and the log both have a problem whose message matches messagePattern.
func (f *daemonFixture) waitForProblem(code, messagePattern string) {
	f.t.Helper()
	require.EventuallyWithT(f.t, func(c *assert.CollectT) {
		statusCode, body := f.getPage(c, "/healthz")
		assert.Equal(c, http.StatusServiceUnavailable, statusCode)
		assert.Regexp(c, fmt.Sprintf(`"code":%q,"message":"[^"]*%s`, code, messagePattern), body)
	}, waitTimeout, pollInterval)
	f.log.waitForMatch(f.t, `WARN.*`+messagePattern+`.* code=`+code)
}

// waitUntilHealthy shows the position after ply until the broker is connected and /healthz answers 200.
func (f *daemonFixture) waitUntilHealthy(ply int) {
	f.t.Helper()
	deadline := time.Now().Add(waitTimeout)
	for {
		f.showPositions(ply)
		statusCode, body := f.getPage(f.t, "/healthz")
		if statusCode == http.StatusOK && f.board.outputs.publisher.IsConnected() {
			return
		}
		require.True(f.t, time.Now().Before(deadline), body)
		time.Sleep(10 * pollInterval)
	}
}

// waitForMoves waits until the subscriber has exactly expectedUCIs, and returns those moves.
func (f *daemonFixture) waitForMoves(expectedUCIs ...string) []message.Move {
	f.t.Helper()
	var moves []message.Move
	require.EventuallyWithT(f.t, func(c *assert.CollectT) {
		moves = f.subscriber.getMoves()
		var actualUCIs []string
		for _, move := range moves {
			actualUCIs = append(actualUCIs, move.UCI)
		}
		assert.Equal(c, expectedUCIs, actualUCIs)
	}, waitTimeout, pollInterval)
	return moves
}

// readSavedMoves returns the main line of a game's PGN file, in UCI notation.
func (f *daemonFixture) readSavedMoves(gameID string) []string {
	f.t.Helper()
	text, err := pgn.Directory(f.config.getBoardPath("games")).ReadGame(gameID)
	require.NoError(f.t, err)
	saved, err := pgn.ParseGame(text)
	require.NoError(f.t, err)
	position := game.StartPosition()
	for _, move := range saved.Moves {
		position, err = position.PlayMove(move.SAN)
		require.NoError(f.t, err)
	}
	return position.Moves()
}

// formatLateFlags returns one character for each move: L if it is late, and - if not.
func formatLateFlags(moves []message.Move) string {
	var flags strings.Builder
	for _, move := range moves {
		if move.Late {
			flags.WriteByte('L')
		} else {
			flags.WriteByte('-')
		}
	}
	return flags.String()
}
