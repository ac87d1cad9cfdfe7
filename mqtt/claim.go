package mqtt

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	paho "github.com/eclipse/paho.mqtt.golang"

	"boardwatch/mqtt/message"
)

const (
	claimQueryInterval = time.Second
	// minClaimReplyInterval limits the rate of replies, because any client of the embedded broker may send queries.
	minClaimReplyInterval = 100 * time.Millisecond
	// maxClaimSessionFailures is the number of consecutive claim sessions that a broker may close before it is
	// assumed to enforce its access rules that way, and the board connects without a claim.
	maxClaimSessionFailures = 3
)

// claimTimeouts are the periods without a reply from another daemon after which a board id counts as free.
type claimTimeouts struct {
	// reply applies if another daemon may be connected or about to reconnect. It exceeds maxRetryDelay, and the
	// 1.5 s between workspace messages.
	reply time.Duration
	// staleClaim applies if another device's claim is retained, as after its crash or during its network outage.
	// It exceeds connectTimeout plus maxRetryDelay.
	staleClaim time.Duration
	// takeover applies once another daemon has replied. It exceeds the time that a device takes to reboot.
	takeover time.Duration
}

var defaultClaimTimeouts = claimTimeouts{
	reply:      3 * time.Second,
	staleClaim: 10 * time.Second,
	takeover:   2 * time.Minute,
}

// DeriveInstanceID returns a value for Config.InstanceID that identifies this machine and stateDirectory.
// It is a hash, so it reveals neither.
func DeriveInstanceID(stateDirectory string) string {
	const idBytes = 8
	// Each input is optional: a missing one only makes it more likely that two devices share an id, which
	// message.Claim.Process resolves.
	machineID, _ := os.ReadFile("/etc/machine-id")
	hostname, _ := os.Hostname()
	absoluteDirectory, _ := filepath.Abs(stateDirectory)
	hash := sha256.Sum256(fmt.Appendf(nil, "boardwatch instance %q %q %q", machineID, hostname, absoluteDirectory))
	return hex.EncodeToString(hash[:idBytes])
}

// claimant ensures that at most one daemon publishes under a board id. A broker gives a client id to the newest
// connection, so without it two daemons would evict each other, and a robot would get the moves of both boards.
//
// The holder retains a claim and replies to queries. Before each connection, a separate session reads the claim and
// waits while another daemon replies. If both have held the id, as after a broker restart or a network partition, it
// goes to the one that has held it longer. Only the Publisher's goroutine uses a claimant.
type claimant struct {
	broker     *endpoint
	board      string
	instanceID string
	processID  string
	timeouts   claimTimeouts
	// reportProblem is called while acquire waits for another daemon.
	reportProblem func(*message.Problem)
	closing       <-chan struct{}

	// heldSince is zero unless this process holds the id. An outage does not reset it.
	heldSince time.Time
	// sawOtherHolder is set from another daemon's reply until this process acquires the id.
	sawOtherHolder bool
	// outageTimeout is 0 until the broker has been unreachable. The broker may then have lost the claim of another
	// daemon, which needs up to this long to reconnect.
	outageTimeout time.Duration
	failureCount  int
	// evictionDelay is the last pause after a session was closed while another daemon had the claim.
	evictionDelay time.Duration
}

// claimGrant is permission to connect with the board's client id.
type claimGrant struct {
	// topicsAllowed is false if the broker closes a connection that uses the claim topics.
	topicsAllowed bool
	// topicsReadable is true if the broker delivered this process's own query.
	topicsReadable bool
	// reachedTime is when the broker accepted the claim session.
	reachedTime time.Time
}

func newClaimant(broker *endpoint, board, instanceID string, timeouts claimTimeouts) *claimant {
	processID := rand.Text()[:randomIDLength]
	return &claimant{
		broker:     broker,
		board:      board,
		instanceID: cmp.Or(instanceID, processID),
		processID:  processID,
		timeouts:   timeouts,
	}
}

// acquire blocks until this process may publish as the board. A problem means that the caller must retry.
func (c *claimant) acquire(ctx context.Context) (claimGrant, *message.Problem) {
	conn, usesBoardClientID, err := c.openSession(ctx)
	if err != nil {
		problem := c.broker.newConnectProblem(err)
		if problem.Code != message.ProblemBrokerRefused {
			c.recordOutage(err)
		}
		return claimGrant{}, problem
	}
	defer conn.close()
	grant := claimGrant{topicsAllowed: true, reachedTime: time.Now()}

	observer := newClaimObserver(conn, c.board, c.processID)
	state, err := observer.readState()
	if err != nil {
		return c.handleSessionFailure(grant, err)
	}
	grant.topicsReadable = state.queryEchoed
	if err := c.waitUntilFree(observer, c.getSilenceTimeout(state)); err != nil {
		return claimGrant{}, c.backOff(err, usesBoardClientID)
	}
	// The claim is published before the board connects, so a holder that this evicts does not find its own claim.
	if err := c.publishClaim(conn); err != nil {
		return c.handleSessionFailure(grant, err)
	}
	c.failureCount = 0
	return grant, nil
}

// recordOutage sets outageTimeout after an attempt to connect has failed with err. If the broker's host did not
// respond, another daemon's attempt may take connectTimeout to fail before it retries.
func (c *claimant) recordOutage(err error) {
	c.outageTimeout = max(c.outageTimeout, c.timeouts.reply)
	if isDialErrorOrTimeout(err) && !errors.Is(err, syscall.ECONNREFUSED) {
		c.outageTimeout = max(c.outageTimeout, c.timeouts.staleClaim)
	}
}

// openSession connects with a random client id or, if the broker allows only the board's, with that.
func (c *claimant) openSession(ctx context.Context) (conn *connection, usesBoardClientID bool, err error) {
	conn, err = c.broker.connectWithRandomID(ctx)
	if err == nil || isDialErrorOrTimeout(err) {
		return conn, false, err
	}
	conn, err = c.broker.connect(ctx, paho.NewClientOptions().SetClientID(getBoardClientID(c.board)))
	return conn, true, err
}

// handleSessionFailure returns a problem, or grant without the claim topics after maxClaimSessionFailures.
func (c *claimant) handleSessionFailure(grant claimGrant, err error) (claimGrant, *message.Problem) {
	c.failureCount++
	if c.failureCount < maxClaimSessionFailures || c.sawOtherHolder {
		return claimGrant{}, c.broker.newLostProblem(err)
	}
	return claimGrant{reachedTime: grant.reachedTime}, nil
}

// getSilenceTimeout returns how long no other daemon must reply before the id counts as free.
func (c *claimant) getSilenceTimeout(state claimState) time.Duration {
	switch retained := state.retainedClaim; {
	case c.sawOtherHolder:
		return c.timeouts.takeover
	case retained == nil:
		if !c.heldSince.IsZero() {
			return 0
		}
		if state.online {
			return max(c.timeouts.reply, c.outageTimeout)
		}
		return c.outageTimeout
	case retained.Process == c.processID:
		return 0
	case retained.Instance != c.instanceID:
		return c.timeouts.staleClaim
	case state.online:
		// Either the will of this device's previous run is still pending, or a clone of this device is connected.
		return c.timeouts.reply
	default:
		return 0
	}
}

// waitUntilFree returns nil after timeout without a reply, or on a reply from a daemon that has held the id for less
// time than this one. Any other reply restarts the wait with the takeover timeout.
func (c *claimant) waitUntilFree(observer *claimObserver, timeout time.Duration) error {
	if timeout == 0 {
		return nil
	}
	silence := time.NewTimer(timeout)
	defer silence.Stop()
	queries := time.NewTicker(claimQueryInterval)
	defer queries.Stop()
	yield := func() {
		c.heldSince = time.Time{}
		c.sawOtherHolder = true
		c.reportProblem(c.broker.newIDTakenProblem(c.board))
		silence.Reset(c.timeouts.takeover)
	}
	for {
		select {
		case reply := <-observer.replies:
			// Measuring at the time of the query favours the other daemon, so two cannot both win.
			if !c.heldSince.IsZero() && observer.lastQueryTime.Sub(c.heldSince).Milliseconds() > reply.HeldMS {
				return nil
			}
			yield()
		case <-observer.heartbeats:
			if c.heldSince.IsZero() {
				yield()
			}
		case <-queries.C:
			if err := observer.sendQuery(); err != nil {
				return err
			}
		case <-silence.C:
			return nil
		case <-observer.conn.ctx.Done():
			return context.Cause(observer.conn.ctx)
		case <-c.closing:
			return context.Canceled
		}
	}
}

// backOff returns the problem for a session that was closed during waitUntilFree, and pauses first unless this process
// holds the id. If the broker gives every session of a user the same client id, each claim session evicts the holder,
// so the pause doubles each time.
func (c *claimant) backOff(err error, usesBoardClientID bool) *message.Problem {
	problem := c.broker.newLostProblem(err)
	if errors.Is(err, context.Canceled) || !c.heldSince.IsZero() {
		return problem
	}
	if usesBoardClientID || c.sawOtherHolder {
		problem = c.broker.newIDTakenProblem(c.board)
	}
	c.reportProblem(problem)
	c.evictionDelay = min(max(2*c.evictionDelay, c.timeouts.reply), c.timeouts.takeover)
	select {
	case <-time.After(c.evictionDelay):
	case <-c.closing:
	}
	return problem
}

// markHeld records that this process holds the id.
func (c *claimant) markHeld() {
	if c.heldSince.IsZero() {
		c.heldSince = time.Now()
	}
	c.sawOtherHolder = false
	c.evictionDelay = 0
}

func (c *claimant) publishClaim(conn *connection) error {
	payload := c.encodeClaim(cmp.Or(c.heldSince, time.Now()))
	if err := conn.publish(message.FormatTopic(c.board, message.TopicClaim), payload, true); err != nil {
		return err
	}
	c.markHeld()
	return nil
}

// encodeClaim reads only immutable fields, so it is safe for concurrent use.
func (c *claimant) encodeClaim(heldSince time.Time) []byte {
	return message.Encode(message.Claim{
		Version:  message.Version,
		Instance: c.instanceID,
		Process:  c.processID,
		HeldMS:   time.Since(heldSince).Milliseconds(),
	})
}

// startReplying retains the claim and replies to queries on conn, the board's own connection, until stop is called.
func (c *claimant) startReplying(conn *connection) (stop func(), err error) {
	queried := make(chan struct{}, 1)
	queryTopic := message.FormatTopic(c.board, message.TopicClaimQuery)
	if err := conn.subscribeIfAllowed(queryTopic, func(paho.Message) { notify(queried) }); err != nil {
		return nil, err
	}
	if err := c.publishClaim(conn); err != nil {
		return nil, err
	}
	heldSince := c.heldSince
	return startWorker(conn.ctx, func(ctx context.Context) {
		for waitForNotification(ctx, queried) {
			// The other daemon repeats its query, and the delivery loop detects a broken connection.
			_ = conn.publishAtMostOnce(message.FormatTopic(c.board, message.TopicClaim), c.encodeClaim(heldSince))
			time.Sleep(minClaimReplyInterval)
		}
	}), nil
}

// release clears the retained claim, so that a replacement device can connect without waiting.
func (c *claimant) release(conn *connection) error {
	return conn.publish(message.FormatTopic(c.board, message.TopicClaim), nil, true)
}
