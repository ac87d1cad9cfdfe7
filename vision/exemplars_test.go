package vision

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"boardwatch/game"
	"boardwatch/game/observation"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const whitePawn, whiteBishop, c1 = 1, 3, 2

// newSamples labels the start position of a chess set whose white bishops the model classifies as pawns.
func newSamples(set, light uint64, noise float32) *observation.LabelledObservation {
	samples := &observation.LabelledObservation{
		Observation: new(observation.Observation),
		Placement:   game.StartPosition().Placement(),
	}
	flicker := rand.New(rand.NewPCG(light, 0))
	for s := range game.Square(64) {
		piece := samples.Placement[s]
		reading := &samples.Observation[s]
		shape := rand.New(rand.NewPCG(set, uint64(piece)))
		for range small.embeddingSize {
			reading.Embedding = append(reading.Embedding, float32(shape.NormFloat64())+noise*float32(flicker.NormFloat64()))
		}
		var scores [game.ClassCount]float64
		scores[piece] = 4
		if piece == whiteBishop {
			scores[whitePawn] = 7
		}
		reading.SetLogits(scores)
		samples.Squares = append(samples.Squares, s)
	}
	return samples
}

func TestExemplarStore_CorrectsMisclassifiedPieceType(t *testing.T) {
	var set ExemplarStore
	later, other := newSamples(1, 2, 0.12), newSamples(2, 2, 0.12)
	require.NotEqual(t, later.Placement, set.Rescore(later.Observation).MostLikelyPlacement())
	set.AddSamples(newSamples(1, 1, 0.12))
	assert.Equal(t, later.Placement, set.Rescore(later.Observation).MostLikelyPlacement())
	assert.True(t, set.MatchesSamples(later))

	assert.False(t, set.MatchesSamples(other))
	assert.InDeltaSlice(t, other.Observation[c1].Probability[:], set.Rescore(other.Observation)[c1].Probability[:], 1e-9,
		"another set is not rescored")
}

func TestExemplarStore_IsBoundedAndKeepsFirstExemplars(t *testing.T) {
	var set ExemplarStore
	first := newSamples(1, 0, 0.1)
	assert.True(t, set.AddSamples(first))
	assert.False(t, set.AddSamples(first), "nothing new")
	for i := range uint64(100) {
		set.AddSamples(newSamples(2, i, 0.3))
	}
	assert.Equal(t, game.ClassCount*maxExemplarCount, set.CountExemplars())
	assert.True(t, set.MatchesSamples(first))
}

func TestExemplarFile_LoadsOnlyIntactFileOfSameModel(t *testing.T) {
	classifier := &Classifier{network: small, runner: runner{modelID: "one"}}
	path := filepath.Join(t.TempDir(), "board", "set.json")
	set, err := classifier.LoadExemplars(path)
	require.NoError(t, err)
	for i := range uint64(40) {
		set.AddSamples(newSamples(1, i, 0.3))
	}
	require.NoError(t, classifier.SaveExemplars(path, &set))
	loaded, err := classifier.LoadExemplars(path)
	require.NoError(t, err)
	assert.Equal(t, set, loaded)

	loaded, err = (&Classifier{network: small, runner: runner{modelID: "another"}}).LoadExemplars(path)
	require.NoError(t, err)
	assert.Zero(t, loaded.CountExemplars())

	saved, err := os.ReadFile(path)
	require.NoError(t, err)
	for text, expected := range map[string]string{
		`{"version":1,"model":"one","looks":[[[1,2]]]}`: "embeddings of length 64",
		`{"version":1,"mod`:                             "damaged",
		strings.Replace(string(saved), "0.1", "0.2", 1): "checksum",
		`{"version":2}`:                                 "version 2",
		strings.Repeat(" ", maxExemplarFileBytes+1):     "over the limit",
	} {
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		_, err = classifier.LoadExemplars(path)
		assert.ErrorContains(t, err, expected)
	}
}
