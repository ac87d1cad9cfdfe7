// Package checksum adds a CRC-32 to a JSON object, to detect corruption that leaves the JSON valid.
package checksum

import (
	"bytes"
	"fmt"
	"hash/crc32"
)

const (
	fieldPrefix = `,"crc32":"`
	fieldBytes  = len(fieldPrefix + `01234567"}`)
)

// Append returns a non-empty JSON object with a final crc32 field, which covers all the text before it.
func Append(object []byte) []byte {
	fields := bytes.TrimSuffix(bytes.TrimSpace(object), []byte("}"))
	return fmt.Appendf(nil, `%s%s%08x"}`, fields, fieldPrefix, crc32.ChecksumIEEE(fields))
}

// HasMismatch reports whether text has an incorrect checksum. Text with no checksum passes, because older files
// have none.
func HasMismatch(text []byte) bool {
	text = bytes.TrimSpace(text)
	end := len(text) - fieldBytes
	if end < 0 || !bytes.HasPrefix(text[end:], []byte(fieldPrefix)) {
		return false
	}
	return !bytes.Equal(text, Append(append(text[:end:end], '}')))
}
