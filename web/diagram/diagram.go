// Package diagram renders chess positions as SVG.
package diagram

import (
	"bytes"
	"fmt"

	"boardwatch/game"
)

// The page's board.css and squares.svg use the same colours.
const (
	lightSquareColor = "#eee8d5"
	darkSquareColor  = "#7c9a80"
	lastMoveColor    = "#f2c230"
)

const (
	squaresPerSide = 8
	squareCount    = squaresPerSide * squaresPerSide
	// squareSize is the side of a square, and of the box in which a piece is drawn, in SVG units.
	squareSize = 100
	boardSize  = squaresPerSide * squareSize
)

// Offsets of the coordinate labels from the top left corner of their squares.
const (
	rankLabelX = 4
	rankLabelY = 19
	fileLabelX = 86
	fileLabelY = 94
)

// RenderBoard returns an SVG document of placement with White at the bottom, or Black if flipped.
// lastMove is highlighted if it is a move in UCI notation.
func RenderBoard(placement game.Placement, lastMove string, flipped bool) []byte {
	r := boardRenderer{flipped: flipped}
	r.printf(`<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[1]d" viewBox="0 0 %[1]d %[1]d" role="img">`,
		boardSize)
	r.printf(`<title>%s</title>`, placement)
	r.drawSquares()
	r.highlightMove(lastMove)
	r.drawCoordinates()
	r.drawPieces(placement)
	r.printf(`</svg>`)
	return r.output.Bytes()
}

type boardRenderer struct {
	output  bytes.Buffer
	flipped bool
}

func (r *boardRenderer) printf(format string, values ...any) {
	fmt.Fprintf(&r.output, format, values...)
}

// getTopLeft returns the coordinates of the top left corner of square.
func (r *boardRenderer) getTopLeft(square game.Square) (x, y int) {
	if r.flipped {
		square = squareCount - 1 - square
	}
	column := int(square % squaresPerSide)
	row := squaresPerSide - 1 - int(square/squaresPerSide)
	return column * squareSize, row * squareSize
}

func isDark(square game.Square) bool { return (square%squaresPerSide+square/squaresPerSide)%2 == 0 }

func (r *boardRenderer) drawSquares() {
	r.printf(`<rect width="%[1]d" height="%[1]d" fill="%s"/>`, boardSize, lightSquareColor)
	r.printf(`<path fill="%s" shape-rendering="crispEdges" d="`, darkSquareColor)
	for square := range game.Square(squareCount) {
		if isDark(square) {
			x, y := r.getTopLeft(square)
			r.printf("M%d %dh%[3]dv%[3]dh-%[3]dz", x, y, squareSize)
		}
	}
	r.printf(`"/>`)
}

func (r *boardRenderer) highlightMove(uci string) {
	const squareNameLength = 2
	if len(uci) < 2*squareNameLength {
		return
	}
	var squares [2]game.Square
	for i := range squares {
		name := uci[i*squareNameLength:][:squareNameLength]
		if squares[i].UnmarshalText([]byte(name)) != nil {
			return
		}
	}
	for _, square := range squares {
		x, y := r.getTopLeft(square)
		r.printf(`<rect x="%d" y="%d" width="%[3]d" height="%[3]d" fill="%s" opacity=".55"/>`,
			x, y, squareSize, lastMoveColor)
	}
}

func (r *boardRenderer) drawCoordinates() {
	const labelFormat = `<text x="%d" y="%d" fill="%s">%s</text>`
	r.printf(`<g font-family="sans-serif" font-size="17" font-weight="600">`)
	for square := range game.Square(squareCount) {
		x, y := r.getTopLeft(square)
		color := darkSquareColor
		if isDark(square) {
			color = lightSquareColor
		}
		if x == 0 {
			r.printf(labelFormat, x+rankLabelX, y+rankLabelY, color, square.String()[1:])
		}
		if y == boardSize-squareSize {
			r.printf(labelFormat, x+fileLabelX, y+fileLabelY, color, square.String()[:1])
		}
	}
	r.printf(`</g>`)
}

func (r *boardRenderer) drawPieces(placement game.Placement) {
	r.printf(`<defs>`)
	for piece := game.Empty + 1; piece < game.ClassCount; piece++ {
		if placement.Count(piece) > 0 {
			r.printf(`<g id="%s">%s</g>`, FormatPieceName(piece), renderPieceGroup(piece))
		}
	}
	r.printf(`</defs>`)
	for index, piece := range placement {
		if piece != game.Empty {
			x, y := r.getTopLeft(game.Square(index))
			r.printf(`<use href="#%s" x="%d" y="%d"/>`, FormatPieceName(piece), x, y)
		}
	}
}
