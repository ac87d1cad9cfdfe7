package web

import (
	"encoding/json"
	"time"

	"boardwatch/game"
	"boardwatch/mqtt/message"
)

// boardInfo holds the fields of a board's state that every viewer gets unchanged.
type boardInfo struct {
	ID       string `json:"id"`
	Offline  bool   `json:"offline,omitempty"`
	Game     string `json:"game,omitempty"`
	Ply      int    `json:"ply"`
	FEN      string `json:"fen,omitempty"`
	LastMove string `json:"last_move,omitempty"`
	SAN      string `json:"san,omitempty"`
	// Analysis means that the board shows a variation and not the game's main line.
	Analysis bool `json:"analysis,omitempty"`
	gameTags
}

// boardSummary is the data of a "board" event, which a viewer receives whenever it changes.
type boardSummary struct {
	boardInfo
	State message.State  `json:"state"`
	Clock *message.Clock `json:"clock,omitempty"`
	// Problems is sent only to the operator, because the messages name cameras, brokers and paths.
	Problems []message.Problem `json:"problems,omitempty"`
	// MismatchedSquares is sent only to the operator.
	MismatchedSquares []game.Square `json:"squares,omitempty"`
	// Opponent is sent only to the operator, who is the player.
	Opponent *message.Opponent `json:"opponent,omitempty"`
}

// boardState is the accumulated state of one board. Its slices are replaced and never modified, so a shallow copy is
// an independent snapshot.
type boardState struct {
	boardInfo
	status message.Status
	// clock is nil in a game with no time control. It is replaced and never modified.
	clock *message.Clock
	// opponent is nil until the first opponent message. It is replaced and never modified.
	opponent *message.Opponent
	// mismatchedSquares are the squares where the board differs from the recorded position.
	mismatchedSquares []game.Square
	pgn               string
	// pgnPlyCount and pgnLastSAN identify the last move if its message was missed.
	pgnPlyCount int
	pgnLastSAN  string
	// updatedAt is when the last message was applied. The spectator delay counts from it.
	updatedAt time.Time
}

// boardChange is a board's whole state after one message.
type boardChange struct {
	state         boardState
	isRemoval     bool
	isIllegalMove bool
}

func newBoardState(id string) boardState {
	return boardState{ID: id, status: message.Status{Version: message.Version, State: message.StateStarting}}
}

// withoutGame returns the state without its position, moves and result. It keeps the status and the players.
func (b boardState) withoutGame() boardState {
	tags := b.gameTags
	tags.Result = ""
	return boardState{ID: b.ID, Offline: b.Offline, gameTags: tags, status: b.status}
}

func (b boardState) isHealthy() bool {
	return !b.Offline && b.status.State != message.StateStarting && len(b.status.Problems) == 0
}

// encodeSummary returns the JSON of a boardSummary, with the fields that viewerRole may see.
func (b boardState) encodeSummary(viewerRole role) []byte {
	summary := boardSummary{boardInfo: b.boardInfo, State: b.status.State, Clock: b.clock}
	if summary.SAN == "" && summary.Ply == b.pgnPlyCount && !summary.Analysis {
		summary.SAN = b.pgnLastSAN
	}
	// The server's clock switches when the opponent moves, which is before the move is on the board.
	if b.opponent != nil && b.opponent.Online != nil {
		summary.Clock = b.opponent.Online.Clock
	}
	if viewerRole == roleOperator {
		summary.Problems = b.status.Problems
		summary.MismatchedSquares = b.mismatchedSquares
		summary.Opponent = b.opponent
	}
	return encodeJSON(summary)
}

// encodeJSON marshals plain data, for which marshalling cannot fail.
func encodeJSON(value any) []byte {
	encoded, _ := json.Marshal(value)
	return encoded
}
