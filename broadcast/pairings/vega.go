package pairings

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"boardwatch/game/pgn"

	"github.com/maruel/natural"
)

var (
	// vegaGamePattern has the player, the player's colour, the opponent and the table in groups 1 to 4.
	vegaGamePattern   = regexp.MustCompile(`(?i)^(.+) plays with (white|black) VS (.+) in board (\d+)$`)
	vegaTitlePattern  = regexp.MustCompile(`(?i)^(.*?):? ?Pairing of round (\d+)`)
	vegaRulePattern   = regexp.MustCompile(`^[-=]*$`)
	vegaMarkerPattern = regexp.MustCompile(`(?i)plays\s+with\s+(?:white|black)\s+VS\s`)
)

// vegaList accumulates Vega's alphabetical pairing list, which has each game twice: once under each player.
type vegaList struct {
	event   string
	round   string
	entries []entry
	// entriesByTable has the first entry for each round and table.
	entriesByTable map[[2]string]entry
}

// parseVega reads Vega's pairing list sorted by name, and returns its games in table order.
func parseVega(text string) ([]entry, error) {
	if !vegaMarkerPattern.MatchString(text) {
		return nil, nil
	}
	list := vegaList{entriesByTable: map[[2]string]entry{}}
	for index, line := range strings.Split(text, "\n") {
		if err := list.addLine(pgn.SanitizeTagValue(line), formatLine(index+1)); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(list.entries, func(a, b entry) int { return natural.Compare(a.Table, b.Table) })
	return list.entries, nil
}

func (l *vegaList) addLine(line, location string) error {
	if title := vegaTitlePattern.FindStringSubmatch(line); title != nil {
		l.event = title[1]
		l.round = NormalizeLabel(title[2])
		return nil
	}
	if vegaRulePattern.MatchString(line) {
		return nil
	}
	e := entry{event: l.event, round: l.round, location: location}
	match := vegaGamePattern.FindStringSubmatch(line)
	if match == nil {
		e.addWarningf("%.80q is not a game", line)
		l.entries = append(l.entries, e)
		return nil
	}
	e.Table = NormalizeLabel(match[4])
	e.setPlayers(Player{Name: match[1]}, Player{Name: match[3]})
	if strings.EqualFold(match[2], "black") {
		e.White, e.Black = e.Black, e.White
	}
	if e.isGame() {
		key := [2]string{e.round, e.Table}
		if first, exists := l.entriesByTable[key]; exists {
			if first.Pairing != e.Pairing {
				return fmt.Errorf("%s and %s disagree about board %s; export the list again", first.location, location, e.Table)
			}
			return nil
		}
		l.entriesByTable[key] = e
	}
	l.entries = append(l.entries, e)
	return nil
}
