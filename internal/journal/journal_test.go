package journal

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const version1File = `{"version":1,"delivered":6}
{"n":7,"topic":"move","message":1}
{"n":8,"topic":"move","message":2}
{"delivered":7}
`

func openJournal(t *testing.T, directory string) (*Journal, Recovery) {
	t.Helper()
	j, recovery, err := Open(directory)
	require.NoError(t, err)
	t.Cleanup(j.Close)
	return j, recovery
}

// appendMoves appends and syncs one entry for each number, with that number as its message.
func appendMoves(t *testing.T, j *Journal, numbers ...int) {
	t.Helper()
	for _, number := range numbers {
		j.Append("move", fmt.Append(nil, number))
		require.NoError(t, j.Sync())
	}
}

func writeGame(t *testing.T, j *Journal, gameID string, numbers ...int) {
	t.Helper()
	j.StartGame(gameID)
	appendMoves(t, j, numbers...)
}

func joinMessages(entries []Entry) string {
	var joined strings.Builder
	for _, entry := range entries {
		joined.Write(entry.Message)
	}
	return joined.String()
}

func TestOpen_FindsUndeliveredEntriesAcrossGames(t *testing.T) {
	directory := t.TempDir()
	j, _ := openJournal(t, directory)
	writeGame(t, j, "a", 1, 2)
	writeGame(t, j, "b", 3, 4)
	writeGame(t, j, "c", 5)
	j.MarkDelivered(3)
	writeGame(t, j, "d", 6, 7)
	j.Close()

	j, recovery := openJournal(t, directory)
	assert.Equal(t, "67", joinMessages(recovery.Latest))
	assert.Equal(t, "5", joinMessages(recovery.Previous))
	assert.Equal(t, "4567", joinMessages(recovery.Undelivered))
	assert.EqualValues(t, 8, j.Append("move", []byte("8")))
	require.NoError(t, j.Sync())
	j.MarkDelivered(8)
	j.Close()

	_, recovery = openJournal(t, directory)
	assert.Equal(t, "678", joinMessages(recovery.Latest))
	assert.Empty(t, recovery.Undelivered)
}

func TestOpen_InterruptedWriteLosesOnlyTheUnfinishedEntry(t *testing.T) {
	j, _ := openJournal(t, t.TempDir())
	writeGame(t, j, "a", 1)
	initialSize := len(j.content) // a file is created atomically, with its first entries
	checkpoint, err := os.ReadFile(filepath.Join(j.directory, checkpointFileName))
	require.NoError(t, err)
	appendMoves(t, j, 2, 3)
	intact, err := os.ReadFile(j.path)
	require.NoError(t, err)

	for size := initialSize; size <= len(intact); size++ {
		for _, garbage := range []string{"", "\x00\x00\x00\x00", "\x00\x00\n{\"delivered\":1}\n"} {
			directory := t.TempDir()
			content := append(intact[:size:size], garbage...)
			require.NoError(t, os.WriteFile(filepath.Join(directory, "000001-a.jsonl"), content, 0o600))
			require.NoError(t, os.WriteFile(filepath.Join(directory, checkpointFileName), checkpoint, 0o600))
			j, recovery := openJournal(t, directory)
			recovered := joinMessages(recovery.Latest)
			require.GreaterOrEqual(t, len(recovered), bytes.Count(intact[:size], []byte("\n"))-1)
			appendMoves(t, j, 9)
			j.Close()
			j, recovery = openJournal(t, directory)
			j.Close()
			require.Equal(t, "123"[:len(recovered)]+"9", joinMessages(recovery.Latest))
		}
	}
}

func TestOpen_ReportsLossOfSyncedEntriesAtAnyOffset(t *testing.T) {
	j, _ := openJournal(t, t.TempDir())
	writeGame(t, j, "a", 1)
	initialSize := len(j.content)
	appendMoves(t, j, 2, 3)
	j.Close()

	// The final newline is not part of an entry.
	for size := len(j.content) - 2; size >= initialSize; size-- {
		require.NoError(t, os.Truncate(j.path, int64(size)))
		reopened, recovery, err := Open(j.directory)
		require.ErrorIs(t, err, ErrTruncated, "size %d", size)
		assert.NotEmpty(t, recovery.Undelivered)
		reopened.Close()
	}

	reopened, _, err := Open(j.directory)
	require.ErrorContains(t, err, "000001-a.jsonl ends at entry 1, but entry 3 was written")
	writeGame(t, reopened, "b", 4)
	reopened.Close()
	_, recovery := openJournal(t, j.directory)
	assert.Equal(t, []Entry{{Number: 4, Topic: "move", Message: []byte("4")}}, recovery.Latest)
}

func TestOpen_ReportsDamagedLastEntryThatWasDelivered(t *testing.T) {
	directory := t.TempDir()
	content := strings.Replace(version1File, `"message":2}`, `"messa`, 1) + `{"delivered":8}`
	require.NoError(t, os.WriteFile(filepath.Join(directory, "000001-a.jsonl"), []byte(content), 0o600))

	j, _, err := Open(directory)

	require.ErrorIs(t, err, ErrTruncated)
	j.Close()
}

func TestOpen_ReportsDeletedNewestFile(t *testing.T) {
	j, _ := openJournal(t, t.TempDir())
	writeGame(t, j, "a", 1)
	writeGame(t, j, "b", 2)
	j.Close()
	require.NoError(t, os.Remove(j.path))

	reopened, _, err := Open(j.directory)
	require.ErrorIs(t, err, ErrTruncated)
	reopened.Close()
}

func TestOpen_IgnoresDamagedCheckpoint(t *testing.T) {
	j, _ := openJournal(t, t.TempDir())
	writeGame(t, j, "a", 1, 2)
	j.Close()
	path := filepath.Join(j.directory, checkpointFileName)
	intact, err := os.ReadFile(path)
	require.NoError(t, err)
	wrongDigit := bytes.Replace(intact, []byte(" 2,"), []byte(" 9,"), 1)
	require.NotEqual(t, intact, wrongDigit)

	for _, content := range [][]byte{nil, intact[:10], wrongDigit, make([]byte, 200)} {
		require.NoError(t, os.WriteFile(path, content, 0o600))
		reopened, _ := openJournal(t, j.directory)
		appendMoves(t, reopened, 3)
		reopened.Close()
		assert.Equal(t, reopened.lastEntry, readCheckpoint(j.directory))
	}
}

func TestOpen_AcceptsByteOrderMarkAndCRLF(t *testing.T) {
	directory := t.TempDir()
	content := "\ufeff" + strings.ReplaceAll(version1File, "\n", "\r\n\r\n")
	require.NoError(t, os.WriteFile(filepath.Join(directory, "000009-a.jsonl"), []byte(content), 0o600))
	j, _ := openJournal(t, directory)
	appendMoves(t, j, 3)
	j.Close()

	_, recovery := openJournal(t, directory)
	assert.Equal(t, "23", joinMessages(recovery.Undelivered))
}

func TestOpen_NamesDamagedFileAndLeavesItUnchanged(t *testing.T) {
	directory := t.TempDir()
	path := filepath.Join(directory, "000001-a.jsonl")
	damaged := []byte(version1File[3:])
	require.NoError(t, os.WriteFile(path, damaged, 0o600))
	j, recovery, err := Open(directory)
	require.ErrorContains(t, err, "000001-a.jsonl: the first line has no version")
	assert.Empty(t, recovery.Latest)
	writeGame(t, j, "b", 5)
	j.Close()

	_, recovery = openJournal(t, directory)
	assert.Equal(t, "5", joinMessages(recovery.Undelivered))
	actual, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, damaged, actual)
}

func TestParseFile_BitFlipNeverAltersEntryOrVersion(t *testing.T) {
	j, _ := openJournal(t, t.TempDir())
	writeGame(t, j, "a", 1, 2, 3, 4)
	for bit := range 8 * len(j.content) {
		content := bytes.Clone(j.content)
		content[bit/8] ^= 1 << (bit % 8)
		file, err := parseFile(content)
		require.NotErrorIs(t, err, ErrNewerVersion)
		if err != nil {
			continue
		}
		for _, entry := range file.entries {
			require.Equal(t, Entry{Number: entry.Number, Topic: "move", Message: fmt.Append(nil, entry.Number)}, entry)
		}
		span := int(file.entries[len(file.entries)-1].Number-file.entries[0].Number) + 1
		require.Equal(t, span-len(file.entries), file.lostEntryCount)
	}
}

func TestSync_RestoresDeletedOrTruncatedFile(t *testing.T) {
	for _, damageFile := range []func(path string) error{
		os.Remove,
		func(path string) error { return os.RemoveAll(filepath.Dir(path)) },
		func(path string) error { return os.Truncate(path, 10) },
	} {
		directory := filepath.Join(t.TempDir(), "journal")
		j, _ := openJournal(t, directory)
		writeGame(t, j, "a", 1, 2)
		require.NoError(t, damageFile(j.path))
		j.MarkDelivered(1)
		appendMoves(t, j, 3)
		_, _, err := Open(directory)
		require.ErrorIs(t, err, ErrInUse)
		j.Close()

		_, recovery := openJournal(t, directory)
		assert.Equal(t, "123", joinMessages(recovery.Latest))
		assert.Equal(t, "23", joinMessages(recovery.Undelivered))
	}
}

func TestRecoverFiles_LimitsBacklogSize(t *testing.T) {
	j, _ := openJournal(t, t.TempDir())
	for number := range 5 {
		writeGame(t, j, "a", number)
	}
	files, err := listFiles(j.directory)
	require.NoError(t, err)

	recovery, err := j.recoverFiles(files, 3*len(j.content))

	require.NoError(t, err)
	assert.Equal(t, "234", joinMessages(recovery.Undelivered))
}

func TestOpen_RefusesLockedOrNewerJournal(t *testing.T) {
	directory := t.TempDir()
	j, _ := openJournal(t, directory)
	writeGame(t, j, "a", 1)
	_, _, err := Open(directory)
	require.ErrorIs(t, err, ErrInUse)
	j.Close()

	newerFile := []byte(`{"version":2,"n":"else"}`)
	require.NoError(t, os.WriteFile(filepath.Join(directory, "000002-b.jsonl"), newerFile, 0o600))
	_, _, err = Open(directory)
	assert.ErrorIs(t, err, ErrNewerVersion)
}

func TestSync_RetainsEntriesWhileDiskFails(t *testing.T) {
	directory := filepath.Join(t.TempDir(), "journal")
	require.NoError(t, os.WriteFile(directory, nil, 0o600)) // a file where a directory is needed
	j, _ := openJournal(t, directory)
	j.StartGame("a")
	j.Append("move", []byte("1"))
	require.Error(t, j.Sync())
	j.MarkDelivered(1)
	require.NoError(t, os.Remove(directory))
	appendMoves(t, j, 2)
	j.Close()

	_, recovery := openJournal(t, directory)
	assert.Equal(t, "12", joinMessages(recovery.Latest))
	assert.Equal(t, "2", joinMessages(recovery.Undelivered))
}

func FuzzParseFile(f *testing.F) {
	f.Add([]byte(version1File))
	f.Add([]byte(version1File + `{"n":9,"top`))
	f.Fuzz(func(t *testing.T, content []byte) {
		file, err := parseFile(content)
		if err != nil {
			return
		}
		nextLine := line{Entry: Entry{Number: 1, Topic: "move", Message: []byte("1")}}
		extended, err := parseFile(append(file.content, nextLine.encode()...))
		require.NoError(t, err)
		require.Len(t, extended.entries, len(file.entries)+1)
	})
}
