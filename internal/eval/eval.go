// Package eval scores the pipeline on labelled games and photos, for the eval command.
package eval

import (
	"context"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"

	"boardwatch/vision"
)

// maxLabelBytes limits the size of a label file.
const maxLabelBytes = 64 << 20

// Scores are the results of Evaluate.
type Scores struct {
	Games  []GameScore  `json:"games"`
	Photos []PhotoScore `json:"photos"`
}

// Evaluate scores every game (a directory with truth.json) and photo set (a directory with labels.jsonl) under root.
// If movesOnly is true, the frames of games are not scored.
func Evaluate(
	ctx context.Context, models vision.Models, root string, movesOnly bool, log *slog.Logger,
) (Scores, error) {
	scores := Scores{Games: []GameScore{}, Photos: []PhotoScore{}}
	if _, err := os.ReadDir(root); err != nil {
		return scores, fmt.Errorf("%w; specify a directory of labelled games or photos", err)
	}
	// The trailing separator makes WalkDir follow a root that is a symbolic link.
	err := filepath.WalkDir(root+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		switch dir := filepath.Dir(path); entry.Name() {
		case GroundTruthFile:
			log.Info("tracking", "game", dir)
			score, err := scoreGame(ctx, models, dir, movesOnly)
			scores.Games = append(scores.Games, score)
			return err
		case photoLabelsFile:
			log.Info("reading", "photos", dir)
			score, err := scorePhotos(ctx, models, dir)
			for _, rejection := range score.Rejections {
				log.Warn("a photo was rejected; all its squares count as errors", "cause", rejection)
			}
			scores.Photos = append(scores.Photos, score)
			return err
		}
		return nil
	})
	if err == nil && len(scores.Games)+len(scores.Photos) == 0 {
		err = fmt.Errorf("no directory under %s contains %s or %s; the manual describes these files under eval",
			root, GroundTruthFile, photoLabelsFile)
	}
	return scores, err
}
