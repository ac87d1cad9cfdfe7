package journal

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"boardwatch/internal/checksum"
	"boardwatch/internal/textfile"
)

const (
	formatVersion = 1
	fileExtension = ".jsonl"
	maxFileBytes  = 256 << 20
)

// ErrNewerVersion means that a later release wrote the journal.
var ErrNewerVersion = errors.New("it was written by a newer boardwatch; upgrade, or move the directory away")

// Entry is one stored message.
type Entry struct {
	// Number counts the entries of all games, from 1.
	Number  uint64          `json:"n,omitempty"`
	Topic   string          `json:"topic,omitempty"`
	Message json.RawMessage `json:"message,omitempty"`
}

// line is one line of a file: the header (Version and Delivered), an Entry, or a delivery mark (Delivered).
type line struct {
	Version int `json:"version,omitempty"`
	Entry
	// Delivered is the number of the newest entry that the broker has acknowledged.
	Delivered uint64 `json:"delivered,omitempty"`
}

// encode returns l as JSON with a checksum and a newline.
func (l line) encode() []byte {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(l) // Append requires valid JSON
	return append(checksum.Append(buffer.Bytes()), '\n')
}

// numberedFile is a journal file and the number that starts its name.
type numberedFile struct {
	index int
	path  string
}

// listFiles returns the journal files in directory in the order written. It sorts by number, because times are
// unreliable on a device with no clock battery.
func listFiles(directory string) ([]numberedFile, error) {
	entries, err := os.ReadDir(directory)
	var files []numberedFile
	for _, entry := range entries {
		prefix, _, _ := strings.Cut(entry.Name(), "-")
		if index, err := strconv.Atoi(prefix); err == nil && strings.HasSuffix(entry.Name(), fileExtension) {
			files = append(files, numberedFile{index: index, path: filepath.Join(directory, entry.Name())})
		}
	}
	slices.SortFunc(files, func(a, b numberedFile) int { return cmp.Compare(a.index, b.index) })
	return files, err
}

// parsedFile is the readable part of a journal file.
type parsedFile struct {
	entries   []Entry
	delivered uint64
	// content is the file without its damaged tail, if any. It ends with a newline.
	content         []byte
	newlineAppended bool
	// firstDamagedLine is the number of the first damaged line that is followed by an entry, or 0.
	firstDamagedLine int
	// lostEntryCount is the number of entries that such lines held.
	lostEntryCount int
}

// getLastEntryNumber returns 0 if the file has no entries.
func (f parsedFile) getLastEntryNumber() uint64 {
	if len(f.entries) == 0 {
		return 0
	}
	return f.entries[len(f.entries)-1].Number
}

// recordDamage notes that the entry nextNumber follows damage that starts at lineNumber.
func (f *parsedFile) recordDamage(lineNumber int, nextNumber uint64) {
	f.firstDamagedLine = cmp.Or(f.firstDamagedLine, lineNumber)
	if len(f.entries) == 0 {
		return
	}
	if previousNumber := f.entries[len(f.entries)-1].Number; nextNumber > previousNumber {
		f.lostEntryCount += int(min(nextNumber-previousNumber-1, maxFileBytes))
	}
}

func readFile(path string) (parsedFile, error) {
	content, err := textfile.Read(path, maxFileBytes)
	if err != nil {
		return parsedFile{}, err
	}
	file, err := parseFile(content)
	if err != nil {
		return parsedFile{}, fmt.Errorf("%s: %w", path, err)
	}
	return file, nil
}

// parseFile skips damaged lines. It drops those after the last entry, which an interrupted write leaves.
func parseFile(content []byte) (parsedFile, error) {
	var (
		file       parsedFile
		hasHeader  bool
		lineNumber int
		offset     int
		// damageStart is the first damaged line since the last entry, or 0.
		damageStart int
	)
	for text := range bytes.Lines(content) {
		lineNumber++
		offset += len(text)
		if len(bytes.TrimSpace(text)) == 0 {
			continue
		}
		parsed, err := parseLine(text, !hasHeader)
		if err != nil {
			if !hasHeader || errors.Is(err, ErrNewerVersion) {
				return parsedFile{}, err
			}
			damageStart = cmp.Or(damageStart, lineNumber)
			continue
		}
		hasHeader = true
		if parsed.Topic != "" {
			if damageStart > 0 {
				file.recordDamage(damageStart, parsed.Number)
				damageStart = 0
			}
			file.entries = append(file.entries, parsed.Entry)
		}
		file.delivered = max(file.delivered, parsed.Delivered)
		if damageStart == 0 {
			file.content = content[:offset:offset]
		}
	}
	if !hasHeader {
		return parsedFile{}, errors.New("the file is empty")
	}
	if !bytes.HasSuffix(file.content, []byte("\n")) {
		file.content = append(file.content, '\n')
		file.newlineAppended = true
	}
	return file, nil
}

// parseLine verifies the checksum first, so that a damaged version is not reported as ErrNewerVersion.
func parseLine(text []byte, isHeader bool) (line, error) {
	if checksum.HasMismatch(text) {
		return line{}, errors.New("a line is damaged: it does not match its checksum")
	}
	var parsed line
	err := json.Unmarshal(text, &parsed)
	switch {
	case parsed.Version > formatVersion:
		return line{}, ErrNewerVersion
	case isHeader && (err != nil || parsed.Version < 1):
		return line{}, errors.New("the first line has no version")
	}
	return parsed, err
}
