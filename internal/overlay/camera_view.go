package overlay

import (
	"bytes"
	"image"
	"slices"

	"boardwatch/camera"
	"boardwatch/game"
	"boardwatch/vision/perception"
	"boardwatch/web"

	"gocv.io/x/gocv"
)

// The preview is small enough to send to a phone twice a second.
const (
	maxPreviewSide     = 1280
	previewJPEGQuality = 80
)

// NewCameraView returns a scaled-down JPEG of frame, and the geometry that the operator's page draws over it.
// analysis is nil if no board was found.
func NewCameraView(frame camera.Frame, analysis *perception.FrameAnalysis) (web.CameraView, error) {
	jpeg, err := encodePreview(frame)
	if err != nil {
		return web.CameraView{}, err
	}
	view := web.CameraView{JPEG: jpeg, Width: frame.Width, Height: frame.Height}
	if analysis != nil {
		view.Corners = projectCorners(analysis)
		view.Grid = projectGridLines(analysis)
		view.Marks = listSquareMarks(analysis)
	}
	return view, nil
}

func encodePreview(frame camera.Frame) ([]byte, error) {
	mat, err := frame.Mat()
	if err != nil {
		return nil, err
	}
	defer func() { _ = mat.Close() }()
	scale := min(1, maxPreviewSide/float64(max(frame.Width, frame.Height)))
	size := image.Pt(max(int(scale*float64(frame.Width)), 1), max(int(scale*float64(frame.Height)), 1))
	scaled := gocv.NewMat()
	defer func() { _ = scaled.Close() }()
	camera.PanicOnError(gocv.Resize(mat, &scaled, size, 0, 0, gocv.InterpolationLinear))
	encoded, err := gocv.IMEncodeWithParams(gocv.JPEGFileExt, scaled, []int{gocv.IMWriteJpegQuality, previewJPEGQuality})
	if err != nil {
		return nil, err
	}
	defer encoded.Close()
	return bytes.Clone(encoded.GetBytes()), nil
}

func projectToFrame(analysis *perception.FrameAnalysis, point game.BoardPoint) [2]float64 {
	projected := analysis.ProjectToFrame(point)
	return [2]float64{projected.X, projected.Y}
}

// projectCorners returns a1, h1, h8 and a8.
func projectCorners(analysis *perception.FrameAnalysis) [][2]float64 {
	return [][2]float64{
		projectToFrame(analysis, game.BoardPoint{0, 0}),
		projectToFrame(analysis, game.BoardPoint{squaresPerSide, 0}),
		projectToFrame(analysis, game.BoardPoint{squaresPerSide, squaresPerSide}),
		projectToFrame(analysis, game.BoardPoint{0, squaresPerSide}),
	}
}

// projectGridLines returns polylines with a point at each intersection, because lens distortion bends the lines.
func projectGridLines(analysis *perception.FrameAnalysis) [][][2]float64 {
	var lines [][][2]float64
	for lineIndex := range squaresPerSide + 1 {
		var fileLine, rankLine [][2]float64
		for pointIndex := range squaresPerSide + 1 {
			fileLine = append(fileLine, projectToFrame(analysis, game.BoardPoint{float64(lineIndex), float64(pointIndex)}))
			rankLine = append(rankLine, projectToFrame(analysis, game.BoardPoint{float64(pointIndex), float64(lineIndex)}))
		}
		lines = append(lines, fileLine, rankLine)
	}
	return lines
}

func listSquareMarks(analysis *perception.FrameAnalysis) []web.SquareMark {
	placement := analysis.MostLikelyPlacement()
	uncertainSquares := analysis.UncertainSquares(placement)
	var marks []web.SquareMark
	for square := range game.Square(squareCount) {
		mark := web.SquareMark{
			Square:    square.String(),
			Uncertain: slices.Contains(uncertainSquares, square),
			Occluded:  analysis.Observation[square].Occluded,
		}
		anchor := square.Centre()
		if placement[square] != game.Empty && !mark.Occluded {
			mark.Piece = placement[square].String()
			anchor = analysis.PieceBase(square)
		}
		point := analysis.ProjectToFrame(anchor)
		mark.X = point.X
		mark.Y = point.Y
		marks = append(marks, mark)
	}
	return marks
}
