package robot

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"boardwatch/game"
	"boardwatch/mqtt/message"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/spatial/r3"
)

const (
	minCalibrationPoints = 4
	maxCalibrationPoints = 100
	// minPointDistance is the distance, in squares, below which two calibration points count as one.
	minPointDistance = 0.5
	// minPointSpread is the minimum standard deviation of the points along any direction, in squares. A narrower base
	// would magnify each point's error at the far side of the board.
	minPointSpread = 0.9
	// maxSquareSizeError is the largest relative difference between the measured square and robot.square_mm.
	maxSquareSizeError = 0.03
	maxCoordinateMM    = 1e6
	// minUpAlignment is the minimum cosine between the board's normal and the arm's upward axis.
	minUpAlignment = 0.7
)

// cornerNames is in the order of boardCorners.
var cornerNames = []string{"a1", "h1", "h8", "a8"}

var upAxes = map[string]r3.Vec{
	"":   {Z: 1},
	"+x": {X: 1},
	"-x": {X: -1},
	"+y": {Y: 1},
	"-y": {Y: -1},
	"+z": {Z: 1},
	"-z": {Z: -1},
}

// GetDefaultCalibrationPoints returns the four corners and the centre of the playing area.
func (c Config) GetDefaultCalibrationPoints() []message.CalibrationPoint {
	var points []message.CalibrationPoint
	for _, name := range cornerNames {
		points = append(points, message.CalibrationPoint{Corner: name})
	}
	centreMM := boardCentre * c.GetSquareMM()
	return append(points, message.CalibrationPoint{Board: &message.Coordinates{X: &centreMM, Y: &centreMM}})
}

// fitCalibration returns the board's transform from points. upAxis names the arm's axis that points away from the
// board, such as "-z". If it is empty, the arm's frame must be right-handed with z up, unless the points
// have no z.
func (c Config) fitCalibration(points []message.CalibrationPoint, upAxis string) (transform, message.Fit, error) {
	pairs, err := c.parsePoints(points)
	if err == nil {
		err = checkSpread(pairs)
	}
	if err != nil {
		return transform{}, message.Fit{}, err
	}
	fitted := fitTransform(pairs)
	residuals := fitted.computeResiduals(pairs)
	fit := message.Fit{
		Residual: roundMM(floats.Norm(residuals, 2) / math.Sqrt(float64(len(residuals)))),
		Square:   roundMM(fitted.getSquareMM()),
	}
	for _, residual := range residuals {
		fit.Residuals = append(fit.Residuals, roundMM(residual))
	}
	worstIndex := floats.MaxIdx(residuals)
	if limit := cmp.Or(c.MaxResidualMM, defaultMaxResidualMM); residuals[worstIndex] > limit {
		return fitted, fit, newCommandError(message.ErrorBadFit, "the points do not fit a flat, square board: the "+
			"residual is %.1f mm, and %.1f mm at %v, over the limit of %g mm; touch them again or, if the arm is no "+
			"more exact than that, set robot.max_residual_mm to %.0f and restart the daemon",
			fit.Residual, residuals[worstIndex], points[worstIndex], limit, math.Floor(residuals[worstIndex])+1)
	}
	if !(math.Abs(fitted.getSquareMM()/c.GetSquareMM()-1) <= maxSquareSizeError) { // also true of NaN
		return fitted, fit, newCommandError(message.ErrorBadFit, "the points make a square %.3g across, but "+
			"robot.square_mm is %g; correct that, and give the arm's coordinates in millimetres",
			fitted.getSquareMM(), c.GetSquareMM())
	}
	if points[0].Arm.Z == nil {
		// A gantry's x and y may have either handedness, and it has no z to drive into the board.
		upAxis = cmp.Or(upAxis, "+z")
	}
	fitted.Up, err = orientNormal(fitted.Up, upAxis)
	return fitted, fit, err
}

func (c Config) parsePoints(points []message.CalibrationPoint) ([]pointPair, error) {
	if len(points) > maxCalibrationPoints {
		return nil, fmt.Errorf("there are %d points, and the limit is %d", len(points), maxCalibrationPoints)
	}
	pairs := make([]pointPair, len(points))
	for i, point := range points {
		var err error
		if pairs[i], err = c.parsePoint(point); err != nil {
			return nil, fmt.Errorf("point %d: %w", i+1, err)
		}
		if (point.Arm.Z == nil) != (points[0].Arm.Z == nil) {
			return nil, fmt.Errorf("point %d: arm needs z in every point or, for a gantry, in none", i+1)
		}
	}
	return pairs, nil
}

func (c Config) parsePoint(point message.CalibrationPoint) (pointPair, error) {
	arm := cmp.Or(point.Arm, new(message.Coordinates))
	z := cmp.Or(arm.Z, new(0.0))
	if !areValidCoordinates(arm.X, arm.Y, z) {
		return pointPair{}, errors.New("arm needs x, y and, except for a gantry, z, in millimetres")
	}
	pair := pointPair{arm: message.ArmPoint{X: *arm.X, Y: *arm.Y, Z: *z}}
	cornerIndex := slices.Index(cornerNames, strings.ToLower(point.Corner))
	board := point.Board
	isOnBoardPlane := board != nil && areValidCoordinates(board.X, board.Y) && (board.Z == nil || *board.Z == 0)
	var square game.Square
	switch {
	case cornerIndex >= 0 && point.Square == "" && board == nil:
		pair.board = boardCorners[cornerIndex]
	case point.Corner == "" && board == nil && square.UnmarshalText([]byte(strings.ToLower(point.Square))) == nil:
		pair.board = square.Centre()
	case point.Corner == "" && point.Square == "" && isOnBoardPlane:
		pair.board = game.BoardPoint{*board.X / c.GetSquareMM(), *board.Y / c.GetSquareMM()}
	default:
		return pointPair{}, errors.New("it needs one of corner (a1, h1, h8 or a8), square, and board with x and y")
	}
	return pair, nil
}

func areValidCoordinates(values ...*float64) bool {
	for _, value := range values {
		if value == nil || !(math.Abs(*value) < maxCoordinateMM) {
			return false
		}
	}
	return true
}

// checkSpread returns an error unless pairs has enough distinct points, spread in both directions.
func checkSpread(pairs []pointPair) error {
	distinctCount := 0
	for i, pair := range pairs {
		isDuplicate := func(other pointPair) bool { return other.board.Distance(pair.board) < minPointDistance }
		if !slices.ContainsFunc(pairs[:i], isDuplicate) {
			distinctCount++
		}
	}
	if distinctCount < minCalibrationPoints {
		return newCommandError(message.ErrorTooFewPoints,
			"touch at least %d different points, not %d", minCalibrationPoints, distinctCount)
	}
	board, _, _ := centrePairs(pairs)
	var svd mat.SVD
	if !svd.Factorize(board, mat.SVDNone) || svd.Values(nil)[1] < minPointSpread*math.Sqrt(float64(len(pairs))) {
		return newCommandError(message.ErrorPointsInLine,
			"the points lie in a line or close together; touch some that are far apart, such as the four corners")
	}
	return nil
}

// orientNormal returns normal or its opposite, whichever points along upAxis. Coplanar points cannot determine which
// side the pieces stand on, and a wrong guess would drive the gripper into the board.
func orientNormal(normal message.ArmPoint, upAxis string) (message.ArmPoint, error) {
	axis, known := upAxes[strings.ToLower(upAxis)]
	alignment := r3.Dot(r3.Vec(normal), axis)
	switch {
	case !known:
		return normal, errors.New("up is one of +x, -x, +y, -y, +z and -z")
	case alignment > minUpAlignment:
		return normal, nil
	case alignment < -minUpAlignment && upAxis != "":
		return addScaled(message.ArmPoint{}, -1, normal), nil
	case alignment < -minUpAlignment:
		return normal, newCommandError(message.ErrorBadFit, "a1, h1, h8 and a8 run clockwise as seen from +z. "+
			"Check that you touched the points named; if so, the arm's z points down or its axes are left-handed: "+
			`set the field "up" to -z or +z`)
	}
	return normal, newCommandError(message.ErrorBadFit,
		"the board does not face along %s; set the field \"up\" to the arm's axis that points away from it",
		cmp.Or(upAxis, "+z"))
}
