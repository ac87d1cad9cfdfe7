package vision

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"boardwatch/internal/testutil"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The bundled runtime is a CPU build, so the GPU providers really fail.
func TestSelectProvider_ReportsUnavailableProviders(t *testing.T) {
	classifier, err := loadClassifier(t, Config{})
	require.NoError(t, err)
	const reason = "tensorrt: this ONNX Runtime is built without it; cuda: this ONNX Runtime is built without it"
	assert.Equal(t, ProviderStatus{Provider: "cpu", Reason: reason}, classifier.GetProviderStatus())

	classifier, err = loadClassifier(t, Config{Provider: "CPU"})
	require.NoError(t, err)
	assert.Equal(t, "asked for by name", classifier.GetProviderStatus().Reason)

	for _, provider := range []string{"tensorrt", "cuda"} {
		_, err = loadClassifier(t, Config{Provider: provider})
		assert.ErrorContains(t, err, "provider asked for ("+provider)
		assert.NotErrorIs(t, err, ErrProviderRejected, "it is only absent")
		_, err = StartModels(Config{Provider: provider}, "", testutil.DiscardLogger)
		assert.ErrorContains(t, err, "provider asked for ("+provider)
	}
	_, err = loadClassifier(t, Config{Provider: "npu"})
	assert.ErrorContains(t, err, "unknown")
}

// fakeGPU makes r run every provider on the CPU, after calling prepare, which may fail.
func fakeGPU(r *runner, prepare func(provider, engineDir string) error) {
	r.checkProvider = func(string) error { return nil }
	r.openSession = func(provider, engineDir string) (*Session, error) {
		if err := prepare(provider, engineDir); err != nil {
			return nil, err
		}
		return r.openReference()
	}
}

func newFakeGPUClassifier(t *testing.T, prepare func(provider, engineDir string) error) *Classifier {
	r, err := loadSmallOnCPU(Config{Runtime: testutil.RuntimeLibraryPath()})
	require.NoError(t, err)
	t.Cleanup(r.Close)
	fakeGPU(&r.runner, prepare)
	return r
}

func loadPieceModel(t *testing.T) *PieceModel {
	model, err := NewPieceModel(Config{Runtime: testutil.RuntimeLibraryPath(), Provider: CPU}, "")
	require.NoError(t, err)
	t.Cleanup(model.Close)
	return model
}

func TestSelectProvider_UsesCPUDuringEngineBuild(t *testing.T) {
	built := make(chan struct{})
	build := func(string, string) error {
		<-built
		return nil
	}
	r := Models{Small: newFakeGPUClassifier(t, build), Large: newFakeGPUClassifier(t, build), Piece: loadPieceModel(t)}
	fakeGPU(&r.Piece.runner, build)
	require.NoError(t, r.startProviderSelection(Config{}, t.TempDir(), testutil.DiscardLogger))
	before, err := r.Small.Classify(newSelfTestView(), nil, time.Time{})
	require.NoError(t, err)
	assert.Equal(t, CPU, r.GetProviderStatus().Provider)
	assert.Contains(t, r.GetProviderStatus().Reason, "preparing tensorrt")

	close(built)
	startedAt := time.Now()
	for r.GetProviderStatus() != (ProviderStatus{Provider: TensorRT, Reason: "the first choice works"}) {
		require.Less(t, time.Since(startedAt), time.Minute, r.GetProviderStatus())
		after, err := r.Small.Classify(newSelfTestView(), nil, time.Time{})
		require.NoError(t, err)
		require.Equal(t, before, after)
	}
}

func TestSelectProvider_SkipsProviderThatFailsSelfTest(t *testing.T) {
	r := newFakeGPUClassifier(t, func(string, string) error { return nil })
	openIntact := r.openSession
	damaged := slices.Clone(smallModel)
	clear(damaged[len(damaged)/2:][:20_000])
	path := filepath.Join(t.TempDir(), "damaged.onnx")
	require.NoError(t, os.WriteFile(path, damaged, 0o600))
	other, err := loadSmallOnCPU(Config{Model: path})
	require.NoError(t, err)
	defer other.Close()
	r.openSession = func(provider, engineDir string) (*Session, error) {
		if provider == TensorRT {
			return other.openSession(CPU, "")
		}
		return openIntact(provider, engineDir)
	}
	require.NoError(t, r.selectProvider(Config{}, "", testutil.DiscardLogger))
	assert.Equal(t, CUDA, r.GetProviderStatus().Provider)
	assert.Contains(t, r.GetProviderStatus().Reason, "tensorrt: self-test output")
	assert.ErrorIs(t, r.selectProvider(Config{Provider: TensorRT}, "", testutil.DiscardLogger), ErrProviderRejected)

	expected, err := r.runSelfTest(r.session)
	require.NoError(t, err)
	for _, oneScore := range []float32{float32(math.NaN()), expected[classesOutput].values[0] + 5} {
		actual, _ := r.runSelfTest(r.session)
		actual[classesOutput].values[0] = oneScore
		assert.Error(t, actual.compareWithCPU(expected))
	}
}

func TestEngineCache_RebuildsOnlyDamagedOrStaleEngines(t *testing.T) {
	cache := t.TempDir()
	version := "TensorRT 10.3"
	builds := 0
	var engine string
	var fault error
	r := newFakeGPUClassifier(t, func(_, directory string) error {
		engine = filepath.Join(directory, "model.engine")
		found, err := os.ReadFile(engine)
		switch {
		case fault != nil:
			return fault
		case err != nil:
			builds++
			return os.WriteFile(engine, []byte(version), 0o600)
		case len(found) != len(version):
			t.Error("a damaged engine reached TensorRT")
		case string(found) != version:
			return errors.New("could not deserialize engine from cache")
		}
		return nil
	})
	startAndCountBuilds := func() int {
		require.NoError(t, r.selectProvider(Config{Provider: TensorRT}, cache, testutil.DiscardLogger))
		return builds
	}
	assert.Equal(t, []int{1, 1}, []int{startAndCountBuilds(), startAndCountBuilds()})
	require.NoError(t, os.Truncate(engine, 3))
	assert.Equal(t, 2, startAndCountBuilds())
	version = "TensorRT 10.7"
	assert.Equal(t, 3, startAndCountBuilds())

	fault = providerUnavailableError{error: errors.New("no driver")}
	require.Error(t, r.selectProvider(Config{Provider: TensorRT}, cache, testutil.DiscardLogger))
	fault = nil
	assert.Equal(t, 3, startAndCountBuilds())
	r.modelID = "retrained"
	assert.Equal(t, 4, startAndCountBuilds())
}
