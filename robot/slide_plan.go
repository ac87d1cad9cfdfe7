package robot

import (
	"slices"

	"boardwatch/game"
	"boardwatch/mqtt/message"
	"boardwatch/robot/slide"
)

// maxSlideDistance is how far from the playing area a piece can slide, in squares. It limits the planner's work.
const maxSlideDistance = 12

var pathRoles = map[slide.Role]string{
	slide.RoleMove:     message.RoleMove,
	slide.RoleRecentre: message.RoleMove,
	slide.RoleAside:    message.RoleAside,
	slide.RoleBack:     message.RoleBack,
}

// slidingPiece is the piece that a slide.Disc stands for, and its square or slot so far in the plan.
type slidingPiece struct {
	piece game.Piece
	site  message.SquareOrSlot
}

// computeSlidePlan returns the paths that take scene to g. Errors are of type message.CommandError.
func computeSlidePlan(scene planningScene, g goal) (message.SlidePlan, pendingPlan, error) {
	p, err := planTransfers(scene, g, true)
	if err != nil {
		return message.SlidePlan{}, pendingPlan{}, err
	}
	pending := p.getPendingPlan()
	pending.Slides = true
	if pending.usesGraveyard() && scene.config.GraveyardZMM != 0 {
		return message.SlidePlan{}, pendingPlan{}, newCommandError(message.ErrorNoPath,
			"a piece cannot slide to or from the graveyard, because robot.graveyard_z_mm is %g; make the slots level "+
				"with the board, and set it to 0", scene.config.GraveyardZMM)
	}
	pieces, discs := scene.listDiscs(p.slotPoints)
	clearance := scene.config.getClearanceMM() / scene.config.GetSquareMM()
	pathPlanner := slide.NewPlanner(discs, scene.getSlideArea(p.slotPoints), clearance)
	plan := message.SlidePlan{Paths: []message.Path{}}
	for _, t := range p.transfers {
		index := slices.IndexFunc(pieces, func(candidate slidingPiece) bool { return isSameSite(candidate.site, t.From) })
		paths, err := pathPlanner.Move(index, p.getCentre(t.To), t.To.Slot != nil)
		if err != nil {
			return message.SlidePlan{}, pendingPlan{}, newCommandError(message.ErrorNoPath,
				"the %s cannot slide from %s to %s without touching another piece; move it by hand, or centre the "+
					"pieces on the way, and check robot.base_mm and robot.clearance_mm",
				describePiece(t.Piece), describeSite(t.From), describeSite(t.To))
		}
		for _, path := range paths {
			plan.Paths = append(plan.Paths, scene.buildPath(path, pieces[path.DiscIndex], t.To))
			pending.MovesBlockers = pending.MovesBlockers || path.Role == slide.RoleAside
		}
		pieces[index].site = t.To
	}
	return plan, pending, nil
}

// listDiscs returns the pieces on the board and in the graveyard, and their bases in the same order.
func (s planningScene) listDiscs(slotPoints []game.BoardPoint) (pieces []slidingPiece, discs []slide.Disc) {
	add := func(piece game.Piece, site message.SquareOrSlot, centre, home game.BoardPoint) {
		if piece == game.Empty {
			return
		}
		pieces = append(pieces, slidingPiece{piece: piece, site: site})
		discs = append(discs, slide.Disc{
			Centre: centre,
			Radius: s.config.GetBaseMM(piece) / 2 / s.config.GetSquareMM(),
			Home:   home,
			// A piece in a slot is assumed to stand at the slot's centre, so it has to stay there.
			IsAnchored: site.Slot != nil,
		})
	}
	for square := range game.Square(squareCount) {
		add(s.board.Placement[square], atSquare(square), s.board.Bases[square], square.Centre())
	}
	for slot, point := range slotPoints {
		add(s.graveyard[slot], atSlot(slot), point, point)
	}
	return pieces, discs
}

// getSlideArea returns the bounding box of the playing area and the slots. A configured reach replaces that assumption
// about the gantry's travel, up to one square further out. If the slots are not level with the board, it is only the
// playing area.
func (s planningScene) getSlideArea(slotPoints []game.BoardPoint) slide.Area {
	area := slide.Area{Max: game.BoardPoint{squaresPerSide, squaresPerSide}, Contains: s.isWithinReach}
	if s.config.GraveyardZMM != 0 {
		return area
	}
	var padding float64
	if s.config.Reach.isLimited() {
		padding = 1
	}
	for axis := range area.Min {
		for _, point := range slotPoints {
			area.Min[axis] = min(area.Min[axis], point[axis])
			area.Max[axis] = max(area.Max[axis], point[axis])
		}
		area.Min[axis] = max(area.Min[axis]-padding, -maxSlideDistance)
		area.Max[axis] = min(area.Max[axis]+padding, squaresPerSide+maxSlideDistance)
	}
	return area
}

// buildPath converts path to its wire form. destination is that of the transfer that it belongs to.
func (s planningScene) buildPath(path slide.Path, moved slidingPiece, destination message.SquareOrSlot) message.Path {
	result := message.Path{Role: pathRoles[path.Role], Piece: moved.piece, From: &moved.site, To: &moved.site}
	switch path.Role {
	case slide.RoleMove:
		result.To = &destination
	case slide.RoleAside:
		result.To = nil
	case slide.RoleBack:
		result.From = nil
	case slide.RoleRecentre:
	}
	for _, point := range path.Route {
		location := s.buildLocation(message.SquareOrSlot{}, moved.piece, point, 0)
		result.Waypoints = append(result.Waypoints, message.Waypoint{X: location.X, Y: location.Y, Arm: location.Arm})
	}
	return result
}

func isSameSite(first, second message.SquareOrSlot) bool {
	if first.Square != nil {
		return second.Square != nil && *first.Square == *second.Square
	}
	return second.Slot != nil && *first.Slot == *second.Slot
}
