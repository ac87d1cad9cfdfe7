package mqtt

import (
	"context"
	"time"

	"boardwatch/mqtt/message"
)

// publisherSession delivers a Publisher's messages over one connection.
type publisherSession struct {
	*Publisher
	conn         *connection
	grant        claimGrant
	capabilities brokerCapabilities
	// maxAcknowledgedBytes is the size of the largest packet that the broker has acknowledged on conn.
	maxAcknowledgedBytes int
}

// run returns the error that ended the connection, or nil after a clean shutdown.
func (s *publisherSession) run() error {
	if s.grant.topicsAllowed {
		stopReplying, err := s.claimant.startReplying(s.conn)
		if err != nil {
			return err
		}
		defer stopReplying()
	}
	s.claimant.markHeld()
	if err := s.monitor.beginSession(s.conn, s.grant, s.capabilities); err != nil {
		return err
	}
	// The subscription precedes "online", because a client may send a command as soon as it receives that.
	stopReceiving, err := s.startCommandReceiver(s.conn)
	if err != nil {
		return err
	}
	defer stopReceiving()

	isFirstAttempt := s.connectionProblem.Load().Code == message.ProblemBrokerConnecting
	needsGracePeriod := !isFirstAttempt || s.outbox.hasUnretainedMessages()
	if err := s.restoreRetainedState(); err != nil {
		return err
	}
	s.connectionProblem.Store(nil)
	s.log.Info("connected to the MQTT broker", "broker", s.broker.String(), "topics", message.FormatTopic(s.board, "#"))

	stopVolatile := s.startVolatilePublisher(s.conn)
	defer stopVolatile()
	stopAuxiliary := s.startAuxiliaryPublisher()
	defer stopAuxiliary()
	if needsGracePeriod {
		select {
		case <-time.After(time.Until(s.grant.reachedTime.Add(resubscribeGracePeriod))):
		case <-s.conn.ctx.Done():
		case <-s.closing:
		}
	}
	return s.deliverUntilClosed()
}

// restoreRetainedState publishes "online" and the retained messages, which a restarted broker has lost.
func (s *publisherSession) restoreRetainedState() error {
	if err := s.publishAvailability(message.Online); err != nil {
		return err
	}
	for _, retained := range s.outbox.endOutage() {
		if _, err := s.send(retained); err != nil {
			return err
		}
	}
	return nil
}

func (s *publisherSession) deliverUntilClosed() error {
	for {
		if err := s.flush(); err != nil {
			return err
		}
		select {
		case <-s.outbox.added:
		case <-s.conn.ctx.Done():
			return context.Cause(s.conn.ctx)
		case <-s.closing:
			return s.shutDown()
		}
	}
}

func (s *publisherSession) shutDown() error {
	if err := s.flush(); err != nil {
		return err
	}
	if err := s.publishAvailability(message.Offline); err != nil {
		return err
	}
	if !s.grant.topicsAllowed {
		return nil
	}
	return s.claimant.release(s.conn)
}

// flush sends messages until the outbox is empty.
func (s *publisherSession) flush() error {
	for s.outbox.len() > 0 {
		// peek chooses between Payload and LatePayload, so nothing may delay the message after it.
		if err := s.conn.waitForEmptySendBuffer(); err != nil {
			return err
		}
		next, ok := s.outbox.peek(time.Now())
		if !ok {
			break
		}
		delivered, err := s.send(next.Message)
		if err != nil {
			return err
		}
		s.outbox.remove(next.id)
		if delivered && next.OnDelivered != nil {
			next.OnDelivered()
		}
	}
	return nil
}

// send publishes m, unless it is over the broker's size limit. It is then skipped, so that it cannot block the queue.
func (s *publisherSession) send(m Message) (delivered bool, err error) {
	topic := message.FormatTopic(s.board, m.Topic)
	size := getPacketSize(topic, m.Payload)
	if s.capabilities.isOversized(size) {
		s.monitor.recordOversized(m.Topic, s.capabilities.maxPacketBytes)
		return false, nil
	}
	s.monitor.recordSending(m)
	if err := s.conn.publish(topic, m.Payload, m.Retain); err != nil {
		if size > s.maxAcknowledgedBytes {
			s.prober.addSuspectedSize(size)
		}
		return false, err
	}
	s.maxAcknowledgedBytes = max(s.maxAcknowledgedBytes, size)
	s.monitor.recordAcknowledged(m.Topic, time.Now())
	return true, nil
}

func (s *publisherSession) publishAvailability(availability message.Availability) error {
	return s.conn.publish(message.FormatTopic(s.board, message.TopicAvailability), []byte(availability), true)
}
