package web

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"boardwatch/game"
	"boardwatch/mqtt/message"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEventStream_SendsEachMoveOnceAndTheBoardsRecord(t *testing.T) {
	runWithFakeClock(t, func(t *testing.T) {
		f := startSite(t, Options{Boards: []string{"b"}})
		allBoards := f.openEventStream("/events")
		oneBoard := f.openEventStream("/events?board=b")
		assert.Equal(t, "b", decodeEvent[helloEvent](allBoards, "hello").SingleBoardID)
		assert.Empty(t, decodeEvent[gameRecord](oneBoard, "record").Plies)

		f.publishMove("other", "c4")
		f.publishMove("b", "e4")
		f.publishMove("b", "e4", "e5")
		assert.Equal(t, "c4", decodeEvent[boardSummary](allBoards, "board").SAN)
		for _, stream := range []eventStream{allBoards, oneBoard} {
			assert.Equal(t, "e4", decodeEvent[boardSummary](stream, "board").SAN)
			assert.Equal(t, "e7e5", decodeEvent[boardSummary](stream, "board").LastMove)
		}
		assert.Len(t, decodeEvent[gameRecord](oneBoard, "record").Plies, 2)

		f.Publish("b", message.PGN{Text: "1. e4 c5 {inferred} *"})
		sicilian, _ := game.StartPosition().PlayMoves([]string{"e4", "c5"})
		expected := recordedPly{SAN: "c5", UCI: "c7c5", FEN: sicilian.FEN(), Inferred: true}
		assert.Equal(t, expected, decodeEvent[gameRecord](oneBoard, "record").Plies[1])

		f.Publish("other", message.Availability(""))
		f.Publish("other", message.PGN{})
		assert.Equal(t, `"other"`, allBoards.readEvent("removed"))
		assert.Len(t, decodeEvent[helloEvent](f.openEventStream("/events"), "hello").Boards, 1)
	})
}

func TestEventStream_DerivesLastMoveFromRetainedMessages(t *testing.T) {
	runWithFakeClock(t, func(t *testing.T) {
		f := startSite(t, Options{})
		f.Publish("b", message.PGN{Text: "1. e4 *"})
		f.Publish("b", message.Position{Ply: 1, FEN: "8/8/8/8/4P3/8/8/8 b - - 0 1", LastMove: new("e2e4")})
		assert.Contains(t, f.openEventStream("/events").readEvent("hello"), `"san":"e4"`)
	})
}

func TestEventStream_SendsProblemsOnlyToOperator(t *testing.T) {
	runWithFakeClock(t, func(t *testing.T) {
		f := startSite(t, Options{Boards: []string{"b"}})
		f.publishJSON("b", "status", `{"state":"no_camera","problems":[{"code":"no_camera","message":"private address"}]}`)
		f.SetProblems("b", []message.Problem{{Code: "lichess", Message: "private refusal"}})
		spectator := f.openEventStream("/events")
		operator := f.openEventStream("/operator/events?board=b", operatorHeader...)
		assert.NotContains(t, spectator.readEvent("hello"), "private")
		assert.Regexp(t, "private address.*private refusal", operator.readEvent("hello"))

		f.SetProblems(siteWideID, []message.Problem{{Code: "pairings", Message: "private file"}})
		f.SetProblems("b", nil)
		f.publishJSON("b", "event", `{"type":"illegal","squares":["e2","e5"]}`)
		assert.Contains(t, operator.readEvent("reports"), "private file")
		assert.JSONEq(t, `{"b":null}`, operator.readEvent("reports"))
		assert.Contains(t, operator.readEvent("board"), `"squares":["e2","e5"]`)
		time.Sleep(time.Second)
		f.Publish("b", message.Availability(""))
		time.AfterFunc(time.Second, func() { _ = spectator.Close() })
		remainder, _ := io.ReadAll(spectator.reader)
		assert.Equal(t, "\nevent: illegal\ndata: \"b\"\n\nevent: removed\ndata: \"b\"\n\n", string(remainder))
	})
}

func TestEventStream_DisconnectsBlockedViewerWithoutDelayingOthers(t *testing.T) {
	runWithFakeClock(t, func(t *testing.T) {
		f := startSite(t, Options{})
		blocked := f.openEventStream("/events")
		active := f.openEventStream("/events")
		active.readEvent("hello")
		for i := range 100 {
			startTime := time.Now()
			f.publishMove(fmt.Sprint(i), "e4")
			assert.Equal(t, fmt.Sprint(i), decodeEvent[boardSummary](active, "board").ID)
			assert.LessOrEqual(t, time.Since(startTime), batchInterval)
		}
		go func() { _, _ = io.Copy(io.Discard, active.reader) }()
		time.Sleep(writeTimeout)
		assert.Equal(t, 1, countViewers(f.spectatorHub))
		_, err := io.ReadAll(blocked.reader)
		assert.Error(t, err)
		reconnected := f.openEventStream("/events")
		assert.Len(t, decodeEvent[helloEvent](reconnected, "hello").Boards, 100)
	})
}

func TestEventStream_DisconnectsViewerOverBacklogLimit(t *testing.T) {
	runWithFakeClock(t, func(t *testing.T) {
		f := startSite(t, Options{})
		f.openEventStream("/operator/events", operatorHeader...)
		quarterOfLimit := strings.Repeat("x", maxBacklogBytes/4)
		for i := range 5 {
			assert.Equal(t, i < 4, countViewers(f.operatorHub) == 1)
			f.SetProblems(siteWideID, []message.Problem{{Code: fmt.Sprint(i), Message: quarterOfLimit}})
		}
	})
}

func TestEventStream_OperatorBypassesViewerLimit(t *testing.T) {
	runWithFakeClock(t, func(t *testing.T) {
		f := startSite(t, Options{})
		f.spectatorHub.maxViewers = 1
		first := f.openEventStream("/events")
		assert.Equal(t, http.StatusServiceUnavailable, f.openEventStream("/events").statusCode)
		assert.Equal(t, http.StatusOK, f.openEventStream("/operator/events", operatorHeader...).statusCode)
		require.NoError(t, first.Close())
		time.Sleep(time.Second)
		assert.Equal(t, http.StatusOK, f.openEventStream("/events").statusCode)
	})
}

func TestEventStream_StaysOpenWhileIdle(t *testing.T) {
	runWithFakeClock(t, func(t *testing.T) {
		f := startSite(t, Options{})
		stream := f.openEventStream("/events")
		time.AfterFunc(time.Hour, func() { f.Publish("b", message.Offline) })
		assert.True(t, decodeEvent[boardSummary](stream, "board").Offline)
	})
}
