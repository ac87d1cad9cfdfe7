package message

import "boardwatch/game"

// CommandSimulate is the Envelope.Type of SimulateCommand.
const CommandSimulate = "simulate"

// SimulateCommand acts on the pieces of a virtual board. A board with a camera refuses it.
type SimulateCommand struct {
	Envelope
	// Action is ActionPick, ActionPlace or one of the Simulate constants. Each reads only the fields that it names.
	Action string `json:"action"`
	// Point and Path are in the virtual arm's frame.
	Point *Coordinates  `json:"point,omitzero"`
	Path  []Coordinates `json:"path,omitzero"`
	// Move is in UCI or SAN notation.
	Move   string       `json:"move,omitzero"`
	Square *game.Square `json:"square,omitzero"`
	Piece  game.Piece   `json:"piece,omitzero"`
	FEN    string       `json:"fen,omitzero"`
	Fault  string       `json:"fault,omitzero"`
}

// The values of SimulateCommand.Action, besides ActionPick and ActionPlace, which move the gripper to Point.
const (
	// SimulateSlide drags the piece at the first point of Path through the others, with a magnet.
	SimulateSlide = "slide"
	// SimulatePark moves the arm out of view, with any piece that it holds.
	SimulatePark = "park"
	// SimulateMove makes a person play Move. An illegal move in UCI notation relocates just that piece.
	SimulateMove = "move"
	// SimulatePut makes a person put Piece on Square, or with no Piece empty it.
	SimulatePut = "put"
	// SimulateSetUp makes a person set up FEN, by default the start position.
	SimulateSetUp = "set_up"
	// SimulateInject queues Fault for the next pick or slide that has none.
	SimulateInject = "inject"
	// SimulateGetState changes nothing.
	SimulateGetState = "get_state"
)

// The values of SimulateCommand.Fault.
const (
	// FaultMiss leaves the piece where it is.
	FaultMiss = "miss"
	// FaultDrop leaves the piece upright on a free square near the middle of its route.
	FaultDrop = "drop"
)

// Simulation is the true state of a virtual board.
type Simulation struct {
	Placement game.Placement `json:"placement"`
	// OffBoard holds the FEN letters of the pieces that stand beside the board.
	OffBoard string `json:"off_board"`
	// Held is the piece in the gripper.
	Held game.Piece `json:"held"`
	// Parked is false from a pick or a place until SimulatePark.
	Parked bool `json:"parked"`
	// CollisionCount is the number of times that a placed or sliding piece has hit another.
	CollisionCount int `json:"collisions"`
	// Faults are the queued faults, next first.
	Faults []string `json:"faults"`
}
