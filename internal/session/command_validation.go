package session

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"boardwatch/game/tracker"
	"boardwatch/mqtt/message"
)

// maxExecutedIDs is the number of recent command ids that are checked for repetition.
const maxExecutedIDs = 1024

// ValidateCommand parses payload, and checks that its id is new and that its game and ply preconditions hold. It
// changes nothing. Follow it with AcceptCommand or RefuseCommand.
func (s *Session) ValidateCommand(payload []byte) (message.Command, error) {
	envelope, err := message.ParseEnvelope(payload)
	if err != nil {
		return nil, err
	}
	if s.executedIDs.contains(message.FindCommandID(payload)) {
		return nil, message.CommandError{
			Code:    message.ErrorRepeated,
			Message: "a command with this id has already been carried out",
		}
	}
	command, err := message.ParseCommand(payload)
	if err != nil {
		return nil, err
	}
	if envelope.Game != nil && *envelope.Game != s.GetGameID() {
		return nil, message.CommandError{Code: message.ErrorStale, Message: "that is not the current game"}
	}
	position := s.tracker.Position()
	if envelope.Ply != nil && (position == nil || *envelope.Ply != position.Ply()) {
		return nil, message.CommandError{
			Code:    message.ErrorStale,
			Message: fmt.Sprintf("the game is not at ply %d", *envelope.Ply),
		}
	}
	return command, nil
}

// AcceptCommand records that the command in payload was executed, and returns its reply. result holds the fields that
// are specific to the command. Call it after BuildMessages, which assigns a new game's id.
func (s *Session) AcceptCommand(payload []byte, result message.Reply) message.Reply {
	result.OK = true
	result.ID = message.FindCommandID(payload)
	s.executedIDs.add(result.ID)
	return s.CompleteReply(result)
}

// RefuseCommand returns the reply to a command that was not executed, because of cause. The code is that of a
// message.CommandError or of one of the tracker's errors, and otherwise message.ErrorInvalid.
func (s *Session) RefuseCommand(payload []byte, cause error) message.Reply {
	commandErr := message.CommandError{Code: message.ErrorInvalid, Message: cause.Error()}
	switch {
	case errors.As(cause, &commandErr):
	case errors.Is(cause, tracker.ErrNoGame):
		commandErr.Code = message.ErrorNoGame
	case errors.Is(cause, tracker.ErrGameFinished):
		commandErr.Code = message.ErrorFinished
	}
	return s.CompleteReply(message.Reply{
		ID:      message.FindCommandID(payload),
		Error:   commandErr.Code,
		Message: commandErr.Message,
	})
}

// CompleteReply returns reply with the contract's version and the current game, ply and FEN.
func (s *Session) CompleteReply(reply message.Reply) message.Reply {
	reply.Version = message.Version
	reply.Game = s.GetGameID()
	if position := s.tracker.Position(); position != nil {
		reply.Ply = new(position.Ply())
		reply.FEN = position.FEN()
	}
	return reply
}

// executedCommandIDs holds the ids of the last maxExecutedIDs executed commands, as JSON text, oldest first.
type executedCommandIDs []string

// add ignores a nil id.
func (ids *executedCommandIDs) add(id json.RawMessage) {
	if id == nil {
		return
	}
	if len(*ids) == maxExecutedIDs {
		*ids = (*ids)[1:]
	}
	*ids = append(*ids, string(id))
}

func (ids *executedCommandIDs) contains(id json.RawMessage) bool {
	return slices.Contains(*ids, string(id))
}
