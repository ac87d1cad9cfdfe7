package tracker

import (
	"slices"

	"boardwatch/game"
)

// editGuard keeps the camera from reverting the operator's edits before the board has shown them.
type editGuard struct {
	// base is the published line before the first of those edits.
	base *game.Position
	// removed are the moves of base that the edits removed, and entered are those that they added.
	removed []*game.Position
	entered []*game.Position
}

// newEditGuard returns a guard for the edits that changed base to edited.
func newEditGuard(base, edited *game.Position) *editGuard {
	forkPly := max(base.ForkPly(edited), 0)
	before, after := base.LastPlies(base.Ply()-forkPly), edited.LastPlies(edited.Ply()-forkPly)
	return &editGuard{base: base, removed: subtractMoves(before, after), entered: subtractMoves(after, before)}
}

// subtractMoves returns the elements of moves whose squares no element of others has.
func subtractMoves(moves, others []*game.Position) []*game.Position {
	return slices.DeleteFunc(slices.Clone(moves), func(move *game.Position) bool {
		return containsMove(others, newMoveStep(move))
	})
}

// allowsCandidate reports whether c continues the edited line without undoing an edit by other means: replaying a
// removed move, reaching its position by a detour, or moving or capturing a piece that an entered move placed.
func (g *editGuard) allowsCandidate(c *candidate) bool {
	if c.retractedPlies > 0 || (len(g.removed) > 0 && c.unpublishedPlies > pliesPerMove) {
		return false
	}
	for _, move := range c.unpublishedMoves() {
		touchesEnteredMove := slices.ContainsFunc(g.entered, func(entered *game.Position) bool {
			return slices.Contains(move.ChangedSquares(), entered.To())
		})
		if touchesEnteredMove || containsMove(g.removed, newMoveStep(move)) {
			return false
		}
	}
	return c.matchesFrame() && (len(g.removed) == 0 || c.end.Placement() != g.base.Placement())
}
