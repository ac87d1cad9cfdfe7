package web

import (
	"bytes"
	"context"
	"net/http"
	"slices"
	"time"
)

const (
	// batchInterval is the minimum time between writes to a viewer, so that events of many boards share a write.
	batchInterval = 100 * time.Millisecond
	// heartbeatInterval lets both ends detect a dead connection. static/event-stream.js allows two to be missed.
	heartbeatInterval = 15 * time.Second
	// writeTimeout is how long a viewer may block a write before it is disconnected.
	writeTimeout = 15 * time.Second
	// retryAfterSeconds is the Retry-After header for a viewer beyond the limit.
	retryAfterSeconds = "30"
)

// heartbeatEvent is a comment line of the server-sent events format.
const heartbeatEvent = ":\n\n"

// helloEvent is the data of a stream's first event.
type helloEvent struct {
	Title         string   `json:"title"`
	HasRoundPGN   bool     `json:"round_pgn"`
	BoardOrder    []string `json:"order,omitempty"`
	SingleBoardID string   `json:"sole,omitempty"`
	hubSnapshot
}

// formatEvent returns a server-sent event. data must not contain a line break.
func formatEvent(name string, data []byte) []byte {
	return slices.Concat([]byte("event: "+name+"\ndata: "), data, []byte("\n\n"))
}

func (s *Site) newStreamHandler(hub *eventHub) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		v := &viewer{boardID: r.URL.Query().Get("board"), wakeup: make(chan struct{}, 1), disconnect: cancel}
		snapshot, added := hub.addViewer(v)
		if !added {
			w.Header().Set("Retry-After", retryAfterSeconds)
			http.Error(w, "the viewer limit is reached; try again later", http.StatusServiceUnavailable)
			return
		}
		defer hub.removeViewer(v)
		w.Header().Set("Content-Type", "text/event-stream")
		w.Header().Set("X-Accel-Buffering", "no")
		// This lets a viewer whose own time is wrong count the clocks down. Date has only whole seconds.
		w.Header().Set("X-Server-Time", time.Now().UTC().Format("2006-01-02T15:04:05.000Z"))
		if r.Method == http.MethodHead {
			return
		}
		hello := helloEvent{
			Title:         s.options.Title,
			HasRoundPGN:   s.options.GetRoundPGN != nil,
			BoardOrder:    s.options.Boards,
			SingleBoardID: s.getSingleBoardID(),
			hubSnapshot:   snapshot,
		}
		streamEvents(ctx, w, hub, v, formatEvent("hello", encodeJSON(hello)))
	}
}

// streamEvents writes firstEvent and then the viewer's events, until the viewer disconnects, blocks for writeTimeout
// or exceeds maxBacklogBytes. A viewer that reconnects gets a new snapshot.
func streamEvents(ctx context.Context, w http.ResponseWriter, hub *eventHub, v *viewer, firstEvent []byte) {
	heartbeat := time.NewTicker(heartbeatInterval)
	defer heartbeat.Stop()
	var lastSentRecord []byte
	events := [][]byte{firstEvent}
	for ctx.Err() == nil {
		if record := hub.getRecordEvent(v.boardID); record != nil && !bytes.Equal(record, lastSentRecord) {
			events = append(events, record)
			lastSentRecord = record
		}
		if writeAndFlush(w, bytes.Join(events, nil)) != nil {
			return
		}
		events = nil
		time.Sleep(batchInterval)
		select {
		case <-v.wakeup:
		case <-heartbeat.C:
			events = append(events, []byte(heartbeatEvent))
		case <-ctx.Done():
		}
		events = append(events, hub.drainBacklog(v)...)
	}
}

func writeAndFlush(w http.ResponseWriter, data []byte) error {
	controller := http.NewResponseController(w)
	if err := controller.SetWriteDeadline(time.Now().Add(writeTimeout)); err != nil {
		return err
	}
	if _, err := w.Write(data); err != nil {
		return err
	}
	return controller.Flush()
}
