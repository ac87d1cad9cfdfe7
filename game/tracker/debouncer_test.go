package tracker

import (
	"testing"
	"time"

	"boardwatch/game/record"

	"github.com/stretchr/testify/assert"
)

func TestDebouncer_WaitsForIdentityOnlyWhileItIsUnknown(t *testing.T) {
	const (
		frameInterval = 100 * time.Millisecond
		hold          = 5 * frameInterval
	)
	nearHand := publishDecision{allowed: true, hold: hold}
	checked := publishDecision{allowed: true, hold: hold, hasIdentity: true}
	unchecked := publishDecision{allowed: true, hold: hold, awaitsIdentity: true}
	tests := map[string]struct {
		// first is the decision of each frame during the hold, and unchecked that of each later frame.
		first          publishDecision
		expectedDelay  time.Duration
		expectedReason record.InferenceReason
	}{
		"checked earlier": {first: checked, expectedDelay: hold},
		"never checked":   {first: nearHand, expectedDelay: hold + unclearHold, expectedReason: record.ReasonUnclear},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			var moves debouncer[string]
			for elapsed := time.Duration(0); elapsed < 2*time.Second; elapsed += frameInterval {
				decision := unchecked
				if elapsed < hold {
					decision = test.first
				}
				if isDue, reason := moves.addDecision("e2e4", decision, time.Unix(0, 0).Add(elapsed)); isDue {
					assert.Equal(t, test.expectedDelay, elapsed)
					assert.Equal(t, test.expectedReason, reason)
					return
				}
			}
			t.Error("the move was never due")
		})
	}
}
