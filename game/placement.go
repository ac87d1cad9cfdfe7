package game

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Placement holds the piece on each square. It need not be legal.
type Placement [SquareCount]Piece

// ParsePlacement parses the first field of a FEN.
func ParsePlacement(text string) (Placement, error) {
	var placement Placement
	rankTexts := strings.SplitN(text, "/", BoardSize+1)
	if len(rankTexts) != BoardSize {
		return placement, errors.New("a placement needs 8 ranks with / between them")
	}
	for i, rankText := range rankTexts {
		rank := lastRank - i
		file := 0
		for _, letter := range rankText {
			pieceIndex := strings.IndexRune(pieceLetters, letter)
			switch {
			case letter >= '1' && letter <= '8':
				file += int(letter - '0')
			case pieceIndex <= 0:
				return placement, fmt.Errorf("%q on rank %d is not a piece", letter, rank+1)
			default:
				placement[NewSquare(min(file, BoardSize-1), rank)] = Piece(pieceIndex)
				file++
			}
		}
		if file != BoardSize {
			return placement, fmt.Errorf("rank %d has %d squares, not 8", rank+1, file)
		}
	}
	return placement, nil
}

// String returns the first field of a FEN.
func (p Placement) String() string {
	var text []byte
	for rank := lastRank; rank >= 0; rank-- {
		for file := range BoardSize {
			square := NewSquare(file, rank)
			switch {
			case p[square] != Empty:
				text = append(text, pieceLetters[p[square]])
			case file > 0 && p[square-1] == Empty:
				text[len(text)-1]++
			default:
				text = append(text, '1')
			}
		}
		text = append(text, '/')
	}
	return string(text[:len(text)-1])
}

// MarshalText encodes the first field of a FEN.
func (p Placement) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText decodes the first field of a FEN.
func (p *Placement) UnmarshalText(text []byte) (err error) {
	*p, err = ParsePlacement(string(text))
	return err
}

// Count returns the number of squares that hold piece.
func (p Placement) Count(piece Piece) int {
	count := 0
	for _, other := range p {
		if other == piece {
			count++
		}
	}
	return count
}

// Differences returns the squares on which p and other differ, in ascending order.
func (p Placement) Differences(other *Placement) []Square {
	var squares []Square
	for square := range Square(SquareCount) {
		if p[square] != other[square] {
			squares = append(squares, square)
		}
	}
	return squares
}

// findPiece returns the first square that holds piece, or -1.
func (p *Placement) findPiece(piece Piece) Square { return Square(slices.Index(p[:], piece)) }
