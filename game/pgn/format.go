package pgn

import (
	"fmt"
	"strings"
	"time"
)

// maxLineLength is the limit of the export format.
const maxLineLength = 79

// Ply is one move to be formatted, with its annotations.
type Ply struct {
	// MoveNumber is the full move number.
	MoveNumber int
	IsBlack    bool
	SAN        string
	// Comment follows the move, unless it is empty. It must not contain a brace or a line break.
	Comment string
	// Variations are lines that replace this ply. None may be empty.
	Variations [][]Ply
}

// FormatGame returns a game in export format. openingComment precedes the first move, unless it is empty, and has
// the restrictions of Ply.Comment. The movetext ends with the value of the Result tag.
func FormatGame(tags Tags, openingComment string, mainLine []Ply) string {
	tokens := appendComment(nil, openingComment)
	tokens = appendLine(tokens, mainLine)
	tokens = append(tokens, tags.Get("Result"))
	return tags.String() + wrapTokens(tokens, maxLineLength) + "\n"
}

// FormatParsedGame returns a game in export format from the Game.MainLine of a parsed game. The movetext ends with
// the value of the Result tag.
func FormatParsedGame(tags Tags, mainLine string) string {
	if mainLine != "" {
		mainLine += " "
	}
	return tags.String() + mainLine + tags.Get("Result") + "\n"
}

// FormatElapsedTime returns the %emt command for a move's comment, rounded to seconds.
func FormatElapsedTime(elapsed time.Duration) string {
	seconds := int(elapsed.Round(time.Second).Seconds())
	return fmt.Sprintf("[%%emt %d:%02d:%02d]", seconds/3600, seconds/60%60, seconds%60)
}

// appendLine appends the tokens of line. A move by Black has a number unless it directly follows White's move.
func appendLine(tokens []string, line []Ply) []string {
	followsMove := false
	for _, ply := range line {
		switch {
		case !ply.IsBlack:
			tokens = append(tokens, fmt.Sprintf("%d. %s", ply.MoveNumber, ply.SAN))
		case followsMove:
			tokens = append(tokens, ply.SAN)
		default:
			tokens = append(tokens, fmt.Sprintf("%d... %s", ply.MoveNumber, ply.SAN))
		}
		tokens = appendComment(tokens, ply.Comment)
		for _, variation := range ply.Variations {
			firstIndex := len(tokens)
			tokens = appendLine(tokens, variation)
			tokens[firstIndex] = "(" + tokens[firstIndex]
			tokens[len(tokens)-1] += ")"
		}
		followsMove = ply.Comment == "" && len(ply.Variations) == 0
	}
	return tokens
}

func appendComment(tokens []string, comment string) []string {
	if comment == "" {
		return tokens
	}
	return append(tokens, "{"+comment+"}")
}

// wrapTokens joins tokens into lines of at most lineLength bytes, except that it never splits a token or separates a
// move number from the next token.
func wrapTokens(tokens []string, lineLength int) string {
	var text strings.Builder
	column := 0
	for i := 0; i < len(tokens); i++ {
		token := tokens[i]
		if strings.HasSuffix(token, ".") && i+1 < len(tokens) {
			i++
			token += " " + tokens[i]
		}
		if column > 0 && column+1+len(token) > lineLength {
			text.WriteByte('\n')
			column = 0
		} else if column > 0 {
			text.WriteByte(' ')
			column++
		}
		text.WriteString(token)
		column += len(token)
	}
	return text.String()
}
