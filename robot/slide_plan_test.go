package robot

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"boardwatch/game"
	"boardwatch/mqtt/message"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/spatial/r2"
	"pgregory.net/rapid"
)

// roundingMM bounds the error of a waypoint that is rounded to 0.1 mm.
const roundingMM = 0.15

// largeBases leaves gaps of 11 mm between neighbours, so blockers have blockers of their own.
var largeBases = PieceLengths{Pawn: 38, Knight: 42, Bishop: 42, Rook: 42, Queen: 44, King: 44}

// physicalPiece is a piece on the table, in millimetres.
type physicalPiece struct {
	piece  game.Piece
	centre r2.Vec
}

// physicalTable executes paths as a gantry does, from their waypoints alone.
type physicalTable struct {
	config Config
	pieces []physicalPiece
}

func newPhysicalTable(s planningScene) *physicalTable {
	table := &physicalTable{config: s.config}
	pieces, discs := s.listDiscs(s.getSlotPoints())
	for i, disc := range discs {
		centre := r2.Scale(defaultSquareMM, r2.Vec{X: disc.Centre[0], Y: disc.Centre[1]})
		table.pieces = append(table.pieces, physicalPiece{piece: pieces[i].piece, centre: centre})
	}
	return table
}

// measureGap returns the distance between the bases of other and of moved at point.
func (table *physicalTable) measureGap(moved game.Piece, point r2.Vec, other physicalPiece) float64 {
	return r2.Norm(r2.Sub(point, other.centre)) - (table.config.GetBaseMM(moved)+table.config.GetBaseMM(other.piece))/2
}

// executePath drags a piece in steps of 1 mm, and fails if it leaves the reach or comes within the clearance of another
// piece, unless it was as near to that piece at an end of the path.
func (table *physicalTable) executePath(t require.TestingT, path message.Path) {
	require.GreaterOrEqual(t, len(path.Waypoints), 2)
	var route []r2.Vec
	for _, waypoint := range path.Waypoints {
		route = append(route, r2.Vec{X: waypoint.X, Y: waypoint.Y})
		key, _ := table.config.Reach.findExceededLimit(waypoint.X, waypoint.Y)
		require.Empty(t, key, "%v is out of reach", waypoint)
	}
	end := route[len(route)-1]
	index := slices.IndexFunc(table.pieces, func(candidate physicalPiece) bool {
		return r2.Norm(r2.Sub(candidate.centre, route[0])) < roundingMM
	})
	require.NotEqual(t, -1, index, "no piece is at the first waypoint")
	require.Equal(t, table.pieces[index].piece, path.Piece)
	for otherIndex, other := range table.pieces {
		if otherIndex == index {
			continue
		}
		endGap := min(table.measureGap(path.Piece, route[0], other), table.measureGap(path.Piece, end, other))
		minGap := max(min(table.config.getClearanceMM(), endGap)-roundingMM, 0)
		if gap := table.measureLeastGap(path.Piece, route, other); gap <= minGap {
			require.Fail(t, "collision", "%+v passes %.2f mm from %+v", path, gap, other)
		}
	}
	table.pieces[index].centre = end
}

func (table *physicalTable) measureLeastGap(moved game.Piece, route []r2.Vec, other physicalPiece) float64 {
	least := math.Inf(1)
	for i := 1; i < len(route); i++ {
		segment := r2.Sub(route[i], route[i-1])
		length := r2.Norm(segment)
		if table.measureGap(moved, route[i-1], other) > length+table.config.getClearanceMM() {
			continue
		}
		for travelled := 0.0; travelled <= length; travelled++ {
			point := r2.Add(route[i-1], r2.Scale(travelled/max(length, 1), segment))
			least = min(least, table.measureGap(moved, point, other))
		}
	}
	return min(least, table.measureGap(moved, route[len(route)-1], other))
}

// updateScene sets the board and the graveyard of s from where the pieces stand.
func (table *physicalTable) updateScene(t require.TestingT, s planningScene) {
	s.board.Placement = game.Placement{}
	clear(s.graveyard)
	slotPoints := s.getSlotPoints()
	for _, physical := range table.pieces {
		point := game.BoardPoint{physical.centre.X / defaultSquareMM, physical.centre.Y / defaultSquareMM}
		if measureDistanceFromBoard(point) < 0 {
			s.board.Placement[point.NearestSquare()] = physical.piece
			s.board.Bases[point.NearestSquare()] = point
			continue
		}
		slot := slices.IndexFunc(slotPoints, func(slot game.BoardPoint) bool { return slot.Distance(point) < 0.01 })
		require.NotEqual(t, -1, slot, "%+v is neither on a square nor in a slot", physical)
		s.graveyard[slot] = physical.piece
	}
}

// slideToGoal plans and executes g, and checks the board and the inferred graveyard.
func slideToGoal(t require.TestingT, s planningScene, g goal) (message.SlidePlan, error) {
	plan, pending, err := computeSlidePlan(s, g)
	if err != nil {
		return plan, err
	}
	graveyardBefore := maps.Clone(s.graveyard)
	table := newPhysicalTable(s)
	for _, path := range plan.Paths {
		table.executePath(t, path)
	}
	table.updateScene(t, s)
	require.Equal(t, g.target, s.board.Placement)
	require.Equal(t, s.graveyard, graveyardBefore.applyPlan(&pending, s.board.Placement))
	return plan, nil
}

// scatterBases moves each piece up to maxOffset squares from its centre along each axis, if it then touches no other.
func scatterBases(s planningScene, random *rand.Rand, maxOffset float64) {
	const minGapMM = 0.5
	for square := range game.Square(squareCount) {
		piece := s.board.Placement[square]
		point := square.Centre()
		for axis := range point {
			point[axis] += maxOffset * (2*random.Float64() - 1)
		}
		isFree := piece != game.Empty
		for other := game.Square(0); isFree && other < squareCount; other++ {
			if otherPiece := s.board.Placement[other]; other != square && otherPiece != game.Empty {
				radiiMM := (s.config.GetBaseMM(piece) + s.config.GetBaseMM(otherPiece)) / 2
				isFree = point.Distance(s.board.Bases[other])*defaultSquareMM > radiiMM+minGapMM
			}
		}
		if isFree {
			s.board.Bases[square] = point
		}
	}
}

func TestComputeSlidePlan_PlaysAnyGameAndResetsBoardWithoutTouching(t *testing.T) {
	configs := []Config{
		{},
		{BaseMM: largeBases},
		{Reach: Reach{XMM: []float64{-90, 530}, YMM: []float64{-40, 480}}},
	}
	startFENs := []string{game.StartFEN, game.StartFEN, "r3k2r/pP4P1/8/2pP4/4p3/8/1p1P1Pp1/R3K2R w KQkq c6 0 1"}
	for seed := range uint64(getSlideGameCount()) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			position, err := game.ParseFEN(startFENs[seed/3%3])
			require.NoError(t, err)
			s := newPlanningScene(configs[seed%3], startPlacement)
			_, err = slideToGoal(t, s, goal{target: position.Placement()})
			require.NoError(t, err)
			maxOffset := 0.3 * random.Float64()
			for ply := 0; ply < 60 && len(position.LegalMoves()) > 0; ply++ {
				moves := position.LegalMoves()
				next := moves[random.IntN(len(moves))]
				scatterBases(s, random, maxOffset)
				if _, err := slideToGoal(t, s, goal{target: next.Placement(), move: next}); err == nil {
					position = next
				} else {
					require.ErrorContains(t, err, "lack", "%s in %s", next.UCI(), position.FEN())
				}
			}
			_, err = slideToGoal(t, s, goal{target: startPlacement, centre: true})
			require.NoError(t, err)
			require.True(t, s.graveyard.hasSamePieces(s.config.getSpares()))
		})
	}
}

// getSlideGameCount returns BOARDWATCH_SLIDE_GAMES, or else one game for each configuration and start position.
func getSlideGameCount() int {
	if count, err := strconv.Atoi(os.Getenv("BOARDWATCH_SLIDE_GAMES")); err == nil {
		return count
	}
	return 9
}

func TestComputeSlidePlan_ReachesCrowdedPlacementWithoutTouching(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// 24 pieces on 30 squares enclose each other, and two of them swap squares with two others.
		const blockWidth, blockSquareCount, pieceCount = 6, 30, 24
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		pieces := slices.Concat(startPlacement[:16], startPlacement[48:])
		var squares []game.Square
		var placement game.Placement
		for i, index := range random.Perm(blockSquareCount) {
			squares = append(squares, game.NewSquare(index%blockWidth, index/blockWidth))
			if i < pieceCount {
				placement[squares[i]] = pieces[i]
			}
		}
		target := placement
		for range 2 {
			first := squares[random.IntN(pieceCount)]
			second := squares[random.IntN(blockSquareCount)]
			target[first], target[second] = target[second], target[first]
		}
		s := newPlanningScene(Config{}, placement)
		scatterBases(s, random, rapid.Float64Range(0, 0.3).Draw(t, "offset"))
		_, err := slideToGoal(t, s, goal{target: target})
		require.NoError(t, err)
	})
}

// describeSlidePlan plans and executes move from fen, and returns each path's role and piece.
func describeSlidePlan(t *testing.T, config Config, fen, move string) (string, error) {
	position, err := game.ParseFEN(fen)
	require.NoError(t, err)
	next, err := position.PlayMove(move)
	require.NoError(t, err)
	plan, err := slideToGoal(t, newPlanningScene(config, position.Placement()), goal{target: next.Placement(), move: next})
	var paths []string
	for _, path := range plan.Paths {
		paths = append(paths, fmt.Sprint(path.Role, ":", path.Piece))
	}
	return strings.Join(paths, " "), err
}

func TestComputeSlidePlan_MovesBlockersOnlyWhereGapIsTooNarrow(t *testing.T) {
	smallBases := Config{BaseMM: PieceLengths{Pawn: 22, Knight: 24, Bishop: 24, Rook: 24, Queen: 24, King: 24}}
	boardOnly := Config{GraveyardZMM: -12}
	for _, test := range []struct {
		config              Config
		fen, move, expected string
	}{
		{fen: game.StartFEN, move: "e4", expected: "move:P"},
		{config: boardOnly, fen: game.StartFEN, move: "Nf3", expected: "aside:P move:N back:P"},
		{config: smallBases, fen: game.StartFEN, move: "Nf3", expected: "move:N"},
		{fen: specialMovesFEN, move: "O-O", expected: "move:K move:R"},
		{fen: specialMovesFEN, move: "dxc6", expected: "move:p move:P"},
		{fen: specialMovesFEN, move: "bxa8=Q", expected: "move:r move:P move:Q"},
	} {
		paths, err := describeSlidePlan(t, test.config, test.fen, test.move)
		require.NoError(t, err)
		assert.Equal(t, test.expected, paths, test.move)
	}
}

func TestComputeSlidePlan_RefusesImpossibleGoal(t *testing.T) {
	_, err := describeSlidePlan(t, Config{GraveyardZMM: -12}, specialMovesFEN, "dxc6")
	assert.ErrorContains(t, err, "graveyard_z_mm")
	// The magnet reaches only the line through the centres of the first rank.
	firstRank := Config{Reach: Reach{YMM: []float64{27, 28}}}
	_, err = describeSlidePlan(t, firstRank, specialMovesFEN, "O-O")
	assert.ErrorContains(t, err, "the white rook cannot slide from h1 to f1")
}

func BenchmarkComputeSlidePlan(b *testing.B) {
	newScene := func(fen string) planningScene {
		s := newPlanningScene(Config{}, startPlacement)
		target, err := parseTarget(fen)
		require.NoError(b, err)
		_, err = slideToGoal(b, s, goal{target: target})
		require.NoError(b, err)
		scatterBases(s, rand.New(rand.NewPCG(1, 0)), 0.15)
		return s
	}
	const middlegame = "r1bq1rk1/pp2bppp/2n1pn2/2pp4/2PP4/2N1PN2/PP2BPPP/R1BQ1RK1"
	for _, test := range []struct{ name, fen, target string }{
		{name: "knight", fen: game.StartFEN, target: "rnbqkbnr/pppppppp/8/8/8/5N2/PPPPPPPP/RNBQKB1R"},
		{name: "capture", fen: middlegame, target: "r1bq1rk1/pp2bppp/2n1pn2/2pP4/3P4/2N1PN2/PP2BPPP/R1BQ1RK1"},
		{name: "reset middlegame", fen: middlegame, target: game.StartFEN},
		{name: "reset bare kings", fen: "8/8/3k4/8/8/3K4/8/8", target: game.StartFEN},
		{name: "reset swapped sides", fen: "RNBKQBNR/PPPPPPPP/8/8/8/8/pppppppp/rnbkqbnr", target: game.StartFEN},
	} {
		b.Run(test.name, func(b *testing.B) {
			s := newScene(test.fen)
			target, err := parseTarget(test.target)
			require.NoError(b, err)
			for b.Loop() {
				plan, _, err := computeSlidePlan(s, goal{target: target})
				require.NoError(b, err)
				b.ReportMetric(float64(len(plan.Paths)), "paths")
			}
		})
	}
}
