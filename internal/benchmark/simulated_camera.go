package benchmark

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"image/color"
	"io"
	"math/rand/v2"
	"net/http"
	"time"

	"boardwatch/camera"

	"gocv.io/x/gocv"
)

const (
	noiseLevelCount = 5
	jpegQuality     = 80
	stillFrameCount = 16
)

var (
	size720p        = image.Pt(1280, 720)
	size4K          = image.Pt(3840, 2160)
	size12Megapixel = image.Pt(4032, 3024)
)

// simulatedCamera fits frames to its own size and adds sensor noise.
type simulatedCamera struct {
	size image.Point
	// noise is two frames long. Each frame uses a window of it at a random offset.
	noise  []byte
	scaled gocv.Mat
	padded gocv.Mat
}

func newSimulatedCamera(size image.Point) *simulatedCamera {
	const channelCount = 3
	noise := make([]byte, 2*channelCount*size.X*size.Y)
	for i := range noise {
		noise[i] = byte(rand.IntN(noiseLevelCount))
	}
	return &simulatedCamera{size: size, noise: noise, scaled: gocv.NewMat(), padded: gocv.NewMat()}
}

func (c *simulatedCamera) close() {
	_ = c.scaled.Close()
	_ = c.padded.Close()
}

// renderFrame returns frame scaled, padded and with noise. The result is valid until the next call.
func (c *simulatedCamera) renderFrame(frame camera.Frame) (gocv.Mat, error) {
	fitted, err := scaleFrame(frame, min(c.size.Y, c.size.X*frame.Height/frame.Width), &c.scaled)
	if err != nil {
		return c.padded, err
	}
	mat, err := fitted.Mat()
	if err != nil {
		return c.padded, err
	}
	defer func() { _ = mat.Close() }()
	padding := c.size.Sub(image.Pt(fitted.Width, fitted.Height))
	top, left := padding.Y/2, padding.X/2
	camera.PanicOnError(
		gocv.CopyMakeBorder(mat, &c.padded, top, padding.Y-top, left, padding.X-left, gocv.BorderReplicate, color.RGBA{}))

	frameBytes := len(c.noise) / 2
	offset := rand.IntN(frameBytes)
	noise, err := gocv.NewMatFromBytes(c.size.Y, c.size.X, gocv.MatTypeCV8UC3, c.noise[offset:offset+frameBytes])
	if err != nil {
		return c.padded, err
	}
	camera.PanicOnError(gocv.Add(c.padded, noise, &c.padded))
	return c.padded, noise.Close()
}

// encodeFrame renders frame as a JPEG.
func (c *simulatedCamera) encodeFrame(frame camera.Frame) ([]byte, error) {
	mat, err := c.renderFrame(frame)
	if err != nil {
		return nil, err
	}
	jpeg, err := gocv.IMEncodeWithParams(gocv.JPEGFileExt, mat, []int{gocv.IMWriteJpegQuality, jpegQuality})
	if err != nil {
		return nil, err
	}
	defer jpeg.Close()
	return bytes.Clone(jpeg.GetBytes()), nil
}

// resampleRecording calls visit with one frame of the recording at path for each interval, up to maxDuration.
func resampleRecording(
	ctx context.Context, path string, interval, maxDuration time.Duration, visit func(camera.Frame) error,
) error {
	const timestampTolerance = time.Millisecond
	recording, err := camera.OpenRecording(path)
	if err != nil {
		return err
	}
	defer func() { _ = recording.Close() }()
	var start time.Time
	for next := time.Duration(0); next < maxDuration; {
		frame, err := recording.Next(ctx)
		if errors.Is(err, io.EOF) && next > 0 {
			break
		}
		if err != nil {
			return err
		}
		if next == 0 {
			start = frame.Time
		}
		for ; frame.Time.Sub(start)+timestampTolerance >= next; next += interval {
			if err := visit(frame); err != nil {
				return err
			}
		}
	}
	return nil
}

// mjpegRecording is a recording encoded as a webcam would send it.
type mjpegRecording struct {
	interval time.Duration
	// stillFrames are encodings of the first frame, each with different noise.
	stillFrames [][]byte
	frames      [][]byte
}

func encodeRecording(
	ctx context.Context, path string, size image.Point, fps int, maxDuration time.Duration,
) (mjpegRecording, error) {
	encoder := newSimulatedCamera(size)
	defer encoder.close()
	recording := mjpegRecording{interval: time.Second / time.Duration(fps)}
	err := resampleRecording(ctx, path, recording.interval, maxDuration, func(frame camera.Frame) error {
		for len(recording.stillFrames) < stillFrameCount {
			jpeg, err := encoder.encodeFrame(frame)
			if err != nil {
				return err
			}
			recording.stillFrames = append(recording.stillFrames, jpeg)
		}
		jpeg, err := encoder.encodeFrame(frame)
		recording.frames = append(recording.frames, jpeg)
		return err
	})
	return recording, err
}

func (r mjpegRecording) getDuration() time.Duration {
	return time.Duration(len(r.frames)) * r.interval
}

// newStreamHandler serves MJPEG in real time. It sends the still frames until the time that getStartTime returns, then
// the recording, and then repeats the last frame.
func (r mjpegRecording) newStreamHandler(getStartTime func() time.Time) http.HandlerFunc {
	const partFormat = "--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n"
	return func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Content-Type", "multipart/x-mixed-replace; boundary=frame")
		for sentCount := 0; request.Context().Err() == nil; sentCount++ {
			jpeg := r.stillFrames[sentCount%len(r.stillFrames)]
			if elapsed := time.Since(getStartTime()); elapsed >= 0 {
				jpeg = r.frames[min(int(elapsed/r.interval), len(r.frames)-1)]
			}
			_, _ = fmt.Fprintf(w, partFormat, len(jpeg), jpeg)
			_ = http.NewResponseController(w).Flush()
			// The elapsed time is negative before the start, so the remainder must be normalised.
			phase := (time.Since(getStartTime())%r.interval + r.interval) % r.interval
			time.Sleep(r.interval - phase)
		}
	}
}
