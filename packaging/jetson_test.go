package packaging

import (
	"archive/zip"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func writeReleaseFile(t *testing.T, release string) string {
	return writeFile(t, t.TempDir()+"/nv_tegra_release",
		"# "+release+", GCID: 1, BOARD: generic, EABI: aarch64\n# KERNEL_VARIANT: oot\n")
}

func TestInstallJetson_RejectsOldJetPack(t *testing.T) {
	t.Parallel()
	const script = `TEGRA_RELEASE_FILE=$1 scripts/install-jetson --runtime /nonexistent`
	for release, reason := range map[string]string{
		"R32 (release), REVISION: 7.1": "only up to 1.18",
		"R35 (release), REVISION: 6.0": "only up to 1.18",
		"R36 (release), REVISION: 3.0": "JetPack 6.0",
		"something else":               "does not begin as expected",
		// These get as far as the runtime.
		"R36 (release), REVISION: 4.0":  "/nonexistent does not exist",
		"R36 (release), REVISION: 10.0": "/nonexistent does not exist",
		"R39 (release), REVISION: 2.0":  "/nonexistent does not exist",
	} {
		assert.Contains(t, mustFailShell(t, script, writeReleaseFile(t, release)), reason, release)
	}
	assert.Contains(t, mustFailShell(t, script, "/nonexistent"), "not a Jetson")
}

func TestFetchRuntime_RejectsWrongChecksum(t *testing.T) {
	t.Parallel()
	index := http.NewServeMux()
	index.HandleFunc("/jp6/cu126/+f/d98/0b934b9a29c1a/onnxruntime_gpu-1.24.0-cp310-cp310-linux_aarch64.whl",
		func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("another build")) })
	server := httptest.NewServer(index)
	defer server.Close()
	const script = `no_proxy=127.0.0.1 scripts/fetch-jetson-onnxruntime "$1" "$2" "$3"`
	directory := t.TempDir()

	assert.Contains(t, mustFailShell(t, script, "36.4", server.URL, directory), "pinned checksum")
	assert.Regexp(t, `(?s)cannot be downloaded.*--runtime`, mustFailShell(t, script, "38.4", server.URL, directory))
	assert.Regexp(t, `No GPU build.*--runtime`, mustFailShell(t, script, "40.1", server.URL, directory))
	assert.Empty(t, mustRunShell(t, `ls -A "$1"`, directory))
}

func TestFetchRuntime_RejectsWrongCUDAWheel(t *testing.T) {
	t.Parallel()
	const script = `PIP_CONFIG_FILE=/dev/null PIP_NO_INDEX=1 PIP_FIND_LINKS=$1 \
		scripts/fetch-jetson-onnxruntime 39.2 unused "$2"`
	wheels := t.TempDir()
	writeFile(t, wheels+"/onnxruntime_gpu-1.32.0-cp312-cp312-manylinux_2_34_aarch64.whl", "another build")
	directory := t.TempDir()

	assert.Regexp(t, `(?s)Expected sha256 44c13542.*pinned checksum`, mustFailShell(t, script, wheels, directory))
	assert.Empty(t, mustRunShell(t, `ls -A "$1"`, directory))
}

func TestCheckGPUProviders_AcceptsCUDAWithoutTensorRT(t *testing.T) {
	t.Parallel()
	const script = `scripts/check-gpu-providers "$1" 2>&1`
	directory := t.TempDir()
	assert.Contains(t, mustFailShell(t, script, directory), "no GPU provider")
	writeFile(t, directory+"/libonnxruntime_providers_cuda.so", "")
	assert.Contains(t, mustRunShell(t, script, directory), "will run on CUDA")
	writeFile(t, directory+"/libonnxruntime_providers_tensorrt.so", "")
	assert.Empty(t, mustRunShell(t, script, directory))
}

// buildWheel returns a wheel with a library whose symbols are versioned like ONNX Runtime's, and empty other files.
func buildWheel(t *testing.T, version string, others ...string) string {
	files := t.TempDir()
	library := writeFile(t, files+"/onnxruntime/capi/libonnxruntime.so."+version, "")
	mustRunShell(t, `echo 'int f;' | cc -x c - -shared -Wl,--version-script="$1" -o "$2"`,
		writeFile(t, t.TempDir()+"/map", "VERS_"+version+" { f; };"), library)
	for _, name := range others {
		writeFile(t, files+"/onnxruntime/"+name, "")
	}
	file, err := os.Create(filepath.Join(t.TempDir(), "runtime.whl"))
	require.NoError(t, err)
	archive := zip.NewWriter(file)
	require.NoError(t, archive.AddFS(os.DirFS(files)))
	require.NoError(t, archive.Close())
	require.NoError(t, file.Close())
	return file.Name()
}

func TestUnpackRuntime_AcceptsOnlyUsableBuilds(t *testing.T) {
	t.Parallel()
	const script = `scripts/unpack-onnxruntime "$1" "$2"; LC_ALL=C ls "$2"`
	gpu := buildWheel(t, "1.24.0", "LICENSE",
		"capi/libonnxruntime_providers_tensorrt.so", "capi/onnxruntime_pybind11_state.so")
	assert.Equal(t, "LICENSE\nlibonnxruntime.so\nlibonnxruntime_providers_tensorrt.so",
		mustRunShell(t, script, gpu, t.TempDir()))
	assert.Contains(t, mustRunShell(t, script, "lib/boardwatch", t.TempDir()), "libonnxruntime.so")

	for source, reason := range map[string]string{
		buildWheel(t, "1.20.1"): "holds ONNX Runtime 1.20.1, and boardwatch needs 1.24",
		writeFile(t, t.TempDir()+"/cut.whl", readFile(t, gpu)[:500]): "not a whole wheel",
		t.TempDir(): "--build_shared_lib",
	} {
		assert.Contains(t, mustFailShell(t, script, source, t.TempDir()), reason)
	}
}
