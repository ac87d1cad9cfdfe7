package robot

import "time"

// maxCameraLag is how long after move_done the frames may still show a gantry at work.
const maxCameraLag = 500 * time.Millisecond

// slideProgress follows a sliding plan that has an open expectation. A gantry works unseen, and its pieces cross other
// squares and rest on them, so the board is neither tracked nor judged until the plan has ended.
type slideProgress struct {
	expectation *expectation
	// movesBlockers means that the board can show the target before the last path, with a blocker still aside.
	movesBlockers bool
}

// newSlideProgress returns nil unless plan, which may be nil, slides the pieces to the target of e.
func newSlideProgress(e *expectation, plan *pendingPlan) *slideProgress {
	if plan == nil || !plan.Slides || plan.Target != e.target {
		return nil
	}
	return &slideProgress{expectation: e, movesBlockers: plan.MovesBlockers}
}

// IsSliding reports whether a gantry is executing a sliding plan for the open expectation.
func (c *Coordinator) IsSliding() bool { return c.slide != nil && c.slide.expectation == c.expectation }

// updateSlideProgress ends the sliding plan after move_done. Without that, it ends when the board rests as expected:
// at once or, if blockers have to return, after inProgressHold.
func (c *Coordinator) updateSlideProgress(input Input) {
	if !c.IsSliding() {
		return
	}
	e := c.expectation
	if e.isArmDone() && input.Perceived.Time.Sub(e.doneAt) >= maxCameraLag {
		c.slide = nil
		return
	}
	mayHaveEnded := e.isArmDone() || !c.slide.movesBlockers || c.monitor.GetStillDuration() >= inProgressHold
	if !mayHaveEnded || !c.scene.IsCurrentFor(input.Perceived.Observation) {
		return
	}
	if differences, _ := e.findDifferences(c.scene.GetBoard(), input.Record); len(differences) == 0 {
		c.slide = nil
	}
}
