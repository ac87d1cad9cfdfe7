package armcal

import (
	"fmt"
	"strings"
	"testing"

	"boardwatch/robot"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// readFormattedPoints reads text with the default suggested points, and formats each as "corner/square x y z; ".
func readFormattedPoints(text string, interactive bool) (points, prompts string, err error) {
	var promptOutput strings.Builder
	session := Session{Input: strings.NewReader(text), Prompts: &promptOutput, Interactive: interactive}
	parsed, err := session.readPoints(robot.Config{}.GetDefaultCalibrationPoints())
	for _, point := range parsed {
		points += fmt.Sprintf("%s/%s %g %g", point.Corner, point.Square, *point.Arm.X, *point.Arm.Y)
		if point.Arm.Z != nil {
			points += fmt.Sprintf(" %g", *point.Arm.Z)
		}
		points += "; "
	}
	return points, promptOutput.String(), err
}

func TestReadPoints_AcceptsCommonFileFormats(t *testing.T) {
	for _, text := range []string{
		"1.5 -2 3\n4 5 6\nd4 7 8 9",
		"\ufeffArm points\r\npoint,x,y,z\r\nA1 Corner,1.5,-2,3\r\n,,,\r\n\r\n4,5,6\r\n\"D4\",7,8,9\r\n",
		"1,5;-2;3\n(4, 5, 6)\nd4\t7\t8\t9\n\n",
	} {
		points, _, err := readFormattedPoints(text, false)
		require.NoError(t, err)
		assert.Equal(t, "a1/ 1.5 -2 3; h1/ 4 5 6; /d4 7 8 9; ", points)
	}
}

func TestReadPoints_AcceptsPlainXY(t *testing.T) {
	points, _, err := readFormattedPoints("x,y\n1,5;-2,5\n4,5\nd4 7 8", false)
	require.NoError(t, err)
	assert.Equal(t, "a1/ 1.5 -2.5; h1/ 4 5; /d4 7 8; ", points)
}

func TestReadPoints_RejectsInvalidFiles(t *testing.T) {
	for text, expectedError := range map[string]string{
		"1 2 3\n4 5":                       "line 2",
		"1 2\n3 4 5":                       "line 2: give z in every point",
		"1 2 3\noops":                      "line 2",
		"1 2 3 4":                          "line 1",
		"d4 NaN 2 3":                       "line 1",
		strings.Repeat("1 2 3\n", 6):       "line 6: name the point",
		strings.Repeat("\n", 1<<20) + "d4": "over the limit",
	} {
		_, _, err := readFormattedPoints(text, false)
		assert.ErrorContains(t, err, expectedError)
	}
}

func TestReadPoints_InteractiveRetryAndSkip(t *testing.T) {
	points, prompts, err := readFormattedPoints("1\n1 2 3\n1 2\n\n4 5 6\n\n\nd4 7 8 9\n\n0 0 0", true)
	require.NoError(t, err)
	assert.Equal(t, "a1/ 1 2 3; h8/ 4 5 6; /d4 7 8 9; ", points)
	assert.Equal(t, 2, strings.Count(prompts, "the outer corner of a1"))
}

func FuzzPoints(f *testing.F) {
	f.Add("x,y,z\na1 corner 1,5 2 3\n\n4 5 6", true)
	f.Fuzz(func(t *testing.T, text string, interactive bool) {
		points, _, _ := readFormattedPoints(text, interactive)
		assert.NotRegexp(t, "NaN|Inf", points)
	})
}
