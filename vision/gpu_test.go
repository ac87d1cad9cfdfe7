package vision

import (
	"flag"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var gpuRuntime = flag.String("gpu-runtime", "", "a GPU build of libonnxruntime.so, to try on a machine with no GPU")

// A process loads one runtime only, so run this by itself.
func TestGPURuntimeWithoutAGPU(t *testing.T) {
	if *gpuRuntime == "" {
		t.Skip("needs -gpu-runtime")
	}
	models, err := LoadModels(Config{Runtime: *gpuRuntime}, t.TempDir())
	require.NoError(t, err)
	defer models.Close()
	t.Log(models.GetProviderStatus())
	assert.Equal(t, CPU, models.GetProviderStatus().Provider)
	assert.Regexp(t, `^tensorrt: (lib\S+ is missing|no GPU).+; cuda: (its libraries do not load|no GPU)`,
		models.GetProviderStatus().Reason)
	_, err = models.Small.runSelfTest(models.Small.session)
	require.NoError(t, err)
}
