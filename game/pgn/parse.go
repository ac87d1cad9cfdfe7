package pgn

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// Unfinished is the result of a game that has not ended.
	Unfinished = "*"
	// InferredMarker is the word in a move's comment that sets Move.Inferred.
	InferredMarker = "inferred"

	whiteSpace = " \t\r\n"
)

var (
	results    = []string{"1-0", "0-1", "1/2-1/2", Unfinished}
	sanPattern = regexp.MustCompile(
		`^(?:[KQRBN][a-h]?[1-8]?x?[a-h][1-8]|(?:[a-h]x)?[a-h][1-8](?:=[QRBN])?|O-O(?:-O)?)[+#]?$`)
)

// Game is one parsed game.
type Game struct {
	Tags Tags
	// Movetext is the unmodified text after the tags.
	Movetext string
	// MainLine is the movetext without variations and result. It is sanitized, so it cannot start another game when
	// it is written to a file of several.
	MainLine string
	Moves    []Move
	// Elapsed is the sum of the main line's %emt times.
	Elapsed time.Duration
	Result  string
}

// Move is one parsed ply of the main line.
type Move struct {
	SAN string
	// Inferred means that the move's comment contains InferredMarker.
	Inferred bool
}

// ParseGame parses one game in export format. With an error, it also returns the tags and moves that precede it.
func ParseGame(text string) (Game, error) {
	var parsed Game
	parsed.Tags, parsed.Movetext = splitTagSection(text)
	tokens, err := tokenizeMainLine(parsed.Movetext)
	if last := len(tokens) - 1; last >= 0 && slices.Contains(results, tokens[last]) {
		parsed.Result = strings.Clone(tokens[last])
		tokens = tokens[:last]
	} else if err == nil {
		err = errors.New("the movetext does not end with a result")
	}
	if len(parsed.Tags) == 0 {
		err = errors.New("the game has no tags")
	}
	for _, token := range tokens {
		switch {
		case token[0] == '{':
			parsed.applyComment(token)
		case isMoveNumber(token):
			// Move numbers are redundant.
		case sanPattern.MatchString(token):
			parsed.Moves = append(parsed.Moves, Move{SAN: token})
		default:
			return parsed, cmp.Or(err, fmt.Errorf("%.20q is not a move", token))
		}
	}
	parsed.MainLine = wrapTokens(tokens, maxLineLength-len(" 1/2-1/2"))
	return parsed, err
}

// applyComment adds the information of a comment token that follows the moves parsed so far.
func (g *Game) applyComment(comment string) {
	g.Elapsed += parseElapsedTime(comment)
	if len(g.Moves) > 0 && strings.Contains(comment, InferredMarker) {
		g.Moves[len(g.Moves)-1].Inferred = true
	}
}

func splitTagSection(text string) (tags Tags, movetext string) {
	movetext = text
	for line := range strings.Lines(text) {
		tag, isTag := ParseTag(line)
		if !isTag {
			break
		}
		tags = append(tags, tag)
		movetext = movetext[len(line):]
	}
	return tags, strings.TrimLeft(movetext, whiteSpace)
}

// tokenizeMainLine returns the tokens outside all variations. A comment is one token, sanitized and with its braces.
// With an error, it also returns the tokens that precede it.
func tokenizeMainLine(movetext string) ([]string, error) {
	var tokens []string
	depth := 0
	for len(movetext) > 0 {
		token := ""
		length := 1
		switch movetext[0] {
		case ' ', '\t', '\r', '\n':
			// White space only separates tokens.
		case '(':
			depth++
		case ')':
			depth--
			if depth < 0 {
				return tokens, errors.New(`the movetext has an unmatched ")"`)
			}
		case '{':
			comment, _, isClosed := strings.Cut(movetext[1:], "}")
			if !isClosed {
				return tokens, errors.New("the movetext has an unterminated comment")
			}
			token = "{" + SanitizeTagValue(comment) + "}"
			length = len(comment) + len("{}")
		default:
			length = strings.IndexAny(movetext, whiteSpace+"(){")
			if length < 0 {
				length = len(movetext)
			}
			token = movetext[:length]
		}
		movetext = movetext[length:]
		if token != "" && depth == 0 {
			tokens = append(tokens, token)
		}
	}
	if depth > 0 {
		return tokens, errors.New("the movetext has an unterminated variation")
	}
	return tokens, nil
}

// isMoveNumber reports whether token has the form "12." or "12...".
func isMoveNumber(token string) bool {
	digits, hasDot := strings.CutSuffix(strings.TrimSuffix(token, ".."), ".")
	_, err := strconv.ParseUint(digits, 10, 16)
	return hasDot && err == nil
}

// parseElapsedTime returns the time of a comment token that starts with an %emt command, or zero.
func parseElapsedTime(comment string) time.Duration {
	text, hasCommand := strings.CutPrefix(comment, "{[%emt ")
	text, _, _ = strings.Cut(text, "]")
	timeOfDay, err := time.Parse(time.TimeOnly, text)
	if !hasCommand || err != nil {
		return 0
	}
	return timeOfDay.Sub(timeOfDay.Truncate(24 * time.Hour))
}
