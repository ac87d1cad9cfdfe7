package broadcast

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"boardwatch/broadcast/pairings"
)

// pairingsFile loads the pairings file and detects changes to it. An empty path means that there are no pairings.
type pairingsFile struct {
	path     string
	encoding string
	round    string
	// loadedFingerprint and polledFingerprint are the file's fingerprints at the last load and at the last poll.
	loadedFingerprint string
	polledFingerprint string
	// reloadErr is the reason why the last change was not applied, or nil.
	reloadErr error
}

// getFingerprint returns a value that changes when the file is written, created or removed.
func (f *pairingsFile) getFingerprint() string {
	info, err := os.Stat(f.path)
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(info.Size(), info.ModTime())
}

func (f *pairingsFile) load() (pairings.Round, error) {
	if f.path == "" {
		return pairings.Round{}, nil
	}
	f.loadedFingerprint = f.getFingerprint()
	return pairings.Load(f.path, f.encoding, f.round)
}

// pollForChange reports whether the file has changed since the last load. Two consecutive polls must agree, so that a
// partly written file is not read.
func (f *pairingsFile) pollForChange() bool {
	if f.path == "" {
		return false
	}
	previous := f.polledFingerprint
	f.polledFingerprint = f.getFingerprint()
	return f.polledFingerprint == previous && f.polledFingerprint != f.loadedFingerprint
}

// updatePairings applies corrected pairings. It rejects the next round's, which would rename finished games.
func (r *round) updatePairings(roundPairings pairings.Round) error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	previousPairs := listPlayerPairs(r.tables.roundPairings)
	if r.hasFinishedGame() && areMostPairsReplaced(previousPairs, listPlayerPairs(roundPairings)) {
		return errors.New("most of the pairs have changed after a game has ended; for the next round, start a new broadcast")
	}
	r.assignTables(roundPairings)
	r.dirty = true
	return nil
}

func (r *round) hasFinishedGame() bool {
	for _, b := range r.boards {
		if b.hasFinishedGame() {
			return true
		}
	}
	return false
}

// listPlayerPairs returns the distinct pairs of opponents, sorted.
func listPlayerPairs(roundPairings pairings.Round) []string {
	var pairs []string
	for _, pairing := range roundPairings.Pairings {
		pairs = append(pairs, pairing.FormatPlayers())
	}
	slices.Sort(pairs)
	return slices.Compact(pairs)
}

// areMostPairsReplaced distinguishes another round's pairings from a correction: it reports whether current lacks at
// least two, and more than half, of the previous pairs. current must be sorted.
func areMostPairsReplaced(previous, current []string) bool {
	removedCount := 0
	for _, pair := range previous {
		if _, found := slices.BinarySearch(current, pair); !found {
			removedCount++
		}
	}
	return removedCount > 1 && 2*removedCount > len(previous)
}
