package web

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"boardwatch/mqtt/message"
)

// boardTimeout is shorter than requestTimeout, so that the error response can still be written.
const boardTimeout = 15 * time.Second

// BoardController gives the operator's page access to boards, beyond the messages that they publish.
type BoardController interface {
	// ExecuteCommand takes the JSON of an MQTT command, and returns the JSON of its reply.
	ExecuteCommand(ctx context.Context, board string, payload []byte) (reply []byte, err error)
	// GetCameraView returns the board's next frame, or ErrNoCamera.
	GetCameraView(ctx context.Context, board string) (CameraView, error)
	// GetGamesDirectory returns the directory that holds <game>.pgn, or "" if there is none.
	GetGamesDirectory(board string) string
}

// ErrNoCamera means that this process has no access to the board's camera.
var ErrNoCamera = errors.New("the board's camera is not available")

// CameraView is a camera frame and what was recognised in it. All coordinates are in the pixels of the full frame.
type CameraView struct {
	// JPEG may be scaled down from the frame's Width and Height.
	JPEG   []byte `json:"jpeg"`
	Width  int    `json:"width"`
	Height int    `json:"height"`
	// Corners are a1, h1, h8 and a8, or nil if no board was found.
	Corners [][2]float64 `json:"corners"`
	// Grid is the lines between the squares, as polylines.
	Grid  [][][2]float64 `json:"grid"`
	Marks []SquareMark   `json:"marks"`
	// Simulation is nil unless the board is virtual.
	Simulation *message.Simulation `json:"simulation,omitempty"`
}

// SquareMark is what was recognised on one square.
type SquareMark struct {
	Square string `json:"square"`
	// Piece is a FEN letter, or empty.
	Piece string `json:"piece"`
	// X and Y locate the piece's base, or the square's centre if there is no piece.
	X         float64 `json:"x"`
	Y         float64 `json:"y"`
	Uncertain bool    `json:"doubtful"`
	Occluded  bool    `json:"covered"`
}

// boardHandlerFunc handles a request about one known board.
type boardHandlerFunc func(w http.ResponseWriter, r *http.Request, board string)

// requireKnownBoard responds with 404 unless the site has the board in the path, so that the BoardController never
// gets an unvalidated id. It also applies boardTimeout.
func (s *Site) requireKnownBoard(next boardHandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		state, exists := s.operatorHub.getBoard(r.PathValue("board"))
		if !exists || s.options.Controller == nil {
			http.Error(w, "there is no such board to operate", http.StatusNotFound)
			return
		}
		ctx, cancel := context.WithTimeout(r.Context(), boardTimeout)
		defer cancel()
		next(w, r.WithContext(ctx), state.ID)
	}
}

func (s *Site) serveCommand(w http.ResponseWriter, r *http.Request, board string) {
	payload, err := io.ReadAll(http.MaxBytesReader(w, r.Body, message.MaxCommandBytes))
	if err != nil {
		http.Error(w, "a command is JSON of up to 16 KiB", http.StatusRequestEntityTooLarge)
		return
	}
	reply, err := s.options.Controller.ExecuteCommand(r.Context(), board, payload)
	if err != nil {
		http.Error(w, "the board did not answer: "+err.Error(), http.StatusBadGateway)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(reply)
}

func (s *Site) serveCamera(w http.ResponseWriter, r *http.Request, board string) {
	view, err := s.options.Controller.GetCameraView(r.Context(), board)
	switch {
	case errors.Is(err, ErrNoCamera):
		w.WriteHeader(http.StatusNoContent)
	case err != nil:
		http.Error(w, err.Error(), http.StatusBadGateway)
	default:
		sendJSON(w, http.StatusOK, view)
	}
}
