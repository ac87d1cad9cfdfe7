package pgn

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
)

const (
	gameExtension  = ".pgn"
	orderExtension = ".order"
	maxFileBytes   = 4 << 20

	directoryMode = 0o750
	fileMode      = 0o640
)

// Directory is the path of a directory that stores one PGN file for each game id. An order file beside the directory
// lists the ids in creation order, because timestamps are unreliable on a device with no real-time clock battery.
type Directory string

// HasGame reports whether the game has been saved.
func (d Directory) HasGame(id string) bool {
	_, err := os.Stat(d.gamePath(id))
	return err == nil
}

// SaveGame atomically creates or replaces the file of the game.
func (d Directory) SaveGame(id, text string) error {
	isNew := !d.HasGame(id)
	if err := os.MkdirAll(string(d), directoryMode); err != nil {
		return err
	}
	if err := renameio.WriteFile(d.gamePath(id), []byte(text), fileMode); err != nil {
		return err
	}
	if isNew {
		d.appendToOrderFile(id)
	}
	return nil
}

// ReadGame returns up to 4 MiB of the file of the game. It refuses an id or a symbolic link that leaves the directory.
func (d Directory) ReadGame(id string) (string, error) {
	file, err := os.OpenInRoot(string(d), id+gameExtension)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(file, maxFileBytes))
	return string(text), err
}

// ListIDs returns the ids of the saved games in creation order. Games that are missing from the order file come
// first, sorted by id. A directory that does not exist has no games.
func (d Directory) ListIDs() ([]string, error) {
	entries, err := os.ReadDir(string(d))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	unorderedIDs := make(map[string]bool, len(entries))
	for _, entry := range entries {
		if id, isGame := strings.CutSuffix(entry.Name(), gameExtension); isGame && entry.Type().IsRegular() {
			unorderedIDs[id] = true
		}
	}
	order, _ := os.ReadFile(d.orderFilePath()) // Without the file, all games are unordered.
	var orderedIDs []string
	for id := range strings.FieldsSeq(string(order)) {
		if unorderedIDs[id] {
			orderedIDs = append(orderedIDs, id)
			delete(unorderedIDs, id)
		}
	}
	return append(slices.Sorted(maps.Keys(unorderedIDs)), orderedIDs...), err
}

// appendToOrderFile ignores errors, because ListIDs also returns games that are missing from the file.
func (d Directory) appendToOrderFile(id string) {
	file, err := os.OpenFile(d.orderFilePath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, fileMode)
	if err != nil {
		return
	}
	// The newline comes first, in case the previous write was truncated.
	_, _ = file.WriteString("\n" + id)
	_ = file.Close()
}

func (d Directory) gamePath(id string) string { return filepath.Join(string(d), id+gameExtension) }

func (d Directory) orderFilePath() string { return string(d) + orderExtension }
