// Package lichesstest is a loopback stand-in for Lichess's Board API, with one account and one game at a time.
package lichesstest

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"sync"
	"testing"

	"boardwatch/game"
)

// The only token that the server accepts, the id of its game, and the name of the other player.
const (
	Token        = "lip_test"
	GameID       = "AbCd1234"
	OpponentName = "Bob"
)

const (
	streamBacklog = 256
	clockMS       = 600_000
)

// Fault is a failure of the next move request.
type Fault int

// The values of Fault.
const (
	NoFault Fault = iota
	// DropRequest closes the connection without playing the move, and DropResponse after playing it.
	DropRequest
	DropResponse
	RateLimit
	Refuse
)

type jsonObject = map[string]any

// Server is the stand-in. It is safe for concurrent use.
type Server struct {
	URL string

	mutex sync.Mutex
	// line is nil before the game starts.
	line         *game.Position
	playerColour string
	variant      string
	// stateFields override those of the game's state.
	stateFields jsonObject
	fault       Fault
	challenged  bool
	// eventStream and gameStream are nil unless open.
	eventStream chan jsonObject
	gameStream  chan jsonObject

	requests      []string
	acceptedMoves []string
	refusedMoves  []string
}

// Start returns a server that runs until the test ends.
func Start(t testing.TB) *Server {
	s := &Server{variant: "standard"}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/stream/event", s.serveEventStream)
	mux.HandleFunc("GET /api/board/game/stream/"+GameID, s.serveGameStream)
	for pattern, handler := range map[string]http.HandlerFunc{
		"GET /api/account/playing":                        s.servePlaying,
		"POST /api/board/seek":                            s.serveOffer,
		"POST /api/challenge/{user}":                      s.serveOffer,
		"POST /api/challenge/" + GameID + "/accept":       s.serveOffer,
		"POST /api/board/game/" + GameID + "/move/{move}": s.serveMove,
		"POST /api/board/game/" + GameID + "/{action...}": s.serveAction,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			_ = r.ParseForm() // a malformed form is recorded as empty
			s.mutex.Lock()
			defer s.mutex.Unlock()
			s.requests = append(s.requests, (&url.URL{Path: r.URL.Path, RawQuery: r.Form.Encode()}).String())
			handler(w, r)
		})
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+Token {
			http.Error(w, `{"error":"No such token"}`, http.StatusUnauthorized)
			return
		}
		mux.ServeHTTP(w, r)
	}))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	s.URL = server.URL
	return s
}

// StartGame starts a game in variant, with the account playing playerColour, and plays moves.
func (s *Server) StartGame(variant, playerColour string, moves ...string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.variant = variant
	s.startGame(playerColour)
	s.line, _ = s.line.PlayMoves(moves) // the test gives legal moves
}

// AddChallenge makes OpponentName challenge the account.
func (s *Server) AddChallenge() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.challenged = true
}

// PlayMove plays a legal move, for either side.
func (s *Server) PlayMove(move string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.line, _ = s.line.PlayMove(move) // the test gives a legal move
	s.sendState()
}

// TakeBack removes the last plyCount plies.
func (s *Server) TakeBack(plyCount int) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.line = s.line.AtPly(s.line.Ply() - plyCount)
	s.sendState()
}

// SetStateFields sets fields of the game's state, such as "status", "winner" or "bdraw".
func (s *Server) SetStateFields(fields map[string]any) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.stateFields = fields
	s.sendState()
}

// SetFault makes the next move request fail.
func (s *Server) SetFault(fault Fault) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.fault = fault
}

// DropGameStream ends the game's stream, if that is open.
func (s *Server) DropGameStream() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	closeStream(&s.gameStream)
}

// GetMoves returns the game's moves in UCI notation.
func (s *Server) GetMoves() []string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.line.Moves()
}

// GetReceivedMoves returns the account's moves as they were sent: those played, and those illegal or out of turn.
func (s *Server) GetReceivedMoves() (accepted, refused []string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Clone(s.acceptedMoves), slices.Clone(s.refusedMoves)
}

// GetRequests returns the path and the form of each request other than a stream.
func (s *Server) GetRequests() []string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Clone(s.requests)
}

func (s *Server) startGame(playerColour string) {
	s.line = game.StartPosition()
	s.playerColour = playerColour
	s.stateFields = nil
	sendLine(s.eventStream, jsonObject{"type": "gameStart", "game": s.describeGame()})
}

func (s *Server) describeGame() jsonObject {
	return jsonObject{"gameId": GameID, "color": s.playerColour}
}

func (s *Server) isPlaying() bool { return s.line != nil && s.describeState()["status"] == "started" }

func (s *Server) servePlaying(w http.ResponseWriter, _ *http.Request) {
	games := []jsonObject{}
	if s.isPlaying() {
		games = append(games, s.describeGame())
	}
	_ = json.NewEncoder(w).Encode(jsonObject{"nowPlaying": games})
}

// serveOffer starts the game at once, unless a user other than OpponentName is challenged, who declines.
func (s *Server) serveOffer(w http.ResponseWriter, r *http.Request) {
	switch user := r.PathValue("user"); {
	case user != "" && user != "ai" && user != OpponentName:
		sendLine(s.eventStream, jsonObject{"type": "challengeDeclined"})
	case r.Form.Get("color") == "black":
		s.startGame("black")
	default:
		s.startGame("white")
	}
	_ = json.NewEncoder(w).Encode(jsonObject{"id": GameID})
}

func (s *Server) serveAction(_ http.ResponseWriter, r *http.Request) {
	if r.PathValue("action") == "resign" {
		winner := map[string]string{"white": "black", "black": "white"}[s.playerColour]
		s.stateFields = jsonObject{"status": "resign", "winner": winner}
		s.sendState()
	}
}

func (s *Server) serveMove(w http.ResponseWriter, r *http.Request) {
	fault := s.fault
	s.fault = NoFault
	switch fault {
	case DropRequest:
		panic(http.ErrAbortHandler)
	case RateLimit:
		w.WriteHeader(http.StatusTooManyRequests)
		return
	case Refuse:
		http.Error(w, `{"error":"Refused"}`, http.StatusBadRequest)
		return
	}
	move := r.PathValue("move")
	next, err := s.line.PlayMove(move)
	if castling, found := map[string]string{"e1h1": "O-O", "e8h8": "O-O", "e1a1": "O-O-O", "e8a8": "O-O-O"}[move]; found {
		if err != nil {
			next, err = s.line.PlayMove(castling)
		}
	}
	if err != nil || !s.isPlaying() || (s.line.SideToMove() == game.White) != (s.playerColour == "white") {
		s.refusedMoves = append(s.refusedMoves, move)
		http.Error(w, `{"error":"Not your turn, or game already over"}`, http.StatusBadRequest)
		return
	}
	s.line = next
	s.acceptedMoves = append(s.acceptedMoves, move)
	if fault == DropResponse {
		closeStream(&s.gameStream)
		panic(http.ErrAbortHandler)
	}
	s.sendState()
}
