package pairings

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// matchBoardPattern matches a board label of a team match, "2.3" or "3", with the match in group 1 and the board in 2.
var matchBoardPattern = regexp.MustCompile(`^(?:(\d{1,4})[.,/])?(\d{1,3})$`)

// teamMatch is one section of the board pairings that Swiss-Manager and chess-results export for a team event. Its
// header row names the teams, and each team's players are listed below its name whatever their colour:
//
//	Bo.,2,Alpha Club,Rtg,-,12,Beta Club,Rtg,0 : 0
//	1.1,FM,"Player, A",2301,-,,"Player, B",2200,1 - 0
type teamMatch struct {
	// number is the match's 1-based index in the round, which is used if the board labels do not give one.
	number     int
	firstTeam  string
	secondTeam string
	lastBoard  int
}

// parseTeamMatchHeader returns nil unless cells is the header row of a team match. In the returned header, the side
// white is the first team.
func parseTeamMatchHeader(cells []string) (*header, *teamMatch) {
	separatorIndex := slices.Index(cells, "-")
	if separatorIndex < 0 || lookUpHeading(cells[0]).field != fieldBoard {
		return nil, nil
	}
	h := &header{columns: map[columnKey][]int{{field: fieldTable}: {0}}, columnCount: len(cells)}
	lastPlayerIndex := 0
	for index := 1; index < len(cells); index++ {
		s := white
		if index > separatorIndex {
			s = black
		}
		switch {
		case !strings.ContainsFunc(cells[index], unicode.IsLetter):
			continue
		case h.findNameColumn(s) < 0:
			h.columns[columnKey{field: fieldName, side: s}] = []int{index}
			h.columns[columnKey{field: fieldPossibleTitle, side: s}] = []int{index - 1}
		case lookUpHeading(cells[index]).field == fieldResult:
			continue
		default:
			h.columns[columnKey{field: lookUpHeading(cells[index]).field, side: s}] = []int{index}
		}
		lastPlayerIndex = index
	}
	if h.findNameColumn(white) < 0 || h.findNameColumn(black) < 0 {
		return nil, nil
	}
	// The results are below the match score, which follows the second team's columns.
	offset := slices.IndexFunc(cells[lastPlayerIndex+1:], func(cell string) bool { return cell != "" })
	h.columns[columnKey{field: fieldResult}] = []int{lastPlayerIndex + 1 + max(offset, 0)}
	return h, &teamMatch{firstTeam: h.getCell(cells, fieldName, white), secondTeam: h.getCell(cells, fieldName, black)}
}

// applyTo sets the teams, the table and the colours of e, whose White is the first team's player on entry. The export
// has no colours, so it applies FIDE's default: the first team has White on the odd boards.
func (m *teamMatch) applyTo(e *entry) {
	e.White.Team = m.firstTeam
	e.Black.Team = m.secondTeam
	if m.number == 1 && m.lastBoard == 0 {
		e.warnings = append(e.warnings, "the file gives no colours, so the first team of each match is assumed to have "+
			"White on the odd boards; if your rules differ, export the round as PGN")
	}
	board := m.lastBoard + 1
	matchNumber := ""
	if match := matchBoardPattern.FindStringSubmatch(e.Table); match != nil {
		matchNumber = match[1]
		// A spreadsheet stores the label 1.10 as the number 1.1.
		if match[2]+"0" != strconv.Itoa(board) {
			board, _ = strconv.Atoi(match[2]) // the pattern admits only short integers
		}
	} else if e.isGame() {
		e.addWarningf("%.40q is not a board such as 1.2, so board %d is assumed", e.Table, board)
	}
	m.lastBoard = board
	e.Table = cmp.Or(matchNumber, strconv.Itoa(m.number)) + "." + strconv.Itoa(board)
	if board%2 == 0 {
		e.White, e.Black = e.Black, e.White
		e.Result = reverseResult(e.Result)
	}
}
