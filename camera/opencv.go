package camera

// // OpenCV 4's headers add enums of different types, which C++26 forbids.
// #cgo CXXFLAGS: -std=c++23 -Wno-deprecated-enum-enum-conversion
// #cgo pkg-config: opencv4
// #include <stdbool.h>
// #include <stdint.h>
// #include <stdio.h>
// bool grab_frame(void* capture, int64_t* decode_nanoseconds, int64_t* wait_nanoseconds);
// bool decode_image(const unsigned char* data, int size, int flags, void* destination);
// void set_decoder_limits(int thread_count, int64_t max_pixels);
import "C"

import (
	"runtime"
	"time"
	"unsafe"

	"gocv.io/x/gocv"
)

// arrival describes how the data of a grabbed frame reached this process.
type arrival struct {
	// time is when the last packet was read, before it was decoded.
	time time.Time
	// waitDuration is how long the read waited for input. It is 0 if the packet was already queued.
	waitDuration time.Duration
}

// PanicOnError checks the result of an OpenCV call whose arguments are valid by construction, so that a failure is a
// programming error or an exhausted memory. Continuing would process an image that was never written.
func PanicOnError(err error) {
	if err != nil {
		panic(err)
	}
}

// getCapturePointer returns the cv::VideoCapture pointer, which is the only field of gocv's type.
func getCapturePointer(capture *gocv.VideoCapture) unsafe.Pointer {
	return *(*unsafe.Pointer)(unsafe.Pointer(capture))
}

// grabFrame waits for the next frame without converting it. Unlike gocv's Grab, it reports a failure.
func grabFrame(capture *gocv.VideoCapture) (arrival, bool) {
	var decodeDuration, waitDuration C.int64_t
	ok := C.grab_frame(getCapturePointer(capture), &decodeDuration, &waitDuration)
	return arrival{
		time:         time.Now().Add(-time.Duration(decodeDuration)),
		waitDuration: time.Duration(waitDuration),
	}, bool(ok)
}

// retrieveFrame stores the last grabbed frame in destination: as BGR, which is most of the cost of a read, or as a
// one-row JPEG if decoding is disabled.
func retrieveFrame(capture *gocv.VideoCapture, destination *gocv.Mat) bool {
	return capture.Retrieve(destination) && !destination.Empty()
}

// decodeToMat decodes an image. Unlike gocv.IMDecode, it reuses the memory of a destination of the same size.
func decodeToMat(encoded []byte, flags gocv.IMReadFlag, destination *gocv.Mat) bool {
	if len(encoded) == 0 {
		return false
	}
	data := (*C.uchar)(&encoded[0])
	return bool(C.decode_image(data, C.int(len(encoded)), C.int(flags), unsafe.Pointer(destination.Ptr())))
}

// setDecoderLimits sets the thread count of the FFmpeg decoders that this process opens from now on, and makes them
// reject a frame over the size limit before they allocate it.
func setDecoderLimits(threadCount int) {
	// FFmpeg compares the limit with the padded size. checkFrameSize applies the exact limit.
	const maxPaddedPixels = maxPixels + maxPixels/16
	C.set_decoder_limits(C.int(threadCount), maxPaddedPixels)
}

// getMaxDecoderThreads returns the highest useful thread count for one decoder.
func getMaxDecoderThreads() int {
	const ffmpegRecommendedMax = 16
	return min(runtime.NumCPU(), ffmpegRecommendedMax)
}

// disableCOutputBuffering makes C libraries write to standard output immediately. Go exits without flushing C's
// buffers, which would lose the cause of a failure.
func disableCOutputBuffering() {
	C.setvbuf(C.stdout, nil, C._IONBF, 0)
}
