package diagram

import (
	"encoding/xml"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"boardwatch/game"
)

type svgElement struct {
	Href string `xml:"href,attr"`
	X    int    `xml:"x,attr"`
	Y    int    `xml:"y,attr"`
}

type svgDocument struct {
	Rects       []svgElement `xml:"rect"`
	Pieces      []svgElement `xml:"use"`
	Definitions []struct {
		ID string `xml:"id,attr"`
	} `xml:"defs>g"`
}

func renderAndParse(t *testing.T, placementText, lastMove string, flipped bool) (document svgDocument) {
	placement, err := game.ParsePlacement(placementText)
	require.NoError(t, err)
	require.NoError(t, xml.Unmarshal(RenderBoard(placement, lastMove, flipped), &document))
	return document
}

func TestRenderBoard_PositionsPiecesAndLastMove(t *testing.T) {
	upright := renderAndParse(t, "6k1/8/8/8/8/8/8/K7", "b2a1", false)
	assert.Equal(t, []svgElement{{Href: "#wK", X: 0, Y: 700}, {Href: "#bK", X: 600, Y: 0}}, upright.Pieces)
	assert.Equal(t, []svgElement{{X: 100, Y: 600}, {X: 0, Y: 700}}, upright.Rects[1:])

	flipped := renderAndParse(t, "6k1/8/8/8/8/8/8/K7", "b2a1", true)
	assert.Equal(t, []svgElement{{Href: "#wK", X: 700, Y: 0}, {Href: "#bK", X: 100, Y: 700}}, flipped.Pieces)
	assert.Equal(t, []svgElement{{X: 600, Y: 100}, {X: 700, Y: 0}}, flipped.Rects[1:])
}

func TestRenderBoard_IgnoresInvalidLastMove(t *testing.T) {
	for _, move := range []string{"", "e2", "e2e9", `"/><script>`} {
		assert.Len(t, renderAndParse(t, "8/8/8/8/8/8/8/8", move, false).Rects, 1, move)
	}
}

func TestRenderPiece_IsDistinctForEveryPiece(t *testing.T) {
	start := renderAndParse(t, game.StartPosition().Placement().String(), "", false)
	require.Len(t, start.Definitions, 12)
	drawings := map[string]bool{}
	for i, definition := range start.Definitions {
		piece := game.Piece(i + 1)
		assert.Equal(t, FormatPieceName(piece), definition.ID)
		assert.NoError(t, xml.Unmarshal(RenderPiece(piece), new(svgDocument)))
		drawings[string(RenderPiece(piece))] = true
	}
	assert.Len(t, drawings, 12)
}
