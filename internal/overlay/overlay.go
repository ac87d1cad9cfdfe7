// Package overlay shows what was recognised in a camera frame: drawn into a JPEG, or as data for the operator's page.
package overlay

import (
	"bytes"
	"image"
	"image/color"
	"math"
	"slices"
	"strings"

	"boardwatch/camera"
	"boardwatch/game"
	"boardwatch/vision/perception"

	"gocv.io/x/gocv"
)

const (
	squaresPerSide = 8
	squareCount    = squaresPerSide * squaresPerSide
)

// Lengths as fractions of a square's side.
const (
	gridHalfSide     = 0.5
	gridLineWidth    = 0.015
	warningHalfSide  = 0.45
	warningLineWidth = 0.06
	labelRadius      = 0.19
	labelStrokeWidth = 0.025
)

// squarePixelsPerFontScale is the side of a square, in pixels, at which labels are drawn with font scale 1.
const squarePixelsPerFontScale = 90

var (
	gridColor      = color.RGBA{R: 0, G: 200, B: 255}
	uncertainColor = color.RGBA{R: 255, G: 140, B: 0}
	occludedColor  = color.RGBA{R: 230, G: 20, B: 60}
	white          = color.RGBA{R: 255, G: 255, B: 255}
	black          = color.RGBA{}
)

// RenderJPEG returns the frame with the grid, a label on each piece's base, and an outline around each uncertain or
// occluded square. It does not modify frame.
func RenderJPEG(frame camera.Frame, analysis perception.FrameAnalysis, placement game.Placement) ([]byte, error) {
	frame.Pix = slices.Clone(frame.Pix)
	mat, err := frame.Mat()
	if err != nil {
		return nil, err
	}
	defer func() { _ = mat.Close() }()
	c := newCanvas(&mat, analysis)
	c.drawSquares(placement)
	c.drawPieces(placement)
	cornerLabel := "a1"
	if !analysis.Oriented {
		cornerLabel = "a1?"
	}
	c.drawLabel(game.BoardPoint{0, 0}, cornerLabel, gridColor, black)
	encoded, err := gocv.IMEncode(gocv.JPEGFileExt, mat)
	if err != nil {
		return nil, err
	}
	defer encoded.Close()
	return bytes.Clone(encoded.GetBytes()), nil
}

// canvas draws on a frame in board coordinates.
type canvas struct {
	mat      *gocv.Mat
	analysis perception.FrameAnalysis
	// squarePixels is the approximate side of a central square.
	squarePixels float64
}

func newCanvas(mat *gocv.Mat, analysis perception.FrameAnalysis) canvas {
	c := canvas{mat: mat, analysis: analysis}
	// The four central squares have a diagonal of √8 squares.
	diagonalPixels := max(
		c.measureDistance(game.BoardPoint{3, 3}, game.BoardPoint{5, 5}),
		c.measureDistance(game.BoardPoint{3, 5}, game.BoardPoint{5, 3}),
	)
	c.squarePixels = diagonalPixels / math.Sqrt(8)
	return c
}

func (c canvas) projectPoint(point game.BoardPoint) image.Point {
	projected := c.analysis.ProjectToFrame(point)
	return image.Pt(int(math.Round(projected.X)), int(math.Round(projected.Y)))
}

// measureDistance returns the distance in pixels between two points of the board.
func (c canvas) measureDistance(a, b game.BoardPoint) float64 {
	offset := c.projectPoint(a).Sub(c.projectPoint(b))
	return math.Hypot(float64(offset.X), float64(offset.Y))
}

// convertToPixels converts a length in squares, and returns at least 1.
func (c canvas) convertToPixels(length float64) int {
	return max(int(math.Round(length*c.squarePixels)), 1)
}

func (c canvas) drawSquares(placement game.Placement) {
	for square := range game.Square(squareCount) {
		c.drawOutline(square, gridHalfSide, gridColor, gridLineWidth)
	}
	for _, square := range c.analysis.UncertainSquares(placement) {
		outlineColor := uncertainColor
		if c.analysis.Observation[square].Occluded {
			outlineColor = occludedColor
		}
		c.drawOutline(square, warningHalfSide, outlineColor, warningLineWidth)
	}
}

func (c canvas) drawPieces(placement game.Placement) {
	for square := range game.Square(squareCount) {
		if placement[square] == game.Empty {
			continue
		}
		letter := placement[square].String()
		label := strings.ToUpper(letter)
		if letter == label {
			c.drawLabel(c.analysis.PieceBase(square), label, white, black)
		} else {
			c.drawLabel(c.analysis.PieceBase(square), label, black, white)
		}
	}
}

// drawOutline draws a square outline around the centre of square. halfSide and lineWidth are in squares.
func (c canvas) drawOutline(square game.Square, halfSide float64, lineColor color.RGBA, lineWidth float64) {
	center := square.Centre()
	var corners []image.Point
	for _, direction := range [][2]float64{{-1, -1}, {1, -1}, {1, 1}, {-1, 1}} {
		corner := game.BoardPoint{center[0] + halfSide*direction[0], center[1] + halfSide*direction[1]}
		corners = append(corners, c.projectPoint(corner))
	}
	for i, corner := range corners {
		camera.PanicOnError(gocv.Line(c.mat, corner, corners[(i+1)%len(corners)], lineColor, c.convertToPixels(lineWidth)))
	}
}

// drawLabel draws text in a filled circle that is large enough to hold it.
func (c canvas) drawLabel(point game.BoardPoint, text string, fillColor, textColor color.RGBA) {
	const (
		font            = gocv.FontHersheySimplex
		filledThickness = -1
	)
	center := c.projectPoint(point)
	fontScale := c.squarePixels / squarePixelsPerFontScale
	strokeWidth := c.convertToPixels(labelStrokeWidth)
	textSize := gocv.GetTextSize(text, font, fontScale, strokeWidth)
	radius := max(c.convertToPixels(labelRadius), textSize.X*2/3)
	camera.PanicOnError(gocv.CircleWithParams(c.mat, center, radius, fillColor, filledThickness, gocv.LineAA, 0))
	camera.PanicOnError(gocv.CircleWithParams(c.mat, center, radius, textColor, 1, gocv.LineAA, 0))
	origin := center.Add(image.Pt(-textSize.X/2, textSize.Y/2))
	camera.PanicOnError(
		gocv.PutTextWithParams(c.mat, text, origin, font, fontScale, textColor, strokeWidth, gocv.LineAA, false))
}
