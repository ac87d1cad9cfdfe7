package broadcast

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"

	"boardwatch/broadcast/lichess"
	"boardwatch/game/pgn"

	"github.com/maruel/natural"
)

// snapshot is an immutable copy of the round, which can be formatted and saved without holding the round's mutex.
type snapshot struct {
	state state
	// games holds the games that have a released record, in table order.
	games []releasedGame
}

type releasedGame struct {
	roundGame
	boardID  string
	metadata gameMetadata
}

// takeSnapshot returns a copy of the round, or nil if nothing has changed since the previous call.
func (r *round) takeSnapshot() *snapshot {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if !r.dirty {
		return nil
	}
	r.dirty = false
	s := &snapshot{state: state{
		Version:        stateVersion,
		Event:          r.config.Event,
		Round:          r.config.Round,
		Since:          toWallClock(r.config.Since),
		LastUpdateTime: toWallClock(r.lastUpdateTime),
		PlayerPairs:    listPlayerPairs(r.tables.roundPairings),
		Boards:         map[string][]roundGame{},
	}}
	// Table order also gives the top tables the first chapters, in case the Lichess round fills up.
	for _, b := range r.listBoardsByTable() {
		for gameIndex, g := range b.games {
			if g.Released != nil {
				metadata := r.getMetadata(b, gameIndex, g.Players)
				r.updateChapters(b, g, metadata)
				s.games = append(s.games, releasedGame{roundGame: *g, boardID: b.id, metadata: metadata})
			}
			s.state.Boards[b.id] = append(s.state.Boards[b.id], *g)
		}
	}
	return s
}

func (r *round) listBoardsByTable() []*board {
	sortKeys := make(map[*board]string, len(r.boards))
	for _, b := range r.boards {
		sortKeys[b] = cmp.Or(r.getTableNumber(b), b.id)
	}
	return slices.SortedFunc(maps.Keys(sortKeys), func(a, b *board) int {
		return cmp.Or(natural.Compare(sortKeys[a], sortKeys[b]), cmp.Compare(a.id, b.id))
	})
}

// formatGame returns the PGN of one segment. A result that PGN does not define stays in the Result tag only, and the
// movetext ends with "*", because a parser would read 0-0 there as castling.
func formatGame(tags pgn.Tags, mainLine string) string {
	text := pgn.FormatParsedGame(tags, mainLine)
	switch result := tags.Get("Result"); result {
	case "0-0", "1/2-0", "0-1/2":
		if withoutResult, found := strings.CutSuffix(text, result+"\n"); found {
			return withoutResult + pgn.Unfinished + "\n"
		}
	}
	return text
}

// formatPGN returns the round's PGN file, in which each segment is a game.
func (s *snapshot) formatPGN() []byte {
	var text bytes.Buffer
	for _, g := range s.games {
		for _, gameSegment := range g.Released.Segments {
			tags := g.metadata.buildTags(g.boardID, gameSegment).With("Result", g.Released.getResult())
			text.WriteString(formatGame(tags, gameSegment.MainLine))
			text.WriteByte('\n')
		}
	}
	return text.Bytes()
}

// listLichessGames returns every segment that has a chapter, in chapter order.
func (s *snapshot) listLichessGames() []lichess.Game {
	var games []lichess.Game
	for _, g := range s.games {
		games = append(games, g.listLichessGames()...)
	}
	slices.SortFunc(games, func(a, b lichess.Game) int { return cmp.Compare(a.Number, b.Number) })
	return games
}
