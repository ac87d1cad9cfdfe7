package message

import (
	"encoding/json"
	"fmt"

	"boardwatch/game"
)

// The values of Envelope.Type.
const (
	CommandNewGame       = "new_game"
	CommandSetPosition   = "set_position"
	CommandUndo          = "undo"
	CommandForceMove     = "force_move"
	CommandReplaceMove   = "replace_move"
	CommandReplaceMoves  = "replace_moves"
	CommandKeepVariation = "keep_variation"
	CommandSetPlayers    = "set_players"
	CommandSetResult     = "set_result"
	CommandPause         = "pause"
	CommandResume        = "resume"
	CommandRecalibrate   = "recalibrate"
	CommandSetCorners    = "set_corners"
	CommandTurnBoard     = "turn_board"
	CommandMoveDone      = "move_done"
	CommandPlan          = "plan"
	CommandExpect        = "expect"
	CommandCalibrateArm  = "calibrate_arm"
	CommandSetGraveyard  = "set_graveyard"

	CommandSetClock       = "set_clock"
	CommandStartOpponent  = "start_opponent"
	CommandStopOpponent   = "stop_opponent"
	CommandOpponentAction = "opponent_action"

	CommandDelaySpectators = "delay_spectators"
)

// Command is a request to a board. ParseCommand returns a pointer to one of the structs named …Command. A sender must
// set Envelope.Type to the matching constant.
type Command interface {
	Message
	// GetEnvelope returns the fields common to all commands.
	GetEnvelope() Envelope
}

// Envelope holds the fields common to all commands.
type Envelope struct {
	Version *int   `json:"v,omitzero"`
	Type    string `json:"type"`
	// ID is a JSON string or number that the reply echoes. A command with a recently executed ID is refused.
	ID json.RawMessage `json:"id,omitzero"`
	// Game and Ply are preconditions: the command is refused unless they match the current game.
	Game *string `json:"game,omitzero"`
	Ply  *int    `json:"ply,omitzero"`
}

// Topic implements Message.
func (Envelope) Topic() string { return TopicCommand }

// GetEnvelope implements Command.
func (e Envelope) GetEnvelope() Envelope { return e }

// GetID returns ID, or nil if it is absent or JSON null.
func (e Envelope) GetID() json.RawMessage {
	if string(e.ID) == "null" {
		return nil
	}
	return e.ID
}

// NewGameCommand starts a game from FEN, from the pieces on the board, or by default from the standard position.
type NewGameCommand struct {
	Envelope
	FEN       string `json:"fen,omitzero"`
	FromBoard bool   `json:"from_board,omitzero"`
	// Turn is the side to move with FromBoard: "white" or "black".
	Turn string `json:"turn,omitzero"`
}

// SetPositionCommand confirms the game's position, or continues the game from a different one.
type SetPositionCommand struct {
	Envelope
	FEN string `json:"fen"`
}

// UndoCommand takes back Plies plies, 1 by default.
type UndoCommand struct {
	Envelope
	Plies int `json:"plies,omitzero"`
}

// ForceMoveCommand appends Move, in UCI or SAN notation, to the game.
type ForceMoveCommand struct {
	Envelope
	Move string `json:"move"`
}

// ReplaceMoveCommand replaces the move at ply At, by default the last, and preserves the later moves.
type ReplaceMoveCommand struct {
	Envelope
	Move string `json:"move"`
	At   *int   `json:"at,omitzero"`
}

// ReplaceMovesCommand replaces a span of plies and preserves the other moves, or supplies moves before the first.
type ReplaceMovesCommand struct {
	Envelope
	// Moves is PGN, or moves in SAN or UCI notation with optional numbers.
	Moves string `json:"moves"`
	// From is the first ply to replace, by default the one that the first move's number gives.
	From *int `json:"from,omitzero"`
	// To is the last ply to replace. By default as many plies are replaced as Moves has.
	To *int `json:"to,omitzero"`
	// Prepend means that Moves lead up to the game's start position: they are a missed opening, or fill a gap.
	Prepend bool `json:"prepend,omitzero"`
}

// KeepVariationCommand makes the variation on the board the main line.
type KeepVariationCommand struct{ Envelope }

// SetPlayersCommand sets the non-nil tags of the current game, or with Next those of the next game.
type SetPlayersCommand struct {
	Envelope
	White *string `json:"white,omitzero"`
	Black *string `json:"black,omitzero"`
	Event *string `json:"event,omitzero"`
	Round *string `json:"round,omitzero"`
	Next  bool    `json:"next,omitzero"`
}

// SetResultCommand ends the game with Result, or reopens it if Result is "*".
type SetResultCommand struct {
	Envelope
	Result string `json:"result"`
}

// PauseCommand stops tracking until ResumeCommand.
type PauseCommand struct{ Envelope }

// ResumeCommand ends a pause.
type ResumeCommand struct{ Envelope }

// RecalibrateCommand locates the board again, ignoring the cache and any corners set by command.
type RecalibrateCommand struct{ Envelope }

// SetCornersCommand overrides the board's location in the frame.
type SetCornersCommand struct {
	Envelope
	// Corners holds x and y, in pixels, of the outer corners of a1, h1, h8 and a8. Nil removes the override.
	Corners []json.Number `json:"corners,omitzero"`
}

// TurnBoardCommand moves a1 by Quarters quarter turns, from -3 to 3. If the field is absent it is 1.
type TurnBoardCommand struct {
	Envelope
	Quarters int `json:"quarters"`
}

// MoveDoneCommand signals that a player or the arm has completed a move.
type MoveDoneCommand struct{ Envelope }

// Goal is the target of PlanCommand and ExpectCommand. At most one of Move, FEN and Start is set.
type Goal struct {
	// Move is in UCI or SAN notation.
	Move string `json:"move,omitzero"`
	// FEN needs only its first field.
	FEN string `json:"fen,omitzero"`
	// Start selects the standard start position.
	Start bool `json:"start,omitzero"`
	// Centre requires every piece to stand at the centre of its square.
	Centre bool `json:"centre,omitzero"`
}

// PlanCommand requests the pick and place steps that reach a goal.
type PlanCommand struct {
	Envelope
	Goal
	// Slide requests a SlidePlan instead of a Plan.
	Slide bool `json:"slide,omitzero"`
}

// ExpectCommand requests a deferred reply that says whether the board reached a goal.
type ExpectCommand struct {
	Envelope
	Goal
	// TimeoutMS is 60,000 by default.
	TimeoutMS int `json:"timeout_ms,omitzero"`
	// Acknowledge requests an additional, immediate reply with Reply.Accepted.
	Acknowledge bool `json:"acknowledge,omitzero"`
}

// CalibrateArmCommand calibrates the arm from Points, removes the calibration with Forget, or with neither requests
// suggested points.
type CalibrateArmCommand struct {
	Envelope
	Points []CalibrationPoint `json:"points,omitzero"`
	// Up names the arm's axis that points away from the board, such as "-z".
	Up     string `json:"up,omitzero"`
	Forget bool   `json:"forget,omitzero"`
}

// SetGraveyardCommand sets the contents of graveyard slots.
type SetGraveyardCommand struct {
	Envelope
	// Slots maps a slot's index to its piece. game.Empty empties the slot.
	Slots map[int]game.Piece `json:"slots,omitzero"`
	// Reset first restores the configured spare pieces and empties the other slots.
	Reset bool `json:"reset,omitzero"`
}

// DelaySpectatorsCommand delays the daemon's spectator pages by at least Seconds for the next 12 hours. The daemon
// executes it, not the pipeline.
type DelaySpectatorsCommand struct {
	Envelope
	// Seconds is required, from 0 to 3600. The longest unexpired request applies, and 0 cancels all requests.
	Seconds *int `json:"seconds,omitzero"`
}

// CalibrationPoint pairs a point of the board, given by exactly one of Corner, Square and Board, with the arm's
// coordinates when it touched that point.
type CalibrationPoint struct {
	// Corner is an outer corner of the playing area: a1, h1, h8 or a8.
	Corner string `json:"corner,omitempty"`
	// Square selects the centre of that square.
	Square string `json:"square,omitempty"`
	// Board is in millimetres from a1's outer corner.
	Board *Coordinates `json:"board,omitempty"`
	Arm   *Coordinates `json:"arm,omitempty"`
}

// String describes the point of the board as a noun phrase, for prompts and error messages.
func (p CalibrationPoint) String() string {
	switch {
	case p.Corner != "":
		return "the outer corner of " + p.Corner
	case p.Board != nil && p.Board.X != nil && p.Board.Y != nil:
		return fmt.Sprintf("the point %g mm towards h1 and %g mm towards a8", *p.Board.X, *p.Board.Y)
	}
	return "the centre of " + p.Square
}

// Coordinates is a point in millimetres. The fields are pointers so that an absent value differs from zero.
type Coordinates struct {
	X *float64 `json:"x"`
	Y *float64 `json:"y"`
	Z *float64 `json:"z,omitempty"`
}
