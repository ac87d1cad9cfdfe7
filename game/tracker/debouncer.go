package tracker

import (
	"cmp"
	"slices"
	"time"

	"boardwatch/game/record"
)

// maxDebouncerHistory is the number of decisions after which a debouncer restarts.
const maxDebouncerHistory = 1024

// debouncer measures how long one value has been allowed without interruption. The zero value is ready for use.
type debouncer[T comparable] struct {
	value   T
	history []timedDecision
}

type timedDecision struct {
	decision publishDecision
	time     time.Time
}

// addDecision records the decision about value at time now. The value is due when some interval that ends now is as
// long as the longest hold within it, so one outlier frame cannot shorten a long hold. The debouncer then resets, and
// reason is the latest inference reason in that interval. A decision that awaits the piece model delays the value by
// at most unclearHold, after which it is inferred.
func (d *debouncer[T]) addDecision(
	value T, decision publishDecision, now time.Time,
) (isDue bool, reason record.InferenceReason) {
	if !decision.allowed || value != d.value || len(d.history) == maxDebouncerHistory {
		*d = debouncer[T]{value: value}
	}
	if !decision.allowed {
		return false, ""
	}
	d.history = append(d.history, timedDecision{decision: decision, time: now})
	var hold time.Duration
	if decision.awaitsIdentity && !d.wasIdentityAccepted() {
		if now.Sub(d.findIdentityWaitStart()) < unclearHold {
			return false, ""
		}
		reason = cmp.Or(decision.reason, record.ReasonUnclear)
	}
	for _, past := range slices.Backward(d.history) {
		hold = max(hold, past.decision.hold)
		reason = cmp.Or(reason, past.decision.reason)
		if now.Sub(past.time) >= hold {
			*d = debouncer[T]{}
			return true, reason
		}
	}
	return false, ""
}

// wasIdentityAccepted reports whether the latest decision that had the piece model's output found no doubt. A passing
// shadow discards that output, but the piece cannot have changed while the move stayed allowed.
func (d *debouncer[T]) wasIdentityAccepted() bool {
	for _, past := range slices.Backward(d.history) {
		if past.decision.hasIdentity {
			return past.decision.reason == ""
		}
	}
	return false
}

// findIdentityWaitStart returns the time of the first of the latest consecutive decisions that await the piece model.
// A square is checked again whenever its appearance changes, so the wait can begin long after the first decision.
func (d *debouncer[T]) findIdentityWaitStart() time.Time {
	var start time.Time
	for _, past := range slices.Backward(d.history) {
		if !past.decision.awaitsIdentity {
			break
		}
		start = past.time
	}
	return start
}

// updateAndCheck records condition, and reports whether it has been true with the same value for hold. If so, the
// debouncer resets.
func (d *debouncer[T]) updateAndCheck(value T, condition bool, hold time.Duration, now time.Time) bool {
	isDue, _ := d.addDecision(value, publishDecision{allowed: condition, hold: hold}, now)
	return isDue
}

// boolDebouncer is a debouncer for a condition that has no value.
type boolDebouncer struct {
	inner debouncer[struct{}]
}

// updateAndCheck records condition, and reports whether it has been true for hold. If so, the debouncer resets.
func (d *boolDebouncer) updateAndCheck(condition bool, hold time.Duration, now time.Time) bool {
	return d.inner.updateAndCheck(struct{}{}, condition, hold, now)
}
