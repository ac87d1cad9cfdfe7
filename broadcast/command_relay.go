package broadcast

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"boardwatch/web"
)

const replyTimeout = 10 * time.Second

// commandRelay implements web.Operator. It forwards the page's commands to the boards and returns their replies.
type commandRelay struct {
	sendCommand func(boardID string, payload []byte) error
	// replyChannels maps the commandKey of each command that awaits its reply to a chan []byte.
	replyChannels sync.Map
}

// commandKey correlates a command with its reply.
type commandKey struct {
	boardID string
	// commandID is a string or a float64. It is decoded so that equal ids match however the JSON spells them.
	commandID any
}

// parseCommandKey returns the key of a command or a reply. ok is false if payload has no valid id.
func parseCommandKey(boardID string, payload []byte) (key commandKey, ok bool) {
	var fields struct {
		ID any `json:"id"`
	}
	_ = json.Unmarshal(payload, &fields) // invalid JSON leaves ID nil
	switch fields.ID.(type) {
	case string, float64:
		return commandKey{boardID: boardID, commandID: fields.ID}, true
	}
	return commandKey{}, false
}

func setCommandID(payload []byte, commandID string) ([]byte, error) {
	var fields map[string]json.RawMessage
	if json.Unmarshal(payload, &fields) != nil || fields == nil {
		return nil, errors.New(`a command is a JSON object, such as {"type":"undo"}`)
	}
	fields["id"] = json.RawMessage(`"` + commandID + `"`)
	return json.Marshal(fields)
}

// ExecuteCommand sends payload to the board and waits for its reply. A command without an id is given a random one.
func (r *commandRelay) ExecuteCommand(ctx context.Context, boardID string, payload []byte) ([]byte, error) {
	key, hasID := parseCommandKey(boardID, payload)
	if !hasID {
		commandID := rand.Text()
		key = commandKey{boardID: boardID, commandID: commandID}
		var err error
		payload, err = setCommandID(payload, commandID)
		if err != nil {
			return nil, err
		}
	}
	replyChannel := make(chan []byte, 1)
	if _, exists := r.replyChannels.LoadOrStore(key, replyChannel); exists {
		return nil, errors.New("a command with this id is still waiting for its reply")
	}
	defer r.replyChannels.CompareAndDelete(key, replyChannel)
	if err := r.sendCommand(boardID, payload); err != nil {
		return nil, err
	}
	select {
	case reply := <-replyChannel:
		return reply, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(replyTimeout):
		return nil, fmt.Errorf("no reply within %s; check that this user may write to the board's command topic "+
			"and read its reply topic", replyTimeout)
	}
}

func (r *commandRelay) handleReply(boardID string, payload []byte) {
	key, hasID := parseCommandKey(boardID, payload)
	if !hasID {
		return
	}
	if replyChannel, found := r.replyChannels.LoadAndDelete(key); found {
		replyChannel.(chan []byte) <- payload
	}
}

// GetCameraView returns web.ErrNoCamera, because frames are served only by each board's own daemon.
func (*commandRelay) GetCameraView(context.Context, string) (web.CameraView, error) {
	return web.CameraView{}, web.ErrNoCamera
}

// GetGamesDirectory returns "", because past games are served only by each board's own daemon.
func (*commandRelay) GetGamesDirectory(string) string { return "" }
