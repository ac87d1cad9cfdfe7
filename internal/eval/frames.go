package eval

import (
	"context"
	_ "embed" // for hands.json
	"encoding/json"
	"slices"
	"sync"

	"boardwatch/camera"
	"boardwatch/game/observation"
	"boardwatch/internal/pipeline"
	"boardwatch/vision/perception"
)

// handLabelsJSON has the project's model-labelled hand labels for the public games, which include none.
//
//go:embed hands.json
var handLabelsJSON []byte

// handLabels lists a game's frames by index.
type handLabels struct {
	FrameCount int   `json:"frames"`
	WithHand   []int `json:"hand"`
	// Ambiguous frames are not scored.
	Ambiguous []int `json:"edge"`
}

// loadHandLabels returns the hand labels by game name.
var loadHandLabels = sync.OnceValue(func() map[string]handLabels {
	var file struct {
		Games map[string]handLabels `json:"games"`
	}
	_ = json.Unmarshal(handLabelsJSON, &file) // A test checks the embedded file.
	return file.Games
})

// HandCounts is the result of hand detection. A frame is flagged if any square was reported as occluded.
type HandCounts struct {
	WithHand       int `json:"with_hand"`
	TruePositives  int `json:"flagged"`
	WithoutHand    int `json:"clear"`
	FalsePositives int `json:"false_flagged"`
}

func (c *HandCounts) addFrame(hasHand, flagged bool) {
	if hasHand {
		c.WithHand++
		c.TruePositives += boolToInt(flagged)
		return
	}
	c.WithoutHand++
	c.FalsePositives += boolToInt(flagged)
}

func (c *HandCounts) addCounts(other HandCounts) {
	c.WithHand += other.WithHand
	c.TruePositives += other.TruePositives
	c.WithoutHand += other.WithoutHand
	c.FalsePositives += other.FalsePositives
}

// lastFrameSource is a source that retains the last frame that it returned.
type lastFrameSource struct {
	camera.Source
	frame     camera.Frame
	readCount int
	// hasFrame is false if the last read failed.
	hasFrame bool
}

func (s *lastFrameSource) Next(ctx context.Context) (camera.Frame, error) {
	frame, err := s.Source.Next(ctx)
	s.frame = frame
	s.readCount++
	s.hasFrame = err == nil
	return frame, err
}

// frameScorer scores a game's frames one at a time.
type frameScorer struct {
	truth  GroundTruth
	labels handLabels

	adapted     accuracyAccumulator
	singleImage accuracyAccumulator
	orientation OrientationCounts
	hands       *HandCounts
	identity    IdentityScore
	// lastPly is that of the last frame that was scored.
	lastPly int
}

func newFrameScorer(gameName string, truth GroundTruth, frameCount int) *frameScorer {
	scorer := &frameScorer{truth: truth}
	if labels, ok := loadHandLabels()[gameName]; ok && labels.FrameCount == frameCount {
		scorer.labels = labels
		scorer.hands = new(HandCounts)
	}
	return scorer
}

// addFrame scores the last frame of source, which board has just processed.
func (s *frameScorer) addFrame(source *lastFrameSource, board *pipeline.Pipeline, analyser *perception.ImageAnalyser) {
	if !source.hasFrame {
		return
	}
	index := source.readCount - 1
	observed := board.GetObservation()
	hasHand := slices.Contains(s.labels.WithHand, index)
	if s.hands != nil && !slices.Contains(s.labels.Ambiguous, index) {
		// A frame in which the board is not found is not reported as clear either.
		s.hands.addFrame(hasHand, observed == nil || len(observed.OccludedSquares()) > 0)
	}
	if hasHand || index >= len(s.truth.FramePlies) || s.truth.FramePlies[index] == nil {
		return
	}
	ply := *s.truth.FramePlies[index]
	if ply < 0 || ply >= len(s.truth.Positions) {
		return
	}
	expected := s.truth.Positions[ply].Placement()
	if observed == nil {
		observed = new(observation.Observation)
	}
	if index > 0 {
		s.adapted.addObservation(observed, expected)
		s.identity.addFrame(observed, expected)
	}
	if ply > s.lastPly {
		s.identity.addMove(observed, s.truth.Positions[s.lastPly].Placement(), expected)
	}
	s.lastPly = ply
	corners, found := board.GetCorners()
	if !found {
		return
	}
	if analysis, err := analyser.Analyse(source.frame, &corners); err == nil {
		s.singleImage.addObservation(analysis.Observation, expected)
		analysis.InferOrientation()
		s.orientation.addImage(analysis, corners)
	}
}

func (s *frameScorer) fillScore(score *GameScore) {
	score.Frames = s.adapted.imageCount
	score.Adapted = s.adapted.computeAccuracy()
	score.SingleImage = s.singleImage.computeAccuracy()
	score.Orientation = s.orientation
	score.Hands = s.hands
	s.identity.updateCaughtAtOnePercent()
	score.Identity = s.identity
}
