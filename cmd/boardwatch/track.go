package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"boardwatch/camera"
	"boardwatch/daemon"
	"boardwatch/game"
	"boardwatch/internal/clips"
	"boardwatch/internal/pipeline"
	mqttmessage "boardwatch/mqtt/message"
	"boardwatch/vision"
)

const progressInterval = 3 * time.Second

type trackCommand struct {
	Recording string `arg:"" name:"video|dir" help:"A video file, a directory of stills in name order, or a saved clip."`
	FEN       string `name:"fen" help:"The first position, if not the usual start."`
	cornersFlag
	JSON bool `name:"json" help:"Print each JSON message that run would publish, then a summary."`
	modelFlags
}

func (trackCommand) Help() string {
	return "Follows the games in a recording as fast as it can. Stills count as a second apart.\n\n" +
		"Example: boardwatch track game.mp4 > game.pgn"
}

func (t trackCommand) Run(ctx context.Context, log *slog.Logger) (err error) {
	options := pipeline.Options{Corners: t.Corners}
	if t.FEN != "" {
		if options.Start, err = game.ParseFEN(t.FEN); err != nil {
			return daemon.ConfigError{Err: fmt.Errorf("--fen: %w", err)}
		}
	}
	readers, err := vision.LoadModels(t.getVisionSettings())
	if err != nil {
		return err
	}
	defer readers.Close()
	recording, err := camera.OpenRecording(t.Recording)
	if err != nil {
		return err
	}
	defer func() { _ = recording.Close() }()
	recording.UseCreationTime()

	var source camera.Source
	clip, err := clips.Open(t.Recording, recording)
	if err != nil {
		return err
	}
	if clip != nil {
		source = clip
		options.Start = cmp.Or(options.Start, clip.Start)
		options.Corners = cmp.Or(options.Corners, clip.Corners)
	} else {
		source = recording.Decimate()
		defer func() { _ = source.Close() }()
	}

	board := pipeline.New(readers, options, log)
	output := &trackOutput{json: t.JSON}
	lastProgressTime := time.Now()
	err = board.Replay(ctx, source, func(messages []mqttmessage.Message) error {
		if time.Since(lastProgressTime) > progressInterval {
			log.Info("tracking", "percent", recording.Progress(), "plies", output.moveCount)
			lastProgressTime = time.Now()
		}
		return output.printMessages(messages)
	})
	if status := board.GetStatus(); err == nil && len(status.Problems) > 0 {
		log.Warn("the record may stop short, as the recording ends with a problem",
			"problem", status.Problems[0].Message)
	}
	return errors.Join(err, output.finish(board))
}

// trackOutput prints the messages as JSON, or the games as PGN.
type trackOutput struct {
	json bool
	// parts are the latest game and any that it continues. They are printed once they can no longer change.
	parts     []mqttmessage.PGN
	moveCount int
}

func (o *trackOutput) printMessages(messages []mqttmessage.Message) (err error) {
	for _, message := range messages {
		switch typed := message.(type) {
		case mqttmessage.PGN:
			o.storePart(typed)
			continue
		case mqttmessage.Move:
			o.moveCount++
		case mqttmessage.Event:
			if typed.StartsNewGame() {
				o.parts = slices.DeleteFunc(o.parts, func(part mqttmessage.PGN) bool { return part.Plies == 0 })
				err = o.printParts("\n")
			}
		}
		if o.json && err == nil {
			object, _ := json.Marshal(message) // plain data, which cannot fail
			_, err = fmt.Printf("{\"topic\":%q,%s\n", message.Topic(), object[1:])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (o *trackOutput) storePart(pgn mqttmessage.PGN) {
	index := slices.IndexFunc(o.parts, func(part mqttmessage.PGN) bool { return part.Game == pgn.Game })
	if index >= 0 {
		o.parts[index] = pgn
	} else {
		o.parts = append(o.parts, pgn)
	}
}

func (o *trackOutput) printParts(suffix string) (err error) {
	var texts []string
	for _, part := range o.parts {
		texts = append(texts, part.Text)
	}
	o.parts = nil
	if !o.json && len(texts) > 0 {
		_, err = fmt.Print(strings.Join(texts, "\n"), suffix)
	}
	return err
}

func (o *trackOutput) finish(board *pipeline.Pipeline) error {
	if !o.json {
		return o.printParts("")
	}
	summary := struct {
		Topic string            `json:"topic"`
		Moves []string          `json:"moves"`
		State mqttmessage.State `json:"state"`
	}{Topic: "summary", Moves: []string{}, State: board.GetStatus().State}
	if record := board.GetRecord(); record != nil {
		summary.Moves = record.MainLine().Moves()
	}
	return printJSON(summary)
}
