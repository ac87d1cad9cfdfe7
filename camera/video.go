package camera

import (
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"time"

	"gocv.io/x/gocv"
)

const (
	fallbackFPS = 25
	// A read fails in the same way at the end of the input, at a damaged packet and in a long run of audio packets.
	// Only at the end does it fail maxReadAttempts times in a row.
	maxReadAttempts = 200
	// At the end of a truncated file, FFmpeg logs an error for each attempt.
	maxTruncatedReadAttempts = 5
)

// videoReader reads a video file. It decodes one frame ahead, so that it can discard the last frame of a truncated
// file, which may be incomplete.
type videoReader struct {
	path          string
	capture       *gocv.VideoCapture
	isTruncated   bool
	creationTime  time.Time // zero if unknown
	frameInterval time.Duration
	firstPosition time.Duration

	next           gocv.Mat
	hasNext        bool
	nextOffset     time.Duration
	deliveredCount int
}

func openVideo(path string) (*videoReader, error) {
	reader := &videoReader{path: path}
	if err := reader.open(); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return reader, nil
}

func (v *videoReader) open() error {
	file, size, err := openRegularFile(v.path)
	if err != nil {
		return err
	}
	v.isTruncated = isContainerTruncated(file, size)
	v.creationTime = readCreationTime(file, size)
	file.Close()

	// FFmpeg would parse the start of a relative path such as "10:30.mp4" as a protocol.
	absolutePath, err := filepath.Abs(v.path)
	if err != nil {
		return err
	}
	v.next = gocv.NewMat()
	if err := v.decodeFirstFrame(absolutePath); err != nil {
		return errors.Join(err, v.close())
	}
	v.firstPosition = getPosition(v.capture)
	v.frameInterval = time.Second / fallbackFPS
	if fps := v.capture.Get(gocv.VideoCaptureFPS); fps > 0 && fps <= maxFPS {
		v.frameInterval = convertSeconds(1 / fps)
	}
	return nil
}

func (v *videoReader) decodeFirstFrame(path string) (err error) {
	threadCount := getMaxDecoderThreads()
	setDecoderLimits(threadCount)
	v.capture, err = gocv.VideoCaptureFileWithAPI(path, gocv.VideoCaptureFFmpeg)
	// FFmpeg opens a text file as ANSI art.
	if err == nil && v.capture.CodecString() != "ansi" {
		neededBytesPerPixel := estimateDecoderBytesPerPixel(threadCount) + decimationBufferCount*bytesPerPixel
		if err := checkDeclaredSize(v.capture, neededBytesPerPixel); err != nil {
			return err
		}
		v.hasNext = v.decodeNextFrame()
	}
	switch {
	case v.hasNext:
		return checkFrameSize(v.next.Cols(), v.next.Rows())
	case v.isTruncated:
		return errors.New("the video is truncated and no frame can be read; copy or record it again")
	default:
		return fmt.Errorf("not a video that FFmpeg can decode, an unfinished recording, "+
			"or larger than %d megapixels or the available memory; check it with ffprobe", maxMegapixels)
	}
}

func (v *videoReader) readFrame(frame *Frame) (time.Duration, error) {
	if !v.hasNext {
		return 0, io.EOF
	}
	offset := v.nextOffset
	err := frame.copyFrom(&v.next)
	v.advance()
	if !v.hasNext && v.isTruncated {
		return 0, fmt.Errorf(
			"%s: the video is truncated after %d frames (%.1f s); copy or record it again to get the rest",
			v.path, v.deliveredCount, offset.Seconds())
	}
	v.deliveredCount++
	return offset, err
}

func (v *videoReader) peekNextOffset() (time.Duration, bool) {
	return v.nextOffset, v.hasNext
}

func (v *videoReader) advance() {
	v.hasNext = v.decodeNextFrame()
	// Raw streams have no timestamps, and OpenCV can lose the last few.
	if offset := getPosition(v.capture) - v.firstPosition; offset > v.nextOffset {
		v.nextOffset = offset
	} else {
		v.nextOffset += v.frameInterval
	}
}

func (v *videoReader) decodeNextFrame() bool {
	attemptCount := maxReadAttempts
	if v.isTruncated {
		attemptCount = maxTruncatedReadAttempts
	}
	for range attemptCount {
		if _, ok := grabFrame(v.capture); ok && retrieveFrame(v.capture, &v.next) {
			return true
		}
	}
	return false
}

// getFrameCount returns 0 if the count is unknown.
func (v *videoReader) getFrameCount() int {
	if count := v.capture.Get(gocv.VideoCaptureFrameCount); count > 0 && count <= math.MaxInt32 {
		return int(count)
	}
	return 0
}

func (v *videoReader) close() error {
	return errors.Join(v.capture.Close(), v.next.Close())
}

// getPosition returns the presentation timestamp of the last grabbed frame, or 0 if it has none.
func getPosition(capture *gocv.VideoCapture) time.Duration {
	const millisecondsPerSecond = 1000
	return convertSeconds(capture.Get(gocv.VideoCapturePosMsec) / millisecondsPerSecond)
}
