package vision

import (
	"errors"
	"slices"

	ort "github.com/yalue/onnxruntime_go"
)

// TensorSpec names a model's float input or output and gives its fixed shape.
type TensorSpec struct {
	Name  string
	Shape []int64
}

// Model is the contents of an ONNX file. With UseArena its working memory is retained between passes.
type Model struct {
	ONNX     []byte
	UseArena bool
	// ExtraInputCount is the number of inputs after the first.
	ExtraInputCount int
}

// Session is a model loaded on one provider, with its own input and output buffers.
type Session struct {
	session         *ort.AdvancedSession
	useArena        bool
	inputs, outputs []*ort.Tensor[float32]
}

// NewSession loads a model on one provider. The specs are of its inputs, then its outputs. engineDir may be empty.
func NewSession(c Config, provider, engineDir string, model Model, specs ...TensorSpec) (*Session, error) {
	if err := loadRuntime(c.Runtime); err != nil {
		return nil, err
	}
	options, err := newSessionOptions(max(c.Threads, 1), model.UseArena)
	if err != nil {
		return nil, err
	}
	defer func() { _ = options.Destroy() }()
	if err := configureProvider(options, provider, engineDir); err != nil {
		return nil, providerUnavailableError{error: err}
	}
	s := &Session{useArena: model.UseArena}
	inputCount := 1 + model.ExtraInputCount
	var names []string
	var values []ort.Value
	for i, spec := range specs {
		tensor, err := ort.NewEmptyTensor[float32](spec.Shape)
		if err != nil {
			s.Close()
			return nil, err
		}
		names = append(names, spec.Name)
		values = append(values, tensor)
		if i < inputCount {
			s.inputs = append(s.inputs, tensor)
		} else {
			s.outputs = append(s.outputs, tensor)
		}
	}
	s.session, err = ort.NewAdvancedSessionWithONNXData(
		model.ONNX, names[:inputCount], names[inputCount:], values[:inputCount], values[inputCount:], options)
	if err != nil {
		s.Close()
		return nil, err
	}
	trimHeap()
	return s, nil
}

// newSessionOptions returns options for the CPU provider, which the caller destroys.
func newSessionOptions(threadCount int, useArena bool) (*ort.SessionOptions, error) {
	options, err := ort.NewSessionOptions()
	if err != nil {
		return nil, err
	}
	// A memory pattern would allocate one more block, in addition to those of the first pass.
	err = errors.Join(
		options.SetIntraOpNumThreads(threadCount),
		options.SetInterOpNumThreads(1),
		options.SetMemPattern(false),
		options.SetCpuMemArena(useArena),
	)
	if err != nil {
		return nil, errors.Join(err, options.Destroy())
	}
	return options, nil
}

// GetInput returns the buffer of the first input, to fill before Run.
func (s *Session) GetInput() []float32 { return s.inputs[0].GetData() }

// GetOutput returns the buffer that Run fills with output i.
func (s *Session) GetOutput(i int) []float32 { return s.outputs[i].GetData() }

// Run executes the model once.
func (s *Session) Run() error {
	if !s.useArena {
		defer scheduleHeapTrim()
	}
	return s.session.Run()
}

// Close frees the model and the buffers.
func (s *Session) Close() {
	if s.session != nil {
		_ = s.session.Destroy()
	}
	for _, tensor := range slices.Concat(s.inputs, s.outputs) {
		_ = tensor.Destroy()
	}
}
