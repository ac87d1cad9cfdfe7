package robot

import (
	"encoding/json"
	"slices"
	"time"

	"boardwatch/game"
	"boardwatch/game/record"
	"boardwatch/mqtt/message"
	"boardwatch/robot/scene"
)

const (
	// mismatchHold is how long a wrong board must be at rest to be a mismatch. It lets the tracker use the large model.
	mismatchHold = time.Second
	// inProgressHold replaces mismatchHold for a partly executed plan, as the arm may be fetching the next piece.
	inProgressHold = 5 * time.Second
	// unverifiedHold replaces both if no square is wrong but some are unverified, which a later frame may resolve.
	unverifiedHold = 3 * time.Second
	// maxPlacedOffset is how far from its square's centre a moved piece may stand, in squares. maxCentredOffset applies
	// to every piece if the goal includes centring.
	maxPlacedOffset  = 0.4
	maxCentredOffset = 2 * centreTolerance
)

// expectation is an expect command that has not been answered. It reads the game and never changes it.
type expectation struct {
	goal
	commandID json.RawMessage
	deadline  time.Time
	// gameRecord is the game at the time of the command, or nil.
	gameRecord *record.Record
	// resetsBoard means that the goal is the start position and that gameRecord has moves.
	resetsBoard bool

	before game.Placement
	// bufferSquares are the squares on which the plan puts a piece temporarily.
	bufferSquares []game.Square
	// armSeen means that something has moved over the board since the command.
	armSeen bool
	// doneAt is the time of the last move_done command, or zero.
	doneAt time.Time
}

// newExpectation returns an expectation that starts from placement before. plan is the pending plan, or nil.
func newExpectation(g goal, before game.Placement, plan *pendingPlan) *expectation {
	e := &expectation{goal: g, before: before}
	if plan == nil || plan.Target != g.target {
		return e
	}
	for _, t := range plan.Transfers {
		if t.To.Square != nil && g.target[*t.To.Square] != t.Piece {
			e.bufferSquares = append(e.bufferSquares, *t.To.Square)
		}
	}
	return e
}

func (e *expectation) isArmDone() bool { return !e.doneAt.IsZero() }

// evaluate compares the goal with a board that has been at rest since stillSince. The result is final only if decided
// is true. gameRecord may be nil.
func (e *expectation) evaluate(
	board *scene.PhysicalBoard, gameRecord *record.Record, stillSince, now time.Time,
) (result message.ExpectResult, decided bool) {
	differences, isRecorded := e.findDifferences(board, gameRecord)
	if len(differences) == 0 {
		return message.ExpectResult{Result: message.ResultMatched, Differences: differences}, isRecorded
	}
	isAmbiguous := !slices.ContainsFunc(differences, func(difference message.Difference) bool {
		return difference.Cause != message.CauseUnverified
	})
	var dueAt time.Time
	switch {
	case isAmbiguous:
		dueAt = stillSince.Add(unverifiedHold)
	case e.doneAt.After(stillSince):
		// With a camera that lags, move_done can arrive before the frames that show the move.
		dueAt = e.doneAt.Add(mismatchHold)
	case e.isArmDone() || !e.isInProgress(differences):
		dueAt = stillSince.Add(mismatchHold)
	case e.armSeen:
		dueAt = stillSince.Add(inProgressHold)
	default:
		return message.ExpectResult{}, false
	}
	return message.ExpectResult{Result: message.ResultMismatched, Differences: differences}, !now.Before(dueAt)
}

// findDifferences lists the squares that differ from the goal. isRecorded is false if the goal is a move that
// gameRecord, which may be nil, does not contain.
func (e *expectation) findDifferences(
	board *scene.PhysicalBoard, gameRecord *record.Record,
) (differences []message.Difference, isRecorded bool) {
	expected := e.target
	isRecorded = e.move == nil
	if e.move != nil && gameRecord != nil && gameRecord.ContainsLine(e.move) {
		expected = gameRecord.BoardLine().Placement() // The opponent may have replied already.
		isRecorded = true
		// The record's promoted piece may be a guess, so the goal's is the one to verify.
		if e.move.IsPromotion() && gameRecord.BoardLine().Ply() <= e.move.Ply()+1 {
			square := e.move.To()
			if promoted := e.target[square]; expected[square].Side() == promoted.Side() {
				expected[square] = promoted
				board = assumePieceType(board, square, promoted)
			}
		}
	}
	differences = []message.Difference{}
	for square := range game.Square(squareCount) {
		if cause, found := e.diagnoseSquare(board, square, expected[square]); cause != "" {
			differences = append(differences, message.Difference{
				Square:   square,
				Expected: expected[square],
				Found:    found,
				Cause:    cause,
			})
		}
	}
	return differences, isRecorded
}

// assumePieceType returns a copy of board with piece on square, if a piece of that side is there.
func assumePieceType(board *scene.PhysicalBoard, square game.Square, piece game.Piece) *scene.PhysicalBoard {
	assumed := *board
	if assumed.Placement[square].Side() == piece.Side() {
		assumed.Placement[square] = piece
	}
	return &assumed
}

// diagnoseSquare returns the cause of a difference at square, or "" if it is as expected, and the piece found there.
func (e *expectation) diagnoseSquare(
	board *scene.PhysicalBoard, square game.Square, expected game.Piece,
) (cause string, found game.Piece) {
	verdict, found := board.VerifySquare(square)
	offset := board.Bases[square].Distance(square.Centre())
	wasMoved := e.before[square] != e.target[square]
	isOffCentre := (e.centre && offset > maxCentredOffset) || (wasMoved && offset > maxPlacedOffset)
	switch {
	case slices.Contains(board.ToppledSquares, square):
		return message.CauseToppled, board.Placement[square]
	case verdict == scene.ForeignObject:
		return message.CauseForeignObject, found
	case found == expected && found != game.Empty && isOffCentre:
		return message.CauseOffCentre, found
	case found == expected && verdict == scene.Unverified:
		return message.CauseUnverified, found
	case found == expected:
		return "", found
	case found == game.Empty:
		return message.CauseMissing, found
	case found == e.before[square]:
		return message.CauseUnmoved, found
	case expected == game.Empty:
		return message.CauseUnexpected, found
	default:
		return message.CauseWrongPiece, found
	}
}

// isInProgress reports whether steps that are still to come could explain every difference.
func (e *expectation) isInProgress(differences []message.Difference) bool {
	for _, difference := range differences {
		var isPending bool
		switch difference.Cause {
		case message.CauseUnmoved, message.CauseUnverified:
			isPending = true
		case message.CauseMissing:
			isPending = e.before[difference.Square] != difference.Expected
		case message.CauseOffCentre:
			isPending = e.centre
		case message.CauseUnexpected:
			isPending = slices.Contains(e.bufferSquares, difference.Square)
		}
		if !isPending {
			return false
		}
	}
	return true
}

// EvaluateExpectation returns the reply to the open expect command if the last frame decides it or is past its
// deadline. Call it after Update.
func (c *Coordinator) EvaluateExpectation(input Input) []message.Reply {
	e := c.expectation
	if e == nil {
		return nil
	}
	if e.move != nil && e.gameRecord != input.Record {
		return c.CancelExpectation(input, "another game has started")
	}
	now := input.Perceived.Time
	if c.IsSliding() {
		return c.ExpireExpectation(input, now)
	}
	// A frozen source would show the move as never made.
	if !c.scene.IsCurrentFor(input.Perceived.Observation) || c.monitor.GetReason(now) == message.ReasonFrozen {
		return c.ExpireExpectation(input, now)
	}
	result, decided := e.evaluate(c.scene.GetBoard(), input.Record, now.Add(-c.monitor.GetStillDuration()), now)
	if !decided {
		return c.ExpireExpectation(input, now)
	}
	var squares []game.Square
	for _, difference := range result.Differences {
		squares = append(squares, difference.Square)
	}
	return c.closeExpectation(input, result, "the board is not as expected at "+game.FormatSquares(squares))
}

// ExpireExpectation returns the reply to the open expect command if now is past its deadline.
func (c *Coordinator) ExpireExpectation(input Input, now time.Time) []message.Reply {
	if c.expectation == nil || now.Before(c.expectation.deadline) {
		return nil
	}
	differences, _ := c.expectation.findDifferences(c.scene.GetBoard(), input.Record)
	result := message.ExpectResult{Result: message.ResultTimedOut, Differences: differences}
	return c.closeExpectation(input, result, "the board has not come to rest as expected in time")
}

// CancelExpectation returns the reply to the open expect command, if there is one, with reason as its message.
func (c *Coordinator) CancelExpectation(input Input, reason string) []message.Reply {
	if c.expectation == nil {
		return nil
	}
	result := message.ExpectResult{Result: message.ResultCancelled, Differences: []message.Difference{}}
	return c.closeExpectation(input, result, reason)
}

func (c *Coordinator) closeExpectation(input Input, result message.ExpectResult, failure string) []message.Reply {
	reply := message.Reply{
		ID:           c.expectation.commandID,
		OK:           result.Result == message.ResultMatched,
		ExpectResult: &result,
	}
	c.expectation = nil
	c.expectFailedAt = time.Time{}
	if !reply.OK {
		reply.Error = result.Result
		reply.Message = failure
		c.expectFailedAt = input.Perceived.Time
	}
	return []message.Reply{reply}
}
