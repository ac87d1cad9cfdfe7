package tracker

import (
	"cmp"
	"slices"

	"boardwatch/game/record"
)

// pliesToConfirmGame is the number of legal plies from a position that show that a game is being played from it.
const pliesToConfirmGame = 2

// tentativeGame tracks play from a start position that has no record yet.
type tentativeGame struct {
	// lines has one line tracker for each possible side to move, until one of them publishes a step.
	lines []*lineTracker
	// events are the events so far, without those about synchronisation.
	events []record.Event
}

// observeFrame reports whether the game is confirmed, because it has plyCount plies or has ended by the rules. lines
// then has one element.
func (g *tentativeGame) observeFrame(f frame, plyCount int) bool {
	for _, line := range g.lines {
		events := slices.DeleteFunc(line.observeFrame(f), func(event record.Event) bool {
			return event.Type == record.OutOfSync || event.Type == record.InSync
		})
		if len(events) > 0 {
			g.lines = []*lineTracker{line}
			g.events = append(g.events, events...)
			return line.published.Ply() >= plyCount || (line.published.Ply() >= pliesToConfirmGame && line.hasEnded())
		}
	}
	return false
}

// isUnexplained reports whether no line explains the board, which includes having no lines.
func (g *tentativeGame) isUnexplained() bool {
	return !slices.ContainsFunc(g.lines, func(line *lineTracker) bool { return !line.divergence.hasUnexplainedFrame })
}

// confirmTentativeGame starts a record for tentative, with started as the template of its GameStarted event. The moves
// so far were delayed, so all are published as inferred, and a robot does not act on them.
func (t *Tracker) confirmTentativeGame(tentative tentativeGame, started record.Event) []record.Event {
	line := tentative.lines[0]
	pieceTypes := &line.uncertainty.pieceTypes
	if started.IsContinuation {
		// Only one illegal move, from a certain position, leads to a certain position.
		const squaresPerMove = 2
		certain := t.record.LastCertainPosition()
		isCertain := certain != nil && certain.IsSameLine(t.record.BoardLine()) &&
			len(certain.DifferingSquares(line.published.Root())) <= squaresPerMove
		pieceTypes.includesStartPieces = pieceTypes.includesStartPieces || !isCertain
	}
	if pieceTypes.includesStartPieces {
		started.InferenceReason = cmp.Or(started.InferenceReason, record.ReasonPosition)
	}
	started.Position = tentative.events[0].Position.Root()
	events := t.startRecord(started)
	t.line = line
	for i, event := range tentative.events {
		if event.Type == record.Moved && event.InferenceReason == "" {
			tentative.events[i].InferenceReason = record.ReasonPosition
		}
	}
	return append(events, t.applyLineEvents(tentative.events, false)...)
}
