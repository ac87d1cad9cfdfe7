package camera

import (
	"encoding/binary"
	"io"
	"math"
	"math/bits"
	"time"
)

// The element IDs of Matroska and WebM.
const (
	matroskaHeaderID  = "\x1a\x45\xdf\xa3"
	matroskaSegmentID = "\x18\x53\x80\x67"
	matroskaInfoID    = "\x15\x49\xa9\x66"
	matroskaDateID    = "\x44\x61"
)

// chunkHeader is long enough for the longest header, which is that of an MP4 box with a 64-bit size.
type chunkHeader [16]byte

// chunk describes an MP4 box, a RIFF chunk or a Matroska element.
type chunk struct {
	id           string
	headerLength int64
	// length is the distance to the next chunk, or 0 if that is unknown.
	length uint64
	// isLast is true if the data after this chunk is not part of the container.
	isLast bool
}

type chunkParser func(chunkHeader) chunk

// readChunkHeader pads a header at the end of the file with zeros. ok is false if nothing could be read.
func readChunkHeader(file io.ReaderAt, offset int64) (header chunkHeader, ok bool) {
	count, _ := file.ReadAt(header[:], offset)
	return header, count > 0
}

// selectChunkParser returns the parser for a file's container format, or nil if the format is unknown.
func selectChunkParser(file io.ReaderAt) chunkParser {
	first, _ := readChunkHeader(file, 0)
	switch {
	case string(first[4:8]) == "ftyp":
		return parseTopLevelMP4Box
	case string(first[:4]) == "RIFF":
		return parseRIFFChunk
	case string(first[:4]) == matroskaHeaderID:
		return parseMatroskaElement
	}
	return nil
}

// isContainerTruncated reports whether an MP4, Matroska or AVI file ends inside a chunk. OpenCV ends a truncated
// video as it does a complete one, and for many valid files its frame count is only an estimate from the duration.
func isContainerTruncated(file io.ReaderAt, size int64) bool {
	parse := selectChunkParser(file)
	for offset := int64(0); parse != nil && offset < size; {
		header, ok := readChunkHeader(file, offset)
		if !ok {
			return false
		}
		current := parse(header)
		if current.length > uint64(size-offset) {
			return true
		}
		if current.length == 0 || current.isLast {
			return false
		}
		offset += int64(current.length)
	}
	return false
}

// readCreationTime returns the creation time of an MP4, MOV, Matroska or WebM file, or the zero time if it has no
// plausible one.
func readCreationTime(file io.ReaderAt, size int64) time.Time {
	var created time.Time
	if offset, found := findChunk(file, size, parseMP4Box, "moov", "mvhd"); found {
		// The box begins with a version byte and three bytes of flags.
		body, _ := readChunkHeader(file, offset)
		seconds := int64(binary.BigEndian.Uint32(body[4:]))
		if body[0] == 1 {
			seconds = int64(binary.BigEndian.Uint64(body[4:]))
		}
		mp4Epoch := time.Date(1904, time.January, 1, 0, 0, 0, 0, time.UTC)
		created = time.Unix(mp4Epoch.Unix()+seconds, 0)
	} else if offset, found := findChunk(file, size, parseMatroskaElement,
		matroskaSegmentID, matroskaInfoID, matroskaDateID); found {
		body, _ := readChunkHeader(file, offset)
		matroskaEpoch := time.Date(2001, time.January, 1, 0, 0, 0, 0, time.UTC)
		created = matroskaEpoch.Add(time.Duration(binary.BigEndian.Uint64(body[:]))).Local()
	}
	// Writers with no clock store an epoch: 1904, 1970, 2000 or 2001. Some store local time as if it were UTC.
	const lastEpochYear = 2001
	if created.UTC().Year() <= lastEpochYear || time.Until(created) > 24*time.Hour {
		return time.Time{}
	}
	return created
}

// findChunk returns the offset of the body of a nested chunk. path lists the chunk ids from the top level down.
func findChunk(file io.ReaderAt, size int64, parse chunkParser, path ...string) (offset int64, found bool) {
	// Metadata is among the first chunks of its level, so the search of a file of another format ends early.
	const maxChunkCount = 1000
	for range maxChunkCount {
		header, ok := readChunkHeader(file, offset)
		current := parse(header)
		switch {
		case !ok:
			return 0, false
		case current.id == path[0] && len(path) == 1:
			return offset + current.headerLength, true
		case current.id == path[0]:
			offset += current.headerLength
			path = path[1:]
		case current.length == 0 || offset >= size || current.length > uint64(size-offset):
			return 0, false
		default:
			offset += int64(current.length)
		}
	}
	return 0, false
}

func parseMP4Box(header chunkHeader) chunk {
	const extendedSizeMarker = 1
	box := chunk{id: string(header[4:8]), headerLength: 8, length: uint64(binary.BigEndian.Uint32(header[:]))}
	if box.length == extendedSizeMarker {
		box.headerLength = 16
		box.length = binary.BigEndian.Uint64(header[8:])
	}
	return box
}

func parseTopLevelMP4Box(header chunkHeader) chunk {
	box := parseMP4Box(header)
	switch box.id {
	case "ftyp", "moov", "mdat", "moof", "free", "skip", "wide", "uuid", "meta", "sidx", "styp":
		return box
	}
	return chunk{isLast: true} // possibly a vendor's trailer, which is not a box
}

func parseRIFFChunk(header chunkHeader) chunk {
	const headerLength = 8
	size := binary.LittleEndian.Uint32(header[4:])
	// A writer that cannot seek leaves the size unknown.
	if string(header[:4]) != "RIFF" || size == math.MaxUint32 {
		return chunk{isLast: true}
	}
	return chunk{id: "RIFF", headerLength: headerLength, length: headerLength + uint64(size)}
}

func parseMatroskaElement(header chunkHeader) chunk {
	// The id and the size are variable-length integers, whose leading zeros give their width in bytes.
	const maxIDWidth, maxSizeWidth = 4, 8
	idWidth := bits.LeadingZeros8(header[0]) + 1
	if idWidth > maxIDWidth {
		return chunk{isLast: true}
	}
	sizeWidth := bits.LeadingZeros8(header[idWidth]) + 1
	if sizeWidth > maxSizeWidth {
		return chunk{isLast: true}
	}
	element := chunk{id: string(header[:idWidth]), headerLength: int64(idWidth + sizeWidth)}
	element.length = uint64(element.headerLength)
	unknownSize := uint64(1)<<(7*sizeWidth) - 1
	size := binary.BigEndian.Uint64(header[idWidth:]) >> (64 - 8*sizeWidth) & unknownSize
	// A streamed element has no size. The next chunk is then its first child, which has one.
	if size != unknownSize {
		element.length += size
		element.isLast = element.id == matroskaSegmentID
	}
	return element
}
