package doctor

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"boardwatch/camera"
	"boardwatch/daemon"
	"boardwatch/internal/journal"
	"boardwatch/internal/testutil"
	"boardwatch/mqtt"
	"boardwatch/mqtt/mqtttest"
	"boardwatch/robot/pins"
	"boardwatch/vision"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMain(m *testing.M) {
	camera.ServeIfChild()
	os.Exit(m.Run())
}

var webcamModes = []camera.Mode{
	{Format: "YUYV", Width: 640, Height: 480, FPS: 30},
	{Format: "YUYV", Width: 1280, Height: 720, FPS: 7.5},
	{Format: "H264", Width: 1280, Height: 720, FPS: 30},
	{Format: "MJPG", Width: 1920, Height: 1080, FPS: 30},
	{Format: "MJPG", Width: 1280, Height: 720, FPS: 30},
}

// newTestEnvironment returns a machine with no packaged service and no GPU.
func newTestEnvironment() environment {
	return environment{listModes: camera.ListModes, inspectGPIOLines: pins.Inspect}
}

// newTestConfig returns a configuration with a board for each source, named b-1, b-2 and so on. It uses no fixed port.
func newTestConfig(t *testing.T, sources ...string) daemon.Config {
	config := daemon.Config{
		StateDir: t.TempDir(),
		Listen:   daemon.ListenOff,
		Vision:   vision.Config{Runtime: testutil.RuntimeLibraryPath()},
	}
	config.Board = "b"
	config.MQTT.EmbeddedAddress = "127.0.0.1:0"
	for _, source := range sources {
		config.Boards = append(config.Boards, daemon.BoardConfig{Camera: camera.Config{Source: source}})
	}
	return config
}

// formatFindings returns a line for each finding, and asserts that exactly those that are not OK have a next step.
func formatFindings(t *testing.T, findings ...Finding) string {
	var text strings.Builder
	for _, finding := range findings {
		assert.Equal(t, finding.Level != OK, finding.NextStep != "", finding)
		fmt.Fprintf(&text, "%s %s %s: %s → %s\n",
			finding.Board, finding.Level, finding.Check, finding.Message, finding.NextStep)
	}
	return text.String()
}

func runAndFormatChecks(t *testing.T, machine environment, config daemon.Config) string {
	report, err := machine.runChecks(t.Context(), config, "", testutil.DiscardLogger)
	require.NoError(t, err)
	return formatFindings(t, report.Findings...)
}

func assertMatchesAll(t *testing.T, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		assert.Regexp(t, pattern, text)
	}
}

// listenOnFreePort returns the address of a listener that accepts no connection.
func listenOnFreePort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener.Addr().String()
}

func TestCheckImage_IdentifiesEachDefect(t *testing.T) {
	t.Parallel()
	frames := testutil.ReadDemoFrames(t, 0, 30, 68)
	baseline := labelledFrame{frame: frames[0]}
	require.NoError(t, baseline.corners.UnmarshalText([]byte("428,87,296,573,907,659,928,145")))
	baseline = downscaleFrame(t, baseline, 30)
	var sources []string
	for _, sample := range []labelledFrame{
		baseline,
		blurFrame(t, baseline, 0.1),
		darkenFrame(t, baseline, 35),
		overexposeFrame(t, baseline, 1.45),
		addGlare(t, baseline, 300),
		downscaleFrame(t, baseline, 10),
		darkenFrame(t, baseline, 0),
		{frame: frames[1]},
		{frame: frames[2]},
	} {
		sources = append(sources, testutil.WriteImageSequence(t, sample.frame))
	}
	config := newTestConfig(t, sources...)
	machine := newTestEnvironment()
	machine.listModes = func(camera.Config) ([]camera.Mode, error) { return webcamModes, nil }
	// Any existing path simulates the service's configuration and a GPU.
	machine.serviceConfigPath = sources[0]
	machine.gpuDevicePaths = sources

	text := runAndFormatChecks(t, machine, config)
	assertMatchesAll(t, text,
		`b-1 ok position: the pieces are set up`,
		`b-1 ok size: a square is 30 `,
		`b-1 ok height: the camera is about 6\d°`,
		`b-2 (warning|failed) focus`,
		`b-3 warning exposure: .*→ light the board`,
		`b-4 (warning|failed) exposure: .*→ lower`,
		`b-5 (warning|failed) glare`,
		`b-6 warning size: .*width = 1280`,
		`b-7 failed exposure: the whole frame is dark`,
		`b-7 failed board`,
		`b-8 ok position: .*e2e4 already`,
		`b-9 warning position: .*/5n2/4P3/.*--fen`,
		`ok configuration: using the flags and the defaults`,
		`warning configuration: the service uses`,
		`warning provider: .*NVIDIA GPU`)
	assert.NotRegexp(t, `b-1 (warning|failed)`, text)
	assert.NotRegexp(t, `b-[1346] \w{3,} glare|b-[1345] \w{3,} focus|b-[1256] \w{3,} exposure`, text,
		"one defect must not be reported as another")
	createdFiles, err := os.ReadDir(config.StateDir)
	require.NoError(t, err)
	assert.Empty(t, createdFiles)
}

func TestEvaluateQuality_RealGamesWarnOnlyAboutHeight(t *testing.T) {
	t.Parallel()
	for _, sample := range loadRealFrames(t) {
		assert.NotRegexp(t, `failed|warning [^h]`, formatFindings(t, evaluateQuality(sample.measureQuality(t), "")...))
	}
}

func TestCheckCamera_HungCameraDoesNotBlockOthers(t *testing.T) {
	t.Parallel()
	fifoPath := filepath.Join(t.TempDir(), "pipe.mp4")
	require.NoError(t, syscall.Mkfifo(fifoPath, 0o600))
	unresponsiveURL := "http://ann:hunter2@" + listenOnFreePort(t)
	config := newTestConfig(t, fifoPath, unresponsiveURL, "videotestsrc is-live=true ! video/x-raw,framerate=4/1")
	for i := range 2 {
		config.Boards[i].Camera.OpenTimeoutSeconds = 0.1
		config.Boards[i].Camera.StallTimeoutSeconds = 0.1
	}
	config.Boards[2].Camera.LockFocus = true
	config.Vision.Provider = "tensorrt"

	text := runAndFormatChecks(t, newTestEnvironment(), config)
	assertMatchesAll(t, text,
		`b-1 failed camera`,
		`b-2 failed camera`,
		`b-3 (warning|failed) rate: \d\.\d frames`,
		`b-3 warning camera: .*lock_focus`,
		`failed provider`,
		`ok runtime`,
		`b-3 failed board`)
	assert.NotContains(t, text, "hunter2")
}

func TestEvaluateMode_SuggestsBetterMode(t *testing.T) {
	for expectedPattern, test := range map[string]struct {
		config    camera.Config
		supported []camera.Mode
	}{
		`ok mode: .*MJPG 1280x720 at 30 fps`:            {supported: webcamModes},
		`only YUYV .* 7.5 fps → .*"MJPG", width = 1280`: {config: camera.Config{Format: "YUYV"}, supported: webcamModes},
		`not among .* → .*"MJPG", width = 1920`:         {supported: webcamModes[:4]},
		`not among .* → .*"YUYV", width = 640`:          {supported: webcamModes[:3]},
		`→ lower camera.fps`:                            {config: camera.Config{FPS: 60}, supported: webcamModes},
		`→ the camera supports no colour mode`:          {supported: webcamModes[1:3]},
	} {
		assert.Regexp(t, expectedPattern, formatFindings(t, evaluateMode(test.config.RequestedMode(), test.supported)))
	}
}

func TestEvaluateFrameRate_Levels(t *testing.T) {
	assert.Regexp(t, `ok rate: 29.9`, formatFindings(t, evaluateFrameRate(29.9, 30)))
	assert.Regexp(t, `warning rate: 15.0 .* 30 requested`, formatFindings(t, evaluateFrameRate(15, 30)))
	assert.Regexp(t, `failed rate: 1.0`, formatFindings(t, evaluateFrameRate(1, 0)))
}

func TestCheckBroker_ReportsRefusals(t *testing.T) {
	t.Parallel()
	directory := t.TempDir()
	passwordPath := filepath.Join(directory, "passwords")
	require.NoError(t, exec.Command("mosquitto_passwd", "-c", "-b", passwordPath, "ann", "hunter2").Run())
	aclPath := filepath.Join(directory, "acl")
	const acl = "user ann\ntopic readwrite boardwatch/allowed/#\ntopic readwrite boardwatch/duplicate/#\n"
	require.NoError(t, os.WriteFile(aclPath, []byte(acl), 0o600))
	broker := mqtttest.StartMosquitto(t, "allow_anonymous false", "password_file "+passwordPath, "acl_file "+aclPath)
	login := mqtt.Config{Broker: broker.URL, Username: "ann", Password: "hunter2"}
	duplicate, err := mqtt.StartPublisher(login, "duplicate", testutil.DiscardLogger)
	require.NoError(t, err)
	defer duplicate.Close()
	require.Eventually(t, func() bool { return duplicate.GetProblem() == nil }, time.Minute, 10*time.Millisecond)

	wrongPassword := login
	wrongPassword.Password = "hunter22"
	wrongScheme := login
	wrongScheme.Broker = strings.Replace(login.Broker, "mqtt", "mqtts", 1)
	missingPasswordFile := login
	missingPasswordFile.Password = ""
	missingPasswordFile.PasswordFile = filepath.Join(directory, "none")
	for _, test := range []struct {
		boardID string
		config  mqtt.Config
		pattern string
	}{
		{boardID: "allowed", config: login, pattern: `^ ok broker: logged in.*\n ok broker: the board may publish.*\n$`},
		{boardID: "denied", config: login, pattern: `failed broker: .* refuses a message.*→ .*boardwatch/denied/#`},
		{boardID: "duplicate", config: login, pattern: `warning broker: a daemon is already online`},
		{boardID: "allowed", config: wrongPassword, pattern: `failed broker: Refused.*→ Check the user name`},
		{boardID: "allowed", config: wrongScheme, pattern: `failed broker: TLS failed`},
		{boardID: "allowed", config: missingPasswordFile, pattern: `failed configuration: mqtt.password_file`},
	} {
		config := daemon.Config{MQTT: test.config, BoardConfig: daemon.BoardConfig{Board: test.boardID}}
		checker := boardChecker{config: config}
		text := formatFindings(t, checker.checkBroker(t.Context())...)
		assert.Regexp(t, test.pattern, text)
		assert.NotContains(t, text, "hunter2")
	}
}

func TestCheckDaemon_DetectsDaemonByJournalLock(t *testing.T) {
	t.Parallel()
	config := newTestConfig(t, "csi:0")
	lockedJournal, _, err := journal.Open(filepath.Join(config.StateDir, "b-1", "journal"))
	require.NoError(t, err)
	defer lockedJournal.Close()
	config.Vision.Model = filepath.Join(config.StateDir, "none.onnx")
	machine := newTestEnvironment()
	machine.inspectGPIOLines = func(pins.Config) ([]pins.Line, error) {
		return []pins.Line{
			{Name: "A"},
			{Name: "B", Consumer: fmt.Sprint("boardwatch@", os.Getpid())},
			{Name: "C", Consumer: "gpioset"},
		}, nil
	}
	assertMatchesAll(t, runAndFormatChecks(t, machine, config),
		fmt.Sprint(`warning daemon: the daemon is running as process `, os.Getpid()),
		`warning camera: csi:0 is reserved for the running daemon`,
		`ok gpio: A is free`,
		`ok gpio: B is held by the running daemon`,
		`failed gpio: C is held by "gpioset"`,
		`failed runtime: cannot read the model`)
}

func TestCheckAddresses_FailsIfInUse(t *testing.T) {
	address := listenOnFreePort(t)
	run := checkRun{config: daemon.Config{Listen: address, MQTT: mqtt.Config{EmbeddedAddress: address}}}
	assertMatchesAll(t, formatFindings(t, run.checkAddresses(false)...),
		`failed broker: .*in use → .*mqtt.broker`,
		`failed page: .*in use`)
}

func TestCheckDisk_ChecksBoardDirectory(t *testing.T) {
	run := checkRun{config: daemon.Config{StateDir: t.TempDir()}}
	run.config.Board = "b"
	boardConfigs := []daemon.Config{run.config}
	assertMatchesAll(t, formatFindings(t, run.checkDisk(boardConfigs)...), `ok disk: .* is writable`, `\d+ MB are free`)

	require.NoError(t, os.WriteFile(filepath.Join(run.config.StateDir, "b"), nil, 0o600))
	assert.Regexp(t, `failed disk: games cannot be saved in .*/b \(not a directory\)`,
		formatFindings(t, run.checkDisk(boardConfigs)...))
}

func TestEvaluateFreeSpace_Levels(t *testing.T) {
	assert.Regexp(t, `failed disk: 5 MB`, formatFindings(t, evaluateFreeSpace(5*megabyte, 0)))
	assert.Regexp(t, `warning disk: 250 MB`, formatFindings(t, evaluateFreeSpace(250*megabyte, 200*megabyte)))
	assert.Regexp(t, `ok disk: 250 MB`, formatFindings(t, evaluateFreeSpace(250*megabyte, 0)))
}

func TestEvaluateClock_WarnsUnlessSynchronised(t *testing.T) {
	now := time.Now()
	assert.Regexp(t, `ok clock`, formatFindings(t, evaluateClock(now, now, true)))
	assert.Regexp(t, `warning clock: .*before this program`,
		formatFindings(t, evaluateClock(time.Unix(0, 0), now, false)))
	assert.Regexp(t, `warning clock: .*no synchronisation`, formatFindings(t, evaluateClock(now, now, false)))
}

func TestNewConfigErrorReport_HasOneFailurePerError(t *testing.T) {
	report := NewConfigErrorReport(errors.Join(errors.New("one"), errors.New("two")))
	assert.False(t, report.OK)
	assert.True(t, report.HasConfigError())
	assert.Equal(t, 2, report.CountFindings(Failed))
}
