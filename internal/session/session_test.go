package session

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"boardwatch/game"
	"boardwatch/game/record"
	"boardwatch/internal/testutil"
	"boardwatch/mqtt/message"

	"github.com/notnil/chess"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestStatus_ReportsExchangedPiecesUntilFirstMove(t *testing.T) {
	f := newFixture(t)
	f.observeAndCheckRecovery("rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBKQBNR")
	require.Len(t, getLast[message.Status](f).Problems, 1)
	assert.Contains(t, getLast[message.Status](f).Problems[0].Message, "d1, e1")
	f.observeAndCheckRecovery("rnbqkbnr/pppppppp/8/8/4P3/8/PPPP1PPP/RNBQKBNR")
	assert.Empty(t, getLast[message.Status](f).Problems)
}

// playRandomMove returns position itself if it has no legal move.
func playRandomMove(position *game.Position, random *rand.Rand) *game.Position {
	var reference chess.Position
	if reference.UnmarshalText([]byte(position.FEN())) != nil || len(reference.ValidMoves()) == 0 {
		return position
	}
	moves := reference.ValidMoves()
	next, _ := position.PlayMove(moves[random.IntN(len(moves))].String())
	return next
}

// requireConsistentMessages rebuilds each game as the manual tells a subscriber to, and checks every message's FEN.
func (f *fixture) requireConsistentMessages() {
	positions := map[string]*game.Position{}
	for _, numbered := range listMessages[message.Numbered](f) {
		id := numbered.GetHeader().Game
		var expectedFEN string
		var err error
		switch m := numbered.(type) {
		case message.Move:
			expectedFEN = m.FEN
			positions[id], err = positions[id].PlayMove(m.UCI)
		case message.Position:
			expectedFEN = m.FEN
		case message.Event:
			expectedFEN = m.FEN
			if m.Type == record.GameStarted {
				m.StartFEN = m.FEN
				positions[id] = game.StartPosition()
			}
			var event record.Event
			event, err = toGameEvent(m, positions[id])
			positions[id] = event.Position
		}
		require.NoError(f.t, err)
		require.Equal(f.t, expectedFEN, positions[id].FEN())
	}
}

// commandTemplates has placeholders for a legal MOVE and the FEN after it.
var commandTemplates = []string{
	`{"type":"undo"}`,
	`{"type":"undo","plies":3}`,
	`{"type":"force_move","move":"MOVE"}`,
	`{"type":"replace_move","move":"MOVE"}`,
	`{"type":"keep_variation"}`,
	`{"type":"set_result","result":"1-0"}`,
	`{"type":"set_result","result":"*"}`,
	`{"type":"set_result","result":"*"}`,
	`{"type":"set_position","fen":"FEN"}`,
	`{"type":"new_game","fen":"FEN"}`,
}

// applyRandomOperation restarts the session, sends a command, or changes placement, and returns the placement.
func (f *fixture) applyRandomOperation(placement game.Placement, random *rand.Rand) game.Placement {
	position := f.GetRecord().BoardLine()
	next := playRandomMove(position, random)
	from := random.IntN(len(placement))
	to := random.IntN(len(placement))
	switch random.IntN(20) {
	case 0, 1: // an arbitrary displacement
		piece := placement[from]
		placement[from] = game.Empty
		placement[to] = piece
	case 2: // a takeback
		earlier, _ := position.UndoPlies(random.IntN(position.Ply() + 1))
		return earlier.Placement()
	case 3: // three plies at once
		return playRandomMove(playRandomMove(next, random), random).Placement()
	case 4: // a move by either side from the pieces as they stand
		sideToMove := []string{"w", "b"}[from%2]
		if displaced, err := game.ParseFEN(fmt.Sprint(placement, " ", sideToMove, " - -")); err == nil {
			return playRandomMove(displaced, random).Placement()
		}
	case 5:
		restarted := f.restart()
		restarted.messages = append(f.messages, restarted.messages...)
		*f = *restarted
	case 6, 7, 8:
		template := commandTemplates[from%len(commandTemplates)]
		f.sendCommand(strings.NewReplacer("MOVE", next.UCI(), "FEN", next.FEN()).Replace(template))
	default:
		return next.Placement()
	}
	return placement
}

func TestSession_RandomOperationsReplayConsistently(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		f := newFixture(t)
		placement := game.StartPosition().Placement()
		for range 40 {
			f.observeAndCheckRecovery(placement.String())
			placement = f.applyRandomOperation(placement, random)
		}
		f.requireConsistentMessages()
	})
}

// BenchmarkSession_LongGame measures one ply, observed in eight frames, over the ten moves up to the 10th and the
// 300th.
func BenchmarkSession_LongGame(b *testing.B) {
	const pliesPerBucket = 20
	positions := testutil.GenerateLongGame(600)
	cpuByBucket := map[int]time.Duration{}
	for b.Loop() {
		f := newFixture(b)
		f.observe(game.StartPosition().Placement())
		for i, position := range positions {
			cpuByBucket[i/pliesPerBucket] += testutil.MeasureCPUTime(func() { f.observe(position.Placement()) })
		}
		require.Equal(b, positions[len(positions)-1].Moves(), f.GetRecord().MainLine().Moves())
	}
	for _, moveNumber := range []int{10, 300} {
		totalMS := cpuByBucket[2*moveNumber/pliesPerBucket-1].Seconds() * 1000
		b.ReportMetric(totalMS/pliesPerBucket/float64(b.N), fmt.Sprintf("cpu-ms/ply@%d", moveNumber))
	}
}
