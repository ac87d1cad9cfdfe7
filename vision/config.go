package vision

import (
	"fmt"
	"slices"
	"strings"
)

// Config is the vision table of the configuration file.
type Config struct {
	// Model and LargeModel are ONNX files that replace the built-in small and large models.
	Model      string `toml:"model"`
	LargeModel string `toml:"cold_model"`
	// Provider is auto (the default), tensorrt, cuda or cpu.
	Provider string `toml:"provider"`
	// Runtime is the path of libonnxruntime.so.
	Runtime string `toml:"runtime"`
	// Threads is the CPU provider's thread count. The default is one.
	Threads int `toml:"threads"`
}

const maxThreads = 64

// Validate returns an error for the first invalid field.
func (c Config) Validate() error {
	if len(c.listProviders()) == 0 {
		return fmt.Errorf("vision.provider %q is unknown; use auto, tensorrt, cuda or cpu", c.Provider)
	}
	if c.Threads < 0 || c.Threads > maxThreads {
		return fmt.Errorf("vision.threads must be from 1 to %d", maxThreads)
	}
	return nil
}

// listProviders returns the providers to try, in order. One that is requested by name has no fallback.
func (c Config) listProviders() []string {
	all := []string{TensorRT, CUDA, CPU}
	name := strings.ToLower(c.Provider)
	if name == "" || name == "auto" {
		return all
	}
	return slices.DeleteFunc(all, func(provider string) bool { return provider != name })
}
