package mqtt

import (
	"bytes"
	"context"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	paho "github.com/eclipse/paho.mqtt.golang"

	"boardwatch/mqtt/message"
)

const (
	minRetryDelay = 100 * time.Millisecond
	maxRetryDelay = 2 * time.Second
	flushTimeout  = 2 * time.Second
	// resubscribeGracePeriod delays the queue after an outage, because a restarted broker has lost its subscribers.
	resubscribeGracePeriod = 2 * time.Second
)

// Publisher delivers one board's messages at QoS 1 and maintains its availability topic. It sends one message at a
// time, which keeps them in order on any broker. It is safe for concurrent use.
type Publisher struct {
	broker   *endpoint
	board    string
	log      *slog.Logger
	outbox   *outbox
	claimant *claimant
	prober   *capabilityProber
	monitor  *deliveryMonitor
	// connectionProblem is nil while the board is connected.
	connectionProblem atomic.Pointer[message.Problem]
	// auxiliary is nil if the board has no topics outside its prefix.
	auxiliary *AuxiliaryTopics

	commands         chan Command
	volatileMessages chan volatileMessage

	// closing is closed when Close is called, and done when the connection loop has returned.
	closing   chan struct{}
	done      chan struct{}
	cancel    context.CancelFunc
	closeOnce sync.Once
}

// StartPublisher returns at once, and connects and reconnects in the background until Close. It fails only for an
// invalid config or board. For the embedded broker, pass Broker.GetOwnerConfig. backlog holds the messages that an
// earlier run left undelivered.
func StartPublisher(config Config, board string, log *slog.Logger, backlog ...Message) (*Publisher, error) {
	return StartPublisherWithAuxiliary(config, board, nil, log, backlog...)
}

// StartPublisherWithAuxiliary is StartPublisher for a board that also has topics outside its prefix.
// auxiliary may be nil.
func StartPublisherWithAuxiliary(
	config Config, board string, auxiliary *AuxiliaryTopics, log *slog.Logger, backlog ...Message,
) (*Publisher, error) {
	p, err := newPublisher(config, board, auxiliary, log)
	if err != nil {
		return nil, err
	}
	for _, m := range backlog {
		p.Publish(m)
	}
	p.start()
	return p, nil
}

func newPublisher(config Config, board string, auxiliary *AuxiliaryTopics, log *slog.Logger) (*Publisher, error) {
	if err := message.ValidateBoardID(board); err != nil {
		return nil, err
	}
	broker, err := loadEndpoint(config)
	if err != nil {
		return nil, err
	}
	p := &Publisher{
		broker:           broker,
		board:            board,
		log:              log,
		outbox:           newOutbox(),
		claimant:         newClaimant(broker, board, config.InstanceID, defaultClaimTimeouts),
		prober:           &capabilityProber{broker: broker, board: board, auxiliary: auxiliary},
		monitor:          newDeliveryMonitor(broker, board, log),
		auxiliary:        auxiliary,
		commands:         make(chan Command, maxQueuedCommands),
		volatileMessages: make(chan volatileMessage, 1),
		closing:          make(chan struct{}),
		done:             make(chan struct{}),
	}
	p.claimant.reportProblem = p.reportProblem
	p.claimant.closing = p.closing
	p.connectionProblem.Store(broker.newConnectingProblem())
	return p, nil
}

func (p *Publisher) start() {
	var ctx context.Context
	ctx, p.cancel = context.WithCancel(context.Background())
	go p.runConnectionLoop(ctx)
}

// Publish queues a copy of m and never blocks. When the queue is full, superseded retained messages are dropped first,
// then the oldest of the others.
func (p *Publisher) Publish(m Message) {
	// A broker closes the connection on such a topic, which would block the queue permanently.
	if m.Topic == "" || strings.ContainsAny(m.Topic, "+#\x00") {
		p.log.Error("dropped a message with an invalid MQTT topic", "topic", m.Topic)
		return
	}
	m.Payload = bytes.Clone(m.Payload)
	m.LatePayload = bytes.Clone(m.LatePayload)
	if p.outbox.add(m, time.Now()) {
		p.log.Warn("the MQTT queue is full; dropping the oldest messages until the broker is back")
	}
}

// GetProblem returns why the board is not connected or, while it is, why the broker is not delivering some of its
// messages. It returns nil if there is no problem.
func (p *Publisher) GetProblem() *message.Problem {
	if problem := p.connectionProblem.Load(); problem != nil {
		return problem
	}
	return p.monitor.getProblem(time.Now())
}

// IsConnected reports whether the board is connected to the broker.
func (p *Publisher) IsConnected() bool { return p.connectionProblem.Load() == nil }

// Commands returns the channel that delivers the board's commands, in order.
func (p *Publisher) Commands() <-chan Command { return p.commands }

// Close sends as much of the queue as it can within flushTimeout, publishes that the board is offline and disconnects.
func (p *Publisher) Close() {
	p.closeOnce.Do(func() {
		close(p.closing)
		select {
		case <-p.done:
		case <-time.After(flushTimeout):
		}
		p.cancel()
		<-p.done
		if undelivered := p.outbox.len(); undelivered > 0 {
			p.log.Warn("stopped with MQTT messages undelivered", "count", undelivered)
		}
	})
}

func (p *Publisher) runConnectionLoop(ctx context.Context) {
	defer close(p.done)
	retryDelay := minRetryDelay
	for {
		startTime := time.Now()
		problem := p.runSession(ctx)
		if problem == nil || ctx.Err() != nil || p.isClosing() {
			return
		}
		p.outbox.beginOutage()
		p.reportProblem(problem)
		// Short sessions do not reset the backoff.
		if time.Since(startTime) > 2*maxRetryDelay {
			retryDelay = minRetryDelay
		}
		select {
		case <-p.closing:
			return
		case <-time.After(retryDelay):
			retryDelay = min(2*retryDelay, maxRetryDelay)
		}
	}
}

func (p *Publisher) isClosing() bool {
	select {
	case <-p.closing:
		return true
	default:
		return false
	}
}

// reportProblem records a connection problem, and logs it if its code is new.
func (p *Publisher) reportProblem(problem *message.Problem) {
	previous := p.connectionProblem.Swap(problem)
	if previous == nil || previous.Code != problem.Code {
		p.log.Warn(problem.Message, "code", problem.Code)
	}
}

// runSession claims the board id, connects, and delivers messages until something fails. It returns nil after Close.
func (p *Publisher) runSession(ctx context.Context) *message.Problem {
	grant, problem := p.claimant.acquire(ctx)
	if problem != nil {
		return problem
	}
	capabilities, err := p.prober.probe(ctx, grant.topicsAllowed)
	if err != nil {
		return p.broker.newConnectProblem(err)
	}
	willTopic := message.FormatTopic(p.board, message.TopicAvailability)
	conn, err := p.broker.connect(ctx, paho.NewClientOptions().
		SetClientID(getBoardClientID(p.board)).
		SetWill(willTopic, string(message.Offline), atLeastOnce, true))
	if err != nil {
		return p.broker.newConnectProblem(err)
	}
	session := &publisherSession{Publisher: p, conn: conn, grant: grant, capabilities: capabilities}
	if err := session.run(); err != nil {
		conn.abort()
		return p.broker.newLostProblem(err)
	}
	conn.close()
	return nil
}
