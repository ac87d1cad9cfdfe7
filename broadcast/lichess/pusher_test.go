package lichess

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"boardwatch/broadcast/lichess/lichesstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// fakeServer connects a client to a lichesstest.Round without a socket, so that tests can use synctest's clock.
type fakeServer struct {
	lichesstest.Round
	unreachable atomic.Bool
}

func (s *fakeServer) RoundTrip(request *http.Request) (*http.Response, error) {
	if s.unreachable.Load() {
		return nil, errors.New("no route")
	}
	recorder := httptest.NewRecorder()
	s.ServeHTTP(recorder, request)
	return recorder.Result(), nil
}

func (s *fakeServer) countChaptersWithPlies(plies int) int {
	chapterCount := 0
	for _, chapter := range s.Chapters() {
		if len(chapter.Moves) == plies {
			chapterCount++
		}
	}
	return chapterCount
}

func (s *fakeServer) listBatchSizes() []int {
	var sizes []int
	for _, request := range s.Requests() {
		sizes = append(sizes, request.GameCount)
	}
	return sizes
}

// listRequestIntervals returns the seconds between consecutive requests.
func (s *fakeServer) listRequestIntervals() []float64 {
	var intervals []float64
	requests := s.Requests()
	for index := 1; index < len(requests); index++ {
		intervals = append(intervals, requests[index].Time.Sub(requests[index-1].Time).Seconds())
	}
	return intervals
}

func newTestConfig() Config {
	return Config{Server: "http://127.0.0.1:1", Round: lichesstest.RoundID, Token: lichesstest.Token}
}

func startPusher(t *testing.T, config Config) (*Pusher, *fakeServer) {
	pusher, err := NewPusher(config)
	require.NoError(t, err)
	server := new(fakeServer)
	pusher.client.httpClient.Transport = server
	return pusher, server
}

func runWithPusher(t *testing.T, config Config, test func(*testing.T, *Pusher, *fakeServer)) {
	synctest.Test(t, func(t *testing.T) {
		pusher, server := startPusher(t, config)
		defer pusher.Close()
		test(t, pusher, server)
	})
}

func advanceClock(duration time.Duration) {
	time.Sleep(duration)
	synctest.Wait()
}

// newGame returns the game at index in the round, whose Site is "b" followed by index.
func newGame(index int, movetext string) Game {
	site := fmt.Sprint("b", index)
	return Game{
		Site:   site,
		PGN:    fmt.Sprintf("[Site %q]\n[White \"A\"]\n[Black \"B\"]\n\n%s *\n", site, movetext),
		Plies:  len(strings.Fields(movetext)) - strings.Count(movetext, "."),
		Number: index + 1,
	}
}

func newGames(gameCount int, movetext string) []Game {
	var games []Game
	for index := range gameCount {
		games = append(games, newGame(index, movetext))
	}
	return games
}

func TestPusher_SendsOnlyChangedGamesInBatchesOf100(t *testing.T) {
	runWithPusher(t, newTestConfig(), func(t *testing.T, pusher *Pusher, server *fakeServer) {
		server.Private = true
		games := newGames(250, "1. e4")
		pusher.SetGames(games)
		advanceClock(time.Minute)
		games[7] = newGame(7, "1. d4")
		pusher.SetGames(games)
		advanceClock(time.Hour)
		assert.Equal(t, []int{100, 100, 50, 1}, server.listBatchSizes())
		require.Len(t, server.Chapters(), PrivateRoundCapacity)
		assert.Equal(t, []string{"d4"}, server.Chapters()[7].Moves)
		assert.Equal(t, "b199", server.Chapters()[PrivateRoundCapacity-1].Tags["Site"])
	})
}

func TestPusher_WaitsForSlowResponse(t *testing.T) {
	runWithPusher(t, newTestConfig(), func(t *testing.T, pusher *Pusher, server *fakeServer) {
		server.Intercept = func(http.ResponseWriter, string) bool {
			time.Sleep(10 * time.Second)
			return false
		}
		for _, movetext := range []string{"1. e4", "1. e4 e5", "1. e4 e5 2. Nf3"} {
			pusher.SetGames(newGames(1, movetext))
			advanceClock(2 * time.Second)
		}
		advanceClock(time.Minute)
		assert.Equal(t, []float64{11}, server.listRequestIntervals())
		assert.Equal(t, 1, server.countChaptersWithPlies(3))
	})
}

func TestPusher_ReportsRejectedGameWithoutBlockingOthers(t *testing.T) {
	invalidFEN := newGame(3, "1. e4")
	invalidFEN.PGN = "[FEN \"invalid\"]\n" + invalidFEN.PGN
	for expected, invalid := range map[string]Game{
		"Invalid FEN":      invalidFEN,
		"ply 1 is illegal": newGame(3, "1. e5"),
		"ply 3 is illegal": newGame(3, "1. e4 e5 2. Ke3 Nc6"),
	} {
		runWithPusher(t, newTestConfig(), func(t *testing.T, pusher *Pusher, server *fakeServer) {
			pusher.SetGames(append(newGames(3, "1. e4"), invalid))
			advanceClock(time.Second)
			status := pusher.Status()
			assert.Empty(t, status.Problem)
			require.Len(t, status.Rejections, 1)
			assert.Contains(t, status.Rejections["b3"], expected)
			assert.Equal(t, 3, server.countChaptersWithPlies(1))

			pusher.SetGames(newGames(4, "1. e4"))
			advanceClock(changedRetryDelay)
			assert.Empty(t, pusher.Status().Rejections)
			assert.Equal(t, 4, server.countChaptersWithPlies(1))
		})
	}
}

func TestPusher_IsolatesGameThatFailsWholeRequests(t *testing.T) {
	for _, httpStatus := range []int{http.StatusBadRequest, http.StatusInternalServerError} {
		runWithPusher(t, newTestConfig(), func(t *testing.T, pusher *Pusher, server *fakeServer) {
			server.Intercept = func(writer http.ResponseWriter, body string) bool {
				if !strings.Contains(body, `"b11"`) {
					return false
				}
				lichesstest.WriteError(writer, httpStatus, "cannot parse")
				return true
			}
			pusher.SetGames(newGames(40, "1. e4"))
			advanceClock(45 * time.Second)
			assert.Equal(t, 39, server.countChaptersWithPlies(1))
			assert.Equal(t, map[string]string{"b11": "cannot parse"}, pusher.Status().Rejections)

			requestCount := len(server.Requests())
			pusher.SetGames(newGames(40, "1. e4 e5"))
			advanceClock(4 * time.Second)
			assert.Equal(t, 39, server.countChaptersWithPlies(2))
			assert.ElementsMatch(t, []int{39, 1}, server.listBatchSizes()[requestCount:])
		})
	}
}

func TestPusher_PausesAtLeastOneMinuteAfter429(t *testing.T) {
	for retryAfter, expectedSeconds := range map[string]float64{"": 60, "5": 60, "90": 90} {
		runWithPusher(t, newTestConfig(), func(t *testing.T, pusher *Pusher, server *fakeServer) {
			server.Intercept = func(writer http.ResponseWriter, _ string) bool {
				if len(server.Requests()) > 1 {
					return false
				}
				writer.Header().Set("Retry-After", retryAfter)
				writer.WriteHeader(http.StatusTooManyRequests)
				return true
			}
			pusher.SetGames(newGames(1, "1. e4"))
			advanceClock(time.Second)
			pusher.SetGames(newGames(1, "1. e4 e5"))
			assert.Contains(t, pusher.Status().Problem, "fewer requests")
			advanceClock(time.Hour)
			assert.Equal(t, []float64{expectedSeconds}, server.listRequestIntervals())
			assert.Equal(t, 1, server.countChaptersWithPlies(2))
		})
	}
}

func TestPusher_BacksOffAndRecoversFromOutage(t *testing.T) {
	runWithPusher(t, newTestConfig(), func(t *testing.T, pusher *Pusher, server *fakeServer) {
		server.Intercept = func(writer http.ResponseWriter, _ string) bool {
			if len(server.Requests()) > 7 {
				return false
			}
			_, _ = fmt.Fprint(writer, "<html>Log in to this network</html>")
			return true
		}
		pusher.SetGames(newGames(2, "1. e4"))
		advanceClock(time.Hour)
		assert.Equal(t, []float64{2, 4, 8, 16, 32, 60, 60}, server.listRequestIntervals())

		server.unreachable.Store(true)
		pusher.SetGames(newGames(2, "1. e4 e5"))
		advanceClock(time.Hour)
		assert.Contains(t, pusher.Status().Problem, "(no route)")
		server.unreachable.Store(false)
		advanceClock(time.Minute)
		assert.Empty(t, pusher.Status().Problem)
		assert.Equal(t, 2, server.countChaptersWithPlies(2))
	})
}

func TestPusher_ProblemNeverContainsToken(t *testing.T) {
	wrongToken := newTestConfig()
	wrongToken.Token = "lip_wrong"
	wrongRound := newTestConfig()
	wrongRound.Round = "Zzzz0000"
	for expected, config := range map[string]Config{
		"study:write":   wrongToken,
		"no such round": wrongRound,
		"bad [token]":   newTestConfig(),
	} {
		runWithPusher(t, config, func(t *testing.T, pusher *Pusher, server *fakeServer) {
			server.Intercept = func(writer http.ResponseWriter, _ string) bool {
				lichesstest.WriteError(writer, http.StatusBadGateway, "bad "+config.Token)
				return true
			}
			pusher.SetGames(newGames(1, "1. e4"))
			advanceClock(time.Second)
			assert.Contains(t, pusher.Status().Problem, expected)
			assert.NotContains(t, pusher.Status().Problem, config.Token)
		})
	}
}

func TestPusher_CloseFlushesOrCountsUnsentGames(t *testing.T) {
	for _, unreachable := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			pusher, server := startPusher(t, newTestConfig())
			server.Private = true
			server.unreachable.Store(unreachable)
			pusher.SetGames(newGames(150, "1. e4"))
			assert.Equal(t, 150, pusher.Close()+len(server.Chapters()))
			assert.Equal(t, unreachable, len(server.Chapters()) == 0)
		})
	}
}

func TestConfig_AcceptsRoundIDsAndURLs(t *testing.T) {
	for _, round := range []string{
		" AbCd1234",
		"https://lichess.org/broadcast/club-night/round-1/AbCd1234",
		"lichess.org/broadcast/-/-/AbCd1234/Game5678#boards",
		"https://lichess.org/api/broadcast/round/AbCd1234/push",
		"https://lichess.org/broadcast/round/AbCd1234/edit",
	} {
		config := newTestConfig()
		config.Round = round
		pushURL, err := config.buildPushURL()
		assert.NoError(t, err)
		assert.Equal(t, "http://127.0.0.1:1/api/broadcast/round/AbCd1234/push", pushURL)
	}
}

func TestConfig_RejectsInvalidValues(t *testing.T) {
	for expected, modify := range map[string]func(*Config){
		"not a whole tournament": func(c *Config) { c.Round = "https://lichess.org/broadcast/club-night/Tour1234" },
		"LICHESS_TOKEN":          func(c *Config) { c.Token = "" },
		"copy it again":          func(c *Config) { c.Token = "Bearer lip_x" },
		"https://":               func(c *Config) { c.Server = "http://relay.invalid" },
	} {
		config := newTestConfig()
		modify(&config)
		_, err := config.buildPushURL()
		assert.ErrorContains(t, err, expected)
	}
}
