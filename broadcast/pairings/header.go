package pairings

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// field is the meaning of a column.
type field int

const (
	fieldUnknown field = iota
	fieldBlank
	fieldTable
	fieldBoard
	fieldBoardID
	fieldNumber
	fieldRound
	fieldEvent
	fieldResult
	fieldName
	fieldFirstName
	fieldLastName
	fieldTitle
	fieldRating
	fieldFIDEID
	fieldTeam
	// fieldPossibleTitle is a column with no heading, whose values count only if they are titles.
	fieldPossibleTitle
)

type side int

const (
	noSide side = iota
	white
	black
)

// columnKey identifies a column by its meaning.
type columnKey struct {
	field field
	side  side
}

var (
	// playerFields are the fields that can have one column for each side.
	playerFields = []field{
		fieldResult, fieldName, fieldFirstName, fieldLastName, fieldTitle, fieldRating, fieldFIDEID, fieldTeam,
	}

	sideHeadings = map[side]string{
		white: "white weiß blancs blancas bianco wit brancas bílý biely białe világos beyaz vit hvid hvit белые w",
		black: "black schwarz noirs negras nero zwart pretas černý čierny czarne sötét siyah svart sort черные b",
	}
	fieldHeadings = map[field]string{
		fieldTable: "table tableno tablenumber table# tbl tisch mesa tafel tavolo stůl stół masa стол",
		fieldBoard: "board boardno boardnumber board# bo bd bd# brd br brett bord ech echiquier tablero sc " +
			"tab šach szach tábla доска",
		fieldBoardID: "boardid camera device",
		fieldNumber:  "no nr # number čís ном",
		fieldRound:   "round roundno roundnumber round# rd rnd runde ronde ronda turno rodada kolo runda тур",
		fieldEvent:   "event tournament",
		fieldResult: "result results res ergebnis erg resultat resultado risultato uitslag " +
			"výsledek výsledok wynik eredmény sonuç результат",
		fieldName: "name player playername fullname pieces spieler teilnehmer nom nombre nome naam speler " +
			"jméno meno nazwisko név isim namn navn имя",
		fieldFirstName: "first firstname forename givenname",
		fieldLastName:  "last lastname surname familyname",
		fieldTitle:     "title tit titel",
		fieldRating:    "rating rtg rtng rtgi elo fiderating fideelo рейт рейтинг",
		fieldFIDEID:    "fideid idfide fideno",
		fieldTeam:      "team mannschaft équipe equipo squadra",
	}
	columnKeysByHeading = indexHeadings()
)

// indexHeadings returns the meaning of every known normalised heading.
func indexHeadings() map[string]columnKey {
	keys := map[string]columnKey{"": {field: fieldBlank}}
	for f, headings := range fieldHeadings {
		for _, heading := range splitHeadings(headings) {
			keys[heading] = columnKey{field: f}
		}
	}
	for s, colours := range sideHeadings {
		for _, colour := range splitHeadings(colours) {
			indexSideHeadings(keys, s, colour)
		}
	}
	return keys
}

// indexSideHeadings adds the combinations of colour and each player field, in both orders.
func indexSideHeadings(keys map[string]columnKey, s side, colour string) {
	for _, f := range playerFields {
		for _, heading := range splitHeadings(fieldHeadings[f]) {
			keys[colour+heading] = columnKey{field: f, side: s}
			keys[heading+colour] = columnKey{field: f, side: s}
		}
	}
	// W or B alone is a count of wins or of games with Black.
	if len(colour) > 1 {
		keys[colour] = columnKey{field: fieldName, side: s}
	}
}

func splitHeadings(list string) []string {
	headings := strings.Fields(list)
	for index, heading := range headings {
		headings[index] = normalizeHeading(heading)
	}
	return headings
}

// normalizeHeading folds case, and removes accents, spaces and punctuation.
func normalizeHeading(heading string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '#' {
			return r
		}
		return -1
	}, norm.NFD.String(strings.ReplaceAll(strings.ToLower(heading), "ß", "ss")))
}

func lookUpHeading(heading string) columnKey { return columnKeysByHeading[normalizeHeading(heading)] }

// header describes the columns of the rows below it.
type header struct {
	// columns holds the indexes of the columns with each meaning.
	columns     map[columnKey][]int
	columnCount int
	// detailColumns holds, by side, the columns whose heading occurs once for each player, whether it is known or not.
	// Names and results are excluded.
	detailColumns map[side][]int
}

// parseHeader returns nil unless cells has the headings of two players' names.
func parseHeader(cells []string) *header {
	// A row with a table number is a game, even if its players are named White and Black.
	if slices.ContainsFunc(cells, integerPattern.MatchString) {
		return nil
	}
	h := &header{columns: map[columnKey][]int{}, columnCount: len(cells)}
	for index, heading := range cells {
		key := lookUpHeading(heading)
		h.columns[key] = append(h.columns[key], index)
	}
	first, second := white, black
	if h.isBlackFirst() {
		first, second = black, white
	}
	h.splitRepeatedColumns(first, second)
	if h.findNameColumn(white) < 0 || h.findNameColumn(black) < 0 {
		return nil
	}
	h.findDetailColumns(cells, first, second)
	h.resolveTableColumn()
	h.inferTitleColumns()
	h.inferResultColumn()
	return h
}

// findNameColumn returns the index of the column with the side's name or last name, or -1.
func (h *header) findNameColumn(s side) int {
	for _, f := range []field{fieldName, fieldLastName} {
		if indexes := h.columns[columnKey{field: f, side: s}]; len(indexes) > 0 {
			return indexes[0]
		}
	}
	return -1
}

func (h *header) isBlackFirst() bool {
	blackIndex := h.findNameColumn(black)
	return blackIndex >= 0 && blackIndex < h.findNameColumn(white)
}

// splitRepeatedColumns assigns a player field whose heading occurs twice to the first and the second side.
func (h *header) splitRepeatedColumns(first, second side) {
	for _, f := range playerFields {
		indexes := h.columns[columnKey{field: f}]
		if len(indexes) == 2 && h.columns[columnKey{field: f, side: first}] == nil {
			h.columns[columnKey{field: f, side: first}] = indexes[:1]
			h.columns[columnKey{field: f, side: second}] = indexes[1:]
			delete(h.columns, columnKey{field: f})
		}
	}
}

func (h *header) findDetailColumns(cells []string, first, second side) {
	indexesByHeading := map[string][]int{}
	for index, heading := range cells {
		if f := lookUpHeading(heading).field; f != fieldBlank && f != fieldName && f != fieldResult {
			indexesByHeading[heading] = append(indexesByHeading[heading], index)
		}
	}
	h.detailColumns = map[side][]int{}
	for _, indexes := range indexesByHeading {
		if len(indexes) == 2 {
			h.detailColumns[first] = append(h.detailColumns[first], indexes[0])
			h.detailColumns[second] = append(h.detailColumns[second], indexes[1])
		}
	}
}

// resolveTableColumn decides whether Board and Number columns hold the table, the board id or neither.
func (h *header) resolveTableColumn() {
	tableKey := columnKey{field: fieldTable}
	boardIDKey := columnKey{field: fieldBoardID}
	boardColumns := h.columns[columnKey{field: fieldBoard}]
	numberColumns := h.columns[columnKey{field: fieldNumber}]
	switch {
	case h.columns[tableKey] != nil:
		if h.columns[boardIDKey] == nil {
			h.columns[boardIDKey] = boardColumns
		}
	case boardColumns != nil:
		h.columns[tableKey] = boardColumns
	case len(numberColumns)%2 == 1: // the players' start numbers take two columns
		h.columns[tableKey] = numberColumns[:1]
	}
}

// inferTitleColumns handles Swiss-Manager's layout, which has the title before the name and with no heading.
func (h *header) inferTitleColumns() {
	for _, s := range []side{white, black} {
		if index := h.findNameColumn(s) - 1; slices.Contains(h.columns[columnKey{field: fieldBlank}], index) {
			h.columns[columnKey{field: fieldPossibleTitle, side: s}] = []int{index}
		}
	}
}

// inferResultColumn handles a symmetric layout in an unknown language, where the result is the only column between the
// names that does not describe a player.
func (h *header) inferResultColumn() {
	resultKey := columnKey{field: fieldResult}
	hasResult := h.columns[resultKey] != nil || h.columns[columnKey{field: fieldResult, side: white}] != nil
	if hasResult || len(h.detailColumns) == 0 {
		return
	}
	left := min(h.findNameColumn(white), h.findNameColumn(black))
	right := max(h.findNameColumn(white), h.findNameColumn(black))
	isDetail := map[int]bool{}
	for _, index := range slices.Concat(h.detailColumns[white], h.detailColumns[black]) {
		isDetail[index] = true
	}
	candidates := slices.DeleteFunc(slices.Clone(h.columns[columnKey{field: fieldUnknown}]), func(index int) bool {
		return index < left || index > right || isDetail[index]
	})
	if len(candidates) == 1 {
		h.columns[resultKey] = candidates
	}
}

// getCell returns the value of a field in cells, or "" if there is no such column.
func (h *header) getCell(cells []string, f field, s side) string {
	if indexes := h.columns[columnKey{field: f, side: s}]; len(indexes) > 0 && indexes[0] < len(cells) {
		return cells[indexes[0]]
	}
	return ""
}
