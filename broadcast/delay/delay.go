// Package delay runs functions after a fixed delay, in the order in which they were added. It implements the spectator
// delay, which prevents spectators from helping the players.
package delay

import (
	"sync"
	"time"
)

// Queue runs each added function a fixed time later, in order. It is safe for concurrent use.
type Queue struct {
	delay time.Duration

	mutex   sync.Mutex
	tasks   []task
	timer   *time.Timer
	stopped bool
	// runMutex is held while tasks run. It preserves their order, and lets Stop wait for them.
	runMutex sync.Mutex
}

type task struct {
	dueTime time.Time
	run     func()
}

// NewQueue returns an empty queue. If delay is not positive, Add runs each function before it returns.
func NewQueue(delay time.Duration) *Queue { return &Queue{delay: delay} }

// Add schedules run. It does not block for the delay.
func (q *Queue) Add(run func()) {
	if q.delay <= 0 {
		run()
		return
	}
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if q.stopped {
		return
	}
	q.tasks = append(q.tasks, task{dueTime: time.Now().Add(q.delay), run: run})
	if len(q.tasks) == 1 {
		q.timer = time.AfterFunc(q.delay, q.runDueTasks)
	}
}

// Stop discards the scheduled functions. None of them runs after it returns.
func (q *Queue) Stop() {
	q.runMutex.Lock()
	defer q.runMutex.Unlock()
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.tasks = nil
	q.stopped = true
	if q.timer != nil {
		q.timer.Stop()
	}
}

func (q *Queue) runDueTasks() {
	q.runMutex.Lock()
	defer q.runMutex.Unlock()
	for _, due := range q.popDueTasks() {
		due.run()
	}
}

// popDueTasks removes and returns the tasks that are due, and sets the timer for the next one.
func (q *Queue) popDueTasks() []task {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	var dueTasks []task
	for len(q.tasks) > 0 && time.Until(q.tasks[0].dueTime) <= 0 {
		dueTasks = append(dueTasks, q.tasks[0])
		q.tasks[0] = task{} // lets the closure be garbage collected
		q.tasks = q.tasks[1:]
	}
	if len(q.tasks) > 0 {
		q.timer = time.AfterFunc(time.Until(q.tasks[0].dueTime), q.runDueTasks)
	}
	return dueTasks
}
