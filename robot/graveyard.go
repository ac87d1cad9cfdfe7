package robot

import (
	"maps"
	"slices"

	"boardwatch/game"
	"boardwatch/mqtt/message"
)

// graveyard maps each occupied slot's index to its piece. The camera does not see the slots, so their contents are
// inferred from the pieces that leave the board and return to it.
type graveyard map[int]game.Piece

// transfer is the pick and place of one piece. At least one end is a square.
type transfer struct {
	Piece game.Piece           `json:"piece"`
	From  message.SquareOrSlot `json:"from"`
	To    message.SquareOrSlot `json:"to"`
}

func (t transfer) isValid() bool {
	isOneOf := func(end message.SquareOrSlot) bool { return (end.Square == nil) != (end.Slot == nil) }
	return isOneOf(t.From) && isOneOf(t.To) && (t.From.Square != nil || t.To.Square != nil)
}

// pendingPlan is a plan that was issued and has not been seen complete. The arm may have done any part of it.
type pendingPlan struct {
	Before    game.Placement `json:"before"`
	Target    game.Placement `json:"target"`
	Transfers []transfer     `json:"transfers"`
	// Slides means that the pieces are dragged, and MovesBlockers that others then move aside and back.
	Slides        bool `json:"slides,omitzero"`
	MovesBlockers bool `json:"moves_blockers,omitzero"`
}

// usesGraveyard reports whether any transfer involves a slot. It is false for a nil plan.
func (p *pendingPlan) usesGraveyard() bool {
	involvesSlot := func(t transfer) bool { return t.From.Slot != nil || t.To.Slot != nil }
	return p != nil && slices.ContainsFunc(p.Transfers, involvesSlot)
}

// applyPlan returns a copy of g with those transfers of plan that placement shows to be done. plan may be nil.
func (g graveyard) applyPlan(plan *pendingPlan, placement game.Placement) graveyard {
	result := graveyard{}
	maps.Copy(result, g)
	if plan == nil {
		return result
	}
	// removedCounts is the net number of each piece that has left the board and is not yet accounted for.
	var removedCounts [game.ClassCount]int
	for square := range placement {
		removedCounts[plan.Before[square]]++
		removedCounts[placement[square]]--
	}
	for _, t := range plan.Transfers {
		// A piece that has left its square is in its slot only if it was not dropped on another square.
		if t.To.Slot != nil && placement[*t.From.Square] != t.Piece && removedCounts[t.Piece] > 0 {
			result[*t.To.Slot] = t.Piece
			removedCounts[t.Piece]--
		}
		if t.From.Slot == nil {
			continue
		}
		// Only the side is compared, because a promoted piece is often misclassified.
		if found := placement[*t.To.Square]; found.Side() == t.Piece.Side() && found != plan.Before[*t.To.Square] {
			delete(result, *t.From.Slot)
			removedCounts[t.Piece]++
		}
	}
	// A piece from a slot may have been dropped on a square other than its destination.
	for _, t := range plan.Transfers {
		if t.From.Slot != nil && result[*t.From.Slot] != game.Empty && removedCounts[t.Piece] < 0 {
			delete(result, *t.From.Slot)
			removedCounts[t.Piece]++
		}
	}
	return result
}

// hasSamePieces reports whether g and other hold the same pieces, in any slots.
func (g graveyard) hasSamePieces(other graveyard) bool {
	return slices.Equal(slices.Sorted(maps.Values(g)), slices.Sorted(maps.Values(other)))
}
