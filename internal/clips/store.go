package clips

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

const (
	blockSize = 4096
	// directoryBytes is the disk usage of a directory itself.
	directoryBytes = blockSize
)

// store is a directory of clips, each a subdirectory whose name begins with an increasing number.
type store struct {
	directory   string
	budgetBytes int64
	log         *slog.Logger
	// sizes caches the disk usage of each clip by name. A clip never changes.
	sizes map[string]int64
}

// roundUpToBlocks returns the disk usage of a file.
func roundUpToBlocks(byteCount int) int64 {
	return int64(byteCount+blockSize-1) / blockSize * blockSize
}

func (s *store) saveClip(frames []bufferedFrame, reason string) {
	if path, err := s.writeClip(frames, reason); err != nil {
		s.log.Warn("cannot save a clip; check the state directory", "error", err)
	} else {
		s.log.Info("saved a clip of an uncertain event; boardwatch track replays it", "clip", path)
	}
}

func (s *store) writeClip(frames []bufferedFrame, reason string) (path string, err error) {
	first := frames[0]
	metadata := manifest{Version: formatVersion, FEN: first.fen, Corners: first.corners, Stills: first.isStill}
	var size int64
	for _, frame := range frames {
		metadata.TimesMS = append(metadata.TimesMS, frame.time.Sub(first.time).Milliseconds())
		size += roundUpToBlocks(len(frame.jpeg))
	}
	text, _ := json.Marshal(metadata) // plain data, which cannot fail
	size += roundUpToBlocks(len(text)) + directoryBytes
	if size > s.budgetBytes {
		return "", fmt.Errorf("the clip (%d MB) exceeds clips_mb", size/1e6+1)
	}
	nextNumber, err := s.freeSpace(size)
	if err != nil {
		return "", err
	}
	name := fmt.Sprintf("%06d-%s-%s", nextNumber, first.time.UTC().Format("20060102-150405"), reason)
	path = filepath.Join(s.directory, name)
	err = os.MkdirAll(path, 0o750)
	for i := 0; i < len(frames) && err == nil; i++ {
		err = os.WriteFile(filepath.Join(path, fmt.Sprintf("%03d.jpg", i)), frames[i].jpeg, 0o640)
	}
	if err == nil {
		err = os.WriteFile(filepath.Join(path, manifestFile), text, 0o640)
	}
	if err != nil {
		_ = os.RemoveAll(path)
	}
	return path, err
}

// freeSpace deletes the oldest clips until a new one of size bytes fits, and returns the number for it.
func (s *store) freeSpace(size int64) (nextNumber int, err error) {
	names, err := s.listClips()
	if err != nil {
		return 0, err
	}
	cachedSizes := s.sizes
	s.sizes = make(map[string]int64, len(names))
	for _, name := range slices.Backward(names) {
		path := filepath.Join(s.directory, name)
		s.sizes[name] = cachedSizes[name]
		if cachedSizes[name] == 0 {
			s.sizes[name] = measureDirectorySize(path)
		}
		size += s.sizes[name]
		nextNumber = max(nextNumber, parseClipNumber(name))
		if size > s.budgetBytes {
			if err := os.RemoveAll(path); err != nil {
				return 0, err
			}
		}
	}
	return nextNumber + 1, nil
}

func (s *store) deleteOldestClip() bool {
	names, _ := s.listClips()
	if len(names) == 0 || os.RemoveAll(filepath.Join(s.directory, names[0])) != nil {
		return false
	}
	s.log.Warn("the disk is full, so a clip was deleted so that the game can be saved; free some space",
		"clip", names[0])
	return true
}

// listClips returns the directory names, oldest first.
func (s *store) listClips() (names []string, err error) {
	entries, err := os.ReadDir(s.directory)
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if entry.IsDir() && parseClipNumber(entry.Name()) != 0 {
			names = append(names, entry.Name())
		}
	}
	slices.SortFunc(names, func(a, b string) int { return cmp.Compare(parseClipNumber(a), parseClipNumber(b)) })
	return names, err
}

// parseClipNumber returns 0 for a name that does not begin with a number.
func parseClipNumber(name string) int {
	prefix, _, _ := strings.Cut(name, "-")
	number, _ := strconv.Atoi(prefix)
	return number
}

func measureDirectorySize(directory string) int64 {
	files, _ := os.ReadDir(directory)
	size := int64(directoryBytes)
	for _, file := range files {
		if info, err := file.Info(); err == nil {
			size += roundUpToBlocks(int(info.Size()))
		}
	}
	return size
}
