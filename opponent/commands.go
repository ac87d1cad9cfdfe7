package opponent

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"boardwatch/game"
	"boardwatch/mqtt/message"
	"boardwatch/opponent/uci"
)

const (
	defaultStrength = 3
	// maxClockValue limits the minutes and the increment of a game against an engine.
	maxClockValue    = 180
	secondsPerMinute = 60
)

var errNoMatch = message.CommandError{Code: message.ErrorNoGame, Message: "there is no opponent; send start_opponent"}

// IsOpponentCommand reports whether payload has a type that ExecuteCommand executes.
func IsOpponentCommand(payload []byte) bool {
	envelope, err := message.ParseEnvelope(payload)
	types := []string{message.CommandStartOpponent, message.CommandStopOpponent, message.CommandOpponentAction}
	return err == nil && slices.Contains(types, envelope.Type)
}

// ExecuteCommand executes start_opponent, stop_opponent or opponent_action. Follow it with Update.
func (c *Controller) ExecuteCommand(command message.Command) error {
	c.needsUpdate = true
	switch command := command.(type) {
	case *message.StartOpponentCommand:
		return c.startMatch(*command)
	case *message.StopOpponentCommand:
		c.stopMatch("")
		return nil
	case *message.OpponentActionCommand:
		return c.performAction(command)
	}
	return fmt.Errorf("%s is not a command for an opponent", command.GetEnvelope().Type)
}

func (c *Controller) startMatch(command message.StartOpponentCommand) error {
	c.available = c.config.listOpponents() // Stockfish may have been installed meanwhile
	if len(c.available) == 0 {
		return errors.New("no engine is installed; run sudo apt install stockfish, or configure [opponent.engines]")
	}
	command.Opponent = cmp.Or(command.Opponent, c.available[0])
	command.Strength = cmp.Or(command.Strength, defaultStrength)
	switch {
	case !slices.Contains(c.available, command.Opponent):
		return fmt.Errorf("the opponent %.64q is none of %s", command.Opponent, strings.Join(c.available, ", "))
	case !slices.Contains([]string{"", "white", "black", "random"}, command.Colour):
		return errors.New(`colour is "white", "black" or "random"`)
	case command.Strength < uci.MinStrength || command.Strength > uci.MaxStrength:
		return fmt.Errorf("strength must be from %d to %d", uci.MinStrength, uci.MaxStrength)
	case !slices.Contains([]string{"", message.PlanSteps, message.PlanPaths}, command.Plan):
		return fmt.Errorf("plan is %q or %q", message.PlanSteps, message.PlanPaths)
	case command.Turn != "" && !command.FromBoard:
		return errors.New("turn goes with from_board")
	case c.match != nil && c.match.online != nil && !c.match.online.snapshot.IsOver():
		return errors.New("a Lichess game is running or being sought; resign, or send stop_opponent first")
	case command.Opponent == lichessName:
		return c.startOnlineMatch(command)
	}
	return c.startEngineMatch(command)
}

func (c *Controller) startEngineMatch(command message.StartOpponentCommand) error {
	if command.Mode != "" || command.User != "" || command.Rated {
		return errors.New("mode, user and rated apply only to Lichess")
	}
	clockValues := []int{command.Minutes, command.IncrementSeconds}
	if slices.Min(clockValues) < 0 || slices.Max(clockValues) > maxClockValue {
		return fmt.Errorf("minutes and increment_seconds must be from 0 to %d", maxClockValue)
	}
	engineConfig, found := c.config.findEngines()[command.Opponent]
	if !found {
		return fmt.Errorf("the engine %s is no longer installed", command.Opponent)
	}
	var err error
	switch {
	case !command.FromBoard:
		err = c.prepareBoardGame(game.StartPosition())
	case c.board.GetRecord() == nil || c.view.state != message.StatePlaying:
		err = c.executeOnBoard(&message.NewGameCommand{Type: message.CommandNewGame, FromBoard: true, Turn: command.Turn})
	}
	if err != nil {
		return err
	}
	engineName := strings.ToUpper(command.Opponent[:1]) + command.Opponent[1:]
	settings := matchSettings{
		Opponent:    command.Opponent,
		Name:        fmt.Sprintf("%s level %d", engineName, command.Strength),
		PlayerSide:  game.White,
		Strength:    command.Strength,
		PlanType:    command.Plan,
		BoardGameID: c.view.gameID,
	}
	if command.Colour == "black" || (command.Colour == "random" && rand.N(2) == 0) {
		settings.PlayerSide = game.Black
	}
	m := c.beginMatch(settings, c.board.GetRecord().BoardLine())
	m.engine = &engineState{engine: uci.NewEngine(engineConfig, m.Strength)}
	if err := c.setOpponentName(); err != nil || command.Minutes+command.IncrementSeconds == 0 {
		return err
	}
	return c.executeOnBoard(&message.SetClockCommand{
		Type: message.CommandSetClock,
		Control: &message.TimeControl{
			InitialSeconds:   secondsPerMinute * command.Minutes,
			IncrementSeconds: command.IncrementSeconds,
		},
	})
}

// prepareBoardGame starts a game from start, unless the board's game is that one and has no moves or clock.
func (c *Controller) prepareBoardGame(start *game.Position) error {
	current := c.board.GetRecord()
	if current != nil && !current.IsOver() && !current.IsAnalysing() && !current.IsStartUnconfirmed() &&
		current.Clock == nil && current.BoardLine().IsSameLine(start) {
		return nil
	}
	return c.executeOnBoard(&message.NewGameCommand{Type: message.CommandNewGame, FEN: start.FEN()})
}

// setOpponentName writes the opponent's name into the game's tags. It removes an earlier opponent's name from the
// player's side.
func (c *Controller) setOpponentName() error {
	players := c.board.GetRecord().Players
	playerName, opponentName := &players.White, &players.Black
	if c.match.PlayerSide == game.Black {
		playerName, opponentName = opponentName, playerName
	}
	if *playerName == c.lastPublished.Name {
		*playerName = ""
	}
	*opponentName = c.match.Name
	return c.executeOnBoard(&message.SetPlayersCommand{
		Type:  message.CommandSetPlayers,
		White: &players.White,
		Black: &players.Black,
	})
}

func (c *Controller) performAction(command *message.OpponentActionCommand) error {
	switch {
	case c.match == nil:
		return errNoMatch
	case c.match.online != nil:
		return c.performOnlineAction(command)
	case command.Action != message.OpponentActionResign:
		return fmt.Errorf("the only action against an engine is %q; take moves back on the board, "+
			"and record a draw with set_result", message.OpponentActionResign)
	case c.board.GetRecord().IsOver():
		return message.CommandError{Code: message.ErrorFinished, Message: "the game is over"}
	case c.match.PlayerSide == game.White:
		return c.setResult(game.BlackWins)
	}
	return c.setResult(game.WhiteWins)
}
