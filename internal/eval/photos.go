package eval

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"

	"boardwatch/calibrate"
	"boardwatch/camera"
	"boardwatch/game"
	"boardwatch/internal/textfile"
	"boardwatch/vision"
	"boardwatch/vision/perception"
)

const (
	photoLabelsFile = "labels.jsonl"
	// maxCornerError is the largest mean corner error, in squares, at which a board counts as detected.
	maxCornerError = 0.3
)

// PhotoScore is the accuracy on one set of photos.
type PhotoScore struct {
	Name   string `json:"name"`
	Photos int    `json:"photos"`
	// Accuracy is measured with the labelled corners.
	Accuracy
	// Rejections names each photo that could not be analysed with its labelled corners, and the cause. All its squares
	// count as errors.
	Rejections []string `json:"refused,omitempty"`
	// Detected counts the boards found without labelled corners, and CornerError is their mean error in squares.
	Detected    int     `json:"found"`
	CornerError float64 `json:"corner_error"`
	// Orientation covers the detected boards whose placement is legal.
	Orientation OrientationCounts `json:"orientation"`
	SetUps      SetUpCounts       `json:"set_ups"`
	// LargeModelBases and SmallModelBases are the errors of the pieces' base positions, or nil if none is labelled.
	LargeModelBases *DistanceSummary `json:"cold_bases,omitempty"`
	SmallModelBases *DistanceSummary `json:"live_bases,omitempty"`
}

// DistanceSummary is the distribution of a set of distances, in squares.
type DistanceSummary struct {
	Count  int     `json:"count"`
	Median float64 `json:"median"`
	P99    float64 `json:"p99"`
}

// summariseDistances sorts distances and returns their summary, or nil if there are none.
func summariseDistances(distances []float64) *DistanceSummary {
	count := len(distances)
	if count == 0 {
		return nil
	}
	slices.Sort(distances)
	return &DistanceSummary{Count: count, Median: distances[count/2], P99: distances[count*99/100]}
}

// photoLabel is one line of labels.jsonl.
type photoLabel struct {
	File      string                     `json:"file"`
	Placement string                     `json:"placement"`
	Corners   *calibrate.Corners         `json:"corners"`
	Bases     map[string]game.BoardPoint `json:"bases"`
}

// computeBaseErrors returns the distance from each labelled base to its estimate.
func (l photoLabel) computeBaseErrors(analysis perception.FrameAnalysis) []float64 {
	var distances []float64
	for square := range game.Square(squareCount) {
		if expected, ok := l.Bases[square.String()]; ok {
			actual := analysis.PieceBase(square)
			distances = append(distances, math.Hypot(actual[0]-expected[0], actual[1]-expected[1]))
		}
	}
	return distances
}

// photoScorer scores a set's photos one at a time.
type photoScorer struct {
	models vision.Models
	dir    string

	score           PhotoScore
	accuracy        accuracyAccumulator
	cornerErrorSum  float64
	largeBaseErrors []float64
	smallBaseErrors []float64
}

func scorePhotos(ctx context.Context, models vision.Models, dir string) (PhotoScore, error) {
	scorer := photoScorer{models: models, dir: dir, score: PhotoScore{Name: filepath.Base(dir)}}
	path := filepath.Join(dir, photoLabelsFile)
	labels, err := textfile.Read(path, maxLabelBytes)
	if err != nil {
		return scorer.score, err
	}
	for i, line := range bytes.Split(labels, []byte("\n")) {
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		if err := errors.Join(ctx.Err(), scorer.addPhoto(line)); err != nil {
			return scorer.score, fmt.Errorf("%s, line %d: %w", path, i+1, err)
		}
	}
	score := scorer.score
	if score.Photos == 0 {
		return score, fmt.Errorf("%s lists no photos", path)
	}
	score.Accuracy = scorer.accuracy.computeAccuracy()
	score.LargeModelBases = summariseDistances(scorer.largeBaseErrors)
	score.SmallModelBases = summariseDistances(scorer.smallBaseErrors)
	score.CornerError = scorer.cornerErrorSum / float64(max(score.Detected, 1))
	return score, nil
}

func (s *photoScorer) addPhoto(labelJSON []byte) error {
	var label photoLabel
	if err := json.Unmarshal(labelJSON, &label); err != nil {
		return err
	}
	if label.File == "" || label.Corners == nil {
		return errors.New("a label requires the keys file, placement and corners")
	}
	expected, err := game.ParsePlacement(label.Placement)
	if err != nil {
		return err
	}
	frame, err := camera.ReadImage(filepath.Join(s.dir, label.File))
	if err != nil {
		return err
	}
	s.score.Photos++
	analyser := perception.NewImageAnalyser(s.models)
	largeAnalysis, err := analyser.Analyse(frame, label.Corners)
	if err != nil {
		s.score.Rejections = append(s.score.Rejections, label.File+": "+err.Error())
		s.accuracy.imageCount++
		return nil //nolint:nilerr // A rejection is a result to score.
	}
	s.accuracy.addObservation(largeAnalysis.Observation, expected)
	if isSetUp(expected) {
		analyser.ChecksAllPieces = true // as at the start of a game
		setUpAnalysis, err := analyser.Analyse(frame, label.Corners)
		if err != nil {
			return err
		}
		s.score.SetUps.addPhoto(setUpAnalysis.Observation, expected)
	}
	if label.Bases != nil {
		smallAnalysis, err := (&perception.ImageAnalyser{Board: s.models.Small}).Analyse(frame, label.Corners)
		if err != nil {
			return err
		}
		s.largeBaseErrors = append(s.largeBaseErrors, label.computeBaseErrors(largeAnalysis)...)
		s.smallBaseErrors = append(s.smallBaseErrors, label.computeBaseErrors(smallAnalysis)...)
	}
	s.scoreDetection(frame, *label.Corners, expected)
	return nil
}

// scoreDetection scores the search for the board and its orientation, without the labelled corners.
func (s *photoScorer) scoreDetection(frame camera.Frame, corners calibrate.Corners, placement game.Placement) {
	analysis, err := perception.NewImageAnalyser(s.models).Analyse(frame, nil)
	if err != nil {
		return
	}
	if cornerError := analysis.Grid.DistanceFrom(corners); cornerError <= maxCornerError {
		s.score.Detected++
		s.cornerErrorSum += cornerError
		if placement.IsLegal() {
			s.score.Orientation.addImage(analysis, corners)
		}
	}
}
