package tracker

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"boardwatch/game"
	"boardwatch/game/gametest"
	"boardwatch/game/observation"
	"boardwatch/game/record"
)

const frameInterval = 50 * time.Millisecond

// fakeBoard feeds observations of a synthetic board to a tracker.
type fakeBoard struct {
	gametest.Board
	t       require.TestingT
	tracker *Tracker
	now     time.Time
	// conditions is the template of each frame's Input.
	conditions Input
	// log describes the events of the last call, and events has all of them.
	log    []string
	events []record.Event
}

// newFakeBoard returns a board with a game from fen, after moves.
func newFakeBoard(t require.TestingT, fen, moves string) *fakeBoard {
	start := gametest.MustParseFEN(t, fen)
	board := &fakeBoard{t: t, tracker: New(start), now: time.Unix(1e9, 0)}
	board.Pieces = start.Placement()
	require.Equal(t, "game_started", board.observeFor(200*time.Millisecond))
	return board.playMoves(moves)
}

// playMoves makes moves, and requires each to be published as seen.
func (board *fakeBoard) playMoves(moves string) *fakeBoard {
	for uci := range strings.FieldsSeq(moves) {
		next, err := board.tracker.Position().PlayMove(uci)
		require.NoError(board.t, err)
		board.Pieces = next.Placement()
		board.observeFor(200 * time.Millisecond)
		require.Contains(board.t, board.log, uci)
	}
	return board
}

// formatMainLine returns the main line in UCI notation.
func (board *fakeBoard) formatMainLine() string {
	return strings.Join(board.tracker.Record().MainLine().Moves(), " ")
}

// describeEdit requires an operator's command to succeed, and describes its events.
func (board *fakeBoard) describeEdit(events []record.Event, err error) string {
	require.NoError(board.t, err)
	board.log = nil
	board.logEvents(events)
	return strings.Join(board.log, " ")
}

// observeFor feeds video frames for duration, and describes the events. An inferred move ends in a question mark.
func (board *fakeBoard) observeFor(duration time.Duration) string {
	return board.feedFrames(board.Observe(), duration)
}

func (board *fakeBoard) newInput(observed *observation.Observation, isStill bool) Input {
	input := board.conditions
	input.Observation = observed
	input.Time = board.now
	input.IsStill = isStill
	return input
}

func (board *fakeBoard) feedFrames(observed *observation.Observation, duration time.Duration) string {
	board.log = nil
	for end := board.now.Add(duration); board.now.Before(end); board.now = board.now.Add(frameInterval) {
		board.logEvents(board.tracker.Observe(board.newInput(observed, false)))
	}
	return strings.Join(board.log, " ")
}

func (board *fakeBoard) observeStill() string {
	board.log = nil
	board.now = board.now.Add(time.Second)
	board.logEvents(board.tracker.Observe(board.newInput(board.Observe(), true)))
	return strings.Join(board.log, " ")
}

func (board *fakeBoard) logEvents(events []record.Event) {
	for _, event := range events {
		text := string(event.Type)
		switch {
		case event.Type == record.Moved && event.InferenceReason != "":
			text = event.Position.UCI() + "?"
		case event.Type == record.Moved:
			text = event.Position.UCI()
		case event.Type == record.GameOver, event.Type == record.DrawClaimable:
			text += fmt.Sprint([]string{strings.TrimSpace(event.Outcome.Result + " " + event.Outcome.Reason)})
		case event.IsContinuation:
			text = "continued"
		case event.Retracted != nil:
			text += fmt.Sprint(event.Retracted)
		case event.Squares != nil:
			text += fmt.Sprint(event.Squares)
		}
		board.log = append(board.log, text)
		board.events = append(board.events, event)
	}
}

func (board *fakeBoard) applyActions(actions string) *fakeBoard {
	board.ApplyActions(actions)
	return board
}

func (board *fakeBoard) occlude(squares ...string) *fakeBoard {
	board.Occlude(squares...)
	return board
}

func newBoardWithoutGame(t *testing.T) *fakeBoard {
	board := &fakeBoard{t: t, tracker: New(nil), now: time.Unix(1e9, 0)}
	board.Pieces = game.StartPosition().Placement()
	return board
}

func (board *fakeBoard) listLastReasons(moves int) (reasons []record.InferenceReason) {
	for _, event := range board.events {
		if event.Type == record.Moved {
			reasons = append(reasons, event.InferenceReason)
		}
	}
	return reasons[len(reasons)-moves:]
}

func TestMain(m *testing.M) {
	// Defaults that the command line can still override.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "40")
	_ = flag.Set("rapid.shrinktime", "1s")
	os.Exit(m.Run())
}
