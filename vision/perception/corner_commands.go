package perception

import (
	"errors"
	"fmt"

	"boardwatch/calibrate"
	"boardwatch/game"
	"boardwatch/mqtt/message"
)

// CornerOverride holds the corners set by command. The zero value means that there is no override.
type CornerOverride struct {
	Corners calibrate.Corners `json:"corners"`
	// ConfiguredCorners are the configured corners at the time, if any. The override lapses when they change.
	ConfiguredCorners calibrate.Corners `json:"over,omitzero"`
}

// GetCornerOverride returns the corners set by command, which the caller persists for Restore.
func (p *Perceiver) GetCornerOverride() CornerOverride { return p.cornerOverride }

// Restore applies the persisted settings of an earlier run, and reports whether override still applies.
func (p *Perceiver) Restore(override CornerOverride, mirrored bool) (overrideApplied bool) {
	if override != (CornerOverride{}) && override.ConfiguredCorners.IsNear(p.getConfiguredCorners()) {
		p.resetCalibration(&override.Corners)
		return true
	}
	if mirrored && p.orientation.source != sourceCorners {
		p.orientation.rotation = game.Mirrored
	}
	return false
}

// ExecuteCommand executes a recalibrate, set_corners or turn_board command. After success the board's location is
// unverified until the next frame.
func (p *Perceiver) ExecuteCommand(command message.Command) error {
	switch command := command.(type) {
	case *message.RecalibrateCommand:
		p.resetCalibration(nil)
		return nil
	case *message.SetCornersCommand:
		return p.setCorners(command)
	case *message.TurnBoardCommand:
		return p.turnBoard(command.Quarters)
	}
	return fmt.Errorf("%s is not a calibration command", command.GetEnvelope().Type)
}

func (p *Perceiver) setCorners(command *message.SetCornersCommand) error {
	var corners *calibrate.Corners
	if command.Corners != nil {
		corners = new(calibrate.Corners)
		if err := corners.UnmarshalText(fmt.Append(nil, command.Corners)); err != nil {
			return err
		}
	}
	p.resetCalibration(corners)
	p.sideLearner.isOrientationCommanded = corners != nil
	return nil
}

func (p *Perceiver) turnBoard(quarters int) error {
	corners, found := p.GetResult().GetCorners()
	if !found {
		return ErrBoardNotVisible
	}
	if quarters <= -cornerCount || quarters >= cornerCount {
		return errors.New("quarters must be from -3 to 3")
	}
	var rotated calibrate.Corners
	for i := range rotated {
		rotated[i] = corners[(i+quarters+cornerCount)%cornerCount]
	}
	p.resetCalibration(&rotated)
	p.sideLearner.isOrientationCommanded = true
	return nil
}

// resetCalibration locates the board again: at override, or if that is nil, as configured.
func (p *Perceiver) resetCalibration(override *calibrate.Corners) {
	corners := p.configuredCorners
	p.cornerOverride = CornerOverride{}
	if override != nil {
		corners = override
		p.cornerOverride = CornerOverride{Corners: *override, ConfiguredCorners: p.getConfiguredCorners()}
	}
	p.gridTracker.Reset(corners)
	p.orientation.reset(corners)
	p.DiscardView()
}

// getConfiguredCorners returns the zero value if no corners are configured.
func (p *Perceiver) getConfiguredCorners() calibrate.Corners {
	if p.configuredCorners == nil {
		return calibrate.Corners{}
	}
	return *p.configuredCorners
}
