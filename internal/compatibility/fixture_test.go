package compatibility

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	boardID = "table-1"
	gameID  = "20270108-132823-m2tcrzsu"

	waitTimeout  = time.Minute
	pollInterval = 20 * time.Millisecond
)

func getFixturePath(elements ...string) string {
	return filepath.Join("testdata", "version1", filepath.Join(elements...))
}

// copyFixtures returns a writable copy of the fixtures.
func copyFixtures(t *testing.T) string {
	t.Helper()
	directory, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	require.NoError(t, os.CopyFS(directory, os.DirFS(getFixturePath())))
	return directory
}

func findOnlyFile(t *testing.T, pattern string) string {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	require.NoError(t, err)
	require.Len(t, paths, 1, pattern)
	return paths[0]
}

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return content
}

func replaceOnce(t *testing.T, content []byte, old, replacement string) []byte {
	t.Helper()
	require.Equal(t, 1, bytes.Count(content, []byte(old)), old)
	return bytes.Replace(content, []byte(old), []byte(replacement), 1)
}
