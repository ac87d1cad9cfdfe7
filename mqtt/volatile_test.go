package mqtt

import (
	"testing"
	"time"

	"boardwatch/mqtt/mqtttest"
)

func TestPublishVolatile_DropsExpiredAndOutageMessages(t *testing.T) {
	t.Parallel()
	broker := mqtttest.StartMosquitto(t)
	received := subscribeToBoard(t, Config{Broker: broker.URL})
	proxy := startProxy(t, broker.Port)
	p := startTestPublisher(t, Config{Broker: proxy.address})
	// A move shows that the session has started.
	first := newMove("e2e4")
	acknowledged := make(chan struct{})
	first.OnDelivered = func() { close(acknowledged) }
	p.Publish(first)
	<-acknowledged // otherwise the disconnection would cause a resend
	received.receiveMessages(t, 2)
	p.PublishVolatile("workspace", []byte("expired"), -time.Second)
	p.PublishVolatile("workspace", []byte("fresh"), testTimeout)
	received.requireNext(t, "workspace fresh")

	proxy.blockConnections()
	p.Publish(newMove("e7e5"))
	waitForProblem(t, p)
	p.PublishVolatile("workspace", []byte("old"), time.Hour)
	proxy.restore()
	received.requireNext(t, "availability offline", "availability online", "move e7e5 late")
	p.PublishVolatile("workspace", []byte("new"), testTimeout)
	received.requireNext(t, "workspace new")
}
