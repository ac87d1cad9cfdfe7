package web

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	"boardwatch/mqtt/message"

	"github.com/maruel/natural"
)

// maxBacklogBytes limits the unsent events of one viewer. Viewers share the underlying bytes.
const maxBacklogBytes = 4 << 20

// siteWideID is used in place of a board id for a problem or an event that concerns the whole site.
const siteWideID = ""

// eventHub holds the boards as one role may see them, and fans their changes out to that role's viewers.
// It is safe for concurrent use, and never holds its mutex during I/O.
type eventHub struct {
	role       role
	maxViewers int

	mutex  sync.Mutex
	boards map[string]*hubBoard
	// problems holds what was given to Site.SetProblems, by board id.
	problems     map[string][]message.Problem
	delaySeconds int
	viewers      map[*viewer]struct{}
}

// hubBoard is a board's state and the encodings that all its viewers share.
type hubBoard struct {
	state           boardState
	lastSentSummary []byte
	recordCache     recordCache
}

// viewer is one event stream. The hub's mutex guards backlog and backlogBytes.
type viewer struct {
	// boardID restricts the stream to one board. It is empty for all boards.
	boardID      string
	wakeup       chan struct{}
	disconnect   func()
	backlog      [][]byte
	backlogBytes int
}

// hubSnapshot is a hub's state at the time a viewer is added.
type hubSnapshot struct {
	Boards       []json.RawMessage            `json:"boards"`
	Problems     map[string][]message.Problem `json:"reports"`
	DelaySeconds int                          `json:"delay_seconds"`
}

func newEventHub(boardIDs []string, viewerRole role) *eventHub {
	h := &eventHub{
		role:       viewerRole,
		maxViewers: maxSpectators,
		boards:     map[string]*hubBoard{},
		problems:   map[string][]message.Problem{},
		viewers:    map[*viewer]struct{}{},
	}
	if viewerRole == roleOperator {
		h.maxViewers = maxOperators
	}
	for _, id := range boardIDs {
		h.applyChange(boardChange{state: newBoardState(id)})
	}
	return h
}

// applyChange stores a board's new state and sends the resulting events. It returns false, and changes nothing, for a
// new board beyond maxBoards.
func (h *eventHub) applyChange(change boardChange) bool {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	id := change.state.ID
	if change.isRemoval {
		delete(h.boards, id)
		h.broadcastEvent(id, formatEvent("removed", encodeJSON(id)))
		return true
	}
	board := h.boards[id]
	if board == nil {
		if len(h.boards) >= maxBoards {
			return false
		}
		board = new(hubBoard)
		h.boards[id] = board
	}
	pgnChanged := board.state.pgn != change.state.pgn
	board.state = change.state
	if summary := board.state.encodeSummary(h.role); !bytes.Equal(summary, board.lastSentSummary) {
		board.lastSentSummary = summary
		h.broadcastEvent(id, formatEvent("board", summary))
	}
	if change.isIllegalMove {
		h.broadcastEvent(id, formatEvent("illegal", encodeJSON(id)))
	}
	if pgnChanged {
		for v := range h.viewers {
			if v.boardID == id {
				v.notify()
			}
		}
	}
	return true
}

func (h *eventHub) setProblems(id string, problems []message.Problem) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	previous, exists := h.problems[id]
	isOverLimit := !exists && id != siteWideID && len(h.problems) >= maxBoards
	if isOverLimit || slices.Equal(previous, problems) {
		return
	}
	if len(problems) == 0 {
		delete(h.problems, id)
	} else {
		h.problems[id] = slices.Clone(problems)
	}
	h.broadcastEvent(id, formatEvent("reports", encodeJSON(map[string][]message.Problem{id: problems})))
}

// announceDelay sets the delay that viewers display. It does not delay anything itself.
func (h *eventHub) announceDelay(delay time.Duration) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if seconds := int(delay / time.Second); seconds != h.delaySeconds {
		h.delaySeconds = seconds
		h.broadcastEvent(siteWideID, formatEvent("delay", encodeJSON(map[string]int{"delay_seconds": seconds})))
	}
}

// broadcastEvent queues an event for the viewers of board id, or for all viewers if id is siteWideID. It disconnects a
// viewer whose backlog exceeds maxBacklogBytes. The caller holds the mutex.
func (h *eventHub) broadcastEvent(id string, event []byte) {
	for v := range h.viewers {
		if v.boardID != "" && id != siteWideID && v.boardID != id {
			continue
		}
		v.backlogBytes += len(event)
		if v.backlogBytes > maxBacklogBytes {
			delete(h.viewers, v)
			v.backlog = nil
			v.disconnect()
			continue
		}
		v.backlog = append(v.backlog, event)
		v.notify()
	}
}

// notify wakes the viewer's stream without blocking.
func (v *viewer) notify() {
	select {
	case v.wakeup <- struct{}{}:
	default:
	}
}

// addViewer subscribes v to the events that follow the returned snapshot. It returns false if the hub is full.
func (h *eventHub) addViewer(v *viewer) (hubSnapshot, bool) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if len(h.viewers) >= h.maxViewers {
		return hubSnapshot{}, false
	}
	h.viewers[v] = struct{}{}
	snapshot := hubSnapshot{Boards: []json.RawMessage{}, Problems: maps.Clone(h.problems), DelaySeconds: h.delaySeconds}
	for id, board := range h.boards {
		if v.boardID == "" || v.boardID == id {
			snapshot.Boards = append(snapshot.Boards, board.lastSentSummary)
		}
	}
	return snapshot, true
}

func (h *eventHub) removeViewer(v *viewer) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	delete(h.viewers, v)
}

// drainBacklog removes and returns the viewer's queued events.
func (h *eventHub) drainBacklog(v *viewer) [][]byte {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	events := v.backlog
	v.backlog = nil
	v.backlogBytes = 0
	return events
}

func (h *eventHub) getBoard(id string) (state boardState, exists bool) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if board := h.boards[id]; board != nil {
		return board.state, true
	}
	return boardState{}, false
}

// getRecordEvent returns the "record" event of a board, or nil if there is no such board. The moves are replayed
// outside the hub's mutex.
func (h *eventHub) getRecordEvent(id string) []byte {
	h.mutex.Lock()
	board := h.boards[id]
	if board == nil {
		h.mutex.Unlock()
		return nil
	}
	text := board.state.pgn
	h.mutex.Unlock()
	return board.recordCache.getEvent(text)
}

// listBoards returns all boards in the natural order of their ids.
func (h *eventHub) listBoards() []boardState {
	var states []boardState
	h.mutex.Lock()
	for _, board := range h.boards {
		states = append(states, board.state)
	}
	h.mutex.Unlock()
	slices.SortFunc(states, func(a, b boardState) int { return natural.Compare(a.ID, b.ID) })
	return states
}

func (h *eventHub) countBoards() int {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	return len(h.boards)
}

func (h *eventHub) getProblems(id string) []message.Problem {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	return h.problems[id]
}
