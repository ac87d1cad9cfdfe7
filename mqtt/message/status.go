package message

// Availability says whether a board's daemon is connected to the broker. Its payload is plain text.
type Availability string

// The values of Availability. Offline is also the daemon's will.
const (
	Online  Availability = "online"
	Offline Availability = "offline"
)

// Topic implements Message.
func (Availability) Topic() string { return TopicAvailability }

// Status reports a board's state and its current problems.
type Status struct {
	Version        int               `json:"v"`
	State          State             `json:"state"`
	Game           string            `json:"game,omitempty"`
	Provider       string            `json:"provider"`
	ProviderReason string            `json:"provider_reason"`
	Calibration    CalibrationOrigin `json:"calibration,omitempty"`
	Arm            ArmState          `json:"arm,omitempty"`
	// OccupancyOnly means that the set's pieces all look alike, so their types follow from the moves alone.
	OccupancyOnly bool      `json:"occupancy_only,omitempty"`
	Problems      []Problem `json:"problems"`
}

// Topic implements Message.
func (Status) Topic() string { return TopicStatus }

// NewStartingStatus returns the status of a board whose models are still loading.
func NewStartingStatus() Status {
	return Status{Version: Version, State: StateStarting, ProviderReason: "the model is loading", Problems: []Problem{}}
}

// State is what a board is doing.
type State string

// The states of a board.
const (
	StateStarting  State = "starting"
	StateNoCamera  State = "no_camera"
	StateNoBoard   State = "no_board"
	StateWaiting   State = "waiting"
	StatePlaying   State = "playing"
	StateOutOfSync State = "out_of_sync"
	StatePaused    State = "paused"
	StateFinished  State = "finished"
)

// CalibrationOrigin is the source of the board's location in the frame. It is empty until the board has been located.
type CalibrationOrigin string

// The values of CalibrationOrigin.
const (
	CalibrationGiven  CalibrationOrigin = "given"
	CalibrationCached CalibrationOrigin = "cached"
	CalibrationFound  CalibrationOrigin = "found"
)

// Problem is a fault that lasts until its cause is removed.
type Problem struct {
	// Code is one of the Problem constants. Codes are stable: programs outside the project match on them.
	Code string `json:"code"`
	// Message gives the cause and the next step.
	Message string `json:"message"`
}

// Codes of problems that explain the State of the same name.
const (
	ProblemNoCamera  = string(StateNoCamera)
	ProblemNoBoard   = string(StateNoBoard)
	ProblemWaiting   = string(StateWaiting)
	ProblemOutOfSync = string(StateOutOfSync)
)

// Codes of a board's other problems.
const (
	ProblemSourceEnded     = "source_ended"
	ProblemFrozen          = "frozen"
	ProblemPiecesExchanged = "pieces_exchanged"
	ProblemSidesUnknown    = "sides_unknown"
	ProblemNotSaved        = "not_saved"
	ProblemNotResumed      = "not_resumed"
	ProblemArmInvalid      = "arm_invalid"
	ProblemGPIO            = "gpio"
)

// Codes of problems that limit the tracking of a game without stopping it.
const (
	ProblemSquaresUnreadable = "squares_unreadable"
	ProblemSquaresMisread    = "squares_misread"
	ProblemWrongPiece        = "wrong_piece"
	ProblemMayBeMirrored     = "may_be_mirrored"
)

// Codes of problems with the connection to the broker.
const (
	// ProblemBrokerConnecting means that the first connection attempt has not ended yet.
	ProblemBrokerConnecting  = "broker_connecting"
	ProblemBrokerUnreachable = "broker_unreachable"
	ProblemBrokerRefused     = "broker_refused"
	ProblemBrokerTLS         = "broker_tls"
	ProblemBrokerLost        = "broker_lost"
	ProblemBrokerIDTaken     = "broker_id_taken"
	// ProblemBrokerTooLarge means that a message exceeded the broker's size limit and was skipped.
	ProblemBrokerTooLarge = "broker_too_large"
)

// Codes of problems that a board's loop cannot report itself. They appear in /healthz and /metrics, not on MQTT.
const (
	ProblemLoopStuck   = "loop_stuck"
	ProblemFramesStale = "frames_stale"
)

// Codes of a broadcast's problems. A broadcast also reports ProblemNotSaved and the broker's codes.
const (
	ProblemPairings          = "pairings"
	ProblemPairingsWarning   = "pairings_warning"
	ProblemTableWithoutBoard = "table_without_board"
	ProblemTooManyBoards     = "too_many_boards"
	ProblemLeftOut           = "left_out"
	ProblemBadPGN            = "bad_pgn"
	ProblemUnpaired          = "unpaired"
	ProblemNoResult          = "no_result"
	ProblemDelayNotApplied   = "delay_not_applied"
	ProblemLichess           = "lichess"
	ProblemLichessRejected   = "lichess_rejected"
	ProblemLichessFull       = "lichess_full"
	ProblemLichessNames      = "lichess_names"
)
