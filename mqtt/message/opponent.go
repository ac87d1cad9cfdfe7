package message

import "boardwatch/game"

// Opponent is the state of a game against an engine or on Lichess.
type Opponent struct {
	Version int           `json:"v"`
	State   OpponentState `json:"state"`
	// Available lists the values that StartOpponentCommand.Opponent accepts.
	Available []string `json:"available"`
	// Name is the opponent's display name, and Colour the player's side: "white" or "black".
	Name   string `json:"name,omitempty"`
	Colour string `json:"colour,omitempty"`
	// Game and Ply describe the board's game, for use as a command's preconditions.
	Game string `json:"game,omitempty"`
	Ply  int    `json:"ply"`
	// Move is the move to make on the board, or with OpponentConfirmMove the player's move to confirm.
	Move *OpponentMove `json:"move,omitempty"`
	// Plan is set only with OpponentMovePending, and only if StartOpponentCommand.Plan requested it.
	Plan *OpponentPlan `json:"plan,omitempty"`
	// Squares are where the board differs from TargetFEN. Both are set only with OpponentCorrection.
	Squares   []game.Square `json:"squares,omitempty"`
	TargetFEN string        `json:"target_fen,omitempty"`
	Result    string        `json:"result,omitempty"`
	// Error is the current failure of the engine, the connection or the plan.
	Error  string      `json:"error,omitempty"`
	Online *OnlineGame `json:"online,omitempty"`
}

// Topic implements Message.
func (Opponent) Topic() string { return TopicOpponent }

// OpponentState says who must act next.
type OpponentState string

// The values of OpponentState.
const (
	OpponentNone        OpponentState = "none"
	OpponentConnecting  OpponentState = "connecting"
	OpponentSettingUp   OpponentState = "setting_up"
	OpponentPlayerTurn  OpponentState = "player_turn"
	OpponentConfirmMove OpponentState = "confirm_move"
	OpponentThinking    OpponentState = "thinking"
	OpponentMovePending OpponentState = "move_pending"
	OpponentCorrection  OpponentState = "correction"
	OpponentFinished    OpponentState = "finished"
)

// OpponentMove is one ply. FEN is the position after it.
type OpponentMove struct {
	Ply int    `json:"ply"`
	UCI string `json:"uci"`
	SAN string `json:"san"`
	FEN string `json:"fen"`
}

// OpponentPlan holds either a Plan or a SlidePlan.
type OpponentPlan struct {
	*Plan
	*SlidePlan
}

// OnlineGame is the server's state of a Lichess game.
type OnlineGame struct {
	ID string `json:"id"`
	// Status is Lichess's status, such as "started" or "outoftime".
	Status string `json:"status"`
	// Clock is nil in a game with no time limit.
	Clock *Clock `json:"clock,omitempty"`
	// DrawOffered and TakebackOffered are the opponent's open offers.
	DrawOffered     bool `json:"draw_offered,omitempty"`
	TakebackOffered bool `json:"takeback_offered,omitempty"`
	OpponentGone    bool `json:"opponent_gone,omitempty"`
}

// StartOpponentCommand starts a game against an engine or on Lichess.
type StartOpponentCommand struct {
	Envelope
	// Opponent is one of Opponent.Available, by default the first engine.
	Opponent string `json:"opponent,omitzero"`
	// Colour is the player's side: "white" (the default against an engine), "black" or "random".
	Colour string `json:"colour,omitzero"`
	// Strength is from 1 to 8, and 3 by default.
	Strength int `json:"strength,omitzero"`
	// FromBoard continues the board's game. If there is none, it reads the position, with Turn to move.
	FromBoard bool   `json:"from_board,omitzero"`
	Turn      string `json:"turn,omitzero"`
	// Plan is PlanSteps or PlanPaths to have each pending move published with its plan.
	Plan string `json:"plan,omitzero"`

	// Mode selects how a Lichess game is found: "ai" (the default), "seek", "challenge", "accept" or "resume".
	Mode string `json:"mode,omitzero"`
	// User is the Lichess user to challenge, or whose challenge to accept.
	User string `json:"user,omitzero"`
	// Minutes and IncrementSeconds are the time control. If both are 0, it is 15+10 on Lichess, and otherwise none.
	Minutes          int  `json:"minutes,omitzero"`
	IncrementSeconds int  `json:"increment_seconds,omitzero"`
	Rated            bool `json:"rated,omitzero"`
}

// The values of StartOpponentCommand.Plan.
const (
	PlanSteps = "steps"
	PlanPaths = "paths"
)

// StopOpponentCommand detaches the opponent. It changes neither the board's game nor a game on Lichess.
type StopOpponentCommand struct{ Envelope }

// OpponentActionCommand performs one of the player's actions other than a move.
type OpponentActionCommand struct {
	Envelope
	Action string `json:"action"`
	// Move is the move that OpponentActionConfirmMove confirms, in UCI notation. It is required with that action.
	Move string `json:"move,omitzero"`
}

// The values of OpponentActionCommand.Action. Only OpponentActionResign applies to an engine.
const (
	OpponentActionResign          = "resign"
	OpponentActionConfirmMove     = "confirm_move"
	OpponentActionDraw            = "draw"
	OpponentActionDeclineDraw     = "decline_draw"
	OpponentActionTakeback        = "takeback"
	OpponentActionDeclineTakeback = "decline_takeback"
	OpponentActionClaimVictory    = "claim_victory"
)
