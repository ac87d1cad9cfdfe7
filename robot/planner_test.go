package robot

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"boardwatch/game"
	"boardwatch/mqtt/message"
	"boardwatch/robot/scene"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// specialMovesFEN allows a capture, en passant, castling on both sides and a promotion.
const specialMovesFEN = "r3k2r/1P6/8/2pP4/8/8/8/R3K2R w KQkq c6 0 1"

// newPlanningScene returns a scene with every piece at the centre of its square.
func newPlanningScene(config Config, placement game.Placement) planningScene {
	board := &scene.PhysicalBoard{Placement: placement}
	for square := range game.Square(squareCount) {
		board.Bases[square] = square.Centre()
	}
	return planningScene{config: config, board: board, graveyard: config.getSpares()}
}

// executeSteps applies steps to the board and graveyard of s, and fails at any step that is physically impossible.
func executeSteps(t require.TestingT, s planningScene, steps []message.Step) {
	toSquares := func(step message.Step) game.BoardPoint {
		return game.BoardPoint{step.X / defaultSquareMM, step.Y / defaultSquareMM}
	}
	for pair := range slices.Chunk(steps, 2) {
		pick, place := pair[0], pair[1]
		require.Equal(t, "pick place", pick.Action+" "+place.Action)
		require.Equal(t, pick.Piece, place.Piece)
		if square := pick.Square; square != nil {
			require.Equal(t, s.board.Placement[*square], pick.Piece)
			require.Less(t, s.board.Bases[*square].Distance(toSquares(pick)), 0.002, "the grip is at the base")
			s.board.Placement[*square] = game.Empty
		} else {
			require.Equal(t, s.graveyard[*pick.Slot], pick.Piece)
			delete(s.graveyard, *pick.Slot)
		}
		if square := place.Square; square != nil {
			require.Equal(t, game.Empty, s.board.Placement[*square], "placed onto %v", *square)
			s.board.Placement[*square] = place.Piece
			s.board.Bases[*square] = toSquares(place)
		} else {
			require.Equal(t, game.Empty, s.graveyard[*place.Slot], "placed onto slot %d", *place.Slot)
			s.graveyard[*place.Slot] = place.Piece
		}
	}
}

// reachGoal executes a plan with one interruption, as after a missed grip, and checks the inferred graveyard each time.
// It returns false if pieces are missing.
func reachGoal(t *rapid.T, s planningScene, g goal) (reached bool) {
	for _, interrupted := range []bool{true, false} {
		plan, pending, err := computePlan(s, g)
		if err != nil {
			require.ErrorContains(t, err, "lack")
			require.True(t, interrupted, "a partly executed plan leaves the rest possible")
			return false
		}
		graveyardBefore := maps.Clone(s.graveyard)
		steps := plan.Steps
		if interrupted {
			steps = steps[:2*rapid.IntRange(0, len(steps)/2).Draw(t, "transfers")]
		}
		executeSteps(t, s, steps)
		require.Equal(t, s.graveyard, graveyardBefore.applyPlan(&pending, s.board.Placement))
	}
	require.Equal(t, g.target, s.board.Placement)
	return true
}

func displaceRandomBase(t *rapid.T, s planningScene) {
	square := game.Square(rapid.IntRange(0, squareCount-1).Draw(t, "displaced"))
	offset := rapid.Float64Range(-0.3, 0.3)
	centre := square.Centre()
	s.board.Bases[square] = game.BoardPoint{centre[0] + offset.Draw(t, "x"), centre[1] + offset.Draw(t, "y")}
}

func TestComputePlan_PlaysAnyGameAndResetsBoard(t *testing.T) {
	startFENs := []string{game.StartFEN, "r3k2r/1P4P1/8/2pP4/4p3/8/1p1P1Pp1/R3K2R w KQkq c6 0 1"}
	rapid.Check(t, func(t *rapid.T) {
		position, err := game.ParseFEN(rapid.SampledFrom(startFENs).Draw(t, "start"))
		require.NoError(t, err)
		s := newPlanningScene(Config{}, startPlacement)
		require.True(t, reachGoal(t, s, goal{target: position.Placement()}))
		for range rapid.IntRange(1, 40).Draw(t, "plies") {
			moves := position.LegalMoves()
			if len(moves) == 0 {
				break
			}
			next := moves[rapid.IntRange(0, len(moves)-1).Draw(t, "move")]
			displaceRandomBase(t, s)
			if reachGoal(t, s, goal{target: next.Placement(), move: next}) {
				position = next
			} else {
				require.Len(t, next.UCI(), 5, "only a promotion can lack a piece")
			}
		}
		require.True(t, reachGoal(t, s, goal{target: startPlacement, centre: true}))
		require.True(t, s.graveyard.hasSamePieces(s.config.getSpares()))
		for square := range game.Square(16) {
			require.LessOrEqual(t, s.board.Bases[square].Distance(square.Centre()), centreTolerance)
		}
	})
}

func TestComputePlan_ReachesAnyPlacement(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newPlanningScene(Config{}, startPlacement)
		for range 3 {
			// The targets use only 36 squares, so that pieces block each other.
			var target game.Placement
			pieces := rapid.Permutation(slices.Concat(startPlacement[:16], startPlacement[48:])).Draw(t, "pieces")
			for _, piece := range pieces[:rapid.IntRange(0, len(pieces)).Draw(t, "count")] {
				target[(48+rapid.IntRange(0, 35).Draw(t, "square"))%squareCount] = piece
			}
			displaceRandomBase(t, s)
			require.True(t, reachGoal(t, s, goal{target: target, centre: rapid.Bool().Draw(t, "centre")}))
		}
	})
}

// describePlan plans move from specialMovesFEN, and returns each step as piece@square or piece@slot.
func describePlan(t *testing.T, config Config, move string) (string, error) {
	position, err := game.ParseFEN(specialMovesFEN)
	require.NoError(t, err)
	next, err := position.PlayMove(move)
	require.NoError(t, err)
	plan, _, err := computePlan(newPlanningScene(config, position.Placement()), goal{target: next.Placement(), move: next})
	var steps []string
	for _, step := range plan.Steps {
		if step.Square != nil {
			steps = append(steps, fmt.Sprint(step.Piece, "@", *step.Square))
		} else {
			steps = append(steps, fmt.Sprint(step.Piece, "@", *step.Slot))
		}
	}
	return strings.Join(steps, " "), err
}

func TestComputePlan_OrdersStepsAsInPlay(t *testing.T) {
	for move, expected := range map[string]string{
		"Rxh8":   "r@h8 r@18 R@h1 R@h8",
		"dxc6":   "p@c5 p@5 P@d5 P@c6",
		"O-O":    "K@e1 K@g1 R@h1 R@f1",
		"O-O-O":  "K@e1 K@c1 R@a1 R@d1",
		"bxa8=Q": "r@a8 r@8 P@b7 P@7 Q@0 Q@a8",
	} {
		steps, err := describePlan(t, Config{}, move)
		require.NoError(t, err)
		assert.Equal(t, expected, steps)
	}
}

func TestComputePlan_RefusesImpossibleGoal(t *testing.T) {
	_, err := describePlan(t, Config{}, "b8=N")
	assert.ErrorContains(t, err, "lack [N]")
	_, err = describePlan(t, Config{Graveyard: [][]float64{{-100, 0}, {-100, 50}}}, "dxc6")
	assert.ErrorContains(t, err, "no free slot")

	s := newPlanningScene(Config{}, startPlacement)
	s.board.ToppledSquares = []game.Square{12}
	_, _, err = computePlan(s, goal{centre: true, target: startPlacement})
	assert.ErrorContains(t, err, "at e2")
}

func TestComputePlan_SkipsSlotUnderShiftedBoard(t *testing.T) {
	s := newPlanningScene(Config{}, startPlacement)
	s.graveyardTransform = transform{
		File: message.ArmPoint{X: 55},
		Rank: message.ArmPoint{Y: 55},
		Up:   message.ArmPoint{Z: 1},
	}
	s.transform = new(s.graveyardTransform)
	s.transform.Origin.X = -2.3 * 55
	target := startPlacement
	target[0] = game.Empty
	plan, _, err := computePlan(s, goal{target: target})
	require.NoError(t, err)
	assert.Equal(t, message.ArmPoint{X: -3.5 * 55, Y: 27.5, Z: 33}, *plan.Steps[1].Arm)
}
