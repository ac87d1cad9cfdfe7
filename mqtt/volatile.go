package mqtt

import (
	"context"
	"time"

	"boardwatch/mqtt/message"
)

// volatileMessage is a message that must not be sent after its deadline.
type volatileMessage struct {
	topic    string
	payload  []byte
	deadline time.Time
}

// PublishVolatile sends a message at QoS 0, ahead of the queue. The message is dropped if there is no connection, if
// it cannot be sent within ttl, or if a later one supersedes it first. Only one goroutine at a time may call it.
func (p *Publisher) PublishVolatile(topic string, payload []byte, ttl time.Duration) {
	p.popVolatileMessage()
	p.volatileMessages <- volatileMessage{topic: topic, payload: payload, deadline: time.Now().Add(ttl)}
}

func (p *Publisher) popVolatileMessage() (m volatileMessage, ok bool) {
	select {
	case m = <-p.volatileMessages:
		return m, true
	default:
		return volatileMessage{}, false
	}
}

// startVolatilePublisher sends volatile messages on conn until stop is called, and then the last pending one.
// It first drops any message from before the connection.
func (p *Publisher) startVolatilePublisher(conn *connection) (stop func()) {
	p.popVolatileMessage()
	return startWorker(conn.ctx, func(ctx context.Context) {
		for {
			select {
			case m := <-p.volatileMessages:
				p.sendVolatileMessage(conn, m)
			case <-ctx.Done():
				if m, ok := p.popVolatileMessage(); ok {
					p.sendVolatileMessage(conn, m)
				}
				return
			}
		}
	})
}

func (p *Publisher) sendVolatileMessage(conn *connection, m volatileMessage) {
	err := conn.waitForEmptySendBuffer()
	if err == nil && time.Now().Before(m.deadline) {
		err = conn.publishAtMostOnce(message.FormatTopic(p.board, m.topic), m.payload)
	}
	if err != nil {
		conn.cancel(err)
	}
}
