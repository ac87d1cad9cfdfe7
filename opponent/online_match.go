package opponent

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"boardwatch/game"
	"boardwatch/game/pgn"
	"boardwatch/mqtt/message"
	"boardwatch/opponent/lichess"
)

// The time control of a Lichess game for which the command gives none.
const (
	defaultMinutes          = 15
	defaultIncrementSeconds = 10
)

var lichessActions = map[string]lichess.Action{
	message.OpponentActionResign:          lichess.Resign,
	message.OpponentActionDraw:            lichess.Draw,
	message.OpponentActionDeclineDraw:     lichess.DeclineDraw,
	message.OpponentActionTakeback:        lichess.Takeback,
	message.OpponentActionDeclineTakeback: lichess.DeclineTakeback,
	message.OpponentActionClaimVictory:    lichess.ClaimVictory,
}

// onlineState is Lichess's side of a match.
type onlineState struct {
	// session is nil until a game has been found, and snapshot is zero until the server has sent it.
	session  *lichess.Session
	snapshot lichess.Snapshot
	// submitted is the player's move from its submission until the server includes or rejects it.
	submitted *game.Position
	// takebackLine is the shortest line that the server has returned to since the last reconciliation, or nil.
	takebackLine *game.Position
	// isFinalised means that the board's game has the moves and the result of the finished game.
	isFinalised bool
	// clockCopiedAt identifies the snapshot whose clock the board's game has, by its time of receipt.
	clockCopiedAt time.Time
	failure       string
}

func (o *onlineState) describeGame() *message.OnlineGame {
	snapshot := o.snapshot
	if snapshot.Status == "" {
		return nil
	}
	description := &message.OnlineGame{
		ID:              snapshot.GameID,
		Status:          snapshot.Status,
		DrawOffered:     snapshot.DrawOffered,
		TakebackOffered: snapshot.TakebackOffered,
		OpponentGone:    snapshot.OpponentGone,
	}
	if snapshot.HasClock {
		description.Clock = &message.Clock{
			WhiteMS: snapshot.WhiteMS,
			BlackMS: snapshot.BlackMS,
			Running: formatSide(snapshot.GetRunningSide()),
			Time:    message.Timestamp(snapshot.ReceivedAt),
		}
	}
	return description
}

func (c *Controller) getLichessClient() (client *lichess.Client, err error) {
	if c.lichessClient == nil {
		c.lichessClient, err = c.config.newLichessClient()
	}
	return c.lichessClient, err
}

func (c *Controller) startOnlineMatch(command message.StartOpponentCommand) error {
	if command.FromBoard {
		return errors.New("from_board applies only to an engine")
	}
	request := lichess.Request{
		Mode:             cmp.Or(command.Mode, lichess.ModeAI),
		User:             command.User,
		Colour:           cmp.Or(command.Colour, "random"),
		Level:            command.Strength,
		Minutes:          command.Minutes,
		IncrementSeconds: command.IncrementSeconds,
		Rated:            command.Rated,
	}
	if request.Minutes == 0 && request.IncrementSeconds == 0 {
		request.Minutes = defaultMinutes
		request.IncrementSeconds = defaultIncrementSeconds
	}
	client, err := c.getLichessClient()
	if err := cmp.Or(err, request.Validate()); err != nil {
		return err
	}
	m := c.beginMatch(matchSettings{Opponent: lichessName, Name: "Lichess", PlanType: command.Plan}, nil)
	m.online = new(onlineState)
	c.workers.Go(func() {
		found, err := client.FindGame(m.ctx, request)
		c.postCallback(m.ctx, func() {
			if err != nil {
				c.stopMatch("no Lichess game was started: " + err.Error())
				return
			}
			m.LichessGameID = found.ID
			m.PlayerSide = found.PlayerSide
			c.startSession(client)
		})
	})
	return nil
}

func (c *Controller) restoreOnlineMatch(settings matchSettings, line *game.Position) error {
	client, err := c.getLichessClient()
	if err != nil {
		return err
	}
	c.beginMatch(settings, line).online = new(onlineState)
	c.startSession(client)
	return nil
}

// startSession follows the match's game on the server until it ends.
func (c *Controller) startSession(client *lichess.Client) {
	m := c.match
	session := client.NewSession(lichess.Game{ID: m.LichessGameID, PlayerSide: m.PlayerSide})
	m.online.session = session
	c.workers.Go(func() {
		err := session.Run(m.ctx, func(update lichess.Update) {
			c.postCallback(m.ctx, func() { c.applyOnlineUpdate(update) })
		})
		if err != nil {
			c.postCallback(m.ctx, func() { c.stopMatch("cannot follow the Lichess game: " + err.Error()) })
		}
	})
}

func (c *Controller) applyOnlineUpdate(update lichess.Update) {
	m := c.match
	online := m.online
	online.failure = ""
	if update.Err != nil {
		online.failure = "Lichess: " + update.Err.Error()
	}
	if update.MoveRejected && online.submitted != nil {
		// Only the player's confirmation sends it again.
		delete(c.view.certainMoves, online.submitted.Ply())
		online.submitted = nil
	}
	if update.Snapshot == nil {
		return
	}
	line, err := update.Snapshot.BuildLine(m.line)
	if err != nil {
		c.stopMatch("cannot follow the Lichess game: " + err.Error())
		return
	}
	if m.line != nil && !line.HasPrefix(m.line) {
		online.takebackLine = line.AtPly(max(line.ForkPly(m.line), 0))
	}
	if online.submitted != nil && !line.IsSameLine(online.submitted.Parent()) {
		online.submitted = nil
	}
	m.line = line
	m.Name = pgn.SanitizeTagValue(update.Snapshot.OpponentName)
	online.snapshot = *update.Snapshot
}

// reconcileOnlineMatch lets the server decide every move. The player's next move is only a request to it.
func (c *Controller) reconcileOnlineMatch() nextStep {
	m := c.match
	online := m.online
	if online.snapshot.Status == "" {
		return nextStep{state: message.OpponentConnecting}
	}
	if online.isFinalised {
		return nextStep{state: message.OpponentFinished}
	}
	if err := c.alignBoardGame(); err != nil {
		return nextStep{state: message.OpponentConnecting, err: err}
	}
	if move := c.findUnsentMove(); move != nil {
		if !c.view.isCertain(move) {
			return nextStep{state: message.OpponentConfirmMove, move: move}
		}
		online.submitted = move
		online.session.SubmitMove(move.Ply(), lichess.FormatMove(move))
	}
	line := cmp.Or(online.submitted, m.line)
	step := nextStep{state: message.OpponentThinking, err: c.rejectDeviations(line)}
	gameRecord := c.board.GetRecord()
	boardPly := gameRecord.BoardLine().Ply()
	isLastMovePending := boardPly < line.Ply() && line.Outcome() != (game.Outcome{})
	if boardPly == m.line.Ply() && !gameRecord.IsOver() {
		step.err = cmp.Or(step.err, c.copyServerClock())
	}
	switch {
	case online.snapshot.IsOver() && !isLastMovePending:
		return nextStep{state: message.OpponentFinished, err: c.finaliseBoardGame()}
	case gameRecord.IsOver() && line.Outcome() == (game.Outcome{}):
		step.err = errors.New(`the board's game has a result, but the Lichess game continues; ` +
			`resign, or reopen it with set_result "*"`)
	case boardPly < line.Ply():
		step.state = message.OpponentMovePending
		step.move = line.AtPly(boardPly + 1)
	case line.SideToMove() == m.PlayerSide:
		step.state = message.OpponentPlayerTurn
	}
	return step
}

// copyServerClock sets the board's clock to the server's, once for each snapshot.
func (c *Controller) copyServerClock() error {
	online := c.match.online
	snapshot := online.snapshot
	if !snapshot.HasClock || snapshot.ReceivedAt.Equal(online.clockCopiedAt) {
		return nil
	}
	online.clockCopiedAt = snapshot.ReceivedAt
	remainingMS := map[game.Side]int64{game.White: snapshot.WhiteMS, game.Black: snapshot.BlackMS}
	remainingMS[snapshot.GetRunningSide()] -= time.Since(snapshot.ReceivedAt).Milliseconds()
	return c.executeOnBoard(&message.SetClockCommand{
		Type:    message.CommandSetClock,
		Control: &message.TimeControl{InitialSeconds: snapshot.InitialSeconds, IncrementSeconds: snapshot.IncrementSeconds},
		WhiteMS: new(max(remainingMS[game.White], 0)),
		BlackMS: new(max(remainingMS[game.Black], 0)),
		Running: formatSide(snapshot.GetRunningSide()),
	})
}

// alignBoardGame gives the board a game for the match if it has none, and applies the server's takebacks to it.
func (c *Controller) alignBoardGame() error {
	m := c.match
	if m.BoardGameID != "" && m.line.ForkPly(c.board.GetRecord().BoardLine()) >= 0 {
		takebackLine := m.online.takebackLine
		m.online.takebackLine = nil
		if takebackLine == nil {
			return nil
		}
		return c.rejectDeviations(takebackLine)
	}
	m.online.takebackLine = nil
	if err := c.prepareBoardGame(m.line.Root()); err != nil {
		return err
	}
	m.BoardGameID = c.view.gameID
	// In a resumed game, only the opponent's last move is left to be copied.
	entered := m.line
	if entered.Ply() > 0 && entered.SideToMove() == m.PlayerSide {
		entered = entered.Parent()
	}
	return cmp.Or(c.setOpponentName(), c.enterMoves(entered))
}

// enterMoves appends the rest of line to the board's game, which must be a prefix of it.
func (c *Controller) enterMoves(line *game.Position) error {
	for _, move := range line.Moves()[c.board.GetRecord().BoardLine().Ply():] {
		if err := c.executeOnBoard(&message.ForceMoveCommand{Type: message.CommandForceMove, Move: move}); err != nil {
			return err
		}
	}
	return nil
}

// findUnsentMove returns the player's move on the board that directly follows the server's line, or nil.
func (c *Controller) findUnsentMove() *game.Position {
	m := c.match
	if m.BoardGameID == "" || m.online.snapshot.Status == "" || m.online.snapshot.IsOver() || m.online.submitted != nil {
		return nil
	}
	boardLine := c.board.GetRecord().BoardLine()
	if m.line.SideToMove() != m.PlayerSide || boardLine.Ply() <= m.line.Ply() || !boardLine.HasPrefix(m.line) {
		return nil
	}
	return boardLine.AtPly(m.line.Ply() + 1)
}

// finaliseBoardGame gives the board's game the moves and the result of the finished game.
func (c *Controller) finaliseBoardGame() error {
	m := c.match
	m.online.isFinalised = true
	m.online.submitted = nil
	if err := c.rejectDeviations(m.line); err != nil {
		return err
	}
	if !c.board.GetRecord().IsOver() {
		if err := c.enterMoves(m.line); err != nil {
			return err
		}
	}
	if result := m.online.snapshot.GetResult(); result != "" && result != c.board.GetRecord().Outcome.Result {
		return c.setResult(result)
	}
	return nil
}

func (c *Controller) performOnlineAction(command *message.OpponentActionCommand) error {
	online := c.match.online
	action, isKnown := lichessActions[command.Action]
	switch {
	case command.Action == message.OpponentActionConfirmMove:
		move := c.findUnsentMove()
		if move == nil || !strings.EqualFold(move.UCI(), command.Move) {
			return message.CommandError{Code: message.ErrorStale, Message: "move is not the move that awaits confirmation"}
		}
		c.view.certainMoves[move.Ply()] = move.FEN()
		return nil
	case !isKnown:
		return fmt.Errorf("the action %.40q is none of resign, confirm_move, draw, decline_draw, takeback, "+
			"decline_takeback and claim_victory", command.Action)
	case online.session == nil:
		return message.CommandError{Code: message.ErrorNoGame, Message: "no Lichess game has been found yet"}
	case online.snapshot.IsOver():
		return message.CommandError{Code: message.ErrorFinished, Message: "the game is over"}
	}
	return online.session.RequestAction(action)
}
