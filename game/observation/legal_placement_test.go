package observation_test

import (
	"flag"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"boardwatch/game"
	"boardwatch/game/gametest"
	"boardwatch/game/observation"
)

func TestMostLikelyLegalPlacement_Fixes(t *testing.T) {
	for name, testCase := range map[string]struct{ seen, at, runnerUp, expected string }{
		"two kings":           {"4k3/8/8/8/8/8/8/3KK3", "d1", "Q", "4k3/8/8/8/8/8/8/3QK3"},
		"no king":             {"3qq3/8/8/8/8/8/8/4K3", "e8", "k", "3qk3/8/8/8/8/8/8/4K3"},
		"pawn on an end rank": {"4k3/8/8/8/8/8/8/2P1K3", "c1", "B", "4k3/8/8/8/8/8/8/2B1K3"},
		"unexplained queen":   {"4k3/8/8/8/8/8/PPPPPPPP/2QQK3", "c1", "B", "4k3/8/8/8/8/8/PPPPPPPP/2BQK3"},
		"unlikely promotion":  {"4k3/8/8/8/8/8/PPPPPPP1/2QQK3", "c1", "B", "4k3/8/8/8/8/8/PPPPPPP1/2BQK3"},
		"plain promotion":     {"4k3/8/8/8/8/8/PPPPPPP1/2QQK3", "e1", "B", "4k3/8/8/8/8/8/PPPPPPP1/2QQK3"},
	} {
		observed := gametest.ObservePlacement(gametest.MustParsePlacement(t, testCase.seen))
		observed[gametest.ParseSquare(testCase.at)].Probability[gametest.ParsePiece(testCase.runnerUp)] = 0.3
		actual, err := observed.MostLikelyLegalPlacement()
		require.NoError(t, err, name)
		assert.Equal(t, testCase.expected, actual.String(), name)
	}
}

func TestMostLikelyLegalPlacement_InventsNoPieces(t *testing.T) {
	for _, seen := range []string{"8/8/8/8/8/8/8/8", "8/8/8/3P4/8/8/8/8", strings.Repeat("QQQQqqqq/", 7) + "QQQQqqqq"} {
		_, err := gametest.ObservePlacement(gametest.MustParsePlacement(t, seen)).MostLikelyLegalPlacement()
		assert.ErrorIs(t, err, observation.ErrNoLegalPlacement, seen)
	}
}

// isLegal is an independent implementation of the rules, for the brute-force search.
func isLegal(p *game.Placement) bool {
	var count [game.ClassCount]int
	var kings []game.Square
	for s := range game.Square(64) {
		count[p[s]]++
		if p[s].Type() == game.King {
			kings = append(kings, s)
		} else if p[s].Type() == game.Pawn && (s < 8 || s > 55) {
			return false
		}
	}
	for _, n := range [][]int{count[:7], count[6:]} {
		if n[game.King] != 1 || n[game.Pawn]+max(n[game.Queen]-1, 0)+max(n[game.Rook]-2, 0)+max(n[game.Bishop]-2, 0)+
			max(n[game.Knight]-2, 0) > 8 {
			return false
		}
	}
	return kings[0].KingDistance(kings[1]) > 1
}

func TestMostLikelyLegalPlacement_MatchesBruteForce(t *testing.T) {
	const promotionCost = 3.0
	open := []game.Square{gametest.ParseSquare("c1"), gametest.ParseSquare("d4"), gametest.ParseSquare("e5")}
	rapid.Check(t, func(t *rapid.T) {
		base := gametest.MustParsePlacement(t,
			rapid.SampledFrom([]string{"8/8/8/8/8/8/PPPPPPPP/Q7", "k7/8/8/8/8/8/PPPPPPP1/QRR5"}).Draw(t, "base"))
		observed := gametest.ObservePlacement(base)
		for s, piece := range base {
			observed[s].Probability = [game.ClassCount]float64{}
			observed[s].Probability[piece] = 1
		}
		for _, s := range open {
			for piece := range observed[s].Probability {
				observed[s].Probability[piece] = float64(rapid.IntRange(10, 900).Draw(t, "weight")) / 1000
			}
		}
		likelihood := func(p *game.Placement) float64 {
			promotions, text := 0, p.String()
			for i, symbol := range "QqRrBbNn" {
				promotions += max(strings.Count(text, string(symbol))-min(1+i/2, 2), 0)
			}
			return math.Exp(-promotionCost*float64(promotions)) *
				observed[open[0]].Probability[p[open[0]]] * observed[open[1]].Probability[p[open[1]]] *
				observed[open[2]].Probability[p[open[2]]]
		}
		best, p := 0.0, base
		for i := range game.ClassCount * game.ClassCount * game.ClassCount {
			p[open[0]] = game.Piece(i % game.ClassCount)
			p[open[1]] = game.Piece(i / game.ClassCount % game.ClassCount)
			p[open[2]] = game.Piece(i / game.ClassCount / game.ClassCount)
			if isLegal(&p) {
				best = math.Max(best, likelihood(&p))
			}
		}
		actual, err := observed.MostLikelyLegalPlacement()
		require.NoError(t, err)
		require.True(t, isLegal(&actual), actual.String())
		require.InEpsilon(t, best, likelihood(&actual), 1e-9)
	})
}

func TestMain(m *testing.M) {
	// Defaults that the command line can still override.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "40")
	_ = flag.Set("rapid.shrinktime", "1s")
	os.Exit(m.Run())
}
