package message

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

const (
	// MaxCommandBytes is the size limit of a command's payload.
	MaxCommandBytes = 16 << 10
	// MaxCommandIDBytes is the size limit of a command's id.
	MaxCommandIDBytes = 128

	// maxIDSearchBytes limits how much of an oversized command is searched for its id.
	maxIDSearchBytes       = 4 << 20
	defaultExpectTimeoutMS = 60_000
)

// commandConstructors maps each command type to a function that returns the command with its default values.
var commandConstructors = map[string]func() Command{
	CommandNewGame:       func() Command { return new(NewGameCommand) },
	CommandSetPosition:   func() Command { return new(SetPositionCommand) },
	CommandUndo:          func() Command { return &UndoCommand{Plies: 1} },
	CommandForceMove:     func() Command { return new(ForceMoveCommand) },
	CommandReplaceMove:   func() Command { return new(ReplaceMoveCommand) },
	CommandReplaceMoves:  func() Command { return new(ReplaceMovesCommand) },
	CommandKeepVariation: func() Command { return new(KeepVariationCommand) },
	CommandSetPlayers:    func() Command { return new(SetPlayersCommand) },
	CommandSetResult:     func() Command { return new(SetResultCommand) },
	CommandPause:         func() Command { return new(PauseCommand) },
	CommandResume:        func() Command { return new(ResumeCommand) },
	CommandRecalibrate:   func() Command { return new(RecalibrateCommand) },
	CommandSetCorners:    func() Command { return new(SetCornersCommand) },
	CommandTurnBoard:     func() Command { return &TurnBoardCommand{Quarters: 1} },
	CommandMoveDone:      func() Command { return new(MoveDoneCommand) },
	CommandPlan:          func() Command { return new(PlanCommand) },
	CommandExpect:        func() Command { return &ExpectCommand{TimeoutMS: defaultExpectTimeoutMS} },
	CommandCalibrateArm:  func() Command { return new(CalibrateArmCommand) },
	CommandSetGraveyard:  func() Command { return new(SetGraveyardCommand) },
	CommandSimulate:      func() Command { return new(SimulateCommand) },

	CommandSetClock:       func() Command { return new(SetClockCommand) },
	CommandStartOpponent:  func() Command { return new(StartOpponentCommand) },
	CommandStopOpponent:   func() Command { return new(StopOpponentCommand) },
	CommandOpponentAction: func() Command { return new(OpponentActionCommand) },

	CommandDelaySpectators: func() Command { return new(DelaySpectatorsCommand) },
}

var utf8BOM = []byte("\ufeff")

// ListCommandTypes returns all values of Envelope.Type, sorted.
func ListCommandTypes() []string { return slices.Sorted(maps.Keys(commandConstructors)) }

// ParseEnvelope checks a command's size, JSON syntax and id, and returns its common fields. Errors are of type
// CommandError.
func ParseEnvelope(payload []byte) (Envelope, error) {
	if len(payload) > MaxCommandBytes {
		return Envelope{}, CommandError{
			Code:    ErrorTooLarge,
			Message: fmt.Sprintf("the command is too large: the limit is %d bytes", MaxCommandBytes),
		}
	}
	var envelope Envelope
	if err := json.Unmarshal(bytes.TrimPrefix(payload, utf8BOM), &envelope); err != nil {
		return Envelope{}, newMalformedError(err)
	}
	if envelope.GetID() != nil && FindCommandID(payload) == nil {
		return Envelope{}, CommandError{
			Code:    ErrorMalformed,
			Message: fmt.Sprintf("an id is a string or a number of at most %d bytes", MaxCommandIDBytes),
		}
	}
	return envelope, nil
}

// ParseCommand decodes a command and applies its defaults. It checks the types of the fields, not their values. Errors
// are of type CommandError.
func ParseCommand(payload []byte) (Command, error) {
	envelope, err := ParseEnvelope(payload)
	if err != nil {
		return nil, err
	}
	if envelope.Version != nil && *envelope.Version != Version {
		return nil, CommandError{Code: ErrorMalformed, Message: fmt.Sprintf("v must be %d, or left out", Version)}
	}
	newCommand, known := commandConstructors[envelope.Type]
	if !known {
		return nil, CommandError{
			Code:    ErrorUnknownType,
			Message: fmt.Sprintf("the type %.40q is none of %s", envelope.Type, strings.Join(ListCommandTypes(), ", ")),
		}
	}
	command := newCommand()
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(payload, utf8BOM)))
	// A misspelt precondition must not be ignored.
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(command); err != nil {
		return nil, newMalformedError(err)
	}
	return command, nil
}

func newMalformedError(err error) CommandError {
	cause := strings.TrimPrefix(err.Error(), "json: ")
	if typeErr, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		cause = "it is not an object"
		if typeErr.Field != "" {
			fieldName := typeErr.Field[strings.LastIndex(typeErr.Field, ".")+1:]
			cause = fmt.Sprintf("%s cannot be a JSON %s", fieldName, typeErr.Value)
		}
	}
	return CommandError{
		Code:    ErrorMalformed,
		Message: fmt.Sprintf(`%.200s; a command is JSON such as {"type":"undo"}`, cause),
	}
}

// FindCommandID returns the first valid id in payload, or nil. It also finds the id of a command that is truncated,
// oversized or malformed after the id, so that the refusal can echo it.
func FindCommandID(payload []byte) json.RawMessage {
	prefix := payload[:min(len(payload), maxIDSearchBytes)]
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(prefix, utf8BOM)))
	if firstToken, _ := decoder.Token(); firstToken != json.Delim('{') {
		return nil
	}
	for {
		token, err := decoder.Token()
		key, isKey := token.(string)
		var value json.RawMessage
		if err != nil || !isKey || decoder.Decode(&value) != nil {
			return nil
		}
		if strings.EqualFold(key, "id") && isValidCommandID(value) {
			return value
		}
	}
}

// isValidCommandID reports whether value, which is valid JSON, is a string or a number within the size limit.
func isValidCommandID(value json.RawMessage) bool {
	return len(value) <= MaxCommandIDBytes+len(`""`) && strings.Contains(`"-0123456789`, string(value[:1]))
}
