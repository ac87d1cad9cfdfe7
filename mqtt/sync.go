package mqtt

import (
	"context"
	"sync"
)

// notify wakes the receiver of channel, which must have a capacity of 1. It never blocks.
func notify(channel chan<- struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}

// waitForNotification blocks until channel is notified or ctx is done, and reports whether it was notified.
func waitForNotification(ctx context.Context, channel <-chan struct{}) bool {
	select {
	case <-channel:
		return true
	case <-ctx.Done():
		return false
	}
}

// startWorker runs work in a goroutine. stop cancels the context of work and waits for it to return.
func startWorker(ctx context.Context, work func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var worker sync.WaitGroup
	worker.Go(func() { work(ctx) })
	return func() {
		cancel()
		worker.Wait()
	}
}
