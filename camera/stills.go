package camera

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/maruel/natural"
)

const stillInterval = time.Second

var imageExtensions = []string{
	".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".heic", ".heif", ".hif", ".avif",
}

// stillsReader reads image files as frames that are stillInterval apart.
type stillsReader struct {
	paths     []string
	nextIndex int
	images    ImageReader
}

func (s *stillsReader) readFrame(frame *Frame) (time.Duration, error) {
	index := s.nextIndex
	if index == len(s.paths) {
		return 0, io.EOF
	}
	s.nextIndex++
	return time.Duration(index) * stillInterval, s.images.readInto(s.paths[index], frame)
}

func (s *stillsReader) peekNextOffset() (time.Duration, bool) {
	return 0, false
}

func (s *stillsReader) close() error {
	return nil
}

// listStills returns the paths of a directory's image files in natural order.
func listStills(directory string) ([]string, error) {
	entries, err := os.ReadDir(directory)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", directory, explainFileError(err))
	}
	var paths []string
	for _, entry := range entries {
		if name := entry.Name(); !entry.IsDir() && !strings.HasPrefix(name, ".") && hasImageExtension(name) {
			paths = append(paths, filepath.Join(directory, name))
		}
	}
	if len(paths) == 0 {
		return nil, fmt.Errorf("%s: the directory contains no images (%s); subdirectories are not searched",
			directory, strings.Join(imageExtensions, " "))
	}
	// Without the extensions, "game.jpg" sorts before "game (2).jpg".
	slices.SortStableFunc(paths, func(a, b string) int {
		return natural.Compare(strings.TrimSuffix(a, filepath.Ext(a)), strings.TrimSuffix(b, filepath.Ext(b)))
	})
	return paths, nil
}

func hasImageExtension(name string) bool {
	return slices.Contains(imageExtensions, strings.ToLower(filepath.Ext(name)))
}
