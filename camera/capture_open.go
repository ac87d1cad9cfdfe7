package camera

import (
	"errors"
	"net/url"
	"os"
	"strconv"
	"strings"

	"gocv.io/x/gocv"
)

const ffmpegOptionsVariable = "OPENCV_FFMPEG_CAPTURE_OPTIONS"

// openCapture opens a live source. It can block or abort, so only the capture process calls it.
func openCapture(config Config, threadCount int, warn func(string)) (*gocv.VideoCapture, error) {
	source := config.getSource()
	switch detectSourceType(source) {
	case sourceV4L2:
		return openV4L2(config, warn)
	case sourceCSI:
		if isRaspberryPi(deviceTreeCompatiblePath) {
			return openLibcamera(config, warn)
		}
		if len(buildCSILockProperties(config)) > 0 {
			warn("a CSI camera's locks cannot be read back; check that the image is stable when a hand passes")
		}
		return openWithBackend(buildCSIPipeline(config), gocv.VideoCaptureGstreamer)
	case sourcePipeline:
		return openWithBackend(appendAppSink(source), gocv.VideoCaptureGstreamer)
	default:
		return openStream(source, threadCount)
	}
}

// openStream opens an RTSP or HTTP URL with FFmpeg, and checks the frame size before the first frame is read.
func openStream(source string, threadCount int) (*gocv.VideoCapture, error) {
	if err := configureFFmpeg(source, threadCount); err != nil {
		return nil, err
	}
	// FFmpeg accepts only lower-case schemes.
	scheme, rest, _ := strings.Cut(source, "://")
	capture, err := openWithBackend(strings.ToLower(scheme)+"://"+rest, gocv.VideoCaptureFFmpeg)
	if err != nil {
		return nil, err
	}
	if err := checkDeclaredSize(capture, estimateDecoderBytesPerPixel(threadCount)); err != nil {
		return nil, errors.Join(err, capture.Close())
	}
	return capture, nil
}

// configureFFmpeg applies the settings that the user's environment must not override.
func configureFFmpeg(source string, threadCount int) error {
	setDecoderLimits(threadCount)
	// FFmpeg does not verify certificates, so only tlsRelay may open TLS connections, including after a redirect.
	const forbidTLS = "protocol_blacklist;tls"
	options := strings.TrimPrefix(os.Getenv(ffmpegOptionsVariable)+"|"+forbidTLS, "|")
	err := errors.Join(
		os.Setenv(ffmpegOptionsVariable, options),
		// For an OpenCV 4.8 with FFmpeg linked statically, which setDecoderLimits does not affect.
		os.Setenv("OPENCV_FFMPEG_THREADS", strconv.Itoa(threadCount)),
	)
	if parsed, parseErr := url.Parse(source); parseErr == nil && parsed.Hostname() == relayHost {
		// FFmpeg would send the requests for the relay, with the password, to the proxy.
		err = errors.Join(err, os.Unsetenv("http_proxy"))
	}
	return err
}

func openWithBackend(source string, backend gocv.VideoCaptureAPI) (*gocv.VideoCapture, error) {
	capture, err := gocv.VideoCaptureFileWithAPI(source, backend)
	if err != nil {
		// gocv's error has no cause, and contains the password.
		return nil, errors.Join(undiagnosedError("the source did not open"), capture.Close())
	}
	return capture, nil
}
