package vision

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

const checksumFileName = "SHA256SUMS"

// getEngineDirectory includes the model's hash, because TensorRT's own key ignores the weights and would
// run a stale engine after retraining. It returns an empty string if cacheDir is empty.
func getEngineDirectory(cacheDir, modelID, runtimeVersion string) string {
	if cacheDir == "" {
		return ""
	}
	return filepath.Join(cacheDir, "tensorrt", fmt.Sprintf("%s-ort%s-fp16", modelID, runtimeVersion))
}

// openWithEngineCache opens a session on cached engines, and rebuilds them if that fails. Checksums are
// written only after an engine has worked, so TensorRT never reads a damaged one.
func openWithEngineCache(directory string, open func(directory string) (*Session, error)) (*Session, error) {
	if directory == "" || os.MkdirAll(filepath.Dir(directory), 0o750) != nil {
		return open("")
	}
	lock, err := os.OpenFile(directory+".lock", os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return open("")
	}
	defer func() { _ = lock.Close() }()
	// Another process may be building the same engine.
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX); err != nil {
		return nil, err
	}
	checksumPath := filepath.Join(directory, checksumFileName)
	if stored, err := os.ReadFile(checksumPath); err == nil && string(stored) == computeChecksums(directory) {
		if session, err := open(directory); err == nil || errors.As(err, new(providerUnavailableError)) {
			return session, err
		}
	}
	if errors.Join(os.RemoveAll(directory), os.Mkdir(directory, 0o750)) != nil {
		return open("")
	}
	session, err := open(directory)
	if err == nil {
		// If this fails, the engines are rebuilt at the next start.
		_ = os.WriteFile(checksumPath, []byte(computeChecksums(directory)), 0o600)
	}
	return session, err
}

func computeChecksums(directory string) string {
	var lines strings.Builder
	files, _ := os.ReadDir(directory)
	for _, file := range files {
		if data, err := os.ReadFile(filepath.Join(directory, file.Name())); err == nil && file.Name() != checksumFileName {
			fmt.Fprintf(&lines, "%x  %s\n", sha256.Sum256(data), file.Name())
		}
	}
	return lines.String()
}
