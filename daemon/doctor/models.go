package doctor

import (
	"context"
	"os"
	"slices"
	"strings"

	"boardwatch/vision"
	"boardwatch/web"
)

// nvidiaDevicePaths exist on a Jetson, and wherever NVIDIA's driver is loaded.
var nvidiaDevicePaths = []string{"/dev/nvmap", "/dev/nvidiactl"}

// checkModels loads the models, and reports on the runtime and the execution provider. The caller must close the
// models, which are nil if they do not load even on the CPU.
func (r *checkRun) checkModels(ctx context.Context) (*vision.Models, []Finding) {
	runtimeFinding := runtimeCheck.newFinding("ONNX Runtime loads, and runs the models")
	var providerFinding Finding
	index := slices.IndexFunc(r.daemonHealth, func(health web.BoardHealth) bool { return health.Provider != "" })
	if index >= 0 {
		// A second copy of the models on the GPU could slow the running daemon, or exhaust its memory.
		health := r.daemonHealth[index]
		status := vision.ProviderStatus{Provider: health.Provider, Reason: health.ProviderReason}
		providerFinding = r.evaluateProvider(status)
		providerFinding.Message = "the running daemon reports: " + providerFinding.Message
	} else {
		engineDir, _ := r.config.CacheDirs()
		models, err := loadModels(ctx, r.config.Vision, r.copyCache(engineDir, "engines"))
		if err == nil {
			return &models, []Finding{runtimeFinding, r.evaluateProvider(models.GetProviderStatus())}
		}
		providerFinding = providerCheck.parseProblem(Failed, err.Error())
	}
	cpuConfig := r.config.Vision
	cpuConfig.Provider = vision.CPU
	models, err := loadModels(ctx, cpuConfig, "")
	if err != nil {
		return nil, []Finding{runtimeCheck.parseProblem(Failed, err.Error())}
	}
	return &models, []Finding{runtimeFinding, providerFinding}
}

// loadModels calls vision.LoadModels, and returns early if ctx ends.
func loadModels(ctx context.Context, config vision.Config, engineDir string) (vision.Models, error) {
	type loadResult struct {
		models vision.Models
		err    error
	}
	result, completed := runUntilCancelled(ctx, func() loadResult {
		models, err := vision.LoadModels(config, engineDir)
		return loadResult{models: models, err: err}
	})
	if !completed {
		return vision.Models{}, ctx.Err()
	}
	return result.models, result.err
}

// evaluateProvider warns if the models fell back to the CPU on a machine that has an NVIDIA GPU.
func (r *checkRun) evaluateProvider(status vision.ProviderStatus) Finding {
	hasGPU := slices.ContainsFunc(r.gpuDevicePaths, func(path string) bool {
		_, err := os.Stat(path)
		return err == nil
	})
	switch {
	case status.Provider != vision.CPU || strings.EqualFold(r.config.Vision.Provider, vision.CPU):
		return providerCheck.newFinding("the models run on %s (%s)", status.Provider, status.Reason)
	case hasGPU:
		return providerCheck.newFinding("the models run on the CPU, though there is an NVIDIA GPU (%s)", status.Reason).
			withLevel(Warning, "follow docs/jetson.md, or set vision.provider to cpu")
	}
	return providerCheck.newFinding("the models run on the CPU, as no NVIDIA GPU was detected")
}
