package metrics

import (
	"boardwatch/mqtt/message"

	"github.com/prometheus/client_golang/prometheus"
)

var (
	healthyGauge  = describeGauge("healthy", "1 while /healthz answers 200 for the board.")
	frameAgeGauge = describeGauge("frame_age_seconds",
		"Time since the newest frame was captured, or since the start if there is none.")
	loopAgeGauge   = describeGauge("loop_age_seconds", "Time since the last iteration of the board's loop.")
	inSyncGauge    = describeGauge("in_sync", "1 while the board is seen to agree with the game.")
	connectedGauge = describeGauge("broker_connected", "1 while the broker is connected.")
	stateGauge     = describeGauge("state", "1 for the board's state, and 0 for the others.", "state")
	problemGauge   = describeGauge("problem", "1 for each problem that the board has.", "code")
	providerGauge  = describeGauge("provider_info", "1 for the provider that runs the live model.", "provider")

	allGauges = []*prometheus.Desc{
		healthyGauge, frameAgeGauge, loopAgeGauge, inSyncGauge, connectedGauge, stateGauge, problemGauge, providerGauge,
	}
	allStates = []message.State{
		message.StateStarting, message.StateNoCamera, message.StateNoBoard, message.StateWaiting,
		message.StatePlaying, message.StateOutOfSync, message.StatePaused, message.StateFinished,
	}
)

func describeGauge(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, labels, nil)
}

// gaugeCollector computes a board's gauges at each scrape, so that the ages keep rising while its loop is blocked.
type gaugeCollector struct{ board *Board }

// Describe implements prometheus.Collector.
func (gaugeCollector) Describe(descriptions chan<- *prometheus.Desc) {
	for _, gauge := range allGauges {
		descriptions <- gauge
	}
}

// Collect implements prometheus.Collector.
func (c gaugeCollector) Collect(samples chan<- prometheus.Metric) {
	state := c.board.getState()
	liveness := state.computeLiveness(c.board.maxFrameAge)
	sendSample := func(gauge *prometheus.Desc, value float64, labelValues ...string) {
		samples <- prometheus.MustNewConstMetric(gauge, prometheus.GaugeValue, value, labelValues...)
	}

	problemCodes := map[string]bool{}
	for _, problem := range state.status.Problems {
		problemCodes[problem.Code] = true
	}
	if liveness.Problem != nil {
		problemCodes[liveness.Problem.Code] = true
	}
	for code := range problemCodes {
		sendSample(problemGauge, 1, code)
	}
	sendSample(healthyGauge, boolToFloat(len(problemCodes) == 0 && state.status.State != message.StateStarting))
	sendSample(frameAgeGauge, liveness.FrameAge.Seconds())
	sendSample(loopAgeGauge, liveness.LoopAge.Seconds())
	sendSample(inSyncGauge, boolToFloat(state.isInSync))
	sendSample(connectedGauge, boolToFloat(state.isBrokerConnected))
	for _, candidate := range allStates {
		sendSample(stateGauge, boolToFloat(candidate == state.status.State), string(candidate))
	}
	if state.status.Provider != "" {
		sendSample(providerGauge, 1, state.status.Provider)
	}
}

func boolToFloat(value bool) float64 {
	if value {
		return 1
	}
	return 0
}
