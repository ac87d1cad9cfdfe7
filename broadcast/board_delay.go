package broadcast

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"boardwatch/mqtt/message"
)

const (
	// delayRenewalInterval is far shorter than the 12 hours for which a daemon keeps a requested delay.
	delayRenewalInterval = 10 * time.Minute
	// The interval after a failed request doubles from minDelayRetryInterval to maxDelayRetryInterval.
	minDelayRetryInterval = 250 * time.Millisecond
	maxDelayRetryInterval = 10 * time.Second
)

// commandFunc sends a command to a board and returns the reply.
type commandFunc func(ctx context.Context, board string, payload []byte) (reply []byte, err error)

// boardDelays extends the broadcast's delay to the spectator pages of each board's own daemon. It sends the
// delay_spectators command whenever a board comes online, renews it periodically, and reports the boards that have not
// confirmed it. It is safe for concurrent use.
type boardDelays struct {
	seconds     int
	sendCommand commandFunc
	workers     sync.WaitGroup

	mutex sync.Mutex
	// cancelWorker has an entry for each online board. It is nil after close.
	cancelWorker map[string]context.CancelFunc
	problems     map[string]message.Problem
}

// startBoardDelays returns a boardDelays that requests a delay of seconds. With 0 it sends nothing, so that a broadcast
// without a delay cannot cancel the delay of another.
func startBoardDelays(seconds int, sendCommand commandFunc) *boardDelays {
	return &boardDelays{
		seconds:      seconds,
		sendCommand:  sendCommand,
		cancelWorker: map[string]context.CancelFunc{},
		problems:     map[string]message.Problem{},
	}
}

// setOnline records a board's availability message. It does not block. Each "online" repeats the command, because the
// daemon may have been replaced. A board that goes offline keeps its problem, since its page may still be reachable.
func (d *boardDelays) setOnline(board string, isOnline bool) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.seconds == 0 || d.cancelWorker == nil {
		return
	}
	if cancel := d.cancelWorker[board]; cancel != nil {
		cancel()
		delete(d.cancelWorker, board)
	}
	if isOnline && len(d.cancelWorker) < maxBoards {
		ctx, cancel := context.WithCancel(context.Background())
		d.cancelWorker[board] = cancel
		d.workers.Go(func() { d.renewUntilCancelled(ctx, board) })
	}
}

func (d *boardDelays) renewUntilCancelled(ctx context.Context, board string) {
	retryInterval := minDelayRetryInterval
	for {
		err := d.requestDelay(ctx, board)
		// A single failure is not reported: the first request can precede the subscription to the board's replies.
		if err == nil || retryInterval > minDelayRetryInterval {
			d.recordResult(ctx, board, err)
		}
		interval := retryInterval
		retryInterval = min(2*retryInterval, maxDelayRetryInterval)
		if err == nil {
			interval = delayRenewalInterval
			retryInterval = minDelayRetryInterval
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(interval):
		}
	}
}

func (d *boardDelays) requestDelay(ctx context.Context, board string) error {
	command := message.DelaySpectatorsCommand{Type: message.CommandDelaySpectators, Seconds: &d.seconds}
	payload, err := d.sendCommand(ctx, board, message.Encode(command))
	if err != nil {
		return err
	}
	var reply message.Reply
	switch err := json.Unmarshal(payload, &reply); {
	case err != nil:
		return fmt.Errorf("its reply is malformed: %w", err)
	case reply.Error == message.ErrorUnknownType:
		return errors.New("its version of boardwatch is too old; upgrade it")
	case !reply.OK:
		return fmt.Errorf("%.300s", reply.Message)
	}
	return nil
}

// recordResult ignores the result of a cancelled worker, which could overwrite that of its successor.
func (d *boardDelays) recordResult(ctx context.Context, board string, err error) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	switch _, hasProblem := d.problems[board]; {
	case ctx.Err() != nil:
	case err == nil:
		delete(d.problems, board)
	case hasProblem || len(d.problems) < maxBoards:
		d.problems[board] = message.Problem{
			Code: message.ProblemDelayNotApplied,
			Message: fmt.Sprintf("The board's own page may show moves without the delay: %v. Until this clears, keep "+
				"spectators away from that page, or set web.delay_seconds = %d in the board's configuration.", err, d.seconds),
		}
	}
}

// listProblems returns a problem for each board whose last request failed, by board id.
func (d *boardDelays) listProblems() map[string]message.Problem {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return maps.Clone(d.problems)
}

// close stops the renewals. It does not cancel the delay, because the games may still be in progress.
func (d *boardDelays) close() {
	d.mutex.Lock()
	for _, cancel := range d.cancelWorker {
		cancel()
	}
	d.cancelWorker = nil
	d.mutex.Unlock()
	d.workers.Wait()
}
