package opponent

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"boardwatch/game"
	"boardwatch/mqtt/message"
	"boardwatch/opponent/lichess/lichesstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type onlineFixture struct {
	*fixture
	server *lichesstest.Server
}

func newOnlineFixture(t *testing.T) onlineFixture {
	server := lichesstest.Start(t)
	config := Config{LichessTokenFile: writeToken(t, lichesstest.Token), LichessServer: server.URL}
	return onlineFixture{fixture: newFixture(t, config), server: server}
}

func (f onlineFixture) startMatch(fields string) {
	f.requireCommandOK(`{"type":"start_opponent","opponent":"lichess",` + fields + `}`)
	f.waitUntil(func() bool { return f.state.State != message.OpponentConnecting })
}

func (f onlineFixture) waitForServerPly(ply int) {
	f.t.Helper()
	f.waitUntil(func() bool { return len(f.server.GetMoves()) == ply && f.controller.match.line.Ply() == ply })
}

func (f onlineFixture) assertReceivedMoves(expected ...string) {
	f.t.Helper()
	accepted, refused := f.server.GetReceivedMoves()
	assert.Equal(f.t, expected, accepted)
	assert.Empty(f.t, refused)
}

func TestOnlineMatch_FindsGameInEachMode(t *testing.T) {
	for fields, expectedRequest := range map[string]string{
		`"strength":2`: "/api/challenge/ai?clock.increment=10&clock.limit=900&color=random&level=2&variant=standard",
		`"mode":"seek","minutes":10,"rated":true`: "/api/board/seek?color=random&increment=0&rated=true&time=10&" +
			"variant=standard",
		`"mode":"challenge","user":"Bob"`: "/api/challenge/Bob?clock.increment=10&clock.limit=900&color=random&" +
			"keepAliveStream=true&rated=false&variant=standard",
		`"mode":"accept","user":"Bob"`: "/api/challenge/" + lichesstest.GameID + "/accept",
	} {
		f := newOnlineFixture(t)
		f.server.AddChallenge()
		f.startMatch(fields)
		assert.Equal(t, message.OpponentPlayerTurn, f.state.State, fields)
		assert.Contains(t, f.server.GetRequests(), expectedRequest)
		assert.Equal(t, lichesstest.OpponentName, f.GetRecord().Players.Black)
		assert.ErrorContains(t, f.sendCommand(`{"type":"start_opponent"}`), "is running")
	}
}

func TestOnlineMatch_ReportsWhyNoGameStarted(t *testing.T) {
	f := newOnlineFixture(t)
	assert.ErrorContains(t, f.sendCommand(`{"type":"start_opponent","opponent":"lichess","mode":"seek","minutes":5}`),
		"too fast")
	f.startMatch(`"mode":"resume"`)
	assert.Contains(t, f.state.Error, "no running game")
	f.startMatch(`"mode":"challenge","user":"Carol"`)
	assert.Contains(t, f.state.Error, "declined")
	f.server.StartGame("chess960", "white")
	f.startMatch(`"mode":"resume"`)
	assert.Contains(t, f.state.Error, `"chess960" is not supported`)

	f.config.LichessTokenFile = writeToken(t, "wrong_secret")
	f.restart()
	f.startMatch(`"mode":"ai"`)
	assert.Contains(t, f.state.Error, "board:play")
	assert.NotContains(t, f.state.Error, "wrong_secret")
}

func TestOnlineMatch_ResumesRunningGameAndCastles(t *testing.T) {
	f := newOnlineFixture(t)
	f.server.StartGame("standard", "white", "e4", "e5", "Nf3", "Nc6", "Bc4", "Bc5")
	f.startMatch(`"mode":"resume"`)
	f.waitForPendingMove("f8c5")
	f.showPosition(f.GetRecord().BoardLine())
	f.movePieces("f8c5")
	f.movePieces("e1g1 h1f1")
	f.waitForServerPly(7)
	f.assertReceivedMoves("e1h1")
	assert.Equal(t, "black", f.state.Online.Clock.Running)
	assert.Equal(t, "[%clk 0:10:00]", f.GetRecord().Clock.FormatComment(7))

	f.server.SetStateFields(map[string]any{"bdraw": true})
	f.waitUntil(func() bool { return f.state.Online.DrawOffered })
	f.requireCommandOK(`{"type":"opponent_action","action":"decline_draw"}`)
	f.requireCommandOK(`{"type":"opponent_action","action":"resign"}`)
	f.waitForState(message.OpponentFinished)
	assert.Contains(t, f.server.GetRequests(), "/api/board/game/"+lichesstest.GameID+"/draw/no")
	assert.Equal(t, game.BlackWins, f.GetRecord().Outcome.Result)
}

func TestOnlineMatch_SendsInferredOrRefusedMoveOnlyAfterConfirmation(t *testing.T) {
	const confirmE4 = `{"type":"opponent_action","action":"confirm_move","move":"e2e4"}`
	f := newOnlineFixture(t)
	f.startMatch(`"colour":"white"`)
	f.session.HandleCameraLost("unplugged")
	f.movePieces("e2e4")
	require.Equal(t, message.OpponentConfirmMove, f.state.State)
	assert.Error(t, f.sendCommand(`{"type":"opponent_action","action":"confirm_move","move":"d2d4"}`))
	assert.Nil(t, f.controller.match.online.submitted)

	f.server.SetFault(lichesstest.Refuse)
	f.requireCommandOK(confirmE4)
	f.waitForState(message.OpponentConfirmMove)
	assert.Contains(t, f.state.Error, "e2e4 was refused")
	f.requireCommandOK(confirmE4)
	f.waitForServerPly(1)
	f.assertReceivedMoves("e2e4")
}

func TestOnlineMatch_OnlyServerTakesMovesBack(t *testing.T) {
	f := newOnlineFixture(t)
	f.startMatch(`"colour":"white"`)
	f.movePieces("e2e4")
	f.waitForServerPly(1)
	f.movePieces("e4e2 d2d4")
	assert.Equal(t, message.OpponentCorrection, f.state.State)
	assert.Equal(t, "e2e4", f.state.Move.UCI)
	f.movePieces("d4d2 e2e4")
	require.Equal(t, []string{"e2e4"}, f.getBoardMoves())

	// The pawn is still on e4, which must not be sent again.
	f.server.TakeBack(1)
	f.waitForState(message.OpponentCorrection)
	f.observe()
	assert.Equal(t, "e2, e4", game.FormatSquares(f.state.Squares))
	f.movePieces("e4e2")
	f.movePieces("c2c4")
	f.waitForServerPly(1)
	f.assertReceivedMoves("e2e4", "c2c4")
}

// playRandomPly plays one ply of the game on the server and on the board, with a mishap at random.
func (f onlineFixture) playRandomPly(random *rand.Rand, position *game.Position) *game.Position {
	// The synthetic board cannot show a promoted piece with certainty.
	moves := slices.DeleteFunc(position.LegalMoves(), (*game.Position).IsPromotion)
	next := moves[random.IntN(len(moves))]
	isPlayerMove := position.SideToMove() == f.controller.match.PlayerSide
	if !isPlayerMove {
		f.server.PlayMove(next.UCI())
	}
	switch random.IntN(16) {
	case 0:
		f.server.DropGameStream()
	case 1:
		f.server.SetFault(lichesstest.DropRequest)
	case 2:
		f.server.SetFault(lichesstest.DropResponse)
	case 3:
		f.restart()
	case 4, 5:
		if !isPlayerMove {
			f.waitForPendingMove(next.UCI())
			f.showPosition(moves[random.IntN(len(moves))])
		}
	}
	if !isPlayerMove {
		f.waitForServerPly(next.Ply())
	}
	f.showPosition(next)
	if random.IntN(16) == 0 {
		f.restart()
		f.observe()
	}
	f.waitUntil(func() bool {
		if f.state.State == message.OpponentConfirmMove {
			require.Equal(f.t, next.UCI(), f.state.Move.UCI)
			f.requireCommandOK(fmt.Sprintf(`{"type":"opponent_action","action":"confirm_move","move":%q}`, next.UCI()))
		}
		return f.state.State != message.OpponentConnecting && f.controller.match.line.Ply() == next.Ply()
	})
	require.Equal(f.t, next.Moves(), f.server.GetMoves())
	require.Equal(f.t, next.Moves(), f.getBoardMoves())
	return next
}

// Set BOARDWATCH_LONG_TESTS=1 to play 20 games.
func TestOnlineMatch_SendsEachMoveOnceDespiteMishaps(t *testing.T) {
	const plyCount = 40
	gameCount := uint64(2)
	if os.Getenv("BOARDWATCH_LONG_TESTS") != "" {
		gameCount = 20
	}
	for seed := range gameCount {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			f := newOnlineFixture(t)
			f.startMatch([]string{`"colour":"white"`, `"colour":"black"`}[seed%2])
			position := game.StartPosition()
			for position.Ply() < plyCount && position.Outcome() == (game.Outcome{}) {
				position = f.playRandomPly(random, position)
			}
			accepted, refused := f.server.GetReceivedMoves()
			assert.Len(t, accepted, (position.Ply()+1-int(seed%2))/2)
			assert.Empty(t, refused)
		})
	}
}
