package session

import (
	"errors"
	"fmt"
	"time"

	"boardwatch/game"
	"boardwatch/game/clock"
	"boardwatch/game/record"
	"boardwatch/game/tracker"
	"boardwatch/mqtt/message"
)

const (
	maxClockTime      = 24 * time.Hour
	maxPerMoveSeconds = 3600
)

var (
	sidesByName = map[string]game.Side{"white": game.White, "black": game.Black, "none": game.NoSide}
	namesBySide = map[game.Side]string{game.White: "white", game.Black: "black"}
)

// setClock returns the event that sets the clock. The clock changes when the event's message is built.
func (s *Session) setClock(command *message.SetClockCommand, at time.Time) ([]record.Event, error) {
	gameRecord := s.GetRecord()
	switch {
	case gameRecord == nil:
		return nil, tracker.ErrNoGame
	case gameRecord.IsOver():
		return nil, tracker.ErrGameFinished
	case command.Control == nil && gameRecord.Clock == nil:
		return nil, errors.New(`the game has no clock; give control, such as {"initial_seconds":900,"increment_seconds":10}`)
	}
	var updated *clock.Clock
	if control := command.Control; control != nil {
		if err := validateTimeControl(*control); err != nil {
			return nil, err
		}
		initialMS := (time.Duration(control.InitialSeconds) * time.Second).Milliseconds()
		updated = decodeClock(message.Clock{WhiteMS: initialMS, BlackMS: initialMS, Control: *control})
	} else {
		updated = clock.New(gameRecord.Clock.Control, gameRecord.Clock.UsesLever, gameRecord.Clock.Read(toClockTime(at)))
	}
	updated.Time = toClockTime(at)
	for side, milliseconds := range map[game.Side]*int64{game.White: command.WhiteMS, game.Black: command.BlackMS} {
		if milliseconds == nil {
			continue
		}
		if *milliseconds < 0 || *milliseconds > maxClockTime.Milliseconds() {
			return nil, fmt.Errorf("white_ms and black_ms must be from 0 to %d", maxClockTime.Milliseconds())
		}
		updated.Remaining[side] = time.Duration(*milliseconds) * time.Millisecond
	}
	if side, isKnown := sidesByName[command.Running]; isKnown {
		updated.Running = side
	} else if command.Running != "" {
		return nil, errors.New(`running is "white", "black" or "none"`)
	}
	return []record.Event{{
		Type:       record.ClockSet,
		Position:   gameRecord.BoardLine(),
		Record:     gameRecord,
		ByOperator: true,
		Clock:      updated,
	}}, nil
}

func validateTimeControl(control message.TimeControl) error {
	maxInitialSeconds := int(maxClockTime / time.Second)
	perMoveSeconds := max(control.IncrementSeconds, control.DelaySeconds)
	switch {
	case min(control.IncrementSeconds, control.DelaySeconds) < 0 || perMoveSeconds > maxPerMoveSeconds:
		return fmt.Errorf("increment_seconds and delay_seconds must be from 0 to %d", maxPerMoveSeconds)
	case control.InitialSeconds < 0 || control.InitialSeconds > maxInitialSeconds:
		return fmt.Errorf("initial_seconds must be from 0 to %d", maxInitialSeconds)
	case control.InitialSeconds == 0 && perMoveSeconds == 0:
		return errors.New("the time control gives no time; set initial_seconds")
	}
	return nil
}

// toClockTime returns a time as the journal stores it, so that a recovered clock equals the original.
func toClockTime(at time.Time) time.Time { return at.Truncate(time.Millisecond).UTC() }

// applyToClock updates the game's clock with a move or an event, whether new or recovered. It reports whether the
// clock changed.
func (b *gameMessageBuilder) applyToClock(m message.Message) bool {
	gameClock := b.record.Clock
	var before clock.State
	if gameClock != nil {
		before = gameClock.State
	}
	switch m := m.(type) {
	case message.Move:
		if gameClock != nil && !gameClock.UsesLever && !m.Variation {
			gameClock.CompleteTurn(b.getSideToMove(m.Ply).Opponent(), m.Ply, toClockTime(time.Time(m.Time)))
		}
	case message.Event:
		b.applyEventToClock(m)
	}
	return b.record.Clock != nil && b.record.Clock.State != before
}

func (b *gameMessageBuilder) applyEventToClock(event message.Event) {
	gameClock := b.record.Clock
	at := toClockTime(time.Time(event.Time))
	sideToMove := b.getSideToMove(event.Ply)
	previous := b.record.ContinuedFrom
	switch {
	case event.Type == record.ClockSet && event.Clock != nil:
		b.replaceClock(decodeClock(*event.Clock), event.Ply)
	case event.Type == record.GameStarted && previous != nil && previous.Clock != nil:
		b.record.Clock = clock.New(previous.Clock.Control, previous.Clock.UsesLever, previous.Clock.State)
		b.record.Clock.SwitchTo(sideToMove, at)
	case gameClock == nil:
	case event.Type == record.GameOver || event.Type == record.Variation:
		gameClock.SwitchTo(game.NoSide, at)
	case event.Type == record.MoveDone && gameClock.UsesLever:
		pressLever(gameClock, sideToMove, event.Ply, at)
	case len(event.Retracted) > 0 && !gameClock.UsesLever && gameClock.Running != game.NoSide:
		gameClock.SwitchTo(sideToMove, at)
	}
}

// replaceClock keeps the times of earlier plies. If the last mover's clock is stopped, its time becomes that ply's.
func (b *gameMessageBuilder) replaceClock(updated *clock.Clock, ply int) {
	if b.record.Clock == nil {
		b.record.Clock = updated
	}
	gameClock := b.record.Clock
	gameClock.Control = updated.Control
	gameClock.UsesLever = updated.UsesLever
	gameClock.State = updated.State
	if mover := b.getSideToMove(ply).Opponent(); ply > 0 && gameClock.Running != mover {
		gameClock.RecordPly(mover, ply)
	}
}

// pressLever ends the running side's turn, or starts a stopped clock. The game has plyCount plies.
func pressLever(gameClock *clock.Clock, sideToMove game.Side, plyCount int, at time.Time) {
	switch gameClock.Running {
	case game.NoSide:
		gameClock.SwitchTo(sideToMove, at)
	case sideToMove: // the move has not been published yet
		gameClock.CompleteTurn(sideToMove, plyCount+1, at)
	default:
		gameClock.CompleteTurn(gameClock.Running, plyCount, at)
	}
}

// getSideToMove returns the side to move after ply, which the record need not have reached.
func (b *gameMessageBuilder) getSideToMove(ply int) game.Side {
	side := b.record.BoardLine().Root().SideToMove()
	if ply%2 == 1 {
		return side.Opponent()
	}
	return side
}

// encodeClock returns nil for a nil clock.
func encodeClock(gameClock *clock.Clock) *message.Clock {
	if gameClock == nil {
		return nil
	}
	return &message.Clock{
		WhiteMS: gameClock.Remaining[game.White].Milliseconds(),
		BlackMS: gameClock.Remaining[game.Black].Milliseconds(),
		Running: namesBySide[gameClock.Running],
		Time:    message.Timestamp(gameClock.Time),
		Control: message.TimeControl{
			InitialSeconds:   int(gameClock.Control.Initial / time.Second),
			IncrementSeconds: int(gameClock.Control.Increment / time.Second),
			DelaySeconds:     int(gameClock.Control.Delay / time.Second),
			Lever:            gameClock.UsesLever,
		},
	}
}

func decodeClock(encoded message.Clock) *clock.Clock {
	control := clock.Control{
		Initial:   time.Duration(encoded.Control.InitialSeconds) * time.Second,
		Increment: time.Duration(encoded.Control.IncrementSeconds) * time.Second,
		Delay:     time.Duration(encoded.Control.DelaySeconds) * time.Second,
	}
	state := clock.State{Running: sidesByName[encoded.Running], Time: toClockTime(time.Time(encoded.Time))}
	state.Remaining[game.White] = time.Duration(encoded.WhiteMS) * time.Millisecond
	state.Remaining[game.Black] = time.Duration(encoded.BlackMS) * time.Millisecond
	return clock.New(control, encoded.Control.Lever, state)
}
