package web

import (
	"encoding/json"
	"mime"
	"net/http"
	"strings"

	"boardwatch/game"
	"boardwatch/web/diagram"
)

func (s *Site) newRouter() http.Handler {
	public := http.NewServeMux()
	registerAssets(public)
	public.HandleFunc("GET /healthz", s.serveHealth)
	public.HandleFunc("GET /events", s.newStreamHandler(s.spectatorHub))
	public.HandleFunc("GET /boards/{board}/game.pgn", newPGNHandler(s.spectatorHub))
	public.HandleFunc("GET /boards/{board}/diagram.svg", s.serveDiagram)
	if s.options.GetRoundPGN != nil {
		public.HandleFunc("GET /round.pgn", s.serveRoundPGN)
	}
	if s.options.Metrics != nil {
		// The counters are not delayed, and would show a spectator when a move was made.
		public.Handle("GET /metrics", s.authorizer.requireOperator(s.options.Metrics))
	}

	private := http.NewServeMux()
	private.HandleFunc("GET /operator/events", s.newStreamHandler(s.operatorHub))
	private.HandleFunc("GET /operator/boards/{board}/game.pgn", newPGNHandler(s.operatorHub))
	private.HandleFunc("POST /operator/boards/{board}/command", s.requireKnownBoard(s.serveCommand))
	private.HandleFunc("GET /operator/boards/{board}/camera", s.requireKnownBoard(s.serveCamera))
	private.HandleFunc("GET /operator/boards/{board}/games", s.requireKnownBoard(s.servePastGames))
	private.HandleFunc("GET /operator/boards/{board}/games/{file}", s.requireKnownBoard(s.servePastGame))
	public.Handle("/operator/", s.authorizer.requireOperator(private))
	return addSecurityHeaders(public)
}

func newPGNHandler(hub *eventHub) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		state, _ := hub.getBoard(r.PathValue("board"))
		if state.pgn == "" {
			http.Error(w, "this board has no game yet", http.StatusNotFound)
			return
		}
		sendPGN(w, state.ID, []byte(state.pgn))
	}
}

func (s *Site) serveRoundPGN(w http.ResponseWriter, _ *http.Request) {
	sendPGN(w, "round", s.options.GetRoundPGN())
}

func (s *Site) serveDiagram(w http.ResponseWriter, r *http.Request) {
	state, exists := s.spectatorHub.getBoard(r.PathValue("board"))
	if !exists {
		http.NotFound(w, r)
		return
	}
	placementField, _, _ := strings.Cut(state.FEN, " ")
	placement, _ := game.ParsePlacement(placementField) // the diagram is empty until there is a position
	w.Header().Set("Content-Type", "image/svg+xml")
	_, _ = w.Write(diagram.RenderBoard(placement, state.LastMove, r.URL.Query().Has("flip")))
}

// sendPGN responds with text as a download named <baseName>.pgn.
func sendPGN(w http.ResponseWriter, baseName string, text []byte) {
	disposition := mime.FormatMediaType("attachment", map[string]string{"filename": baseName + ".pgn"})
	w.Header().Set("Content-Type", "application/x-chess-pgn; charset=utf-8")
	w.Header().Set("Content-Disposition", disposition)
	_, _ = w.Write(text)
}

func sendJSON(w http.ResponseWriter, statusCode int, value any) {
	body, err := json.Marshal(value)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(statusCode)
	_, _ = w.Write(append(body, '\n'))
}
