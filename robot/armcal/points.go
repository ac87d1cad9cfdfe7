package armcal

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"boardwatch/game"
	"boardwatch/internal/textfile"
	"boardwatch/mqtt/message"
)

const (
	maxInputKiB = 64
	// A gantry has x and y, and an arm z as well.
	gantryCoordinateCount = 2
	armCoordinateCount    = 3
	// fieldSeparators separate the fields of a line, as white space does.
	fieldSeparators = `,;|"'()[]`
)

var (
	// errNoCoordinates marks a line that is not an attempt at a point: it has no name and fewer than two numbers.
	errNoCoordinates      = errors.New("a point is the arm's x, y and z, such as 212.5 -80 14, or a gantry's x and y")
	errInvalidCoordinates = errors.New(errNoCoordinates.Error() + ", with nothing after it")
	errMixedCoordinates   = errors.New("give z in every point or, for a gantry, in none")
	errUnnamedPoint       = errors.New("name the point, as in d4 x y z")

	decimalComma = regexp.MustCompile(`(\d),(\d)`)
)

// readPoints reads points from Input until it ends, or the user finishes. A line that names no point is assigned the
// next unused one of suggested.
func (s Session) readPoints(suggested []message.CalibrationPoint) ([]message.CalibrationPoint, error) {
	input := &io.LimitedReader{R: s.Input, N: maxInputKiB<<10 + 1}
	if !s.Interactive { // on a terminal, detecting a byte order mark would block until a third byte arrives
		input.R = textfile.NewDecoder(s.Input)
	}
	scanner := bufio.NewScanner(input)
	collector := pointCollector{points: []message.CalibrationPoint{}, suggested: suggested}
	for lineNumber := 1; ; lineNumber++ {
		if s.Interactive {
			_, _ = fmt.Fprint(s.Prompts, collector.formatPrompt())
		}
		hasLine := scanner.Scan()
		if input.N == 0 {
			return nil, fmt.Errorf("the points are over the limit of %d KiB", maxInputKiB)
		}
		if !hasLine {
			return collector.points, scanner.Err()
		}
		if s.Interactive {
			if finished := collector.addTypedLine(scanner.Text(), s.Prompts); finished {
				return collector.points, nil
			}
		} else if err := collector.addFileLine(scanner.Text()); err != nil {
			return nil, fmt.Errorf("line %d: %w", lineNumber, err)
		}
	}
}

// pointCollector converts input lines to calibration points.
type pointCollector struct {
	points []message.CalibrationPoint
	// suggested holds the suggested points that are neither used nor skipped yet.
	suggested []message.CalibrationPoint
}

func (c *pointCollector) formatPrompt() string {
	coordinates := "x y z"
	if len(c.points) > 0 && c.points[0].Arm.Z == nil {
		coordinates = "x y"
	}
	if len(c.suggested) == 0 {
		return "Add a point, such as d4 " + coordinates + ", or press Enter to finish: "
	}
	if len(c.points) == 0 {
		coordinates += " (x y for a gantry)"
	}
	return fmt.Sprintf("Touch %v, and type %s: ", c.suggested[0], coordinates)
}

// addTypedLine adds the point on line, or writes the error to errorOutput. A blank line skips the next suggested point
// or, if none remains, finishes the input.
func (c *pointCollector) addTypedLine(line string, errorOutput io.Writer) (finished bool) {
	switch {
	case strings.TrimSpace(line) != "":
		if err := c.addPoint(line); err != nil {
			_, _ = fmt.Fprintln(errorOutput, err)
		}
	case len(c.suggested) == 0:
		return true
	default:
		c.suggested = c.suggested[1:]
	}
	return false
}

// addFileLine adds the point on line. It ignores a title or a header before the first point, and an empty row anywhere.
func (c *pointCollector) addFileLine(line string) error {
	err := c.addPoint(line)
	if errors.Is(err, errNoCoordinates) && (len(c.points) == 0 || !strings.ContainsFunc(line, unicode.IsLetter)) {
		return nil
	}
	return err
}

func (c *pointCollector) addPoint(line string) error {
	point, err := parsePoint(line)
	switch {
	case err != nil:
		return err
	case len(c.points) > 0 && (point.Arm.Z == nil) != (c.points[0].Arm.Z == nil):
		return errMixedCoordinates
	case hasName(point):
		c.suggested = slices.DeleteFunc(c.suggested, func(suggested message.CalibrationPoint) bool {
			return suggested.Corner != "" && suggested.Corner == point.Corner
		})
	case len(c.suggested) == 0:
		return errUnnamedPoint
	default:
		armCoordinates := point.Arm
		point = c.suggested[0]
		point.Arm = armCoordinates
		c.suggested = c.suggested[1:]
	}
	c.points = append(c.points, point)
	return nil
}

func hasName(point message.CalibrationPoint) bool { return point.Corner != "" || point.Square != "" }

// parsePoint parses "[SQUARE [corner]] X Y [Z]". A comma between digits is a separator or, if the line does not parse
// that way, a decimal comma.
func parsePoint(line string) (message.CalibrationPoint, error) {
	point, err := parseFields(splitFields(line))
	if err != nil {
		withDecimalPoints := decimalComma.ReplaceAllString(line, "$1.$2")
		if point, err := parseFields(splitFields(withDecimalPoints)); err == nil {
			return point, nil
		}
	}
	return point, err
}

// splitFields returns the fields of line, in lower case.
func splitFields(line string) []string {
	return strings.FieldsFunc(strings.ToLower(line), func(character rune) bool {
		return unicode.IsSpace(character) || strings.ContainsRune(fieldSeparators, character)
	})
}

func parseFields(fields []string) (message.CalibrationPoint, error) {
	var point message.CalibrationPoint
	hasSquare := len(fields) > 0 && new(game.Square).UnmarshalText([]byte(fields[0])) == nil
	switch {
	case hasSquare && len(fields) > 1 && fields[1] == "corner":
		point.Corner = fields[0]
		fields = fields[2:]
	case hasSquare:
		point.Square = fields[0]
		fields = fields[1:]
	}
	var numbers []float64
	for _, field := range fields {
		number, err := strconv.ParseFloat(field, 64)
		if err == nil && !math.IsNaN(number) && !math.IsInf(number, 0) {
			numbers = append(numbers, number)
		}
	}
	switch {
	case len(numbers) == gantryCoordinateCount && len(fields) == gantryCoordinateCount:
		point.Arm = &message.Coordinates{X: &numbers[0], Y: &numbers[1]}
		return point, nil
	case len(numbers) == armCoordinateCount && len(fields) == armCoordinateCount:
		point.Arm = &message.Coordinates{X: &numbers[0], Y: &numbers[1], Z: &numbers[2]}
		return point, nil
	case !hasName(point) && len(numbers) < 2:
		return point, errNoCoordinates
	}
	return point, errInvalidCoordinates
}
