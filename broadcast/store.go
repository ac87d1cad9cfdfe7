package broadcast

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"boardwatch/broadcast/pairings"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"
)

const (
	// stateDirectoryName cannot collide with a board's directory, because no board id starts with an underscore.
	stateDirectoryName = "_broadcast"
	// stateFileNameLength is the number of hex digits of the PGN path's digest that name the state file.
	stateFileNameLength = 16

	stateDirectoryMode = 0o750
	// stateFileMode excludes other users, because the state has moves that are not yet released.
	stateFileMode = 0o600
	pgnFileMode   = 0o644
)

// store persists the round's PGN file and its state file. It holds an exclusive lock until close.
type store struct {
	pgnPath   string
	statePath string
	lockFile  *os.File
	// pgnDigests holds the digests that the PGN file can have if no other program has modified it.
	pgnDigests []string
}

func computeDigest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// openStore locks the round's files and returns its saved state, which is the zero value for a new round.
func openStore(config Config, roundPairings pairings.Round) (*store, state, error) {
	pgnPath, err := resolvePath(config.PGN)
	if err != nil {
		return nil, state{}, err
	}
	stateFileName := computeDigest([]byte(pgnPath))[:stateFileNameLength] + ".json"
	s := &store{pgnPath: pgnPath, statePath: filepath.Join(config.StateDir, stateDirectoryName, stateFileName)}
	if err := s.acquireLock(); err != nil {
		return nil, state{}, err
	}
	saved, err := s.recoverState(config, roundPairings)
	if err != nil {
		s.close()
		return nil, state{}, err
	}
	return s, saved, nil
}

// resolvePath returns the absolute form of path, with symbolic links resolved as far as they exist.
func resolvePath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target, nil
	}
	if directory, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
		return filepath.Join(directory, filepath.Base(path)), nil
	}
	return path, nil
}

func (s *store) acquireLock() error {
	err := os.MkdirAll(filepath.Dir(s.statePath), stateDirectoryMode)
	if err == nil {
		s.lockFile, err = os.OpenFile(s.statePath+".lock", os.O_CREATE|os.O_RDWR, stateFileMode)
	}
	if err != nil {
		return fmt.Errorf("cannot store the round's state (%w); choose another --state-dir", err)
	}
	if unix.Flock(int(s.lockFile.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil {
		s.close()
		return fmt.Errorf("another broadcast is writing %s; stop it, or choose another file with --pgn", s.pgnPath)
	}
	return nil
}

func (s *store) close() { _ = s.lockFile.Close() }

// recoverState returns the saved state if it belongs to the configured round, and the zero value if it belongs to
// another round that has no games in the PGN file. It fails if writing the PGN file would destroy data.
func (s *store) recoverState(config Config, roundPairings pairings.Round) (state, error) {
	saved, err := s.loadState()
	if err != nil {
		return state{}, err
	}
	s.pgnDigests = saved.PGNDigests
	if _, err := s.verifyPGNFile(); err != nil {
		return state{}, err
	}
	mismatchErr := saved.checkSameRound(config, roundPairings)
	if mismatchErr == nil {
		return saved, nil
	}
	if _, err := os.Stat(s.pgnPath); err == nil && len(saved.Boards) > 0 {
		return state{}, fmt.Errorf("%s holds another round's games: %w. Move it, or name a new file with --pgn or --round",
			s.pgnPath, mismatchErr)
	}
	return state{}, nil
}

// loadState returns the zero value if there is no state file.
func (s *store) loadState() (state, error) {
	data, err := os.ReadFile(s.statePath)
	if errors.Is(err, fs.ErrNotExist) {
		return state{}, nil
	}
	if err != nil {
		return state{}, fmt.Errorf("cannot read the round's state: %w", err)
	}
	var saved state
	err = json.Unmarshal(data, &saved)
	if saved.Version > stateVersion {
		return state{}, fmt.Errorf("%s has version %d, but this boardwatch reads version %d; upgrade boardwatch",
			s.statePath, saved.Version, stateVersion)
	}
	if err != nil || saved.Version != stateVersion {
		return state{}, fmt.Errorf("%s is damaged; name a new file with --pgn, "+
			"and give --since to include the games on the boards", s.statePath)
	}
	return saved, nil
}

// verifyPGNFile returns the digest of the PGN file. It fails unless the file is missing, empty or as save wrote it.
func (s *store) verifyPGNFile() (string, error) {
	modifiedErr := fmt.Errorf("%s is not as this broadcast left it, so it is not overwritten; "+
		"move it, or name another file with --pgn", s.pgnPath)
	info, err := os.Stat(s.pgnPath)
	if errors.Is(err, fs.ErrNotExist) {
		return computeDigest(nil), nil
	}
	if err == nil && !info.Mode().IsRegular() {
		return "", modifiedErr
	}
	file, err := os.Open(s.pgnPath)
	if err != nil {
		return "", newWriteError(s.pgnPath, err)
	}
	defer func() { _ = file.Close() }()
	hash := sha256.New()
	size, err := io.Copy(hash, file)
	digest := fmt.Sprintf("%x", hash.Sum(nil))
	if err != nil || (size > 0 && !slices.Contains(s.pgnDigests, digest)) {
		return "", modifiedErr
	}
	return digest, nil
}

// save writes the state file before the PGN file, so that a restart knows every game in the PGN file. It writes the
// state even if the PGN file has been modified by another program.
func (s *store) save(current state, pgnText []byte) error {
	oldDigest, verifyErr := s.verifyPGNFile()
	newDigest := computeDigest(pgnText)
	current.PGNDigests = s.pgnDigests
	if verifyErr == nil {
		current.PGNDigests = []string{oldDigest, newDigest}
	}
	data, err := json.Marshal(current)
	if err != nil {
		return fmt.Errorf("cannot encode the round's state: %w", err)
	}
	if err := cmp.Or(writeAtomically(s.statePath, data, stateFileMode), verifyErr); err != nil {
		return err
	}
	s.pgnDigests = current.PGNDigests
	// A missing file has the digest of an empty one, and must still be created.
	if oldDigest == newDigest && len(pgnText) > 0 {
		return nil
	}
	return writeAtomically(s.pgnPath, pgnText, pgnFileMode)
}

func writeAtomically(path string, data []byte, mode fs.FileMode) error {
	if err := renameio.WriteFile(path, data, mode, renameio.WithTempDir(filepath.Dir(path))); err != nil {
		return newWriteError(path, err)
	}
	return nil
}

// newWriteError wraps only the root cause of err. The full text names a random temporary file, which would make each
// failure a new problem.
func newWriteError(path string, err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return fmt.Errorf("cannot write %s (%w); check that its directory exists, is writable and has free space", path, err)
}
