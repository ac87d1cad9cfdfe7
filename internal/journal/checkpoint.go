package journal

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"boardwatch/internal/checksum"
	"boardwatch/internal/textfile"
)

// The checkpoint file holds the number of the last entry that was synced, and so may have been published. Without
// it, a file that lost published entries from its end looks like one whose last write was interrupted.
//
// It is written after the entries are synced, and is not synced itself. So it can lag behind the journal or be
// unreadable, which only weakens the check, but it is never ahead of an intact journal.
const (
	checkpointFileName = "checkpoint.json"
	maxCheckpointBytes = 1 << 10
	// The fixed width lets each checkpoint overwrite the last in place, which needs no free space.
	checkpointFormat = `{"version":%d,"n":%20d}`
)

// saveCheckpoint records lastEntry. It ignores errors, because a stale checkpoint is valid.
func (j *Journal) saveCheckpoint() {
	file, err := os.OpenFile(filepath.Join(j.directory, checkpointFileName), os.O_WRONLY|os.O_CREATE, fileMode)
	if err != nil {
		return
	}
	defer func() { _ = file.Close() }()
	content := checksum.Append(fmt.Appendf(nil, checkpointFormat, formatVersion, j.lastEntry))
	if _, err := file.Write(content); err == nil {
		_ = file.Truncate(int64(len(content))) // a damaged checkpoint may have been longer
	}
}

// readCheckpoint returns the entry number in the checkpoint of directory, or 0 if that is missing or damaged.
func readCheckpoint(directory string) uint64 {
	content, err := textfile.Read(filepath.Join(directory, checkpointFileName), maxCheckpointBytes)
	if err != nil || checksum.HasMismatch(content) {
		return 0
	}
	var checkpoint line
	if json.Unmarshal(content, &checkpoint) != nil || checkpoint.Version != formatVersion {
		return 0
	}
	return checkpoint.Number
}
