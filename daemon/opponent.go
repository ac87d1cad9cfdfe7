package daemon

import (
	"time"

	"boardwatch/game/record"
	"boardwatch/mqtt/message"
	"boardwatch/opponent"
)

// opponentBoard implements opponent.Board.
type opponentBoard struct{ board *board }

// GetRecord implements opponent.Board.
func (o opponentBoard) GetRecord() *record.Record { return o.board.pipeline.GetRecord() }

// ExecuteCommand implements opponent.Board. It publishes the command's messages, but not its reply.
func (o opponentBoard) ExecuteCommand(command message.Command) message.Reply {
	now := time.Now()
	defer o.board.stalls.recordBlockingWork(now)
	messages, reply := o.board.pipeline.ExecuteCommand(message.Encode(command), now)
	o.board.outputs.publish(messages)
	return reply
}

// attachOpponent creates the opponent's controller. It must precede the board's first message about a game.
func (b *board) attachOpponent() {
	b.opponent = opponent.NewController(
		b.config.Opponent, opponentBoard{board: b}, b.config.getBoardPath("opponent.json"), b.outputs.log)
	b.outputs.addListener(b.opponent.HandleMessage)
}

// updateOpponent publishes the opponent message if it has changed.
func (b *board) updateOpponent() {
	now := time.Now()
	if messages := b.opponent.Update(now); len(messages) > 0 {
		b.outputs.publish(messages)
		b.stalls.recordBlockingWork(now)
	}
}
