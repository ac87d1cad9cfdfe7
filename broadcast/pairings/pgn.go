package pairings

import (
	"cmp"
	"fmt"
	"strings"

	"boardwatch/game/pgn"
)

const maxTagsPerGame = 100

// parsePGN reads the tag section of each game. It returns no entries for text without tags.
func parsePGN(text string) ([]entry, error) {
	var entries []entry
	var tags pgn.Tags
	firstLineNumber := 0
	hasMovetext := false
	for index, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(line)
		tag, isTag := pgn.ParseTag(line)
		if !isTag {
			if len(tags) > 0 && strings.HasPrefix(line, "[") && !strings.HasPrefix(line, "[%") {
				return nil, fmt.Errorf(`line %d is not one whole tag, such as [White "Name"]`, index+1)
			}
			hasMovetext = hasMovetext || line != ""
			continue
		}
		// Some programs write no movetext, so a repeated tag also starts the next game.
		if len(tags) > 0 && (hasMovetext || tags.Has(tag[0])) {
			entries = append(entries, newPGNEntry(tags, firstLineNumber))
			tags = nil
		}
		if len(tags) == 0 {
			firstLineNumber = index + 1
		}
		tags = append(tags, tag)
		hasMovetext = false
		if len(tags) > maxTagsPerGame {
			return nil, fmt.Errorf("line %d: the game has over %d tags", firstLineNumber, maxTagsPerGame)
		}
	}
	if len(tags) > 0 {
		entries = append(entries, newPGNEntry(tags, firstLineNumber))
	}
	return entries, nil
}

func newPGNEntry(tags pgn.Tags, lineNumber int) entry {
	getPlayer := func(colour string) Player {
		return Player{
			Name:   tags.Get(colour),
			Title:  tags.Get(colour + "Title"),
			Rating: tags.Get(colour + "Elo"),
			FIDEID: tags.Get(colour + "FideId"),
			Team:   tags.Get(colour + "Team"),
		}
	}
	// The suffix of Round "3.1" is the table, or in a team event either the table or the match.
	round, suffix, _ := strings.Cut(tags.Get("Round"), ".")
	e := entry{
		Table:    NormalizeLabel(cmp.Or(tags.Get("Table"), tags.Get("Board"), suffix)),
		BoardID:  tags.Get("BoardID"),
		event:    tags.Get("Event"),
		round:    NormalizeLabel(round),
		match:    NormalizeLabel(suffix),
		location: formatLine(lineNumber),
	}
	e.setPlayers(getPlayer("White"), getPlayer("Black"))
	e.setResult(tags.Get("Result"))
	return e
}
