// Package cameratest provides simulated network cameras on the loopback interface.
package cameratest

import (
	"context"
	"crypto/tls"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bluenviron/gortsplib/v5"
	"github.com/bluenviron/gortsplib/v5/pkg/base"
	"github.com/bluenviron/gortsplib/v5/pkg/description"
	"github.com/bluenviron/gortsplib/v5/pkg/format"
	"github.com/bluenviron/gortsplib/v5/pkg/liberrors"
	"github.com/bluenviron/mediacommon/v2/pkg/codecs/h264"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Password is the password of the user admin.
const Password = "hunter2secret"

// RTSPServer streams H.264 key frames in a loop, over TCP only.
type RTSPServer struct {
	// URL is the stream's address, with the user name and password.
	URL string
	// Stop closes the server and its connections.
	Stop func()
	// RequestCount is the number of requests received.
	RequestCount atomic.Int32
	// RedirectURL, if set, is the Location with which every DESCRIBE request is redirected.
	RedirectURL atomic.Pointer[string]

	t         *testing.T
	address   string
	interval  time.Duration
	tlsConfig *tls.Config
	frames    atomic.Pointer[[]h264.AnnexB]
	sendTimes sync.Map // frame index to time.Time
}

// StartRTSP starts a server that sends a frame every interval. input is passed to SetFrames, for one frame.
func StartRTSP(t *testing.T, interval time.Duration, input ...string) *RTSPServer {
	return StartRTSPS(t, nil, interval, input...)
}

// StartRTSPS is like StartRTSP, and uses TLS unless tlsConfig is nil.
func StartRTSPS(t *testing.T, tlsConfig *tls.Config, interval time.Duration, input ...string) *RTSPServer {
	server := &RTSPServer{t: t, address: "127.0.0.1:0", interval: interval, tlsConfig: tlsConfig}
	server.SetFrames(1, input...)
	server.Start()
	return server
}

// SetFrames replaces the stream with the first frameCount frames of the input, given as arguments for ffmpeg.
func (s *RTSPServer) SetFrames(frameCount int, input ...string) {
	arguments := slices.Concat([]string{"-v", "error"}, input, []string{
		"-frames:v", strconv.Itoa(frameCount), "-g", "1", "-pix_fmt", "yuv420p", "-profile:v", "baseline",
		"-f", "h264", "pipe:",
	})
	encoded, err := exec.CommandContext(s.t.Context(), "ffmpeg", arguments...).Output()
	require.NoError(s.t, err, "the tests need ffmpeg")
	var units h264.AnnexB
	require.NoError(s.t, units.Unmarshal(encoded))
	var frames []h264.AnnexB
	for _, unit := range units {
		const unitTypeMask = 0x1F
		if h264.NALUType(unit[0]&unitTypeMask) == h264.NALUTypeSPS { // every key frame begins with one
			frames = append(frames, nil)
		}
		frames[len(frames)-1] = append(frames[len(frames)-1], unit)
	}
	s.frames.Store(&frames)
}

// GetSendTime returns when the frame with this index was last sent.
func (s *RTSPServer) GetSendTime(index int) time.Time {
	sendTime, found := s.sendTimes.Load(index)
	require.True(s.t, found, "frame %d has not been sent", index)
	return sendTime.(time.Time)
}

// Start starts a stopped server again, at the same address.
func (s *RTSPServer) Start() {
	codec := &format.H264{PayloadTyp: 96, PacketizationMode: 1}
	media := &description.Media{Type: description.MediaTypeVideo, Formats: []format.Format{codec}}
	stream := &gortsplib.ServerStream{Desc: &description.Session{Medias: []*description.Media{media}}}
	stream.Server = &gortsplib.Server{
		Handler:     requestHandler{server: s, stream: stream},
		RTSPAddress: s.address,
		TLSConfig:   s.tlsConfig,
	}
	require.NoError(s.t, stream.Server.Start())
	require.NoError(s.t, stream.Initialize())
	s.address = stream.Server.NetListener().Addr().String()
	scheme := "rtsp"
	if s.tlsConfig != nil {
		scheme = "rtsps"
	}
	s.URL = fmt.Sprintf("%s://admin:%s@%s/live", scheme, Password, s.address)

	var sender sync.WaitGroup
	ctx, cancel := context.WithCancel(s.t.Context())
	s.Stop = sync.OnceFunc(func() {
		cancel()
		sender.Wait()
		stream.Close()
		stream.Server.Close()
	})
	s.t.Cleanup(s.Stop)
	sender.Go(func() { s.sendFrames(ctx, stream, codec) })
}

func (s *RTSPServer) sendFrames(ctx context.Context, stream *gortsplib.ServerStream, codec *format.H264) {
	encoder, err := codec.CreateEncoder()
	if !assert.NoError(s.t, err) {
		return
	}
	startTime := time.Now()
	for sentCount := 0; ctx.Err() == nil; sentCount++ {
		frames := *s.frames.Load()
		index := sentCount % len(frames)
		packets, err := encoder.Encode(frames[index])
		assert.NoError(s.t, err)
		now := time.Now()
		s.sendTimes.Store(index, now)
		for _, packet := range packets {
			packet.Timestamp = uint32(now.Sub(startTime).Seconds() * float64(codec.ClockRate()))
			assert.NoError(s.t, stream.WritePacketRTP(stream.Desc.Medias[0], packet))
		}
		time.Sleep(s.interval)
	}
}

// requestHandler implements gortsplib's handler interfaces.
type requestHandler struct {
	server *RTSPServer
	stream *gortsplib.ServerStream
}

func (h requestHandler) OnRequest(*gortsplib.ServerConn, *base.Request) {
	h.server.RequestCount.Add(1)
}

func (h requestHandler) OnDescribe(
	ctx *gortsplib.ServerHandlerOnDescribeCtx,
) (*base.Response, *gortsplib.ServerStream, error) {
	if location := h.server.RedirectURL.Load(); location != nil {
		return &base.Response{StatusCode: base.StatusFound, Header: base.Header{"Location": {*location}}}, nil, nil
	}
	if !ctx.Conn.VerifyCredentials(ctx.Request, "admin", Password) {
		return &base.Response{StatusCode: base.StatusUnauthorized}, nil, liberrors.ErrServerAuth{}
	}
	return &base.Response{StatusCode: base.StatusOK}, h.stream, nil
}

func (h requestHandler) OnSetup(*gortsplib.ServerHandlerOnSetupCtx) (*base.Response, *gortsplib.ServerStream, error) {
	return &base.Response{StatusCode: base.StatusOK}, h.stream, nil
}

func (requestHandler) OnPlay(*gortsplib.ServerHandlerOnPlayCtx) (*base.Response, error) {
	return &base.Response{StatusCode: base.StatusOK}, nil
}
