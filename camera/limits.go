package camera

import (
	"fmt"

	"gocv.io/x/gocv"
	"golang.org/x/sys/unix"
)

// The size limits bound memory use, and are below those at which OpenCV throws an exception.
const (
	maxMegapixels = 64
	maxPixels     = maxMegapixels * 1_000_000
	maxSide       = 32000
)

func checkFrameSize(width, height int) error {
	if width <= 0 || height <= 0 {
		return fmt.Errorf("the image is empty (%dx%d); check its source", width, height)
	}
	if width > maxSide || height > maxSide || width*height > maxPixels {
		return fmt.Errorf("the image is too large (%dx%d); scale it down to at most %d megapixels and %d pixels a side",
			width, height, maxMegapixels, maxSide)
	}
	return nil
}

// canAllocate reports whether the kernel grants byteCount more bytes. Go aborts the process when an allocation is
// refused, so large ones are tested first.
func canAllocate(byteCount int) bool {
	mapping, err := unix.Mmap(-1, 0, byteCount, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	return err == nil && unix.Munmap(mapping) == nil
}

// checkMemory returns an error unless the byteCount bytes that decoding an image needs are available.
func checkMemory(width, height, byteCount int) error {
	if canAllocate(byteCount) {
		return nil
	}
	return fmt.Errorf("the image (%dx%d) is too large for the available memory (it needs %d MB); "+
		"scale it down, or raise the memory limit", width, height, byteCount/1_000_000+1)
}

// estimateDecoderBytesPerPixel returns the memory that OpenCV and FFmpeg use for a video, per pixel of a frame.
func estimateDecoderBytesPerPixel(threadCount int) int {
	const (
		referenceFrameCount = 8
		// A YUV 4:2:0 frame with its motion vectors.
		codedBytesPerPixel = 2
		// OpenCV's conversion buffer and the destination matrix.
		bgrBufferCount = 2
	)
	return (threadCount+referenceFrameCount)*codedBytesPerPixel + bgrBufferCount*bytesPerPixel
}

// checkDeclaredSize checks the frame size in a video's header against the size limits and the available memory.
// A size that is not known yet passes: the decoder's own limit then applies.
func checkDeclaredSize(capture *gocv.VideoCapture, neededBytesPerPixel int) error {
	width := int(capture.Get(gocv.VideoCaptureFrameWidth))
	height := int(capture.Get(gocv.VideoCaptureFrameHeight))
	if width <= 0 || height <= 0 {
		return nil
	}
	if err := checkFrameSize(width, height); err != nil {
		return err
	}
	return checkMemory(width, height, width*height*neededBytesPerPixel)
}
