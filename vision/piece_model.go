package vision

import (
	_ "embed" // for the model's files
	"errors"
	"fmt"
	"math"
	"slices"

	"boardwatch/calibrate"
	"boardwatch/game"
	"boardwatch/game/observation"

	ort "github.com/yalue/onnxruntime_go"
	"gonum.org/v1/gonum/floats"
)

var (
	//go:embed piece.onnx
	pieceEncoder []byte
	//go:embed piece-int8.onnx
	quantisedPieceEncoder []byte
	//go:embed piece-classifier.onnx
	pieceClassifier []byte
)

// These must match training/piece_network.py.
const (
	pieceFeatureSize = 128
	foreignClass     = game.ClassCount
	pieceClassCount  = foreignClass + 1
	unlabelledToken  = pieceClassCount

	toppledPosture  = 1
	upturnedPosture = 2
	postureCount    = 3
)

// The indexes of the encoder's outputs in its session.
const (
	featuresOutput = iota
	posturesOutput
)

// PieceModel identifies pieces from their crops. It is safe for concurrent use.
type PieceModel struct {
	// runner runs the encoder, on one crop at a time.
	runner
	// classifier compares the features of many crops. It is too small to gain from a GPU. The runner's mutex guards it.
	classifier *ort.DynamicAdvancedSession
}

// PieceEncoding is the encoder's output for one crop. It does not depend on the chess set's examples.
type PieceEncoding struct {
	features []float32
	postures [postureCount]float64
}

func loadPieceModelOnCPU(c Config) (*PieceModel, error) {
	m := &PieceModel{runner: runner{runSelfTest: (*Session).runPieceSelfTest}}
	err := m.startOnCPU(c, Model{ONNX: pieceEncoder, UseArena: true, ExtraInputCount: 1}, quantisedPieceEncoder,
		TensorSpec{Name: "image", Shape: []int64{1, 3, calibrate.CropHeight, calibrate.CropWidth}},
		TensorSpec{Name: "geometry", Shape: []int64{1, 3}},
		TensorSpec{Name: "features", Shape: []int64{1, pieceFeatureSize}},
		TensorSpec{Name: "postures", Shape: []int64{1, postureCount}})
	if err == nil {
		m.classifier, err = openPieceClassifier()
	}
	if err != nil {
		m.Close()
		return nil, fmt.Errorf("cannot load the piece model: %w", err)
	}
	return m, nil
}

func openPieceClassifier() (*ort.DynamicAdvancedSession, error) {
	options, err := newSessionOptions(1, true)
	if err != nil {
		return nil, err
	}
	defer func() { _ = options.Destroy() }()
	return ort.NewDynamicAdvancedSessionWithONNXData(
		pieceClassifier, []string{"features", "labels"}, []string{"classes"}, options)
}

// Close frees the model. m may be nil.
func (m *PieceModel) Close() {
	if m == nil {
		return
	}
	m.replaceSession(nil)
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.classifier != nil {
		_ = m.classifier.Destroy()
		m.classifier = nil
	}
}

// runOnCrop runs the piece model's encoder.
func (s *Session) runOnCrop(crop *calibrate.PieceCrop) error {
	copyToPlanes(s.GetInput(), crop.Pix)
	geometry := s.inputs[1].GetData()
	for i, value := range crop.Geometry {
		geometry[i] = float32(value)
	}
	return s.Run()
}

// Encode runs the encoder on one crop.
func (m *PieceModel) Encode(crop *calibrate.PieceCrop) (*PieceEncoding, error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if err := m.session.runOnCrop(crop); err != nil {
		return nil, fmt.Errorf("the piece model failed on the %s provider: %w", m.GetProviderStatus().Provider, err)
	}
	encoding := &PieceEncoding{features: slices.Clone(m.session.GetOutput(featuresOutput))}
	for posture, logit := range m.session.GetOutput(posturesOutput) {
		encoding.postures[posture] = float64(logit)
	}
	applySoftmax(encoding.postures[:])
	if math.IsNaN(encoding.postures[0]) {
		return nil, errors.New("the piece model gave NaN features; try the provider cpu")
	}
	return encoding, nil
}

// Identify returns the identity of each of encodings, which must be of one chess set. exemplars are of that set, or
// nil.
func (m *PieceModel) Identify(
	encodings []*PieceEncoding, exemplars *ExemplarStore,
) ([]*observation.PieceIdentity, error) {
	if len(encodings) == 0 {
		return nil, nil
	}
	var features, labels []float32
	for _, encoding := range encodings {
		features = append(features, encoding.features...)
		labels = append(labels, unlabelledToken)
	}
	hasExamples := exemplars != nil && exemplars.pieces.hasBothSides()
	if hasExamples {
		features, labels = exemplars.pieces.appendContext(features, labels)
	}
	allLogits, err := m.runClassifier(features, labels)
	if err != nil {
		return nil, fmt.Errorf("the piece model's classifier failed: %w", err)
	}
	identities := make([]*observation.PieceIdentity, len(encodings))
	for i, encoding := range encodings {
		identity := newPieceIdentity(encoding, allLogits[i*pieceClassCount:][:pieceClassCount])
		if hasExamples {
			exemplars.pieces.adaptIdentity(identity)
			identity.TypesDistinguishable = !exemplars.hasUniformTypes
		}
		identities[i] = identity
	}
	return identities, nil
}

// runClassifier returns pieceClassCount logits for each label.
func (m *PieceModel) runClassifier(features, labels []float32) ([]float32, error) {
	cropCount := int64(len(labels))
	logits := make([]float32, cropCount*pieceClassCount)
	shapes := []ort.Shape{{cropCount, pieceFeatureSize}, {cropCount}, {cropCount, pieceClassCount}}
	var tensors []ort.Value
	defer func() {
		for _, tensor := range tensors {
			_ = tensor.Destroy()
		}
	}()
	for i, data := range [][]float32{features, labels, logits} {
		tensor, err := ort.NewTensor(shapes[i], data)
		if err != nil {
			return nil, err
		}
		tensors = append(tensors, tensor)
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return logits, m.classifier.Run(tensors[:2], tensors[2:])
}

func newPieceIdentity(encoding *PieceEncoding, logits []float32) *observation.PieceIdentity {
	var probabilities [pieceClassCount]float64
	for class, logit := range logits {
		probabilities[class] = float64(logit)
	}
	identity := &observation.PieceIdentity{
		Probability:          [game.ClassCount]float64(probabilities[:]),
		Toppled:              encoding.postures[toppledPosture],
		Upturned:             encoding.postures[upturnedPosture],
		TypesDistinguishable: true,
		Features:             encoding.features,
	}
	applySoftmax(identity.Probability[:])
	applySoftmax(probabilities[:])
	identity.Foreign = probabilities[foreignClass]
	return identity
}

// applySoftmax replaces logits with probabilities.
func applySoftmax(values []float64) {
	logTotal := floats.LogSumExp(values)
	for i, logit := range values {
		values[i] = math.Exp(logit - logTotal)
	}
}
