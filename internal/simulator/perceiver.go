package simulator

import (
	"fmt"
	"image"

	"boardwatch/calibrate"
	"boardwatch/camera"
	"boardwatch/game"
	"boardwatch/game/observation"
	"boardwatch/mqtt/message"
	"boardwatch/vision"
	"boardwatch/vision/perception"
)

// ProcessFrame implements pipeline.Perceiver. It draws the board into frame, which must come from OpenSource.
func (b *Board) ProcessFrame(frame camera.Frame, _ perception.Hints) (perception.Timing, error) {
	b.sensor.frameTime = frame.Time
	b.sensor.capture(&b.table, b.listOccluders())
	b.hand.remainingFrameCount = max(b.hand.remainingFrameCount-1, 0)
	return perception.Timing{}, nil
}

// listOccluders returns the regions of the view, in squares, that are hidden. The arm reaches in from Black's side, and
// the person from White's.
func (b *Board) listOccluders() []image.Rectangle {
	var occluders []image.Rectangle
	if b.arm.gripper != nil {
		cells := getCell(b.arm.gripper.NearestSquare())
		cells.Min.Y = 0
		occluders = append(occluders, cells)
	}
	if b.hand.remainingFrameCount > 0 {
		for _, square := range b.hand.squares {
			cells := getCell(square)
			cells.Max.Y = calibrate.ViewRows
			occluders = append(occluders, cells)
		}
	}
	return occluders
}

// GetResult implements pipeline.Perceiver.
func (b *Board) GetResult() perception.Result {
	return perception.Result{
		Time:               b.sensor.frameTime,
		Observation:        b.sensor.observation,
		IsCurrent:          true,
		HasView:            true,
		Board:              b.sensor.snapshot,
		Origin:             calibrate.SourceGiven,
		IsOrientationKnown: true,
		ModelOcclusion:     b.sensor.occlusion,
		EstimatePose:       func(bool) *vision.PoseMap { return nil }, // The observation's bases are exact.
	}
}

// ReadWithBothModels implements pipeline.Perceiver.
func (b *Board) ReadWithBothModels() (*observation.Observation, error) {
	return b.sensor.observation, nil
}

// ExecuteCommand implements pipeline.Perceiver. It refuses every command, because the board's location is exact.
func (*Board) ExecuteCommand(command message.Command) error {
	return fmt.Errorf("%s needs a camera, and this board is virtual", command.GetEnvelope().Type)
}

// fixedPerception implements the methods of pipeline.Perceiver that adapt to a camera or to a chess set. An ideal
// sensor has nothing to adapt or to persist.
type fixedPerception struct{}

func (fixedPerception) DiscardView()                                               {}
func (fixedPerception) GetChangeFilter() camera.ChangeFilter                       { return camera.ChangeFilter{} }
func (fixedPerception) ConfirmOrientation()                                        {}
func (fixedPerception) MayBeMirrored() bool                                        { return false }
func (fixedPerception) ReverseMirroring()                                          {}
func (fixedPerception) LogOrientationWarning()                                     {}
func (fixedPerception) IsMirrored() bool                                           { return false }
func (fixedPerception) GetCornerOverride() (none perception.CornerOverride)        { return none }
func (fixedPerception) Restore(perception.CornerOverride, bool) bool               { return false }
func (fixedPerception) BeginGame()                                                 {}
func (fixedPerception) AddSample(*observation.LabelledObservation, *game.Position) {}
func (fixedPerception) SaveExemplars()                                             {}
