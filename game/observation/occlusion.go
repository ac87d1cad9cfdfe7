package observation

import (
	"math"
	"slices"

	"boardwatch/game"
)

// occludingHeights is, for each piece type, the height in squares up to which it is wide enough to hide another piece.
var occludingHeights = [...]float64{
	game.Pawn:   0.75,
	game.Knight: 1,
	game.Bishop: 1,
	game.Rook:   0.9,
	game.Queen:  1.25,
	game.King:   1.35,
}

const (
	// recognitionHeight is the height, in squares, of the lowest part of a piece. The model recognises a piece by
	// that part, so the piece is hidden when that part is.
	recognitionHeight = 0.5
	// A piece hides a square fully up to fullOcclusionOffset squares from the line of sight, and not at all from
	// noOcclusionOffset.
	fullOcclusionOffset = 0.3
	noOcclusionOffset   = 0.65
)

// OccludedSquares returns the squares that a hand or an arm hides.
func (o *Observation) OccludedSquares() []game.Square {
	var squares []game.Square
	for square := range game.Square(game.SquareCount) {
		if o[square].Occluded {
			squares = append(squares, square)
		}
	}
	return squares
}

// HasNearbyOccluder reports whether any square has NearOccluder set.
func (o *Observation) HasNearbyOccluder() bool {
	return slices.ContainsFunc(o[:], func(square SquareObservation) bool { return square.NearOccluder })
}

// ClearFalseOcclusion clears all occlusion in o if other, the output of another model for the same frame, has no
// occluded square. NearOccluder then remains set only where both models set it.
func (o *Observation) ClearFalseOcclusion(other *Observation) {
	if len(other.OccludedSquares()) > 0 {
		return
	}
	for square := range o {
		o[square].Occluded = false
		o[square].NearOccluder = o[square].NearOccluder && other[square].NearOccluder
	}
}

// ComputePieceOcclusion sets the PieceOcclusionRatio of each square from the pieces in front of it. parallaxAt
// returns the apparent offset, from its base, of the top of an object that is one square tall.
func (o *Observation) ComputePieceOcclusion(parallaxAt func(base game.BoardPoint) game.BoardPoint) {
	for index, piece := range o.MostLikelyPlacement() {
		if square := game.Square(index); piece != game.Empty && !o[square].Occluded {
			o.addPieceOcclusion(square, piece, parallaxAt(o.PieceBase(square)))
		}
	}
}

// addPieceOcclusion raises the PieceOcclusionRatio of the squares behind piece, which stands on square.
func (o *Observation) addPieceOcclusion(square game.Square, piece game.Piece, parallax game.BoardPoint) {
	parallaxLength := math.Hypot(parallax[0], parallax[1])
	projectedHeight := occludingHeights[piece.Type()] * parallaxLength
	if projectedHeight < 1 {
		return
	}
	base := o.PieceBase(square)
	for other := range game.Square(game.SquareCount) {
		x, y := other.Centre()[0]-base[0], other.Centre()[1]-base[1]
		along := (x*parallax[0] + y*parallax[1]) / parallaxLength
		across := math.Abs(x*parallax[1]-y*parallax[0]) / parallaxLength
		if along > 0 && other != square {
			heightRatio := clampToUnit((projectedHeight - along) / (recognitionHeight * parallaxLength))
			widthRatio := clampToUnit((noOcclusionOffset - across) / (noOcclusionOffset - fullOcclusionOffset))
			o[other].PieceOcclusionRatio = max(o[other].PieceOcclusionRatio, heightRatio*widthRatio)
		}
	}
}

func clampToUnit(value float64) float64 { return max(0, min(1, value)) }
