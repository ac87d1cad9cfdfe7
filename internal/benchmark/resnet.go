package benchmark

import (
	"fmt"
	"math"
	"math/rand/v2"

	"boardwatch/vision"
)

const (
	baselineImageSize   = 512
	baselineClassCount  = 1000
	stemChannels        = 64
	bottleneckExpansion = 4
)

// resNetBuilder builds ResNet-50 (v1.5, as in torchvision) with random weights. Batch normalisation is folded into the
// convolutions, as a runtime would do. Each add method returns the name of its output tensor.
type resNetBuilder struct {
	graph          [][]byte
	parameterCount int
	random         *rand.Rand
}

// newBaseline returns a session for ResNet-50 at 512×512, and its number of parameters.
func newBaseline(config vision.Config, provider string) (*vision.Session, int, error) {
	builder := &resNetBuilder{random: rand.New(rand.NewPCG(50, 512))}
	input := vision.TensorSpec{Name: "image", Shape: []int64{1, 3, baselineImageSize, baselineImageSize}}
	output := vision.TensorSpec{Name: builder.addNetwork(input.Name), Shape: []int64{1, baselineClassCount}}
	model := vision.Model{ONNX: encodeModel(builder.graph, input, output), UseArena: true}
	session, err := vision.NewSession(config, provider, "", model, input, output)
	if err != nil {
		return nil, 0, err
	}
	for i := range session.GetInput() {
		session.GetInput()[i] = builder.random.Float32()
	}
	return session, builder.parameterCount, nil
}

func (b *resNetBuilder) addNetwork(input string) string {
	x := b.addReLU(b.addConvolution(input, 3, stemChannels, 7, 2))
	x = b.addNode("MaxPool", []string{x}, encodeWindowAttributes(3, 2)...)
	channels := int64(stemChannels)
	for stage, blockCount := range []int{3, 4, 6, 3} {
		width := int64(stemChannels << stage)
		for block := range blockCount {
			stride := int64(1)
			if stage > 0 && block == 0 {
				stride = 2
			}
			x = b.addBottleneck(x, channels, width, stride)
			channels = bottleneckExpansion * width
		}
	}
	x = b.addNode("GlobalAveragePool", []string{x})
	x = b.addNode("Flatten", []string{x})
	weights := b.addWeights(channels, channels, baselineClassCount)
	bias := b.addWeights(channels, baselineClassCount)
	return b.addNode("Gemm", []string{x, weights, bias})
}

func (b *resNetBuilder) addBottleneck(x string, inChannels, width, stride int64) string {
	outChannels := bottleneckExpansion * width
	y := b.addReLU(b.addConvolution(x, inChannels, width, 1, 1))
	y = b.addReLU(b.addConvolution(y, width, width, 3, stride))
	y = b.addConvolution(y, width, outChannels, 1, 1)
	if inChannels != outChannels {
		x = b.addConvolution(x, inChannels, outChannels, 1, stride)
	}
	return b.addReLU(b.addNode("Add", []string{y, x}))
}

func (b *resNetBuilder) addConvolution(x string, inChannels, outChannels, kernel, stride int64) string {
	fanIn := inChannels * kernel * kernel
	weights := b.addWeights(fanIn, outChannels, inChannels, kernel, kernel)
	bias := b.addWeights(fanIn, outChannels)
	return b.addNode("Conv", []string{x, weights, bias}, encodeWindowAttributes(kernel, stride)...)
}

func (b *resNetBuilder) addReLU(x string) string {
	return b.addNode("Relu", []string{x})
}

func (b *resNetBuilder) addNode(operator string, inputs []string, attributes ...[]byte) string {
	name := fmt.Sprint("value", len(b.graph))
	b.graph = append(b.graph, encodeNode(operator, inputs, name, attributes...))
	return name
}

// addWeights adds uniform random weights with variance 1/fanIn. That keeps the magnitude of the activations stable;
// subnormal or overflowing values would distort the timing.
func (b *resNetBuilder) addWeights(fanIn int64, shape ...int64) string {
	count := int64(1)
	for _, size := range shape {
		count *= size
	}
	values := make([]float32, count)
	// A uniform distribution of width w has variance w²/12.
	width := float32(math.Sqrt(12 / float64(fanIn)))
	for i := range values {
		values[i] = (b.random.Float32() - 0.5) * width
	}
	name := fmt.Sprint("weights", len(b.graph))
	b.graph = append(b.graph, encodeInitializer(name, shape, values))
	b.parameterCount += len(values)
	return name
}

func encodeWindowAttributes(kernel, stride int64) [][]byte {
	padding := kernel / 2
	return [][]byte{
		encodeAttribute("kernel_shape", kernel, kernel),
		encodeAttribute("strides", stride, stride),
		encodeAttribute("pads", padding, padding, padding, padding),
	}
}
