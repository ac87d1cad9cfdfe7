package mqtt

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	paho "github.com/eclipse/paho.mqtt.golang"

	"boardwatch/mqtt/message"
)

const (
	// maxQueuedCommands is how many commands may wait to be handled. Any more are dropped.
	maxQueuedCommands = 256
	// maxQueuedCommandBytes bounds the memory of a full queue. A command cut to this size is still over
	// message.MaxCommandBytes, so it is still refused.
	maxQueuedCommandBytes = 4 * message.MaxCommandBytes
	// retainedMessageTimeout limits the wait for a retained message that the broker's access rules may hide.
	retainedMessageTimeout = 300 * time.Millisecond
)

// Command is a message on a board's command topic.
type Command struct {
	// Payload may be only the start of a command that is over message.MaxCommandBytes.
	Payload []byte
	// Retained is true if the broker retains the command, so that it would arrive again on each connection.
	Retained bool
}

// commandReceiver receives the commands of one connection.
type commandReceiver struct {
	conn   *connection
	board  string
	log    *slog.Logger
	output chan Command

	received chan Command
	// unforwardedCount is the number of commands that have been received and not yet sent to output.
	unforwardedCount atomic.Int32
	logOverflowOnce  sync.Once

	// retainedPayload is the last command that the broker sent with the retain flag.
	retainedPayload atomic.Pointer[[]byte]
	// hasResubscribed is set after the first fetchRetainedCommand. Later retained commands are results of that.
	hasResubscribed atomic.Bool
	barrier         chan struct{}
	// mustClearRetained is set when the broker retains a command over maxPacketBytes.
	mustClearRetained atomic.Bool
}

// startCommandReceiver subscribes to the commands. A board that may not read them still publishes.
func (p *Publisher) startCommandReceiver(conn *connection) (stop func(), err error) {
	r := &commandReceiver{
		conn:     conn,
		board:    p.board,
		log:      p.log,
		output:   p.commands,
		received: make(chan Command, maxQueuedCommands),
		barrier:  make(chan struct{}, 1),
	}
	err = r.subscribe()
	if errors.Is(err, errRefused) {
		p.log.Warn("cannot receive commands", "topic", r.getTopic(), "subscription", err)
	} else if err != nil {
		return nil, err
	}
	return startWorker(conn.ctx, r.forwardCommands), nil
}

func (r *commandReceiver) getTopic() string {
	return message.FormatTopic(r.board, message.TopicCommand)
}

func (r *commandReceiver) subscribe() error {
	return r.conn.subscribe(r.getTopic(), atLeastOnce, r.handleMessage)
}

func (r *commandReceiver) handleMessage(received paho.Message) {
	payload := received.Payload()
	if received.Retained() {
		r.retainedPayload.Store(new(payload))
		if isTruncated(received) {
			r.mustClearRetained.Store(true)
		}
	}
	// An empty message clears a retained one, and is not a command.
	if len(payload) == 0 || (received.Retained() && r.hasResubscribed.Load()) {
		return
	}
	// An oversized command is kept longer if it is the only one, so that its reply can have an id from near its end.
	isOnlyCommand := r.unforwardedCount.Add(1) == 1 && len(r.output) == 0
	if len(payload) > maxQueuedCommandBytes && !isOnlyCommand {
		payload = bytes.Clone(payload[:maxQueuedCommandBytes])
	}
	select {
	case r.received <- Command{Payload: payload, Retained: received.Retained()}:
	default:
		r.unforwardedCount.Add(-1)
		r.logOverflowOnce.Do(func() { r.log.Warn("commands are coming too fast; some were dropped with no reply") })
	}
}

// forwardCommands sends the received commands to output in batches, each after one check for a retained command.
func (r *commandReceiver) forwardCommands(ctx context.Context) {
	for {
		var batch []Command
		select {
		case <-ctx.Done():
			return
		case first := <-r.received:
			batch = append(batch, first)
		}
		for range len(r.received) {
			batch = append(batch, <-r.received)
		}
		retainedPayload, err := r.fetchRetainedCommand(ctx)
		if err != nil {
			r.conn.cancel(err)
			return
		}
		for _, command := range batch {
			command.Retained = command.Retained || bytes.Equal(command.Payload, retainedPayload)
			select {
			case <-ctx.Done():
				return
			case r.output <- command:
				r.unforwardedCount.Add(-1)
			}
		}
	}
}

// fetchRetainedCommand returns the command that the broker retains, if any. MQTT 3.1.1 delivers a retained message
// without the flag to existing subscribers, but again with the flag for each new SUBSCRIBE. The board's retained
// availability, requested next, is a barrier that shows that nothing more is coming.
func (r *commandReceiver) fetchRetainedCommand(ctx context.Context) ([]byte, error) {
	if err := r.clearOversizedCommand(); err != nil {
		return nil, err
	}
	r.retainedPayload.Store(new([]byte))
	r.hasResubscribed.Store(true)
	for range len(r.barrier) {
		<-r.barrier
	}
	if err := r.subscribe(); err != nil && !errors.Is(err, errRefused) {
		return nil, err
	}
	availabilityTopic := message.FormatTopic(r.board, message.TopicAvailability)
	err := r.conn.subscribe(availabilityTopic, atLeastOnce, func(received paho.Message) {
		if received.Retained() {
			notify(r.barrier)
		}
	})
	if err != nil && !errors.Is(err, errRefused) {
		return nil, err
	}
	select {
	case <-r.barrier:
	case <-ctx.Done():
	case <-time.After(retainedMessageTimeout):
	}
	return *r.retainedPayload.Load(), r.clearOversizedCommand()
}

// clearOversizedCommand deletes a retained command over maxPacketBytes. It can never be carried out, and the broker
// would send it again, ahead of the acknowledgements of moves, after every command and connection.
func (r *commandReceiver) clearOversizedCommand() error {
	if !r.mustClearRetained.Swap(false) {
		return nil
	}
	r.log.Warn("clearing a retained command that is over the size limit", "topic", r.getTopic(), "limit", maxPacketBytes)
	return r.conn.publish(r.getTopic(), nil, true)
}
