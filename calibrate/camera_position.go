package calibrate

import (
	"image"
	"math"

	"gonum.org/v1/gonum/spatial/r3"
)

// The constants of this file must match training/crop.py.
const (
	// rectifiedCornerTolerance is the largest distance between a corner of the board and one of an already rectified
	// image, as a fraction of the image's size.
	rectifiedCornerTolerance = 0.04

	// The focal lengths that are tried, as logarithms of their ratio to the image's long side.
	minLogFocalRatio       = -1.0
	logFocalRatioStep      = 0.05
	focalLengthCount       = 61
	logFocalPriorDeviation = 0.5
	axisErrorDeviation     = 0.015
	// minCameraHeight is in squares.
	minCameraHeight = 3.0
)

// EstimateCameraPosition returns the camera's position in the grid's squares, with z up. It returns nil if the board
// fills a frame of frameSize exactly: such an image is already rectified, and does not determine the position.
//
// It assumes square pixels and a principal point at the frame's centre, and selects the focal length that makes the
// board's axes orthogonal and equally long. An overhead view does not determine that, so a prior pulls it towards the
// frame's long side.
func (g Grid) EstimateCameraPosition(frameSize image.Point) *r3.Vec {
	if g.fillsFrame(frameSize) {
		return nil
	}
	centred := g.toFrame.pinhole.compose(newTranslation(getImageCentre(frameSize).scale(-1)))
	var xAxis, yAxis, origin r3.Vec
	lowestCost := math.Inf(1)
	for i := range focalLengthCount {
		logRatio := minLogFocalRatio + logFocalRatioStep*float64(i)
		focalLength := float64(max(frameSize.X, frameSize.Y)) * math.Exp(logRatio)
		getColumn := func(index int) r3.Vec {
			return r3.Vec{X: centred[index] / focalLength, Y: centred[3+index] / focalLength, Z: centred[6+index]}
		}
		x, y := getColumn(0), getColumn(1)
		axisError := math.Hypot(r3.Cos(x, y), math.Log(r3.Norm(x)/r3.Norm(y)))
		if cost := math.Hypot(axisError/axisErrorDeviation, logRatio/logFocalPriorDeviation); cost < lowestCost {
			lowestCost = cost
			xAxis = x
			yAxis = y
			origin = getColumn(2)
		}
	}
	zAxis := r3.Cross(xAxis, yAxis)
	zAxis = r3.Scale(1/math.Sqrt(r3.Norm(zAxis)), zAxis)
	// Cramer's rule solves [xAxis yAxis zAxis] · position = -origin.
	determinant := r3.Dot(xAxis, r3.Cross(yAxis, zAxis))
	return &r3.Vec{
		X: -r3.Dot(origin, r3.Cross(yAxis, zAxis)) / determinant,
		Y: -r3.Dot(origin, r3.Cross(zAxis, xAxis)) / determinant,
		Z: max(math.Abs(r3.Dot(origin, r3.Cross(xAxis, yAxis))/determinant), minCameraHeight),
	}
}

// fillsFrame reports whether each corner of the grid is at a corner of the frame.
func (g Grid) fillsFrame(frameSize image.Point) bool {
	for _, corner := range g.GetCorners(0) {
		for _, fraction := range []float64{corner.X / float64(frameSize.X), corner.Y / float64(frameSize.Y)} {
			if min(math.Abs(fraction), math.Abs(1-fraction)) >= rectifiedCornerTolerance {
				return false
			}
		}
	}
	return true
}
