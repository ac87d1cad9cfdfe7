package lichess

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"
)

const (
	requestInterval = time.Second
	minBackoff      = 2 * time.Second
	maxBackoff      = time.Minute
	// rateLimitPause is the minimum pause that the API requires after status 429.
	rateLimitPause = time.Minute
	// flushTimeout limits how long Close continues to send.
	flushTimeout = 5 * time.Second
)

// Pusher keeps a Lichess round up to date, with one request at a time. It is safe for concurrent use.
type Pusher struct {
	client *client

	mutex   sync.Mutex
	queue   queue
	problem string
	backoff time.Duration

	changed chan struct{}
	closing chan struct{}
	done    chan struct{}
	cancel  context.CancelFunc
}

// Status describes the current failures of a Pusher.
type Status struct {
	// Problem is the cause of a failure that affects every game, with the operator's next step, or "".
	Problem string
	// Rejections maps the Site of each rejected or truncated game to the reason.
	Rejections map[string]string
}

// NewPusher starts a Pusher, which sends nothing until SetGames is called. It fails only if config is invalid.
func NewPusher(config Config) (*Pusher, error) {
	pushClient, err := newClient(config)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	p := &Pusher{
		client:  pushClient,
		changed: make(chan struct{}, 1),
		closing: make(chan struct{}),
		done:    make(chan struct{}),
		cancel:  cancel,
	}
	go p.run(ctx)
	return p, nil
}

// SetGames replaces the set of all games, without blocking. Those that have changed are sent in the background.
func (p *Pusher) SetGames(games []Game) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.queue.setGames(games)
	select {
	case p.changed <- struct{}{}:
	default:
	}
}

// Status returns the current failures.
func (p *Pusher) Status() Status {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	status := Status{Problem: p.problem, Rejections: map[string]string{}}
	for site, queued := range p.queue.gamesBySite {
		if queued.rejection != "" {
			status.Rejections[site] = queued.rejection
		}
	}
	return status
}

// Close sends the remaining changes for up to five seconds, and returns the number of games that are not up to date.
func (p *Pusher) Close() int {
	close(p.closing)
	select {
	case <-p.done:
	case <-time.After(flushTimeout):
	}
	p.cancel()
	<-p.done
	p.client.httpClient.CloseIdleConnections()
	p.mutex.Lock()
	defer p.mutex.Unlock()
	unsentCount := 0
	for _, queued := range p.queue.gamesBySite {
		if _, needsPush := queued.getDueTime(); needsPush {
			unsentCount++
		}
	}
	return unsentCount
}

func (p *Pusher) run(ctx context.Context) {
	defer close(p.done)
	var nextRequestTime time.Time
	isClosing := false
	for {
		batch, untilNextDue := p.selectBatch()
		switch {
		case len(batch) == 0 && isClosing:
			return
		case len(batch) == 0:
			isClosing = p.waitForWork(untilNextDue)
		case time.Now().Before(nextRequestTime):
			select {
			case <-ctx.Done():
				return
			case <-time.After(time.Until(nextRequestTime)):
			}
		default:
			pause := p.recordResult(batch, p.client.pushGames(ctx, batch))
			nextRequestTime = time.Now().Add(pause)
		}
	}
}

func (p *Pusher) selectBatch() ([]Game, time.Duration) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.queue.selectBatch(time.Now())
}

// waitForWork blocks until SetGames or Close is called, or timeout elapses. A timeout of 0 never elapses.
func (p *Pusher) waitForWork(timeout time.Duration) (isClosing bool) {
	var timedOut <-chan time.Time
	if timeout > 0 {
		timedOut = time.After(timeout)
	}
	select {
	case <-p.changed:
	case <-timedOut:
	case <-p.closing:
		return true
	}
	return false
}

// recordResult updates the queue and the status, and returns the pause before the next request.
func (p *Pusher) recordResult(batch []Game, result pushResult) time.Duration {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	switch result.status {
	case http.StatusOK:
		p.queue.recordResponse(batch, result.rejections, time.Now())
		p.clearProblem()
		return requestInterval
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		p.queue.bisectBatch(batch, result.reason, time.Now())
		p.clearProblem()
		return requestInterval
	case http.StatusTooManyRequests:
		p.problem = "Lichess asks for fewer requests, so the games wait a minute. " +
			"If this repeats, stop other programs that use the same account."
		return max(rateLimitPause, result.retryAfter)
	case http.StatusUnauthorized, http.StatusForbidden:
		p.problem = fmt.Sprintf("Lichess refuses the token (%s). It needs the study:write scope, "+
			"and an account that may edit the broadcast; then restart.", result.reason)
	case http.StatusNotFound:
		p.problem = "Lichess has no such round. Open the round, paste its address into --lichess, and restart."
	case http.StatusInternalServerError:
		// A single game can also cause this status.
		p.queue.bisectBatch(batch, result.reason, time.Now())
		fallthrough
	default:
		p.problem = fmt.Sprintf("Cannot push to Lichess (%s). The push will be retried; check the internet connection.",
			result.reason)
	}
	p.backoff = min(max(2*p.backoff, minBackoff), maxBackoff)
	return max(p.backoff, result.retryAfter)
}

func (p *Pusher) clearProblem() {
	p.problem = ""
	p.backoff = 0
}
