package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"boardwatch/camera"
	"boardwatch/internal/testutil"

	"github.com/stretchr/testify/require"
)

// demoCamera streams the bundled game's board over HTTP, in the position after ply.
// Unlike a recording, it continues while the daemon is not running.
type demoCamera struct {
	url string
	ply atomic.Int32
	// nextJPEG returns the next frame, or nil to send nothing. A nil function closes the connection.
	nextJPEG atomic.Pointer[func() []byte]
}

func encodeJPEGs(t *testing.T, frames []camera.Frame) [][]byte {
	directory := testutil.WriteImageSequence(t, frames...)
	jpegs := make([][]byte, len(frames))
	for i := range jpegs {
		var err error
		jpegs[i], err = os.ReadFile(filepath.Join(directory, fmt.Sprint(i, ".jpg")))
		require.NoError(t, err)
	}
	return jpegs
}

func startDemoCamera(t *testing.T) *demoCamera {
	c := new(demoCamera)
	jpegs := encodeJPEGs(t, testutil.ReadDemoFrames(t, testutil.DemoPositionFrameIndexes...))
	c.start(t, func() []byte { return jpegs[c.ply.Load()] })
	return c
}

func (c *demoCamera) start(t *testing.T, first func() []byte) {
	c.nextJPEG.Store(&first)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "multipart/x-mixed-replace; boundary=frame")
		for ; r.Context().Err() == nil && t.Context().Err() == nil; time.Sleep(50 * time.Millisecond) {
			next := *c.nextJPEG.Load()
			if next == nil {
				return
			}
			if jpeg := next(); jpeg != nil {
				_, _ = fmt.Fprintf(w, "--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n",
					len(jpeg), jpeg)
				w.(http.Flusher).Flush()
			}
		}
	}))
	t.Cleanup(server.Close)
	c.url = server.URL + "/video"
}
