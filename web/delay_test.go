package web

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"boardwatch/mqtt/message"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"
)

const testDelay = 15 * time.Minute

// getSpectatorResponses returns the response of each route that gives a spectator data about board b.
func getSpectatorResponses(f siteFixture) []string {
	synctest.Wait()
	stream := f.openEventStream("/events?board=b")
	defer func() { _ = stream.Close() }()
	return []string{
		stream.readEvent("hello"),
		stream.readEvent("record"),
		f.getBody("/boards/b/game.pgn"),
		f.getBody("/boards/b/diagram.svg"),
		f.getBody("/healthz", proxiedHeader...),
		f.getBody("/healthz?board=b", proxiedHeader...),
	}
}

func getSpectatorPGN(f siteFixture, board string) string {
	synctest.Wait()
	return f.getBody("/boards/" + board + "/game.pgn")
}

// The sites are on loopback, where the spectators' routes must be delayed even for the operator.
func TestDelay_CoversAllSpectatorRoutes(t *testing.T) {
	for name, startDelayedSite := range map[string]func(*testing.T) siteFixture{
		"configured": func(t *testing.T) siteFixture {
			return startLoopbackSite(t, Options{DelaySeconds: int(testDelay.Seconds()), Boards: []string{"b"}})
		},
		"set while running": func(t *testing.T) siteFixture {
			f := startLoopbackSite(t, Options{Boards: []string{"b"}})
			f.SetMinimumDelay(testDelay)
			return f
		},
	} {
		t.Run(name, func(t *testing.T) {
			runWithFakeClock(t, func(t *testing.T) { assertAllRoutesDelayed(t, startDelayedSite(t)) })
		})
	}
}

func assertAllRoutesDelayed(t *testing.T, f siteFixture) {
	before := getSpectatorResponses(f)
	startTime := time.Now()
	spectator := f.openEventStream("/events")
	latency := make(chan time.Duration, 1)
	go func() {
		spectator.readEvent("board")
		latency <- time.Since(startTime)
		_ = spectator.Close()
	}()

	f.publishMove("b", "e4")
	f.publishJSON("b", "status", `{"state":"out_of_sync","problems":[{"code":"out_of_sync","message":"e7 and e4"}]}`)
	assert.Contains(t, f.openEventStream("/operator/events").readEvent("hello"), `"san":"e4"`)
	assert.Contains(t, f.getBody("/operator/boards/b/game.pgn"), "e4")
	assert.Contains(t, f.getBody("/healthz"), "e7 and e4")

	time.Sleep(testDelay - time.Second)
	assert.Equal(t, before, getSpectatorResponses(f))
	assert.Equal(t, testDelay, (<-latency).Truncate(time.Second))
	for i, after := range getSpectatorResponses(f) {
		assert.NotEqual(t, before[i], after)
	}
}

func TestSetMinimumDelay_HidesRecentPositions(t *testing.T) {
	runWithFakeClock(t, func(t *testing.T) {
		f := startSite(t, Options{})
		f.publishMove("idle", "d4")
		time.Sleep(testDelay)
		f.publishJSON("b", "status", healthyStatus)
		f.publishMove("b", "e4")
		stream := f.openEventStream("/events?board=b")
		assert.Contains(t, stream.readEvent("record"), "e4")
		time.Sleep(time.Second)

		f.SetMinimumDelay(testDelay)
		assert.Empty(t, decodeEvent[boardSummary](stream, "board").FEN)
		assert.JSONEq(t, `{"delay_seconds":900}`, stream.readEvent("delay"))
		assert.Empty(t, decodeEvent[gameRecord](stream, "record").Plies)
		assert.NotContains(t, strings.Join(getSpectatorResponses(f)[:3], ""), "e4")
		assert.Equal(t, http.StatusOK, f.get("/healthz?board=b").Code)
		assert.Contains(t, getSpectatorPGN(f, "idle"), "d4")

		f.publishMove("b", "e4", "e5")
		time.Sleep(testDelay - time.Second)
		assert.Contains(t, getSpectatorPGN(f, "b"), "1. e4 *")
		time.Sleep(time.Second)
		assert.Contains(t, getSpectatorPGN(f, "b"), "1. e4 e5 *")
	})
}

func TestSetMinimumDelay_NeverGoesBelowConfiguredDelay(t *testing.T) {
	runWithFakeClock(t, func(t *testing.T) {
		f := startSite(t, Options{DelaySeconds: 60})
		f.SetMinimumDelay(testDelay)
		f.publishMove("b", "e4")
		time.Sleep(time.Minute)
		f.publishMove("b", "e4", "e5")
		f.SetMinimumDelay(0)
		assert.Contains(t, getSpectatorPGN(f, "b"), "1. e4 *")
		assert.Equal(t, 60, decodeEvent[helloEvent](f.openEventStream("/events"), "hello").DelaySeconds)
	})
}

func TestDelayQueue_KeepsFinalStateWhenFull(t *testing.T) {
	runWithFakeClock(t, func(t *testing.T) {
		f := startSite(t, Options{DelaySeconds: 60})
		f.delayQueue.pendingBytes = maxPendingBytes
		f.publishMove("b", "e4")
		time.Sleep(time.Second)
		f.publishMove("b", "e4", "e5")
		f.delayQueue.mutex.Lock()
		assert.Equal(t, 1, f.delayQueue.pending.Len())
		f.delayQueue.mutex.Unlock()
		assert.Contains(t, f.getBody("/operator/boards/b/game.pgn", operatorHeader...), "e5")

		time.Sleep(59 * time.Second)
		assert.NotContains(t, getSpectatorPGN(f, "b"), "e4")
		time.Sleep(time.Second)
		assert.Contains(t, getSpectatorPGN(f, "b"), "1. e4 e5 *")
		f.delayQueue.mutex.Lock()
		defer f.delayQueue.mutex.Unlock()
		assert.Equal(t, maxPendingBytes, f.delayQueue.pendingBytes)
	})
}

func TestDelayQueue_LimitsBoardIDsWhenFull(t *testing.T) {
	f := startSite(t, Options{DelaySeconds: MaxDelaySeconds})
	f.delayQueue.pendingBytes = maxPendingBytes
	for i := range maxPendingBoards + 10 {
		f.Publish(fmt.Sprint(i), message.Online)
		f.Publish(fmt.Sprint(i), message.Availability(""))
	}
	assert.Equal(t, maxPendingBoards, f.delayQueue.pending.Len())
}

// Each published ply number is the index of its publication time, so its age can be checked.
func TestDelayQueue_RandomOperationsNeverReleaseEarlyAndConverge(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			site, err := newSite(Options{Log: discardLog}, true)
			assert.NoError(t, err)
			var publishedAt []time.Time
			drawSeconds := func(label string) time.Duration {
				return time.Duration(rapid.IntRange(0, 20).Draw(t, label)) * time.Second
			}
			t.Repeat(map[string]func(*rapid.T){
				"publish": func(t *rapid.T) {
					board := rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "board")
					site.Publish(board, message.Position{Ply: len(publishedAt), FEN: "8/8/8/8/8/8/8/8"})
					publishedAt = append(publishedAt, time.Now())
				},
				"sleep":    func(*rapid.T) { time.Sleep(drawSeconds("duration")) },
				"setDelay": func(*rapid.T) { site.SetMinimumDelay(drawSeconds("delay")) },
				"": func(t *rapid.T) {
					for _, state := range site.spectatorHub.listBoards() {
						if state.FEN != "" {
							assert.GreaterOrEqual(t, time.Since(publishedAt[state.Ply]), site.delayQueue.getDelay())
						}
					}
				},
			})
			time.Sleep(time.Minute)
			assert.Equal(t, site.operatorHub.listBoards(), site.spectatorHub.listBoards())
			assert.Zero(t, site.delayQueue.pendingBytes)
		})
	})
}
