package robot

import (
	"cmp"
	"math"
	"slices"

	"boardwatch/game"
	"boardwatch/mqtt/message"
)

const (
	// centreTolerance is the distance from its square's centre, in squares, beyond which a piece is centred on request.
	centreTolerance = 0.1
	// priorityDistance, in squares, is added to a distance to rank a candidate after all those without it.
	priorityDistance = 100
)

// goal is the state that the board should reach.
type goal struct {
	target game.Placement
	// move is the position after the requested move, or nil if the goal is only a placement.
	move *game.Position
	// centre requires every piece to stand at the centre of its square.
	centre bool
}

// planner simulates transfers on a copy of the board, and records them.
type planner struct {
	scene      planningScene
	target     game.Placement
	slides     bool
	placement  game.Placement
	bases      [squareCount]game.BoardPoint
	slotPoints []game.BoardPoint
	// usedSlots are the slots in the plan so far. None is used twice, so a missed grip cannot put two pieces in one.
	usedSlots map[int]bool
	transfers []transfer
	steps     []message.Step
	// reachErr names the first point of steps that is out of reach.
	reachErr error
}

// computePlan returns the steps that take scene to g. Errors are of type message.CommandError.
func computePlan(scene planningScene, g goal) (message.Plan, pendingPlan, error) {
	p, err := planTransfers(scene, g, false)
	if err != nil {
		return message.Plan{}, pendingPlan{}, err
	}
	return message.Plan{LiftMM: roundMM(scene.config.getLiftMM()), Steps: p.steps}, p.getPendingPlan(), nil
}

// planTransfers returns a planner whose transfers take scene to g. slides means that the pieces will be dragged.
func planTransfers(scene planningScene, g goal, slides bool) (*planner, error) {
	if squares := slices.Concat(scene.board.ToppledSquares, scene.board.UncertainSquares); len(squares) > 0 {
		return nil, newCommandError(message.ErrorUnclear,
			"a piece is toppled, or cannot be identified, at %s; stand it on its square", game.FormatSquares(squares))
	}
	p := &planner{
		scene:      scene,
		target:     g.target,
		slides:     slides,
		placement:  scene.board.Placement,
		bases:      scene.board.Bases,
		slotPoints: scene.getSlotPoints(),
		usedSlots:  map[int]bool{},
		steps:      []message.Step{},
	}
	if missing := p.listMissingPieces(); len(missing) > 0 {
		return nil, p.newMissingPiecesError(missing, g.move != nil)
	}
	if err := p.removeSurplusPieces(); err != nil {
		return nil, err
	}
	for p.placement != p.target {
		if !p.fillNextSquare() {
			p.breakCycle()
		}
	}
	if g.centre {
		p.centrePieces()
	}
	return p, p.reachErr
}

func (p *planner) getPendingPlan() pendingPlan {
	return pendingPlan{Before: p.scene.board.Placement, Target: p.target, Transfers: p.transfers}
}

func (p *planner) getCentre(site message.SquareOrSlot) game.BoardPoint {
	if site.Square != nil {
		return site.Square.Centre()
	}
	return p.slotPoints[*site.Slot]
}

// countSurplus returns how many more of piece the board has than the target. It is negative for a shortage.
func (p *planner) countSurplus(piece game.Piece) int {
	return p.placement.Count(piece) - p.target.Count(piece)
}

// removeSurplusPieces moves the pieces that the target lacks to the graveyard. It starts with those on another piece's
// destination, such as a captured piece.
func (p *planner) removeSurplusPieces() error {
	for _, onDestination := range []bool{true, false} {
		for square := range game.Square(squareCount) {
			piece := p.placement[square]
			isSurplus := piece != game.Empty && piece != p.target[square] && p.countSurplus(piece) > 0
			if !isSurplus || onDestination != (p.target[square] != game.Empty) {
				continue
			}
			slot := p.findNearestSlot(square, game.Empty)
			if slot < 0 {
				return newCommandError(message.ErrorGraveyardFull,
					"the graveyard has no free slot; take pieces out of it, and say so with set_graveyard")
			}
			p.addTransfer(atSquare(square), atSlot(slot))
		}
	}
	return nil
}

// findNearestSlot returns the unused slot nearest to square that holds content, or -1. It skips a free slot that the
// board has moved over. A sliding plan fills the outermost slots first, because the inner ones would block them.
func (p *planner) findNearestSlot(square game.Square, content game.Piece) int {
	return findNearest(len(p.slotPoints), func(slot int) (float64, bool) {
		isBlocked := content == game.Empty && isNearBoard(p.slotPoints[slot])
		isEligible := !p.usedSlots[slot] && p.scene.graveyard[slot] == content && !isBlocked
		distance := p.slotPoints[slot].Distance(square.Centre())
		if p.slides && content == game.Empty {
			distance -= priorityDistance * math.Floor(measureDistanceFromBoard(p.slotPoints[slot]))
		}
		return distance, isEligible
	})
}

// fillNextSquare moves a piece to one empty square that needs it, and reports whether there was such a square. Kings go
// first, as castling requires: a rook that has moved alone has made a move.
func (p *planner) fillNextSquare() bool {
	for piece := game.Piece(game.ClassCount - 1); piece > game.Empty; piece-- {
		for square := range game.Square(squareCount) {
			if p.placement[square] == game.Empty && p.target[square] == piece {
				p.addTransfer(p.findSource(piece, square), atSquare(square))
				return true
			}
		}
	}
	return false
}

// findSource returns the nearest misplaced piece on the board, or else the nearest slot with one.
func (p *planner) findSource(piece game.Piece, destination game.Square) message.SquareOrSlot {
	source := findNearest(squareCount, func(square int) (float64, bool) {
		return p.bases[square].Distance(destination.Centre()), p.placement[square] == piece && p.target[square] != piece
	})
	if source < 0 {
		return atSlot(p.findNearestSlot(destination, piece))
	}
	return atSquare(game.Square(source))
}

// breakCycle moves one of several pieces that block each other's destinations to the nearest empty square. One exists,
// because the surplus is gone and a target has at most 32 pieces.
func (p *planner) breakCycle() {
	var source game.Square
	for p.target[source] == game.Empty || p.placement[source] == p.target[source] {
		source++
	}
	buffer := findNearest(squareCount, func(square int) (float64, bool) {
		centre := game.Square(square).Centre()
		distance := centre.Distance(source.Centre())
		if !p.scene.isWithinReach(centre) {
			distance += priorityDistance
		}
		return distance, p.placement[square] == game.Empty
	})
	p.addTransfer(atSquare(source), atSquare(game.Square(buffer)))
}

func (p *planner) centrePieces() {
	for square := range game.Square(squareCount) {
		if p.placement[square] != game.Empty && p.bases[square].Distance(square.Centre()) > centreTolerance {
			p.addTransfer(atSquare(square), atSquare(square))
		}
	}
}

// addTransfer appends a pick and a place step, and applies them to the simulated board.
func (p *planner) addTransfer(from, to message.SquareOrSlot) {
	var piece game.Piece
	var pickPoint game.BoardPoint
	if from.Square != nil {
		piece = p.placement[*from.Square]
		pickPoint = p.bases[*from.Square]
		p.placement[*from.Square] = game.Empty
	} else {
		piece = p.scene.graveyard[*from.Slot]
		pickPoint = p.slotPoints[*from.Slot]
		p.usedSlots[*from.Slot] = true
	}
	placePoint := p.getCentre(to)
	if to.Square != nil {
		p.bases[*to.Square] = placePoint
		p.placement[*to.Square] = piece
	} else {
		p.usedSlots[*to.Slot] = true
	}
	p.reachErr = cmp.Or(p.reachErr, p.scene.checkReach(from, pickPoint), p.scene.checkReach(to, placePoint))
	gripMM := p.scene.config.getGripMM(piece)
	p.transfers = append(p.transfers, transfer{Piece: piece, From: from, To: to})
	p.steps = append(p.steps,
		message.Step{Action: message.ActionPick, Location: p.scene.buildLocation(from, piece, pickPoint, gripMM)},
		message.Step{Action: message.ActionPlace, Location: p.scene.buildLocation(to, piece, placePoint, gripMM)},
	)
}

// findNearest returns the first eligible index below count with the least distance, or -1.
func findNearest(count int, measure func(index int) (distance float64, isEligible bool)) int {
	bestIndex := -1
	bestDistance := math.Inf(1)
	for index := range count {
		if distance, isEligible := measure(index); isEligible && distance < bestDistance {
			bestIndex = index
			bestDistance = distance
		}
	}
	return bestIndex
}
