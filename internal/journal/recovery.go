package journal

import (
	"errors"
	"fmt"
	"os"
	"slices"
)

// maxBacklogBytes bounds the memory for undelivered entries after a long broker outage. It equals the limit of the
// MQTT queue.
const maxBacklogBytes = 32 << 20

// ErrTruncated means that entries that were synced, and so may have been published, are missing from the end.
var ErrTruncated = errors.New("the journal is truncated")

// Recovery is what a journal held when it was opened.
type Recovery struct {
	// Latest holds the entries of the newest file, and Previous those of the file before it.
	Latest   []Entry
	Previous []Entry
	// Undelivered holds the entries that the broker has not acknowledged, from up to maxBacklogBytes of files.
	Undelivered []Entry
	// LineErr, unless nil, names the first damaged line that is followed by entries in the newest file.
	LineErr error
	// LostEntryCount is the number of entries that Latest lacks because of such lines.
	LostEntryCount int
}

// Open locks the journal in directory and reads its newest files.
//
// With ErrInUse or ErrNewerVersion the Journal is nil. With any other error the last game must not be resumed, but
// the Journal is usable: it starts a new file and leaves the damaged one unchanged. With ErrTruncated the Recovery
// holds the entries that remain.
func Open(directory string) (*Journal, Recovery, error) {
	j := &Journal{directory: directory}
	files, err := j.lockDirectory()
	if errors.Is(err, ErrInUse) {
		return nil, Recovery{}, fmt.Errorf(
			"cannot use %s: %w; stop that one, or give this one another board id or state_dir", directory, err)
	}
	if info, _ := os.Stat(directory); info == nil || !info.IsDir() {
		return j, Recovery{}, nil // there is nothing to resume, and Sync reports the cause
	}
	// Numbering continues from the checkpoint, so that it is never ahead of a file that is started later.
	j.lastEntry = readCheckpoint(directory)
	if err != nil || len(files) == 0 {
		return j, Recovery{}, err
	}
	recovery, err := j.recoverFiles(files, maxBacklogBytes)
	if errors.Is(err, ErrNewerVersion) {
		j.Close()
		return nil, Recovery{}, err
	}
	return j, recovery, err
}

// recoverFiles reads the newest of files and, if it reaches j.lastEntry, makes it the current file.
func (j *Journal) recoverFiles(files []numberedFile, backlogBytes int) (Recovery, error) {
	path := files[len(files)-1].path
	newest, err := readFile(path)
	if err != nil {
		return Recovery{}, err
	}
	recovery := Recovery{Latest: newest.entries, LostEntryCount: newest.lostEntryCount}
	if newest.firstDamagedLine > 0 {
		recovery.LineErr = fmt.Errorf("%s: line %d is damaged", path, newest.firstDamagedLine)
	}
	olderFiles := files[:len(files)-1]
	if len(olderFiles) > 0 {
		// Damage to an earlier game must not prevent resuming the latest.
		previous, _ := readFile(olderFiles[len(olderFiles)-1].path)
		recovery.Previous = previous.entries
	}
	recovery.Undelivered = readBacklog(newest, olderFiles, backlogBytes)
	j.delivered = newest.delivered
	j.savedDelivered = newest.delivered

	// A delivery mark also proves that an entry was written, even in a journal with no checkpoint.
	j.lastEntry = max(j.lastEntry, newest.delivered)
	lastFound := newest.getLastEntryNumber()
	if lastFound < j.lastEntry {
		return recovery, fmt.Errorf("%w: %s ends at entry %d, but entry %d was written",
			ErrTruncated, path, lastFound, j.lastEntry)
	}
	j.lastEntry = lastFound
	j.reopenFile(path, newest)
	return recovery, nil
}

// readBacklog returns the undelivered entries of newest and of the olderFiles that precede it without a gap.
// It stops reading once the files total backlogBytes.
func readBacklog(newest parsedFile, olderFiles []numberedFile, backlogBytes int) []Entry {
	entriesByFile := [][]Entry{newest.entries}
	totalBytes := len(newest.content)
	for _, file := range slices.Backward(olderFiles) {
		later := entriesByFile[len(entriesByFile)-1]
		if len(later) == 0 || later[0].Number <= newest.delivered+1 || totalBytes >= backlogBytes {
			break
		}
		earlier, _ := readFile(file.path) // an unreadable file has no entries
		if len(earlier.entries) == 0 || earlier.entries[len(earlier.entries)-1].Number != later[0].Number-1 {
			break
		}
		entriesByFile = append(entriesByFile, earlier.entries)
		totalBytes += len(earlier.content)
	}
	slices.Reverse(entriesByFile)
	isDelivered := func(entry Entry) bool { return entry.Number <= newest.delivered }
	return slices.DeleteFunc(slices.Concat(entriesByFile...), isDelivered)
}

// reopenFile makes path the current file. It rewrites the file if it differs from the parsed content, which
// happens after an interrupted write or if an editor changed the encoding.
func (j *Journal) reopenFile(path string, file parsedFile) {
	j.path = path
	j.content = file.content
	info, err := os.Stat(path)
	if err == nil && info.Size() == int64(len(file.content)) && !file.newlineAppended {
		return
	}
	if j.replaceFile(path, file.content) != nil {
		j.pending = []chunk{{newFileSuffix: suffixRepaired, data: file.content}}
	}
}
