package robot

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"boardwatch/game"
	"boardwatch/mqtt/message"
	"boardwatch/vision/perception"
)

const (
	maxExpectTimeoutMS = 3_600_000
	maxGoalPieces      = 32
)

// CommandResult is the outcome of a command that succeeded.
type CommandResult struct {
	// Reply holds the fields that are specific to the command.
	Reply message.Reply
	// Cancelled holds the reply to an earlier expect command that this one replaced.
	Cancelled []message.Reply
}

// ExecuteCommand executes a plan, expect, calibrate_arm or set_graveyard command received at time at. Call SaveState
// before publishing the reply.
func (c *Coordinator) ExecuteCommand(command message.Command, input Input, at time.Time) (CommandResult, error) {
	var result CommandResult
	var err error
	switch command := command.(type) {
	case *message.PlanCommand:
		result.Reply, err = c.createPlan(command, input)
		result.Reply.Arm, _ = c.GetArmState()
	case *message.ExpectCommand:
		result.Cancelled, err = c.openExpectation(command, input, at)
		result.Reply.Accepted = command.Acknowledge
		result.Reply.Deferred = !command.Acknowledge
	case *message.CalibrateArmCommand:
		result.Reply.Calibration, err = c.calibrateArm(command, input.Perceived)
	case *message.SetGraveyardCommand:
		err = c.setGraveyard(command)
	default:
		err = fmt.Errorf("%s is not a command for a robot", command.GetEnvelope().Type)
	}
	return result, err
}

// HandleMoveDone records that the arm has no more steps to make for the open expectation, if there is one.
func (c *Coordinator) HandleMoveDone(at time.Time) {
	if c.expectation != nil {
		c.expectation.doneAt = at
	}
}

func newCommandError(code, format string, args ...any) message.CommandError {
	return message.CommandError{Code: code, Message: fmt.Sprintf(format, args...)}
}

// createPlan returns a reply with either Plan or SlidePlan.
func (c *Coordinator) createPlan(command *message.PlanCommand, input Input) (reply message.Reply, err error) {
	isCurrent, err := c.refreshScene(input)
	if err != nil {
		return reply, err
	}
	g, err := c.resolveGoal(command.Goal, input)
	if err != nil {
		return reply, err
	}
	if !isCurrent {
		return reply, newCommandError(message.ErrorNotClear,
			"the board is obstructed or not in view; ask again when the workspace is clear")
	}
	planning := c.getPlanningScene()
	if g.move != nil && len(planning.board.ToppledSquares) == 0 {
		if squares := planning.board.Placement.Differences(new(input.getPosition().Placement())); len(squares) > 0 {
			return reply, newCommandError(message.ErrorOutOfSync,
				"the board differs from the game at %s; plan by fen to correct it", game.FormatSquares(squares))
		}
	}
	var pending pendingPlan
	if command.Slide {
		reply.SlidePlan = new(message.SlidePlan)
		*reply.SlidePlan, pending, err = computeSlidePlan(planning, g)
	} else {
		reply.Plan = new(message.Plan)
		*reply.Plan, pending, err = computePlan(planning, g)
	}
	if err != nil {
		return message.Reply{}, err
	}
	// The reply waits for the disk only if the graveyard is involved.
	if pending.usesGraveyard() || c.state.PendingPlan.usesGraveyard() {
		c.stateDirty = true
	}
	c.state.Graveyard = planning.graveyard
	c.state.PendingPlan = &pending
	return reply, nil
}

func (c *Coordinator) openExpectation(
	command *message.ExpectCommand, input Input, at time.Time,
) (cancelled []message.Reply, err error) {
	if command.TimeoutMS < 1 || command.TimeoutMS > maxExpectTimeoutMS {
		return nil, fmt.Errorf("timeout_ms must be from 1 to %d", maxExpectTimeoutMS)
	}
	if _, err := c.refreshScene(input); err != nil {
		return nil, err
	}
	g, err := c.resolveGoal(command.Goal, input)
	if err != nil {
		return nil, err
	}
	cancelled = c.CancelExpectation(input, "another expect has replaced it")
	e := newExpectation(g, c.scene.GetBoard().Placement, c.state.PendingPlan)
	e.commandID = command.GetID()
	e.deadline = at.Add(time.Duration(command.TimeoutMS) * time.Millisecond)
	e.gameRecord = input.Record
	e.resetsBoard = command.Start && input.Record != nil && input.getPosition().Ply() > 0
	c.expectation = e
	c.slide = newSlideProgress(e, c.state.PendingPlan)
	return cancelled, nil
}

// refreshScene measures the pieces in the last frame if it is unobstructed, without waiting for measurementDelay. It
// reports whether the scene shows the board as it is now, and fails if the pieces have never been measured.
func (c *Coordinator) refreshScene(input Input) (isCurrent bool, err error) {
	isUnobstructed := c.isBoardUnobstructed(input.Perceived)
	if isUnobstructed {
		c.measurePieces(input)
	}
	if c.scene.GetBoard() == nil {
		return false, newCommandError(message.ErrorNotClear,
			"the pieces have not been seen yet; see the status, and ask again when the workspace is clear")
	}
	if c.sourceEnded {
		return c.scene.IsCurrent(), nil
	}
	isFrozen, _ := c.monitor.DetectFrozenSource()
	return isUnobstructed && !isFrozen && !input.Stalled, nil
}

// resolveGoal converts a command's fields to a goal. With only centre, the target is the last measured placement.
func (c *Coordinator) resolveGoal(requested message.Goal, input Input) (goal, error) {
	g := goal{target: c.scene.GetBoard().Placement, centre: requested.Centre}
	hasMove := requested.Move != ""
	hasFEN := requested.FEN != ""
	var err error
	switch {
	case (hasMove && hasFEN) || (requested.Start && (hasMove || hasFEN)):
		err = errors.New("give one of move, fen and start")
	case hasMove:
		if g.move, err = input.ValidateMove(requested.Move); err == nil {
			g.target = g.move.Placement()
		}
	case hasFEN || requested.Start:
		g.target, err = parseTarget(cmp.Or(requested.FEN, game.StartFEN))
	case !requested.Centre:
		err = errors.New("give move, fen, start or centre")
	}
	return g, err
}

// parseTarget parses the first field of fen, which need not be a legal position.
func parseTarget(fen string) (game.Placement, error) {
	firstField, _, _ := strings.Cut(strings.TrimSpace(fen), " ")
	target, err := game.ParsePlacement(firstField)
	if err != nil {
		return target, fmt.Errorf("fen: %w", err)
	}
	if squareCount-target.Count(game.Empty) > maxGoalPieces {
		return target, fmt.Errorf("fen: it has more than %d pieces", maxGoalPieces)
	}
	return target, nil
}

func (c *Coordinator) calibrateArm(
	command *message.CalibrateArmCommand, perceived perception.Result,
) (*message.Calibration, error) {
	switch {
	case command.Forget && command.Points != nil:
		return nil, errors.New("give points or forget, not both")
	case command.Forget:
		c.setCalibration(nil, perceived)
		return nil, nil
	case !perceived.HasView:
		return nil, perception.ErrBoardNotVisible
	case !perceived.IsOrientationKnown:
		return nil, errors.New("it is not known yet where a1 is; " +
			"set the pieces up so that a game starts, or give the corners")
	case command.Points == nil:
		return &message.Calibration{SuggestedPoints: c.config.GetDefaultCalibrationPoints()}, nil
	}
	fitted, fit, err := c.config.fitCalibration(command.Points, command.Up)
	if err != nil {
		return nil, err
	}
	corners, _ := perceived.GetCorners()
	c.setCalibration(&handEyeCalibration{
		Transform:          fitted,
		Corners:            corners,
		GraveyardTransform: c.chooseGraveyardTransform(fitted),
		VerifiedCorners:    corners,
	}, perceived)
	return &message.Calibration{Fit: &fit}, nil
}

func (c *Coordinator) setCalibration(calibration *handEyeCalibration, perceived perception.Result) {
	c.state.Calibration = calibration
	c.stateDirty = true
	c.updateTransform(perceived)
}

// chooseGraveyardTransform returns the slots' transform for a new calibration. They are laid out round the board again,
// unless they hold pieces other than the configured spares: those stay where the arm put them.
func (c *Coordinator) chooseGraveyardTransform(newBoard transform) transform {
	contents := c.state.Graveyard
	if board := c.scene.GetBoard(); board != nil {
		contents = c.state.getGraveyard(board.Placement)
	}
	old := c.state.Calibration
	switch {
	case old == nil || old.GraveyardTransform == (transform{}) || contents.hasSamePieces(c.config.getSpares()):
		return newBoard
	case c.transform == nil:
		// The camera has moved, so the slots' offset from the board is unknown. Assume that the arm's base has not.
		return old.GraveyardTransform
	}
	return old.GraveyardTransform.changeArmFrame(*c.transform, newBoard)
}

func (c *Coordinator) setGraveyard(command *message.SetGraveyardCommand) error {
	if command.Slots == nil && !command.Reset {
		return errors.New(`give slots, such as {"2":"n","3":""}, or reset`)
	}
	state := c.state
	var placement game.Placement
	switch board := c.scene.GetBoard(); {
	case command.Reset:
		state.Graveyard = c.config.getSpares()
		state.PendingPlan = nil
		state.Spares = nil
	case board != nil:
		placement = board.Placement
	case state.PendingPlan != nil:
		return perception.ErrBoardNotVisible
	}
	if err := state.editGraveyard(c.config, placement, command.Slots); err != nil {
		return err
	}
	c.state = state
	c.stateDirty = true
	return nil
}
