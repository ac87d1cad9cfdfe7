package vision

import (
	"cmp"
	_ "embed"
	"fmt"
	"log/slog"
	"os"
	"time"

	"golang.org/x/sync/errgroup"
)

var (
	//go:embed live.onnx
	smallModel []byte
	//go:embed cold.onnx
	largeModel []byte
)

// network is an ONNX classifier and the length of its embeddings.
type network struct {
	model         []byte
	embeddingSize int
	useArena      bool
}

var (
	small = network{model: smallModel, embeddingSize: 64, useArena: true}
	large = network{model: largeModel, embeddingSize: 160}
)

// withModelFile returns the network with its model read from path, or unchanged if path is empty.
func (n network) withModelFile(path string) (network, error) {
	if path == "" {
		return n, nil
	}
	model, err := os.ReadFile(path)
	if err != nil {
		return n, fmt.Errorf("cannot read the model (%w); correct the path, or leave it out for the built-in one", err)
	}
	if len(model) == 0 {
		return n, fmt.Errorf("the model %s is empty; use a file written by training.export", path)
	}
	n.model = model
	return n, nil
}

func loadSmallOnCPU(c Config) (*Classifier, error) {
	return loadClassifierOnCPU(c, small, c.Model)
}

// loadLargeOnCPU uses a configured small model if no large one is configured, since it suits the chess set.
func loadLargeOnCPU(c Config) (*Classifier, error) {
	if c.LargeModel == "" && c.Model != "" {
		return loadSmallOnCPU(c)
	}
	return loadClassifierOnCPU(c, large, c.LargeModel)
}

// NewSmallClassifier loads the model that reads every changed frame. TensorRT engines are cached under
// cacheDir, unless that is empty.
func NewSmallClassifier(c Config, cacheDir string) (*Classifier, error) {
	return newClassifier(c, cacheDir, loadSmallOnCPU)
}

// NewLargeClassifier loads the model that reads single images and uncertain frames.
func NewLargeClassifier(c Config, cacheDir string) (*Classifier, error) {
	return newClassifier(c, cacheDir, loadLargeOnCPU)
}

func newClassifier(c Config, cacheDir string, loadOnCPU func(Config) (*Classifier, error)) (*Classifier, error) {
	classifier, err := loadOnCPU(c)
	if err != nil {
		return nil, err
	}
	if err := classifier.selectProvider(c, cacheDir, slog.Default()); err != nil {
		classifier.Close()
		return nil, err
	}
	return classifier, nil
}

// NewPieceModel loads the model that identifies pieces.
func NewPieceModel(c Config, cacheDir string) (*PieceModel, error) {
	model, err := loadPieceModelOnCPU(c)
	if err != nil {
		return nil, err
	}
	if err := model.selectProvider(c, cacheDir, slog.Default()); err != nil {
		model.Close()
		return nil, err
	}
	return model, nil
}

// Models holds the models that tracking a game needs.
type Models struct {
	Small, Large *Classifier
	Piece        *PieceModel
	Pose         *PoseEstimator
}

// LoadModels loads all models, and returns when each has its provider.
func LoadModels(c Config, cacheDir string) (Models, error) {
	return loadAllModels(c, func(m Models) error { return m.selectProviders(c, cacheDir, slog.Default()) })
}

// StartModels is LoadModels, but runs on the CPU while a GPU is prepared, unless that was requested by name.
func StartModels(c Config, cacheDir string, log *slog.Logger) (Models, error) {
	return loadAllModels(c, func(m Models) error { return m.startProviderSelection(c, cacheDir, log) })
}

func loadAllModels(c Config, selectProviders func(Models) error) (models Models, err error) {
	var loading errgroup.Group
	loading.Go(func() (err error) {
		models.Large, err = loadLargeOnCPU(c)
		return err
	})
	models.Small, err = loadSmallOnCPU(c)
	if err == nil {
		models.Pose, err = newPoseEstimator(c)
	}
	if err == nil {
		models.Piece, err = loadPieceModelOnCPU(c)
	}
	err = cmp.Or(err, loading.Wait())
	if err == nil {
		err = selectProviders(models)
	}
	if err != nil {
		models.Close()
	}
	return models, err
}

func (m Models) selectProviders(c Config, cacheDir string, log *slog.Logger) error {
	if err := m.Small.selectProvider(c, cacheDir, log); err != nil {
		return err
	}
	if err := m.Piece.selectProvider(c, cacheDir, log); err != nil {
		return err
	}
	return m.Large.selectProvider(c, cacheDir, log)
}

// startProviderSelection runs selectProviders in the background. It waits for the result only briefly,
// unless there is no provider to fall back on.
func (m Models) startProviderSelection(c Config, cacheDir string, log *slog.Logger) error {
	// A runtime without a GPU fails within this time, so that the first status already has the final provider.
	const maxInitialWait = 100 * time.Millisecond
	var timeout <-chan time.Time
	if len(c.listProviders()) > 1 {
		timeout = time.After(maxInitialWait)
	}
	result := make(chan error, 1)
	go func() {
		err := m.selectProviders(c, cacheDir, log)
		if err == nil {
			log.Info("model ready", "provider", m.GetProviderStatus().Provider, "reason", m.GetProviderStatus().Reason)
		}
		result <- err
	}()
	select {
	case err := <-result:
		return err
	case <-timeout:
		log.Info("serving on the CPU while the GPU is prepared")
		return nil
	}
}

// GetProviderStatus returns the small model's status. Its reason names the other models' providers if they differ.
// It returns the zero value if no model is loaded.
func (m Models) GetProviderStatus() ProviderStatus {
	if m.Small == nil {
		return ProviderStatus{}
	}
	status := m.Small.GetProviderStatus()
	describeIfDifferent := func(name string, other ProviderStatus) {
		if other.Provider != status.Provider {
			status.Reason += "; the " + name + " model runs on " + other.Provider + " (" + other.Reason + ")"
		}
	}
	describeIfDifferent("piece", m.Piece.GetProviderStatus())
	describeIfDifferent("cold", m.Large.GetProviderStatus())
	return status
}

// Close frees the models.
func (m Models) Close() {
	m.Small.Close()
	m.Large.Close()
	m.Piece.Close()
	if m.Pose != nil {
		m.Pose.Close()
	}
}
