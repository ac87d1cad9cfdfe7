package daemon

import (
	"cmp"
	"encoding/json"
	"fmt"

	"boardwatch/game/pgn"
	"boardwatch/game/record"
	"boardwatch/internal/journal"
	"boardwatch/internal/pipeline"
	"boardwatch/mqtt"
	"boardwatch/mqtt/message"
)

// recoveredState is what a board reads from its journal at start.
type recoveredState struct {
	history pipeline.RecoveredState
	// undelivered are the messages that the broker never acknowledged, marked late.
	undelivered []mqtt.Message
	// fatalErr prevents resuming the game.
	fatalErr error
	// recoverableErr names a damaged line. The game still resumes if that line held no move or event.
	recoverableErr error
}

// recoverFromJournal decodes the results of journal.Open.
func (s *gameStore) recoverFromJournal(recovery journal.Recovery, openErr error) *recoveredState {
	state := &recoveredState{recoverableErr: recovery.LineErr}
	for _, entry := range recovery.Undelivered {
		if m, err := message.DecodeNumbered(entry.Topic, entry.Message); err == nil {
			publication := newPublication(m.AsLate())
			publication.LatePayload = nil
			publication.OnDelivered = s.newDeliveryCallback(entry.Number)
			state.undelivered = append(state.undelivered, publication)
		}
	}
	history, decodeErr := decodeHistory(recovery)
	state.fatalErr = cmp.Or(openErr, decodeErr, s.checkAgainstPGN(history.Messages))
	if state.fatalErr != nil {
		history.Messages = nil
	}
	state.history = history
	// After openErr the journal starts a new file, which has no settings yet.
	if openErr == nil {
		s.journalledSettings = history.Settings
	}
	return state
}

func decodeHistory(recovery journal.Recovery) (pipeline.RecoveredState, error) {
	history := pipeline.RecoveredState{LostCount: recovery.LostEntryCount}
	for _, entry := range recovery.Previous {
		if entry.Topic == message.TopicCommand {
			history.Commands = append(history.Commands, entry.Message)
		}
	}
	for _, entry := range recovery.Latest {
		var err error
		switch entry.Topic {
		case message.TopicCommand:
			history.Commands = append(history.Commands, entry.Message)
		case topicSettings:
			history.Settings = pipeline.Settings{}
			err = json.Unmarshal(entry.Message, &history.Settings)
		default:
			var m message.Numbered
			m, err = message.DecodeNumbered(entry.Topic, entry.Message)
			history.Messages = append(history.Messages, m)
		}
		if err != nil {
			return pipeline.RecoveredState{}, fmt.Errorf("entry %d: %w", entry.Number, err)
		}
	}
	return history, nil
}

// checkAgainstPGN returns an error if the last game's PGN file has more plies than messages, or a result that they
// lack. The PGN is written after the journal, so that proves truncation even if the journal's checkpoint is missing.
// Resuming would reuse seq numbers and overwrite the PGN with a shorter game.
func (s *gameStore) checkAgainstPGN(messages []message.Numbered) error {
	var (
		gameID    string
		maxPly    int
		hasResult bool
	)
	for _, m := range messages {
		switch m := m.(type) {
		case message.Move:
			maxPly = max(maxPly, m.Ply)
		case message.Event:
			if m.Type == record.GameStarted {
				gameID = m.Game
				maxPly = 0
				hasResult = false
			}
			if m.Game == gameID {
				maxPly = max(maxPly, m.Ply)
				hasResult = hasResult || m.Type == record.GameOver
			}
		}
	}
	text, _ := s.games.ReadGame(gameID) // a missing or damaged PGN proves nothing
	saved, err := pgn.ParseGame(text)
	if err == nil && (len(saved.Moves) > maxPly || (saved.Result != pgn.Unfinished && !hasResult)) {
		return fmt.Errorf("it ends before %s.pgn does", gameID)
	}
	return nil
}
