package camera

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	_ "image/jpeg" // these decoders parse only the headers; OpenCV decodes the pixels
	_ "image/png"
	"io"
	"path/filepath"
	"time"

	"gocv.io/x/gocv"
	_ "golang.org/x/image/bmp"  // registers the format with image.DecodeConfig
	_ "golang.org/x/image/tiff" // registers the format with image.DecodeConfig
	_ "golang.org/x/image/webp" // registers the format with image.DecodeConfig
)

const maxImageMebibytes = 256

var errImageTruncated = errors.New("the image is truncated; copy or save it again")

// ReadImage reads a JPEG, PNG, BMP, TIFF, WebP, HEIC or AVIF file of up to 64 megapixels, and applies the
// orientation in its metadata.
func ReadImage(path string) (Frame, error) {
	return new(ImageReader).Read(path)
}

// ImageReader reads image files and reuses its buffers between them. The zero value is ready to use.
type ImageReader struct {
	encoded bytes.Buffer
	frame   Frame
}

// Read is like ReadImage, but the frame is valid only until the next call.
func (r *ImageReader) Read(path string) (Frame, error) {
	r.frame.Time = time.Now()
	if err := r.readInto(path, &r.frame); err != nil {
		return Frame{}, err
	}
	return r.frame, nil
}

func (r *ImageReader) readInto(path string, frame *Frame) error {
	err := r.loadFile(path)
	if err == nil {
		err = decodeImage(r.encoded.Bytes(), frame)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	frame.Still = true
	frame.Name = filepath.Base(path)
	return nil
}

func (r *ImageReader) loadFile(path string) error {
	file, size, err := openRegularFile(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if size > maxImageMebibytes<<20 {
		return fmt.Errorf("the file is too large for an image (the limit is %d MiB); save it as a JPEG",
			maxImageMebibytes)
	}
	r.encoded.Reset()
	// A buffer that grows can double.
	capacity := int(size) + bytes.MinRead
	if capacity > r.encoded.Cap() && !canAllocate(2*capacity) {
		return fmt.Errorf("the file (%d bytes) is too large for the available memory; save it as a JPEG", size)
	}
	r.encoded.Grow(capacity)
	if _, err := r.encoded.ReadFrom(io.LimitReader(file, size)); err != nil {
		return explainFileError(err)
	}
	return nil
}

func decodeImage(encoded []byte, frame *Frame) error {
	header, format, err := parseImageHeader(encoded)
	if err != nil {
		return err
	}
	if err := checkFrameSize(header.Width, header.Height); err != nil {
		return err
	}
	switch format {
	case "heic", "avif":
		return decodeHEIF(encoded, header, frame)
	case "webp":
		// OpenCV applies a WebP's orientation only in some versions.
		if err := decodeWithOpenCV(encoded, header, gocv.IMReadColor|gocv.IMReadIgnoreOrientation, frame); err != nil {
			return err
		}
		return applyOrientation(frame, findWebPOrientation(encoded))
	case "jpeg":
		if !isJPEGComplete(encoded) {
			return errImageTruncated
		}
	}
	return decodeWithOpenCV(encoded, header, gocv.IMReadColor, frame)
}

// parseImageHeader returns an image's dimensions and format without decoding its pixels.
func parseImageHeader(encoded []byte) (header image.Config, format string, err error) {
	header, format, err = image.DecodeConfig(bytes.NewReader(encoded))
	if err != nil && format == "tiff" {
		// Go rejects colour models that OpenCV decodes, such as CMYK and YCbCr.
		width, hasWidth := findTIFFTag(encoded, tiffTagImageWidth)
		height, hasHeight := findTIFFTag(encoded, tiffTagImageLength)
		if hasWidth && hasHeight {
			return image.Config{Width: width, Height: height}, format, nil
		}
	}
	switch {
	case errors.Is(err, image.ErrFormat):
		err = errors.New("not a JPEG, PNG, BMP, TIFF, WebP, HEIC or AVIF image; convert it to one of these")
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		err = errImageTruncated
	case err != nil:
		err = fmt.Errorf("the image's header is truncated, damaged or unsupported (%w); save it again as a JPEG", err)
	}
	return header, format, err
}

func decodeWithOpenCV(encoded []byte, header image.Config, flags gocv.IMReadFlag, frame *Frame) error {
	if err := frame.resize(header.Width, header.Height); err != nil {
		return err
	}
	// OpenCV decodes directly into the frame, and allocates only to rotate the image.
	bgr, err := frame.Mat()
	if err != nil {
		return err
	}
	defer bgr.Close()
	if !decodeToMat(encoded, flags, &bgr) {
		return errors.New("the image is truncated or damaged, or too large for the available memory; " +
			"copy or save it again")
	}
	return frame.copyFrom(&bgr)
}
