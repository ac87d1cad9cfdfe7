package game

import (
	"fmt"
	"strings"
)

// Piece is the content of a square. The values are the class indices of the board model.
type Piece uint8

// Empty and White's pieces, which also serve as piece types. Black's pieces follow in the same order: see Side.Piece.
const (
	Empty Piece = iota
	Pawn
	Knight
	Bishop
	Rook
	Queen
	King
)

const (
	// PieceTypeCount is the number of piece types.
	PieceTypeCount = 6
	// ClassCount is the number of Piece values, including Empty.
	ClassCount = 1 + 2*PieceTypeCount

	// pieceLetters holds the FEN letter of each Piece.
	pieceLetters = ".PNBRQKpnbrqk"
)

// Side returns the owner of p, or NoSide for Empty.
func (p Piece) Side() Side { return Side((p + PieceTypeCount - 1) / PieceTypeCount) }

// Type returns the white piece of the same type as p, or Empty for Empty.
func (p Piece) Type() Piece {
	if p > King {
		return p - PieceTypeCount
	}
	return p
}

// String returns the FEN letter, or "." for Empty.
func (p Piece) String() string { return pieceLetters[p : p+1] }

// MarshalText encodes the FEN letter, or no text for Empty.
func (p Piece) MarshalText() ([]byte, error) { return []byte(strings.Trim(p.String(), ".")), nil }

// UnmarshalText decodes the output of MarshalText.
func (p *Piece) UnmarshalText(letter []byte) error {
	index := strings.Index(pieceLetters, string(letter))
	if index < 0 || len(letter) > 1 {
		return fmt.Errorf("%.20q is not a piece's letter in a FEN", letter)
	}
	*p = Piece(index)
	return nil
}

// Side is the owner of a piece. As the state of a square, it is called the square's occupancy.
type Side uint8

// The sides. NoSide is the side of Empty.
const (
	NoSide Side = iota
	White
	Black
)

// SideCount is the number of Side values, including NoSide.
const SideCount = 3

// Piece returns the piece of side s with the given type. s must not be NoSide.
func (s Side) Piece(pieceType Piece) Piece { return pieceType + PieceTypeCount*Piece(s-White) }

// Opponent returns the other side. s must not be NoSide.
func (s Side) Opponent() Side { return White + Black - s }
