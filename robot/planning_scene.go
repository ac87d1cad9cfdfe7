package robot

import (
	"boardwatch/game"
	"boardwatch/mqtt/message"
	"boardwatch/robot/scene"
)

// planningScene is the pieces on the board and in the graveyard, with the transforms that locate them for the arm.
type planningScene struct {
	config    Config
	board     *scene.PhysicalBoard
	graveyard graveyard
	// transform is the board's, or nil without a valid calibration.
	transform *transform
	// graveyardTransform is handEyeCalibration.GraveyardTransform. It is used only if transform is not nil.
	graveyardTransform transform
}

// listPieces returns the pieces on the board, starting from a1.
func (s planningScene) listPieces() []message.PiecePose {
	pieces := []message.PiecePose{}
	for square := range game.Square(squareCount) {
		if piece := s.board.Placement[square]; piece != game.Empty {
			pieces = append(pieces, message.PiecePose{
				Location: s.buildLocation(atSquare(square), piece, s.board.Bases[square], 0),
				Height:   roundMM(s.config.getHeightMM(piece)),
			})
		}
	}
	return pieces
}

// listSlots returns every slot, occupied or not.
func (s planningScene) listSlots() []message.Location {
	slots := []message.Location{}
	for slot, point := range s.getSlotPoints() {
		slots = append(slots, s.buildLocation(atSlot(slot), s.graveyard[slot], point, 0))
	}
	return slots
}

// getSlotPoints returns the slots' coordinates relative to the board where it is now, in squares.
func (s planningScene) getSlotPoints() []game.BoardPoint {
	points := s.config.getSlots()
	if s.transform != nil {
		for i, point := range points {
			points[i] = s.transform.projectToBoard(s.graveyardTransform.apply(point, 0))
		}
	}
	return points
}

// buildLocation converts point, in squares, to millimetres in both frames. heightMM is above the square or slot.
func (s planningScene) buildLocation(
	site message.SquareOrSlot, piece game.Piece, point game.BoardPoint, heightMM float64,
) message.Location {
	if site.Slot != nil {
		heightMM += s.config.GraveyardZMM
	}
	location := message.Location{
		SquareOrSlot: site,
		Piece:        piece,
		X:            roundMM(point[0] * s.config.GetSquareMM()),
		Y:            roundMM(point[1] * s.config.GetSquareMM()),
		Z:            roundMM(heightMM),
	}
	if s.transform != nil {
		arm := s.transform.apply(point, heightMM)
		location.Arm = &message.ArmPoint{X: roundMM(arm.X), Y: roundMM(arm.Y), Z: roundMM(arm.Z)}
	}
	return location
}

func atSquare(square game.Square) message.SquareOrSlot { return message.SquareOrSlot{Square: &square} }

func atSlot(slot int) message.SquareOrSlot { return message.SquareOrSlot{Slot: &slot} }
