package game

import (
	"cmp"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"
	"strconv"
	"strings"

	"github.com/notnil/chess"
)

const (
	// StartFEN is the standard start position.
	StartFEN = "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1"
	// AllCastlingRights is the castling field of a FEN in which both sides may castle on both wings.
	AllCastlingRights = "KQkq"
)

// The indices of the fields of a FEN.
const (
	fenPlacement = iota
	fenSideToMove
	fenCastlingRights
	fenEnPassant
	fenHalfMoveClock
	fenMoveNumber
	fenFieldCount
)

// castlingSetup is where a side's king and rook must be for one castling right.
type castlingSetup struct {
	side       Side
	king, rook Square
}

// castlingSetups is keyed by the FEN letter of the right.
var castlingSetups = map[rune]castlingSetup{
	'K': {side: White, king: e1, rook: h1},
	'Q': {side: White, king: e1, rook: a1},
	'k': {side: Black, king: e8, rook: h8},
	'q': {side: Black, king: e8, rook: a8},
}

// StartPosition returns a new standard start position.
func StartPosition() *Position {
	position, _ := ParseFEN(StartFEN) // StartFEN is valid.
	return position
}

// ParseFEN parses a position from which a game can continue. The two move counters are optional.
func ParseFEN(fen string) (*Position, error) {
	fields := strings.Fields(fen)
	if len(fields) == fenHalfMoveClock {
		fields = append(fields, "0", "1")
	}
	if len(fields) != fenFieldCount {
		return nil, fmt.Errorf("a FEN has six fields, as in %q; this has %d", StartFEN, len(fields))
	}
	placement, err := ParsePlacement(fields[fenPlacement])
	if err != nil {
		return nil, err
	}
	if !placement.IsLegal() {
		return nil, errors.New("a position needs one king each, not adjacent, no pawn on an end rank, " +
			"and no more pieces than promotions explain")
	}
	if isChess960(placement, fields[fenCastlingRights]) {
		return nil, fmt.Errorf("the castling rights %.8s are those of a Chess960 position, and Chess960 is not supported; "+
			`give "-" to play the position without castling`, fields[fenCastlingRights])
	}
	position := &Position{placement: placement, state: new(chess.Position)}
	fields[fenPlacement] = placement.String()
	if err := position.state.UnmarshalText([]byte(strings.Join(fields, " "))); err != nil {
		return nil, err
	}
	position.lineID = LineID(maphash.String(lineHashSeed, position.FEN()))
	return position, position.validateState()
}

// NewPosition returns a position with no move history. Of castlingRights, which is in FEN notation, it keeps those
// whose king and rook are on their initial squares. It returns an error where ParseFEN would.
func NewPosition(placement Placement, sideToMove Side, castlingRights string, moveNumber int) (*Position, error) {
	castlingRights = strings.Map(func(right rune) rune {
		if placement.allowsCastling(right) {
			return right
		}
		return -1
	}, castlingRights)
	sideLetter := "w"
	if sideToMove == Black {
		sideLetter = "b"
	}
	return ParseFEN(fmt.Sprintf("%v %s %s - 0 %d", placement, sideLetter, cmp.Or(castlingRights, "-"), moveNumber))
}

// FEN returns the position in Forsyth-Edwards Notation.
func (p *Position) FEN() string { return p.libraryState().String() }

// CastlingRights returns the castling field of the FEN.
func (p *Position) CastlingRights() string { return strings.Fields(p.FEN())[fenCastlingRights] }

// MoveNumber returns the full move number of the FEN.
func (p *Position) MoveNumber() int {
	number, _ := strconv.Atoi(strings.Fields(p.FEN())[fenMoveNumber]) // The library formatted it from an int.
	return number
}

// validateState makes the checks that the chess library omits when it parses a FEN.
func (p *Position) validateState() error {
	for _, right := range p.state.CastleRights().String() {
		if setup, found := castlingSetups[right]; found && !p.placement.allowsCastling(right) {
			return fmt.Errorf("castling right %c needs the king on %v and a rook on %v", right, setup.king, setup.rook)
		}
	}
	if target := Square(p.state.EnPassantSquare()); target >= 0 && !p.isValidEnPassantTarget(target) {
		return fmt.Errorf("no pawn has just passed %v", target)
	}
	for _, move := range p.state.ValidMoves() {
		if p.placement[move.S2()].Type() == King {
			return errors.New("the side that is not to move is in check")
		}
	}
	return nil
}

// isValidEnPassantTarget reports whether an opposing pawn can have just passed target with a double step.
func (p *Position) isValidEnPassantTarget(target Square) bool {
	const thirdRank, sixthRank = 2, 5
	expectedRank := sixthRank
	pawnSquare := target - BoardSize
	if p.SideToMove() == Black {
		expectedRank = thirdRank
		pawnSquare = target + BoardSize
	}
	return target.Rank() == expectedRank &&
		p.placement[target] == Empty &&
		p.placement[pawnSquare] == p.SideToMove().Opponent().Piece(Pawn)
}

// allowsCastling reports whether the king and the rook of right, a FEN letter, are on their initial squares.
func (p *Placement) allowsCastling(right rune) bool {
	setup, found := castlingSetups[right]
	return found && p[setup.king] == setup.side.Piece(King) && p[setup.rook] == setup.side.Piece(Rook)
}

// isChess960 reports whether castlingRights has a right that only Chess960 explains: a file's letter, as in X-FEN, or
// a wing on which the king and a rook are on the back rank but not on their standard squares.
func isChess960(placement Placement, castlingRights string) bool {
	for _, right := range castlingRights {
		if strings.ContainsRune("ABCDEFGHabcdefgh", right) {
			return true
		}
		setup, found := castlingSetups[right]
		if !found || placement.allowsCastling(right) {
			continue
		}
		king := placement.findPiece(setup.side.Piece(King))
		wing := placement[min(king, setup.rook) : max(king, setup.rook)+1]
		if king.Rank() == setup.king.Rank() && slices.Contains(wing, setup.side.Piece(Rook)) {
			return true
		}
	}
	return false
}
