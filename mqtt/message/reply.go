package message

import (
	"encoding/json"

	"boardwatch/game"
)

// Reply is the response to a command.
type Reply struct {
	Version int  `json:"v"`
	OK      bool `json:"ok"`
	// ID echoes the command's id.
	ID json.RawMessage `json:"id,omitempty"`
	// Error is one of the Error constants if OK is false, and Message then gives the cause.
	Error   string `json:"error,omitempty"`
	Message string `json:"message,omitempty"`
	// Game, Ply and FEN describe the game after the command.
	Game string   `json:"game,omitempty"`
	Ply  *int     `json:"ply,omitempty"`
	FEN  string   `json:"fen,omitempty"`
	Arm  ArmState `json:"arm,omitempty"`
	// Accepted marks the acknowledgement of an ExpectCommand. A second reply, with the same ID, has the result.
	Accepted bool `json:"accepted,omitempty"`
	*Plan
	*SlidePlan
	*ExpectResult
	*Calibration
	// Simulation is the result of SimulateCommand.
	Simulation *Simulation `json:"simulation,omitempty"`
	// Deferred means that the command was accepted and this value must not be published: the reply comes later.
	Deferred bool `json:"-"`
}

// Topic implements Message.
func (Reply) Topic() string { return TopicReply }

// The codes of Reply.Error for any command. Codes are stable: programs outside the project match on them.
const (
	ErrorMalformed   = "malformed"
	ErrorTooLarge    = "too_large"
	ErrorRetained    = "retained"
	ErrorTooFast     = "too_fast"
	ErrorRepeated    = "repeated"
	ErrorUnknownType = "unknown_type"
	ErrorStale       = "stale"
	ErrorNoGame      = "no_game"
	ErrorFinished    = "finished"
	ErrorInvalid     = "invalid"
	ErrorNotSaved    = "not_saved"
)

// The codes of Reply.Error for the robot's commands. A failed expect has its ExpectResult.Result as the code.
const (
	ErrorNotClear      = "not_clear"
	ErrorOutOfSync     = "out_of_sync"
	ErrorUnclear       = "unclear"
	ErrorMissingPieces = "missing_pieces"
	ErrorGraveyardFull = "graveyard_full"
	ErrorOutOfReach    = "out_of_reach"
	ErrorNoPath        = "no_path"
	ErrorTooFewPoints  = "too_few_points"
	ErrorPointsInLine  = "points_in_line"
	ErrorBadFit        = "bad_fit"
)

// CommandError is the reason that a command was refused.
type CommandError struct {
	// Code is one of the Error constants.
	Code    string
	Message string
}

// Error implements error.
func (e CommandError) Error() string { return e.Message }

// Plan is the result of PlanCommand.
type Plan struct {
	// LiftMM is how far above its grip height a piece must be carried.
	LiftMM float64 `json:"lift_mm"`
	// Steps alternate between ActionPick and ActionPlace.
	Steps []Step `json:"steps"`
}

// Step closes or opens the gripper at a location, whose Z is the grip height.
type Step struct {
	Action string `json:"action"`
	Location
}

// The values of Step.Action.
const (
	ActionPick  = "pick"
	ActionPlace = "place"
)

// ExpectResult is the result of ExpectCommand.
type ExpectResult struct {
	Result      string       `json:"result"`
	Differences []Difference `json:"differences"`
}

// The values of ExpectResult.Result.
const (
	ResultMatched    = "matched"
	ResultMismatched = "mismatched"
	ResultTimedOut   = "timed_out"
	ResultCancelled  = "cancelled"
)

// Difference describes a square that is not as expected.
type Difference struct {
	Square   game.Square `json:"square"`
	Expected game.Piece  `json:"expected"`
	Found    game.Piece  `json:"found"`
	Cause    string      `json:"cause"`
}

// The values of Difference.Cause.
const (
	CauseMissing       = "missing"
	CauseUnmoved       = "unmoved"
	CauseUnexpected    = "unexpected"
	CauseWrongPiece    = "wrong_piece"
	CauseToppled       = "toppled"
	CauseOffCentre     = "off_centre"
	CauseForeignObject = "foreign_object"
	CauseUnverified    = "unverified"
)

// Calibration is the result of CalibrateArmCommand: SuggestedPoints if the command had no points, and otherwise Fit.
type Calibration struct {
	SuggestedPoints []CalibrationPoint `json:"touch,omitempty"`
	*Fit
}

// Fit says how well the calibration points fit a flat, square board. All lengths are in millimetres.
type Fit struct {
	// Residual is the root mean square of Residuals, which has one value for each point.
	Residual  float64   `json:"residual_mm"`
	Residuals []float64 `json:"residuals_mm"`
	// Square is the side of a square, as measured by the arm.
	Square float64 `json:"square_mm"`
}
