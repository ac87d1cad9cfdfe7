package broadcast

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"boardwatch/broadcast/pairings"
	"boardwatch/game/pgn"
	"boardwatch/game/record"
)

var tableNumberPattern = regexp.MustCompile(`^\d{1,5}(?:\.\d{1,5})?$`)

// gameMetadata holds the values of a game's PGN tags that come from the pairings and the configuration.
type gameMetadata struct {
	event string
	// round is the value of the Round tag: the round and the table or team match, such as "3.1".
	round string
	// board is the value of the Board tag: the table, or the board within a team match. It may be empty.
	board string
	white pairings.Player
	black pairings.Player
	// resultOverride is the result in the pairings, if they have this game with these colours.
	resultOverride string
}

// getMetadata returns the metadata of the board's game at gameIndex. boardPlayers, the names set on the board, take
// precedence over the pairings, because the operator who set them was at the table.
func (r *round) getMetadata(b *board, gameIndex int, boardPlayers record.Players) gameMetadata {
	var pairing pairings.Pairing
	if boardPairings := r.tables.getPairings(b.id); gameIndex < len(boardPairings) {
		pairing = boardPairings[gameIndex]
	}
	tableOrMatch, matchBoard, _ := strings.Cut(r.getTableNumber(b), ".")
	metadata := gameMetadata{
		event: cmp.Or(r.config.Event, boardPlayers.Event),
		round: boardPlayers.Round,
		board: cmp.Or(matchBoard, tableOrMatch),
	}
	if r.config.Round != "" {
		metadata.round = joinNonEmpty(".", r.config.Round, tableOrMatch)
		if gameIndex > 0 && tableOrMatch != "" {
			metadata.round += "." + strconv.Itoa(gameIndex+1)
		}
	}
	white, black := pairing.White, pairing.Black
	if hasSwappedColours(pairing, boardPlayers) {
		white, black = black, white
	}
	metadata.white = overridePlayer(white, boardPlayers.White)
	metadata.black = overridePlayer(black, boardPlayers.Black)
	// A forfeit is not the result of any game that is played at the table.
	if metadata.white == pairing.White && metadata.black == pairing.Black && !pairing.Forfeit {
		metadata.resultOverride = pairing.Result
	}
	return metadata
}

// getTableNumber returns the board's table, or "" if that is unknown, or is neither a number nor "match.board".
func (r *round) getTableNumber(b *board) string {
	table := r.tables.getTable(b.id)
	if !tableNumberPattern.MatchString(table) {
		return ""
	}
	return table
}

func hasSwappedColours(pairing pairings.Pairing, boardPlayers record.Players) bool {
	return (boardPlayers.White != "" && boardPlayers.White == pairing.Black.Name) ||
		(boardPlayers.Black != "" && boardPlayers.Black == pairing.White.Name)
}

// overridePlayer returns paired, unless name is that of a different player, of whom only the team is then known.
func overridePlayer(paired pairings.Player, name string) pairings.Player {
	if name == "" || name == paired.Name {
		return paired
	}
	return pairings.Player{Name: name, Team: paired.Team}
}

func (r *round) getResultOverride(b *board, g *roundGame) string {
	return r.getMetadata(b, slices.Index(b.games, g), g.Players).resultOverride
}

func (m gameMetadata) hasBothNames() bool { return m.white.Name != "" && m.black.Name != "" }

// applyTo returns a copy of tags with the non-empty values of m.
func (m gameMetadata) applyTo(tags pgn.Tags) pgn.Tags {
	return tags.
		With("Event", m.event).
		With("Round", m.round).
		With("White", m.white.Name).
		With("Black", m.black.Name).
		With("WhiteTitle", m.white.Title).
		With("BlackTitle", m.black.Title).
		With("WhiteElo", m.white.Rating).
		With("BlackElo", m.black.Rating).
		With("WhiteFideId", m.white.FIDEID).
		With("BlackFideId", m.black.FIDEID).
		With("WhiteTeam", m.white.Team).
		With("BlackTeam", m.black.Team).
		With("Board", m.board)
}

// buildTags returns the tag section of one segment, with the result "*".
func (m gameMetadata) buildTags(site string, s segment) pgn.Tags {
	tags := m.applyTo(pgn.Tags{
		{"Event", pgn.Unknown},
		{"Site", site},
		{"Date", cmp.Or(s.Date, pgn.UnknownDate)},
		{"Round", pgn.Unknown},
		{"White", pgn.Unknown},
		{"Black", pgn.Unknown},
		{"Result", pgn.Unfinished},
	})
	if s.FEN != "" {
		tags = tags.With("SetUp", "1").With("FEN", s.FEN)
	}
	return tags.With("Continues", s.Continues).With("TimeControl", s.TimeControl)
}
