package message

import (
	"math"
	"slices"

	"boardwatch/game"
)

// Pieces gives the location of each piece when the board was last at rest.
type Pieces struct {
	Header
	Ply int `json:"ply"`
	// InSync means that the pieces match the game's position at Ply, and that none is toppled.
	InSync   bool          `json:"in_sync"`
	SquareMM float64       `json:"square_mm"`
	Arm      ArmState      `json:"arm"`
	Pieces   []PiecePose   `json:"pieces"`
	Toppled  []game.Square `json:"toppled"`
	// Graveyard lists every slot, occupied or not.
	Graveyard []Location `json:"graveyard,omitzero"`
	Late      bool       `json:"late"`
}

// Topic implements Message.
func (Pieces) Topic() string { return TopicPieces }

// AsLate implements Numbered.
func (p Pieces) AsLate() Numbered {
	p.Late = true
	return p
}

// StripForJournal returns a copy without the graveyard and the arm's coordinates, which are large and would be stale
// after a restart.
func (p Pieces) StripForJournal() Pieces {
	p.Graveyard = nil
	if p.Arm == ArmValid {
		p.Arm = ArmChecking
	}
	p.Pieces = slices.Clone(p.Pieces)
	for i := range p.Pieces {
		p.Pieces[i].Arm = nil
	}
	return p
}

// ArmState is the state of the arm's calibration. Messages have coordinates in the arm's frame only with ArmValid.
type ArmState string

// The values of ArmState.
const (
	ArmNone     ArmState = "none"
	ArmValid    ArmState = "valid"
	ArmChecking ArmState = "checking"
	ArmInvalid  ArmState = "invalid"
)

// SquareOrSlot identifies a square of the board or a slot of the graveyard. Exactly one field is set.
type SquareOrSlot struct {
	Square *game.Square `json:"square,omitempty"`
	Slot   *int         `json:"slot,omitempty"`
}

// Location is a point at a square or slot. X, Y and Z are millimetres from a1's outer corner, towards h1, towards a8
// and upwards.
type Location struct {
	SquareOrSlot
	Piece game.Piece `json:"piece,omitempty"`
	X     float64    `json:"x"`
	Y     float64    `json:"y"`
	Z     float64    `json:"z"`
	// Arm is the same point in the arm's frame, or nil without a valid calibration.
	Arm *ArmPoint `json:"arm,omitempty"`
}

// PiecePose is the location of a piece's base, and the piece's height in millimetres.
type PiecePose struct {
	Location
	Height float64 `json:"height"`
}

// ArmPoint is a point in the arm's frame, in millimetres.
type ArmPoint struct {
	X float64 `json:"x"`
	Y float64 `json:"y"`
	Z float64 `json:"z"`
}

// Distance returns the Euclidean distance to other, in millimetres.
func (p ArmPoint) Distance(other ArmPoint) float64 {
	return math.Hypot(p.X-other.X, math.Hypot(p.Y-other.Y, p.Z-other.Z))
}
