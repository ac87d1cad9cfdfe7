package lichesstest

import (
	"encoding/json"
	"maps"
	"net/http"
	"strings"

	"boardwatch/game"
)

func (s *Server) describeState() jsonObject {
	state := jsonObject{
		"type":   "gameState",
		"moves":  strings.Join(s.line.Moves(), " "),
		"wtime":  clockMS,
		"btime":  clockMS,
		"status": "started",
	}
	switch s.line.Outcome().Result {
	case game.WhiteWins:
		maps.Copy(state, jsonObject{"status": "mate", "winner": "white"})
	case game.BlackWins:
		maps.Copy(state, jsonObject{"status": "mate", "winner": "black"})
	case game.Draw:
		state["status"] = "draw"
	}
	maps.Copy(state, s.stateFields)
	return state
}

// sendState also ends the stream of a finished game.
func (s *Server) sendState() {
	sendLine(s.gameStream, s.describeState())
	if !s.isPlaying() {
		closeStream(&s.gameStream)
	}
}

func sendLine(stream chan jsonObject, line jsonObject) {
	select {
	case stream <- line:
	default:
	}
}

func closeStream(stream *chan jsonObject) {
	if *stream != nil {
		close(*stream)
		*stream = nil
	}
}

// replaceStream closes an earlier stream, as a second one with the same token does.
func replaceStream(stream *chan jsonObject) chan jsonObject {
	closeStream(stream)
	*stream = make(chan jsonObject, streamBacklog)
	return *stream
}

func (s *Server) serveEventStream(w http.ResponseWriter, r *http.Request) {
	s.mutex.Lock()
	stream := replaceStream(&s.eventStream)
	if s.isPlaying() {
		sendLine(stream, jsonObject{"type": "gameStart", "game": s.describeGame()})
	}
	if s.challenged {
		sendLine(stream, jsonObject{"type": "challenge", "challenge": jsonObject{
			"id":         GameID,
			"variant":    jsonObject{"key": s.variant},
			"challenger": jsonObject{"id": strings.ToLower(OpponentName)},
		}})
	}
	s.mutex.Unlock()
	writeStream(w, r, stream)
}

func (s *Server) serveGameStream(w http.ResponseWriter, r *http.Request) {
	s.mutex.Lock()
	stream := replaceStream(&s.gameStream)
	full := jsonObject{
		"type":       "gameFull",
		"variant":    jsonObject{"key": s.variant},
		"clock":      jsonObject{"initial": clockMS, "increment": 0},
		"initialFen": "startpos",
		"white":      jsonObject{"name": OpponentName},
		"black":      jsonObject{"name": OpponentName},
		"state":      s.describeState(),
	}
	full[s.playerColour] = jsonObject{"name": "Player"}
	sendLine(stream, full)
	if !s.isPlaying() {
		closeStream(&s.gameStream)
	}
	s.mutex.Unlock()
	writeStream(w, r, stream)
}

// writeStream writes a keep-alive line before each line of stream.
func writeStream(w http.ResponseWriter, r *http.Request, stream chan jsonObject) {
	for {
		_, _ = w.Write([]byte("\n"))
		_ = http.NewResponseController(w).Flush()
		select {
		case <-r.Context().Done():
			return
		case line, isOpen := <-stream:
			if !isOpen {
				return
			}
			_ = json.NewEncoder(w).Encode(line)
		}
	}
}
