package broadcast

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"boardwatch/broadcast/pairings"
)

const (
	stateVersion = 1
	// maxIdleDuration is the time without an update after which a saved round is not resumed, even under the same name.
	maxIdleDuration = 12 * time.Hour
)

// state is the content of the state file, from which a broadcast resumes. It includes moves that are not yet released.
type state struct {
	Version        int       `json:"version"`
	Event          string    `json:"event"`
	Round          string    `json:"round"`
	Since          time.Time `json:"since"`
	LastUpdateTime time.Time `json:"last_news"`
	// PlayerPairs is the result of listPlayerPairs.
	PlayerPairs []string               `json:"pairs"`
	Boards      map[string][]roundGame `json:"boards"`
	// PGNDigests holds the digests of the PGN file before and after the write that follows this state's.
	PGNDigests []string `json:"written"`
}

// toWallClock adjusts t, a time of this process with a monotonic reading, for later changes to the wall clock. A device
// without a battery-backed clock starts in 1970 and is synchronised afterwards.
func toWallClock(t time.Time) time.Time {
	now := time.Now()
	return now.Add(t.Sub(now))
}

// checkSameRound returns an error that describes the difference if s does not belong to the configured round.
func (s state) checkSameRound(config Config, roundPairings pairings.Round) error {
	switch {
	case s.Round != config.Round || s.Event != config.Event:
		return fmt.Errorf("its event and round are %q and %q", s.Event, s.Round)
	case time.Since(s.LastUpdateTime) > maxIdleDuration:
		return fmt.Errorf("its last move was on %s", s.LastUpdateTime.Local().Format(time.DateOnly))
	case s.hasFinishedGame() && areMostPairsReplaced(s.PlayerPairs, listPlayerPairs(roundPairings)):
		return errors.New("they were played under other pairings")
	}
	return nil
}

// hasFinishedGame reports whether any game has a result or has been followed by another.
func (s state) hasFinishedGame() bool {
	for _, games := range s.Boards {
		if len(games) > 1 || slices.ContainsFunc(games, func(g roundGame) bool { return g.getLatestRecord().isFinished() }) {
			return true
		}
	}
	return false
}
