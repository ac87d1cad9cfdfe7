package daemon

import (
	"log/slog"
	"slices"
	"time"

	"boardwatch/mqtt"
	"boardwatch/mqtt/message"
	"boardwatch/robot/pins"
	"boardwatch/systemd"
)

// leaseSendFraction limits the wait for the network to this fraction of a clear lease. The receiver counts the
// lease from its arrival, so any wait extends it.
const leaseSendFraction = 10

// outputs sends a board's messages to the disk first, and then to the broker, the listeners, the log and systemd.
type outputs struct {
	publisher *mqtt.Publisher
	store     *gameStore
	pins      *pins.Pins
	log       *slog.Logger
	// statusPrefix names the board in systemd's status line, if the daemon has several.
	statusPrefix string
	lastStatus   message.Status
	listeners    []func(message.Message)
}

// cause is the frame, command or tick that produced a batch of messages.
type cause struct {
	// time is the moment from which the messages' age is measured: for a frame, its capture time.
	time time.Time
	// command, unless nil, is the payload to add to the journal.
	command []byte
}

// addListener registers a function that receives each message once it is queued for the broker. It must not block.
func (o *outputs) addListener(listener func(message.Message)) {
	o.listeners = append(o.listeners, listener)
}

func (o *outputs) notifyListeners(m message.Message) {
	for _, listener := range o.listeners {
		listener(m)
	}
}

// publish sends messages that no frame or command caused.
func (o *outputs) publish(messages []message.Message) {
	o.publishBatch(cause{time: time.Now()}, messages)
}

// publishBatch journals messages with one sync, and then publishes them in order. A workspace lease goes out first.
func (o *outputs) publishBatch(cause cause, messages []message.Message) {
	var queued []message.Message
	var publications []mqtt.Message
	for _, m := range messages {
		if workspace, isWorkspace := m.(message.Workspace); isWorkspace {
			o.publishWorkspace(workspace.SubtractAge(time.Now()))
			continue
		}
		publication := newPublication(m)
		publication.CaptureTime = cause.time
		if numbered, isNumbered := m.(message.Numbered); isNumbered {
			publication.OnDelivered = o.store.appendMessage(numbered)
		}
		queued = append(queued, m)
		publications = append(publications, publication)
	}
	o.store.commitEntries(cause.command)
	for _, publication := range publications {
		o.publisher.Publish(publication)
	}
	isLate := time.Since(cause.time) > mqtt.LateAfter
	for _, m := range queued {
		if numbered, isNumbered := m.(message.Numbered); isNumbered && isLate {
			m = numbered.AsLate()
		}
		o.notifyListeners(m)
	}
	for _, m := range queued {
		o.recordLocally(m)
	}
}

// recordLocally updates the log, systemd's status, the LED and the PGN files.
func (o *outputs) recordLocally(m message.Message) {
	switch m := m.(type) {
	case message.Move:
		o.log.Info("move", "ply", m.Ply, "san", m.SAN, "origin", m.Origin)
	case message.Event:
		o.log.Info(string(m.Type), "game", m.Game, "ply", m.Ply)
	case message.Status:
		o.logStatusChange(o.lastStatus, m)
		o.displayStatus(m)
		o.lastStatus = m
	case message.PGN:
		o.store.savePGN(m)
	}
}

// publishWorkspace bypasses the journal and the broker's queue.
func (o *outputs) publishWorkspace(workspace message.Workspace) {
	ttl := workspace.LeaseDuration()
	if workspace.Clear {
		ttl /= leaseSendFraction
	}
	o.pins.SetWorkspace(workspace.Clear, !workspace.Reason.IsFault(), workspace.LeaseDuration())
	o.publisher.PublishVolatile(workspace.Topic(), message.Encode(workspace), ttl)
	o.notifyListeners(workspace)
}

// newPublication encodes m for the broker's queue.
func newPublication(m message.Message) mqtt.Message {
	publication := mqtt.Message{Topic: m.Topic(), Payload: message.Encode(m), Retain: message.IsRetained(m.Topic())}
	switch m := m.(type) {
	case message.Numbered:
		publication.LatePayload = message.Encode(m.AsLate())
	case message.PGN:
		publication.CoalesceKey = m.Game
	}
	return publication
}

func (o *outputs) logStatusChange(previous, current message.Status) {
	if current.State != previous.State {
		o.log.Info("state", "now", current.State)
	}
	for _, problem := range current.Problems {
		if !slices.Contains(previous.Problems, problem) {
			o.log.Warn(problem.Message, "code", problem.Code)
		}
	}
	for _, problem := range previous.Problems {
		hasSameCode := func(other message.Problem) bool { return other.Code == problem.Code }
		if !slices.ContainsFunc(current.Problems, hasSameCode) {
			o.log.Info("a problem has cleared", "code", problem.Code)
		}
	}
}

// displayStatus sets systemd's status line and the LED.
func (o *outputs) displayStatus(status message.Status) {
	summary := o.statusPrefix + string(status.State)
	for _, problem := range status.Problems {
		summary += "; " + problem.Message
	}
	systemd.NotifyStatus(summary)
	switch {
	case len(status.Problems) > 0:
		o.pins.SetLED(pins.LEDFastBlink)
	case status.State == message.StatePlaying:
		o.pins.SetLED(pins.LEDOn)
	default:
		o.pins.SetLED(pins.LEDSlowBlink)
	}
}

func (o *outputs) getGPIOProblem() *message.Problem {
	if err := o.pins.Err(); err != nil {
		return &message.Problem{Code: message.ProblemGPIO, Message: err.Error() + "; check the chip and its driver"}
	}
	return nil
}

// getBrokerProblem does not count the first connection attempt as a problem.
func (o *outputs) getBrokerProblem() *message.Problem {
	if problem := o.publisher.GetProblem(); problem != nil && problem.Code != message.ProblemBrokerConnecting {
		return problem
	}
	return nil
}
