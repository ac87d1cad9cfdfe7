package game

import (
	"fmt"
	"slices"
	"strings"
)

const (
	// BoardSize is the number of files, and of ranks.
	BoardSize = 8
	// SquareCount is the number of squares.
	SquareCount = BoardSize * BoardSize

	lastRank = BoardSize - 1
)

// Square is the index of a square, rank by rank from a1 = 0 to h8 = 63.
type Square int

// The squares that the rules refer to by name.
const (
	a1 Square = 0
	e1 Square = 4
	h1 Square = 7
	d4 Square = 27
	e4 Square = 28
	d5 Square = 35
	e5 Square = 36
	a8 Square = 56
	e8 Square = 60
	h8 Square = 63
)

// NewSquare returns the square with the given zero-based file and rank.
func NewSquare(file, rank int) Square { return Square(BoardSize*rank + file) }

// CentreSquares returns d4, e4, d5 and e5. Two kings there are adjacent, which is illegal in play, so players put
// them there to signal a result.
func CentreSquares() [4]Square { return [...]Square{d4, e4, d5, e5} }

// File returns the zero-based file: 0 for the a-file.
func (s Square) File() int { return int(s) % BoardSize }

// Rank returns the zero-based rank: 0 for rank 1.
func (s Square) Rank() int { return int(s) / BoardSize }

// IsLight reports whether s is a light square.
func (s Square) IsLight() bool { return (s.File()+s.Rank())%2 == 1 }

// IsOnBackRank reports whether s is on rank 1 or rank 8.
func (s Square) IsOnBackRank() bool { return s.Rank() == 0 || s.Rank() == lastRank }

// IsInCentre reports whether s is one of CentreSquares.
func (s Square) IsInCentre() bool {
	centre := CentreSquares()
	return slices.Contains(centre[:], s)
}

// KingDistance returns the number of king moves from s to other (the Chebyshev distance).
func (s Square) KingDistance(other Square) int {
	files := s.File() - other.File()
	ranks := s.Rank() - other.Rank()
	return max(files, -files, ranks, -ranks)
}

// String returns the algebraic name, such as "e4".
func (s Square) String() string { return string([]byte{'a' + byte(s.File()), '1' + byte(s.Rank())}) }

// MarshalText encodes the algebraic name.
func (s Square) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText decodes an algebraic name in lower case.
func (s *Square) UnmarshalText(name []byte) error {
	// The subtractions are unsigned, so a byte below the range also compares as too large.
	if len(name) != 2 || name[0]-'a' >= BoardSize || name[1]-'1' >= BoardSize {
		return fmt.Errorf("%q is not a square", name)
	}
	*s = NewSquare(int(name[0]-'a'), int(name[1]-'1'))
	return nil
}

// FormatSquares returns the names of squares, separated by commas, for use in a message.
func FormatSquares(squares []Square) string {
	names := make([]string, len(squares))
	for i, square := range squares {
		names[i] = square.String()
	}
	return strings.Join(names, ", ")
}
