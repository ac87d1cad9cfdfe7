package opponent

import (
	"cmp"
	"time"

	"boardwatch/game"
	"boardwatch/mqtt/message"
)

// nextStep is the result of a reconciliation.
type nextStep struct {
	state message.OpponentState
	// move is the move to make or to confirm, or nil.
	move *game.Position
	// err is the board's refusal of a command that the reconciliation needed.
	err error
}

// followBoardGame ends the match if the board has started an unrelated game. An engine follows a continuation, and a
// start position that was corrected before the first move.
func (c *Controller) followBoardGame() {
	m := c.match
	gameRecord := c.board.GetRecord()
	switch {
	case m.BoardGameID == "" || m.BoardGameID == c.view.gameID:
	case m.engine != nil && gameRecord != nil && (gameRecord.ContinuedFrom != nil || c.view.replacesEmptyGame):
		m.BoardGameID = c.view.gameID
		m.line = gameRecord.BoardLine()
	case m.online != nil && !m.online.isFinalised:
		c.stopMatch(`the board started another game while the Lichess game was running; ` +
			`start Lichess with the mode "resume" to return to it`)
	default:
		c.stopMatch("")
	}
}

func (c *Controller) reconcile() nextStep {
	var step nextStep
	if c.match.engine != nil {
		step = c.reconcileEngineMatch()
	} else {
		step = c.reconcileOnlineMatch()
	}
	c.view.hasOperatorMove = false
	return step
}

// findFirstDeviation returns the first move on the board that is not in line, or nil. The roots must be equal.
func (c *Controller) findFirstDeviation(line *game.Position) *game.Position {
	boardLine := c.board.GetRecord().BoardLine()
	if line.HasPrefix(boardLine) {
		return nil
	}
	return boardLine.AtPly(line.ForkPly(boardLine) + 1)
}

// rejectDeviations makes the board's game a prefix of line.
func (c *Controller) rejectDeviations(line *game.Position) error {
	deviation := c.findFirstDeviation(line)
	if deviation == nil {
		return nil
	}
	gameRecord := c.board.GetRecord()
	if gameRecord.IsOver() {
		if err := c.setResult("*"); err != nil {
			return err
		}
	}
	boardLine := gameRecord.BoardLine()
	expected := line.AtPly(deviation.Ply())
	if expected.Ply() == boardLine.Ply() && gameRecord.ContainsLine(expected) {
		// Only the promoted piece differs, and that was a guess.
		return c.executeOnBoard(&message.ReplaceMoveCommand{Type: message.CommandReplaceMove, Move: expected.UCI()})
	}
	err := c.executeOnBoard(&message.UndoCommand{Type: message.CommandUndo, Plies: boardLine.Ply() - deviation.Ply() + 1})
	c.view.hasRejectedMove = true
	c.view.placement = new(boardLine.Placement())
	return err
}

func (c *Controller) setResult(result string) error {
	return c.executeOnBoard(&message.SetResultCommand{Type: message.CommandSetResult, Result: result})
}

// describeMatch returns the opponent message for step, without the fields that do not depend on the match.
func (c *Controller) describeMatch(step nextStep, now time.Time) message.Opponent {
	m := c.match
	state := message.Opponent{State: step.state, Name: m.Name, Colour: formatSide(m.PlayerSide), Game: m.BoardGameID}
	if m.online != nil {
		state.Online = m.online.describeGame()
		state.Error = m.online.failure
	} else {
		state.Error = m.engine.failure
	}
	if step.err != nil {
		state.Error = step.err.Error()
	}
	if m.BoardGameID == "" {
		return state
	}
	gameRecord := c.board.GetRecord()
	state.Ply = gameRecord.BoardLine().Ply()
	state.Result = gameRecord.Outcome.Result
	// After a robot's mating move, the board ends its game only once expect has been answered.
	if outcome := gameRecord.BoardLine().Outcome(); step.state == message.OpponentPlayerTurn && outcome.Result != "" {
		state.State = message.OpponentFinished
		state.Result = outcome.Result
		return state
	}
	if move := step.move; move != nil {
		state.Move = &message.OpponentMove{Ply: move.Ply(), UCI: move.UCI(), SAN: move.SAN(), FEN: move.FEN()}
	}
	target := cmp.Or(step.move, gameRecord.BoardLine())
	switch squares := c.view.findMisplacedSquares(target); {
	case step.state == message.OpponentFinished || step.state == message.OpponentConfirmMove:
	case c.view.state == message.StateWaiting:
		state.State = message.OpponentSettingUp
		state.Move = nil
	case len(squares) > 0:
		state.State = message.OpponentCorrection
		state.Squares = squares
		state.TargetFEN = target.FEN()
	}
	c.attachPlan(&state, now)
	return state
}
