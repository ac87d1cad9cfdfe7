package game

import (
	"fmt"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/notnil/chess"
)

// The indices of the rook's squares in the changed squares of a castling move, which changes the most squares.
const (
	rookOriginIndex      = 2
	rookDestinationIndex = 3
	maxChangedSquares    = 4
)

var promotionTypes = map[chess.PieceType]Piece{
	chess.Knight: Knight,
	chess.Bishop: Bishop,
	chess.Rook:   Rook,
	chess.Queen:  Queen,
}

// sanNormalizer removes the optional parts of a move in SAN, and accepts zeros in castling.
var sanNormalizer = strings.NewReplacer("0", "O", "+", "", "#", "", "!", "", "?", "", "=", "", " ", "")

// UCI returns the last move in UCI notation, or "" for a root position.
func (p *Position) UCI() string {
	if p.parent == nil {
		return ""
	}
	return p.move.String()
}

// SAN returns the last move in Standard Algebraic Notation, or "" for a root position.
func (p *Position) SAN() string {
	if p.san == "" && p.parent != nil {
		p.san = chess.AlgebraicNotation{}.Encode(p.parent.libraryState(), p.move)
	}
	return p.san
}

// From returns the origin square of the last move. p must not be a root position.
func (p *Position) From() Square { return Square(p.move.S1()) }

// To returns the destination square of the last move. p must not be a root position.
func (p *Position) To() Square { return Square(p.move.S2()) }

// MovedPiece returns the piece that made the last move: a pawn for a promotion. p must not be a root position.
func (p *Position) MovedPiece() Piece { return p.parent.placement[p.From()] }

// IsPromotion reports whether the last move is a promotion. p must not be a root position.
func (p *Position) IsPromotion() bool { return p.move.Promo() != chess.NoPieceType }

// ChangedSquares returns the squares that the last move changed: From, To, and then the square of a pawn captured en
// passant, or the origin and destination of a castling rook. The caller must not modify the slice.
func (p *Position) ChangedSquares() []Square { return p.changedSquares }

func (p *Position) isCastling() bool {
	return p.move.HasTag(chess.KingSideCastle) || p.move.HasTag(chess.QueenSideCastle)
}

// MayBePartialMove reports whether the last move may be the first half of a two-piece action: a rook move that may
// be castling, or a king move that may be a result signal. p must not be a root position.
func (p *Position) MayBePartialMove() bool {
	_, found := p.FindCompletingKing()
	return found
}

// FindCompletingKing returns the square of the king that would move next if the last move is the first half of
// castling or of a result signal. found equals MayBePartialMove.
func (p *Position) FindCompletingKing() (king Square, found bool) {
	moved := p.MovedPiece()
	switch moved.Type() {
	case King:
		return p.KingSquare(moved.Side().Opponent()), p.To().IsInCentre()
	case Rook:
		for _, other := range p.parent.CachedLegalMoves() {
			if other.isCastling() && slices.Contains(other.changedSquares, p.From()) && other.placement[p.To()] == moved {
				return other.From(), true
			}
		}
	}
	return 0, false
}

// PlayMove returns the position after move, which is in UCI notation or in SAN. It does not change p.
func (p *Position) PlayMove(move string) (*Position, error) {
	legalMoves := p.LegalMoves()
	for _, next := range legalMoves {
		if strings.EqualFold(next.UCI(), move) {
			return next, nil
		}
	}
	for _, next := range legalMoves {
		if sanNormalizer.Replace(next.SAN()) == sanNormalizer.Replace(move) {
			return next, nil
		}
	}
	return nil, fmt.Errorf("%.20q is not a legal move in %s", move, p.FEN())
}

// PlayMoves returns the position after all of moves. See PlayMove.
func (p *Position) PlayMoves(moves []string) (*Position, error) {
	position := p
	for _, move := range moves {
		next, err := position.PlayMove(move)
		if err != nil {
			return nil, err
		}
		position = next
	}
	return position, nil
}

// LegalMoves returns a new position for each legal move.
func (p *Position) LegalMoves() []*Position {
	var positions []*Position
	for _, move := range p.libraryState().ValidMoves() {
		positions = append(positions, p.newChild(move))
	}
	return positions
}

// CachedLegalMoves returns the result of LegalMoves, and retains it until ClearMoveCache. The caller must not modify
// the slice.
func (p *Position) CachedLegalMoves() []*Position {
	if p.legalMoves == nil {
		p.legalMoves = p.LegalMoves()
	}
	return p.legalMoves
}

// ClearMoveCache releases the positions that CachedLegalMoves retains.
func (p *Position) ClearMoveCache() { p.legalMoves = nil }

// newChild returns the position after move. It updates the placement itself, which is cheaper than the library's
// update.
func (p *Position) newChild(move *chess.Move) *Position {
	lineKey := [...]uint64{uint64(p.lineID), uint64(move.S1()), uint64(move.S2()), uint64(move.Promo())}
	child := &Position{
		placement:      p.placement,
		parent:         p,
		move:           move,
		changedSquares: make([]Square, 0, maxChangedSquares),
		ply:            p.ply + 1,
		lineID:         LineID(maphash.Comparable(lineHashSeed, lineKey)),
	}
	setPiece := func(square Square, piece Piece) {
		child.placement[square] = piece
		child.changedSquares = append(child.changedSquares, square)
	}
	from, to := child.From(), child.To()
	moved := child.MovedPiece()
	setPiece(from, Empty)
	setPiece(to, moved)
	switch {
	case child.IsPromotion():
		child.placement[to] = moved.Side().Piece(promotionTypes[move.Promo()])
	case move.HasTag(chess.EnPassant):
		setPiece(NewSquare(to.File(), from.Rank()), Empty)
	case move.HasTag(chess.KingSideCastle):
		setPiece(to+1, Empty)
		setPiece(to-1, moved.Side().Piece(Rook))
	case move.HasTag(chess.QueenSideCastle):
		setPiece(to-2, Empty)
		setPiece(to+1, moved.Side().Piece(Rook))
	}
	return child
}
