package simulator

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"boardwatch/game"
)

// handFrameCount is the number of frames that show a person's hand after each action.
const handFrameCount = 4

var uciPattern = regexp.MustCompile(`^([a-h][1-8])([a-h][1-8])[nbrq]?$`)

// hand is a person's hand, which hides the squares that it has changed.
type hand struct {
	squares             []game.Square
	remainingFrameCount int
}

// changePlacement makes a person rearrange the board to target. Pieces on unchanged squares are not touched, removed
// pieces leave the table, and added ones come from an unlimited supply.
func (b *Board) changePlacement(target game.Placement) {
	squares := b.table.getPlacement().Differences(&target)
	for _, square := range squares {
		b.table.setSquare(square, target[square])
	}
	b.hand = hand{squares: squares, remainingFrameCount: handFrameCount}
}

// playMove plays a legal move whole, if the board shows the game's position. Otherwise a move in UCI notation relocates
// one piece, which is how a person makes an illegal move or corrects the board.
func (b *Board) playMove(move string, validateMove MoveValidator) error {
	placement := b.table.getPlacement()
	next, err := validateMove(move)
	if err == nil && next.Parent().Placement() == placement {
		b.changePlacement(next.Placement())
		return nil
	}
	match := uciPattern.FindStringSubmatch(move)
	if match == nil {
		return cmp.Or(err, errors.New("the board differs from the game, so move must name two squares, such as e2e4"))
	}
	var from, to game.Square
	if err := errors.Join(from.UnmarshalText([]byte(match[1])), to.UnmarshalText([]byte(match[2]))); err != nil {
		return err
	}
	piece := placement[from]
	if piece == game.Empty {
		return fmt.Errorf("there is no piece on %v", from)
	}
	placement[from] = game.Empty
	placement[to] = piece
	b.changePlacement(placement)
	return nil
}

func (b *Board) putPiece(square *game.Square, piece game.Piece) error {
	if square == nil {
		return errors.New("put needs square")
	}
	placement := b.table.getPlacement()
	placement[*square] = piece
	b.changePlacement(placement)
	return nil
}

// setUpPieces also empties the gripper, because a person who sets the board up needs every piece.
func (b *Board) setUpPieces(fen string) error {
	firstField, _, _ := strings.Cut(strings.TrimSpace(cmp.Or(fen, game.StartFEN)), " ")
	placement, err := game.ParsePlacement(firstField)
	if err != nil {
		return fmt.Errorf("fen: %w", err)
	}
	b.changePlacement(placement)
	b.table.setPlacement(placement)
	b.arm = arm{}
	b.mirrorsGraveyard = true
	return nil
}
