package message

import (
	"boardwatch/game"
	"boardwatch/game/record"
)

// The origins of a Move. An Event has OriginOperator or none.
const (
	OriginSeen     = "seen"
	OriginInferred = "inferred"
	OriginOperator = "operator"
)

// Position is the current best estimate of the game's position.
type Position struct {
	Header
	Ply int    `json:"ply"`
	FEN string `json:"fen"`
	// LastMove is in UCI notation, and nil at ply 0.
	LastMove   *string `json:"last_move"`
	Confidence float64 `json:"confidence"`
	// InSync is false while the board disagrees with FEN or has not been compared with it.
	InSync bool `json:"in_sync"`
	// Claims lists the reasons for which a draw can be claimed.
	Claims []string `json:"claims,omitempty"`
	// Clock is nil in a game with no time control.
	Clock *Clock `json:"clock,omitempty"`
	Late  bool   `json:"late"`
}

// Topic implements Message.
func (Position) Topic() string { return TopicPosition }

// AsLate implements Numbered.
func (p Position) AsLate() Numbered {
	p.Late = true
	return p
}

// Move is one ply. A robot may act on it only if Origin is OriginSeen and Late is false.
type Move struct {
	Header
	Ply int    `json:"ply"`
	UCI string `json:"uci"`
	SAN string `json:"san"`
	// FEN is the position after the move.
	FEN    string `json:"fen"`
	Origin string `json:"origin"`
	// Late means that the move was played while the board was not observed, or that delivery was delayed.
	Late bool `json:"late"`
	// Doubt is the reason for OriginInferred.
	Doubt record.InferenceReason `json:"doubt,omitempty"`
	// ElapsedMS is the time since the previous ply.
	ElapsedMS int64 `json:"elapsed_ms"`
	// Variation means that the move is analysis, and not in the game's main line.
	Variation bool `json:"variation,omitempty"`
}

// Topic implements Message.
func (Move) Topic() string { return TopicMove }

// AsLate implements Numbered.
func (m Move) AsLate() Numbered {
	m.Late = true
	return m
}

// Event is any change to a game other than a move. Type determines which of the optional fields are set.
type Event struct {
	Header
	Type record.EventType `json:"type"`
	// Ply and FEN describe the position after the event.
	Ply    int                    `json:"ply"`
	FEN    string                 `json:"fen"`
	Origin string                 `json:"origin,omitempty"`
	Doubt  record.InferenceReason `json:"doubt,omitempty"`
	// Continues is the id of the game that a new game continues, after an illegal move or set_position.
	Continues string `json:"continues,omitempty"`
	// Retracted lists the removed moves in the order played, and Replacement the moves added instead, in UCI notation.
	Retracted   []string `json:"retracted,omitzero"`
	Replacement []string `json:"replacement,omitzero"`
	// StartFEN is set if the event corrects the game's start position.
	StartFEN string        `json:"start_fen,omitempty"`
	MainLine []string      `json:"main_line,omitempty"`
	Squares  []game.Square `json:"squares,omitempty"`
	Result   string        `json:"result,omitempty"`
	Reason   string        `json:"reason,omitempty"`
	Clock    *Clock        `json:"clock,omitempty"`
	record.Players
	Late bool `json:"late"`
}

// Topic implements Message.
func (Event) Topic() string { return TopicEvent }

// AsLate implements Numbered.
func (e Event) AsLate() Numbered {
	e.Late = true
	return e
}

// StartsNewGame reports whether the event starts a game that is not the continuation of another.
func (e Event) StartsNewGame() bool { return e.Type == record.GameStarted && e.Continues == "" }

// PGN is the record of a game so far. The payload is Text alone, so Decode leaves Game and Plies zero.
type PGN struct {
	// Game is the game's id.
	Game string
	// Plies is the length of the main line.
	Plies int
	Text  string
}

// Topic implements Message.
func (PGN) Topic() string { return TopicPGN }
