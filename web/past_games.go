package web

import (
	"net/http"
	"path"
	"slices"
	"strings"

	"boardwatch/game/pgn"
	"boardwatch/mqtt/message"
)

const pastGamesPageSize = 20

// pastGamesPage is one page of a board's stored games, newest first.
type pastGamesPage struct {
	Games   []pastGame `json:"games"`
	HasMore bool       `json:"more"`
}

type pastGame struct {
	ID       string `json:"game"`
	Date     string `json:"date"`
	PlyCount int    `json:"plies"`
	gameTags
}

// servePastGames lists the games that precede the id in the "before" parameter, or the newest ones. It reads only the
// files of one page.
func (s *Site) servePastGames(w http.ResponseWriter, r *http.Request, board string) {
	directory := pgn.Directory(s.options.Controller.GetGamesDirectory(board))
	ids, err := directory.ListIDs()
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	ids = slices.DeleteFunc(ids, func(id string) bool { return !isValidGameID(id) })
	if before := r.URL.Query().Get("before"); before != "" {
		end := slices.Index(ids, before)
		if end < 0 { // the file was deleted after the previous page was served
			end, _ = slices.BinarySearch(ids, before)
		}
		ids = ids[:end]
	}
	page := pastGamesPage{Games: []pastGame{}, HasMore: len(ids) > pastGamesPageSize}
	for _, id := range slices.Backward(ids[max(len(ids)-pastGamesPageSize, 0):]) {
		text, _ := directory.ReadGame(id) // an unreadable file is still listed, and its download reports the error
		parsed := parsePGN(text)
		page.Games = append(page.Games, pastGame{
			ID:       id,
			Date:     strings.TrimPrefix(parsed.date, pgn.UnknownDate),
			PlyCount: len(parsed.moves),
			gameTags: parsed.gameTags,
		})
	}
	sendJSON(w, http.StatusOK, page)
}

// servePastGame serves <game>.pgn as it is stored, or <game>.json as a gameRecord.
func (s *Site) servePastGame(w http.ResponseWriter, r *http.Request, board string) {
	directory := s.options.Controller.GetGamesDirectory(board)
	extension := path.Ext(r.PathValue("file"))
	id := strings.TrimSuffix(r.PathValue("file"), extension)
	if (extension != ".pgn" && extension != ".json") || !isValidGameID(id) || directory == "" {
		http.NotFound(w, r)
		return
	}
	text, err := pgn.Directory(directory).ReadGame(id)
	if err != nil {
		http.Error(w, err.Error(), http.StatusNotFound)
		return
	}
	if extension == ".json" {
		var record gameRecord
		record.replayGame(parsePGN(text))
		sendJSON(w, http.StatusOK, record)
		return
	}
	sendPGN(w, id, []byte(text))
}

// isValidGameID applies the rule for board ids, which makes id safe in a path and in an HTTP header.
func isValidGameID(id string) bool { return message.IsValidBoardID(id) }
