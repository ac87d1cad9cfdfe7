package camera

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"io"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"time"

	"gocv.io/x/gocv"
)

// releaseTimeout is how long the capture process may take to release its camera. Jetson's Argus daemon does not
// recover reliably from a client that exits without doing so.
const releaseTimeout = 500 * time.Millisecond

var errDecoderBehind = errors.New("the stream arrives faster than this machine decodes it; " +
	"lower its resolution or frame rate, or use a GStreamer pipeline with a hardware decoder")

// jpegCodecs are the FOURCC codes with which OpenCV's backends report MJPEG.
var jpegCodecs = []string{"MJPG", "JPEG", "MJPE"}

// ServeIfChild serves frames to the parent process and exits, if this process was started as a capture process.
// It must be called first in main and TestMain.
func ServeIfChild() {
	if os.Getenv(childEnvironmentKey) == "" {
		return
	}
	// GStreamer starts helper programs, which must not hold the pipe open.
	syscall.CloseOnExec(childMessageFD)
	syscall.CloseOnExec(childPixelsFD)
	disableCOutputBuffering()
	server := &frameServer{
		messages: os.NewFile(childMessageFD, "messages"),
		pixels:   sharedMemory{file: os.NewFile(childPixelsFD, "frame")},
		bgr:      gocv.NewMat(),
	}
	if err := server.serve(os.Stdin); err != nil {
		header := messageHeader{Type: messageFailure}
		if _, isUndiagnosed := errors.AsType[undiagnosedError](err); isUndiagnosed {
			header.Type = messageUndiagnosedFailure
		}
		server.sendMessage(header, []byte(err.Error()))
		os.Exit(1)
	}
	os.Exit(0)
}

// frameServer is the capture process's side of a live source. It grabs frames continuously and answers a request
// with the next one, so a slow parent gets a recent frame and the others are never converted.
type frameServer struct {
	messages io.Writer
	requests chan ChangeFilter
	pixels   sharedMemory
	// bgr aliases the shared memory once the frame size is known.
	bgr gocv.Mat
	// packet receives undecoded frames. It is nil unless the camera sends JPEGs.
	packet   *gocv.Mat
	detector changeDetector
	// hasSeenEndMarker is true once a JPEG has had an end marker. Some cameras always omit it.
	hasSeenEndMarker bool

	// request is the unanswered request, or nil.
	request       *ChangeFilter
	isReady       bool
	lastReplyTime time.Time
}

func (s *frameServer) serve(input io.Reader) error {
	var config Config
	decoder := json.NewDecoder(input)
	if err := decoder.Decode(&config); err != nil {
		return fmt.Errorf("the capture process received no configuration: %w", err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	s.requests = make(chan ChangeFilter, 1)
	go func() {
		// The input ends when the parent closes the source or exits.
		s.forwardRequests(io.MultiReader(decoder.Buffered(), input))
		cancel()
		time.Sleep(releaseTimeout)
		os.Exit(0) // a read is blocked
	}()

	// The first frame is decoded only to verify that the source works.
	s.request = new(ChangeFilter)
	// Each decoder thread after the first adds a frame of latency, so threads are added only when they are needed.
	threadCount := 1
	for {
		err := s.runCapture(ctx, config, threadCount)
		if !errors.Is(err, errDecoderBehind) || threadCount == getMaxDecoderThreads() {
			return err
		}
		threadCount = min(2*threadCount, getMaxDecoderThreads())
		s.sendWarning(fmt.Sprintf("decoding is more than %v behind the stream; reopening it with %d decoder threads",
			maxDecoderLag, threadCount))
	}
}

func (s *frameServer) forwardRequests(input io.Reader) {
	for {
		filter, err := readRequest(input)
		if err != nil {
			return
		}
		s.requests <- filter
	}
}

// runCapture opens the source and answers requests until ctx is done or the source fails.
func (s *frameServer) runCapture(ctx context.Context, config Config, threadCount int) error {
	capture, err := openCapture(config, threadCount, s.sendWarning)
	if err != nil {
		return err
	}
	defer capture.Close()
	var clock *streamClock
	if slices.Contains(jpegCodecs, strings.ToUpper(capture.CodecString())) {
		s.disableJPEGDecoding(capture)
	} else if detectSourceType(config.getSource()) == sourceStream {
		clock = newStreamClock(threadCount)
	}
	for failureCount := 0; ctx.Err() == nil; {
		ok, err := s.processNextFrame(capture, clock)
		switch {
		case err != nil:
			return err
		case ok:
			failureCount = 0
		default:
			failureCount++
		}
		if failureCount == maxReadAttempts {
			return undiagnosedError("the source stopped delivering frames")
		}
	}
	return nil
}

// processNextFrame grabs a frame and, if a request is pending, answers it. ok is false if the frame is unusable.
// clock is nil for a source that does not queue frames in a decoder.
func (s *frameServer) processNextFrame(capture *gocv.VideoCapture, clock *streamClock) (ok bool, err error) {
	read, ok := grabFrame(capture)
	if !ok {
		return false, nil
	}
	captureTime := read.time
	if clock != nil {
		captureTime = clock.estimateArrival(read, getPosition(capture))
		if clock.isDecoderBehind() {
			return false, errDecoderBehind
		}
		if !clock.isSynchronized {
			return true, nil
		}
	}
	if s.request == nil && len(s.requests) > 0 {
		s.request = new(<-s.requests)
	}
	if s.request == nil {
		return true, nil
	}
	similarity, ok, err := s.decodeFrame(capture, *s.request)
	if err != nil || !ok {
		return false, err
	}
	if similarity == Changed || captureTime.Sub(s.lastReplyTime) >= s.request.MaxIdleInterval {
		s.sendReply(similarity, captureTime)
	}
	return true, nil
}

func (s *frameServer) sendReply(similarity Similarity, captureTime time.Time) {
	s.request = nil
	s.lastReplyTime = captureTime
	if !s.isReady {
		s.isReady = true
		s.sendMessage(messageHeader{Type: messageReady}, nil)
		debug.FreeOSMemory() // little is allocated from here on, so start-up garbage would never be collected
		return
	}
	s.sendMessage(messageHeader{
		Type:       messageFrame,
		Width:      uint32(s.bgr.Cols()),
		Height:     uint32(s.bgr.Rows()),
		Similarity: similarity,
		Age:        time.Since(captureTime),
	}, nil)
}

// disableJPEGDecoding asks OpenCV to return an MJPEG camera's frames undecoded. Not every backend can.
func (s *frameServer) disableJPEGDecoding(capture *gocv.VideoCapture) {
	s.packet = new(gocv.NewMat())
	if gocv.VideoCaptureAPI(capture.Get(gocv.VideoCaptureBackend)) == gocv.VideoCaptureV4L2 {
		capture.Set(gocv.VideoCaptureConvertRGB, 0)
		return
	}
	const rawFormat = -1
	capture.Set(gocv.VideoCaptureFormat, rawFormat)
}

// decodeFrame stores the last grabbed frame in the shared memory, unless it is similar to the one already there.
func (s *frameServer) decodeFrame(capture *gocv.VideoCapture, filter ChangeFilter) (_ Similarity, ok bool, _ error) {
	if !retrieveFrame(capture, cmp.Or(s.packet, &s.bgr)) {
		return Changed, false, nil
	}
	if s.packet != nil {
		if s.packet.Rows() == 1 {
			jpeg, _ := s.packet.DataPtrUint8() // a single row is always continuous
			return s.decodeJPEG(jpeg, filter)
		}
		// The backend decoded the frame regardless.
		if err := s.packet.CopyTo(&s.bgr); err != nil {
			return Changed, false, err
		}
	}
	return Changed, true, s.copyToSharedMemory()
}

func (s *frameServer) decodeJPEG(jpeg []byte, filter ChangeFilter) (_ Similarity, ok bool, _ error) {
	// A saturated USB bus truncates frames, and the decoder would fill in the missing part.
	if isJPEGComplete(jpeg) {
		s.hasSeenEndMarker = true
	} else if s.hasSeenEndMarker {
		return Changed, false, nil
	}
	// Go cannot parse every header that OpenCV can.
	if header, _, err := image.DecodeConfig(bytes.NewReader(jpeg)); err == nil {
		if err := checkFrameSize(header.Width, header.Height); err != nil {
			return Changed, false, err
		}
	}
	if similarity := s.detector.classifyFrame(jpeg, filter); similarity != Changed {
		return similarity, true, nil
	}
	if !decodeToMat(jpeg, gocv.IMReadColor|gocv.IMReadIgnoreOrientation, &s.bgr) {
		s.detector = changeDetector{}
		return Changed, false, nil
	}
	return Changed, true, s.copyToSharedMemory()
}

// copyToSharedMemory makes bgr alias the shared memory. It copies only a frame of a new size, for which OpenCV has
// allocated its own buffer.
func (s *frameServer) copyToSharedMemory() error {
	if s.bgr.Type() != gocv.MatTypeCV8UC3 {
		return undiagnosedError("the frames are not 8-bit BGR")
	}
	if err := checkFrameSize(s.bgr.Cols(), s.bgr.Rows()); err != nil {
		return err
	}
	decoded, err := s.bgr.DataPtrUint8()
	if err != nil {
		return err
	}
	shared, err := s.pixels.mapBytes(len(decoded))
	if err != nil || &shared[0] == &decoded[0] {
		return err
	}
	copy(shared, decoded)
	previous := s.bgr
	s.bgr, err = gocv.NewMatFromBytes(previous.Rows(), previous.Cols(), gocv.MatTypeCV8UC3, shared)
	return errors.Join(err, previous.Close())
}

func (s *frameServer) sendWarning(text string) {
	s.sendMessage(messageHeader{Type: messageWarning}, []byte(text))
}

func (s *frameServer) sendMessage(header messageHeader, payload []byte) {
	// A write fails only when the parent has exited, which also ends the input.
	_ = writeMessage(s.messages, header, payload)
}
