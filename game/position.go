package game

import (
	"fmt"
	"hash/maphash"

	"github.com/notnil/chess"
)

// Position is a chess position together with its line: the root position and the moves that led from there. It also
// represents the last move of that line. It fills caches on first use, so it is not safe for concurrent use.
type Position struct {
	placement Placement
	// parent, move and changedSquares describe the last move. They are nil in a root position.
	parent         *Position
	move           *chess.Move
	changedSquares []Square
	ply            int
	lineID         LineID

	// The caches are lazy because a search discards most positions without using them.
	state      *chess.Position
	legalMoves []*Position
	san        string
}

// LineID is a hash of a root position and a move sequence. The same line can be built more than once, so lines are
// compared by LineID and not by pointer. It is valid only within one process.
type LineID uint64

var lineHashSeed = maphash.MakeSeed()

// Placement returns the piece on each square.
func (p *Position) Placement() Placement { return p.placement }

// PieceAt returns the piece on square.
func (p *Position) PieceAt(square Square) Piece { return p.placement[square] }

// KingSquare returns the square of the king of side.
func (p *Position) KingSquare(side Side) Square { return p.placement.findPiece(side.Piece(King)) }

// DifferingSquares returns the squares on which the placements of p and other differ, in ascending order.
func (p *Position) DifferingSquares(other *Position) []Square {
	return p.placement.Differences(&other.placement)
}

// SideToMove returns the side whose turn it is.
func (p *Position) SideToMove() Side {
	if p.parent != nil {
		return p.MovedPiece().Side().Opponent()
	}
	if p.state.Turn() == chess.Black {
		return Black
	}
	return White
}

// Ply returns the number of moves since the root position.
func (p *Position) Ply() int { return p.ply }

// LineID returns the hash of the line that ends in p.
func (p *Position) LineID() LineID { return p.lineID }

// IsSameLine reports whether p and other have the same root position and the same moves.
func (p *Position) IsSameLine(other *Position) bool { return p.lineID == other.lineID }

// HasPrefix reports whether the line of p equals the line of prefix, or continues it.
func (p *Position) HasPrefix(prefix *Position) bool {
	return p.ply >= prefix.ply && p.AtPly(prefix.ply).IsSameLine(prefix)
}

// ForkPly returns the last ply that the lines of p and other share, or -1 if their root positions differ.
func (p *Position) ForkPly(other *Position) int {
	commonLength := min(p.ply, other.ply)
	first := p.AtPly(commonLength)
	second := other.AtPly(commonLength)
	for !first.IsSameLine(second) {
		if first.parent == nil {
			return -1
		}
		first = first.parent
		second = second.parent
	}
	return first.ply
}

// Parent returns the position before the last move, or nil for a root position.
func (p *Position) Parent() *Position { return p.parent }

// Root returns the position from which the line starts.
func (p *Position) Root() *Position { return p.AtPly(0) }

// AtPly returns the position of the line at ply, which must not be negative. Past the end of the line it returns p.
func (p *Position) AtPly(ply int) *Position {
	ancestor := p
	for range p.ply - ply {
		ancestor = ancestor.parent
	}
	return ancestor
}

// UndoPlies returns the line without its last plyCount plies, or an error if plyCount is out of range.
func (p *Position) UndoPlies(plyCount int) (*Position, error) {
	if plyCount < 0 || plyCount > p.ply {
		return nil, fmt.Errorf("cannot take back %d plies, as the game has %d", plyCount, p.ply)
	}
	return p.AtPly(p.ply - plyCount), nil
}

// LastPlies returns the positions after each of the last plyCount plies, in the order played. plyCount must be from
// 0 to Ply.
func (p *Position) LastPlies(plyCount int) []*Position {
	positions := make([]*Position, plyCount)
	position := p
	for i := plyCount - 1; i >= 0; i-- {
		positions[i] = position
		position = position.parent
	}
	return positions
}

// Moves returns the moves of the line in UCI notation.
func (p *Position) Moves() []string {
	moves := make([]string, p.ply)
	for i, position := range p.LastPlies(p.ply) {
		moves[i] = position.UCI()
	}
	return moves
}

// TracePiece follows the piece on square back through the line. It returns the position directly after the piece's
// promotion, or else the root position, and the piece's square in that position.
func (p *Position) TracePiece(square Square) (*Position, Square) {
	position := p
	for ; position.parent != nil; position = position.parent {
		switch {
		case position.To() == square && position.IsPromotion():
			return position, square
		case position.To() == square:
			square = position.From()
		case position.isCastling() && position.changedSquares[rookDestinationIndex] == square:
			square = position.changedSquares[rookOriginIndex]
		}
	}
	return position, square
}

// libraryState returns the chess library's representation of p.
func (p *Position) libraryState() *chess.Position {
	if p.state == nil {
		p.state = p.parent.libraryState().Update(p.move)
	}
	return p.state
}
