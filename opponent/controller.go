// Package opponent plays the other side of a board's game, with a UCI engine or through Lichess.
//
// A match holds the authoritative line: the player's moves and the opponent's replies. After every change the
// Controller compares the board's game with that line (reconcile.go). It publishes who must act next, and takes back
// any move on the board that the line does not allow. It changes the game only through the board's ordinary commands.
package opponent

import (
	"context"
	"log/slog"
	"reflect"
	"sync"
	"time"

	"boardwatch/game"
	"boardwatch/game/record"
	"boardwatch/mqtt/message"
	"boardwatch/opponent/lichess"
)

// Board is the board on which the games are played.
type Board interface {
	// GetRecord returns the latest game, or nil before the first.
	GetRecord() *record.Record
	// ExecuteCommand executes command, and passes the messages that it causes to HandleMessage before it returns.
	ExecuteCommand(command message.Command) message.Reply
}

// Controller runs one board's matches. It is not safe for concurrent use, and never waits for an engine or a server:
// its workers deliver their results through Callbacks.
type Controller struct {
	config Config
	board  Board
	log    *slog.Logger
	store  matchStore

	view      boardView
	available []string
	// match is nil while there is no opponent. stopReason then explains an end that no command requested.
	match      *match
	stopReason string
	// lichessClient is created on first use. It outlives a match because it holds the rate limit's deadline.
	lichessClient *lichess.Client

	// needsUpdate means that something has changed since the last Update.
	needsUpdate   bool
	lastPublished message.Opponent
	callbacks     chan func()
	workers       sync.WaitGroup
}

// match is one game against one opponent. Exactly one of engine and online is set.
type match struct {
	matchSettings
	// line is the authoritative line. It is nil until a Lichess game has been received.
	line   *game.Position
	engine *engineState
	online *onlineState
	plan   planState
	// ctx ends when the match stops.
	ctx    context.Context
	cancel context.CancelFunc
}

// matchSettings are the parts of a match that are stored as they are.
type matchSettings struct {
	Opponent   string    `json:"opponent"`
	Name       string    `json:"name"`
	PlayerSide game.Side `json:"player_side"`
	Strength   int       `json:"strength"`
	PlanType   string    `json:"plan,omitempty"`
	// BoardGameID is empty until the board has a game for the match.
	BoardGameID   string `json:"game"`
	LichessGameID string `json:"lichess_game,omitempty"`
}

// NewController returns a Controller that stores its match in the file statePath. Pass it all of the board's messages,
// and call Restore once the board has recovered its game.
func NewController(config Config, board Board, statePath string, log *slog.Logger) *Controller {
	return &Controller{
		config:      config,
		board:       board,
		log:         log,
		store:       matchStore{path: statePath},
		view:        boardView{certainMoves: map[int]string{}},
		available:   config.listOpponents(),
		needsUpdate: true,
		callbacks:   make(chan func()),
	}
}

// Callbacks delivers the workers' results. The owning goroutine must call each function, and then Update.
func (c *Controller) Callbacks() <-chan func() { return c.callbacks }

// HandleMessage records one of the board's messages for the next Update.
func (c *Controller) HandleMessage(m message.Message) {
	if c.view.applyMessage(m) {
		c.needsUpdate = true
	}
}

// Update reconciles the board with the match, and returns the opponent message if that has changed. Call it after each
// frame, command and callback, and several times a second. It is cheap if nothing has changed.
func (c *Controller) Update(now time.Time) []message.Message {
	if !c.needsUpdate && (c.match == nil || !c.match.plan.isRetryDue(now)) {
		return nil
	}
	c.needsUpdate = false
	state := message.Opponent{State: message.OpponentNone}
	if c.match != nil {
		c.followBoardGame()
	}
	if c.match != nil {
		state = c.describeMatch(c.reconcile(), now)
	} else {
		state.Error = c.stopReason
	}
	state.Version = message.Version
	state.Available = c.available
	// The move is stored before it is published, so that a restart cannot replace a move that the player has begun.
	if err := c.store.save(c.match); err != nil {
		state.Error = "cannot save the match, so a restart would end it: " + err.Error()
	}
	if reflect.DeepEqual(state, c.lastPublished) {
		return nil
	}
	if state.Error != "" && state.Error != c.lastPublished.Error {
		c.log.Warn(state.Error, "component", "opponent")
	}
	c.lastPublished = state
	return []message.Message{state}
}

// Close stops the workers and waits for them. The stored match remains.
func (c *Controller) Close() {
	c.stopMatch("")
	c.workers.Wait()
}

// beginMatch replaces the current match.
func (c *Controller) beginMatch(settings matchSettings, line *game.Position) *match {
	c.stopMatch("")
	ctx, cancel := context.WithCancel(context.Background())
	c.match = &match{matchSettings: settings, line: line, ctx: ctx, cancel: cancel}
	return c.match
}

func (c *Controller) stopMatch(reason string) {
	if c.match != nil {
		c.match.cancel()
		if c.match.engine != nil {
			c.releaseEngine()
		}
	}
	c.match = nil
	c.stopReason = reason
	c.needsUpdate = true
}

// postCallback has the owning goroutine call apply, unless ctx ends first. It is for workers.
func (c *Controller) postCallback(ctx context.Context, apply func()) {
	callback := func() {
		if ctx.Err() == nil {
			apply()
			c.needsUpdate = true
		}
	}
	select {
	case c.callbacks <- callback:
	case <-ctx.Done():
	}
}

// executeOnBoard returns the board's refusal of command as a message.CommandError.
func (c *Controller) executeOnBoard(command message.Command) error {
	if reply := c.board.ExecuteCommand(command); !reply.OK {
		return message.CommandError{Code: reply.Error, Message: reply.Message}
	}
	return nil
}

func formatSide(side game.Side) string {
	return map[game.Side]string{game.White: "white", game.Black: "black"}[side]
}
