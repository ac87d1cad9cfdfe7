// Package demo plays a bundled rendered game through the real daemon.
package demo

import (
	"context"
	_ "embed" // for the bundled game
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"boardwatch/daemon"
	"boardwatch/mqtt"
	"boardwatch/mqtt/message"
)

//go:embed game.mp4
var video []byte

// WriteVideo writes the bundled game's video to directory, and returns its path.
func WriteVideo(directory string) (string, error) {
	path := filepath.Join(directory, "demo.mp4")
	return path, os.WriteFile(path, video, 0o600)
}

// Run plays the game once, and prints to output what a subscriber to the embedded broker receives.
func Run(ctx context.Context, config daemon.Config, output io.Writer, log *slog.Logger) error {
	if err := message.ValidateBoardID(config.Board); err != nil {
		return daemon.ConfigError{Err: err}
	}
	temporaryDir, err := os.MkdirTemp("", "boardwatch-demo")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(temporaryDir) }()
	if config.StateDir == "" {
		config.StateDir = temporaryDir
	}
	config.Camera.Source, err = WriteVideo(temporaryDir)
	if err != nil {
		return err
	}
	broker, err := startBroker(config, log)
	if err != nil {
		return err
	}
	defer broker.Close()
	config.MQTT = broker.GetOwnerConfig()

	_, _ = fmt.Fprintf(output, "Playing a rendered game in real time. Subscribed to %s at %s\n",
		message.FormatTopic(config.Board, "#"), broker.URL())
	config.OnServing = func(url string) { _, _ = fmt.Fprintf(output, "Watch it live at %s\n\n", url) }
	daemonCtx, stopDaemon := context.WithCancel(ctx)
	defer stopDaemon()
	printer := &messagePrinter{output: output, onSourceEnded: stopDaemon}
	client, err := mqtt.Subscribe(config.MQTT, config.Board, printer.handleMessage)
	if err != nil {
		return err
	}
	err = daemon.Run(daemonCtx, config, log)
	client.Close()
	if err != nil || ctx.Err() != nil {
		return err
	}
	if printer.lastPGN == "" {
		return errors.New("no game was seen in the bundled video")
	}
	_, err = fmt.Fprintf(output, "\n%s", printer.lastPGN)
	return err
}

// startBroker uses a free port if no address is configured and the default one is taken, as by another broker.
func startBroker(config daemon.Config, log *slog.Logger) (*mqtt.Broker, error) {
	reservations := daemon.ListReservations(config)
	broker, err := mqtt.StartBroker(config.MQTT.EmbeddedAddress, log, reservations...)
	if err != nil && config.MQTT.EmbeddedAddress == "" {
		return mqtt.StartBroker("127.0.0.1:0", log, reservations...)
	}
	return broker, err
}

// messagePrinter prints moves and events, and stores the latest PGN.
type messagePrinter struct {
	output        io.Writer
	onSourceEnded func()
	lastPGN       string
}

func (p *messagePrinter) handleMessage(topic string, payload []byte) {
	decoded, err := message.Decode(topic, payload)
	if err != nil {
		return
	}
	switch m := decoded.(type) {
	case message.PGN:
		p.lastPGN = m.Text
	case message.Move:
		_, _ = fmt.Fprintf(p.output, "move   ply %-2d  %-8s %-5s  %s\n", m.Ply, m.SAN, m.UCI, m.Origin)
	case message.Event:
		if m.Result == "" {
			_, _ = fmt.Fprintf(p.output, "event  %s\n", m.Type)
		} else {
			_, _ = fmt.Fprintf(p.output, "event  %s: %s by %s\n", m.Type, m.Result, m.Reason)
		}
	case message.Status:
		isSourceEnded := func(problem message.Problem) bool { return problem.Code == message.ProblemSourceEnded }
		if slices.ContainsFunc(m.Problems, isSourceEnded) {
			p.onSourceEnded()
		}
	}
}
