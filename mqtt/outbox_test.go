package mqtt

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var baseTime = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func drainOutbox(o *outbox, now time.Time) (payloads []string) {
	for next, ok := o.peek(now); ok; next, ok = o.peek(now) {
		payloads = append(payloads, string(next.Payload))
		o.remove(next.id)
	}
	return payloads
}

func TestOutbox_OldMessageIsLate(t *testing.T) {
	o := newOutbox()
	o.add(newMove("e2e4"), baseTime.Add(-time.Millisecond))
	o.add(newRetained("position", "no late form"), baseTime.Add(-time.Millisecond))
	o.add(newMove("e7e5"), baseTime)

	assert.Equal(t, []string{"e2e4 late", "no late form", "e7e5"}, drainOutbox(o, baseTime.Add(LateAfter)))
}

func TestOutbox_AnyOutageMakesMessagesLate(t *testing.T) {
	o := newOutbox()
	o.add(newMove("before"), baseTime)
	o.beginOutage()
	o.add(newMove("during"), baseTime)
	o.endOutage()
	o.add(newMove("after"), baseTime)

	assert.Equal(t, []string{"before late", "during late", "after"}, drainOutbox(o, baseTime))
}

func TestOutbox_OverflowDropsSupersededRetainedFirst(t *testing.T) {
	o := newOutbox()
	o.add(newMove("e2e4"), baseTime)
	for i := range maxQueuedMessages + 10 {
		require.False(t, o.add(newRetained("status", fmt.Sprint(i)), baseTime))
	}

	sent := drainOutbox(o, baseTime)

	require.Len(t, sent, maxQueuedMessages)
	assert.Equal(t, []string{"e2e4", "11"}, sent[:2])
	assert.Equal(t, fmt.Sprint(maxQueuedMessages+9), sent[maxQueuedMessages-1])
}

func TestOutbox_OverflowKeepsNewestRetainedAndWarnsOnce(t *testing.T) {
	o := newOutbox()
	o.add(newRetained("position", "newest"), baseTime)
	warningCount := 0
	for i := range maxQueuedMessages + 2 {
		if o.add(newMove(fmt.Sprint(i)), baseTime) {
			warningCount++
		}
	}

	assert.Equal(t, 1, warningCount)
	assert.Equal(t, []string{"newest", "3"}, drainOutbox(o, baseTime)[:2])
}

func TestOutbox_EnforcesByteLimit(t *testing.T) {
	o := newOutbox()
	pieces := Message{Topic: "pieces", Payload: make([]byte, maxQueuedBytes/10), Retain: true}
	for i := range 100 {
		require.False(t, o.add(newMove(fmt.Sprint(i)), baseTime) || o.add(pieces, baseTime), "no move is dropped")
	}
	assert.Equal(t, 100+9, o.len())
	for next, ok := o.peek(baseTime); ok; next, ok = o.peek(baseTime) {
		o.remove(next.id)
	}
	assert.Zero(t, o.queuedBytes)
}

func TestOutbox_RemovingDroppedMessageKeepsOthers(t *testing.T) {
	o := newOutbox()
	o.add(newMove("in flight"), baseTime)
	inFlight, _ := o.peek(baseTime)
	for i := range maxQueuedMessages {
		o.add(newMove(fmt.Sprint(i)), baseTime)
	}

	o.remove(inFlight.id)

	assert.Equal(t, maxQueuedMessages, o.len())
}

func TestOutbox_AgeIsMeasuredFromCaptureTime(t *testing.T) {
	o := newOutbox()
	stalled := newMove("e2e4")
	stalled.CaptureTime = baseTime.Add(-LateAfter - time.Millisecond)
	o.add(stalled, baseTime)
	fresh := newMove("e7e5")
	fresh.CaptureTime = baseTime.Add(-LateAfter)
	o.add(fresh, baseTime)

	assert.Equal(t, []string{"e2e4 late", "e7e5"}, drainOutbox(o, baseTime))
}
