package broadcast

import "time"

// maxPendingBytes is the size of the delay queue above which a game's new revision supersedes its previous one.
const maxPendingBytes = 256 << 20

// revision is an element of the delay queue.
type revision struct {
	// record is nil if the revision has been superseded.
	record *gameContent
}

// enqueueRevision makes updated the latest record of g. The outputs get it after the spectator delay.
func (r *round) enqueueRevision(g *roundGame, updated *gameContent) {
	previous := g.getLatestRecord()
	if updated.equal(previous) {
		return
	}
	r.movetextBytes += updated.countBytes() - previous.countBytes()
	g.Pending = updated
	r.dirty = true
	r.lastUpdateTime = time.Now()
	r.scheduleRelease(g)
}

// scheduleRelease releases g.Pending after the spectator delay.
func (r *round) scheduleRelease(g *roundGame) {
	// With no delay the queue would call releaseRevision synchronously, and deadlock on the mutex.
	if r.config.Web.Delay() == 0 {
		g.Released = g.Pending
		g.Pending = nil
		return
	}
	// Under overload spectators skip a revision, which can only make them see a move later.
	if last := r.lastRevisions[g]; last != nil && r.pendingBytes > maxPendingBytes {
		r.pendingBytes -= last.record.countBytes()
		last.record = nil
	}
	next := &revision{record: g.Pending}
	r.lastRevisions[g] = next
	r.pendingBytes += next.record.countBytes()
	r.delayQueue.Add(func() { r.releaseRevision(g, next) })
}

func (r *round) releaseRevision(g *roundGame, due *revision) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if due.record == nil {
		return
	}
	g.Released = due.record
	r.dirty = true
	r.pendingBytes -= due.record.countBytes()
	if r.lastRevisions[g] == due {
		g.Pending = nil
		delete(r.lastRevisions, g)
	}
}

// stop cancels all scheduled releases, and returns the number of games that have a pending record.
func (r *round) stop() int {
	r.delayQueue.Stop()
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return len(r.lastRevisions)
}
