package pairings

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"boardwatch/game/pgn"
)

// minByeDetailCount is the number of details, such as start number and points, that the present player of a bye must
// have for markUnlistedBye to apply.
const minByeDetailCount = 2

var (
	errNoHeader = errors.New("it is not PGN, TRF, a Vega pairing list or a table with columns headed White and Black; " +
		"if it is a table, add a first row such as Table,White,Black")
	errNoNames = errors.New("it is Swiss-Manager's text export of pairings, which has start numbers and no names; " +
		"export the round as PGN, or its pairing list as an Excel workbook")
)

// rowParser converts the rows of a delimited text file or of a worksheet to entries.
type rowParser struct {
	// header is the most recent header row, or nil before the first.
	header *header
	// match is the current team match, or nil if header is an ordinary one.
	match *teamMatch
	// matchCount is the number of team matches so far in the current round.
	matchCount int
	round      string
	entries    []entry
}

// addRow parses the next row, and sanitises cells in place. isData is false for a header or a row above the first one.
func (p *rowParser) addRow(cells []string, location string) (isData bool, err error) {
	for index, cell := range cells {
		cells[index] = pgn.SanitizeTagValue(cell)
	}
	if parsed := parseHeader(cells); parsed != nil {
		p.header = parsed
		p.match = nil
		return false, nil
	}
	if parsed, match := parseTeamMatchHeader(cells); parsed != nil {
		p.matchCount++
		match.number = p.matchCount
		p.header = parsed
		p.match = match
		return false, nil
	}
	if p.header == nil {
		if slices.Contains(cells, "NrW") && slices.Contains(cells, "NrS") {
			return false, errNoNames
		}
		p.readRoundTitle(cells)
		return false, nil
	}
	p.addDataRow(cells, location)
	return true, nil
}

// readRoundTitle starts a new round and returns true if cells is a title such as "Round 3".
func (p *rowParser) readRoundTitle(cells []string) bool {
	number := findRoundNumber(strings.Join(cells, " "))
	if number == "" {
		return false
	}
	if number != p.round {
		p.matchCount = 0
	}
	p.round = number
	return true
}

func (p *rowParser) addDataRow(cells []string, location string) {
	h := p.header
	e := entry{
		Table:    NormalizeLabel(h.getCell(cells, fieldTable, noSide)),
		BoardID:  h.getCell(cells, fieldBoardID, noSide),
		event:    h.getCell(cells, fieldEvent, noSide),
		location: location,
	}
	e.setPlayers(h.getPlayer(cells, white), h.getPlayer(cells, black))
	roundCell := NormalizeLabel(h.getCell(cells, fieldRound, noSide))
	if !e.isGame() {
		isTitle := p.readRoundTitle(cells) && roundCell == ""
		if isTitle || e.White.Name+e.Black.Name == "" {
			return
		}
	}
	// A spreadsheet may give the round only in its first row.
	p.round = cmp.Or(roundCell, p.round)
	e.round = p.round
	resultText := h.getResultText(cells)
	p.markUnlistedBye(&e, cells, resultText)
	e.setResult(resultText)
	// With Black's name first, a single Result column could be in either order.
	if h.isBlackFirst() && h.getCell(cells, fieldResult, noSide) != "" && e.Result != reverseResult(e.Result) {
		e.addWarningf("Black's column is before White's; %q is read with White's score first", resultText)
	}
	if p.match != nil {
		p.match.applyTo(&e)
	}
	p.entries = append(p.entries, e)
}

// markUnlistedBye detects a bye whose text is not in byeWords from the structure of the row: the result is a single
// score, and one side has several details while the other has none. It clears that other side.
func (p *rowParser) markUnlistedBye(e *entry, cells []string, resultText string) {
	if !e.isGame() || !isSingleScore(resultText) {
		return
	}
	whiteCount := p.header.countDetails(cells, white)
	blackCount := p.header.countDetails(cells, black)
	if whiteCount >= minByeDetailCount && blackCount == 0 {
		e.Black = Player{}
	} else if blackCount >= minByeDetailCount && whiteCount == 0 {
		e.White = Player{}
	}
}

func (h *header) countDetails(cells []string, s side) int {
	detailCount := 0
	for _, index := range h.detailColumns[s] {
		if index < len(cells) && cells[index] != "" {
			detailCount++
		}
	}
	return detailCount
}

// getResultText returns the Result cell, or the two players' own result cells joined with a hyphen.
func (h *header) getResultText(cells []string) string {
	return cmp.Or(h.getCell(cells, fieldResult, noSide),
		h.getCell(cells, fieldResult, white)+"-"+h.getCell(cells, fieldResult, black))
}

// getPlayer returns the side's cells, not yet normalised.
func (h *header) getPlayer(cells []string, s side) Player {
	player := Player{
		Name:   cmp.Or(h.getCell(cells, fieldName, s), h.getCell(cells, fieldLastName, s)),
		Title:  h.getCell(cells, fieldTitle, s),
		Rating: h.getCell(cells, fieldRating, s),
		FIDEID: h.getCell(cells, fieldFIDEID, s),
		Team:   h.getCell(cells, fieldTeam, s),
	}
	if firstName := h.getCell(cells, fieldFirstName, s); firstName != "" {
		player.Name = pgn.SanitizeTagValue(strings.TrimPrefix(player.Name+", "+firstName, ", "))
	}
	if title := h.getCell(cells, fieldPossibleTitle, s); titlePattern.MatchString(strings.ToUpper(title)) {
		player.Title = cmp.Or(player.Title, title)
	}
	return player
}
