package pairings

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

// nameLikePattern matches a cell that could be a name, or the part of one after a comma.
var nameLikePattern = regexp.MustCompile(`^[\p{Lu}\p{Lo}][\pL\pM .'’-]*$`)

// csvRow is one record of a delimited text file.
type csvRow struct {
	cells      []string
	lineNumber int
	// followsSpace is true for each cell that is unquoted and has a space after its separator.
	followsSpace []bool
}

// parseCSV reads delimited text, with the first separator that yields a header.
func parseCSV(text string) ([]entry, error) {
	for _, separator := range "\t;,|" {
		if entries, err := parseDelimited(text, separator); !errors.Is(err, errNoHeader) {
			return entries, err
		}
	}
	return nil, errNoHeader
}

func parseDelimited(text string, separator rune) ([]entry, error) {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma = separator
	reader.FieldsPerRecord = -1
	reader.LazyQuotes = true
	reader.TrimLeadingSpace = separator != '\t'
	lines := strings.Split(text, "\n")
	var parser rowParser
	for {
		row, err := readCSVRow(reader, lines)
		switch {
		case err != nil && parser.header == nil:
			return nil, errNoHeader
		case errors.Is(err, io.EOF):
			return parser.entries, nil
		case err != nil:
			return nil, err
		}
		hasMultilineName := parser.header != nil && parser.header.hasMultilineName(row.cells)
		isData, err := parser.addRow(row.cells, formatLine(row.lineNumber))
		switch {
		case err != nil:
			return nil, err
		case isData && hasMultilineName:
			return nil, fmt.Errorf("line %d: a name continues on the next line; close its quote", row.lineNumber)
		case isData:
			if err := parser.header.checkAlignment(row, separator); err != nil {
				return nil, err
			}
		}
	}
}

// readCSVRow reads the next record. lines is the reader's input, split at newlines.
func readCSVRow(reader *csv.Reader, lines []string) (csvRow, error) {
	cells, err := reader.Read()
	if err != nil {
		return csvRow{}, err
	}
	row := csvRow{cells: cells, followsSpace: make([]bool, len(cells))}
	row.lineNumber, _ = reader.FieldPos(0)
	for index := 1; index < len(cells); index++ {
		lineNumber, column := reader.FieldPos(index)
		line := lines[lineNumber-1]
		offset := column - 1
		row.followsSpace[index] = offset > 0 && offset < len(line) && line[offset-1] == ' ' && line[offset] != '"'
	}
	return row, nil
}

func (h *header) hasMultilineName(cells []string) bool {
	names := strings.TrimSpace(h.getCell(cells, fieldName, white)) + strings.TrimSpace(h.getCell(cells, fieldName, black))
	return strings.Contains(names, "\n")
}

// checkAlignment returns an error if an unquoted separator in a name appears to have shifted the row's cells.
func (h *header) checkAlignment(row csvRow, separator rune) error {
	// A title or a footer has no two name cells.
	if h.getPlayer(row.cells, white).Name == "" || h.getPlayer(row.cells, black).Name == "" {
		return nil
	}
	var parsed entry
	parsed.setPlayers(h.getPlayer(row.cells, white), h.getPlayer(row.cells, black))
	extraCells := row.cells[min(h.columnCount, len(row.cells)):]
	if parsed.isGame() && slices.ContainsFunc(extraCells, func(cell string) bool { return cell != "" }) {
		return fmt.Errorf("line %d has more cells than the header; put quotes round a name that contains %q",
			row.lineNumber, separator)
	}
	// Of the separators, only the comma is usual in names.
	if separator != ',' || (!parsed.isGame() && len(parsed.warnings) == 0) {
		return nil
	}
	if cell, fieldLabel := h.findMisplacedName(row.cells); cell != "" {
		return fmt.Errorf("line %d has %.40q where a %s should be; correct it, or put quotes round a name that contains ','",
			row.lineNumber, cell, fieldLabel)
	}
	if name := h.findSplitName(row); name != "" {
		return fmt.Errorf("line %d: %.80q is split across two columns; put quotes round a name that contains ','",
			row.lineNumber, name)
	}
	return nil
}

// findMisplacedName returns a result, rating or id cell that holds a name instead, and a label for that field.
func (h *header) findMisplacedName(cells []string) (cell, fieldLabel string) {
	resultCell := h.getCell(cells, fieldResult, noSide)
	if _, _, ok := parseResult(resultCell); !ok && nameLikePattern.MatchString(resultCell) {
		return resultCell, "result"
	}
	for _, s := range []side{white, black} {
		for _, f := range []field{fieldRating, fieldFIDEID} {
			numberCell := h.getCell(cells, f, s)
			if _, ok := parseNumber(numberCell); !ok && nameLikePattern.MatchString(numberCell) {
				return numberCell, "number"
			}
		}
	}
	return "", ""
}

// findSplitName returns a name written as "Last, First" without quotes, or "". It requires a space after that comma, no
// space after some other comma, and a name in a column after both players' names.
func (h *header) findSplitName(row csvRow) string {
	nameColumns := []int{h.findNameColumn(white), h.findNameColumn(black)}
	laterCells := row.cells[min(slices.Max(nameColumns)+1, len(row.cells)):]
	hasSurplusName := slices.ContainsFunc(laterCells, func(cell string) bool {
		_, _, isResult := parseResult(cell)
		return !isResult && nameLikePattern.MatchString(cell)
	})
	hasCellWithoutSpace := false
	for index := 1; index < len(row.cells); index++ {
		hasCellWithoutSpace = hasCellWithoutSpace || (row.cells[index] != "" && !row.followsSpace[index])
	}
	if !hasSurplusName || !hasCellWithoutSpace {
		return ""
	}
	for _, index := range nameColumns {
		next := index + 1
		if next >= len(row.cells) || row.followsSpace[index] || strings.Contains(row.cells[index], ",") {
			continue
		}
		if row.followsSpace[next] && nameLikePattern.MatchString(row.cells[next]) {
			return row.cells[index] + ", " + row.cells[next]
		}
	}
	return ""
}
