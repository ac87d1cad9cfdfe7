package camera

import (
	"context"
	"fmt"
	"image/color"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"boardwatch/camera/cameratest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	orangePipeline = "videotestsrc is-live=true pattern=solid-color foreground-color=0xffc86414" +
		" ! video/x-raw,format=BGRx,width=64,height=48"
	// waitTimeout is long enough for a wait that should succeed, even on a busy machine.
	waitTimeout = time.Minute
)

func getChildProcess(source Source) *os.Process {
	return source.(*liveSource).process.command.Process
}

func TestLiveSource_DeliversFrames(t *testing.T) {
	t.Parallel()
	for name, address := range map[string]string{
		"pipeline":               orangePipeline,
		"pipeline with own sink": orangePipeline + " ! videoconvert ! video/x-raw,format=BGR ! appsink",
		"rtsp":                   startRTSPCamera(t),
		"pipeline linked late":   orangePipeline + " ! jpegenc ! multipartmux ! multipartdemux ! jpegdec",
	} {
		t.Run(name, func(t *testing.T) {
			source := mustOpen(t, Config{Source: address})
			first := mustNext(t, source)
			second := mustNext(t, source)
			assert.Equal(t, []int{testWidth, testHeight}, []int{second.Width, second.Height})
			require.Len(t, second.Pix, testWidth*testHeight*3)
			assert.InDeltaSlice(t, orangeBGR, second.Pix[:3], 6)
			assert.True(t, second.Time.After(first.Time))
			assert.False(t, second.Still)

			for _, file := range []string{"cmdline", "environ"} {
				visible, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", getChildProcess(source).Pid, file))
				require.NoError(t, err)
				assert.NotContains(t, string(visible), address, "the source is in the child's %s", file)
			}

			require.NoError(t, source.Close())
			assert.ErrorIs(t, getChildProcess(source).Signal(syscall.Signal(0)), os.ErrProcessDone)
			_, err := source.Next(t.Context())
			assert.ErrorIs(t, err, os.ErrClosed)
		})
	}
}

func TestLiveSource_SlowReaderGetsNewestFrame(t *testing.T) {
	t.Parallel()
	const backlog = 100
	camera := startMJPEGCamera(t)
	source := mustOpen(t, Config{Source: camera.url})
	sendFrames := func(grey, count int32) {
		camera.greyLevel.Store(grey)
		target := camera.sentCount.Load() + count
		require.Eventually(t, func() bool { return camera.sentCount.Load() > target }, waitTimeout, time.Millisecond)
	}
	retained := mustNext(t, source)
	sendFrames(100, backlog)
	sendFrames(200, backlog/2)
	assert.InDelta(t, 0, getBrightness(retained), 3, "a frame stays intact until the next call")

	// A starved child may be a little behind; a queue would be the whole backlog behind.
	readCount := 1
	for getBrightness(mustNext(t, source)) < 190 {
		readCount++
	}
	assert.Less(t, readCount, backlog/2)
}

func TestLiveSource_DropsTruncatedJPEGs(t *testing.T) {
	t.Parallel()
	camera := startMJPEGCamera(t)
	camera.greyLevel.Store(30)
	source := mustOpen(t, Config{Source: camera.url})
	bright := encodeJPEG(t, newUniformImage(color.Gray{Y: 220}))
	camera.corrupt.Store(new(func(jpeg []byte) []byte {
		if camera.sentCount.Load()%3 == 0 {
			return jpeg
		}
		return bright[:len(bright)-20]
	}))
	for range 20 {
		require.InDelta(t, 30, getBrightness(mustNext(t, source)), 2)
	}
}

func TestLiveSource_AcceptsCameraWithoutEndMarkers(t *testing.T) {
	t.Parallel()
	camera := startMJPEGCamera(t)
	camera.greyLevel.Store(30)
	camera.corrupt.Store(new(func(jpeg []byte) []byte {
		return append(jpeg[:len(jpeg)-2], make([]byte, 16)...)
	}))
	source := mustOpen(t, Config{Source: camera.url})
	for range 3 {
		require.InDelta(t, 30, getBrightness(mustNext(t, source)), 2)
	}
}

func TestLiveSource_AllocatesNoPixelBuffers(t *testing.T) {
	const frameCount = 10
	const pipeline = "videotestsrc is-live=true ! video/x-raw,width=640,height=480,framerate=100/1"
	source := mustOpen(t, Config{Source: pipeline})
	frameBytes := len(mustNext(t, source).Pix)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for range frameCount {
		mustNext(t, source)
	}
	runtime.ReadMemStats(&after)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(frameBytes))
}

func TestLiveSource_ContinuesAfterCancellation(t *testing.T) {
	t.Parallel()
	camera := startMJPEGCamera(t)
	source := mustOpen(t, Config{Source: camera.url})
	camera.isPaused.Store(true)
	var err error
	for err == nil {
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		_, err = source.Next(ctx)
		cancel()
	}
	require.ErrorIs(t, err, context.DeadlineExceeded)
	camera.isPaused.Store(false)
	assert.Equal(t, testWidth, mustNext(t, source).Width)
}

func TestLiveSource_ReportsLostSource(t *testing.T) {
	t.Parallel()
	for expected, test := range map[string]struct {
		stallSeconds float64
		injectFault  func(*mjpegCamera, *os.Process) error
	}{
		"no frame arrived for 200ms": {stallSeconds: 0.2, injectFault: func(c *mjpegCamera, _ *os.Process) error {
			c.isPaused.Store(true)
			return nil
		}},
		"no frame arrived for 100ms": {stallSeconds: 0.1, injectFault: func(_ *mjpegCamera, child *os.Process) error {
			return child.Signal(syscall.SIGSTOP)
		}},
		"stopped delivering": {injectFault: func(c *mjpegCamera, _ *os.Process) error {
			c.isClosed.Store(true)
			return nil
		}},
		"signal: killed": {injectFault: func(_ *mjpegCamera, child *os.Process) error {
			return child.Kill()
		}},
	} {
		t.Run(expected, func(t *testing.T) {
			t.Parallel()
			camera := startMJPEGCamera(t)
			source := mustOpen(t, Config{Source: camera.url, StallTimeoutSeconds: test.stallSeconds})
			require.NoError(t, test.injectFault(camera, getChildProcess(source)))
			_, err := readAllFrames(t, source)
			require.ErrorContains(t, err, expected)
			assert.ErrorContains(t, err, "check the camera's power")
			assert.NotContains(t, err.Error(), testPassword)
			assert.NotErrorIs(t, err, io.EOF)
			assert.ErrorIs(t, getChildProcess(source).Signal(syscall.Signal(0)), os.ErrProcessDone)
		})
	}
}

func TestOpen_ExplainsFailuresWithoutSecrets(t *testing.T) {
	t.Parallel()
	mjpeg := startMJPEGCamera(t).url
	rtsp := startRTSPCamera(t)
	refused := "://admin:" + testPassword + "@" + reserveClosedPort(t) + "/?token=" + testPassword
	check := func(name, source, expected string) {
		t.Run(name, func(t *testing.T) {
			requireOpenError(t, Config{Source: source}, expected)
		})
	}
	for _, scheme := range streamSchemes {
		check("refused "+scheme, scheme+refused, "check the port")
	}
	check("https without TLS", strings.Replace(mjpeg, "http", "https", 1), "check that the port uses TLS")
	check("rtsp password", strings.Replace(rtsp, "admin:", "admin:wrong", 1), "check the user name and password")
	check("http password", strings.Replace(mjpeg, "admin:", "admin:wrong", 1), "check the user name and password")
	check("http path", mjpeg+"/wrong", "check the stream's path")
	check("missing element", "nosuchsrc user-pw="+testPassword+" ! videoconvert", "install the plugin")
	check("quoted by gst", "videotestsrc pattern="+mjpeg+" ! videoconvert", `could not set property "pattern"`)
	check("grey frames", orangePipeline+" ! videoconvert ! video/x-raw,format=GRAY8 ! appsink", "not 8-bit BGR")
	check("missing device", "/dev/v4l/by-id/boardwatch-test-absent", "plug the camera in")
	check("missing scheme", "admin:"+testPassword+"@camera.example/live", "check the path")
}

func TestOpen_TimesOutWithoutFrames(t *testing.T) {
	t.Parallel()
	log := slog.New(slog.DiscardHandler)
	const silent = orangePipeline + " ! valve drop=true"
	_, err := Open(t.Context(), Config{Source: silent, OpenTimeoutSeconds: 0.2}, log)
	assert.ErrorContains(t, err, "no frame arrived within 200ms")

	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err = Open(ctx, Config{Source: silent}, log)
	assert.ErrorIs(t, err, context.DeadlineExceeded)
}

func TestCaptureProcess_ExitsWithParent(t *testing.T) {
	t.Parallel()
	camera := startMJPEGCamera(t)
	parent := exec.CommandContext(t.Context(), "/proc/self/exe")
	parent.Env = append(os.Environ(), parentEnvironmentKey+"="+camera.url)
	output, err := parent.CombinedOutput()
	require.NoError(t, err, "%s", output)
	select {
	case <-camera.disconnected:
	case <-time.After(waitTimeout):
		camera.isClosed.Store(true)
		t.Fatal("the orphaned child still holds the camera")
	}
}

func TestOpen_RejectsOversizedStream(t *testing.T) {
	t.Parallel()
	server := cameratest.StartRTSP(t, 200*time.Millisecond,
		"-f", "lavfi", "-i", "color=gray:s=9000x8000", "-preset", "ultrafast")
	requireOpenError(t, Config{Source: server.URL}, "at most 64 megapixels")
}
