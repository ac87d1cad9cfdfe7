package mqtt

import (
	"slices"
	"sync"
	"time"
)

const (
	// maxQueuedMessages is how many messages may wait for the broker.
	maxQueuedMessages = 1 << 16
	// maxQueuedBytes limits the total size of their payloads.
	maxQueuedBytes = 32 << 20
	// LateAfter is the age at the time of sending above which a message counts as late.
	LateAfter = time.Second
)

// Message is one publication under boardwatch/<board>/.
type Message struct {
	// Topic is the last level of the topic name, such as "move".
	Topic   string
	Payload []byte
	Retain  bool
	// LatePayload, unless nil, replaces Payload when the message was queued during an outage,
	// is being resent, or is older than LateAfter at the time of sending.
	LatePayload []byte
	// CaptureTime is the capture time of the frame that caused the message, and should carry a
	// monotonic clock reading. The message's age is measured from it, or from Publish if it is zero.
	CaptureTime time.Time
	// CoalesceKey, unless empty, makes the message replace a queued message that has the same key.
	CoalesceKey string
	// OnDelivered, unless nil, is called once the broker has acknowledged the message.
	OnDelivered func()
}

func (m Message) asLate() Message {
	if m.LatePayload != nil {
		m.Payload = m.LatePayload
	}
	return m
}

func (m Message) countBytes() int { return len(m.Payload) + len(m.LatePayload) }

type outboxEntry struct {
	Message
	id uint64
	// deadline is the time after which the message is late.
	deadline  time.Time
	sawOutage bool
}

// outbox holds the messages that the broker has not acknowledged, and the newest retained message of each topic.
// It is safe for concurrent use.
type outbox struct {
	// added is notified when a message is queued, and emptied when the last one is removed.
	added   chan struct{}
	emptied chan struct{}

	mutex       sync.Mutex
	queue       []outboxEntry
	queuedBytes int
	// retained has the newest retained message of each topic, oldest first.
	retained []outboxEntry
	lastID   uint64
	inOutage bool
	// hasOverflowed is set from the first dropped message until the queue is empty.
	hasOverflowed bool
}

func newOutbox() *outbox {
	return &outbox{added: make(chan struct{}, 1), emptied: make(chan struct{}, 1)}
}

// add queues m, and reports whether that caused the first loss to overflow since the queue was last empty.
func (o *outbox) add(m Message, now time.Time) (beganDropping bool) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	startTime := now
	if !m.CaptureTime.IsZero() && m.CaptureTime.Before(now) {
		startTime = m.CaptureTime
	}
	o.lastID++
	entry := outboxEntry{Message: m, id: o.lastID, deadline: startTime.Add(LateAfter), sawOutage: o.inOutage}
	if m.CoalesceKey != "" {
		o.dropSuperseded(m.CoalesceKey)
	}
	o.queue = append(o.queue, entry)
	o.queuedBytes += m.countBytes()
	if m.Retain {
		o.retained = slices.DeleteFunc(o.retained, func(e outboxEntry) bool { return e.Topic == m.Topic })
		o.retained = append(o.retained, entry)
	}
	notify(o.added)
	hadOverflowed := o.hasOverflowed
	o.enforceLimits()
	return o.hasOverflowed && !hadOverflowed
}

// enforceLimits drops superseded retained messages first, since no state is lost with them, then the oldest unretained.
func (o *outbox) enforceLimits() {
	isSuperseded := func(e outboxEntry) bool { return e.Retain && !containsID(o.retained, e.id) }
	for len(o.queue) > maxQueuedMessages || o.queuedBytes > maxQueuedBytes {
		index := slices.IndexFunc(o.queue, isSuperseded)
		if index < 0 {
			index = max(0, slices.IndexFunc(o.queue, isUnretained))
			o.hasOverflowed = true
		}
		o.deleteAt(index)
	}
}

func (o *outbox) deleteAt(index int) {
	o.queuedBytes -= o.queue[index].countBytes()
	if index > 0 {
		o.queue = slices.Delete(o.queue, index, index+1)
		return
	}
	// Reslicing takes constant time. Zeroing the entry frees its payloads.
	o.queue[0] = outboxEntry{}
	o.queue = o.queue[1:]
}

// dropSuperseded searches from the newest entry, because at most one has coalesceKey and it is usually recent.
func (o *outbox) dropSuperseded(coalesceKey string) {
	for index, entry := range slices.Backward(o.queue) {
		if entry.CoalesceKey == coalesceKey {
			o.deleteAt(index)
			return
		}
	}
}

// peek returns the oldest queued message, with the payload to send at now. It stays queued until remove.
func (o *outbox) peek(now time.Time) (next outboxEntry, ok bool) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if len(o.queue) == 0 {
		return outboxEntry{}, false
	}
	next = o.queue[0]
	if next.sawOutage || now.After(next.deadline) {
		next.Message = next.asLate()
	}
	return next, true
}

// remove deletes the entry that peek returned with id, unless it was dropped while in flight.
func (o *outbox) remove(id uint64) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if len(o.queue) > 0 && o.queue[0].id == id {
		o.deleteAt(0)
	}
	if len(o.queue) == 0 {
		o.hasOverflowed = false
		notify(o.emptied)
	}
}

// beginOutage marks as late every message that is queued, in flight, or added before endOutage.
func (o *outbox) beginOutage() {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.inOutage = true
	for index := range o.queue {
		o.queue[index].sawOutage = true
	}
}

// endOutage returns the retained messages that the broker may have lost and that are not in the queue.
func (o *outbox) endOutage() []Message {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.inOutage = false
	var messages []Message
	for _, entry := range o.retained {
		if !containsID(o.queue, entry.id) {
			messages = append(messages, entry.asLate())
		}
	}
	return messages
}

// hasUnretainedMessages reports whether a message is queued that a disconnected subscriber would miss.
func (o *outbox) hasUnretainedMessages() bool {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return slices.ContainsFunc(o.queue, isUnretained)
}

func (o *outbox) len() int {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return len(o.queue)
}

func isUnretained(entry outboxEntry) bool { return !entry.Retain }

func containsID(entries []outboxEntry, id uint64) bool {
	return slices.ContainsFunc(entries, func(entry outboxEntry) bool { return entry.id == id })
}
