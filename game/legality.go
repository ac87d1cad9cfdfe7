package game

// PieceSet is a bit set of Piece values.
type PieceSet uint16

// AllPieces contains every Piece value, including Empty.
const AllPieces PieceSet = 1<<ClassCount - 1

// Contains reports whether piece is in the set.
func (s PieceSet) Contains(piece Piece) bool { return s&(1<<piece) != 0 }

// With returns the set with piece added.
func (s PieceSet) With(piece Piece) PieceSet { return s | 1<<piece }

// Constraint restricts one square to a set of pieces.
type Constraint struct {
	Square Square
	Pieces PieceSet
}

// Legality is the result of Placement.CheckLegality.
type Legality struct {
	// IsLegal means that each side has one king, the kings are not adjacent, no pawn is on a back rank, and
	// neither side has more pieces than promotions explain.
	IsLegal bool
	// PromotionCount is the number of promotions that a legal placement implies.
	PromotionCount int
	// Constraints are the branches for a search. If the placement is illegal, every legal placement satisfies at
	// least one of them. If it is legal, every placement that implies fewer promotions does.
	Constraints []Constraint
}

// pawnsPerSide bounds the sum of a side's pawns and promoted pieces.
const pawnsPerSide = 8

// initialPieceCounts is the number of pieces of each promotion type that a side starts with.
var initialPieceCounts = [...]int{Knight: 2, Bishop: 2, Rook: 2, Queen: 1}

// IsLegal reports whether p satisfies the rules of Legality.IsLegal.
func (p Placement) IsLegal() bool { return p.CheckLegality().IsLegal }

// CheckLegality checks p. If p is illegal, the constraints of the result address the first violated rule.
func (p Placement) CheckLegality() Legality {
	var squaresByPiece [ClassCount][]Square
	for square := range Square(SquareCount) {
		piece := p[square]
		if piece.Type() == Pawn && square.IsOnBackRank() {
			return Legality{Constraints: p.excludeCurrentPieces(square)}
		}
		if piece != Empty {
			squaresByPiece[piece] = append(squaresByPiece[piece], square)
		}
	}

	var allSurplusSquares []Square
	promotionCount := 0
	for _, side := range []Side{White, Black} {
		kings := squaresByPiece[side.Piece(King)]
		if len(kings) > 1 {
			return Legality{Constraints: p.excludeCurrentPieces(kings[:2]...)}
		}
		if len(kings) == 0 {
			return Legality{Constraints: requirePieceOnAnySquare(side.Piece(King))}
		}
		surplusSquares, surplusCount := findSurplusPieces(&squaresByPiece, side)
		if pawns := squaresByPiece[side.Piece(Pawn)]; len(pawns)+surplusCount > pawnsPerSide {
			return Legality{Constraints: p.excludeCurrentPieces(append(surplusSquares, pawns...)...)}
		}
		allSurplusSquares = append(allSurplusSquares, surplusSquares...)
		promotionCount += surplusCount
	}

	whiteKing := squaresByPiece[White.Piece(King)][0]
	blackKing := squaresByPiece[Black.Piece(King)][0]
	if whiteKing.KingDistance(blackKing) <= 1 {
		return Legality{Constraints: p.excludeCurrentPieces(whiteKing, blackKing)}
	}
	return Legality{
		IsLegal:        true,
		PromotionCount: promotionCount,
		Constraints:    p.excludeCurrentPieces(allSurplusSquares...),
	}
}

// excludeCurrentPieces returns one constraint for each of squares, which allows anything but its piece in p.
func (p *Placement) excludeCurrentPieces(squares ...Square) []Constraint {
	var constraints []Constraint
	for _, square := range squares {
		constraints = append(constraints, Constraint{Square: square, Pieces: AllPieces &^ (1 << p[square])})
	}
	return constraints
}

// requirePieceOnAnySquare returns one constraint for each square of the board, which allows only piece.
func requirePieceOnAnySquare(piece Piece) []Constraint {
	constraints := make([]Constraint, SquareCount)
	for square := range Square(SquareCount) {
		constraints[square] = Constraint{Square: square, Pieces: 1 << piece}
	}
	return constraints
}

// findSurplusPieces returns the squares of all pieces of side whose type exceeds its initial count, and the total
// excess. Two bishops on one colour are no surplus, because players do swap a bishop and a knight when setting up.
func findSurplusPieces(squaresByPiece *[ClassCount][]Square, side Side) (squares []Square, surplusCount int) {
	for pieceType := Knight; pieceType < King; pieceType++ {
		typeSquares := squaresByPiece[side.Piece(pieceType)]
		if excess := len(typeSquares) - initialPieceCounts[pieceType]; excess > 0 {
			squares = append(squares, typeSquares...)
			surplusCount += excess
		}
	}
	return squares, surplusCount
}
