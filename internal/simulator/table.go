package simulator

import (
	"math"
	"slices"

	"boardwatch/game"
	"boardwatch/mqtt/message"
	"boardwatch/robot"
)

// boardCorners are the outer corners of a1, h1, h8 and a8.
var boardCorners = [...]game.BoardPoint{
	{0, 0}, {game.BoardSize, 0}, {game.BoardSize, game.BoardSize}, {0, game.BoardSize},
}

// standingPiece is a piece on the board or beside it.
type standingPiece struct {
	piece game.Piece
	base  game.BoardPoint
}

// table holds the standing pieces. Lengths are in squares.
type table struct {
	config robot.Config
	pieces []standingPiece
}

func isOnBoard(point game.BoardPoint) bool {
	return min(point[0], point[1]) >= 0 && max(point[0], point[1]) < game.BoardSize
}

func (t *table) getBaseRadius(piece game.Piece) float64 {
	return t.config.GetBaseMM(piece) / t.config.GetSquareMM() / 2
}

// getOccupants returns the piece on each square. Of two on one square, it selects the nearer to the centre.
func (t *table) getOccupants() (occupants [game.SquareCount]standingPiece) {
	for _, standing := range t.pieces {
		if !isOnBoard(standing.base) {
			continue
		}
		square := standing.base.NearestSquare()
		other := occupants[square]
		if other.piece == game.Empty || standing.base.Distance(square.Centre()) < other.base.Distance(square.Centre()) {
			occupants[square] = standing
		}
	}
	return occupants
}

func (t *table) getPlacement() (placement game.Placement) {
	for square, occupant := range t.getOccupants() {
		placement[square] = occupant.piece
	}
	return placement
}

func (t *table) formatOffBoardPieces() string {
	var letters []byte
	for _, standing := range t.pieces {
		if !isOnBoard(standing.base) {
			letters = append(letters, standing.piece.String()...)
		}
	}
	slices.Sort(letters)
	return string(letters)
}

func (t *table) addPiece(piece game.Piece, base game.BoardPoint) {
	if piece != game.Empty {
		t.pieces = append(t.pieces, standingPiece{piece: piece, base: base})
	}
}

// setSquare replaces whatever stands on square with piece, which may be game.Empty, at its centre.
func (t *table) setSquare(square game.Square, piece game.Piece) {
	t.pieces = slices.DeleteFunc(t.pieces, func(standing standingPiece) bool {
		return isOnBoard(standing.base) && standing.base.NearestSquare() == square
	})
	t.addPiece(piece, square.Centre())
}

func (t *table) setPlacement(placement game.Placement) {
	for square := range game.Square(game.SquareCount) {
		t.setSquare(square, placement[square])
	}
}

// setGraveyard replaces the pieces beside the board with those in slots.
func (t *table) setGraveyard(slots []message.Location) {
	t.pieces = slices.DeleteFunc(t.pieces, func(standing standingPiece) bool { return !isOnBoard(standing.base) })
	squareMM := t.config.GetSquareMM()
	for _, slot := range slots {
		t.addPiece(slot.Piece, game.BoardPoint{slot.X / squareMM, slot.Y / squareMM})
	}
}

// findPieceAt returns the index of the piece whose base contains point, or -1.
func (t *table) findPieceAt(point game.BoardPoint) int {
	return slices.IndexFunc(t.pieces, func(standing standingPiece) bool {
		return standing.base.Distance(point) <= t.getBaseRadius(standing.piece)
	})
}

func (t *table) removePiece(index int) standingPiece {
	removed := t.pieces[index]
	t.pieces = slices.Delete(t.pieces, index, index+1)
	return removed
}

// touchesAnyPiece reports whether the base of piece overlaps another anywhere on the segment from start to end.
func (t *table) touchesAnyPiece(piece game.Piece, start, end game.BoardPoint) bool {
	return slices.ContainsFunc(t.pieces, func(other standingPiece) bool {
		return measureDistanceToSegment(other.base, start, end) < t.getBaseRadius(piece)+t.getBaseRadius(other.piece)
	})
}

// dropPiece stands piece on the free square that is nearest to point and contains none of excluded. If there is no
// such square, the piece leaves the table.
func (t *table) dropPiece(piece game.Piece, point game.BoardPoint, excluded ...game.BoardPoint) {
	placement := t.getPlacement()
	var nearest *game.BoardPoint
	for square := range game.Square(game.SquareCount) {
		centre := square.Centre()
		isInSquare := func(other game.BoardPoint) bool { return isOnBoard(other) && other.NearestSquare() == square }
		if placement[square] != game.Empty || slices.ContainsFunc(excluded, isInSquare) {
			continue
		}
		isNearer := nearest == nil || centre.Distance(point) < nearest.Distance(point)
		if isNearer && !t.touchesAnyPiece(piece, centre, centre) {
			nearest = &centre
		}
	}
	if nearest != nil {
		t.addPiece(piece, *nearest)
	}
}

func interpolate(start, end game.BoardPoint, fraction float64) game.BoardPoint {
	return game.BoardPoint{start[0] + fraction*(end[0]-start[0]), start[1] + fraction*(end[1]-start[1])}
}

func measureDistanceToSegment(point, start, end game.BoardPoint) float64 {
	squaredLength := math.Pow(start.Distance(end), 2)
	if squaredLength == 0 {
		return point.Distance(start)
	}
	fraction := ((point[0]-start[0])*(end[0]-start[0]) + (point[1]-start[1])*(end[1]-start[1])) / squaredLength
	return point.Distance(interpolate(start, end, min(max(fraction, 0), 1)))
}
