package robot

import (
	"testing"

	"boardwatch/game"
	"boardwatch/mqtt/message"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestGenerateSlots_UnlimitedReachGivesFourColumns(t *testing.T) {
	slots := Config{}.getSlots()
	require.Len(t, slots, 40)
	for column, x := range []float64{-2.5, 10.5, -3.5, 11.5} {
		for row := range 10 {
			assert.Equal(t, game.BoardPoint{x, float64(row) - 0.5}, slots[10*column+row])
		}
	}
}

func TestGenerateSlots_AreValidForAnyReach(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		draw := func(low, high float64) float64 { return rapid.Float64Range(low, high).Draw(t, "") }
		reach := Reach{CentreMM: []float64{draw(-200, 640), draw(-200, 640)}, MinMM: draw(0, 150), MaxMM: draw(200, 900)}
		if rapid.Bool().Draw(t, "gantry") {
			reach = Reach{XMM: []float64{draw(-300, 0), draw(440, 740)}, YMM: []float64{draw(-300, 0), draw(440, 740)}}
		}
		// Validate checks that each slot is within reach, and clear of the board and of the other slots.
		require.NoError(t, Config{Reach: reach}.Validate())
	})
}

func TestComputePlan_SmallArmClearsBoardIntoSlotsWithinReach(t *testing.T) {
	config := Config{SquareMM: 30, Reach: Reach{CentreMM: []float64{120, 320}, MinMM: 80, MaxMM: 325}}
	plan, _, err := computePlan(newPlanningScene(config, startPlacement), goal{})
	require.NoError(t, err)
	require.Len(t, plan.Steps, 64)
	for _, step := range plan.Steps {
		assert.InDelta(t, (80+325)/2.0, config.Reach.measureRadius(step.X, step.Y), (325-80)/2.0)
	}
}

func TestComputePlan_RefusesPointOutOfReach(t *testing.T) {
	config := Config{Reach: Reach{CentreMM: []float64{220, -100}, MaxMM: 520}}
	_, err := describePlan(t, config, "O-O")
	require.NoError(t, err)
	_, err = describePlan(t, config, "Rxh8")
	var commandErr message.CommandError
	require.ErrorAs(t, err, &commandErr)
	assert.Equal(t, message.ErrorOutOfReach, commandErr.Code)
	assert.Contains(t, commandErr.Message, "h8 is out of reach: it is at x 412 mm, y 412 mm, 547 mm from the arm's axis")
}

func TestComputePlan_ReachStaysFixedWhenBoardSlides(t *testing.T) {
	s := newPlanningScene(Config{Reach: Reach{XMM: []float64{-150, 430}}}, startPlacement)
	s.graveyardTransform = transform{File: message.ArmPoint{X: 55}, Rank: message.ArmPoint{Y: 55}}
	s.transform = new(s.graveyardTransform)
	target := startPlacement
	target[7] = game.Empty
	_, _, err := computePlan(s, goal{target: target})
	require.NoError(t, err)
	s.transform.Origin.X = 30
	_, _, err = computePlan(s, goal{target: target})
	assert.ErrorContains(t, err, "h1 is out of reach")
}

func TestComputePlan_SaysWhereToPutMissingPieces(t *testing.T) {
	_, err := describePlan(t, Config{}, "b8=N")
	assert.ErrorContains(t, err,
		`put a white knight in slot 8 (x -138 mm, y 412 mm), and send {"type":"set_graveyard","slots":{"8":"N"}}`)

	// A person has kept two captured pawns and a knight, whose square a rook has taken.
	placement, err := parseTarget("rnbqkbnr/pp2pppp/8/8/8/8/PPPPPPPP/1RBQKBNR")
	require.NoError(t, err)
	_, _, err = computePlan(newPlanningScene(Config{}, placement), goal{target: startPlacement})
	assert.ErrorContains(t, err,
		"put a white knight in slot 2 (x -138 mm, y 82 mm), a black pawn on c7, a black pawn on d7")
}
