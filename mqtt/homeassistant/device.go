package homeassistant

import (
	"context"
	"strings"
	"time"

	"boardwatch/game"
	"boardwatch/mqtt"
	"boardwatch/mqtt/message"
	"boardwatch/web/diagram"
)

const (
	snapshotInterval = time.Minute
	// snapshotTimeout limits how long a failed camera delays the hand sensor and the diagram, which are sent after it.
	snapshotTimeout = time.Second
)

// SnapshotFunc returns the camera's current frame as a JPEG.
type SnapshotFunc func(context.Context) ([]byte, error)

// Device derives, from a board's messages, the topics that Home Assistant needs in addition to them.
type Device struct {
	names  deviceNames
	topics *mqtt.AuxiliaryTopics
	// enabled is false if discovery is off or the device is being removed.
	enabled bool
	// takeSnapshot is nil unless Config.Camera is set.
	takeSnapshot SnapshotFunc

	handSensor       handSensor
	handState        string
	diagramInput     diagramInput
	lastSnapshotTime time.Time
	announcedMove    message.OpponentMove
}

// diagramInput is the part of a position message that determines the diagram.
type diagramInput struct {
	fen      string
	lastMove string
}

// NewDevice returns the device of board. takeSnapshot is called only if config.Camera is set.
func NewDevice(config Config, board string, takeSnapshot SnapshotFunc) *Device {
	names := deviceNames{prefix: config.getPrefix(), board: board}
	switch config.Discovery {
	case DiscoveryOff:
		return &Device{}
	case DiscoveryRemove:
		// An empty retained message deletes the one on the broker.
		return &Device{topics: mqtt.NewAuxiliaryTopics("",
			mqtt.Message{Topic: names.formatDiscoveryTopic(), Retain: true},
			mqtt.Message{Topic: names.formatDeviceTopic(topicHand), Retain: true},
			mqtt.Message{Topic: names.formatDeviceTopic(topicDiagram), Retain: true},
		)}
	}
	discovery := mqtt.Message{
		Topic:   names.formatDiscoveryTopic(),
		Payload: encodeDiscovery(names, config.Camera),
		Retain:  true,
	}
	d := &Device{names: names, topics: mqtt.NewAuxiliaryTopics(config.getStatusTopic(), discovery), enabled: true}
	if config.Camera {
		d.takeSnapshot = takeSnapshot
	}
	d.publishHandState(sensorUnknown)
	return d
}

// GetAuxiliaryTopics returns the topics to pass to the board's publisher, or nil if discovery is off.
func (d *Device) GetAuxiliaryTopics() *mqtt.AuxiliaryTopics { return d.topics }

// HandleMessage updates the device from one of the board's messages. It never blocks, and is for one goroutine.
func (d *Device) HandleMessage(m message.Message) {
	if !d.enabled {
		return
	}
	switch m := m.(type) {
	case message.Position:
		d.handlePosition(m)
	case message.Opponent:
		d.handleOpponent(m)
	case message.Workspace:
		d.publishHandState(d.handSensor.update(m))
		if captureTime := time.Time(m.Time); captureTime.Sub(d.lastSnapshotTime).Abs() >= snapshotInterval {
			d.lastSnapshotTime = captureTime
			d.publishSnapshot()
		}
	}
}

func (d *Device) handlePosition(position message.Position) {
	input := diagramInput{fen: position.FEN}
	if position.LastMove != nil {
		input.lastMove = *position.LastMove
	}
	if input == d.diagramInput {
		return
	}
	d.diagramInput = input
	d.topics.Set(mqtt.AuxiliaryValue{Topic: d.names.formatDeviceTopic(topicDiagram), Retain: true, Render: input.render})
	d.publishSnapshot()
}

func (input diagramInput) render(context.Context) []byte {
	placementField, _, _ := strings.Cut(input.fen, " ")
	placement, err := game.ParsePlacement(placementField)
	if err != nil {
		return nil
	}
	return diagram.RenderBoard(placement, input.lastMove, false)
}

func (d *Device) publishHandState(state string) {
	if state == d.handState {
		return
	}
	d.handState = state
	render := func(context.Context) []byte { return []byte(state) }
	d.topics.Set(mqtt.AuxiliaryValue{Topic: d.names.formatDeviceTopic(topicHand), Retain: true, Render: render})
}

// publishSnapshot does not retain the image, so none stays on the broker after Config.Camera is turned off.
func (d *Device) publishSnapshot() {
	if d.takeSnapshot != nil {
		d.topics.Set(mqtt.AuxiliaryValue{Topic: d.names.formatDeviceTopic(topicCamera), Render: d.renderSnapshot})
	}
}

func (d *Device) renderSnapshot(ctx context.Context) []byte {
	ctx, cancel := context.WithTimeout(ctx, snapshotTimeout)
	defer cancel()
	jpeg, err := d.takeSnapshot(ctx)
	if err != nil {
		return nil // the board's status reports the camera's problem
	}
	return jpeg
}
