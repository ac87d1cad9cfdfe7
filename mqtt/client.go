package mqtt

import (
	"context"
	"errors"
	"fmt"
	"sync"

	paho "github.com/eclipse/paho.mqtt.golang"

	"boardwatch/mqtt/message"
)

// Client subscribes to one board from outside its daemon, and can send it commands. It does not reconnect.
type Client struct {
	conn  *connection
	board string

	handlerMutex sync.Mutex
	// handle is nil after Close.
	handle func(topic string, payload []byte)
}

// Subscribe passes each of a board's messages to handle, one at a time and in order, with the topic as in Message
// ("move"). It skips the claim topics, which concern only daemons, and messages over 4 MiB. It returns once subscribed.
// handle must return promptly.
func Subscribe(config Config, board string, handle func(topic string, payload []byte)) (*Client, error) {
	if err := message.ValidateBoardID(board); err != nil {
		return nil, err
	}
	broker, err := loadEndpoint(config)
	if err != nil {
		return nil, err
	}
	conn, err := broker.connectWithRandomID(context.Background())
	if err != nil {
		return nil, errors.New(broker.newConnectProblem(err).Message)
	}
	client := &Client{conn: conn, board: board, handle: handle}
	filter := message.FormatTopic(board, "#")
	if err := conn.subscribe(filter, atLeastOnce, client.handleMessage); err != nil {
		client.Close()
		return nil, fmt.Errorf("subscribing to %s at %s: %w", filter, broker, err)
	}
	return client, nil
}

func (c *Client) handleMessage(received paho.Message) {
	_, topic, ok := message.ParseTopic(received.Topic())
	if !ok || topic == message.TopicClaim || topic == message.TopicClaimQuery || isTruncated(received) {
		return
	}
	c.handlerMutex.Lock()
	defer c.handlerMutex.Unlock()
	if c.handle != nil {
		c.handle(topic, received.Payload())
	}
}

// SendCommand publishes payload on the board's command topic, and returns once the broker has acknowledged it.
func (c *Client) SendCommand(payload []byte) error {
	return c.conn.publish(message.FormatTopic(c.board, message.TopicCommand), payload, false)
}

// Close disconnects. The handler is not called after it returns.
func (c *Client) Close() {
	c.conn.close()
	c.handlerMutex.Lock()
	defer c.handlerMutex.Unlock()
	c.handle = nil
}
