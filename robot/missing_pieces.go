package robot

import (
	"encoding/json"
	"fmt"
	"strings"

	"boardwatch/game"
	"boardwatch/mqtt/message"
)

// pieceTypeNames is in the order of game.Piece, for each side.
var pieceTypeNames = [...]string{"pawn", "knight", "bishop", "rook", "queen", "king"}

// describePiece returns a name such as "white knight". piece must not be game.Empty.
func describePiece(piece game.Piece) string {
	side := "white"
	if piece.Side() == game.Black {
		side = "black"
	}
	return side + " " + pieceTypeNames[piece.Type()-game.Pawn]
}

// listMissingPieces returns the pieces that the target needs and that are neither on the board nor in the graveyard.
func (p *planner) listMissingPieces() []game.Piece {
	var missing []game.Piece
	for piece := game.Empty + 1; piece < game.ClassCount; piece++ {
		shortage := -p.countSurplus(piece)
		for slot := range p.slotPoints {
			if p.scene.graveyard[slot] == piece {
				shortage--
			}
		}
		for range shortage {
			missing = append(missing, piece)
		}
	}
	return missing
}

// newMissingPiecesError returns a refusal that says where a person should put each of missing. A piece goes on its
// target square if that is free, and otherwise in a slot. For a move it always goes in a slot, because one more piece
// on the board would put the game out of sync.
func (p *planner) newMissingPiecesError(missing []game.Piece, isMove bool) error {
	var instructions []string
	slotEdits := map[int]game.Piece{}
	for _, piece := range missing {
		square, isFree := p.findTargetSquare(piece)
		slot := p.findNearestSlot(square, game.Empty)
		location := "on " + square.String()
		switch {
		case isFree && !isMove:
			p.placement[square] = piece
		case slot >= 0:
			p.usedSlots[slot] = true
			slotEdits[slot] = piece
			point := p.scene.buildLocation(atSlot(slot), piece, p.slotPoints[slot], 0)
			location = fmt.Sprintf("in slot %d (x %.0f mm, y %.0f mm)", slot, point.X, point.Y)
		case isMove:
			location += " by making the move by hand"
		default:
			location = "on any free square"
		}
		instructions = append(instructions, fmt.Sprintf("a %s %s", describePiece(piece), location))
	}
	advice := "put " + strings.Join(instructions, ", ")
	if len(slotEdits) > 0 {
		// Integer keys and pieces cannot fail to encode.
		command, _ := json.Marshal(message.SetGraveyardCommand{Type: message.CommandSetGraveyard, Slots: slotEdits})
		advice += ", and send " + string(command)
	}
	return newCommandError(message.ErrorMissingPieces, "the board and the graveyard lack %v; %s", missing, advice)
}

// findTargetSquare returns a square on which the target has piece and the board does not, preferably an empty one.
func (p *planner) findTargetSquare(piece game.Piece) (found game.Square, isFree bool) {
	for square := range game.Square(squareCount) {
		if p.target[square] != piece || p.placement[square] == piece {
			continue
		}
		found = square
		if p.placement[square] == game.Empty {
			return found, true
		}
	}
	return found, false
}
