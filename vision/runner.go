package vision

import (
	"crypto/sha256"
	"fmt"
	"sync"
	"sync/atomic"
)

// runner holds a model's session, and moves it from the CPU to the best provider that passes the self-test.
type runner struct {
	// modelID is the SHA-256 of the model's FP32 file. Embeddings of different models are not comparable.
	modelID string
	// openSession loads the FP32 file on a provider.
	openSession func(provider, engineDir string) (*Session, error)
	// openReference loads the FP32 file on the CPU, for the self-test's expected outputs.
	openReference func() (*Session, error)
	// runSelfTest runs a session on the built-in input.
	runSelfTest func(*Session) (selfTestOutputs, error)
	// checkProvider fails if the runtime lacks a provider.
	checkProvider func(provider string) error
	status        atomic.Pointer[ProviderStatus]

	// mutex is held from filling the inputs until the outputs have been read.
	mutex   sync.Mutex
	session *Session
}

func computeModelID(onnx []byte) string { return fmt.Sprintf("%x", sha256.Sum256(onnx)) }

// startOnCPU loads quantisedONNX, or model.ONNX if that is nil. A GPU provider always runs model.ONNX.
func (r *runner) startOnCPU(c Config, model Model, quantisedONNX []byte, specs ...TensorSpec) (err error) {
	r.modelID = computeModelID(model.ONNX)
	r.checkProvider = checkProviderAvailable
	r.openSession = func(provider, engineDir string) (*Session, error) {
		return NewSession(c, provider, engineDir, model, specs...)
	}
	r.openReference = func() (*Session, error) { return NewSession(c, CPU, "", model, specs...) }
	r.status.Store(&ProviderStatus{Provider: CPU, Reason: "the GPU has yet to be tried"})
	cpuModel := model
	if quantisedONNX != nil {
		cpuModel.ONNX = quantisedONNX
	}
	r.session, err = NewSession(c, CPU, "", cpuModel, specs...)
	return err
}
