package opponent

import (
	"maps"

	"boardwatch/game"
	"boardwatch/game/record"
	"boardwatch/mqtt/message"
)

// boardView holds what the board's messages say beyond its record.
type boardView struct {
	gameID string
	state  message.State
	inSync bool
	// replacesEmptyGame means that the current game started before any move of the previous one.
	replacesEmptyGame bool
	ply               int
	// certainMoves holds, by ply, the FEN after each move that was seen, entered by the operator or confirmed.
	certainMoves map[int]string
	// hasOperatorMove means that the operator has entered a move since the last reconciliation.
	hasOperatorMove bool
	// hasRejectedMove means that the controller took moves back, and that the board has not matched the game since.
	hasRejectedMove bool
	// placement is the last known placement of the physical pieces, or nil. placementCount counts its changes.
	placement      *game.Placement
	placementCount int
}

// applyMessage reports whether m is relevant to a match.
func (v *boardView) applyMessage(m message.Message) bool {
	switch m := m.(type) {
	case message.Status:
		v.state = m.State
	case message.Position:
		v.gameID = m.Game
		v.ply = m.Ply
		v.inSync = m.InSync
		v.hasRejectedMove = v.hasRejectedMove && !m.InSync
	case message.Move:
		// Until the pieces are corrected, a move that is seen may be one that was just taken back.
		if m.Origin == message.OriginOperator || (m.Origin == message.OriginSeen && !v.hasRejectedMove) {
			v.certainMoves[m.Ply] = m.FEN
		}
		v.hasOperatorMove = v.hasOperatorMove || m.Origin == message.OriginOperator
	case message.Event:
		v.applyEvent(m)
	case message.Pieces:
		v.placement = new(game.Placement)
		v.placementCount++
		for _, pose := range m.Pieces {
			if pose.Square != nil {
				v.placement[*pose.Square] = pose.Piece
			}
		}
	default:
		return false
	}
	return true
}

func (v *boardView) applyEvent(event message.Event) {
	switch event.Type {
	case record.GameStarted:
		v.replacesEmptyGame = v.ply == 0
		v.hasRejectedMove = false
		clear(v.certainMoves)
	case record.Takeback, record.Correction:
		forkPly := event.Ply - len(event.Replacement)
		maps.DeleteFunc(v.certainMoves, func(ply int, _ string) bool { return ply > forkPly })
	}
}

func (v *boardView) isCertain(move *game.Position) bool {
	return v.certainMoves[move.Ply()] == move.FEN()
}

// findMisplacedSquares returns where the pieces differ from target, or nil unless the board is known to be wrong.
func (v *boardView) findMisplacedSquares(target *game.Position) []game.Square {
	if v.placement == nil || (!v.hasRejectedMove && v.state != message.StateOutOfSync) {
		return nil
	}
	return target.Placement().Differences(v.placement)
}
