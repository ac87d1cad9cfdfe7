package daemon

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDaemon_MetricsFollowGameAndHealthReportsBlockedLoop(t *testing.T) {
	t.Parallel()
	f := newDaemonFixture(t, t.TempDir())
	assertMetrics := func(samplePatterns ...string) {
		t.Helper()
		_, text := f.getPage(t, "/metrics")
		lintProblems, err := promlint.New(strings.NewReader(text)).Lint()
		require.NoError(t, err)
		assert.Empty(t, lintProblems)
		for _, pattern := range samplePatterns {
			assert.Regexp(t, `(?m)^(boardwatch_)?`+pattern+`$`, text)
		}
	}
	f.start()
	f.showPositions(0, 1, 2)
	f.waitUntilHealthy(2)
	f.requireCommandOK(`{"type":"force_move","move":"e5"}`)
	assertMetrics(
		`moves_total{board="b",origin="seen"} 2`,
		`moves_total{board="b",origin="operator"} 1`,
		`moves_total{board="b",origin="inferred"} 0`,
		`calibration_cache_total{board="b",result="hit"} 0`,
		`calibration_cache_total{board="b",result="miss"} 1`,
		`frames_total{board="b",result="unchanged"} [1-9]\d*`,
		`frames_total{board="b",result="read"} [1-9]\d*`,
		`stage_seconds_count{board="b",stage="vision"} [1-9]\d*`,
		`provider_info{board="b",provider="cpu"} 1`,
		`broker_connected{board="b"} 1`,
		`process_resident_memory_bytes .+`,
		`go_goroutines \d+`,
	)
	f.stop()

	f.start()
	f.waitUntilHealthy(3)
	assertMetrics(
		`calibration_cache_total{board="b",result="hit"} 1`,
		`calibration_cache_total{board="b",result="miss"} 0`,
		`state{board="b",state="playing"} 1`,
		`state{board="b",state="waiting"} 0`,
		`in_sync{board="b"} 1`,
		`healthy{board="b"} 1`,
	)
	f.feedFrames(loadSmallFrames(t, 40, 68)[0], 3, time.Second)
	assertMetrics(`calibration_cache_total{board="b",result="miss"} 1`)

	release := make(chan struct{})
	f.board.requests <- func() { <-release }
	assert.EventuallyWithT(t, func(c *assert.CollectT) {
		statusCode, body := f.getPage(c, "/healthz")
		assert.Equal(c, http.StatusServiceUnavailable, statusCode)
		assert.Regexp(c, `"loop_age_ms":\d{4,},.*"code":"loop_stuck"`, body)
	}, waitTimeout, 10*pollInterval)
	assertMetrics(`healthy{board="b"} 0`, `problem{board="b",code="loop_stuck"} 1`)
	close(release)
	f.waitUntilHealthy(3)
}
