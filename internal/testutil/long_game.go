package testutil

import (
	"math/rand/v2"
	"slices"
	"strings"

	"boardwatch/game"
)

// GenerateLongGame returns the position after each ply of a game with no capture, check or repetition, so that
// its last moves cost as much to score as its first.
func GenerateLongGame(plyCount int) (line []*game.Position) {
	const pawnMoveInterval = 61 // In plies; it avoids the fifty-move rule
	random := rand.New(rand.NewPCG(1, 0))
	position := game.StartPosition()
	visited := map[game.Placement]bool{}
	for len(line) < plyCount {
		visited[position.Placement()] = true
		needsPawnMove := len(line) < 2 || len(line)%pawnMoveInterval == 0
		candidates := slices.DeleteFunc(position.LegalMoves(), func(next *game.Position) bool {
			isPawnMove := next.SAN()[0] >= 'a'
			return visited[next.Placement()] || strings.ContainsAny(next.SAN(), "x+#KO") || isPawnMove != needsPawnMove
		})
		position = candidates[random.IntN(len(candidates))]
		line = append(line, position)
	}
	return line
}
