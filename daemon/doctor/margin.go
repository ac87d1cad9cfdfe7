package doctor

import (
	"boardwatch/calibrate"
	"boardwatch/camera"
)

const (
	// marginSquaresWarning is the margin below which a hand is first seen when it is already over the board.
	marginSquaresWarning = 0.5
	// maxMeasuredMargin limits the measurement, in squares. It is the most that the workspace monitor uses.
	maxMeasuredMargin = 2
)

// evaluateMargin warns if frame shows too little of the table round the playing area.
func evaluateMargin(frame camera.Frame, grid calibrate.Grid) Finding {
	margin, edge := measureMargin(frame, grid)
	if margin >= maxMeasuredMargin {
		return marginCheck.newFinding("the frame shows at least %d squares of table on every side", maxMeasuredMargin)
	}
	finding := marginCheck.newFinding("the frame shows %.1f squares of table beyond the board at its %s edge",
		margin, edge)
	if margin >= marginSquaresWarning {
		return finding
	}
	return finding.withLevel(Warning, "for a robot, move the camera back until it shows two squares on every side; "+
		"otherwise a hand is seen late, and the workspace can stay obstructed for 10 s after a move")
}

// measureMargin returns how far the playing area can grow on every side and stay in frame, in squares, and the edge of
// the frame that it then reaches. edge is empty if margin is maxMeasuredMargin.
func measureMargin(frame camera.Frame, grid calibrate.Grid) (margin float64, edge string) {
	const stepsPerSquare = 10
	for step := range maxMeasuredMargin*stepsPerSquare + 1 {
		distance := float64(step) / stepsPerSquare
		for _, x := range []float64{-distance, squaresPerSide + distance} {
			for _, y := range []float64{-distance, squaresPerSide + distance} {
				if edge := findCrossedEdge(frame, grid.ToFrame(calibrate.Point{X: x, Y: y})); edge != "" {
					return float64(max(step-1, 0)) / stepsPerSquare, edge
				}
			}
		}
	}
	return maxMeasuredMargin, ""
}

// findCrossedEdge returns the name of an edge of frame that pixel is beyond, or "".
func findCrossedEdge(frame camera.Frame, pixel calibrate.Point) string {
	switch {
	case pixel.Y < 0:
		return "top"
	case pixel.Y > float64(frame.Height):
		return "bottom"
	case pixel.X < 0:
		return "left"
	case pixel.X > float64(frame.Width):
		return "right"
	}
	return ""
}
