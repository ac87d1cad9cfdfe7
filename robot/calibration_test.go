package robot

import (
	"math"
	"testing"

	"boardwatch/game"
	"boardwatch/mqtt/message"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/spatial/r3"
	"pgregory.net/rapid"
)

// makePoints returns calibration points at the centres of squares. toArm maps the board's millimetres to the arm's.
func makePoints(toArm func(x, y float64) r3.Vec, squares ...string) []message.CalibrationPoint {
	var points []message.CalibrationPoint
	for _, name := range squares {
		arm := toArm(defaultSquareMM*(float64(name[0]-'a')+0.5), defaultSquareMM*(float64(name[1]-'1')+0.5))
		coordinates := &message.Coordinates{X: &arm.X, Y: &arm.Y, Z: &arm.Z}
		points = append(points, message.CalibrationPoint{Square: name, Arm: coordinates})
	}
	return points
}

func TestFitCalibration_RecoversAnyPoseAndFollowsBoardShift(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		draw := func(limit float64) float64 { return rapid.Float64Range(-limit, limit).Draw(t, "") }
		yaw := r3.NewRotation(draw(math.Pi), r3.Vec{Z: 1})
		tilt := r3.NewRotation(draw(0.2), r3.Vec{X: 1})
		origin := r3.Vec{X: draw(500), Y: draw(500), Z: draw(100)}
		toArm := func(x, y, z float64) message.ArmPoint {
			return message.ArmPoint(r3.Add(origin, tilt.Rotate(yaw.Rotate(r3.Vec{X: x, Y: y, Z: z}))))
		}
		toArmWithNoise := func(x, y float64) r3.Vec { return r3.Vec(toArm(x+draw(0.3), y+draw(0.3), draw(0.3))) }
		fitted, fit, err := Config{}.fitCalibration(makePoints(toArmWithNoise, cornerNames...), "")
		require.NoError(t, err)
		assert.LessOrEqual(t, fit.Residual, 0.6)
		assert.Less(t, fitted.apply(game.BoardPoint{3, 5}, 40).Distance(toArm(165, 275, 40)), 0.8)

		// The players change sides by turning the board round, which leaves it half a square to one side.
		shifted, ok := fitted.refitAfterBoardShift([4]game.BoardPoint{{8.5, 8}, {0.5, 8}, {0.5, 0}, {8.5, 0}})
		require.True(t, ok)
		assert.Less(t, shifted.apply(game.BoardPoint{1, 1}, 40).Distance(toArm(7.5*55, 7*55, 40)), 1.2)
		_, ok = fitted.refitAfterBoardShift([4]game.BoardPoint{{0, 0}, {8.4, 0}, {8.4, 8.4}, {0, 8.4}})
		assert.False(t, ok, "a change of scale is not a shift")
	})
}

func TestFitCalibration_RejectsBadPointsWithCause(t *testing.T) {
	scaleBy := func(factor float64) func(x, y float64) r3.Vec {
		return func(x, y float64) r3.Vec { return r3.Vec{X: factor * x, Y: factor * y} }
	}
	identity := scaleBy(1)
	leftHanded := makePoints(func(x, y float64) r3.Vec { return r3.Vec{X: y, Y: x} }, cornerNames...)
	withOutlier := makePoints(identity, "a1", "h1", "h8", "a8", "d4")
	*withOutlier[2].Arm.X += 12
	withoutOneZ := makePoints(identity, cornerNames...)
	withoutOneZ[1].Arm.Z = nil
	for expected, points := range map[string][]message.CalibrationPoint{
		"not 3":                          makePoints(identity, "a1", "h1", "h8", "h8"),
		"in a line":                      makePoints(identity, "a1", "c3", "f6", "h8"),
		"close together":                 makePoints(identity, "d4", "e4", "e5", "d5"),
		"at the centre of h8":            withOutlier,
		"a square 50 across":             makePoints(scaleBy(1/1.1), cornerNames...),
		"a square 0.055 across":          makePoints(scaleBy(0.001), cornerNames...),
		"a square 0 across":              makePoints(scaleBy(0), cornerNames...),
		"clockwise":                      leftHanded,
		"does not face along":            makePoints(func(x, y float64) r3.Vec { return r3.Vec{X: x, Z: y} }, cornerNames...),
		"point 1: arm needs":             {{Square: "a1", Arm: &message.Coordinates{X: new(1.0), Z: new(1.0)}}},
		"point 2: arm needs z in every":  withoutOneZ,
		"set robot.max_residual_mm to 7": withOutlier,
		"point 1: it needs one":          makePoints(identity, "i1"),
	} {
		_, _, err := Config{}.fitCalibration(points, "")
		assert.ErrorContains(t, err, expected)
	}
	for upAxis, expectedZ := range map[string]float64{"+z": 1, "-Z": -1} {
		fitted, _, err := Config{}.fitCalibration(leftHanded, upAxis)
		require.NoError(t, err)
		assert.InDelta(t, expectedZ, fitted.Up.Z, 1e-9)
	}
}

func TestFitCalibration_AcceptsPlainXYOfEitherHandedness(t *testing.T) {
	for _, direction := range []float64{1, -1} {
		points := makePoints(func(x, y float64) r3.Vec { return r3.Vec{X: 10 + x, Y: direction * y} }, cornerNames...)
		for _, point := range points {
			point.Arm.Z = nil
		}
		fitted, _, err := Config{}.fitCalibration(points, "")
		require.NoError(t, err)
		expected := message.ArmPoint{X: 120, Y: direction * 165, Z: 30}
		assert.Less(t, fitted.apply(game.BoardPoint{2, 3}, 30).Distance(expected), 1e-6)
	}
}

func TestConfig_ValidateNamesInvalidKey(t *testing.T) {
	require.NoError(t, Config{}.Validate())
	require.NoError(t, Config{Graveyard: [][]float64{}}.Validate())
	for expected, config := range map[string]Config{
		"square_mm":           {SquareMM: 0.055},
		"height_mm.king":      {HeightMM: PieceLengths{King: math.NaN()}},
		"grip_mm.pawn":        {GripMM: PieceLengths{Pawn: 51}},
		"list of [x, y]":      {Graveyard: [][]float64{{1}}},
		"slot 0 is on":        {Graveyard: [][]float64{{-10, 100}}},
		"slots 0 and 1":       {Graveyard: [][]float64{{-100, 0}, {-100, 10}}},
		"base_mm.king":        {BaseMM: PieceLengths{King: 54}},
		"clearance_mm":        {ClearanceMM: -1},
		"reach.x_mm":          {Reach: Reach{XMM: []float64{500, 0}}},
		"reach.centre_mm":     {Reach: Reach{MaxMM: 300}},
		"reach.max_mm":        {Reach: Reach{CentreMM: []float64{220, 500}}},
		"outside robot.reach": {Graveyard: [][]float64{{-100, 0}}, Reach: Reach{XMM: []float64{-90, 500}}},
		"robot.spares":        {Spares: new("Q q")},
	} {
		assert.ErrorContains(t, config.Validate(), expected)
	}
}
