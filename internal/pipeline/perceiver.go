package pipeline

import (
	"errors"
	"log/slog"

	"boardwatch/camera"
	"boardwatch/game"
	"boardwatch/game/observation"
	"boardwatch/mqtt/message"
	"boardwatch/vision"
	"boardwatch/vision/perception"
)

// Perceiver turns frames into observations. perception.Perceiver documents the methods.
type Perceiver interface {
	ProcessFrame(frame camera.Frame, hints perception.Hints) (perception.Timing, error)
	GetResult() perception.Result
	ReadWithBothModels() (*observation.Observation, error)
	ExecuteCommand(command message.Command) error

	DiscardView()
	GetChangeFilter() camera.ChangeFilter
	ConfirmOrientation()
	LogOrientationWarning()
	IsMirrored() bool
	MayBeMirrored() bool
	ReverseMirroring()
	GetCornerOverride() perception.CornerOverride
	Restore(override perception.CornerOverride, mirrored bool) (overrideApplied bool)

	BeginGame()
	AddSample(sample *observation.LabelledObservation, position *game.Position)
	SaveExemplars()
}

// VirtualBoard is a Perceiver that needs no camera or model, and whose pieces are moved by commands.
type VirtualBoard interface {
	Perceiver
	// Simulate executes command. validateMove returns the game's position after a move, without playing it.
	Simulate(
		command *message.SimulateCommand, validateMove func(move string) (*game.Position, error),
	) (*message.Simulation, error)
}

// NewVirtual returns a pipeline that observes board. The options that concern perception are ignored.
func NewVirtual(board VirtualBoard, options Options, log *slog.Logger) *Pipeline {
	getProviderStatus := func() vision.ProviderStatus {
		return vision.ProviderStatus{Reason: "the board is virtual, so no model runs"}
	}
	return newPipeline(board, getProviderStatus, options, log)
}

func (p *Pipeline) executeSimulateCommand(command *message.SimulateCommand) (*message.Simulation, error) {
	board, isVirtual := p.perceiver.(VirtualBoard)
	if !isVirtual {
		return nil, errors.New("this board has a camera; simulate needs the virtual board of boardwatch simulate")
	}
	return board.Simulate(command, p.session.ValidateMove)
}
