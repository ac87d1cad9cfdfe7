package lichess

import (
	"context"
	"sync"
	"testing"
	"time"

	"boardwatch/game"
	"boardwatch/opponent/lichess/lichesstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSession_WaitsAfterRateLimitAndThenSendsMove(t *testing.T) {
	server := lichesstest.Start(t)
	server.StartGame("standard", "white")
	server.SetFault(lichesstest.RateLimit)
	client, err := NewClient(server.URL, lichesstest.Token)
	require.NoError(t, err)
	client.rateLimitDelay = time.Second
	session := client.NewSession(Game{ID: lichesstest.GameID, PlayerSide: game.White})
	ctx, cancel := context.WithCancel(t.Context())
	var runner sync.WaitGroup
	defer runner.Wait()
	defer cancel()

	start := time.Now()
	session.SubmitMove(1, "e2e4")
	runner.Go(func() { _ = session.Run(ctx, func(Update) {}) })
	require.Eventually(t, func() bool { return len(server.GetMoves()) == 1 }, time.Minute, 10*time.Millisecond)
	assert.GreaterOrEqual(t, time.Since(start), client.rateLimitDelay)
}

func TestBuildLine_AcceptsBothFormsOfCastling(t *testing.T) {
	snapshot := Snapshot{StartFEN: "r3k2r/8/8/8/8/8/8/R3K2R w KQkq - 0 1", Moves: []string{"e1h1", "e8c8", "f1e1", "c8b8"}}
	line, err := snapshot.BuildLine(nil)
	require.NoError(t, err)
	assert.Equal(t, []string{"e1g1", "e8c8", "f1e1", "c8b8"}, line.Moves())
	assert.Equal(t, "e8a8", FormatMove(line.AtPly(2)))

	snapshot = Snapshot{StartFEN: "4k3/8/8/8/8/8/K7/4R3 b - - 0 1", Moves: []string{"e8d8", "e1h1"}}
	line, err = snapshot.BuildLine(line)
	require.NoError(t, err)
	assert.Equal(t, "Rh1", line.SAN())
}

func FuzzApplyEvent(f *testing.F) {
	f.Add([]byte(`{"type":"gameFull","variant":{"key":"standard"},"state":{"moves":"e2e4 e7","status":"started"}}`))
	f.Fuzz(func(t *testing.T, line []byte) {
		var snapshot Snapshot
		if changed, _ := snapshot.applyEvent(line, game.White); !changed {
			return
		}
		if position, err := snapshot.BuildLine(nil); err == nil {
			require.Len(t, snapshot.Moves, position.Ply())
		}
	})
}
