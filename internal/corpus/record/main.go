// Command record runs the pipeline on labelled games, and saves each game's observations as a corpus.Recording.
//
// Usage: record OUTPUT_DIRECTORY GAME_DIRECTORY...
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"boardwatch/camera"
	"boardwatch/internal/corpus"
	"boardwatch/internal/eval"
	"boardwatch/internal/pipeline"
	"boardwatch/mqtt/message"
	"boardwatch/vision"
)

func main() {
	if err := recordGames(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func recordGames(arguments []string) error {
	if len(arguments) < 2 {
		return errors.New("usage: record OUTPUT_DIRECTORY GAME_DIRECTORY [GAME_DIRECTORY ...]")
	}
	outputDirectory := arguments[0]
	if err := os.MkdirAll(outputDirectory, 0o750); err != nil {
		return err
	}
	models, err := vision.LoadModels(vision.Config{Provider: vision.CPU}, "")
	if err != nil {
		return err
	}
	defer models.Close()
	for _, gameDirectory := range arguments[1:] {
		recording, err := recordGame(models, gameDirectory)
		if err == nil {
			err = recording.Save(filepath.Join(outputDirectory, recording.Name+corpus.FileExtension))
		}
		if err != nil {
			return fmt.Errorf("%s: %w", gameDirectory, err)
		}
	}
	return nil
}

func recordGame(models vision.Models, directory string) (*corpus.Recording, error) {
	truth, err := eval.LoadGroundTruth(directory)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(directory, "frames")
	if _, err := os.Stat(path); err != nil {
		path = filepath.Join(directory, eval.VideoFile)
	}
	input, err := camera.OpenRecording(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = input.Close() }()

	recording := &corpus.Recording{
		Name:     filepath.Base(directory),
		StartFEN: truth.StartFEN,
		Moves:    truth.Moves,
		Result:   truth.Result,
	}
	for _, played := range truth.Played {
		recording.Played = append(recording.Played, corpus.PlayedMove{Ply: played.Ply, UCI: played.UCI})
	}
	board := pipeline.New(models, truth.BuildPipelineOptions(), slog.New(slog.DiscardHandler))
	source := &labellingSource{Source: input, framePlies: truth.FramePlies}
	err = board.Replay(context.Background(), source, func([]message.Message) error {
		if source.pending != nil {
			source.pending.Observation = board.GetObservation()
			source.pending.MayBeMirrored = board.MayBeMirrored()
			recording.Frames = append(recording.Frames, *source.pending)
			source.pending = nil
		}
		return nil
	})
	if err != nil {
		// A game that the tracker fails on belongs in the corpus too.
		log.Printf("%s: %v", directory, err)
	}
	return recording, nil
}

// labellingSource is a source that describes the last frame that it returned.
type labellingSource struct {
	camera.Source
	framePlies []*int
	readCount  int
	startTime  time.Time
	// pending describes the last frame, until it is stored.
	pending *corpus.Frame
}

func (s *labellingSource) Next(ctx context.Context) (camera.Frame, error) {
	frame, err := s.Source.Next(ctx)
	index := s.readCount
	s.readCount++
	if err != nil {
		return frame, err
	}
	if s.startTime.IsZero() {
		s.startTime = frame.Time
	}
	s.pending = &corpus.Frame{Offset: frame.Time.Sub(s.startTime), Still: frame.Still, Ply: -1}
	if index < len(s.framePlies) && s.framePlies[index] != nil {
		s.pending.Ply = *s.framePlies[index]
	}
	return frame, nil
}
