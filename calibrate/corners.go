package calibrate

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Corners are the playing area's outer corners in a frame: at a1, h1, h8 and a8.
type Corners [4]Point

var cornerNames = [4]string{"a1", "h1", "h8", "a8"}

const (
	maxCoordinate = 1e5
	minSidePixels = 32
)

// UnmarshalText parses and validates eight numbers separated by commas, semicolons, brackets or spaces.
func (c *Corners) UnmarshalText(text []byte) error {
	fields := strings.FieldsFunc(string(text), func(r rune) bool {
		return unicode.IsSpace(r) || strings.ContainsRune(",;()[]", r)
	})
	var numbers [2 * len(c)]float64
	if len(fields) != len(numbers) {
		return fmt.Errorf("corners need eight numbers (x,y at a1, h1, h8 and a8), not %d", len(fields))
	}
	for i, field := range fields {
		number, err := strconv.ParseFloat(field, 64)
		if err != nil {
			return fmt.Errorf("corners: %q is not a number", field)
		}
		numbers[i] = number
	}
	for i := range c {
		c[i] = newPoint(numbers[2*i], numbers[2*i+1])
	}
	return c.validate()
}

// validate checks that the corners form a convex quadrilateral of a usable size.
func (c Corners) validate() error {
	const minSine = 0.02
	winding := 0
	for i, corner := range c {
		// The negation also rejects NaN.
		if !(math.Abs(corner.X) < maxCoordinate && math.Abs(corner.Y) < maxCoordinate) {
			return fmt.Errorf("corners: %s (%g, %g) is not a point in a frame: coordinates must be within ±%d pixels",
				cornerNames[i], corner.X, corner.Y, int(maxCoordinate))
		}
		side := c[(i+1)%4].subtract(corner)
		nextSide := c[(i+2)%4].subtract(c[(i+1)%4])
		if side.length() < minSidePixels {
			return fmt.Errorf("corners must be in pixels and at least %d apart", minSidePixels)
		}
		if sine := side.normalize().cross(nextSide.normalize()); sine > minSine {
			winding++
		} else if sine < -minSine {
			winding--
		}
	}
	if winding != len(c) && winding != -len(c) {
		return errors.New("corners must go round the board in the order a1, h1, h8, a8")
	}
	return nil
}

// IsNear reports whether the corners differ by no more than the rounding in MarshalJSON.
func (c Corners) IsNear(other Corners) bool {
	const tolerancePixels = 0.01
	return slices.EqualFunc(c[:], other[:], func(p, q Point) bool { return p.distanceTo(q) < tolerancePixels })
}

// MarshalJSON writes {"a1":[x,y],…}, rounded to a hundredth of a pixel.
func (c Corners) MarshalJSON() ([]byte, error) {
	byName := map[string][2]float64{}
	for i, corner := range c {
		byName[cornerNames[i]] = [2]float64{math.Round(corner.X*100) / 100, math.Round(corner.Y*100) / 100}
	}
	return json.Marshal(byName)
}

// UnmarshalJSON parses and validates the output of MarshalJSON.
func (c *Corners) UnmarshalJSON(data []byte) error {
	var byName map[string][2]float64
	if err := json.Unmarshal(data, &byName); err != nil {
		return err
	}
	for i, name := range cornerNames {
		coordinates, found := byName[name]
		if !found {
			return fmt.Errorf("corners: the key %s is missing", name)
		}
		c[i] = newPoint(coordinates[0], coordinates[1])
	}
	return c.validate()
}
