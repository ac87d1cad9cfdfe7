package opponent

import (
	"cmp"
	"time"

	"boardwatch/mqtt/message"
)

const planRetryInterval = 200 * time.Millisecond

// planState caches the robot's plan for the pending move.
type planState struct {
	plan *message.OpponentPlan
	// move and placementCount identify the move and the pieces' coordinates for which plan was made.
	move           message.OpponentMove
	placementCount int
	// retryAt is zero unless the last request failed.
	retryAt time.Time
}

func (p *planState) isRetryDue(now time.Time) bool {
	return !p.retryAt.IsZero() && !now.Before(p.retryAt)
}

// attachPlan adds the plan of a pending move to state, if the match publishes plans and the board is in sync. The plan
// is made again whenever the pieces have been measured again.
func (c *Controller) attachPlan(state *message.Opponent, now time.Time) {
	m := c.match
	if m.PlanType == "" || state.State != message.OpponentMovePending || !c.view.inSync {
		m.plan = planState{}
		return
	}
	if m.plan.plan != nil && m.plan.move == *state.Move && m.plan.placementCount == c.view.placementCount {
		state.Plan = m.plan.plan
		return
	}
	reply := c.board.ExecuteCommand(&message.PlanCommand{
		Type:  message.CommandPlan,
		Move:  state.Move.UCI,
		Slide: m.PlanType == message.PlanPaths,
	})
	if !reply.OK {
		m.plan = planState{retryAt: now.Add(planRetryInterval)}
		// These two are normal while a hand or the arm is at work.
		if reply.Error != message.ErrorNotClear && reply.Error != message.ErrorOutOfSync {
			state.Error = cmp.Or(state.Error, "cannot plan the move: "+reply.Message)
		}
		return
	}
	state.Plan = &message.OpponentPlan{Plan: reply.Plan, SlidePlan: reply.SlidePlan}
	m.plan = planState{plan: state.Plan, move: *state.Move, placementCount: c.view.placementCount}
}

// WithdrawPlan returns the opponent message without its plan, if it has one. Publish it at shutdown, because the pieces
// can then move unobserved.
func (c *Controller) WithdrawPlan() []message.Message {
	if c.lastPublished.Plan == nil {
		return nil
	}
	c.lastPublished.Plan = nil
	return []message.Message{c.lastPublished}
}
