package mqtt

import (
	"context"
	"slices"
	"sync"
)

// AuxiliaryTopics stores the latest value of each topic outside boardwatch/<board>/. Values are published only while
// the outbox is empty, and only after a subscriber is detected, by a PUBACK reason code or on birthTopic.
// discoveryMessages are published on every connection.
type AuxiliaryTopics struct {
	discoveryMessages []Message
	birthTopic        string
	// unacknowledgedMessages were in flight when a connection was lost. Only the Publisher uses them, from one
	// goroutine at a time, as it does loggedTopics.
	unacknowledgedMessages map[string]Message
	// loggedTopics are the denied topics that have been logged.
	loggedTopics map[string]bool
	changed      chan struct{}

	mutex sync.Mutex
	// subscriberDetected is never reset: the will of a subscriber's old connection can follow its new birth message.
	subscriberDetected bool
	// subscriberAssumed is set for a connection whose capability probe got no response.
	subscriberAssumed bool
	// unsentDiscovery is the suffix of discoveryMessages that is still to be sent.
	unsentDiscovery []Message
	values          map[string]AuxiliaryValue
	unsentTopics    []string
}

// AuxiliaryValue is the latest value of one auxiliary topic.
type AuxiliaryValue struct {
	// Topic is a full topic name.
	Topic  string
	Retain bool
	// Render returns the payload, or nil to send nothing. The Publisher calls it just before sending.
	Render func(context.Context) []byte
}

// NewAuxiliaryTopics returns an empty store. discoveryMessages and then all values are sent on each connection, and
// whenever "online" arrives on birthTopic, which may be empty. All topics are full names.
func NewAuxiliaryTopics(birthTopic string, discoveryMessages ...Message) *AuxiliaryTopics {
	return &AuxiliaryTopics{
		discoveryMessages:      discoveryMessages,
		birthTopic:             birthTopic,
		unacknowledgedMessages: map[string]Message{},
		loggedTopics:           map[string]bool{},
		changed:                make(chan struct{}, 1),
		values:                 map[string]AuxiliaryValue{},
	}
}

// Set replaces the value of value.Topic. It never blocks, and is safe for concurrent use.
func (a *AuxiliaryTopics) Set(value AuxiliaryValue) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.values[value.Topic] = value
	a.markUnsent(value.Topic)
	notify(a.changed)
}

// markUnsent queues topic once. The caller must hold mutex.
func (a *AuxiliaryTopics) markUnsent(topic string) {
	if !slices.Contains(a.unsentTopics, topic) {
		a.unsentTopics = append(a.unsentTopics, topic)
	}
}

// markAllUnsent queues every value, after the discovery messages unless discoverySent.
func (a *AuxiliaryTopics) markAllUnsent(discoverySent, hasSubscriber bool) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.subscriberDetected = a.subscriberDetected || hasSubscriber
	a.subscriberAssumed = !discoverySent
	a.unsentDiscovery = a.discoveryMessages
	if discoverySent {
		a.unsentDiscovery = nil
	}
	for topic := range a.values {
		a.markUnsent(topic)
	}
	notify(a.changed)
}

// popUnsent returns the next value to send, and marks it as sent.
func (a *AuxiliaryTopics) popUnsent() (next AuxiliaryValue, ok bool) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	switch {
	case len(a.unsentDiscovery) > 0:
		m := a.unsentDiscovery[0]
		a.unsentDiscovery = a.unsentDiscovery[1:]
		// The copy is never nil, so an empty message is sent too.
		render := func(context.Context) []byte { return append([]byte{}, m.Payload...) }
		return AuxiliaryValue{Topic: m.Topic, Retain: m.Retain, Render: render}, true
	case (a.subscriberDetected || a.subscriberAssumed) && len(a.unsentTopics) > 0:
		next = a.values[a.unsentTopics[0]]
		a.unsentTopics = a.unsentTopics[1:]
		return next, true
	}
	return AuxiliaryValue{}, false
}
