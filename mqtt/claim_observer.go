package mqtt

import (
	"bytes"
	"context"
	"encoding/json"
	"sync"
	"time"

	paho "github.com/eclipse/paho.mqtt.golang"

	"boardwatch/mqtt/message"
)

// queryEchoTimeout limits the wait for a broker whose access rules hide the claim_query topic.
const queryEchoTimeout = time.Second

// claimState is what a broker retains about the holder of a board id.
type claimState struct {
	// retainedClaim is nil if there is none.
	retainedClaim *message.Claim
	online        bool
	// queryEchoed is true if the broker delivered the observer's own query.
	queryEchoed bool
}

// claimObserver watches one connection for evidence that another daemon holds a board id.
type claimObserver struct {
	conn      *connection
	board     string
	processID string
	query     []byte
	// lastQueryTime is the time just before the last query was sent.
	lastQueryTime time.Time

	// replies receives the claims that other processes publish while the observer is subscribed.
	replies chan message.Claim
	// heartbeats is notified of workspace messages, which reveal a daemon that may not use the claim topics.
	heartbeats chan struct{}
	echoes     chan struct{}

	mutex sync.Mutex
	state claimState
}

func newClaimObserver(conn *connection, board, processID string) *claimObserver {
	return &claimObserver{
		conn:       conn,
		board:      board,
		processID:  processID,
		query:      message.Encode(message.ClaimQuery{Version: message.Version, Process: processID}),
		replies:    make(chan message.Claim, 1),
		heartbeats: make(chan struct{}, 1),
		echoes:     make(chan struct{}, 1),
	}
}

// readState subscribes, sends a query and returns the retained state. The query is also a barrier: the broker
// delivers it after the retained messages, so a claim that has not arrived by then does not exist.
func (o *claimObserver) readState() (claimState, error) {
	topics := []string{message.TopicClaim, message.TopicAvailability, message.TopicWorkspace, message.TopicClaimQuery}
	for _, topic := range topics {
		handle := func(received paho.Message) { o.handleMessage(topic, received) }
		if err := o.conn.subscribeIfAllowed(message.FormatTopic(o.board, topic), handle); err != nil {
			return claimState{}, err
		}
	}
	if err := o.sendQuery(); err != nil {
		return claimState{}, err
	}
	select {
	case <-o.echoes:
	case <-time.After(queryEchoTimeout):
	case <-o.conn.ctx.Done():
		return claimState{}, context.Cause(o.conn.ctx)
	}
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return o.state, nil
}

func (o *claimObserver) sendQuery() error {
	o.lastQueryTime = time.Now()
	return o.conn.publishAtMostOnce(message.FormatTopic(o.board, message.TopicClaimQuery), o.query)
}

func (o *claimObserver) handleMessage(topic string, received paho.Message) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	switch topic {
	case message.TopicAvailability:
		o.state.online = message.Availability(received.Payload()) == message.Online
	case message.TopicWorkspace:
		if !received.Retained() {
			notify(o.heartbeats)
		}
	case message.TopicClaimQuery:
		if bytes.Equal(received.Payload(), o.query) {
			o.state.queryEchoed = true
			notify(o.echoes)
		}
	case message.TopicClaim:
		o.handleClaim(received)
	}
}

// handleClaim ignores an empty or malformed claim. The caller must hold mutex.
func (o *claimObserver) handleClaim(received paho.Message) {
	var decoded message.Claim
	if json.Unmarshal(received.Payload(), &decoded) != nil || decoded.Process == "" {
		return
	}
	o.state.retainedClaim = &decoded
	if received.Retained() || decoded.Process == o.processID {
		return
	}
	select {
	case o.replies <- decoded:
	default:
	}
}
