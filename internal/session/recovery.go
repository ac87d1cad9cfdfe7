package session

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"boardwatch/game"
	"boardwatch/game/record"
	"boardwatch/game/tracker"
	"boardwatch/mqtt/message"
)

// maxAdjournment is the longest plausible time between a move and a restart. A longer one is a jump of the wall clock.
const maxAdjournment = 30 * 24 * time.Hour

// Settings is the state, apart from the game, that must survive a restart.
type Settings struct {
	Paused      bool
	NextPlayers record.Players
}

// GetSettings returns the current settings.
func (s *Session) GetSettings() Settings {
	return Settings{Paused: s.paused, NextPlayers: s.tracker.GetNextPlayers()}
}

// RecoveredState is what the journal holds of an earlier run.
type RecoveredState struct {
	// Messages are those of the last game and of any games that it continues, in order.
	Messages []message.Numbered
	// LostCount is the number of damaged entries among Messages that could not be read.
	LostCount int
	Settings  Settings
	// Commands are the payloads of recently executed commands.
	Commands [][]byte
}

// Recover restores the state of an earlier run, and must precede all other changes. The game counts as unobserved. If
// the messages are inconsistent, Recover returns the error and restores everything except the game.
func (s *Session) Recover(state RecoveredState, now time.Time) ([]record.Event, error) {
	for _, payload := range state.Commands {
		s.executedIDs.add(message.FindCommandID(payload))
	}
	lastMoveAt, err := s.replayMessages(state.Messages, state.LostCount)
	if err != nil {
		s.tracker = tracker.New(s.options.Start)
		s.segments = nil
	}
	s.tracker.Resume(toMonotonicTime(lastMoveAt, now))
	s.tracker.SetNextPlayers(state.Settings.NextPlayers)
	s.paused = state.Settings.Paused
	s.source.lastFrameAt = now
	// A power cut can come between a final move and the result that follows from it.
	if endsWithMove(state.Messages) {
		return s.tracker.EndRestoredGame(), err
	}
	return nil, err
}

// endsWithMove reports whether messages has a move with no event after it.
func endsWithMove(messages []message.Numbered) bool {
	for _, numbered := range slices.Backward(messages) {
		if topic := numbered.Topic(); topic == message.TopicMove || topic == message.TopicEvent {
			return topic == message.TopicMove
		}
	}
	return false
}

// toMonotonicTime gives a time from an earlier run now's monotonic clock reading, so that durations measured from it
// do not follow the wall clock. A time that only a jump of the wall clock explains becomes now.
func toMonotonicTime(earlier, now time.Time) time.Time {
	if elapsed := now.Sub(earlier); elapsed > 0 && elapsed < maxAdjournment {
		return now.Add(-elapsed)
	}
	return now
}

// replayMessages rebuilds the game, and returns the time of its last move or else of its start. Lost entries are
// tolerated only if gaps in seq prove that none of them was a move or an event.
func (s *Session) replayMessages(messages []message.Numbered, lostCount int) (lastMoveAt time.Time, err error) {
	for _, numbered := range messages {
		header := numbered.GetHeader()
		event, isEvent := numbered.(message.Event)
		startsGame := isEvent && event.Type == record.GameStarted
		if startsGame || numbered.Topic() == message.TopicMove {
			lastMoveAt = time.Time(header.Time)
		}
		skippedCount := 0
		if startsGame {
			err = s.replayGameStart(event)
		} else {
			skippedCount, err = s.replayMessage(numbered, lostCount)
		}
		if err != nil {
			return lastMoveAt, fmt.Errorf("%s %d of game %s: %w", numbered.Topic(), header.Seq, header.Game, err)
		}
		lostCount -= skippedCount
	}
	if lostCount > 0 {
		return lastMoveAt, errors.New("a move or an event may be missing")
	}
	return lastMoveAt, nil
}

func (s *Session) replayGameStart(event message.Event) error {
	start, err := game.ParseFEN(event.FEN)
	if err != nil {
		return err
	}
	started := s.tracker.RestoreEvent(record.Event{
		Type:            event.Type,
		Position:        start,
		InferenceReason: event.Doubt,
		Players:         event.Players,
		IsContinuation:  event.Continues != "" && len(s.segments) > 0,
	})
	s.addSegment(started, event.Game, time.Time(event.Time))
	builder := s.getCurrentBuilder()
	builder.lastSeq[message.TopicEvent] = event.Seq
	builder.pgnChanged = true
	builder.applyToClock(event)
	return nil
}

// replayMessage applies a message of a started game, and returns how many sequence numbers it skips. A position or
// pieces message may skip up to maxSkipped, and a move or an event none.
func (s *Session) replayMessage(numbered message.Numbered, maxSkipped int) (skippedCount int, err error) {
	header := numbered.GetHeader()
	index := slices.IndexFunc(s.segments, func(b *gameMessageBuilder) bool { return b.id == header.Game })
	if index < 0 {
		return 0, errors.New("its game was never started")
	}
	builder := s.segments[index]
	topic := numbered.Topic()
	if topic == message.TopicMove || topic == message.TopicEvent {
		maxSkipped = 0
	}
	skippedCount = header.Seq - builder.lastSeq[topic] - 1
	if skippedCount < 0 || skippedCount > maxSkipped {
		return 0, errors.New("the one before it is missing")
	}
	builder.lastSeq[topic] = header.Seq

	var event record.Event
	var expectedFEN string
	switch numbered := numbered.(type) {
	case message.Move:
		expectedFEN = numbered.FEN
		event, err = toMoveEvent(numbered, builder.record.BoardLine())
	case message.Event:
		expectedFEN = numbered.FEN
		event, err = toGameEvent(numbered, builder.record.BoardLine())
	case message.Position:
		if numbered.InSync {
			s.tracker.RestoreMatch()
		}
		return skippedCount, nil
	default:
		return skippedCount, nil
	}
	if err != nil {
		return 0, err
	}
	if event.Position.FEN() != expectedFEN {
		return 0, fmt.Errorf("it leads to %s, not to the FEN that it gives", event.Position.FEN())
	}
	event.Record = builder.record
	builder.startFEN = event.Position.Root().FEN()
	s.tracker.RestoreEvent(event)
	builder.applyToClock(numbered)
	return skippedCount, nil
}

// toMoveEvent returns the tracker's event that move was built from, given the position before it.
func toMoveEvent(move message.Move, before *game.Position) (record.Event, error) {
	position, err := before.PlayMove(move.UCI)
	return record.Event{
		Type:            record.Moved,
		Position:        position,
		InferenceReason: move.Doubt,
		ByOperator:      move.Origin == message.OriginOperator,
		Elapsed:         time.Duration(move.ElapsedMS) * time.Millisecond,
	}, err
}

// toGameEvent returns the tracker's event that published was built from, given the position before it.
func toGameEvent(published message.Event, before *game.Position) (record.Event, error) {
	event := record.Event{
		Type:            published.Type,
		InferenceReason: published.Doubt,
		ByOperator:      published.Origin == message.OriginOperator,
		Retracted:       published.Retracted,
		Replacement:     published.Replacement,
		Outcome:         game.Outcome{Result: published.Result, Reason: published.Reason},
		Players:         published.Players,
	}
	var err error
	if published.StartFEN != "" {
		event.Position, err = game.ParseFEN(published.StartFEN)
	} else {
		event.Position, err = before.UndoPlies(len(published.Retracted))
	}
	if err != nil {
		return event, err
	}
	if event.Position, err = event.Position.PlayMoves(published.Replacement); err != nil {
		return event, err
	}
	event.MainLine, err = before.Root().PlayMoves(published.MainLine)
	return event, err
}
