package calibrate

import (
	"encoding/json"
	"image"
	"math"
	"os"
	"testing"

	"boardwatch/camera"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/spatial/r3"
)

// cropCase is an input of training/crop.py and its outputs. A test of that module checks the same file.
type cropCase struct {
	Name     string
	Size     [2]int
	Corners  [4][2]float64
	Base     [2]float64
	Camera   []float64
	Geometry []float64
	Samples  []float64
}

// generatePattern is generate_pattern of training/tests/test_crop.py.
func generatePattern(width, height int) camera.Frame {
	frame := camera.Frame{Width: width, Height: height, Pix: make([]byte, 0, 3*width*height)}
	for row := range height {
		y := float64(row) / float64(height)
		green := byte(128 + 100*math.Sin(90*y))
		for column := range width {
			x := float64(column) / float64(width)
			frame.Pix = append(frame.Pix, byte(128+100*math.Sin(90*x)), green, byte(128+100*math.Sin(60*(x+y))))
		}
	}
	return frame
}

func sampleCrop(crop *PieceCrop) (samples []float64) {
	const stride = 13
	for y := 0; y < CropHeight; y += stride {
		for x := 0; x < CropWidth; x += stride {
			for _, level := range crop.Pix[3*(y*CropWidth+x):][:3] {
				samples = append(samples, float64(level))
			}
		}
	}
	return samples
}

func TestCropPiece_MatchesTrainingCrop(t *testing.T) {
	t.Parallel()
	data, err := os.ReadFile("testdata/piece_crops.json")
	require.NoError(t, err)
	var cases []cropCase
	require.NoError(t, json.Unmarshal(data, &cases))
	require.NotEmpty(t, cases)
	for _, expected := range cases {
		var corners Corners
		for i, corner := range expected.Corners {
			corners[i] = newPoint(corner[0], corner[1])
		}
		grid := fitGrid(corners, lens{})
		position := grid.EstimateCameraPosition(image.Pt(expected.Size[0], expected.Size[1]))
		require.Equal(t, len(expected.Camera) == 0, position == nil, expected.Name)
		if position != nil {
			assert.InDeltaSlice(t, expected.Camera, []float64{position.X, position.Y, position.Z}, 1e-2, expected.Name)
		}
		frame := generatePattern(expected.Size[0], expected.Size[1])
		crop, err := grid.CropPiece(frame, position, newPoint(expected.Base[0], expected.Base[1]))
		require.NoError(t, err)
		assert.InDeltaSlice(t, expected.Geometry, crop.Geometry[:], 1e-3, expected.Name)
		assert.InDeltaSlice(t, expected.Samples, sampleCrop(crop), 2, expected.Name)
	}
}

func TestCropPiece_FollowsLensDistortion(t *testing.T) {
	t.Parallel()
	frame := generatePattern(640, 480)
	grid := fitGrid(newCorners(110, 440, 540, 440, 520, 40, 130, 40), lens{centre: newPoint(320, 240), barrel: 1e-6})
	position := &r3.Vec{X: 4, Y: -2, Z: 12}
	base := newPoint(0.5, 0.5)
	crop, err := grid.CropPiece(frame, position, base)
	require.NoError(t, err)
	cropToGrid, _ := computeCropHomography(base, position)
	for _, pixel := range []image.Point{{X: 3, Y: 3}, {X: 60, Y: 40}, {X: 20, Y: 76}} {
		source := grid.ToFrame(cropToGrid.apply(toPoint(pixel)))
		assert.InDelta(t, 128+100*math.Sin(90*source.X/640), crop.Pix[3*(pixel.Y*CropWidth+pixel.X)], 3)
	}
}

func TestCropPiece_IsBlackOutsideFrame(t *testing.T) {
	t.Parallel()
	grid := fitGrid(newCorners(110, 440, 540, 440, 520, 40, 130, 40), lens{})
	crop, err := grid.CropPiece(generatePattern(64, 48), nil, boardCentre)
	require.NoError(t, err)
	assert.Equal(t, make([]byte, 3*CropWidth*CropHeight), crop.Pix)
}
