package daemon

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"syscall"

	"boardwatch/game/pgn"
	"boardwatch/internal/journal"
	"boardwatch/internal/pipeline"
	"boardwatch/mqtt/message"
)

// topicSettings marks the journal entries that hold pipeline.Settings. It is not an MQTT topic.
const topicSettings = "settings"

// gameStore persists a board's games: the journal, and one PGN file for each game.
type gameStore struct {
	journal *journal.Journal
	games   pgn.Directory
	// freeSpace deletes data that matters less than a game, and reports whether there was any.
	freeSpace func() bool
	// getSettings returns the board's current settings. It is nil until the pipeline exists.
	getSettings func() pipeline.Settings
	// journalledSettings are the last settings in the journal's newest file.
	journalledSettings pipeline.Settings
	// hasNewEntries means that the journal has entries that commitEntries has not tried to write.
	hasNewEntries bool
	// unsavedGames are the PGN files that could not be written yet, oldest first.
	unsavedGames []message.PGN
}

// appendMessage adds m to the journal, and returns the function to call once the broker has acknowledged it.
func (s *gameStore) appendMessage(m message.Numbered) (onDelivered func()) {
	if event, isEvent := m.(message.Event); isEvent && event.StartsNewGame() {
		s.journal.StartGame(event.Game)
		s.journalledSettings = pipeline.Settings{}
	}
	if pieces, isPieces := m.(message.Pieces); isPieces {
		m = pieces.StripForJournal()
	}
	return s.newDeliveryCallback(s.appendEntry(m.Topic(), message.Encode(m)))
}

func (s *gameStore) appendEntry(topic string, payload []byte) uint64 {
	s.hasNewEntries = true
	return s.journal.Append(topic, payload)
}

func (s *gameStore) newDeliveryCallback(entryNumber uint64) func() {
	return func() { s.journal.MarkDelivered(entryNumber) }
}

// commitEntries appends the settings if they changed and command unless it is nil, and then syncs the journal.
// A failure does not stop publication, since the broker then has the only copy; flushPending reports it.
func (s *gameStore) commitEntries(command []byte) {
	if s.getSettings != nil && s.getSettings() != s.journalledSettings {
		s.journalledSettings = s.getSettings()
		payload, _ := json.Marshal(s.journalledSettings) // plain data, which cannot fail
		s.appendEntry(topicSettings, payload)
	}
	if command != nil {
		s.appendEntry(message.TopicCommand, command[bytes.IndexByte(command, '{'):]) // skips a byte order mark
	}
	if s.hasNewEntries {
		s.hasNewEntries = false
		_ = s.journal.Sync()
	}
}

// savePGN writes a game's file, or queues it if the disk fails. It skips a game that has never had a move.
func (s *gameStore) savePGN(record message.PGN) {
	index := slices.IndexFunc(s.unsavedGames, func(queued message.PGN) bool { return queued.Game == record.Game })
	if index >= 0 {
		s.unsavedGames[index] = record
	} else if record.Plies > 0 || s.games.HasGame(record.Game) {
		s.unsavedGames = append(s.unsavedGames, record)
	}
	s.flushPending()
}

// flushPending writes the journal entries and games that are still in memory. It returns nil if none remain.
func (s *gameStore) flushPending() *message.Problem {
	err := cmp.Or(s.journal.Sync(), s.writeUnsavedGames())
	if errors.Is(err, syscall.ENOSPC) && s.freeSpace() {
		err = cmp.Or(s.journal.Sync(), s.writeUnsavedGames())
	}
	if err == nil {
		return nil
	}
	// The temporary file's name differs on each attempt, and would make each failure a new problem.
	if errno, isErrno := errors.AsType[syscall.Errno](err); isErrno {
		err = errno
	}
	nextStep := "free some space, or make it writable"
	if errors.Is(err, journal.ErrInUse) {
		nextStep = "stop that one"
	}
	return &message.Problem{
		Code: message.ProblemNotSaved,
		Message: fmt.Sprintf("cannot save games in %s (%v), so a restart would lose them; %s",
			filepath.Dir(string(s.games)), err, nextStep),
	}
}

func (s *gameStore) writeUnsavedGames() error {
	for len(s.unsavedGames) > 0 {
		oldest := s.unsavedGames[0]
		if err := s.games.SaveGame(oldest.Game, oldest.Text); err != nil {
			return err
		}
		s.unsavedGames = slices.Delete(s.unsavedGames, 0, 1)
	}
	return nil
}

// close makes a last attempt to write, logs the PGN of each game that is still unsaved, and unlocks the journal.
func (s *gameStore) close(log *slog.Logger) {
	s.flushPending()
	for _, record := range s.unsavedGames {
		log.Error("stopping with a game that cannot be saved; copy it from here", "game", record.Game, "pgn", record.Text)
	}
	s.journal.Close()
}
