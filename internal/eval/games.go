package eval

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"boardwatch/camera"
	"boardwatch/internal/pipeline"
	"boardwatch/mqtt/message"
	"boardwatch/vision"
	"boardwatch/vision/perception"
)

// GameScore is the tracking accuracy on one recorded game.
type GameScore struct {
	Name  string `json:"name"`
	Plies int    `json:"plies"`
	// CorrectPrefix counts the plies of the final record before its first error, and Matched counts all that are at the
	// correct index. Both include Reordered: inferred plies that are correct except for their order.
	CorrectPrefix int `json:"right"`
	Matched       int `json:"found"`
	Reordered     int `json:"reordered"`
	// WrongResult is false if the labels have no result.
	WrongResult bool `json:"wrong_result"`
	Perfect     bool `json:"perfect"`
	// Inferred, WrongSeen and WrongInferred count published moves, including any taken back later.
	Inferred      int `json:"inferred"`
	WrongSeen     int `json:"wrong_seen"`
	WrongInferred int `json:"wrong_inferred"`
	// Frames counts the frames whose position is labelled.
	Frames int `json:"frames"`
	// Adapted is the pipeline's accuracy on those frames, with the exemplars from earlier frames.
	Adapted Accuracy `json:"taught"`
	// SingleImage is the large model's accuracy on each of those frames alone.
	SingleImage Accuracy          `json:"cold"`
	Orientation OrientationCounts `json:"orientation"`
	Identity    IdentityScore     `json:"identity"`
	// UnderPromotions counts the labelled promotions to a piece other than a queen, and UnderPromotionsRead those that
	// were published with that piece.
	UnderPromotions     int `json:"under_promotions"`
	UnderPromotionsRead int `json:"under_promotions_read"`
	// Hands is nil if the game's frames have no hand labels.
	Hands *HandCounts `json:"hands,omitempty"`
	// Error is the cause, if tracking failed.
	Error string `json:"error,omitempty"`
}

func scoreGame(ctx context.Context, models vision.Models, dir string, movesOnly bool) (GameScore, error) {
	truth, err := LoadGroundTruth(dir)
	if err != nil {
		return GameScore{}, fmt.Errorf("%s: %w", filepath.Join(dir, GroundTruthFile), err)
	}
	path := filepath.Join(dir, "frames")
	if _, err := os.Stat(path); err != nil {
		path = filepath.Join(dir, VideoFile)
	}
	recording, err := camera.OpenRecording(path)
	if err != nil {
		return GameScore{}, err
	}
	defer func() { _ = recording.Close() }()

	score := GameScore{Name: filepath.Base(dir), Plies: len(truth.Moves)}
	board := pipeline.New(models, truth.BuildPipelineOptions(), slog.New(slog.DiscardHandler))
	moves := moveScorer{truth: truth, seenByPly: map[int]bool{}}
	frames := newFrameScorer(score.Name, truth, recording.Len())
	source := &lastFrameSource{Source: recording}
	err = board.Replay(ctx, source, func(messages []message.Message) error {
		if !movesOnly {
			frames.addFrame(source, board, perception.NewImageAnalyser(models))
		}
		for _, published := range messages {
			if move, ok := published.(message.Move); ok {
				moves.addMove(move, &score)
			}
		}
		return nil
	})
	if err != nil {
		score.Error = err.Error()
	}
	if !movesOnly {
		frames.fillScore(&score)
	}
	moves.scoreUnderPromotions(&score)
	moves.scoreRecord(board.GetRecord(), &score)
	return score, ctx.Err()
}
