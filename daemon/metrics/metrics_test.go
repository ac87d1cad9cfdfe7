package metrics

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"boardwatch/mqtt/message"

	"github.com/stretchr/testify/assert"
)

func scrapeMetrics(boards ...*Board) string {
	recorder := httptest.NewRecorder()
	NewHandler(boards...).ServeHTTP(recorder, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return recorder.Body.String()
}

func TestLiveness_ReportsInactivityThatStatusDoesNotExplain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		board := NewBoard("b", 10*time.Second)
		slowBoard := NewBoard("slow", time.Minute)
		getProblemCodeAfter := func(delay time.Duration, isLoopRunning bool) string {
			time.Sleep(delay)
			if isLoopRunning {
				board.RecordLoopIteration(true)
				slowBoard.RecordLoopIteration(false)
			}
			if problem := board.GetLiveness().Problem; problem != nil {
				return problem.Code
			}
			return ""
		}
		playing := message.Status{State: message.StatePlaying}

		assert.Empty(t, getProblemCodeAfter(time.Hour, false), "loading the model has no time limit")
		assert.Empty(t, getProblemCodeAfter(0, true))
		board.RecordMessage(playing)
		slowBoard.RecordMessage(playing)
		assert.Empty(t, getProblemCodeAfter(5*time.Second, true))
		assert.Equal(t, message.ProblemFramesStale, getProblemCodeAfter(time.Second, true))
		exposition := scrapeMetrics(board, slowBoard)
		for _, sample := range []string{
			`healthy{board="b"} 0`,
			`healthy{board="slow"} 1`,
			`problem{board="b",code="frames_stale"} 1`,
			`frame_age_seconds{board="b"} 6`,
			`broker_connected{board="b"} 1`,
			`broker_connected{board="slow"} 0`,
		} {
			assert.Contains(t, exposition, "\nboardwatch_"+sample+"\n")
		}
		assert.Equal(t, message.ProblemLoopStuck, getProblemCodeAfter(6*time.Second, false))

		board.RecordMessage(message.Status{State: message.StateNoCamera})
		assert.Empty(t, getProblemCodeAfter(0, true))
		board.RecordMessage(playing)
		board.RecordSourceEnd()
		assert.Empty(t, getProblemCodeAfter(0, true))
	})
}
