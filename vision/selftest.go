package vision

import (
	"bytes"
	_ "embed"
	"fmt"
	"image/jpeg"
	"math"
	"slices"

	"boardwatch/calibrate"
	"boardwatch/game"
)

// selfTestJPEG is a view of the bundled game, with a hand over it.
//
//go:embed selftest.jpg
var selfTestJPEG []byte

// selfTestTolerance is an error relative to an output's magnitude.
// FP16 is well within it, and a wrong engine far outside.
const selfTestTolerance = 0.03

func newSelfTestView() *calibrate.View {
	view := calibrate.NewView(calibrate.ViewSquarePixels)
	decoded, _ := jpeg.Decode(bytes.NewReader(selfTestJPEG)) // built in
	for i := range view.Width * view.Height {
		r, g, b, _ := decoded.At(i%view.Width, i/view.Width).RGBA()
		copy(view.Pix[3*i:], []byte{byte(b >> 8), byte(g >> 8), byte(r >> 8)})
	}
	return view
}

// selfTestOutputs holds a model's outputs for selfTestJPEG.
type selfTestOutputs []selfTestOutput

// selfTestOutput is one output tensor. Its last dimensions have cellCount elements, one for each location.
type selfTestOutput struct {
	values    []float32
	cellCount int
}

func (s *Session) runBoardSelfTest() (t selfTestOutputs, err error) {
	if err := s.runOnView(newSelfTestView()); err != nil {
		return nil, err
	}
	for i := range s.outputs {
		output := selfTestOutput{values: slices.Clone(s.GetOutput(i)), cellCount: game.SquareCount}
		if i == occlusionOutput {
			output.cellCount = len(output.values)
		}
		t = append(t, output)
	}
	return t, nil
}

// runPieceSelfTest runs the piece model's encoder on the corner of the board at near left.
func (s *Session) runPieceSelfTest() (t selfTestOutputs, err error) {
	view := newSelfTestView()
	left := calibrate.ViewLeft * view.SquarePixels
	bottom := (calibrate.ViewTop + game.BoardSize) * view.SquarePixels
	crop := new(calibrate.PieceCrop)
	for row := bottom - calibrate.CropHeight; row < bottom; row++ {
		crop.Pix = append(crop.Pix, view.Pix[3*(row*view.Width+left):][:3*calibrate.CropWidth]...)
	}
	if err := s.runOnCrop(crop); err != nil {
		return nil, err
	}
	for i := range s.outputs {
		t = append(t, selfTestOutput{values: slices.Clone(s.GetOutput(i)), cellCount: 1})
	}
	return t, nil
}

// compareWithCPU checks each square separately, because one misread square is enough for a wrong move.
func (t selfTestOutputs) compareWithCPU(cpu selfTestOutputs) error {
	for i, expected := range cpu {
		cells := expected.cellCount
		var power float64
		squaredErrors := make([]float64, cells)
		for j, value := range expected.values {
			power += float64(value*value) / float64(cells)
			squaredErrors[j%cells] += math.Pow(float64(t[i].values[j]-value), 2)
		}
		// Written so that a NaN fails.
		if worst := math.Sqrt(slices.Max(squaredErrors) / power); !(worst <= selfTestTolerance) {
			return fmt.Errorf("self-test output %d differs from the CPU provider: relative error %.3f, limit %.3f",
				i, worst, selfTestTolerance)
		}
	}
	return nil
}
