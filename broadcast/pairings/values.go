package pairings

import (
	"cmp"
	"regexp"
	"strings"
	"unicode"

	"boardwatch/game/pgn"
)

// roundWords matches the word for a round in the languages that pairing programs export.
const roundWords = `round|runde|ronde|ronda|rond|turno|rodada|kolo|runda|` +
	`rundă|forduló|kierros|tur|тур|раунд|кръг|γύρος`

// byeWords matches the text that programs write for the missing opponent. rowParser.markUnlistedBye covers the other
// languages.
const byeWords = `(?:\S+[ -]point |requested |half )?bye|not paired|unpaired|spielfrei|freilos|nicht ausgelost|` +
	`exempte?|non apparié|libre|descansa|no emparejado|não emparceirado|folga|riposo|non abbinato|` +
	`vrij|oneven|afwezig|nenasazen|nenasadený|volno|voľno|pauza|wolny los|frirond|oversidder|erőnyerő|` +
	`пропуск|свободен|без пары`

var (
	integerPattern       = regexp.MustCompile(`^#?0*(\d+)(?:[.,]0*)?$`)
	namedNumberPattern   = regexp.MustCompile(`(?i)^(?:` + roundWords + `|rd|r|table|board|bd)\.? ?#?0*(\d+)$`)
	roundTitlePattern    = regexp.MustCompile(`(?i)(?:^|[^\pL\d])(?:` + roundInTitle + `)(?:$|[^\pL\d])`)
	groupedDigitsPattern = regexp.MustCompile(`^\d{1,3}(?:[,.' ]\d{3})+$`)
	// suffixedRatingPattern matches a rating with a letter for its list or status, as in "1850 F" or "1200P12".
	suffixedRatingPattern = regexp.MustCompile(`^(\d{3,4}) ?(?:[A-Za-z*?]|[Pp/]\d+)$`)
	titlePattern          = regexp.MustCompile(`^(?:W?[GIFCN]M|A[GIFC]M)$`)
	// missingValuePattern matches the placeholders for a rating, id or title that a player does not have.
	missingValuePattern = regexp.MustCompile(`(?i)^(?:[-–—?.0 ]*|unr\.?|unrated|none|null|n/?a|nr|nc|nnnn)$`)
	// nameSuffixPattern matches SwissSys's "Name (1850 2.0)", and the forms with only the rating or only the score.
	nameSuffixPattern = regexp.MustCompile(`(?i)^(.+?) ?\((?:(\d{3,4})(?:[p/]\d*)?|unr\.?|nnnn)?[ ,:]*[\d.,½]*\)$`)
	byePattern        = regexp.MustCompile(`(?i)^[^\pL\d]*(?:` + byeWords + `)[^\pL]*$`)
)

// roundInTitle matches "Round 3" and "3. Runde", with the number in group 1 or 2.
const roundInTitle = `(?:` + roundWords + `)[ :#]*(\d{1,3})|(\d{1,3})\. ?(?:` + roundWords + `)`

// NormalizeLabel returns the canonical form of a table or round label: "03", "3.0" and "Round 3" all give "3". It
// returns "" for a placeholder, and other text unchanged.
func NormalizeLabel(text string) string {
	text = pgn.SanitizeTagValue(text)
	for _, pattern := range []*regexp.Regexp{integerPattern, namedNumberPattern} {
		if match := pattern.FindStringSubmatch(text); match != nil {
			return match[1]
		}
	}
	if text == pgn.Unknown || text == "-" {
		return ""
	}
	return text
}

// findRoundNumber returns the number in a title such as "Round 3 on 2027/01/02", or "".
func findRoundNumber(title string) string {
	if match := roundTitlePattern.FindStringSubmatch(title); match != nil {
		return NormalizeLabel(match[1] + match[2])
	}
	return ""
}

// parseNumber returns the digits of a rating or id, or "" if the player has none. ok is false for any other text.
func parseNumber(text string) (digits string, ok bool) {
	if missingValuePattern.MatchString(text) {
		return "", true
	}
	if groupedDigitsPattern.MatchString(text) {
		text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsDigit(r) }), "")
	}
	for _, pattern := range []*regexp.Regexp{integerPattern, suffixedRatingPattern} {
		if match := pattern.FindStringSubmatch(text); match != nil {
			return match[1], true
		}
	}
	return "", false
}

// parsePlayer normalises the fields of raw, and extracts a title and a rating from its name. It adds a warning to e for
// each value that is not understood. It returns the zero value if the name is empty or denotes a bye.
func (e *entry) parsePlayer(raw Player) Player {
	player := Player{Name: raw.Name, Team: raw.Team}
	ratingInName := ""
	if match := nameSuffixPattern.FindStringSubmatch(player.Name); match != nil {
		player.Name = match[1]
		ratingInName, _ = parseNumber(match[2])
	}
	if prefix, rest, found := strings.Cut(player.Name, " "); found && titlePattern.MatchString(prefix) {
		player.Name = rest
		player.Title = prefix
	}
	if !strings.ContainsFunc(player.Name, unicode.IsLetter) || byePattern.MatchString(player.Name) {
		return Player{}
	}
	if title := strings.ToUpper(raw.Title); titlePattern.MatchString(title) {
		player.Title = title
	} else if !missingValuePattern.MatchString(title) {
		e.addWarningf("%.40q is not a FIDE title", raw.Title)
	}
	rating, ok := parseNumber(raw.Rating)
	if !ok {
		e.addWarningf("%.40q is not a rating", raw.Rating)
	}
	player.Rating = cmp.Or(rating, ratingInName)
	player.FIDEID, ok = parseNumber(raw.FIDEID)
	if !ok {
		e.addWarningf("%.40q is not a FIDE id", raw.FIDEID)
	}
	return player
}

// setPlayers sets White and Black from the file's values. It warns of a number where an opponent's name should be.
func (e *entry) setPlayers(white, black Player) {
	e.White = e.parsePlayer(white)
	e.Black = e.parsePlayer(black)
	if e.White.Name == "" && e.Black.Name == "" {
		return
	}
	for _, name := range []string{white.Name, black.Name} {
		if digits, _ := parseNumber(name); digits != "" {
			e.addWarningf("%q is not a name, so the game is left out", name)
		}
	}
}
