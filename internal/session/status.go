package session

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"boardwatch/game"
	"boardwatch/game/tracker"
	"boardwatch/mqtt/message"
)

const (
	frozenCameraMessage = "the camera keeps sending an identical frame; if this continues, unplug or restart it"
	sidesUnknownMessage = "neither army is clearly the lighter, so the one that moves first will be White; " +
		"to decide now, turn the board or set its corners"
	mayBeMirroredMessage = "a1 is a light square and the kings cannot be told from the queens, so the image may be " +
		"mirrored and moves are inferred; castling or a queen's move of two squares settles it, and so do " +
		"set_position and set_corners"
	// maxListedSetUpSquares is the most squares in which a board may differ from the start position and have them listed.
	maxListedSetUpSquares = 8
)

// Conditions are the parts of the status that other components determine.
type Conditions struct {
	Provider       string
	ProviderReason string
	Calibration    message.CalibrationOrigin
	Arm            message.ArmState
	// ArmProblem explains message.ArmInvalid, and is otherwise nil.
	ArmProblem *message.Problem
	// FrozenSuspected means that the source repeats one frame. FrozenConfirmed means that it used to show sensor noise,
	// so an unchanged scene cannot be the cause.
	FrozenSuspected bool
	FrozenConfirmed bool
	// IsWhiteUnknown means that which army is White is a guess.
	IsWhiteUnknown bool
	OccupancyOnly  bool
}

// GetStatus returns the board's current status.
func (s *Session) GetStatus(conditions Conditions) message.Status {
	state, cause := s.getState(conditions.FrozenConfirmed)
	problems := []message.Problem{}
	if cause != "" {
		problems = append(problems, message.Problem{Code: string(state), Message: cause})
	}
	if state == message.StatePlaying && s.tracker.Position().Ply() == 0 {
		if squares := s.getCurrentBuilder().exchangedSquares; len(squares) > 0 {
			problems = append(problems, message.Problem{
				Code:    message.ProblemPiecesExchanged,
				Message: describeExchangedPieces(squares),
			})
		}
	}
	if conditions.IsWhiteUnknown {
		problems = append(problems, message.Problem{Code: message.ProblemSidesUnknown, Message: sidesUnknownMessage})
	}
	if state == message.StatePlaying || state == message.StateOutOfSync {
		problems = append(problems, describeWarnings(s.tracker.GetWarnings())...)
	}
	if conditions.FrozenSuspected && !conditions.FrozenConfirmed {
		problems = append(problems, message.Problem{Code: message.ProblemFrozen, Message: frozenCameraMessage})
	}
	if conditions.ArmProblem != nil {
		problems = append(problems, *conditions.ArmProblem)
	}
	for _, subject := range slices.Sorted(maps.Keys(s.problems)) {
		problems = append(problems, s.problems[subject])
	}
	return message.Status{
		Version:        message.Version,
		State:          state,
		Game:           s.GetGameID(),
		Provider:       conditions.Provider,
		ProviderReason: conditions.ProviderReason,
		Calibration:    conditions.Calibration,
		Arm:            conditions.Arm,
		OccupancyOnly:  conditions.OccupancyOnly,
		Problems:       problems,
	}
}

// describeWarnings returns a problem for each of the tracker's warnings.
func describeWarnings(warnings tracker.Warnings) []message.Problem {
	var problems []message.Problem
	addSquareProblem := func(code string, squares []game.Square, format string) {
		if len(squares) > 0 {
			problems = append(problems, message.Problem{Code: code, Message: fmt.Sprintf(format, game.FormatSquares(squares))})
		}
	}
	addSquareProblem(message.ProblemSquaresUnreadable, warnings.UnreadableSquares,
		"the camera cannot read %s; remove any glare, hand or arm there, and keep the whole board in the frame")
	addSquareProblem(message.ProblemSquaresMisread, warnings.MisreadSquares,
		"the camera disagrees with the game at %s, which is being ignored; remove any object or mark there, "+
			"and check that no piece is missing")
	addSquareProblem(message.ProblemWrongPiece, warnings.WrongPieceSquares,
		"another piece than the recorded one seems to stand on %s; put the right one there, correct the game, "+
			"or confirm the position with set_position")
	if warnings.MayBeMirrored {
		problems = append(problems, message.Problem{Code: message.ProblemMayBeMirrored, Message: mayBeMirroredMessage})
	}
	return problems
}

// SetProblem adds another component's problem to the status, replacing any with the same subject. Nil removes it.
func (s *Session) SetProblem(subject string, problem *message.Problem) {
	if problem == nil {
		delete(s.problems, subject)
		return
	}
	s.problems[subject] = *problem
}

// getState returns the state and, if it is a problem, its cause. Only the root cause is given: a lost camera also
// explains a lost board.
func (s *Session) getState(isFrozen bool) (state message.State, cause string) {
	switch {
	case s.source.cameraFault != "":
		return message.StateNoCamera, s.source.cameraFault
	case isFrozen:
		return message.StateNoCamera, frozenCameraMessage
	case s.paused:
		return message.StatePaused, ""
	case s.source.boardFault != nil:
		return message.StateNoBoard, s.source.boardFault.Error()
	case !s.source.hasObserved:
		return message.StateStarting, ""
	case s.tracker.IsWaitingForSetup():
		return message.StateWaiting, s.describeSetUpMismatch()
	case s.tracker.IsFinished():
		return message.StateFinished, ""
	case !s.tracker.IsInSync():
		return message.StateOutOfSync, fmt.Sprintf("no legal move explains %s; put the pieces back as in the last "+
			"position, correct the game with a command, or set up a new one", game.FormatSquares(s.tracker.MisplacedSquares()))
	default:
		return message.StatePlaying, ""
	}
}

// CheckGameStarted returns nil if a game has started, and otherwise the reason that the frames so far started none.
func (s *Session) CheckGameStarted() error {
	switch {
	case s.GetGameID() != "":
		return nil
	case !s.source.hasObserved:
		return cmp.Or(s.source.boardFault, errors.New("the recording has no frames"))
	default:
		cause := cmp.Or(s.describeSetUpMismatch(), "give the real one with --fen")
		return errors.New("the start position was never seen: " + cause)
	}
}

// describeSetUpMismatch lists the squares that prevent a nearly complete set-up from starting a game, or returns "".
func (s *Session) describeSetUpMismatch() string {
	squares := s.tracker.MisplacedSquares()
	if len(squares) == 0 || len(squares) > maxListedSetUpSquares {
		return ""
	}
	return fmt.Sprintf("the board differs from the start position at %s; put that right, or give the real position "+
		"as a FEN", game.FormatSquares(squares))
}

func describeExchangedPieces(squares []game.Square) string {
	return fmt.Sprintf("the pieces on %s seem to stand on each other's squares; check the set-up before the first move",
		game.FormatSquares(squares))
}
