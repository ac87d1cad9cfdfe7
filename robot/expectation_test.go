package robot

import (
	"fmt"
	"testing"
	"time"

	"boardwatch/game"
	"boardwatch/game/gametest"
	"boardwatch/game/observation"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestExpectation_NamesDifferencesAfterHoldTime(t *testing.T) {
	const d5 = 35
	parseMiddleRanks := func(ranks string) game.Placement {
		placement, err := game.ParsePlacement("4k3/8/8/" + ranks + "/8/8/4K3")
		require.NoError(t, err)
		return placement
	}
	before := parseMiddleRanks("3p4/4P3")
	target := parseMiddleRanks("3P4/8")
	start := time.Unix(1e9, 0)
	for _, test := range []struct {
		ranks    string
		toppled  []game.Square
		d5Offset float64
		hold     time.Duration
		expected string
	}{
		{ranks: "3P4/8", expected: "{matched []}"},
		{ranks: "3p4/4P3", hold: inProgressHold, expected: "{mismatched [{e4 . P unmoved} {d5 P p unmoved}]}"},
		{ranks: "8/4P3", hold: inProgressHold, expected: "{mismatched [{e4 . P unmoved} {d5 P . missing}]}"},
		{ranks: "2P5/8", hold: mismatchHold, expected: "{mismatched [{c5 . P unexpected} {d5 P . missing}]}"},
		{ranks: "3Q4/8", hold: mismatchHold, expected: "{mismatched [{d5 P Q wrong_piece}]}"},
		{ranks: "3P4/8", toppled: []game.Square{d5}, hold: mismatchHold, expected: "{mismatched [{d5 P P toppled}]}"},
		{ranks: "3P4/8", d5Offset: 0.45, hold: mismatchHold, expected: "{mismatched [{d5 P P off_centre}]}"},
	} {
		e := newExpectation(goal{target: target}, before, nil)
		e.armSeen = true
		board := newPlanningScene(Config{}, parseMiddleRanks(test.ranks)).board
		board.Observation = observeWithIdentities(board.Placement)
		board.ToppledSquares = test.toppled
		board.Bases[d5][0] += test.d5Offset
		_, decidedEarly := e.evaluate(board, nil, start, start.Add(test.hold-time.Millisecond))
		result, decided := e.evaluate(board, nil, start, start.Add(test.hold))
		assert.Equal(t, test.hold == 0, decidedEarly, test.expected)
		assert.True(t, decided, test.expected)
		assert.Equal(t, test.expected, fmt.Sprint(result))

		e.doneAt = start
		_, decided = e.evaluate(board, nil, start, start.Add(mismatchHold))
		assert.True(t, decided, "after move_done: %s", test.expected)
	}
}

// observeWithIdentities returns an error-free observation of placement by both models.
func observeWithIdentities(placement game.Placement) *observation.Observation {
	observed := gametest.ObservePlacement(placement)
	for square, piece := range placement {
		observed[square].Identity = newCertainIdentity(piece)
	}
	return observed
}

func newCertainIdentity(piece game.Piece) *observation.PieceIdentity {
	identity := &observation.PieceIdentity{HasExamples: true, TypesDistinguishable: true}
	identity.Probability[piece] = 1
	return identity
}

func TestExpectation_VerifiesEverySquareByIdentity(t *testing.T) {
	const g1, h2, e4 = 6, 15, 28
	placement := game.StartPosition().Placement()
	start := time.Unix(1e9, 0)
	for expected, edit := range map[string]func(*observation.Observation){
		"{matched []}": func(*observation.Observation) {},
		"{mismatched [{g1 N P wrong_piece} {h2 P N wrong_piece}]}": func(o *observation.Observation) {
			o[g1].Identity = newCertainIdentity(game.Pawn)
			o[h2].Identity = newCertainIdentity(game.Knight)
		},
		"{mismatched [{e4 . . foreign_object}]}": func(o *observation.Observation) { o[e4].Identity.Foreign = 1 },
		"{mismatched [{h2 P . missing}]}":        func(o *observation.Observation) { o[h2] = o[e4] },
		"{mismatched [{g1 N N unverified}]}":     func(o *observation.Observation) { o[g1].Identity = nil },
		"{mismatched [{h2 P P unverified}]}":     func(o *observation.Observation) { o[h2].Identity = o[e4].Identity },
		"{mismatched [{e4 . . unverified}]}": func(o *observation.Observation) {
			o[e4].MarkOutOfFrame()
			o[e4].Identity = nil
		},
	} {
		e := newExpectation(goal{target: placement}, placement, nil)
		board := newPlanningScene(Config{}, placement).board
		board.Observation = observeWithIdentities(placement)
		edit(board.Observation)
		result, decided := e.evaluate(board, nil, start, start.Add(unverifiedHold))
		assert.True(t, decided, expected)
		assert.Equal(t, expected, fmt.Sprint(result))
	}
}
