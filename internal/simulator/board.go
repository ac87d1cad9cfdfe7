// Package simulator is a virtual chessboard with an arm, a magnet gantry and a person. It replaces a board's camera and
// perception with exact observations, so that the real session, tracker and robot code run with no hardware or model.
package simulator

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"

	"boardwatch/game"
	"boardwatch/mqtt/message"
	"boardwatch/robot"
)

// maxQueuedFaults limits the faults that are injected and not yet consumed.
const maxQueuedFaults = 100

// Options configure a Board.
type Options struct {
	// Robot gives the sizes of the squares and of the pieces.
	Robot robot.Config
	// Start is the position on the board at first. Nil selects the standard one.
	Start *game.Position
	// Uncalibrated leaves the arm's calibration to the user.
	Uncalibrated bool
	// MissRate and DropRate are the probabilities of those faults for each pick or slide. Seed makes them repeatable.
	MissRate float64
	DropRate float64
	Seed     uint64
}

// Board is a virtual board. It is not safe for concurrent use, except that the Source from OpenSource may be read by
// another goroutine.
type Board struct {
	fixedPerception
	options Options
	random  *rand.Rand
	table   table
	arm     arm
	hand    hand
	sensor  *sensor

	queuedFaults   []string
	collisionCount int
	// mirrorsGraveyard means that the robot has moved no piece since the set-up. Until it does, the pieces beside the
	// board follow the published graveyard, as if a person had laid out the spares.
	mirrorsGraveyard bool
}

// NewBoard returns a board with the pieces set up, or an error if a fault rate is out of range.
func NewBoard(options Options) (*Board, error) {
	if !(options.MissRate >= 0 && options.DropRate >= 0 && options.MissRate+options.DropRate <= 1) { // also NaN
		return nil, fmt.Errorf("the miss rate %g and the drop rate %g must be at least 0, with a sum of at most 1",
			options.MissRate, options.DropRate)
	}
	b := &Board{
		options:          options,
		random:           rand.New(rand.NewPCG(options.Seed, 0)),
		table:            table{config: options.Robot},
		sensor:           newSensor(),
		mirrorsGraveyard: true,
	}
	b.table.setPlacement(cmp.Or(options.Start, game.StartPosition()).Placement())
	b.sensor.capture(&b.table, nil)
	return b, nil
}

// MoveValidator returns the game's position after a move in UCI or SAN notation, without playing it.
type MoveValidator = func(move string) (*game.Position, error)

// Simulate executes command, and returns the resulting state. A command that fails changes nothing.
func (b *Board) Simulate(command *message.SimulateCommand, validateMove MoveValidator) (*message.Simulation, error) {
	var err error
	switch command.Action {
	case message.ActionPick:
		err = b.pickPiece(command.Point)
	case message.ActionPlace:
		err = b.placePiece(command.Point)
	case message.SimulateSlide:
		err = b.slidePiece(command.Path)
	case message.SimulatePark:
		b.arm.gripper = nil
	case message.SimulateMove:
		err = b.playMove(command.Move, validateMove)
	case message.SimulatePut:
		err = b.putPiece(command.Square, command.Piece)
	case message.SimulateSetUp:
		err = b.setUpPieces(command.FEN)
	case message.SimulateInject:
		err = b.injectFault(command.Fault)
	case message.SimulateGetState:
	default:
		err = fmt.Errorf("the action %.40q is none of pick, place, slide, park, move, put, set_up, inject and get_state",
			command.Action)
	}
	if err != nil {
		return nil, err
	}
	return b.GetState(), nil
}

// GetState returns the true state of the board, which the next frame shows.
func (b *Board) GetState() *message.Simulation {
	return &message.Simulation{
		Placement:      b.table.getPlacement(),
		OffBoard:       b.table.formatOffBoardPieces(),
		Held:           b.arm.held,
		Parked:         b.arm.gripper == nil,
		CollisionCount: b.collisionCount,
		Faults:         append([]string{}, b.queuedFaults...),
	}
}

// HandleMessage receives each message that the board's daemon publishes.
func (b *Board) HandleMessage(published message.Message) {
	if pieces, isPieces := published.(message.Pieces); isPieces && b.mirrorsGraveyard {
		b.table.setGraveyard(pieces.Graveyard)
	}
}

// ListStartupCommands returns the commands for the daemon to execute before the first frame: the arm's calibration,
// unless Options.Uncalibrated is set.
func (b *Board) ListStartupCommands() []message.Command {
	if b.options.Uncalibrated {
		return nil
	}
	calibration := message.CalibrateArmCommand{Type: message.CommandCalibrateArm}
	squareMM := b.options.Robot.GetSquareMM()
	for _, corner := range boardCorners {
		x := corner[0] * squareMM
		y := corner[1] * squareMM
		calibration.Points = append(calibration.Points, message.CalibrationPoint{
			Board: &message.Coordinates{X: &x, Y: &y},
			Arm:   &message.Coordinates{X: new(x + originXMM), Y: new(y + originYMM), Z: new(0.0)},
		})
	}
	return []message.Command{calibration}
}

func (b *Board) injectFault(fault string) error {
	if fault != message.FaultMiss && fault != message.FaultDrop {
		return errors.New("fault must be miss or drop")
	}
	if len(b.queuedFaults) == maxQueuedFaults {
		return fmt.Errorf("%d faults are queued, which is the limit", maxQueuedFaults)
	}
	b.queuedFaults = append(b.queuedFaults, fault)
	return nil
}

// drawFault returns the fault of one pick or slide, or "" for none. Queued faults precede random ones.
func (b *Board) drawFault() string {
	if len(b.queuedFaults) > 0 {
		fault := b.queuedFaults[0]
		b.queuedFaults = b.queuedFaults[1:]
		return fault
	}
	switch sample := b.random.Float64(); {
	case sample < b.options.MissRate:
		return message.FaultMiss
	case sample < b.options.MissRate+b.options.DropRate:
		return message.FaultDrop
	}
	return ""
}
