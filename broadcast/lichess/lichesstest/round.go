// Package lichesstest provides a fake round of a Lichess broadcast, modelled on the push API's
// documentation and the server's source code. It shares no code with the package that it tests.
package lichesstest

import (
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"boardwatch/game"
)

// The only round id and token that Round accepts.
const (
	RoundID = "AbCd1234"
	Token   = "lip_standInToken"
)

// The limits of the real server.
const (
	maxGamesPerRequest   = 100
	maxRequestsPerMinute = 120
	publicRoundCapacity  = 100
	privateRoundCapacity = 200
)

var (
	gamePattern    = regexp.MustCompile(`(?m)((?:^\[.*\]\n)+)\n((?:.+\n)+)`)
	tagPattern     = regexp.MustCompile(`(?m)^\[(\w+) "((?:[^"\\]|\\.)*)"\]$`)
	nonMovePattern = regexp.MustCompile(`\{[^}]*\}|\d+\.+|1-0|0-1|1/2-1/2|\*`)
	escapePattern  = regexp.MustCompile(`\\(.)`)
)

// Chapter is a game as Lichess stores it.
type Chapter struct {
	Tags map[string]string
	// Moves is the main line, in SAN.
	Moves    []string
	startFEN string
}

// Request describes a received HTTP request.
type Request struct {
	Time      time.Time
	GameCount int
}

// GameResponse is one element of the response to a push.
type GameResponse struct {
	Tags map[string]string `json:"tags"`
	// Moves is the number of plies that were parsed. It is nil if Error is set.
	Moves *int   `json:"moves,omitempty"`
	Error string `json:"error,omitempty"`
}

// Round is an http.Handler that implements the push endpoint. The zero value is an empty public round.
//
// Like Lichess, it reports success for a game that it discards because a player's name is missing or the
// round is full, and for a game that it truncates at an illegal move.
type Round struct {
	// Private raises the round's capacity from 100 games to 200.
	Private bool
	// Intercept, if not nil, is called with the body of each valid request. It returns true if it has
	// written the response, and the games are then not imported.
	Intercept func(writer http.ResponseWriter, body string) (handled bool)

	mutex    sync.Mutex
	chapters []Chapter
	requests []Request
	// inFlight is held while a request is being served.
	inFlight sync.Mutex
}

// Chapters returns the stored games in the order of their creation.
func (r *Round) Chapters() []Chapter {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return slices.Clone(r.chapters)
}

// Requests returns every request received so far.
func (r *Round) Requests() []Request {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return slices.Clone(r.requests)
}

// WriteError writes the response with which Lichess rejects a whole request.
func WriteError(writer http.ResponseWriter, status int, reason string) {
	writer.WriteHeader(status)
	_ = json.NewEncoder(writer).Encode(map[string]string{"error": reason})
}

// ServeHTTP validates a push request and imports its games.
func (r *Round) ServeHTTP(writer http.ResponseWriter, request *http.Request) {
	data, _ := io.ReadAll(request.Body)
	body := string(data)
	gameCount := len(gamePattern.FindAllStringIndex(body, -1))
	if r.recordRequest(gameCount) > maxRequestsPerMinute {
		WriteError(writer, http.StatusTooManyRequests, "at most 120 requests a minute")
		return
	}
	if !r.inFlight.TryLock() {
		WriteError(writer, http.StatusTooManyRequests, "one request at a time")
		return
	}
	defer r.inFlight.Unlock()
	switch {
	case request.Method != http.MethodPost || request.URL.Path != "/api/broadcast/round/"+RoundID+"/push":
		WriteError(writer, http.StatusNotFound, "Not found")
	case request.Header.Get("Authorization") != "Bearer "+Token:
		WriteError(writer, http.StatusUnauthorized, "No such token")
	case !strings.HasPrefix(request.Header.Get("Content-Type"), "text/plain") || gameCount > maxGamesPerRequest:
		WriteError(writer, http.StatusBadRequest, "send up to 100 games as text/plain")
	case r.Intercept == nil || !r.Intercept(writer, body):
		_ = json.NewEncoder(writer).Encode(map[string]any{"games": r.ImportPGN(body)})
	}
}

// recordRequest logs a request and returns the number received in the last minute, including this one.
func (r *Round) recordRequest(gameCount int) int {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.requests = append(r.requests, Request{Time: time.Now(), GameCount: gameCount})
	firstRecent := slices.IndexFunc(r.requests, func(request Request) bool {
		return time.Since(request.Time) < time.Minute
	})
	return len(r.requests) - firstRecent
}

// ImportPGN processes the body of a push without authentication or rate limits.
func (r *Round) ImportPGN(body string) []GameResponse {
	responses := []GameResponse{}
	for _, match := range gamePattern.FindAllStringSubmatch(body, -1) {
		responses = append(responses, r.importGame(parseTags(match[1]), match[2]))
	}
	return responses
}

// parseTags omits Date and the tags with the value "?", as Lichess does.
func parseTags(text string) map[string]string {
	tags := map[string]string{}
	for _, match := range tagPattern.FindAllStringSubmatch(text, -1) {
		if match[1] != "Date" && match[2] != "?" {
			tags[match[1]] = escapePattern.ReplaceAllString(match[2], "$1")
		}
	}
	return tags
}

func (r *Round) importGame(tags map[string]string, movetext string) GameResponse {
	chapter := Chapter{Tags: tags, startFEN: cmp.Or(tags["FEN"], game.StartFEN)}
	position, err := game.ParseFEN(chapter.startFEN)
	if err != nil {
		return GameResponse{Tags: tags, Error: "Invalid FEN"}
	}
	for move := range strings.FieldsSeq(nonMovePattern.ReplaceAllString(movetext, " ")) {
		position, err = position.PlayMoves([]string{move})
		if err != nil {
			break
		}
		chapter.Moves = append(chapter.Moves, move)
	}
	if tags["White"] != "" && tags["Black"] != "" {
		r.storeChapter(chapter)
	}
	return GameResponse{Tags: tags, Moves: new(len(chapter.Moves))}
}

// storeChapter updates the matching chapter, or appends chapter if there is none and the round has room.
// An update adds and replaces tags, but removes none.
func (r *Round) storeChapter(chapter Chapter) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	index := slices.IndexFunc(r.chapters, chapter.hasSameGameID)
	if index < 0 {
		index = slices.IndexFunc(r.chapters, chapter.isSimilarTo)
	}
	if index < 0 {
		if len(r.chapters) < r.getCapacity() {
			r.chapters = append(r.chapters, chapter)
		}
		return
	}
	stored := &r.chapters[index]
	stored.Tags = maps.Clone(stored.Tags)
	maps.Copy(stored.Tags, chapter.Tags)
	// Moves from another start position cannot be applied.
	if stored.startFEN == chapter.startFEN {
		stored.Moves = chapter.Moves
	}
}

func (r *Round) getCapacity() int {
	if r.Private {
		return privateRoundCapacity
	}
	return publicRoundCapacity
}

func (c Chapter) hasSameGameID(other Chapter) bool {
	return c.Tags["GameId"] != "" && c.hasEqualTags(other, "GameId")
}

// isSimilarTo is the fallback for games whose GameId matches no chapter. Within one event, site and round,
// it matches on the board and players, or on the position.
func (c Chapter) isSimilarTo(other Chapter) bool {
	round, board, _ := strings.Cut(c.Tags["Round"], ".")
	otherRound, otherBoard, _ := strings.Cut(other.Tags["Round"], ".")
	if !c.hasEqualTags(other, "Event", "Site") || round != otherRound {
		return false
	}
	samePlayers := c.hasEqualTags(other, "White", "Black")
	if c.hasFIDEIDs() && other.hasFIDEIDs() {
		samePlayers = c.hasEqualTags(other, "WhiteFideId", "BlackFideId")
	}
	commonPlies := min(len(c.Moves), len(other.Moves))
	return (board == otherBoard && samePlayers) || c.getFENAfter(commonPlies) == other.getFENAfter(commonPlies)
}

func (c Chapter) hasEqualTags(other Chapter, names ...string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return c.Tags[name] != other.Tags[name] })
}

func (c Chapter) hasFIDEIDs() bool {
	return c.Tags["WhiteFideId"] != "" && c.Tags["BlackFideId"] != ""
}

func (c Chapter) getFENAfter(plyCount int) string {
	// importGame has validated the start position and the moves.
	position, _ := game.ParseFEN(c.startFEN)
	position, _ = position.PlayMoves(c.Moves[:plyCount])
	return position.FEN()
}
