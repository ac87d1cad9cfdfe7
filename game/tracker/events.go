package tracker

import (
	"slices"

	"boardwatch/game"
	"boardwatch/game/record"
)

// applyEvent applies event to its record, and returns the completed event. Record defaults to the latest record, and
// Position to that record's board line. GameStarted creates a new latest record.
func (t *Tracker) applyEvent(event record.Event) record.Event {
	if event.Type == record.GameStarted {
		started := new(record.Record)
		if event.IsContinuation {
			started.ContinuedFrom = t.record
		}
		t.record = started
	}
	if event.Record == nil {
		event.Record = t.record
	}
	if event.Position == nil {
		event.Position = event.Record.BoardLine()
	}
	event.Record.Apply(&event)
	t.updateMirroring(event)
	return event
}

// applyToAllParts applies event to the latest record and to every record that it continues. The latest record's event
// is last, so that its state is the one that the broker retains.
func (t *Tracker) applyToAllParts(event record.Event) []record.Event {
	var events []record.Event
	for part := t.record; part != nil; part = part.ContinuedFrom {
		event.Record = part
		events = append(events, t.applyEvent(event))
	}
	slices.Reverse(events)
	return events
}

// applyLineEvents applies changes of the published line. It returns them with the events that they cause: the start
// of analysis, draw claims, and unless defersResult, the end of the game.
func (t *Tracker) applyLineEvents(lineEvents []record.Event, defersResult bool) []record.Event {
	var events []record.Event
	for i, event := range lineEvents {
		events = append(events, t.applyEvent(event))
		t.state.isResultDeferred = t.state.isResultDeferred && !event.ChangesLine()
		if event.Type == record.Takeback && t.record.HasLongTakeback() {
			events = append(events, t.startAnalysis())
		}
		addsMoves := event.Type == record.Moved || event.Type == record.Correction
		if !addsMoves || t.record.IsAnalysing() {
			continue
		}
		switch {
		case i < len(lineEvents)-1 || !t.line.hasEnded():
			events = append(events, t.reportDrawClaims()...)
		case defersResult:
			t.state.isResultDeferred = true
		default:
			events = append(events, t.setOutcome(t.line.computeOutcome(), false)...)
		}
	}
	return events
}

// reportDrawClaims reports every claimable repetition, but the fifty-move rule only at the ply that reaches it.
func (t *Tracker) reportDrawClaims() []record.Event {
	var events []record.Event
	position := t.record.BoardLine()
	for _, ground := range position.DrawClaims() {
		if ground != game.FiftyMoves || position.HalfMoveClock() == game.FiftyMovePlyCount {
			claim := record.Event{Type: record.DrawClaimable, Outcome: game.Outcome{Reason: ground}}
			events = append(events, t.applyEvent(claim))
		}
	}
	return events
}

// setOutcome ends all parts of the game, or reopens them if outcome is the zero value.
func (t *Tracker) setOutcome(outcome game.Outcome, byOperator bool) []record.Event {
	t.state.isResultDeferred = false
	event := record.Event{Type: record.GameOver, Outcome: outcome, ByOperator: byOperator}
	if outcome == (game.Outcome{}) {
		event.Type = record.GameReopened
	}
	return t.applyToAllParts(event)
}

// startAnalysis makes the line before the players' takeback the main line.
func (t *Tracker) startAnalysis() record.Event {
	return t.applyEvent(record.Event{Type: record.Variation, MainLine: t.record.LineBeforeTakeback()})
}

// restoreMainLine is called as a game ends. It returns to the main line the moves that were taken back and not
// replaced.
func (t *Tracker) restoreMainLine() []record.Event {
	if t.record == nil || !t.record.HasUnreplacedTakeback() {
		return nil
	}
	return []record.Event{t.startAnalysis()}
}

// startRecord closes the current record, resets the tracking state, and applies started as a GameStarted event.
func (t *Tracker) startRecord(started record.Event) []record.Event {
	var events []record.Event
	started.Type = record.GameStarted
	if started.IsContinuation {
		started.Players = t.record.Players
	} else {
		events = t.restoreMainLine()
		started.Players = t.nextPlayers
		t.nextPlayers = record.Players{}
	}
	*t = Tracker{
		nextPlayers:   t.nextPlayers,
		standardStart: game.StartPosition(),
		record:        t.record,
		preprocessor:  t.preprocessor,
		setup:         setupState{allowsMoves: t.setup.allowsMoves},
		state:         gameState{isImageAmbiguous: t.state.isImageAmbiguous},
	}
	return append(events, t.applyEvent(started))
}
