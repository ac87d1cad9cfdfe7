// Package pipeline wires one board's components together: a frame flows through perception, the session and the robot
// coordinator, and comes out as messages. The components own the state. Every command that follows a game uses this
// pipeline, and time in it is the frames' capture time.
package pipeline

import (
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"boardwatch/calibrate"
	"boardwatch/camera"
	"boardwatch/game"
	"boardwatch/game/record"
	"boardwatch/internal/session"
	"boardwatch/mqtt/message"
	"boardwatch/robot"
	"boardwatch/vision"
	"boardwatch/vision/perception"
)

// Options configure a Pipeline. All fields are optional.
type Options struct {
	// Site is the value of the PGN tag.
	Site string
	// Corners are the configured corners of the playing area. If nil, the frame is searched.
	Corners *calibrate.Corners
	// Start is the first game's position, if it is not the standard one.
	Start *game.Position
	Cache *calibrate.Cache
	// ExemplarPath is the file that persists the exemplars of the chess set across restarts.
	ExemplarPath string
	Robot        robot.Config
}

// Timing is the processing time of one frame, by stage. Vision is zero if no model ran.
type Timing struct{ Calibrate, Vision, Game time.Duration }

// CaptureHints tell the camera which frames the pipeline needs.
type CaptureHints struct {
	// ChangeFilter selects the frames that must be decoded.
	ChangeFilter camera.ChangeFilter
	// Frozen means that the camera seems to repeat one frame, which reopening it may cure.
	Frozen bool
}

// Pipeline turns one board's frames and commands into messages. Except for GetCaptureHints, it is not safe for
// concurrent use.
type Pipeline struct {
	// Timing is that of the last frame.
	Timing Timing

	getProviderStatus func() vision.ProviderStatus
	perceiver         Perceiver
	session           *session.Session
	robot             *robot.Coordinator
	captureHints      atomic.Pointer[CaptureHints]
}

// New returns a pipeline that runs models.
func New(models vision.Models, options Options, log *slog.Logger) *Pipeline {
	perceptionOptions := perception.Options{
		Corners:      options.Corners,
		Cache:        options.Cache,
		ExemplarPath: options.ExemplarPath,
	}
	return newPipeline(perception.New(models, perceptionOptions, log), models.GetProviderStatus, options, log)
}

func newPipeline(
	perceiver Perceiver, getProviderStatus func() vision.ProviderStatus, options Options, log *slog.Logger,
) *Pipeline {
	p := &Pipeline{
		getProviderStatus: getProviderStatus,
		perceiver:         perceiver,
		session:           session.New(session.Options{Site: options.Site, Start: options.Start}, log),
		robot:             robot.NewCoordinator(options.Robot),
	}
	p.captureHints.Store(&CaptureHints{})
	return p
}

// ProcessFrame returns the messages that frame causes, most urgent first. An error is a failure of a model.
func (p *Pipeline) ProcessFrame(frame camera.Frame) ([]message.Message, error) {
	defer p.updateCaptureHints()
	wasFrozen, _ := p.robot.DetectFrozenSource()
	p.session.BeginFrame(frame.Time, wasFrozen)
	timing, err := p.perceiver.ProcessFrame(frame, p.getPerceptionHints())
	p.Timing = Timing{Calibrate: timing.Locate, Vision: timing.Inference}
	if locateErr, ok := errors.AsType[perception.LocateError](err); ok {
		p.session.HandleBoardLost(locateErr.Cause)
		return p.handleOutage(message.ReasonNoBoard, frame.Time), nil
	}
	if err != nil {
		return nil, err
	}

	start := time.Now()
	events := p.trackFrame(frame.Still)
	// The robot goes first because the status includes the arm's state.
	lease := p.robot.Update(frame, p.getRobotInput())
	gameMessages := p.buildGameMessages(events, frame.Time)
	p.perceiver.AddSample(p.session.GetLabelledObservation(), p.session.GetMatchedPosition())
	pieces := p.buildPieces(frame.Time)
	replies := p.completeReplies(p.robot.EvaluateExpectation(p.getRobotInput()))
	p.Timing.Game = time.Since(start)
	return slices.Concat(lease, gameMessages, pieces, replies), nil
}

// HandleCameraLost reports that frames have stopped, because of cause. The next frame clears the problem.
func (p *Pipeline) HandleCameraLost(cause string, now time.Time) []message.Message {
	p.perceiver.DiscardView()
	p.session.HandleCameraLost(cause)
	return p.handleOutage(message.ReasonNoFrames, now)
}

// HandleSourceEnded reports that a recording has ended. Pending moves are settled as if its last frame lasted.
func (p *Pipeline) HandleSourceEnded() []message.Message {
	lastFrameAt := p.session.GetLastFrameTime()
	var gameMessages []message.Message
	if p.GetObservation() != nil {
		gameMessages = p.buildGameMessages(p.session.Settle(), lastFrameAt)
	}
	lease := p.robot.HandleSourceEnded(p.getRobotInput())
	return slices.Concat(gameMessages, p.buildPieces(lastFrameAt), lease)
}

// Tick passes the current time between live frames, so that their absence is noticed. Call it several times a second.
func (p *Pipeline) Tick(now time.Time) []message.Message {
	p.saveRobotState()
	p.session.Tick(now)
	return append(p.robot.Tick(now), p.completeReplies(p.robot.ExpireExpectation(p.getRobotInput(), now))...)
}

// SetProblem adds an outside problem to the status, replacing any with the same subject. Nil removes it.
func (p *Pipeline) SetProblem(subject string, problem *message.Problem) []message.Message {
	p.session.SetProblem(subject, problem)
	return p.buildGameMessages(nil, p.session.GetLastFrameTime())
}

// trackFrame passes the last observation to the session.
func (p *Pipeline) trackFrame(still bool) []record.Event {
	perceived := p.perceiver.GetResult()
	events := p.session.Observe(session.Frame{
		Observation:   perceived.Observation,
		Still:         still,
		StrictMode:    p.robot.UpdateStrictMode(p.session.GetTrackerView().MatchedLastObservation, perceived.Time),
		Suspended:     p.robot.IsResettingBoard(p.session.GetRecord()),
		InTransit:     p.robot.IsSliding(),
		MayBeMirrored: p.perceiver.MayBeMirrored(),
		DetectToppled: func() []game.BoardPoint { return p.robot.DetectToppled(perceived) },
	})
	if p.session.GetMatchedPosition() != nil {
		p.perceiver.ConfirmOrientation()
	}
	return events
}

func (p *Pipeline) handleOutage(reason message.WorkspaceReason, now time.Time) []message.Message {
	lastFrameAt := p.session.GetLastFrameTime()
	return slices.Concat(
		p.robot.HandleOutage(reason, now),
		p.buildGameMessages(nil, lastFrameAt),
		p.buildPieces(lastFrameAt),
		p.completeReplies(p.robot.ExpireExpectation(p.getRobotInput(), now)),
	)
}

// buildGameMessages returns the session's messages for events, and notifies perception of those that concern it.
func (p *Pipeline) buildGameMessages(events []record.Event, at time.Time) []message.Message {
	for _, event := range events {
		if event.Type == record.GameStarted && !event.IsContinuation {
			p.perceiver.BeginGame()
		}
		if event.Mirrors {
			p.perceiver.ReverseMirroring()
		}
		if session.IsDetectedSetUp(event) {
			p.perceiver.LogOrientationWarning()
		}
	}
	return p.session.BuildMessages(events, p.getConditions(), at)
}

func (p *Pipeline) buildPieces(at time.Time) []message.Message {
	pieces, changed := p.robot.BuildPieces(p.getRobotInput())
	if !changed {
		return nil
	}
	pieces.Header = p.session.AllocateHeader(message.TopicPieces, at)
	return []message.Message{pieces}
}

func (p *Pipeline) getPerceptionHints() perception.Hints {
	view := p.session.GetTrackerView()
	return perception.Hints{
		Idle:                  view.MatchedLastObservation && p.robot.IsIdle() && !p.perceiver.GetResult().Still,
		NeedsSecondModel:      view.NeedsSecondModel,
		AcceptsGameInProgress: view.AcceptsGameInProgress,
		ExpectsStandardStart:  view.ExpectsStandardStart,
		ComputeMismatchCost:   view.ComputeMismatchCost,
		IsNewGameSetUp:        view.IsNewGameSetUp,
	}
}

func (p *Pipeline) getRobotInput() robot.Input {
	return robot.Input{
		Perceived:            p.perceiver.GetResult(),
		Stalled:              p.session.IsStalled(),
		GameID:               p.session.GetGameID(),
		Record:               p.session.GetRecord(),
		FrameMatchesPosition: p.session.GetMatchedPosition() != nil,
		ValidateMove:         p.session.ValidateMove,
	}
}

func (p *Pipeline) getConditions() session.Conditions {
	providerStatus := p.getProviderStatus()
	perceived := p.perceiver.GetResult()
	conditions := session.Conditions{
		Provider:       providerStatus.Provider,
		ProviderReason: providerStatus.Reason,
		Calibration:    message.CalibrationOrigin(perceived.Origin),
		IsWhiteUnknown: perceived.IsWhiteUnknown,
		OccupancyOnly:  perceived.HasUniformTypes,
	}
	conditions.Arm, conditions.ArmProblem = p.robot.GetArmState()
	conditions.FrozenSuspected, conditions.FrozenConfirmed = p.robot.DetectFrozenSource()
	return conditions
}

func (p *Pipeline) updateCaptureHints() {
	hints := CaptureHints{ChangeFilter: p.perceiver.GetChangeFilter()}
	hints.ChangeFilter.MaxIdleInterval = p.robot.GetMaxIdleInterval()
	hints.Frozen, _ = p.robot.DetectFrozenSource()
	p.captureHints.Store(&hints)
}
