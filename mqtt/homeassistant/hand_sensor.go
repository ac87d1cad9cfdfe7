package homeassistant

import (
	"time"

	"boardwatch/mqtt/message"
)

// The payloads of a binary sensor.
const (
	sensorOn      = "ON"
	sensorOff     = "OFF"
	sensorUnknown = "None"
)

// handOffDelay keeps the sensor on between the several hand movements of one move, such as a capture.
const handOffDelay = time.Second

// handSensor infers from workspace messages whether something is over the board.
type handSensor struct {
	lastObstructedTime time.Time
}

// update returns the sensor's payload after workspace.
func (s *handSensor) update(workspace message.Workspace) string {
	captureTime := time.Time(workspace.Time)
	switch workspace.Reason {
	case message.ReasonObstructed:
		s.lastObstructedTime = captureTime
		return sensorOn
	case "", message.ReasonMoving, message.ReasonArmCalibration:
		if captureTime.Sub(s.lastObstructedTime).Abs() < handOffDelay {
			return sensorOn
		}
		return sensorOff
	default:
		s.lastObstructedTime = time.Time{}
		return sensorUnknown
	}
}
