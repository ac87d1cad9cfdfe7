package record

import (
	"time"

	"boardwatch/game"
	"boardwatch/game/clock"
)

// EventType is the type of an Event. Except for Moved, the values are the types on the MQTT event topic.
type EventType string

// The event types.
const (
	GameStarted       EventType = "game_started"
	Moved             EventType = "move"
	Takeback          EventType = "takeback"
	Correction        EventType = "correction"
	Illegal           EventType = "illegal"
	DrawClaimable     EventType = "draw_claimable"
	Variation         EventType = "variation"
	VariationKept     EventType = "variation_kept"
	PositionConfirmed EventType = "position_confirmed"
	PlayersSet        EventType = "players"
	ClockSet          EventType = "clock"
	MoveDone          EventType = "move_done"
	GameOver          EventType = "game_over"
	GameReopened      EventType = "game_reopened"
	OutOfSync         EventType = "out_of_sync"
	InSync            EventType = "in_sync"
)

// InferenceReason says why a move or a position is inferred. It is empty if there is no uncertainty. Messages publish
// it under the key "doubt".
type InferenceReason string

// The inference reasons.
const (
	// ReasonUnclear marks a move that the frames favour by only a small margin.
	ReasonUnclear InferenceReason = "unclear"
	// ReasonUnseen marks a move that was inferred from a later position.
	ReasonUnseen InferenceReason = "unseen"
	// ReasonOrder marks one of several plies that may have been played in another order.
	ReasonOrder InferenceReason = "order"
	// ReasonPromotion marks a promotion whose piece type is uncertain.
	ReasonPromotion InferenceReason = "promotion"
	// ReasonGap marks a move in a line of uncertain length, after which ply numbers may be wrong.
	ReasonGap InferenceReason = "gap"
	// ReasonPosition marks a position that was read from the board or inferred, and a move from such a position.
	ReasonPosition InferenceReason = "position"
	// ReasonOrientation marks a move that is clear, unless the image is mirrored.
	ReasonOrientation InferenceReason = "orientation"
)

// Players holds the names of a game's players, event and round.
type Players struct {
	White string `json:"white,omitempty"`
	Black string `json:"black,omitempty"`
	Event string `json:"event,omitempty"`
	Round string `json:"round,omitempty"`
}

// Event is one change to a game, or one notification about it. Applying a game's events in order builds its Record.
type Event struct {
	Type EventType
	// Position is the line on the board after the event.
	Position        *game.Position
	InferenceReason InferenceReason
	// ByOperator means that a command caused the event.
	ByOperator bool
	// Record is the game that the event belongs to.
	Record *Record

	// Elapsed is the time from the previous ply until a move was first observed.
	Elapsed time.Duration
	// Late means that a move was made while the board was not observed.
	Late bool
	// InVariation means that a move is not part of the main line. Record.Apply sets it.
	InVariation bool
	// Retracted lists the moves that a Takeback or a Correction removed, in UCI notation and in the order played.
	Retracted []string
	// Replacement lists the moves that a Correction added.
	Replacement []string
	// Squares lists the squares that differ from Position. For GameStarted, it lists those whose pieces appear to
	// be swapped or were uncertain.
	Squares []game.Square
	// Mirrors means that a Correction swapped the a-file and the h-file, as perception must from now on.
	Mirrors bool
	// IsContinuation means that GameStarted continues the previous record. See Record.ContinuedFrom.
	IsContinuation bool
	// MainLine is the game as played, for Variation.
	MainLine *game.Position
	// Outcome is how the game ended, for GameOver. For DrawClaimable it has only a reason.
	Outcome game.Outcome
	// Players is set for GameStarted and PlayersSet.
	Players Players
	// Clock is the new setting, for ClockSet.
	Clock *clock.Clock
}

// ChangesLine reports whether the event adds moves to the line on the board, or removes them.
func (e *Event) ChangesLine() bool {
	return e.Type == Moved || e.Type == Takeback || e.Type == Correction
}

// ChangesRecord reports whether the event changes its record, and is not only a notification.
func (e *Event) ChangesRecord() bool {
	switch e.Type {
	case Illegal, DrawClaimable, OutOfSync, InSync, MoveDone:
		return false
	default:
		return true
	}
}
