package doctor

import (
	"encoding/json"
	"image"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"boardwatch/calibrate"
	"boardwatch/camera"
	"boardwatch/game"
	"boardwatch/internal/testutil"

	"github.com/maruel/natural"
	"github.com/stretchr/testify/require"
	"gocv.io/x/gocv"
)

// labelledFrame is a frame with the corners and the placement of its board.
type labelledFrame struct {
	frame     camera.Frame
	corners   calibrate.Corners
	placement game.Placement
	// A prewarped frame has no margin, so its board cannot be searched for.
	prewarped bool
}

func (l labelledFrame) measureQuality(t *testing.T) imageQuality {
	grid, _ := calibrate.NewGridFromCorners(l.corners)
	quality, err := measureQuality(l.frame, grid)
	require.NoError(t, err)
	return quality
}

// gameLabels is the content of a game's truth.json.
type gameLabels struct {
	StartFEN string `json:"start_fen"`
	Moves    []string
	// FramePly is nil for an unlabelled frame.
	FramePly  []*int `json:"frame_ply"`
	Corners   calibrate.Corners
	Prewarped bool
}

// loadRealFrames returns two frames of each real game of stills: its first labelled one, and the first labelled one
// of its second half.
func loadRealFrames(t *testing.T) []labelledFrame {
	labelPaths, err := filepath.Glob(filepath.Join(testutil.RequireRealData(t, "games"), "*", "truth.json"))
	require.NoError(t, err)
	var samples []labelledFrame
	for _, labelPath := range labelPaths {
		labels := gameLabels{StartFEN: game.StartFEN}
		text, err := os.ReadFile(labelPath)
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(text, &labels))
		imagePaths, _ := filepath.Glob(filepath.Join(filepath.Dir(labelPath), "frames", "*"))
		slices.SortFunc(imagePaths, natural.Compare)
		for _, start := range []int{0, len(imagePaths) / 2}[:min(len(imagePaths), 2)] {
			index := start + slices.IndexFunc(labels.FramePly[start:], func(ply *int) bool { return ply != nil })
			samples = append(samples, loadLabelledFrame(t, imagePaths[index], labels, *labels.FramePly[index]))
		}
	}
	return samples
}

func loadLabelledFrame(t *testing.T, imagePath string, labels gameLabels, ply int) labelledFrame {
	position, err := game.ParseFEN(labels.StartFEN)
	require.NoError(t, err)
	position, err = position.PlayMoves(labels.Moves[:ply])
	require.NoError(t, err)
	sample := labelledFrame{prewarped: labels.Prewarped, corners: labels.Corners, placement: position.Placement()}
	sample.frame, err = camera.ReadImage(imagePath)
	require.NoError(t, err)
	if !labels.Prewarped { // some cameras drift, so the labelled corners give only the orientation
		grid, err := calibrate.FindBoard(sample.frame)
		require.NoError(t, err, imagePath)
		orientation, _ := grid.InferOrientation(func(orientation int) float64 {
			a1 := grid.GetCorners(orientation)[0]
			return -math.Hypot(a1.X-labels.Corners[0].X, a1.Y-labels.Corners[0].Y)
		})
		sample.corners = grid.GetCorners(orientation)
	}
	return sample
}

func applyFilter(t *testing.T, sample labelledFrame, filter func(input gocv.Mat, output *gocv.Mat)) labelledFrame {
	input, err := sample.frame.Mat()
	require.NoError(t, err)
	defer input.Close()
	output := gocv.NewMat()
	defer output.Close()
	filter(input, &output)
	sample.frame.Pix = output.ToBytes()
	sample.frame.Width, sample.frame.Height = output.Cols(), output.Rows()
	return sample
}

// blurFrame applies a Gaussian blur whose standard deviation is sigmaSquares squares.
func blurFrame(t *testing.T, sample labelledFrame, sigmaSquares float64) labelledFrame {
	sigma := sigmaSquares * sample.measureQuality(t).squarePixels
	return applyFilter(t, sample, func(input gocv.Mat, output *gocv.Mat) {
		camera.PanicOnError(gocv.GaussianBlur(input, output, image.Point{}, sigma, sigma, gocv.BorderReplicate))
	})
}

// darkenFrame scales the light squares to lightLevel, and adds sensor noise.
func darkenFrame(t *testing.T, sample labelledFrame, lightLevel float64) labelledFrame {
	gain := lightLevel / sample.measureQuality(t).lightLevel
	sample.frame = testutil.ApplyGainAndNoise(sample.frame, gain, 2, 1)
	return sample
}

// overexposeFrame scales the light squares to factor times the maximum grey level.
func overexposeFrame(t *testing.T, sample labelledFrame, factor float64) labelledFrame {
	gain := factor * math.MaxUint8 / sample.measureQuality(t).lightLevel
	sample.frame = testutil.ApplyGainAndNoise(sample.frame, gain, 0, 1)
	return sample
}

// addGlare adds a Gaussian reflection of peakLevel on c3, with a standard deviation of one square.
func addGlare(t *testing.T, sample labelledFrame, peakLevel float64) labelledFrame {
	const radiusSigmas = 4
	grid, _ := calibrate.NewGridFromCorners(sample.corners)
	centre := grid.ToFrame(calibrate.Point{X: 2.5, Y: 2.5})
	sigma := sample.measureQuality(t).squarePixels
	pixels := slices.Clone(sample.frame.Pix)
	width := sample.frame.Width
	for i := range width * sample.frame.Height {
		distance := math.Hypot(float64(i%width)-centre.X, float64(i/width)-centre.Y) / sigma
		if distance >= radiusSigmas {
			continue
		}
		addedLevel := peakLevel * math.Exp(-distance*distance/2)
		for channel := range bytesPerPixel {
			offset := bytesPerPixel*i + channel
			pixels[offset] = byte(min(float64(pixels[offset])+addedLevel, math.MaxUint8))
		}
	}
	sample.frame.Pix = pixels
	return sample
}

// downscaleFrame resizes the frame so that a central square is squarePixels across.
func downscaleFrame(t *testing.T, sample labelledFrame, squarePixels float64) labelledFrame {
	scale := squarePixels / sample.measureQuality(t).squarePixels
	for i, corner := range sample.corners { // integer coordinates are pixel centres
		sample.corners[i] = calibrate.Point{X: (corner.X+0.5)*scale - 0.5, Y: (corner.Y+0.5)*scale - 0.5}
	}
	return applyFilter(t, sample, func(input gocv.Mat, output *gocv.Mat) {
		camera.PanicOnError(gocv.Resize(input, output, image.Point{}, scale, scale, gocv.InterpolationArea))
	})
}
