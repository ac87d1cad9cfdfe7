package vision

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	ort "github.com/yalue/onnxruntime_go"
)

// The execution providers, as the configuration and the status name them.
const (
	TensorRT = "tensorrt"
	CUDA     = "cuda"
	CPU      = "cpu"
)

// configureProvider enables only the given provider. By default the runtime silently runs unsupported
// operators on the CPU, and the status would then name the wrong provider.
func configureProvider(options *ort.SessionOptions, provider, engineDir string) error {
	if provider == CPU {
		return nil
	}
	if err := options.AddSessionConfigEntry("session.disable_cpu_ep_fallback", "1"); err != nil {
		return err
	}
	if provider == CUDA {
		settings, err := ort.NewCUDAProviderOptions()
		if err != nil {
			return err
		}
		return errors.Join(options.AppendExecutionProviderCUDA(settings), settings.Destroy())
	}
	settings, err := ort.NewTensorRTProviderOptions()
	if err != nil {
		return err
	}
	defer func() { _ = settings.Destroy() }()
	if err := settings.Update(buildTensorRTSettings(engineDir)); err != nil {
		return err
	}
	return options.AppendExecutionProviderTensorRT(settings)
}

// checkProviderAvailable loads no model, so that a machine without the provider gets no cache directory.
func checkProviderAvailable(provider string) error {
	options, err := ort.NewSessionOptions()
	if err != nil {
		return err
	}
	return errors.Join(configureProvider(options, provider, ""), options.Destroy())
}

func buildTensorRTSettings(engineDir string) map[string]string {
	settings := map[string]string{"trt_fp16_enable": "1"}
	if engineDir != "" {
		settings["trt_engine_cache_enable"] = "1"
		settings["trt_engine_cache_path"] = engineDir
		settings["trt_timing_cache_enable"] = "1"
		settings["trt_timing_cache_path"] = engineDir
	}
	return settings
}

// providerUnavailableError means that a provider is not installed, so neither the model nor its engine is at fault.
type providerUnavailableError struct{ error }

// noDevicePattern matches the errors of a driver that is missing or still loading. CUDA reports them
// only when a session is created.
var noDevicePattern = regexp.MustCompile(`driver version is insufficient|no CUDA-capable device`)

func isProviderAbsent(err error) bool {
	return errors.As(err, new(providerUnavailableError)) || noDevicePattern.MatchString(err.Error())
}

// providerFailures maps the runtime's messages, which are mostly source paths, to a cause and a remedy.
var providerFailures = []struct {
	pattern *regexp.Regexp
	advice  string
}{
	{
		pattern: regexp.MustCompile(`not enabled in this build`),
		advice:  "this ONNX Runtime is built without it",
	},
	{
		pattern: regexp.MustCompile(`(libonnxruntime_providers_\w+\.so): cannot open shared object`),
		advice:  "$1 is missing; put it beside libonnxruntime.so",
	},
	{
		pattern: regexp.MustCompile(`(lib[\w.+-]+): cannot open shared object`),
		advice:  "$1 is missing; install the CUDA, cuDNN and TensorRT that this ONNX Runtime was built for",
	},
	{
		pattern: regexp.MustCompile(`Failed to load shared library`),
		advice:  "its libraries do not load; `ldd libonnxruntime_providers_cuda.so` names those that are missing",
	},
	{
		pattern: noDevicePattern,
		advice:  "no GPU can be used; check NVIDIA's driver, and that this user is in the groups video and render",
	},
	{
		pattern: regexp.MustCompile(`NoKernelImageForDevice|no kernel image`),
		advice:  "this ONNX Runtime is built for another GPU; use the one for this JetPack",
	},
}

func describeFailure(provider string, err error) string {
	text := strings.Join(strings.Fields(err.Error()), " ")
	for _, known := range providerFailures {
		if match := known.pattern.FindStringSubmatchIndex(text); match != nil {
			text = string(known.pattern.ExpandString(nil, known.advice, text, match))
			break
		}
	}
	return fmt.Sprintf("%s: %s", provider, text)
}
