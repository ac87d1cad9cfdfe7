package vision

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"boardwatch/game"
	"boardwatch/game/observation"
	"boardwatch/internal/testutil"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// newIdentifiedSamples labels a start position whose features depend on getShape of each piece, plus noise.
func newIdentifiedSamples(getShape func(game.Piece) uint64) *observation.LabelledObservation {
	samples := newSamples(1, 1, 0.1)
	noise := rand.New(rand.NewPCG(2, 0))
	for square, piece := range samples.Placement {
		identity := &observation.PieceIdentity{TypesDistinguishable: true}
		identity.Probability[game.Pawn] = 1
		shape := rand.New(rand.NewPCG(3, getShape(piece)))
		for range pieceFeatureSize {
			identity.Features = append(identity.Features, float32(shape.NormFloat64()+0.2*noise.NormFloat64()))
		}
		samples.Observation[square].Identity = identity
	}
	return samples
}

func getShapeByClass(piece game.Piece) uint64 { return uint64(piece) }

func TestPieceModel_LearnsTypesFromExemplars(t *testing.T) {
	samples := newIdentifiedSamples(getShapeByClass)
	var set ExemplarStore
	set.AddSamples(samples)
	var encodings []*PieceEncoding
	for square := range game.BoardSize {
		encodings = append(encodings, &PieceEncoding{features: samples.Observation[square].Identity.Features})
	}
	model := loadPieceModel(t)
	identities, err := model.Identify(encodings, &set)
	require.NoError(t, err)
	for square, identity := range identities {
		assert.Equal(t, samples.Placement[square], identity.FindMostLikelyType())
		assert.True(t, identity.HasExamples && identity.TypesDistinguishable && !identity.IsForeign())
	}
	identities, err = model.Identify(encodings, nil)
	require.NoError(t, err)
	assert.False(t, identities[0].HasExamples)
}

func TestExemplarStore_DetectsUniformTypes(t *testing.T) {
	var set ExemplarStore
	set.AddSamples(newIdentifiedSamples(func(piece game.Piece) uint64 { return uint64(piece.Side()) }))
	assert.True(t, set.HasUniformTypes())
	set.Clear()
	set.AddSamples(newIdentifiedSamples(getShapeByClass))
	assert.False(t, set.HasUniformTypes())
}

func TestExemplarFile_OmitsExemplarsOfAnotherPieceModel(t *testing.T) {
	classifier := &Classifier{network: small, runner: runner{modelID: "one"}}
	path := filepath.Join(t.TempDir(), "set.json")
	set := ExemplarStore{Armies: &Armies{White: [histogramSize]float64{1}, IsWhiteKnown: true}}
	set.AddSamples(newIdentifiedSamples(getShapeByClass))
	require.NoError(t, classifier.SaveExemplars(path, &set))
	loaded, err := classifier.LoadExemplars(path)
	require.NoError(t, err)
	assert.Equal(t, set.pieces, loaded.pieces)
	assert.Equal(t, set.Armies, loaded.Armies)

	const prefix = `{"version":1,"model":"one","pieces":[[[1,2]]],"piece_model":"`
	require.NoError(t, os.WriteFile(path, []byte(prefix+`another"}`), 0o600))
	loaded, err = classifier.LoadExemplars(path)
	require.NoError(t, err)
	assert.Zero(t, loaded.pieces)

	require.NoError(t, os.WriteFile(path, []byte(prefix+getPieceModelID()+`"}`), 0o600))
	_, err = classifier.LoadExemplars(path)
	assert.ErrorContains(t, err, "feature vectors of length 128")
}

func TestPieceModel_PassesSelfTestAndAgreesWithQuantisedFile(t *testing.T) {
	model := loadPieceModel(t)
	quantised, err := model.runSelfTest(model.session)
	require.NoError(t, err)

	fakeGPU(&model.runner, func(string, string) error { return nil })
	require.NoError(t, model.selectProvider(Config{Provider: CUDA}, "", testutil.DiscardLogger))
	exact, err := model.runSelfTest(model.session)
	require.NoError(t, err)
	exemplars := [][]float32{exact[featuresOutput].values}
	distance := measureNearestDistance(exemplars, quantised[featuresOutput].values, maxFeatureDistance)
	assert.Positive(t, distance, "a GPU provider runs the FP32 file")
	assert.Less(t, distance, minForeignDistance, "exemplars remain valid when the provider changes")
}
