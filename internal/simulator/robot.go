package simulator

import (
	"errors"
	"fmt"
	"math"

	"boardwatch/game"
	"boardwatch/mqtt/message"
)

const (
	// originXMM and originYMM locate a1's outer corner in the frame of the arm and the gantry. That frame is parallel to
	// the board's, with z = 0 on the surface. The offset makes a controller that confuses the two frames fail visibly.
	originXMM = 250
	originYMM = 100
	// maxCoordinateMM limits the magnitude of a coordinate.
	maxCoordinateMM = 100_000
	// halfway is the fraction of its route at which a piece is dropped.
	halfway = 0.5
)

// arm is the state of the virtual arm.
type arm struct {
	// gripper is the point below the gripper, or nil while the arm is parked.
	gripper *game.BoardPoint
	held    game.Piece
	// pickPoint is where held was picked, and willDrop means that it will not reach the point where it is placed.
	pickPoint game.BoardPoint
	willDrop  bool
}

func (b *Board) convertToBoardPoint(point *message.Coordinates) (game.BoardPoint, error) {
	if point == nil || point.X == nil || point.Y == nil || max(math.Abs(*point.X), math.Abs(*point.Y)) > maxCoordinateMM {
		return game.BoardPoint{}, fmt.Errorf("a point needs x and y in the arm's frame, within ±%d mm", maxCoordinateMM)
	}
	squareMM := b.options.Robot.GetSquareMM()
	return game.BoardPoint{(*point.X - originXMM) / squareMM, (*point.Y - originYMM) / squareMM}, nil
}

// pickPiece closes the gripper at point. Like a real gripper, it succeeds even if it grips nothing.
func (b *Board) pickPiece(point *message.Coordinates) error {
	target, err := b.convertToBoardPoint(point)
	if err != nil {
		return err
	}
	if b.arm.held != game.Empty {
		return fmt.Errorf("the gripper already holds the piece %v; place it first", b.arm.held)
	}
	b.arm = arm{gripper: &target, pickPoint: target}
	index := b.table.findPieceAt(target)
	if index < 0 {
		return nil
	}
	if fault := b.drawFault(); fault != message.FaultMiss {
		b.arm.held = b.table.removePiece(index).piece
		b.arm.willDrop = fault == message.FaultDrop
		b.mirrorsGraveyard = false
	}
	return nil
}

// placePiece opens the gripper at point, or if that is nil, where the gripper is.
func (b *Board) placePiece(point *message.Coordinates) error {
	switch {
	case point == nil && b.arm.gripper != nil:
		b.releasePiece(*b.arm.gripper)
	case point == nil && b.arm.held == game.Empty:
	default:
		target, err := b.convertToBoardPoint(point)
		if err != nil {
			return err
		}
		b.releasePiece(target)
	}
	return nil
}

// releasePiece opens the gripper at target. A piece that lands on another is deflected to a free square.
func (b *Board) releasePiece(target game.BoardPoint) {
	carried := b.arm
	b.arm = arm{gripper: &target}
	switch {
	case carried.held == game.Empty:
	case carried.willDrop:
		b.table.dropPiece(carried.held, interpolate(carried.pickPoint, target, halfway), carried.pickPoint, target)
	case b.table.touchesAnyPiece(carried.held, target, target):
		b.collisionCount++
		b.table.dropPiece(carried.held, target)
	default:
		b.table.addPiece(carried.held, target)
	}
}

// slidePiece drags the piece at the start of path along it. The magnet is below the board and never in view. A piece
// that would touch another stays at the last waypoint before the contact.
func (b *Board) slidePiece(path []message.Coordinates) error {
	const minWaypointCount = 2
	if len(path) < minWaypointCount {
		return errors.New("path needs at least two points")
	}
	waypoints := make([]game.BoardPoint, len(path))
	for i := range path {
		var err error
		if waypoints[i], err = b.convertToBoardPoint(&path[i]); err != nil {
			return fmt.Errorf("point %d of path: %w", i+1, err)
		}
	}
	start := waypoints[0]
	index := b.table.findPieceAt(start)
	if index < 0 {
		return nil
	}
	fault := b.drawFault()
	if fault == message.FaultMiss {
		return nil
	}
	b.mirrorsGraveyard = false
	sliding := b.table.removePiece(index)
	if fault == message.FaultDrop {
		end := waypoints[len(waypoints)-1]
		b.table.dropPiece(sliding.piece, interpolate(start, end, halfway), start, end)
		return nil
	}
	for _, waypoint := range waypoints {
		if b.table.touchesAnyPiece(sliding.piece, sliding.base, waypoint) {
			b.collisionCount++
			break
		}
		sliding.base = waypoint
	}
	b.table.addPiece(sliding.piece, sliding.base)
	return nil
}
