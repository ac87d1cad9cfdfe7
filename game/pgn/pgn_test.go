package pgn

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const annotatedGame = `[Event "A \"quoted\" \\ name"]
[White "?"]
[Result "1-0"]

1. e4 {[%emt 0:00:12]} 1... e5 {[%emt 1:02:03] inferred: not
seen} (1... c5 {a ) in a comment} 2. Nf3 (2. c3) d6) 2. Qh5 1-0
`

func TestParseGame_KeepsOnlyMainLine(t *testing.T) {
	parsed, err := ParseGame(annotatedGame)
	require.NoError(t, err)
	assert.Equal(t, `A "quoted" \ name`, parsed.Tags.Get("event"))
	assert.Empty(t, parsed.Tags.Get("White"))
	assert.Equal(t, "1. e4 {[%emt 0:00:12]} 1... e5 {[%emt 1:02:03] inferred: not seen}\n2. Qh5", parsed.MainLine)
	assert.Len(t, parsed.Moves, 3)
	assert.Equal(t, time.Hour+2*time.Minute+15*time.Second, parsed.Elapsed)
	assert.Equal(t, annotatedGame, parsed.Tags.String()+parsed.Movetext)
}

func TestParseGame_RejectsTextThatIsNotOneGame(t *testing.T) {
	for movetext, expectedError := range map[string]string{
		"1. e4":                            "does not end with a result",
		"1. e4 {never closed *":            "unterminated comment",
		"1. e4 (1. d4 *":                   "unterminated variation",
		"1. e4 ) *":                        `unmatched ")"`,
		"1. e4 <b> *":                      `"<b>" is not a move`,
		"1. e4 *\n\n[Event \"Second\"]\n*": `"*" is not a move`,
	} {
		_, err := ParseGame("[Event \"?\"]\n\n" + movetext)
		assert.ErrorContains(t, err, expectedError, movetext)
	}
	_, err := ParseGame("1. e4 *")
	assert.ErrorContains(t, err, "no tags")
}

func TestSanitizeTagValue_ReturnsOneShortLine(t *testing.T) {
	assert.Equal(t, "a b c", SanitizeTagValue(" a\r\n\x1b b\u2028c\xff"))
	assert.Equal(t, strings.Repeat("é", 127), SanitizeTagValue(strings.Repeat("é", 200)))
}

func TestFormatGame_NumbersBlackMoveOnlyAfterInterruption(t *testing.T) {
	variation := []Ply{{MoveNumber: 2, SAN: "c3"}, {MoveNumber: 2, IsBlack: true, SAN: "d5", Comment: "inner"}}
	mainLine := []Ply{
		{MoveNumber: 1, SAN: "e4"},
		{MoveNumber: 1, IsBlack: true, SAN: "c5"},
		{MoveNumber: 2, SAN: "Nf3", Variations: [][]Ply{variation}},
		{MoveNumber: 2, IsBlack: true, SAN: "d6"},
		{MoveNumber: 3, SAN: "d4", Comment: FormatElapsedTime(61 * time.Second)},
		{MoveNumber: 3, IsBlack: true, SAN: "cxd4"},
	}
	const expected = `[White "two lines"]
[Result "*"]

{first} 1. e4 c5 2. Nf3 (2. c3 d5 {inner}) 2... d6 3. d4 {[%emt 0:01:01]}
3... cxd4 *
`
	assert.Equal(t, expected, FormatGame(Tags{{"White", "two\nlines"}, {"Result", Unfinished}}, "first", mainLine))
}

// FuzzParseGame checks that every parsed game can be formatted for a file of several games, and parses back the same.
func FuzzParseGame(f *testing.F) {
	f.Add(annotatedGame)
	f.Add("[Event \"a \xff b\"]\n*")
	f.Add("[Event \"x\\\"]\n1. e4 {\n\n[Event \"Second\"]\n\n} *")
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := ParseGame(text)
		if err != nil {
			return
		}
		tags := parsed.Tags.With("Result", parsed.Result)
		formatted := FormatParsedGame(tags, parsed.MainLine)
		assert.Equal(t, 1, strings.Count(formatted, "\n\n"))
		_, movetext, _ := strings.Cut(formatted, "\n\n")
		assert.NotRegexp(t, `(?m)^[\[%]`, movetext)
		reparsed, err := ParseGame(formatted)
		require.NoError(t, err)
		assert.Equal(t, tags, reparsed.Tags)
		assert.Len(t, reparsed.Moves, len(parsed.Moves))
	})
}
