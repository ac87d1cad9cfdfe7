// Package journal is a board's write-ahead log: it stores messages on disk, in order, before they are published.
package journal

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"
)

const (
	fileMode      = 0o640
	directoryMode = 0o750
)

// The suffixes of files that are not named after a game.
const (
	suffixNoGame   = "no-game"
	suffixRestored = "restored"
	suffixRepaired = "mended"
)

// ErrInUse means that another process has the journal open.
var ErrInUse = errors.New("another boardwatch is using it")

var errFileShrank = errors.New("the file was truncated while in use")

// chunk is data that has not been written yet.
type chunk struct {
	// newFileSuffix, unless empty, makes the chunk the start of a new file with that suffix in its name.
	newFileSuffix string
	data          []byte
}

// Journal is a directory with one file for each game. It is safe for concurrent use.
type Journal struct {
	mutex     sync.Mutex
	directory string
	// lock is the open directory while it is locked, and nil otherwise.
	lock *os.File
	// lastFileIndex is the number of the newest file. It is valid while lock is not nil.
	lastFileIndex int
	// path is the file that entries are appended to, or empty if there is none, and content is a copy of that file.
	// The file is opened for each write, because a descriptor would outlive a remount or a deletion.
	path    string
	content []byte

	// lastEntry is the number of the newest entry.
	lastEntry uint64
	// delivered is the newest entry that the broker has acknowledged, and savedDelivered its value on disk.
	delivered      uint64
	savedDelivered uint64
	pending        []chunk
}

// StartGame makes later entries go to a new file, which is named after gameID.
func (j *Journal) StartGame(gameID string) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	j.startFile(gameID)
}

func (j *Journal) startFile(suffix string) {
	header := line{Version: formatVersion, Delivered: j.delivered}
	j.pending = append(j.pending, chunk{newFileSuffix: suffix, data: header.encode()})
}

// Append adds an entry and returns its number. message must be valid JSON. The entry is not on disk until Sync.
func (j *Journal) Append(topic string, message []byte) uint64 {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	if len(j.pending) == 0 {
		if j.path == "" {
			j.startFile(suffixNoGame)
		} else {
			j.pending = []chunk{{}}
		}
	}
	j.lastEntry++
	entryLine := line{Entry: Entry{Number: j.lastEntry, Topic: topic, Message: message}}
	lastChunk := &j.pending[len(j.pending)-1]
	lastChunk.data = append(lastChunk.data, entryLine.encode()...)
	return j.lastEntry
}

// Sync returns once all appended entries would survive a power failure.
// After an error, the unwritten entries stay in memory for the next call.
func (j *Journal) Sync() error {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	if len(j.pending) > 0 {
		if err := j.writePending(); err != nil {
			return err
		}
		j.saveCheckpoint()
	}
	j.saveDelivered()
	return nil
}

func (j *Journal) writePending() error {
	for len(j.pending) > 0 {
		if err := j.writeChunk(j.pending[0]); err != nil {
			return err
		}
		j.pending = j.pending[1:]
	}
	return nil
}

// writeChunk writes and syncs c. If the current file was deleted or truncated, it is restored from memory.
func (j *Journal) writeChunk(c chunk) error {
	if c.newFileSuffix != "" {
		return j.createFile(c.newFileSuffix, c.data)
	}
	err := j.appendToFile(c.data, true)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, errFileShrank) {
		return j.createFile(suffixRestored, slices.Concat(j.content, c.data))
	}
	return err
}

// MarkDelivered records that the broker has acknowledged all entries up to entryNumber.
// It does not sync: if the mark is lost, a message is only sent twice.
func (j *Journal) MarkDelivered(entryNumber uint64) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	j.delivered = entryNumber
	j.saveDelivered()
}

func (j *Journal) saveDelivered() {
	if j.savedDelivered >= j.delivered || j.path == "" || len(j.pending) > 0 {
		return
	}
	if j.appendToFile(line{Delivered: j.delivered}.encode(), false) == nil {
		j.savedDelivered = j.delivered
	}
}

// appendToFile appends data to the current file. On failure it restores the file's length, so that a full disk
// leaves no partial line.
func (j *Journal) appendToFile(data []byte, syncToDisk bool) error {
	file, err := os.OpenFile(j.path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	size := int64(len(j.content))
	if info, err := file.Stat(); err == nil && info.Size() < size {
		return errFileShrank
	}
	_, err = file.WriteAt(data, size)
	if err == nil && syncToDisk {
		err = file.Sync()
	}
	if err != nil {
		_ = file.Truncate(size)
		return err
	}
	j.content = append(j.content, data...)
	return nil
}

// createFile writes the next numbered file and makes it the current one.
func (j *Journal) createFile(suffix string, content []byte) error {
	if _, err := j.lockDirectory(); err != nil {
		return err
	}
	name := fmt.Sprintf("%06d-%s%s", j.lastFileIndex+1, suffix, fileExtension)
	if err := j.replaceFile(filepath.Join(j.directory, name), content); err != nil {
		return err
	}
	j.lastFileIndex++
	return nil
}

// replaceFile writes path atomically and makes it the current file.
func (j *Journal) replaceFile(path string, content []byte) error {
	if err := renameio.WriteFile(path, content, fileMode); err != nil {
		return err
	}
	// Syncing the directory makes the name durable. If that fails, a new file is removed so that it is written again;
	// a repaired file is valid under either its old or its new content.
	if err := j.lock.Sync(); err != nil && path != j.path {
		return errors.Join(err, os.Remove(path))
	}
	j.path = path
	j.content = content
	return nil
}

// lockDirectory creates and locks the directory, and returns its files. It returns no files if the lock is already
// held and the directory has not been replaced since.
func (j *Journal) lockDirectory() ([]numberedFile, error) {
	lockedInfo, _ := j.lock.Stat()
	if currentInfo, err := os.Stat(j.directory); err == nil && os.SameFile(lockedInfo, currentInfo) {
		return nil, nil
	}
	j.unlockDirectory()
	if err := os.MkdirAll(j.directory, directoryMode); err != nil {
		return nil, err
	}
	lock, err := os.Open(j.directory)
	if err != nil {
		return nil, err
	}
	j.lock = lock
	if errors.Is(unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK) {
		j.unlockDirectory()
		return nil, ErrInUse
	}
	files, err := listFiles(j.directory)
	if err != nil {
		j.unlockDirectory()
		return nil, err
	}
	if len(files) > 0 {
		j.lastFileIndex = files[len(files)-1].index
	}
	return files, nil
}

func (j *Journal) unlockDirectory() {
	_ = j.lock.Close() // a nil file returns an error
	j.lock = nil
}

// Close releases the lock, so that another process can open the journal. It does not call Sync.
func (j *Journal) Close() {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	j.unlockDirectory()
}
