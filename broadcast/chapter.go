package broadcast

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"boardwatch/broadcast/lichess"
	"boardwatch/game/pgn"
)

// maxChaptersPerGame exceeds maxSegmentsPerGame because a segment whose start position is corrected gets a new chapter.
const maxChaptersPerGame = 2 * maxSegmentsPerGame

// optionalPlayerTags are the tags that describe a player and are omitted if their value is unknown.
var optionalPlayerTags = []string{
	"WhiteTitle", "WhiteElo", "WhiteFideId", "WhiteTeam",
	"BlackTitle", "BlackElo", "BlackFideId", "BlackTeam",
}

// chapter identifies one segment of a game on Lichess.
type chapter struct {
	// Tags has the last value sent of each tag. GameId, Site, FEN and Continues never change.
	Tags pgn.Tags `json:"tags"`
	// Number is the chapter's 1-based index in the Lichess round. It is 0 if it has not been assigned yet.
	Number int `json:"number,omitempty"`
}

// findChapter returns the index of the chapter for s, or -1. A different start position needs a different chapter,
// because Lichess does not update a chapter's start position.
func (g *roundGame) findChapter(s segment) int {
	return slices.IndexFunc(g.Chapters, func(c chapter) bool {
		return c.Tags.Get("Continues") == s.Continues && c.Tags.Get("FEN") == s.FEN
	})
}

// buildLichessTags is buildTags with placeholders for unknown players. Lichess drops a game that lacks either name, and
// still reports success.
func (m gameMetadata) buildLichessTags(boardID, site string, s segment) pgn.Tags {
	s.TimeControl = formatLichessTimeControl(s.TimeControl)
	return m.buildTags(site, s).
		With("White", cmp.Or(m.white.Name, "White ("+boardID+")")).
		With("Black", cmp.Or(m.black.Name, "Black ("+boardID+")"))
}

// formatLichessTimeControl converts a TimeControl tag for Lichess, which reads an initial time of up to 180 as minutes.
// It returns "" for such a time that is not a whole number of minutes.
func formatLichessTimeControl(timeControl string) string {
	const maxValueInMinutes, secondsPerMinute = 180, 60
	initial, increment, _ := strings.Cut(timeControl, "+")
	seconds, err := strconv.Atoi(initial)
	switch {
	case err != nil || seconds > maxValueInMinutes:
		return timeControl
	case seconds%secondsPerMinute != 0:
		return ""
	}
	return fmt.Sprintf("%d+%s", seconds/secondsPerMinute, cmp.Or(increment, "0"))
}

// updateChapters creates a chapter for each released segment that is ready for Lichess, and records the tags that will
// be sent for the existing chapters.
func (r *round) updateChapters(b *board, g *roundGame, metadata gameMetadata) {
	if r.config.Lichess == nil {
		return
	}
	g.Chapters = slices.Clone(g.Chapters) // earlier snapshots share the slice
	// If there are pairings, a game without names is not part of the tournament, or not yet identified as part of it.
	canCreate := r.config.Pairings == "" || metadata.hasBothNames()
	for _, s := range g.Released.Segments {
		if index := g.findChapter(s); index >= 0 {
			existing := &g.Chapters[index]
			for _, tag := range metadata.buildLichessTags(b.id, existing.Tags.Get("Site"), s) {
				existing.Tags = existing.Tags.With(tag[0], tag[1])
			}
		} else if canCreate && s.Plies > 0 && len(g.Chapters) < maxChaptersPerGame {
			g.Chapters = append(g.Chapters, newChapter(b, g, s, metadata))
		}
	}
	for index := range g.Chapters {
		if g.Chapters[index].Number == 0 {
			r.chapterCount++
			g.Chapters[index].Number = r.chapterCount
		}
	}
}

func newChapter(b *board, g *roundGame, s segment, metadata gameMetadata) chapter {
	numberOnBoard := 1
	for _, other := range b.games {
		numberOnBoard += len(other.Chapters)
	}
	// Lichess merges a game whose GameId is new into a similar game with the same Site and round.
	site := b.id
	if numberOnBoard > 1 {
		site = fmt.Sprintf("%s (%d)", b.id, numberOnBoard)
	}
	gameID := fmt.Sprintf("%s-%s-%d", b.id, g.SegmentIDs[0], numberOnBoard)
	return chapter{Tags: metadata.buildLichessTags(b.id, site, s).With("GameId", gameID)}
}

// listStaleTags returns the player tags that were sent to Lichess and no longer apply. A push cannot remove a tag.
func (g *roundGame) listStaleTags(metadata gameMetadata) []string {
	var staleTags []string
	currentTags := metadata.applyTo(nil)
	for _, name := range optionalPlayerTags {
		wasSent := slices.ContainsFunc(g.Chapters, func(c chapter) bool { return c.Tags.Has(name) })
		if wasSent && !currentTags.Has(name) {
			staleTags = append(staleTags, name)
		}
	}
	return staleTags
}

// listLichessGames returns the segments that have a chapter. Only the last of them carries the game's result, because
// Lichess scores every chapter.
func (g releasedGame) listLichessGames() []lichess.Game {
	var games []lichess.Game
	result := g.Released.getResult()
	for _, s := range slices.Backward(g.Released.Segments) {
		index := g.findChapter(s)
		if index < 0 {
			continue
		}
		c := g.Chapters[index]
		site := c.Tags.Get("Site")
		tags := g.metadata.buildLichessTags(g.boardID, site, s).With("GameId", c.Tags.Get("GameId")).With("Result", result)
		games = append(games, lichess.Game{Site: site, PGN: formatGame(tags, s.MainLine), Plies: s.Plies, Number: c.Number})
		result = pgn.Unfinished
	}
	return games
}
