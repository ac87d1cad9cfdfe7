package workspace

import (
	"math"
	"slices"

	"boardwatch/calibrate"
	"boardwatch/game"
)

// silhouette is the axis of a piece as the view shows it, in squares from the near left corner.
type silhouette struct {
	side game.Side
	base game.BoardPoint
	// axis leads from the base to the top.
	axis game.BoardPoint
}

// silhouettes bound the parts of the view that pieces may hide.
type silhouettes struct {
	onBoard []silhouette
	// parallax is the axis of an object one square tall at the centre of the board.
	parallax calibrate.Point
}

// findSilhouettes returns the silhouettes of the pieces that the model sees in input.
func findSilhouettes(input Input) *silhouettes {
	// The height of a tall king, in squares. The model is too weak on piece types to allow less for a pawn.
	const pieceHeight = 2.0
	// The grid's parallax omits the outward lean under an overhead camera. This is that lean for each
	// square from the centre, under a camera 8 squares high.
	const maxRadialParallax = 1.0 / 8
	grid := input.Board.Grid
	pieces := &silhouettes{parallax: grid.ParallaxPerUnitHeight(calibrate.Point{X: 4, Y: 4})}
	for square, piece := range input.Observation.MostLikelyPlacement() {
		if piece == game.Empty {
			continue
		}
		base := input.Observation.PieceBase(game.Square(square)).InverseRotate(input.Orientation)
		parallax := grid.ParallaxPerUnitHeight(calibrate.Point{X: base[0], Y: base[1]})
		for _, radial := range []float64{0, maxRadialParallax} {
			axis := game.BoardPoint{
				pieceHeight * (parallax.X + radial*(base[0]-4)),
				pieceHeight * (parallax.Y + radial*(base[1]-4)),
			}
			pieces.onBoard = append(pieces.onBoard, silhouette{side: piece.Side(), base: base, axis: axis})
		}
	}
	return pieces
}

// findMoved returns the silhouettes that are in only one of s and previous.
func (s *silhouettes) findMoved(previous *silhouettes) *silhouettes {
	moved := s.findAbsentFrom(previous)
	moved.onBoard = append(moved.onBoard, previous.findAbsentFrom(s).onBoard...)
	return moved
}

// findAbsentFrom returns the silhouettes of s that are not in others.
func (s *silhouettes) findAbsentFrom(others *silhouettes) *silhouettes {
	// The noise in the model's estimate of a base, in squares.
	const maxBaseError = 0.08
	absent := &silhouettes{parallax: s.parallax}
	for _, piece := range s.onBoard {
		isSame := func(other silhouette) bool {
			return other.side == piece.side && other.base.Distance(piece.base) <= maxBaseError
		}
		if !slices.ContainsFunc(others.onBoard, isSame) {
			absent.onBoard = append(absent.onBoard, piece)
		}
	}
	return absent
}

// mayHide reports whether a piece on or beside the board may hide point.
func (s *silhouettes) mayHide(point game.BoardPoint) bool {
	return s.mayBeBehindCapturedPiece(point) || s.contain(point)
}

// contain reports whether a piece on the board may hide point.
func (s *silhouettes) contain(point game.BoardPoint) bool {
	// The radius of a wide base plus sampleDepth, in squares.
	const pieceRadius = 0.58
	for _, piece := range s.onBoard {
		x, y := point[0]-piece.base[0], point[1]-piece.base[1]
		lengthSquared := piece.axis[0]*piece.axis[0] + piece.axis[1]*piece.axis[1]
		along := (x*piece.axis[0] + y*piece.axis[1]) / max(lengthSquared, math.SmallestNonzeroFloat32)
		along = min(max(along, 0), 1)
		x -= along * piece.axis[0]
		y -= along * piece.axis[1]
		if x*x+y*y < pieceRadius*pieceRadius {
			return true
		}
	}
	return false
}

// mayBeBehindCapturedPiece reports whether a piece that stands beside the board, on the camera's side,
// may hide point. The model does not report such pieces.
func (s *silhouettes) mayBeBehindCapturedPiece(point game.BoardPoint) bool {
	// The height of a queen, and the least distance from the playing area to her base, in squares.
	const pieceHeight, minBaseDistance = 1.6, 0.3
	baseX := point[0] - pieceHeight*s.parallax.X
	baseY := point[1] - pieceHeight*s.parallax.Y
	return max(math.Abs(baseX-4), math.Abs(baseY-4)) > 4+minBaseDistance
}
