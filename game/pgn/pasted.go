package pgn

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	lineCommentPattern = regexp.MustCompile(`\{[^}]*\}|;[^\n]*`)
	moveNumberPattern  = regexp.MustCompile(`^(\d{1,4})?(\.+|…)`)
)

// PastedMoves is the main line of text that a person typed or pasted.
type PastedMoves struct {
	Tags Tags
	// Moves are not checked, and may be in SAN or in UCI notation.
	Moves []string
	// FirstMoveNumber is the number before the first move, or 0. StartsWithBlack means that an ellipsis followed it.
	FirstMoveNumber int
	StartsWithBlack bool
}

// ParsePastedMoves parses a game, or part of one, in import format: tags, move numbers and the result are optional. It
// skips comments, variations and annotation glyphs.
func ParsePastedMoves(text string) (PastedMoves, error) {
	var parsed PastedMoves
	var movetext string
	parsed.Tags, movetext = splitTagSection(strings.TrimLeft(text, whiteSpace+"\ufeff"))
	tokens, err := tokenizeMainLine(lineCommentPattern.ReplaceAllString(movetext, " "))
	if err != nil {
		return parsed, err
	}
	for _, token := range tokens {
		if match := moveNumberPattern.FindStringSubmatch(token); match != nil {
			token = token[len(match[0]):]
			if len(parsed.Moves) == 0 {
				number, _ := strconv.Atoi(match[1]) // The result is 0 for an ellipsis with no number.
				parsed.FirstMoveNumber = max(parsed.FirstMoveNumber, number)
				parsed.StartsWithBlack = match[2] != "."
			}
		}
		if token != "" && token[0] != '$' && token != "½-½" && !slices.Contains(results, token) {
			parsed.Moves = append(parsed.Moves, token)
		}
	}
	return parsed, nil
}
