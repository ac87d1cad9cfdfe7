package main

import (
	"context"
	"log/slog"

	"boardwatch/internal/eval"
	"boardwatch/vision"
)

//nolint:lll // A struct tag cannot be wrapped.
type evalCommand struct {
	Dir       string `arg:"" help:"Searched for games (truth.json beside frames/ or video.mp4) and photo sets (labels.jsonl)."`
	JSON      bool   `name:"json" help:"Print JSON instead of tables."`
	MovesOnly bool   `help:"Score a game's moves but not its frames, which is several times faster."`
	modelFlags
}

// Run scores the labelled data and prints the scores.
func (e evalCommand) Run(ctx context.Context, log *slog.Logger) error {
	models, err := vision.LoadModels(e.getVisionSettings())
	if err != nil {
		return err
	}
	defer models.Close()
	scores, err := eval.Evaluate(ctx, models, e.Dir, e.MovesOnly, log)
	if err != nil {
		return err
	}
	return printResult(scores, e.JSON)
}
