// Package message defines the MQTT contract of a board: its topics, payloads, retention rules, commands, and error and
// problem codes. docs/asyncapi.yaml is the same contract as JSON Schema.
//
// The package has no transport and needs no cgo. Consumers in the daemon's process receive its typed values; Encode and
// Decode convert between those values and the payloads on the wire.
package message

import (
	"encoding/json"
	"fmt"
	"time"
)

// Version is the value of the field "v" in every JSON payload.
const Version = 1

// Message is a typed payload: an Availability, Status, Position, Move, Event, PGN, Pieces, Workspace, Opponent, Reply,
// Claim or ClaimQuery value, or a Command.
type Message interface {
	// Topic returns the name of the message's topic, without the board's prefix.
	Topic() string
}

// Numbered is a message with a Header: a Position, Move, Event or Pieces value. A game's journal consists of these.
type Numbered interface {
	Message
	// GetHeader returns the message's header.
	GetHeader() Header
	// AsLate returns a copy with Late set, which is sent if delivery was delayed.
	AsLate() Numbered
}

// Header holds the fields common to all Numbered messages.
type Header struct {
	Version int    `json:"v"`
	Game    string `json:"game"`
	// Time is the capture time of the frame that caused the message, or the time of the command that did.
	Time Timestamp `json:"time"`
	// Seq counts the messages on one topic within one game, from 1 and across restarts.
	Seq int `json:"seq"`
}

// GetHeader implements Numbered for the types that embed Header.
func (h Header) GetHeader() Header { return h }

// Timestamp is a time that is encoded as RFC 3339 in UTC, with milliseconds.
type Timestamp time.Time

// MarshalText implements encoding.TextMarshaler.
func (t Timestamp) MarshalText() ([]byte, error) {
	return []byte(time.Time(t).UTC().Format("2006-01-02T15:04:05.000Z")), nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (t *Timestamp) UnmarshalText(text []byte) error { return (*time.Time)(t).UnmarshalText(text) }

// Encode returns the payload of m: plain text for Availability and PGN, and JSON for the rest. It returns nil if m
// holds a value that JSON cannot represent, such as NaN or a malformed ID.
func Encode(m Message) []byte {
	switch m := m.(type) {
	case Availability:
		return []byte(m)
	case PGN:
		return []byte(m.Text)
	}
	payload, err := json.Marshal(m)
	if err != nil {
		return nil
	}
	return payload
}

// Decode returns the typed value of a payload on topic, which has no board prefix. Unknown fields are ignored, except
// in a command. An empty payload, which clears a retained message, is an error on the JSON topics.
func Decode(topic string, payload []byte) (Message, error) {
	switch topic {
	case TopicAvailability:
		return Availability(payload), nil
	case TopicPGN:
		return PGN{Text: string(payload)}, nil
	case TopicCommand:
		return ParseCommand(payload)
	case TopicStatus:
		return decodeJSON[Status](payload)
	case TopicPosition:
		return decodeJSON[Position](payload)
	case TopicMove:
		return decodeJSON[Move](payload)
	case TopicEvent:
		return decodeJSON[Event](payload)
	case TopicPieces:
		return decodeJSON[Pieces](payload)
	case TopicWorkspace:
		return decodeJSON[Workspace](payload)
	case TopicOpponent:
		return decodeJSON[Opponent](payload)
	case TopicReply:
		return decodeJSON[Reply](payload)
	case TopicClaim:
		return decodeJSON[Claim](payload)
	case TopicClaimQuery:
		return decodeJSON[ClaimQuery](payload)
	}
	return nil, fmt.Errorf("unknown topic %q", topic)
}

// DecodeNumbered is Decode restricted to the topics of Numbered messages.
func DecodeNumbered(topic string, payload []byte) (Numbered, error) {
	if !topicRules[topic].numbered {
		return nil, fmt.Errorf("%q is not a topic of a game", topic)
	}
	decoded, err := Decode(topic, payload)
	if err != nil {
		return nil, err
	}
	return decoded.(Numbered), nil
}

func decodeJSON[M Message](payload []byte) (Message, error) {
	var decoded M
	if err := json.Unmarshal(payload, &decoded); err != nil {
		return nil, err
	}
	return decoded, nil
}
