package opponent

import (
	"context"
	"fmt"
	"time"

	"boardwatch/game"
	"boardwatch/mqtt/message"
	"boardwatch/opponent/uci"
)

// The delay before a failed engine is restarted doubles from minRestartDelay up to maxRestartDelay.
const (
	minRestartDelay = 250 * time.Millisecond
	maxRestartDelay = 30 * time.Second
)

// engineState is the engine's side of a match.
type engineState struct {
	engine *uci.Engine
	// searchedLine is the position being searched, or nil.
	searchedLine *game.Position
	cancelSearch context.CancelFunc
	// mayBeRunning means that the engine has searched since it was last closed.
	mayBeRunning bool
	// failure describes the current search's last error.
	failure string
}

func (e *engineState) stopSearch() {
	if e.searchedLine != nil {
		e.cancelSearch()
	}
	e.searchedLine = nil
	e.failure = ""
}

// releaseEngine ends the engine's process in the background.
func (c *Controller) releaseEngine() {
	state := c.match.engine
	state.stopSearch()
	if state.mayBeRunning {
		state.mayBeRunning = false
		c.workers.Go(state.engine.Close)
	}
}

// reconcileEngineMatch lets the board decide the player's moves and takebacks, and the line decide the engine's moves.
func (c *Controller) reconcileEngineMatch() nextStep {
	m := c.match
	if err := c.acceptPlayerMoves(); err != nil {
		return nextStep{state: message.OpponentPlayerTurn, err: err}
	}
	err := c.rejectDeviations(m.line)
	gameRecord := c.board.GetRecord()
	boardLine := gameRecord.BoardLine()
	if m.engine.searchedLine != nil && !m.engine.searchedLine.IsSameLine(boardLine) {
		m.engine.stopSearch()
	}
	switch {
	case gameRecord.IsOver():
		c.releaseEngine()
		return nextStep{state: message.OpponentFinished, err: err}
	case boardLine.SideToMove() == m.PlayerSide || len(boardLine.LegalMoves()) == 0:
		return nextStep{state: message.OpponentPlayerTurn, err: err}
	case m.line.Ply() > boardLine.Ply():
		return nextStep{state: message.OpponentMovePending, move: m.line.AtPly(boardLine.Ply() + 1), err: err}
	}
	if m.engine.searchedLine == nil {
		c.startSearch(boardLine)
	}
	return nextStep{state: message.OpponentThinking, err: err}
}

// acceptPlayerMoves updates the line with the player's new move, or with an edit of earlier moves.
func (c *Controller) acceptPlayerMoves() error {
	m := c.match
	gameRecord := c.board.GetRecord()
	boardLine := gameRecord.BoardLine()
	if m.line.ForkPly(boardLine) < 0 { // a correction has changed the start position
		m.line = boardLine
	}
	deviation := c.findFirstDeviation(m.line)
	if deviation == nil {
		return nil
	}
	isPlayerMove := deviation.MovedPiece().Side() == m.PlayerSide
	switch {
	case c.view.hasOperatorMove || (isPlayerMove && boardLine.Ply() <= m.line.Ply()):
		m.line = boardLine
	case isPlayerMove:
		m.line = deviation
	default:
		return nil
	}
	// A long takeback starts analysis, in which the game could never end.
	if gameRecord.IsAnalysing() && !gameRecord.IsOver() {
		return c.executeOnBoard(&message.KeepVariationCommand{Type: message.CommandKeepVariation})
	}
	return nil
}

// startSearch asks the engine for its move in position, and restarts it until it gives a legal one.
func (c *Controller) startSearch(position *game.Position) {
	m := c.match
	ctx, cancel := context.WithCancel(m.ctx)
	m.engine.searchedLine = position
	m.engine.cancelSearch = cancel
	m.engine.mayBeRunning = true
	// A Position is not safe for concurrent use, so the worker gets only text.
	search := uci.Search{StartFEN: position.Root().FEN(), Moves: position.Moves()}
	fen := position.FEN()
	c.workers.Go(func() {
		for delay := minRestartDelay; ctx.Err() == nil; delay = min(2*delay, maxRestartDelay) {
			move, err := findLegalMove(ctx, m.engine.engine, search, fen)
			if err == nil {
				c.postCallback(ctx, func() {
					m.line, _ = position.PlayMove(move) // findLegalMove has checked it
					m.engine.stopSearch()
				})
				return
			}
			c.postCallback(ctx, func() { m.engine.failure = fmt.Sprintf("%s: %v; restarting it", m.Opponent, err) })
			select {
			case <-ctx.Done():
			case <-time.After(delay):
			}
		}
	})
}

// findLegalMove closes an engine whose move is not legal in fen, the position at the end of search.
func findLegalMove(ctx context.Context, engine *uci.Engine, search uci.Search, fen string) (string, error) {
	position, err := game.ParseFEN(fen)
	if err != nil {
		return "", err
	}
	move, err := engine.FindMove(ctx, search)
	if err != nil {
		return "", err
	}
	if _, err := position.PlayMove(move); err != nil {
		engine.Close()
		return "", err
	}
	return move, nil
}
