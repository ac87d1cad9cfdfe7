package metrics

import (
	"sync"
	"time"

	"boardwatch/calibrate"
	"boardwatch/internal/pipeline"
	"boardwatch/mqtt/message"

	"github.com/prometheus/client_golang/prometheus"
)

// The values of the label "result".
const (
	frameRead      = "read"
	frameUnchanged = "unchanged"
	frameNoBoard   = "no_board"
	cacheHit       = "hit"
	cacheMiss      = "miss"
)

// maxTrackedShiftSquares is the largest shift of the board that is followed without the cache or a search.
const maxTrackedShiftSquares = 0.5

var stageBucketsSeconds = []float64{.0005, .001, .002, .005, .01, .02, .05, .1, .2, .5, 1}

// Board holds the metrics of one board. It is safe for concurrent use, so it can be read while the board's loop is
// blocked. The Record methods of a nil Board do nothing.
type Board struct {
	id             string
	maxFrameAge    time.Duration
	frames         *prometheus.CounterVec
	cacheLookups   *prometheus.CounterVec
	moves          *prometheus.CounterVec
	stageDurations *prometheus.HistogramVec

	mutex sync.Mutex
	state boardState
}

// boardState is the latest known state of a board.
type boardState struct {
	// lastLoopTime is zero until the loop starts.
	lastLoopTime time.Time
	// lastCaptureTime is the loop's start time until the first frame.
	lastCaptureTime   time.Time
	status            message.Status
	isInSync          bool
	isBrokerConnected bool
	hasSourceEnded    bool
	grid              calibrate.Grid
	gridOrigin        calibrate.GridSource
}

// NewBoard returns the metrics of the board id. stallTimeout is the time without a frame after which its camera is
// reopened.
func NewBoard(id string, stallTimeout time.Duration) *Board {
	return &Board{
		id:          id,
		maxFrameAge: max(stallTimeout/2, maxLoopAge),
		frames: newCounter("frames_total", "Frames processed, by result.",
			"result", frameRead, frameUnchanged, frameNoBoard),
		cacheLookups: newCounter("calibration_cache_total", "Times that the board was located, by cache or by search.",
			"result", cacheHit, cacheMiss),
		moves: newCounter("moves_total", "Moves published.",
			"origin", message.OriginSeen, message.OriginInferred, message.OriginOperator),
		stageDurations: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "stage_seconds",
			Help:    "The duration of each stage, over the frames on which it ran.",
			Buckets: stageBucketsSeconds,
		}, []string{"stage"}),
		state: boardState{status: message.NewStartingStatus()},
	}
}

// newCounter creates a series at zero for each of labelValues, so that Prometheus sees the first increment.
func newCounter(name, help, label string, labelValues ...string) *prometheus.CounterVec {
	counter := prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
	for _, value := range labelValues {
		counter.WithLabelValues(value)
	}
	return counter
}

// updateState calls update with the mutex held, unless b is nil.
func (b *Board) updateState(update func(*boardState)) {
	if b == nil {
		return
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	update(&b.state)
}

func (b *Board) getState() boardState {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.state
}

// RecordLoopIteration notes that the board's loop is running.
func (b *Board) RecordLoopIteration(isBrokerConnected bool) {
	b.updateState(func(state *boardState) {
		state.lastLoopTime = time.Now()
		state.isBrokerConnected = isBrokerConnected
		if state.lastCaptureTime.IsZero() {
			state.lastCaptureTime = state.lastLoopTime
		}
	})
}

// RecordSourceEnd notes that a recording has ended, so that its last frame is not reported as stale.
func (b *Board) RecordSourceEnd() {
	b.updateState(func(state *boardState) { state.hasSourceEnded = true })
}

// RecordFrame counts the frame that p has just processed.
func (b *Board) RecordFrame(p *pipeline.Pipeline, captureTime time.Time) {
	b.updateState(func(state *boardState) {
		state.lastCaptureTime = captureTime
		switch {
		case p.GetObservation() == nil:
			b.frames.WithLabelValues(frameNoBoard).Inc()
		case p.Timing.Vision == 0:
			b.frames.WithLabelValues(frameUnchanged).Inc()
		default:
			b.frames.WithLabelValues(frameRead).Inc()
		}
		b.recordStage("calibrate", p.Timing.Calibrate)
		b.recordStage("vision", p.Timing.Vision)
		b.recordStage("game", p.Timing.Game)
		grid, origin := p.GetGrid()
		b.recordGrid(state, grid, origin)
	})
}

// recordStage ignores a zero duration, which means that the stage did not run.
func (b *Board) recordStage(stage string, duration time.Duration) {
	if duration > 0 {
		b.stageDurations.WithLabelValues(stage).Observe(duration.Seconds())
	}
}

// recordGrid counts a cache hit or miss if the board has been located again since the last frame.
func (b *Board) recordGrid(state *boardState, grid calibrate.Grid, origin calibrate.GridSource) {
	isRelocated := origin != state.gridOrigin ||
		(grid != state.grid && grid.DistanceFrom(state.grid.GetCorners(0)) > maxTrackedShiftSquares)
	state.grid = grid
	state.gridOrigin = origin
	switch {
	case isRelocated && origin == calibrate.SourceCached:
		b.cacheLookups.WithLabelValues(cacheHit).Inc()
	case isRelocated && origin == calibrate.SourceFound:
		b.cacheLookups.WithLabelValues(cacheMiss).Inc()
	}
}

// RecordMessage updates the metrics that follow from a published message.
func (b *Board) RecordMessage(m message.Message) {
	b.updateState(func(state *boardState) {
		switch m := m.(type) {
		case message.Status:
			state.status = m
		case message.Move:
			b.moves.WithLabelValues(m.Origin).Inc()
		case message.Position:
			state.isInSync = m.InSync
		}
	})
}
