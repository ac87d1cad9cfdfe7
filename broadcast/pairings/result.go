package pairings

import (
	"regexp"
	"slices"
	"strings"
)

const (
	resultDraw       = "1/2-1/2"
	resultDoubleLoss = "0-0"
)

// score is the outcome of a game for one player.
type score struct {
	// points is "1", "1/2" or "0".
	points  string
	forfeit bool
}

var (
	validResults = []string{"1-0", "0-1", resultDraw, resultDoubleLoss, "1/2-0", "0-1/2"}

	// The keys of scores and resultWords are as resultReplacer leaves lower-case text.
	scores = map[string]score{
		"1": {points: "1"}, "1.0": {points: "1"}, "w": {points: "1"},
		"0": {points: "0"}, "0.0": {points: "0"}, "l": {points: "0"},
		"1/2": {points: "1/2"}, "0.5": {points: "1/2"}, ".5": {points: "1/2"}, "=": {points: "1/2"}, "d": {points: "1/2"},
		"+": {points: "1", forfeit: true}, "x": {points: "1", forfeit: true},
		"1f": {points: "1", forfeit: true}, "1x": {points: "1", forfeit: true},
		"-": {points: "0", forfeit: true}, "f": {points: "0", forfeit: true}, "0f": {points: "0", forfeit: true},
	}
	resultWords = map[string]string{
		"draw": resultDraw, "remis": resultDraw, "remise": resultDraw, "whitewins": "1-0", "blackwins": "0-1",
	}
	resultReplacer = strings.NewReplacer(" ", "", ":", "-", "–", "-", "—", "-", "−", "-", ",", ".", "½", "1/2")

	noResultPattern = regexp.MustCompile(`^(?:[*?._]*|--?|vs?\.?|tbd|pending|playing|ongoing|postponed|adjourned)$`)
	// scorePairPattern has the two scores in groups 1 and 2, and a forfeit marker in group 3.
	scorePairPattern = regexp.MustCompile(`^([^-]+|-)[-/]([^-]+?|-)(ff|k|\(f\)|\(?forfeit\)?)?$`)
)

func normalizeResult(text string) string { return resultReplacer.Replace(strings.ToLower(text)) }

// parseResult returns one of validResults, or "" for a game with no result yet. ok is false if text is not understood.
func parseResult(text string) (result string, forfeit, ok bool) {
	text = normalizeResult(text)
	if noResultPattern.MatchString(text) {
		return "", false, true
	}
	if word, found := resultWords[text]; found {
		return word, false, true
	}
	// A single half point is a draw for either player, but a single 1 or 0 does not say whose score it is.
	if scores[text].points == "1/2" {
		return resultDraw, false, true
	}
	match := scorePairPattern.FindStringSubmatch(text)
	if match == nil {
		return "", false, false
	}
	first, second := scores[match[1]], scores[match[2]]
	result = first.points + "-" + second.points
	if !slices.Contains(validResults, result) {
		return "", false, false
	}
	return result, first.forfeit || second.forfeit || match[3] != "", true
}

// isSingleScore reports whether text is the score of one player, as written for a bye.
func isSingleScore(text string) bool {
	return scores[normalizeResult(text)].points != "" && text != "-"
}

// reverseResult returns result from the other player's side.
func reverseResult(result string) string {
	if first, second, found := strings.Cut(result, "-"); found {
		return second + "-" + first
	}
	return result
}

// setResult sets the result of a game, or adds a warning if text is not understood. It ignores the result of a bye.
func (e *entry) setResult(text string) {
	if !e.isGame() {
		return
	}
	result, forfeit, ok := parseResult(text)
	if !ok {
		e.addWarningf("%.40q is not a result; write 1-0, 0-1 or ½-½, "+
			"and in a spreadsheet format the column as text so that it does not become a date", text)
	}
	e.Result = result
	e.Forfeit = forfeit
}
