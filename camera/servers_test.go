package camera

import (
	"crypto/tls"
	"fmt"
	"image/color"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"boardwatch/camera/cameratest"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

const serverFrameInterval = 10 * time.Millisecond

// orangeInput is an ffmpeg input of the colour orangeBGR.
var orangeInput = []string{"-f", "lavfi", "-i", "color=0xC86414:s=64x48"}

// mjpegCamera streams uniform grey frames over HTTP to one client at a time.
type mjpegCamera struct {
	url          string
	greyLevel    atomic.Int32
	sentCount    atomic.Int32
	requestCount atomic.Int32
	isPaused     atomic.Bool
	isClosed     atomic.Bool
	disconnected chan struct{} // signalled when a client's stream ends
	// redirectURL, if set, is the Location with which every request is redirected.
	redirectURL atomic.Pointer[string]
	// corrupt, if set, modifies each JPEG before it is sent.
	corrupt atomic.Pointer[func(jpeg []byte) []byte]
}

func startMJPEGCamera(t *testing.T) *mjpegCamera {
	return startMJPEGCameraWithTLS(t, nil)
}

// startMJPEGCameraWithTLS serves plain HTTP if tlsConfig is nil.
func startMJPEGCameraWithTLS(t *testing.T, tlsConfig *tls.Config) *mjpegCamera {
	camera := &mjpegCamera{disconnected: make(chan struct{}, 1)}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		camera.requestCount.Add(1)
		_, password, _ := r.BasicAuth()
		switch {
		case camera.redirectURL.Load() != nil:
			http.Redirect(w, r, *camera.redirectURL.Load(), http.StatusFound)
		case password != testPassword:
			w.Header().Set("WWW-Authenticate", `Basic realm="camera"`)
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/moved":
			http.Redirect(w, r, "/video", http.StatusFound)
		case r.URL.Path != "/video":
			w.WriteHeader(http.StatusNotFound)
		default:
			camera.streamFrames(t, w, r)
			camera.disconnected <- struct{}{}
		}
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	if tlsConfig == nil {
		server.Start()
	} else {
		server.TLS = tlsConfig
		server.StartTLS()
	}
	t.Cleanup(server.Close)
	camera.url = strings.Replace(server.URL, "://", "://admin:"+testPassword+"@", 1) + "/video"
	return camera
}

func (c *mjpegCamera) streamFrames(t *testing.T, w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "multipart/x-mixed-replace; boundary=frame")
	for ; r.Context().Err() == nil && !c.isClosed.Load(); time.Sleep(serverFrameInterval) {
		if c.isPaused.Load() {
			continue
		}
		jpeg := encodeJPEG(t, newUniformImage(color.Gray{Y: uint8(c.greyLevel.Load())}))
		if corrupt := c.corrupt.Load(); corrupt != nil {
			jpeg = (*corrupt)(jpeg)
		}
		fmt.Fprintf(w, "--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n", len(jpeg), jpeg)
		w.(http.Flusher).Flush()
		c.sentCount.Add(1)
	}
}

func startRTSPCamera(t *testing.T) (url string) {
	return cameratest.StartRTSP(t, serverFrameInterval, orangeInput...).URL
}

// reserveClosedPort returns an address that refuses connections. The port is bound, so nothing else can use it.
func reserveClosedPort(t *testing.T) string {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	require.NoError(t, err)
	t.Cleanup(func() { unix.Close(socket) })
	require.NoError(t, unix.Bind(socket, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	bound, err := unix.Getsockname(socket)
	require.NoError(t, err)
	return fmt.Sprintf("127.0.0.1:%d", bound.(*unix.SockaddrInet4).Port)
}
