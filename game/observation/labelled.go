package observation

import (
	"slices"

	"boardwatch/game"
)

// LabelledObservation is an observation whose placement is known. It is used to adapt to a chess set.
type LabelledObservation struct {
	Observation *Observation
	Placement   game.Placement
	// Squares are the squares whose labels are reliable enough to learn from.
	Squares []game.Square
}

// Label returns the observation of c labelled with placement. Its Squares are those that are in the frame, are away
// from occluders, and favour the occupancy of placement.
func (c *EmissionCosts) Label(placement game.Placement) *LabelledObservation {
	labelled := &LabelledObservation{Observation: c.Observation, Placement: placement}
	for square := range game.Square(game.SquareCount) {
		observed := &c.Observation[square]
		if !observed.NearOccluder && !observed.OutOfFrame && c.OccupancyCostMargin(square, placement[square]) < 0 {
			labelled.Squares = append(labelled.Squares, square)
		}
	}
	return labelled
}

// LabelStartPosition labels o with the standard start position. If some squares contradict that position or hold
// swapped pieces, it returns nil and those squares.
func LabelStartPosition(o *Observation) (labelled *LabelledObservation, mismatched []game.Square) {
	placement := game.StartPosition().Placement()
	costs := ComputeEmissionCosts(o)
	mismatched = slices.Concat(costs.FindMismatchedSquares(placement, MismatchMargin), o.FindSwappedPieces(placement))
	if len(mismatched) > 0 {
		return nil, mismatched
	}
	return costs.Label(placement), nil
}

// FindSwappedPieces returns the squares of placement whose piece appears to be swapped with another of the same
// side. It omits a one-way confusion, such as every bishop classified as a pawn, which adaptation should learn.
func (o *Observation) FindSwappedPieces(placement game.Placement) []game.Square {
	var squares []game.Square
	for first := range game.Square(game.SquareCount) {
		for second := range game.Square(game.SquareCount) {
			if o.arePiecesSwapped(&placement, first, second) {
				squares = append(squares, first)
				break
			}
		}
	}
	return squares
}

func (o *Observation) arePiecesSwapped(placement *game.Placement, first, second game.Square) bool {
	const (
		minJointOdds = 10
		// Players often swap the king and the queen, which are also the hardest pair to distinguish.
		minKingQueenJointOdds = 4.5
	)
	firstPiece, secondPiece := placement[first], placement[second]
	if firstPiece == secondPiece || firstPiece.Side() != secondPiece.Side() || o[first].Occluded || o[second].Occluded {
		return false
	}
	firstOdds := o[first].Odds(secondPiece, firstPiece)
	secondOdds := o[second].Odds(firstPiece, secondPiece)
	jointOdds := firstOdds * secondOdds
	isKingAndQueen := min(firstPiece.Type(), secondPiece.Type()) == game.Queen
	return (min(firstOdds, secondOdds) > 1 && jointOdds > minJointOdds) ||
		(isKingAndQueen && jointOdds > minKingQueenJointOdds)
}
