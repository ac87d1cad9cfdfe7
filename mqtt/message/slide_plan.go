package message

import "boardwatch/game"

// SlidePlan is the result of a PlanCommand with Slide, for a gantry that drags pieces with a magnet.
type SlidePlan struct {
	// Paths must be executed in order.
	Paths []Path `json:"paths"`
}

// Path drags one piece in straight lines from the first waypoint to the last, without touching another piece.
type Path struct {
	// Role is one of the Role constants.
	Role  string     `json:"role"`
	Piece game.Piece `json:"piece"`
	// From is nil with RoleBack, and To is nil with RoleAside.
	From *SquareOrSlot `json:"from,omitempty"`
	To   *SquareOrSlot `json:"to,omitempty"`
	// Waypoints has at least two elements. The first is the centre of the piece's base.
	Waypoints []Waypoint `json:"waypoints"`
}

// The values of Path.Role.
const (
	// RoleMove takes a piece to the square or slot at which it then stays.
	RoleMove = "move"
	// RoleAside takes a blocker out of the way of a later path, and RoleBack returns it.
	RoleAside = "aside"
	RoleBack  = "back"
)

// Waypoint is a point on the board's plane, in millimetres from a1's outer corner.
type Waypoint struct {
	X float64 `json:"x"`
	Y float64 `json:"y"`
	// Arm is the same point in the gantry's frame, or nil without a valid calibration.
	Arm *ArmPoint `json:"arm,omitempty"`
}
