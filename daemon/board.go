package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"boardwatch/camera"
	"boardwatch/daemon/metrics"
	"boardwatch/game/record"
	"boardwatch/internal/clips"
	"boardwatch/internal/pipeline"
	"boardwatch/mqtt"
	"boardwatch/mqtt/message"
	"boardwatch/opponent"

	"golang.org/x/time/rate"
)

const tickInterval = 250 * time.Millisecond

// Each command may wait for the disk, so an unlimited rate would starve the frames.
const (
	maxCommandsPerSecond = 20
	maxCommandBurst      = 100
)

// The subjects under which the daemon reports problems to the pipeline. Each has at most one problem at a time.
const (
	subjectGPIO    = "gpio"
	subjectBroker  = "broker"
	subjectDisk    = "disk"
	subjectJournal = "journal"
	subjectSource  = "source"
)

// board connects a pipeline to its inputs and outputs. The goroutine that calls runLoop owns it.
type board struct {
	config Config
	// pipeline is nil until resumeGame.
	pipeline       *pipeline.Pipeline
	outputs        *outputs
	clips          *clips.Recorder
	commandLimiter *rate.Limiter
	stalls         stallTracker
	// recovered is nil after resumeGame.
	recovered *recoveredState
	// metrics is nil if the page is turned off.
	metrics *metrics.Board
	// spectatorDelay is shared by all boards.
	spectatorDelay *spectatorDelay
	opponent       *opponent.Controller

	// requests are functions that other goroutines need the loop to run.
	requests chan func()
	// snapshotWaiters each receive a copy of the next frame.
	snapshotWaiters []chan<- snapshot
	// loopAdvanced is set after each iteration of the loop, and cleared by the watchdog.
	loopAdvanced atomic.Bool
}

// runLoop handles frames, commands and ticks until ctx ends or the pipeline fails.
func (b *board) runLoop(ctx context.Context, captures <-chan capture) error {
	defer b.publishShutdown()
	ticker := time.NewTicker(tickInterval)
	defer ticker.Stop()
	for {
		b.updateOpponent()
		b.metrics.RecordLoopIteration(b.outputs.publisher.IsConnected())
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
			b.handleTick()
		case command := <-b.outputs.publisher.Commands():
			b.handleCommand(command)
		case request := <-b.requests:
			request()
		case callback := <-b.opponent.Callbacks():
			callback()
		case commandType := <-b.outputs.pins.Presses():
			b.handleCommand(mqtt.Command{Payload: fmt.Appendf(nil, `{"type":%q}`, commandType)})
		case c := <-captures:
			if err := b.handleCapture(c); err != nil {
				return err
			}
		}
		b.loopAdvanced.Store(true)
	}
}

// publishShutdown revokes the workspace lease, cancels a pending expect, and marks the retained state as out of sync.
func (b *board) publishShutdown() {
	const reason = "boardwatch has stopped; start it again"
	b.outputs.publish(append(b.pipeline.HandleCameraLost(reason, time.Now()), b.pipeline.CancelExpectation(reason)...))
	b.outputs.publish(b.opponent.WithdrawPlan())
	b.pipeline.Tick(time.Now()) // saves the robot's state
}

func (b *board) handleTick() {
	defer b.stalls.recordBlockingWork(time.Now())
	b.outputs.publish(b.pipeline.Tick(time.Now()))
	b.reportProblem(subjectGPIO, b.outputs.getGPIOProblem())
	b.reportProblem(subjectBroker, b.outputs.getBrokerProblem())
	b.reportProblem(subjectDisk, b.outputs.store.flushPending())
	if b.pipeline.GetRecord() != nil {
		b.reportProblem(subjectJournal, nil)
	}
	b.pipeline.SaveExemplars()
	b.clips.FlushIfDue(time.Now())
}

// reportProblem replaces the problem of subject in the status. A nil problem clears it.
func (b *board) reportProblem(subject string, problem *message.Problem) {
	b.outputs.publish(b.pipeline.SetProblem(subject, problem))
}

func (b *board) handleCapture(c capture) error {
	switch {
	case errors.Is(c.err, io.EOF):
		b.metrics.RecordSourceEnd()
		b.publishAndTriggerClips(cause{time: b.stalls.getEarliestCaptureTime()}, b.pipeline.HandleSourceEnded())
		b.reportProblem(subjectSource, &message.Problem{
			Code:    message.ProblemSourceEnded,
			Message: "the recording has ended; restart boardwatch to play it again",
		})
		return nil
	case c.err != nil:
		b.outputs.publish(b.pipeline.HandleCameraLost(c.err.Error(), time.Now()))
		return nil
	default:
		defer close(c.released)
		return b.handleFrame(c.frame)
	}
}

func (b *board) handleFrame(frame camera.Frame) error {
	if b.config.OnFirstFrame != nil {
		b.config.OnFirstFrame(frame.Time)
		b.config.OnFirstFrame = nil
	}
	b.stalls.recordFrame(frame)
	messages, err := b.pipeline.ProcessFrame(frame)
	if err != nil {
		return err
	}
	defer b.stalls.recordBlockingWork(time.Now())
	b.publishAndTriggerClips(cause{time: b.stalls.getEarliestCaptureTime()}, messages)
	if b.pipeline.GetMatchedPosition() != nil || b.pipeline.GetRecord() == nil {
		b.stalls.recordCaughtUp()
	}
	b.metrics.RecordFrame(b.pipeline, frame.Time)
	b.bufferClipFrame(frame, slices.ContainsFunc(messages, isGameMessage))
	b.deliverSnapshots(frame)
	return nil
}

func isGameMessage(m message.Message) bool {
	return m.Topic() != message.TopicWorkspace && m.Topic() != message.TopicPieces
}

// handleCommand executes or refuses a command from any source, publishes the result, and returns the reply.
func (b *board) handleCommand(command mqtt.Command) message.Reply {
	now := time.Now()
	defer b.stalls.recordBlockingWork(now)
	commandCause := cause{time: now}
	var messages []message.Message
	var reply message.Reply
	switch {
	case !b.commandLimiter.Allow():
		reply = b.pipeline.RefuseCommand(command.Payload, message.CommandError{
			Code: message.ErrorTooFast,
			Message: fmt.Sprintf(
				"there have been more than %d commands a second; send it again later", maxCommandsPerSecond),
		})
	case command.Retained:
		reply = b.pipeline.RefuseCommand(command.Payload, message.CommandError{
			Code: message.ErrorRetained,
			Message: "a retained command would act again on each connection; " +
				"clear it with an empty retained message, and send it unretained",
		})
	case isDelayCommand(command.Payload):
		// It does not affect the game, so it is not journalled.
		reply = b.spectatorDelay.executeCommand(command.Payload)
	case opponent.IsOpponentCommand(command.Payload):
		reply = b.pipeline.ExecuteExternalCommand(command.Payload, b.opponent.ExecuteCommand)
		messages = b.opponent.Update(now)
		if reply.OK {
			commandCause.command = command.Payload
		}
	default:
		messages, reply = b.pipeline.ExecuteCommand(command.Payload, now)
		if reply.OK {
			commandCause.command = command.Payload
		}
	}
	if !reply.OK {
		b.outputs.log.Debug("refused a command", "reason", reply.Message)
	}
	if !reply.Deferred {
		messages = append(messages, reply)
	}
	b.publishAndTriggerClips(commandCause, messages)
	return reply
}

// publishAndTriggerClips publishes messages, and requests a clip for each that may result from a misread frame.
func (b *board) publishAndTriggerClips(cause cause, messages []message.Message) {
	b.outputs.publishBatch(cause, messages)
	for _, m := range messages {
		switch m := m.(type) {
		case message.Move:
			if m.Origin == message.OriginOperator || (m.Doubt != "" && m.Doubt != record.ReasonPosition) {
				b.clips.TriggerClip(m.Origin, 0, time.Time(m.Time))
			}
		case message.Event:
			switch m.Type {
			case record.Illegal, record.OutOfSync, record.Correction, record.Takeback:
				b.clips.TriggerClip(string(m.Type), len(m.Retracted), time.Time(m.Time))
			}
		}
	}
}

// bufferClipFrame passes frame to the clip recorder. isDecisive means that it caused a message about the game.
func (b *board) bufferClipFrame(frame camera.Frame, isDecisive bool) {
	annotated := clips.AnnotatedFrame{
		Frame:           frame,
		Changed:         b.pipeline.Timing.Vision > 0 || b.pipeline.GetObservation() == nil,
		ProducedMessage: isDecisive,
	}
	if corners, isFound := b.pipeline.GetCorners(); isFound && !b.pipeline.GetSettings().Paused {
		annotated.Corners = &corners
	}
	if position := b.pipeline.GetMatchedPosition(); position != nil {
		annotated.FEN = position.FEN()
	}
	b.clips.Add(annotated)
}
