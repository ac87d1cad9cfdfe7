package robot

import (
	"math"
	"slices"

	"boardwatch/mqtt/message"
	"boardwatch/robot/scene"
	"boardwatch/vision/perception"
)

// republishDistance is how far a piece or slot must move, in squares, for the pieces to be published again.
const republishDistance = 0.03

func (c *Coordinator) isBoardUnobstructed(perceived perception.Result) bool {
	// Once the arm has reported move_done, a new outline at the border is not the arm.
	isArmDone := c.expectation != nil && c.expectation.isArmDone()
	return c.scene.IsUnobstructed(perceived, scene.Activity{
		StillDuration: c.monitor.GetStillDuration(),
		ClearDuration: c.monitor.GetClearDuration(),
		Intruding:     c.monitor.IsIntruding() && !isArmDone,
	})
}

// measurePieces updates the scene from an unobstructed frame, and the graveyard from the scene.
func (c *Coordinator) measurePieces(input Input) {
	hints := scene.Hints{Position: input.getPosition(), FrameMatchesPosition: input.FrameMatchesPosition}
	if c.state.PendingPlan != nil {
		hints.Targets = append(hints.Targets, c.state.PendingPlan.Target)
	}
	if c.expectation != nil {
		hints.ArmIsWorking = true
		hints.Rearranging = c.expectation.move == nil
		hints.Targets = append(hints.Targets, c.expectation.target)
	}
	if !c.scene.Update(input.Perceived, hints) {
		return
	}
	if c.state.reconcile(c.config, c.scene.GetBoard().Placement, input.FrameMatchesPosition) {
		c.stateDirty = true
	}
}

// ResetToppledBaseline dismisses the pieces that are reported as toppled, because the operator has confirmed the
// position.
func (c *Coordinator) ResetToppledBaseline() { c.scene.ResetToppledBaseline() }

// getPlanningScene requires that the pieces have been measured.
func (c *Coordinator) getPlanningScene() planningScene {
	board := c.scene.GetBoard()
	result := planningScene{
		config:    c.config,
		board:     board,
		graveyard: c.state.getGraveyard(board.Placement),
		transform: c.transform,
	}
	if c.transform != nil {
		result.graveyardTransform = c.state.Calibration.GraveyardTransform
	}
	return result
}

// BuildPieces returns the last measurement if it differs noticeably from the last one returned. The caller must then
// set the Header and publish it.
func (c *Coordinator) BuildPieces(input Input) (_ message.Pieces, changed bool) {
	board := c.scene.GetBoard()
	position := input.getPosition()
	if board == nil || position == nil {
		return message.Pieces{}, false
	}
	planning := c.getPlanningScene()
	armState, _ := c.GetArmState()
	pieces := message.Pieces{
		Game:      input.GameID,
		Ply:       position.Ply(),
		InSync:    position.Placement() == board.Placement && len(board.ToppledSquares) == 0,
		SquareMM:  c.config.GetSquareMM(),
		Arm:       armState,
		Pieces:    planning.listPieces(),
		Toppled:   board.ToppledSquares,
		Graveyard: planning.listSlots(),
	}
	// A measurement from before the last move keeps its own ply.
	if c.scene.GetMeasuredPosition() != position {
		if c.lastPieces.Game != pieces.Game {
			return message.Pieces{}, false
		}
		pieces.Ply = c.lastPieces.Ply
		pieces.InSync = c.lastPieces.InSync
	}
	if arePiecesEquivalent(pieces, c.lastPieces) {
		return message.Pieces{}, false
	}
	c.lastPieces = pieces
	return pieces, true
}

// arePiecesEquivalent reports whether two messages differ only by displacements of at most republishDistance.
func arePiecesEquivalent(first, second message.Pieces) bool {
	if first.Game != second.Game || first.Ply != second.Ply || first.InSync != second.InSync || first.Arm != second.Arm {
		return false
	}
	toleranceMM := republishDistance * first.SquareMM
	isSameLocation := func(a, b message.Location) bool {
		if a.Piece != b.Piece || (a.Arm == nil) != (b.Arm == nil) {
			return false
		}
		return math.Hypot(a.X-b.X, a.Y-b.Y) <= toleranceMM && (a.Arm == nil || a.Arm.Distance(*b.Arm) <= toleranceMM)
	}
	isSamePose := func(a, b message.PiecePose) bool {
		return *a.Square == *b.Square && isSameLocation(a.Location, b.Location)
	}
	return slices.Equal(first.Toppled, second.Toppled) &&
		slices.EqualFunc(first.Graveyard, second.Graveyard, isSameLocation) &&
		slices.EqualFunc(first.Pieces, second.Pieces, isSamePose)
}
