package vision

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"time"

	"boardwatch/calibrate"
	"boardwatch/game"
	"boardwatch/game/observation"
)

// The indexes of the model's outputs in a Classifier's session.
const (
	classesOutput = iota
	occlusionOutput
	embeddingsOutput
	offsetsOutput
)

// Classifier runs a board model. It is safe for concurrent use, and serialises the passes.
type Classifier struct {
	network
	runner
}

// loadClassifierOnCPU loads a network, with its model read from path unless that is empty.
func loadClassifierOnCPU(c Config, n network, path string) (*Classifier, error) {
	if err := cmp.Or(c.Validate(), loadRuntime(c.Runtime)); err != nil {
		return nil, err
	}
	n, err := n.withModelFile(path)
	if err != nil {
		return nil, err
	}
	r := &Classifier{network: n, runner: runner{runSelfTest: (*Session).runBoardSelfTest}}
	err = r.startOnCPU(c, Model{ONNX: n.model, UseArena: n.useArena}, nil, imageInput,
		TensorSpec{Name: "classes", Shape: []int64{1, game.ClassCount, 8, 8}},
		TensorSpec{Name: "covered", Shape: []int64{1, 1, calibrate.ViewRows, calibrate.ViewColumns}},
		TensorSpec{Name: "embeddings", Shape: []int64{1, int64(n.embeddingSize), 8, 8}},
		TensorSpec{Name: "offsets", Shape: []int64{1, 2, 8, 8}})
	// A model of the wrong shape fails only when it runs.
	if err == nil && path != "" {
		err = r.session.Run()
	}
	if err != nil {
		r.Close()
		return nil, fmt.Errorf("cannot run the model (%s); use a file written by training.export", describeFailure(CPU, err))
	}
	return r, nil
}

// Close frees the model. It does not wait for an engine that is being built, which cannot be interrupted.
func (r *Classifier) Close() {
	if r != nil {
		r.replaceSession(nil)
	}
}

var imageInput = TensorSpec{
	Name: "image",
	Shape: []int64{
		1, 3, calibrate.ViewRows * calibrate.ViewSquarePixels, calibrate.ViewColumns * calibrate.ViewSquarePixels,
	},
}

// runOnView runs a model whose input is imageInput.
func (s *Session) runOnView(view *calibrate.View) error {
	copyToPlanes(s.GetInput(), view.Pix)
	return s.Run()
}

// copyToPlanes converts packed BGR pixels to three planes of the same total length.
func copyToPlanes(planes []float32, pixels []byte) {
	pixelCount := len(pixels) / 3
	blue := planes[:pixelCount]
	green := planes[pixelCount:][:pixelCount]
	red := planes[2*pixelCount:][:pixelCount]
	for i := range blue {
		pixel := (*[3]byte)(pixels[3*i:])
		blue[i] = float32(pixel[0])
		green[i] = float32(pixel[1])
		red[i] = float32(pixel[2])
	}
}

// Classify reads the 64 squares of a view captured at time at. The result has a1 at near left. background
// is updated, and is nil for a single image.
func (r *Classifier) Classify(
	view *calibrate.View, background *StaticOccluderModel, at time.Time,
) (*observation.Observation, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	s := r.session
	if err := s.runOnView(view); err != nil {
		return nil, fmt.Errorf("the model failed on the %s provider: %w", r.GetProviderStatus().Provider, err)
	}
	occlusion := newOcclusionMask(s.GetOutput(occlusionOutput))
	if background != nil {
		background.filterOcclusion(&occlusion, s.GetOutput(occlusionOutput), at)
	}
	return decodeOutputs(s.GetOutput(classesOutput), s.GetOutput(embeddingsOutput), s.GetOutput(offsetsOutput), &occlusion)
}

func decodeOutputs(classes, embeddings, offsets []float32, occlusion *OcclusionMask) (*observation.Observation, error) {
	observation := new(observation.Observation)
	bySquare := make([]float32, len(embeddings))
	size := len(embeddings) / 64
	for s := range observation {
		row, column := 7-s/8, s%8
		cell := 8*row + column
		reading := &observation[s]
		var scores [game.ClassCount]float64
		for class := range scores {
			scores[class] = float64(classes[64*class+cell])
		}
		reading.SetLogits(scores)
		if math.IsNaN(reading.Probability[game.Empty]) {
			return nil, errors.New("the model gave NaN class scores; try the provider cpu, or the built-in model")
		}
		reading.Embedding = bySquare[s*size : (s+1)*size]
		for i := range reading.Embedding {
			reading.Embedding[i] = embeddings[64*i+cell]
		}
		reading.Offset = game.BoardPoint{float64(offsets[cell]), float64(offsets[64+cell])}
		row, column = calibrate.ViewTop+row, calibrate.ViewLeft+column
		reading.Occluded = occlusion[row][column]
		reading.NearOccluder = occlusion.isNearOccluder(row, column)
	}
	return observation, nil
}
