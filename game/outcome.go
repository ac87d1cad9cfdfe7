package game

import (
	"strings"

	"github.com/notnil/chess"
)

// The values of Outcome.Result.
const (
	WhiteWins = "1-0"
	BlackWins = "0-1"
	Draw      = "1/2-1/2"
)

// The values of Outcome.Reason with which the rules end a game.
const (
	Checkmate            = "checkmate"
	Stalemate            = "stalemate"
	InsufficientMaterial = "insufficient_material"
	SeventyFiveMoves     = "seventy_five_moves"
	FivefoldRepetition   = "fivefold_repetition"
)

// The grounds on which a player may claim a draw.
const (
	ThreefoldRepetition = "threefold_repetition"
	FiftyMoves          = "fifty_moves"
)

// FiftyMovePlyCount is the HalfMoveClock from which FiftyMoves may be claimed.
const FiftyMovePlyCount = 100

const (
	claimableRepetitionCount = 3
	automaticRepetitionCount = 5
)

// Outcome describes how a game ended. The zero value means that it has not ended.
type Outcome struct {
	Result string
	Reason string
}

var reasonsByMethod = map[chess.Method]string{
	chess.Checkmate:            Checkmate,
	chess.Stalemate:            Stalemate,
	chess.InsufficientMaterial: InsufficientMaterial,
	chess.SeventyFiveMoveRule:  SeventyFiveMoves,
}

// Outcome returns the outcome if the rules end the game in p without a claim, and otherwise the zero value.
func (p *Position) Outcome() Outcome {
	if option, err := chess.FEN(p.FEN()); err == nil {
		if libraryGame := chess.NewGame(option); libraryGame.Outcome() != chess.NoOutcome {
			return Outcome{Result: string(libraryGame.Outcome()), Reason: reasonsByMethod[libraryGame.Method()]}
		}
	}
	if p.countRepetitions() >= automaticRepetitionCount {
		return Outcome{Result: Draw, Reason: FivefoldRepetition}
	}
	return Outcome{}
}

// DrawClaims returns the grounds on which a player may claim a draw in p.
func (p *Position) DrawClaims() []string {
	var grounds []string
	if p.countRepetitions() >= claimableRepetitionCount {
		grounds = append(grounds, ThreefoldRepetition)
	}
	if p.HalfMoveClock() >= FiftyMovePlyCount {
		grounds = append(grounds, FiftyMoves)
	}
	return grounds
}

// HalfMoveClock returns the number of plies since the last capture or pawn move.
func (p *Position) HalfMoveClock() int { return p.libraryState().HalfMoveClock() }

// IsSamePosition reports whether p and other are equal under the repetition rule: they have the same placement, side
// to move, castling rights and en passant captures.
func (p *Position) IsSamePosition(other *Position) bool {
	return p.placement == other.placement && p.formatMoveRights() == other.formatMoveRights()
}

// countRepetitions returns how many times p occurs in its line, including p itself.
func (p *Position) countRepetitions() int {
	count := 0
	for earlier := p; earlier != nil; earlier = earlier.parent {
		if earlier.IsSamePosition(p) {
			count++
		}
	}
	return count
}

// formatMoveRights returns the side to move, the castling rights, and the en passant target if a capture is legal.
func (p *Position) formatMoveRights() string {
	fields := strings.Fields(p.FEN())
	fields[fenEnPassant] = "-"
	for _, move := range p.libraryState().ValidMoves() {
		if move.HasTag(chess.EnPassant) {
			fields[fenEnPassant] = move.S2().String()
		}
	}
	return strings.Join(fields[fenSideToMove:fenEnPassant+1], " ")
}
