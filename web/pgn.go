package web

import (
	"cmp"
	"sync"

	"boardwatch/game"
	"boardwatch/game/pgn"
)

// maxPlies limits the moves of one game that the page lists.
const maxPlies = 2000

// gameTags are the PGN tags that the page shows. An unknown value is empty.
type gameTags struct {
	White  string `json:"white,omitempty"`
	Black  string `json:"black,omitempty"`
	Event  string `json:"event,omitempty"`
	Round  string `json:"round,omitempty"`
	Result string `json:"result,omitempty"`
}

// parsedGame is a PGN's tags and main line. The moves have not been checked for legality.
type parsedGame struct {
	gameTags
	date     string
	startFEN string
	moves    []pgn.Move
}

// parsePGN reads the first game in text, up to the first syntax error. It does not replay the moves, because it runs
// for every PGN of every board, with or without viewers.
func parsePGN(text string) parsedGame {
	parsed, _ := pgn.ParseGame(text)
	tags := gameTags{
		White:  parsed.Tags.Get("White"),
		Black:  parsed.Tags.Get("Black"),
		Event:  parsed.Tags.Get("Event"),
		Round:  parsed.Tags.Get("Round"),
		Result: parsed.Tags.Get("Result"),
	}
	if tags.Result == pgn.Unfinished {
		tags.Result = ""
	}
	return parsedGame{
		gameTags: tags,
		date:     parsed.Tags.Get("Date"),
		startFEN: cmp.Or(parsed.Tags.Get("FEN"), game.StartFEN),
		moves:    parsed.Moves[:min(len(parsed.Moves), maxPlies)],
	}
}

// gameRecord is the data of a "record" event: a game's main line, with the position after each move so that viewers
// can step through it.
type gameRecord struct {
	StartFEN string        `json:"start_fen"`
	Plies    []recordedPly `json:"plies"`
}

type recordedPly struct {
	SAN      string `json:"san"`
	UCI      string `json:"uci"`
	FEN      string `json:"fen"`
	Inferred bool   `json:"inferred,omitempty"`
}

// replayGame makes the record match parsed, up to its first illegal move. It replays only the moves after the prefix
// that the two have in common.
func (r *gameRecord) replayGame(parsed parsedGame) {
	plies := []recordedPly{}
	fen := parsed.startFEN
	if r.StartFEN == parsed.startFEN {
		for i, ply := range r.Plies[:min(len(r.Plies), len(parsed.moves))] {
			if ply.SAN != parsed.moves[i].SAN {
				break
			}
			ply.Inferred = parsed.moves[i].Inferred
			plies = append(plies, ply)
			fen = ply.FEN
		}
	}
	r.StartFEN = parsed.startFEN
	r.Plies = plies
	position, err := game.ParseFEN(fen)
	if err != nil {
		return
	}
	for _, move := range parsed.moves[len(plies):] {
		position, err = position.PlayMove(move.SAN)
		if err != nil {
			return
		}
		ply := recordedPly{SAN: move.SAN, UCI: position.UCI(), FEN: position.FEN(), Inferred: move.Inferred}
		r.Plies = append(r.Plies, ply)
	}
}

// recordCache holds the "record" event of a board's latest PGN. It is computed on demand, on a viewer's goroutine,
// and shared by all viewers. It is safe for concurrent use.
type recordCache struct {
	mutex  sync.Mutex
	pgn    string
	record gameRecord
	event  []byte
}

func (c *recordCache) getEvent(text string) []byte {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.event == nil || text != c.pgn {
		c.record.replayGame(parsePGN(text))
		c.pgn = text
		c.event = formatEvent("record", encodeJSON(c.record))
	}
	return c.event
}
