// Package textfile reads text files of limited size in UTF-8 or, with a byte order mark, UTF-16.
package textfile

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NewDecoder returns a reader that converts text to UTF-8 according to its byte order mark, if it has one.
func NewDecoder(text io.Reader) io.Reader {
	return transform.NewReader(text, unicode.BOMOverride(transform.Nop))
}

// Read returns a file's text in UTF-8, or an error if that is longer than limit bytes.
func Read(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(NewDecoder(file), limit+1))
	if int64(len(text)) > limit {
		return nil, fmt.Errorf("%s is over the limit of %d KiB", path, limit>>10)
	}
	return text, err
}
