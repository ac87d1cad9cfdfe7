package game

import "math"

// BoardPoint is a point in the board's plane, in squares from the outer corner of a1. The first coordinate increases
// towards h1, and the second towards a8.
type BoardPoint [2]float64

// Mirrored is added to an orientation to also swap the a-file and the h-file. An orientation is a number of quarter
// turns from 0 to 3, which moves a1 to the corner that was h1 (1), h8 (2) or a8 (3).
const Mirrored = quarterTurnCount

const quarterTurnCount = 4

// Centre returns the centre point of s.
func (s Square) Centre() BoardPoint {
	return BoardPoint{float64(s.File()) + 0.5, float64(s.Rank()) + 0.5}
}

// NearestSquare returns the square that contains p, or the nearest one if p is off the board.
func (p BoardPoint) NearestSquare() Square { return NewSquare(clampToBoard(p[0]), clampToBoard(p[1])) }

// SquaresWithin returns the nearest square, and all squares whose edge is within radius of p along files and ranks.
func (p BoardPoint) SquaresWithin(radius float64) []Square {
	var squares []Square
	for rank := clampToBoard(p[1] - radius); rank <= clampToBoard(p[1]+radius); rank++ {
		for file := clampToBoard(p[0] - radius); file <= clampToBoard(p[0]+radius); file++ {
			squares = append(squares, NewSquare(file, rank))
		}
	}
	return squares
}

// Distance returns the Euclidean distance from p to other, in squares.
func (p BoardPoint) Distance(other BoardPoint) float64 {
	return math.Hypot(p[0]-other[0], p[1]-other[1])
}

// Rotate converts p to the coordinates of a board with the given orientation. See Mirrored.
func (p BoardPoint) Rotate(orientation int) BoardPoint {
	if orientation < Mirrored { // A mirrored orientation is its own inverse.
		orientation = (quarterTurnCount - orientation) % quarterTurnCount
	}
	return p.InverseRotate(orientation)
}

// InverseRotate is the inverse of Rotate.
func (p BoardPoint) InverseRotate(orientation int) BoardPoint {
	if orientation >= Mirrored {
		p[0] = BoardSize - p[0]
	}
	for range orientation % quarterTurnCount {
		p = BoardPoint{BoardSize - p[1], p[0]}
	}
	return p
}

// clampToBoard returns the index of the file or rank that is nearest to coordinate.
func clampToBoard(coordinate float64) int { return int(min(max(coordinate, 0), BoardSize-1)) }
