package benchmark

import (
	"encoding/binary"
	"math"
	"slices"

	"boardwatch/vision"

	"google.golang.org/protobuf/encoding/protowire"
)

// Field numbers in onnx.proto, named by message and field. Only those that the baseline needs are listed.
const (
	modelIRVersion     = 1
	modelGraph         = 7
	modelOpsetImport   = 8
	opsetVersion       = 2
	graphNode          = 1
	graphName          = 2
	graphInitializer   = 5
	graphInput         = 11
	graphOutput        = 12
	nodeInput          = 1
	nodeOutput         = 2
	nodeOpType         = 4
	nodeAttribute      = 5
	attributeName      = 1
	attributeInts      = 8
	attributeType      = 20
	tensorDims         = 1
	tensorDataType     = 2
	tensorName         = 8
	tensorRawData      = 9
	valueInfoName      = 1
	valueInfoType      = 2
	typeTensorType     = 1
	tensorTypeElemType = 1
	tensorTypeShape    = 2
	shapeDim           = 1
	dimensionValue     = 1
)

// Enumeration values and versions in onnx.proto.
const (
	dataTypeFloat     = 1
	attributeTypeInts = 7
	onnxIRVersion     = 8
	onnxOpset         = 17
)

func encodeBytes(field protowire.Number, parts ...[]byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, field, protowire.BytesType), slices.Concat(parts...))
}

func encodeString(field protowire.Number, text string) []byte {
	return encodeBytes(field, []byte(text))
}

func encodeInts(field protowire.Number, values ...int64) []byte {
	var encoded []byte
	for _, value := range values {
		encoded = protowire.AppendTag(encoded, field, protowire.VarintType)
		encoded = protowire.AppendVarint(encoded, uint64(value))
	}
	return encoded
}

func encodeAttribute(name string, values ...int64) []byte {
	return encodeBytes(nodeAttribute,
		encodeString(attributeName, name),
		encodeInts(attributeInts, values...),
		encodeInts(attributeType, attributeTypeInts))
}

func encodeNode(operator string, inputs []string, output string, attributes ...[]byte) []byte {
	var encodedInputs []byte
	for _, input := range inputs {
		encodedInputs = append(encodedInputs, encodeString(nodeInput, input)...)
	}
	return encodeBytes(graphNode,
		encodedInputs,
		encodeString(nodeOutput, output),
		encodeString(nodeOpType, operator),
		slices.Concat(attributes...))
}

func encodeInitializer(name string, shape []int64, values []float32) []byte {
	const bytesPerFloat = 4
	raw := make([]byte, 0, bytesPerFloat*len(values))
	for _, value := range values {
		raw = binary.LittleEndian.AppendUint32(raw, math.Float32bits(value))
	}
	return encodeBytes(graphInitializer,
		encodeInts(tensorDims, shape...),
		encodeInts(tensorDataType, dataTypeFloat),
		encodeString(tensorName, name),
		encodeBytes(tensorRawData, raw))
}

func encodeValueInfo(field protowire.Number, spec vision.TensorSpec) []byte {
	var dimensions []byte
	for _, size := range spec.Shape {
		dimensions = append(dimensions, encodeBytes(shapeDim, encodeInts(dimensionValue, size))...)
	}
	tensorType := encodeBytes(typeTensorType,
		encodeInts(tensorTypeElemType, dataTypeFloat),
		encodeBytes(tensorTypeShape, dimensions))
	return encodeBytes(field, encodeString(valueInfoName, spec.Name), encodeBytes(valueInfoType, tensorType))
}

// encodeModel returns an ONNX model. graph holds its encoded nodes and initializers.
func encodeModel(graph [][]byte, input, output vision.TensorSpec) []byte {
	graph = append(graph,
		encodeString(graphName, "baseline"),
		encodeValueInfo(graphInput, input),
		encodeValueInfo(graphOutput, output))
	return slices.Concat(
		encodeInts(modelIRVersion, onnxIRVersion),
		encodeBytes(modelOpsetImport, encodeInts(opsetVersion, onnxOpset)),
		encodeBytes(modelGraph, graph...))
}
