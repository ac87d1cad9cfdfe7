package pipeline

import "boardwatch/mqtt/message"

// ExecuteExternalCommand is ExecuteCommand for a command that a component outside the pipeline executes. The command
// gets the same checks of its id and preconditions. execute may itself call ExecuteCommand.
func (p *Pipeline) ExecuteExternalCommand(payload []byte, execute func(message.Command) error) message.Reply {
	command, err := p.session.ValidateCommand(payload)
	if err == nil {
		err = execute(command)
	}
	if err != nil {
		return p.RefuseCommand(payload, err)
	}
	return p.session.AcceptCommand(payload, message.Reply{})
}
