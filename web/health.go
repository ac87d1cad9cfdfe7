package web

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"boardwatch/mqtt/message"
)

// Liveness is the part of a board's health that its messages cannot carry, because they stop when the board does.
type Liveness struct {
	// Source is the camera's address, with secrets redacted.
	Source string
	// FrameAge is the time since the newest frame was captured.
	FrameAge time.Duration
	// LoopAge is the time since the board's loop last completed an iteration.
	LoopAge time.Duration
	// Problem is nil unless one of the ages is over its limit.
	Problem *message.Problem
}

// siteHealth is the body of /healthz for several boards.
type siteHealth struct {
	OK        bool                       `json:"ok"`
	Unhealthy []string                   `json:"unwell"`
	Boards    map[string]boardHealthBody `json:"boards"`
	Problems  []message.Problem          `json:"problems,omitempty"`
}

// boardHealthBody is the body of /healthz for one board: its status, and its liveness if the site has that.
type boardHealthBody struct {
	Board string `json:"board,omitempty"`
	message.Status
	Source     string `json:"source,omitempty"`
	FrameAgeMS *int64 `json:"frame_age_ms,omitempty"`
	LoopAgeMS  *int64 `json:"loop_age_ms,omitempty"`
	// Problems replaces Status.Problems in the JSON.
	Problems []healthProblem `json:"problems"`
}

// healthProblem is a message.Problem whose message can be omitted.
type healthProblem struct {
	Code    string `json:"code"`
	Message string `json:"message,omitempty"`
}

// serveHealth needs no token, so that a monitor can see a broker problem without the broker. The operator gets the
// live status with problem messages. Anyone else gets the delayed status with problem codes only.
func (s *Site) serveHealth(w http.ResponseWriter, r *http.Request) {
	hub := s.spectatorHub
	if s.authorizer.isOperator(r) {
		hub = s.operatorHub
	}
	id := cmp.Or(r.URL.Query().Get("board"), s.getSingleBoardID())
	if id == "" {
		health := s.getSiteHealth(hub)
		sendJSON(w, getHealthStatusCode(health.OK), health)
		return
	}
	state, exists := hub.getBoard(id)
	if !exists {
		http.NotFound(w, r)
		return
	}
	body, isHealthy := s.getBoardHealth(state, hub.role)
	sendJSON(w, getHealthStatusCode(isHealthy), body)
}

func (s *Site) getSiteHealth(hub *eventHub) siteHealth {
	health := siteHealth{Unhealthy: []string{}, Boards: map[string]boardHealthBody{}}
	for _, state := range hub.listBoards() {
		body, isHealthy := s.getBoardHealth(state, hub.role)
		health.Boards[state.ID] = body
		if !isHealthy {
			health.Unhealthy = append(health.Unhealthy, state.ID)
		}
	}
	siteProblems := s.operatorHub.getProblems(siteWideID)
	if len(siteProblems) > 0 && hub.role == roleOperator {
		health.Problems = siteProblems
	}
	health.OK = len(health.Unhealthy) == 0 && len(siteProblems) == 0
	return health
}

// getBoardHealth returns a board's status and liveness, as far as viewerRole may see them.
func (s *Site) getBoardHealth(state boardState, viewerRole role) (body boardHealthBody, isHealthy bool) {
	if s.options.GetLiveness != nil {
		liveness := s.options.GetLiveness(state.ID)
		body.Board = state.ID
		body.Source = liveness.Source
		// A liveness problem reveals nothing about the game, so it is not delayed.
		if liveness.Problem != nil {
			state.status.Problems = append(slices.Clone(state.status.Problems), *liveness.Problem)
		}
		// Frames take longer to process while a hand moves, so the ages would reveal the time of a delayed move.
		if viewerRole == roleOperator || s.delayQueue.getDelay() == 0 {
			body.FrameAgeMS = new(liveness.FrameAge.Milliseconds())
			body.LoopAgeMS = new(liveness.LoopAge.Milliseconds())
		}
	}
	body.Status = state.status
	body.Problems = []healthProblem{}
	for _, problem := range state.status.Problems {
		body.Problems = append(body.Problems, healthProblem(problem))
	}
	if viewerRole != roleOperator {
		body.redact()
	}
	return body, state.isHealthy()
}

// redact clears all free text, which can name cameras, brokers, paths and squares.
func (b *boardHealthBody) redact() {
	b.Source = ""
	b.ProviderReason = ""
	for i := range b.Problems {
		b.Problems[i].Message = ""
	}
}

func getHealthStatusCode(isHealthy bool) int {
	if isHealthy {
		return http.StatusOK
	}
	return http.StatusServiceUnavailable
}
