package mqtt

import (
	"errors"
	"fmt"
	"net"

	"github.com/eclipse/paho.mqtt.golang/packets"
	"github.com/gorilla/websocket"

	"boardwatch/mqtt/message"
)

func (e *endpoint) newConnectingProblem() *message.Problem {
	return &message.Problem{
		Code:    message.ProblemBrokerConnecting,
		Message: fmt.Sprintf("Connecting to the broker at %s. Wait a few seconds.", e),
	}
}

func (e *endpoint) newLostProblem(err error) *message.Problem {
	return e.newProblem(message.ProblemBrokerLost, "Lost the connection to", err,
		"If this repeats, check the network, the broker's log, and that no other device uses this board id")
}

func (e *endpoint) newIDTakenProblem(board string) *message.Problem {
	return e.newProblem(message.ProblemBrokerIDTaken, "Not publishing to",
		fmt.Errorf("another boardwatch holds the board id %s", board),
		"Give one of them another board id. If this device replaces the other, stop that one and restart this one")
}

func (e *endpoint) newOversizedProblem(topic string, limitBytes int) *message.Problem {
	return e.newProblem(message.ProblemBrokerTooLarge, "Not sending "+topic+" to",
		fmt.Errorf("the newest message is over its size limit of about %d bytes", limitBytes),
		"Raise the limit (max_packet_size in Mosquitto) and restart the broker")
}

func (e *endpoint) newDiscardedProblem(board string) *message.Problem {
	return e.newProblem(message.ProblemBrokerTooLarge, "The newest pgn was not delivered by",
		errors.New("it acknowledged the message and discarded it"),
		"Raise its size limit (message_size_limit in Mosquitto), and let this user read and write "+
			message.FormatTopic(board, "#"))
}

func (e *endpoint) newWriteDeniedProblem(board string) *message.Problem {
	return e.newProblem(message.ProblemBrokerRefused, "Messages may be discarded by",
		errors.New("its access rules denied a test message"),
		"Let this user read and write "+message.FormatTopic(board, "#")+", and restart the broker")
}

// newConnectProblem returns the problem for err, the result of a failed attempt to connect.
func (e *endpoint) newConnectProblem(err error) *message.Problem {
	switch {
	case errors.Is(err, packets.ErrorRefusedBadUsernameOrPassword), errors.Is(err, packets.ErrorRefusedNotAuthorised):
		return e.newProblem(message.ProblemBrokerRefused, "Refused by", err,
			"Check the user name and password, and the broker's access rules")
	case errors.Is(err, packets.ErrorRefusedIDRejected), errors.Is(err, packets.ErrorRefusedBadProtocolVersion),
		errors.Is(err, packets.ErrorRefusedServerUnavailable):
		return e.newProblem(message.ProblemBrokerRefused, "Refused by", err,
			"Check that it accepts MQTT 3.1.1 and client ids that start with "+clientIDPrefix)
	case isDialErrorOrTimeout(err):
		return e.newProblem(message.ProblemBrokerUnreachable, "Cannot reach", err,
			"Check that it is running, and mqtt.broker and the network")
	case errors.Is(err, websocket.ErrBadHandshake):
		return e.newProblem(message.ProblemBrokerUnreachable, "No WebSocket at", err,
			"Check the port and the path (often /mqtt) in mqtt.broker")
	case e.tls != nil:
		// Under TLS 1.3, a rejected client certificate may appear only as a closed connection.
		return e.newProblem(message.ProblemBrokerTLS, "TLS failed with", err,
			"Check that the port uses TLS, that mqtt.ca_file signed a certificate for this host name, the clock, "+
				"and mqtt.cert_file if the broker asks for one")
	default:
		return e.newProblem(message.ProblemBrokerUnreachable, "No MQTT answer from", err,
			"Check the port in mqtt.broker, and use mqtts:// if it expects TLS")
	}
}

// newProblem formats the message "<summary> the broker at <address>: <cause>. <nextStep>."
func (e *endpoint) newProblem(code, summary string, cause error, nextStep string) *message.Problem {
	// A socket error includes the local port, which would make the message differ on every retry.
	if socketErr, ok := errors.AsType[*net.OpError](cause); ok {
		cause = socketErr.Err
	}
	return &message.Problem{Code: code, Message: fmt.Sprintf("%s the broker at %s: %v. %s.", summary, e, cause, nextStep)}
}

func isDialErrorOrTimeout(err error) bool {
	if socketErr, ok := errors.AsType[*net.OpError](err); ok && socketErr.Op == "dial" {
		return true
	}
	networkErr, ok := errors.AsType[net.Error](err)
	return ok && networkErr.Timeout()
}
