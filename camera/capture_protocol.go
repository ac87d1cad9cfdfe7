package camera

import (
	"encoding/binary"
	"fmt"
	"image"
	"io"
	"time"
)

// The parent writes a Config in JSON to the capture process's standard input, then one request for each frame. The
// capture process replies on a separate pipe, because camera libraries print to standard output. Pixels are passed
// in shared memory.
const (
	childEnvironmentKey = "BOARDWATCH_CAPTURE_CHILD"
	childMessageFD      = 3
	childPixelsFD       = 4
	maxPayloadBytes     = 1 << 20
)

// frameRequest is the fixed-size encoding of a ChangeFilter.
type frameRequest struct {
	Left, Top, Right, Bottom int32
	PatchSize                int32
	MaxIdleIntervalMS        int32
}

func writeRequest(writer io.Writer, filter ChangeFilter) error {
	return binary.Write(writer, binary.NativeEndian, frameRequest{
		Left:              int32(filter.Region.Min.X),
		Top:               int32(filter.Region.Min.Y),
		Right:             int32(filter.Region.Max.X),
		Bottom:            int32(filter.Region.Max.Y),
		PatchSize:         int32(filter.PatchSize),
		MaxIdleIntervalMS: int32(filter.MaxIdleInterval.Milliseconds()),
	})
}

func readRequest(reader io.Reader) (ChangeFilter, error) {
	var request frameRequest
	err := binary.Read(reader, binary.NativeEndian, &request)
	return ChangeFilter{
		Region:          image.Rect(int(request.Left), int(request.Top), int(request.Right), int(request.Bottom)),
		PatchSize:       int(request.PatchSize),
		MaxIdleInterval: time.Duration(request.MaxIdleIntervalMS) * time.Millisecond,
	}, err
}

type messageType uint32

const (
	messageReady              messageType = iota + 1 // the first frame has been captured
	messageFrame                                     // the shared memory holds a frame
	messageWarning                                   // the payload is text
	messageFailure                                   // the payload is text, and the process exits
	messageUndiagnosedFailure                        // as messageFailure, for an undiagnosedError
)

type messageHeader struct {
	Type          messageType
	Width, Height uint32
	PayloadBytes  uint32
	Similarity    Similarity
	// Age is the time since capture. Unlike a timestamp, it is not affected by a change of the wall clock.
	Age time.Duration
}

func writeMessage(writer io.Writer, header messageHeader, payload []byte) error {
	header.PayloadBytes = uint32(len(payload))
	if err := binary.Write(writer, binary.NativeEndian, header); err != nil {
		return err
	}
	_, err := writer.Write(payload)
	return err
}

func readHeader(reader io.Reader) (messageHeader, error) {
	var header messageHeader
	if err := binary.Read(reader, binary.NativeEndian, &header); err != nil {
		return header, err
	}
	if header.PayloadBytes > maxPayloadBytes {
		return header, fmt.Errorf("payload of %d bytes exceeds the limit of %d", header.PayloadBytes, maxPayloadBytes)
	}
	return header, nil
}

func readPayload(reader io.Reader, header messageHeader) ([]byte, error) {
	payload := make([]byte, header.PayloadBytes)
	_, err := io.ReadFull(reader, payload)
	return payload, err
}
