package homeassistant

import (
	"context"
	"encoding/json"
	"fmt"
	"sync/atomic"

	"boardwatch/mqtt"
	"boardwatch/mqtt/message"
)

const opponentMoveTemplate = `{{ value_json.move.san if value_json.move is defined and ` +
	`value_json.state != 'confirm_move' else 'None' }}`

func (b discoveryBuilder) addOpponentEntities() {
	state := b.newStateEntity(message.TopicOpponent, `{{ value_json.state }}`, "mdi:robot",
		"none", "connecting", "setting_up", "player_turn", "confirm_move", "thinking", "move_pending", "correction",
		"finished")
	state["json_attributes_topic"] = state["state_topic"]
	state["json_attributes_template"] = `{{ {'name': value_json.get('name'), 'colour': value_json.get('colour'), ` +
		`'squares': value_json.get('squares', []), 'error': value_json.get('error')} | to_json }}`
	b.addEntity("sensor", "opponent_state", "Opponent state", state)
	b.addEntity("sensor", "pending_move", "Pending move",
		b.newStateEntity(message.TopicOpponent, opponentMoveTemplate, "mdi:arrow-top-right"))
	b.addEntity("event", topicOpponentMove, "Opponent move", jsonObject{
		"state_topic": b.names.formatDeviceTopic(topicOpponentMove),
		"event_types": []string{"move"},
		"icon":        "mdi:robot",
	})

	commandTopic := message.FormatTopic(b.names.board, message.TopicCommand)
	for _, colour := range []string{"white", "black"} {
		// The state is always unknown, so that choosing the same strength again starts another game.
		entity := b.newStateEntity(message.TopicOpponent, `{{ 'None' }}`, "mdi:play")
		entity["options"] = []string{"1", "2", "3", "4", "5", "6", "7", "8"}
		entity["command_topic"] = commandTopic
		entity["command_template"] = fmt.Sprintf(`{"type":%q,"colour":%q,"strength":{{ value }} }`,
			message.CommandStartOpponent, colour)
		b.addEntity("select", "play_"+colour, "Play "+colour+" at strength", entity)
	}
	resign := message.OpponentActionCommand{Type: message.CommandOpponentAction, Action: message.OpponentActionResign}
	b.addEntity("button", "resign", "Resign", jsonObject{
		"command_topic": commandTopic,
		"payload_press": string(message.Encode(resign)),
		"icon":          "mdi:flag",
	})
	b.addButton(message.CommandStopOpponent, "Stop opponent", "mdi:stop")
}

// handleOpponent fires the event once for each move to make, although the opponent message repeats that move.
func (d *Device) handleOpponent(opponent message.Opponent) {
	if opponent.Move == nil {
		d.announcedMove = message.OpponentMove{}
	}
	if opponent.State != message.OpponentMovePending || *opponent.Move == d.announcedMove {
		return
	}
	d.announcedMove = *opponent.Move
	payload, _ := json.Marshal(struct { // cannot fail for these types
		EventType string `json:"event_type"`
		message.OpponentMove
	}{EventType: "move", OpponentMove: *opponent.Move})
	// Values are sent again on each connection, but an event must not be.
	var wasSent atomic.Bool
	renderOnce := func(context.Context) []byte {
		if wasSent.Swap(true) {
			return nil
		}
		return payload
	}
	d.topics.Set(mqtt.AuxiliaryValue{Topic: d.names.formatDeviceTopic(topicOpponentMove), Render: renderOnce})
}
