// Package metrics records each board's counters, timings and liveness, and serves them to Prometheus.
package metrics

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// NewHandler returns the handler of /metrics, which serves the metrics of boards and of the process.
func NewHandler(boards ...*Board) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	for _, b := range boards {
		labelled := prometheus.WrapRegistererWith(prometheus.Labels{"board": b.id}, registry)
		prefixed := prometheus.WrapRegistererWithPrefix("boardwatch_", labelled)
		prefixed.MustRegister(b.frames, b.stageDurations, b.cacheLookups, b.moves, gaugeCollector{board: b})
	}
	// A compressor would retain a megabyte of memory to save a few kilobytes.
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{DisableCompression: true})
}
