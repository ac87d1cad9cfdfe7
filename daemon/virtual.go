package daemon

import (
	"context"
	"fmt"
	"log/slog"

	"boardwatch/camera"
	"boardwatch/internal/pipeline"
	"boardwatch/mqtt"
	"boardwatch/mqtt/message"
	"boardwatch/vision"
)

// VirtualBoard replaces a board's camera and models. Only the source is used outside the board's loop.
type VirtualBoard interface {
	pipeline.VirtualBoard
	// OpenSource returns the source of the frames.
	OpenSource() camera.Source
	// GetState returns the true state, for the operator's page.
	GetState() *message.Simulation
	// HandleMessage receives each published message.
	HandleMessage(published message.Message)
	// ListStartupCommands returns the commands to execute before the first frame.
	ListStartupCommands() []message.Command
}

// describeSource names the source of the board's frames, with no secrets.
func (c *Config) describeSource() string {
	if c.Virtual != nil {
		return "a virtual board"
	}
	return c.Camera.Redacted()
}

func (b *board) openSource(ctx context.Context) (camera.Source, error) {
	if b.config.Virtual != nil {
		return b.config.Virtual.OpenSource(), nil
	}
	return camera.Open(ctx, b.config.Camera, b.outputs.log)
}

// createPipeline ignores models if the board is virtual.
func (b *board) createPipeline(models vision.Models, options pipeline.Options, log *slog.Logger) *pipeline.Pipeline {
	if b.config.Virtual != nil {
		return pipeline.NewVirtual(b.config.Virtual, options, log)
	}
	return pipeline.New(models, options, log)
}

// startVirtualBoard connects the virtual board, if there is one, to the pipeline's messages and executes its commands.
func (b *board) startVirtualBoard() error {
	if b.config.Virtual == nil {
		return nil
	}
	b.outputs.addListener(b.config.Virtual.HandleMessage)
	for _, command := range b.config.Virtual.ListStartupCommands() {
		if reply := b.handleCommand(mqtt.Command{Payload: message.Encode(command)}); !reply.OK {
			return fmt.Errorf("the virtual board's %s command failed: %s", command.GetEnvelope().Type, reply.Message)
		}
	}
	return nil
}

// getSimulation returns nil unless the board is virtual.
func (b *board) getSimulation() *message.Simulation {
	if b.config.Virtual == nil {
		return nil
	}
	return b.config.Virtual.GetState()
}
