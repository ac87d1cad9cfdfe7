package web

import (
	"container/list"
	"slices"
	"sync"
	"time"
)

const (
	// maxPendingBytes limits the memory of the changes that wait for the delay.
	maxPendingBytes = 256 << 20
	// changeOverheadBytes is charged for each change besides its payload, so that tiny messages are limited too.
	changeOverheadBytes = 512
	// maxPendingBoards limits the distinct ids in a full queue. It exceeds maxBoards because removed boards count.
	maxPendingBoards = 2 * maxBoards
)

// delayQueue applies each change to the spectators' hub, in order, once the delay has passed since the change
// happened. It is safe for concurrent use.
type delayQueue struct {
	hub *eventHub

	mutex sync.Mutex
	delay time.Duration
	// pending holds a pendingChange in each element, oldest first.
	pending list.List
	// newestByBoard is each board's last element in pending.
	newestByBoard map[string]*list.Element
	pendingBytes  int
	timer         *time.Timer
	stopped       bool
}

type pendingChange struct {
	boardChange
	byteCount int
}

func newDelayQueue(hub *eventHub) *delayQueue {
	return &delayQueue{hub: hub, newestByBoard: map[string]*list.Element{}}
}

// enqueue adds a change that holds payloadBytes of new data. With no delay it is applied before enqueue returns.
//
// It reports whether the queue was full. The change then replaces the board's newest pending one. Each change holds
// the board's whole state, so spectators skip a step but still get the final position, and never get it early.
func (q *delayQueue) enqueue(change boardChange, payloadBytes int) (overflowed bool) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if q.stopped {
		return false
	}
	byteCount := payloadBytes + changeOverheadBytes
	overflowed = q.pendingBytes+byteCount > maxPendingBytes
	if overflowed {
		if superseded := q.newestByBoard[change.state.ID]; superseded != nil {
			// The new state may share the superseded payload, so that stays charged.
			byteCount = max(byteCount, q.remove(superseded).byteCount)
		} else if len(q.newestByBoard) >= maxPendingBoards {
			return true
		}
	}
	q.newestByBoard[change.state.ID] = q.pending.PushBack(pendingChange{boardChange: change, byteCount: byteCount})
	q.pendingBytes += byteCount
	q.releaseDue()
	return overflowed
}

// setDelay changes the delay, for pending and already released changes too.
func (q *delayQueue) setDelay(delay time.Duration) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if q.stopped || delay == q.delay {
		return
	}
	q.delay = delay
	q.withdrawRecentStates()
	q.releaseDue()
}

// withdrawRecentStates hides the game of each board whose released state is more recent than the delay allows, and
// queues that state again. Released states are older than all pending ones, so they go to the front.
func (q *delayQueue) withdrawRecentStates() {
	states := q.hub.listBoards()
	slices.SortFunc(states, func(a, b boardState) int { return b.updatedAt.Compare(a.updatedAt) })
	for _, state := range states {
		if time.Since(state.updatedAt) >= q.delay {
			return
		}
		element := q.pending.PushFront(pendingChange{boardChange: boardChange{state: state}})
		if q.newestByBoard[state.ID] == nil {
			q.newestByBoard[state.ID] = element
		}
		q.hub.applyChange(boardChange{state: state.withoutGame()})
	}
}

// releaseDue applies the changes whose delay has passed, and sets the timer for the next. The caller holds the mutex.
func (q *delayQueue) releaseDue() {
	for q.pending.Len() > 0 {
		oldest := q.pending.Front()
		remaining := q.delay - time.Since(oldest.Value.(pendingChange).state.updatedAt)
		if remaining > 0 {
			q.setTimer(remaining)
			return
		}
		q.hub.applyChange(q.remove(oldest).boardChange)
	}
}

func (q *delayQueue) setTimer(remaining time.Duration) {
	if q.timer != nil {
		q.timer.Reset(remaining)
		return
	}
	q.timer = time.AfterFunc(remaining, func() {
		q.mutex.Lock()
		defer q.mutex.Unlock()
		q.releaseDue()
	})
}

func (q *delayQueue) remove(element *list.Element) pendingChange {
	change := q.pending.Remove(element).(pendingChange)
	q.pendingBytes -= change.byteCount
	if q.newestByBoard[change.state.ID] == element {
		delete(q.newestByBoard, change.state.ID)
	}
	return change
}

func (q *delayQueue) getDelay() time.Duration {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	return q.delay
}

// stop discards the pending changes. Nothing is released after it returns.
func (q *delayQueue) stop() {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.stopped = true
	q.pending.Init()
	clear(q.newestByBoard)
	if q.timer != nil {
		q.timer.Stop()
	}
}
