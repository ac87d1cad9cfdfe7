package benchmark

import (
	"slices"
	"time"
)

// Stage is the distribution of one stage's durations, in milliseconds.
type Stage struct {
	Name     string  `json:"name"`
	Runs     int     `json:"runs"`
	MeanMS   float64 `json:"mean_ms"`
	MedianMS float64 `json:"median_ms"`
	P95MS    float64 `json:"p95_ms"`
}

// summariseStage sorts durations and returns their distribution.
func summariseStage(name string, durations []time.Duration) Stage {
	count := len(durations)
	if count == 0 {
		return Stage{Name: name}
	}
	slices.Sort(durations)
	var sum time.Duration
	for _, duration := range durations {
		sum += duration
	}
	return Stage{
		Name:     name,
		Runs:     count,
		MeanMS:   toMilliseconds(sum / time.Duration(count)),
		MedianMS: toMilliseconds(durations[count/2]),
		P95MS:    toMilliseconds(durations[count*95/100]),
	}
}

func computeMedianMS(durations []time.Duration) float64 {
	return summariseStage("", durations).MedianMS
}

// Percentiles are nearest-rank percentiles of a latency, in milliseconds.
type Percentiles struct {
	MedianMS float64 `json:"median_ms"`
	P99MS    float64 `json:"p99_ms"`
	MaxMS    float64 `json:"worst_ms"`
}

// computePercentiles sorts latencies and returns their percentiles, which are zero if there are none.
func computePercentiles(latencies []time.Duration) Percentiles {
	if len(latencies) == 0 {
		return Percentiles{}
	}
	slices.Sort(latencies)
	getPercentile := func(percent int) float64 {
		rank := (len(latencies)*percent + 99) / 100
		return toMilliseconds(latencies[rank-1])
	}
	return Percentiles{MedianMS: getPercentile(50), P99MS: getPercentile(99), MaxMS: getPercentile(100)}
}

func toMilliseconds(duration time.Duration) float64 {
	return float64(duration.Microseconds()) / 1000
}
