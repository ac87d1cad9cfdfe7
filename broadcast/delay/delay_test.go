package delay

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestQueue_DelaysEachTaskAndStopDiscardsTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		queue := NewQueue(time.Minute)
		startTime := time.Now()
		var elapsedSeconds []float64
		for _, pause := range []time.Duration{0, time.Second, 2 * time.Minute, 30 * time.Second, 45 * time.Second} {
			queue.Add(func() { elapsedSeconds = append(elapsedSeconds, time.Since(startTime).Seconds()) })
			time.Sleep(pause)
		}
		queue.Stop()
		time.Sleep(time.Hour)
		assert.Equal(t, []float64{60, 60, 61, 181}, elapsedSeconds)
	})
}
