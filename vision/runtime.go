// Package vision runs the ONNX models: the board model, which reads all 64 squares of a rectified board in one pass,
// and the piece model, which identifies one piece from a crop of the frame.
package vision

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	ort "github.com/yalue/onnxruntime_go"
)

// RuntimeVariable names the ONNX Runtime library when the configuration does not.
const RuntimeVariable = "BOARDWATCH_RUNTIME"

var runtimeMutex sync.Mutex

// loadRuntime loads the library, once for the life of the process.
func loadRuntime(configured string) error {
	runtimeMutex.Lock()
	defer runtimeMutex.Unlock()
	if ort.IsInitialized() {
		return nil
	}
	path := cmp.Or(configured, os.Getenv(RuntimeVariable))
	if path == "" {
		program, err := os.Executable()
		if err != nil {
			return fmt.Errorf("cannot locate the executable, to find ONNX Runtime: %w; set %s", err, RuntimeVariable)
		}
		path = filepath.Join(filepath.Dir(program), "..", "lib", "boardwatch", "libonnxruntime.so")
	}
	const nextStep = "run `make build` to fetch it, or name version 1.24 or newer in " +
		RuntimeVariable + " or vision.runtime"
	// From 1.29 the runtime stores an id and sends telemetry during initialisation, before the API can disable it.
	if err := os.Setenv("ORT_DISABLE_TELEMETRY", "1"); err != nil {
		return err
	}
	ort.SetSharedLibraryPath(path)
	err := ort.InitializeEnvironment()
	switch {
	case err == nil:
		return ort.DisableTelemetry()
	case strings.Contains(err.Error(), "Error setting ORT API base"):
		return fmt.Errorf("the ONNX Runtime library %s is too old; %s", path, nextStep)
	default:
		return fmt.Errorf("cannot load the ONNX Runtime library (%w); %s", err, nextStep)
	}
}
