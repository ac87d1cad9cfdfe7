package diagram

import (
	"fmt"
	"strings"

	"boardwatch/game"
)

// pieceShape is the drawing of a piece type, in a box of squareSize by squareSize.
type pieceShape struct {
	// body is SVG elements, from back to front, that are filled and outlined.
	body string
	// detailPath is the path data of lines on the body, which are light on a black piece.
	detailPath string
}

const (
	baseElement      = `<path d="M25 88h50a3 3 0 0 0 3-3v-2c0-4-3-7-7-7H29c-4 0-7 3-7 7v2a3 3 0 0 0 3 3z"/>`
	baseDetailPath   = "M33 76h34"
	collarElement    = `<rect x="29" y="67" width="42" height="9" rx="3"/>`
	collarDetailPath = "M35 67h30"
)

// pieceShapes is keyed by the upper-case piece letter.
var pieceShapes = map[string]pieceShape{
	"P": {
		body: `<path d="M43 50c0 12-4 20-11 27h36c-7-7-11-15-11-27z"/><circle cx="50" cy="33" r="12"/>` +
			`<rect x="36" y="43" width="28" height="8" rx="4"/>` +
			`<path d="M29 88h42a3 3 0 0 0 3-3v-2c0-4-3-7-7-7H33c-4 0-7 3-7 7v2a3 3 0 0 0 3 3z"/>`,
	},
	"N": {
		body: `<path d="M30 76c0-11 7-16 13-21 3-3 5-6 5-10-4 4-8 5-13 6-3 2-4 7-9 7-5 0-11-4-11-9 ` +
			`0-4 4-7 7-12 3-5 5-10 12-14l1-12 10 8c20 0 31 16 31 36 0 8-1 15-4 21z"/>` + baseElement,
		detailPath: baseDetailPath + "M52 27c12 4 18 18 15 40M33 35l3-2M22 49h.5",
	},
	"B": {
		body: `<path d="M42 63c-1 6-5 10-10 14h36c-5-4-9-8-10-14z"/><circle cx="50" cy="15" r="5"/>` +
			`<path d="M50 20c-11 8-18 16-18 25 0 6 3 10 7 13h22c4-3 7-7 7-13 0-9-7-17-18-25z"/>` +
			`<rect x="34" y="57" width="32" height="8" rx="4"/>` + baseElement,
		detailPath: "M37 76h26M41 57h18M57 32l-8 13",
	},
	"R": {
		body: `<path d="M35 40l-4 37h38l-4-37z"/>` +
			`<path d="M27 17h11v9h7v-9h10v9h7v-9h11v17l-7 8H34l-7-8z"/>` + baseElement,
		detailPath: baseDetailPath + "M37 42h26",
	},
	"Q": {
		body: `<path d="M32 68L17 32l18 18-2-28 12 25 5-30 5 30 12-25-2 28 18-18-15 36z"/>` +
			`<circle cx="16" cy="30" r="4.5"/><circle cx="32" cy="20" r="4.5"/><circle cx="50" cy="15" r="4.5"/>` +
			`<circle cx="68" cy="20" r="4.5"/><circle cx="84" cy="30" r="4.5"/>` + collarElement + baseElement,
		detailPath: baseDetailPath + collarDetailPath,
	},
	"K": {
		body: `<path d="M46 7h8v7h7v8h-7v14h-8V22h-7v-8h7z"/>` +
			`<path d="M34 68c-2-9-11-15-11-24 0-7 13-12 27-12s27 5 27 12c0 9-9 15-11 24z"/>` + collarElement + baseElement,
		detailPath: baseDetailPath + collarDetailPath + "M50 42l6 8-6 8-6-8z",
	},
}

// piecePalette has the colours of one side's pieces.
type piecePalette struct {
	fill    string
	outline string
	detail  string
}

var (
	whitePalette = piecePalette{fill: "#fffdf7", outline: "#26241f", detail: "#26241f"}
	blackPalette = piecePalette{fill: "#34322e", outline: "#161512", detail: "#d9d4c5"}
)

// FormatPieceName returns a name such as wK or bP. The names are distinct even where case is ignored.
func FormatPieceName(piece game.Piece) string {
	letter := strings.ToUpper(piece.String())
	if letter == piece.String() {
		return "w" + letter
	}
	return "b" + letter
}

// RenderPiece returns an SVG document of one piece on a transparent background.
func RenderPiece(piece game.Piece) []byte {
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 100 100">%s</svg>`,
		renderPieceGroup(piece))
}

// renderPieceGroup returns the SVG group that draws piece.
func renderPieceGroup(piece game.Piece) string {
	name := FormatPieceName(piece)
	palette := whitePalette
	if name[0] == 'b' {
		palette = blackPalette
	}
	shape := pieceShapes[name[1:]]
	return fmt.Sprintf(`<g fill="%s" stroke="%s" stroke-width="3" stroke-linejoin="round" stroke-linecap="round">%s`+
		`<path fill="none" stroke="%s" stroke-width="2.6" d="%s"/></g>`,
		palette.fill, palette.outline, shape.body, palette.detail, shape.detailPath)
}
