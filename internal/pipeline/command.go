package pipeline

import (
	"slices"
	"time"

	"boardwatch/game/record"
	"boardwatch/mqtt/message"
	"boardwatch/robot"
)

// ExecuteCommand executes a JSON command, and returns the messages that it causes and the reply, which is published
// after them unless it is Deferred. A command that is refused changes nothing.
func (p *Pipeline) ExecuteCommand(payload []byte, at time.Time) ([]message.Message, message.Reply) {
	command, err := p.session.ValidateCommand(payload)
	if err != nil {
		return nil, p.RefuseCommand(payload, err)
	}
	events, result, err := p.dispatchCommand(command, at)
	if err != nil {
		return nil, p.RefuseCommand(payload, err)
	}
	p.saveRobotState()
	messages := slices.Concat(p.buildGameMessages(events, at), p.buildPieces(at), p.completeReplies(result.Cancelled))
	return messages, p.session.AcceptCommand(payload, result.Reply)
}

// RefuseCommand returns the reply to a command that is not executed, because of cause.
func (p *Pipeline) RefuseCommand(payload []byte, cause error) message.Reply {
	return p.session.RefuseCommand(payload, cause)
}

// CancelExpectation returns the reply to the open expect command, if there is one, with reason as its message.
func (p *Pipeline) CancelExpectation(reason string) []message.Message {
	return p.completeReplies(p.robot.CancelExpectation(p.getRobotInput(), reason))
}

// dispatchCommand passes command to the component that executes it, and notifies the others that it affects.
func (p *Pipeline) dispatchCommand(
	command message.Command, at time.Time,
) (events []record.Event, result robot.CommandResult, err error) {
	switch command.GetEnvelope().Type {
	case message.CommandPlan, message.CommandExpect, message.CommandCalibrateArm, message.CommandSetGraveyard:
		result, err = p.robot.ExecuteCommand(command, p.getRobotInput(), at)
	case message.CommandRecalibrate, message.CommandSetCorners, message.CommandTurnBoard:
		if err = p.perceiver.ExecuteCommand(command); err == nil {
			p.session.Interrupt()
			p.robot.HandleRecalibration()
		}
	case message.CommandSetPosition:
		if events, err = p.session.ExecuteCommand(command, p.perceiver.ReadWithBothModels, at); err == nil {
			p.robot.ResetToppledBaseline()
		}
	case message.CommandSimulate:
		result.Reply.Simulation, err = p.executeSimulateCommand(command.(*message.SimulateCommand))
	case message.CommandMoveDone:
		p.robot.HandleMoveDone(at)
		events, err = p.session.ExecuteCommand(command, p.perceiver.ReadWithBothModels, at)
	default:
		events, err = p.session.ExecuteCommand(command, p.perceiver.ReadWithBothModels, at)
	}
	return events, result, err
}

func (p *Pipeline) completeReplies(replies []message.Reply) []message.Message {
	var messages []message.Message
	for _, reply := range replies {
		messages = append(messages, p.session.CompleteReply(reply))
	}
	return messages
}
