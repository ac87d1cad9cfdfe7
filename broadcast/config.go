package broadcast

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"time"

	"boardwatch/broadcast/lichess"
	"boardwatch/broadcast/pairings"
	"boardwatch/game/pgn"
	"boardwatch/mqtt"
	"boardwatch/mqtt/message"
	"boardwatch/web"
)

var unsafeFileNamePattern = regexp.MustCompile(`[^\pL\pN.-]+`)

// Config configures the broadcast of one round. Only MQTT.Broker and StateDir are required.
type Config struct {
	MQTT     mqtt.Config
	StateDir string
	// Listen is the address of the page.
	Listen      string
	DisablePage bool
	// Web configures the page. Its delay applies to every output.
	Web web.Config

	// PGN is the path of the round's PGN file. The default is derived from Round.
	PGN string
	// Event and Round default to the values in the pairings.
	Event string
	Round string
	// Since is the round's start time. The default is the time at which it was first broadcast.
	Since time.Time

	// Pairings is the path of the pairings file, if there is one.
	Pairings string
	// PairingsEncoding is the file's character encoding, or "" for Unicode.
	PairingsEncoding string
	// Boards holds path.Match patterns for the ids of the boards to include. If it is empty, all are included.
	Boards []string
	// Tables maps a board id to its table, overriding the number at the end of the id.
	Tables map[string]string

	// Lichess is nil if the round is not pushed to Lichess.
	Lichess *lichess.Config
}

func (c *Config) validate() error {
	if c.MQTT.Broker == "" {
		return errors.New("name the broker that the boards publish to, as in --broker mqtt://localhost")
	}
	for _, pattern := range c.Boards {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("--boards %q: %w; give ids, or patterns such as 'club-*'", pattern, err)
		}
	}
	for boardID, table := range c.Tables {
		if !message.IsValidBoardID(boardID) || pairings.NormalizeLabel(table) == "" {
			return fmt.Errorf("--table %s=%s needs a board's id and a table, as in --table window=3", boardID, table)
		}
	}
	return cmp.Or(c.MQTT.Validate(), c.Web.Validate())
}

func (c *Config) includesBoard(boardID string) bool {
	return len(c.Boards) == 0 || slices.ContainsFunc(c.Boards, func(pattern string) bool {
		matches, _ := path.Match(pattern, boardID) // validate has checked the pattern
		return matches
	})
}

// applyDefaults sets Event, Round and PGN where they are empty.
func (c *Config) applyDefaults(roundPairings pairings.Round) {
	c.Event = cmp.Or(pgn.SanitizeTagValue(c.Event), roundPairings.Event)
	c.Round = cmp.Or(pairings.NormalizeLabel(c.Round), roundPairings.Number)
	if c.PGN == "" {
		c.PGN = unsafeFileNamePattern.ReplaceAllString(joinNonEmpty(" ", "round", c.Round), "-") + ".pgn"
	}
}

func (c *Config) formatTitle() string {
	if c.Round == "" {
		return c.Event
	}
	return joinNonEmpty(" · ", c.Event, "Round "+c.Round)
}

// joinNonEmpty concatenates first and second, with separator between them if neither is empty.
func joinNonEmpty(separator, first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + separator + second
}
