// Package clock derives a chess clock from the times of a game's moves. It reads no time itself, and never ends a game.
package clock

import (
	"fmt"
	"maps"
	"time"

	"boardwatch/game"
)

// Control is a time control of one period.
type Control struct {
	Initial time.Duration
	// Increment is added after each move. Delay is the part of each move's time that is not charged.
	Increment time.Duration
	Delay     time.Duration
}

// FormatTag returns the value of the PGN tag TimeControl, which cannot express a delay.
func (c Control) FormatTag() string {
	if c.Increment == 0 {
		return fmt.Sprint(int(c.Initial.Seconds()))
	}
	return fmt.Sprintf("%d+%d", int(c.Initial.Seconds()), int(c.Increment.Seconds()))
}

// State is a reading of both clocks.
type State struct {
	// Remaining is each side's time at Time. It is never negative.
	Remaining [game.SideCount]time.Duration
	// Running is the side whose time has been decreasing since Time, or game.NoSide.
	Running game.Side
	Time    time.Time
}

// Clock is the clock of one game.
type Clock struct {
	Control Control
	// UsesLever means that a turn ends with the lever's press, and not with the move.
	UsesLever bool
	State
	// remainingByPly holds the mover's time after each ply.
	remainingByPly map[int]time.Duration
}

// New returns a clock with the given reading.
func New(control Control, usesLever bool, state State) *Clock {
	return &Clock{Control: control, UsesLever: usesLever, State: state, remainingByPly: map[int]time.Duration{}}
}

// Read returns the state at time at. A time before State.Time, after a jump of the wall clock, charges nothing.
func (c *Clock) Read(at time.Time) State {
	state := c.State
	if state.Running != game.NoSide {
		charged := max(at.Sub(state.Time)-c.Control.Delay, 0)
		state.Remaining[state.Running] = max(state.Remaining[state.Running]-charged, 0)
	}
	state.Time = at
	return state
}

// SwitchTo charges the running side, and starts the clock of side, or with game.NoSide stops both.
func (c *Clock) SwitchTo(side game.Side, at time.Time) {
	if side != c.Running {
		c.State = c.Read(at)
		c.Running = side
	}
}

// CompleteTurn ends the turn in which mover played ply, and starts the opponent's clock. The mover gets the increment
// only if their clock was running.
func (c *Clock) CompleteTurn(mover game.Side, ply int, at time.Time) {
	wasRunning := c.Running == mover
	c.SwitchTo(mover.Opponent(), at)
	if wasRunning {
		c.Remaining[mover] += c.Control.Increment
	}
	c.RecordPly(mover, ply)
}

// RecordPly stores the mover's current time as the time after ply, and discards the times of later plies.
func (c *Clock) RecordPly(mover game.Side, ply int) {
	maps.DeleteFunc(c.remainingByPly, func(storedPly int, _ time.Duration) bool { return storedPly > ply })
	c.remainingByPly[ply] = c.Remaining[mover]
}

// FormatComment returns the PGN %clk command of ply, or "" if c is nil or has no time for that ply.
func (c *Clock) FormatComment(ply int) string {
	if c == nil {
		return ""
	}
	remaining, found := c.remainingByPly[ply]
	if !found {
		return ""
	}
	return fmt.Sprintf("[%%clk %d:%02d:%02d]",
		remaining/time.Hour, remaining%time.Hour/time.Minute, remaining%time.Minute/time.Second)
}
