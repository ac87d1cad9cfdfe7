package homeassistant

import (
	"encoding/json"
	"fmt"

	"boardwatch/mqtt/message"
)

type jsonObject = map[string]any

const (
	// problemTemplate truncates the message, because Home Assistant drops a state of over 255 characters.
	problemTemplate = `{{ value_json.problems[0].message | truncate(255, true, '…', 0) ` +
		`if value_json.problems else 'OK' }}`
	// moveTemplate renders a late move as an empty string, which fires no event.
	moveTemplate       = `{{ '' if value_json.late else dict(value_json, event_type='move') | to_json }}`
	sideToMoveTemplate = `{{ 'white' if value_json.fen.split()[1] == 'w' else 'black' }}`
)

// encodeDiscovery returns the discovery payload, which describes the device and its entities.
func encodeDiscovery(names deviceNames, withCamera bool) []byte {
	b := discoveryBuilder{names: names, components: jsonObject{}}
	b.addSensors()
	b.addButton("new_game", "New game", "mdi:restart")
	b.addButton("undo", "Undo", "mdi:undo")
	b.addButton("recalibrate", "Recalibrate", "mdi:crop-free")
	b.addOpponentEntities()
	b.addImage(topicDiagram, "Diagram", "image/svg+xml")
	if withCamera {
		b.addImage(topicCamera, "Camera", "image/jpeg")
	} else {
		// A component with only a platform removes the entity that an earlier run may have created.
		b.components[topicCamera] = jsonObject{"platform": "image"}
	}

	payload, _ := json.Marshal(jsonObject{ // cannot fail for these types
		"device": jsonObject{
			"identifiers": []string{"boardwatch/" + names.board},
			"name":        "Chessboard " + names.board,
			"model":       "boardwatch",
		},
		"origin":             jsonObject{"name": "boardwatch"},
		"availability_topic": message.FormatTopic(names.board, message.TopicAvailability),
		"components":         b.components,
	})
	return payload
}

// discoveryBuilder collects the entities of a discovery payload.
type discoveryBuilder struct {
	names      deviceNames
	components jsonObject
}

func (b discoveryBuilder) addSensors() {
	b.addEntity("sensor", "position", "Position",
		b.newStateEntity(message.TopicPosition, `{{ value_json.fen }}`, "mdi:checkerboard"))
	b.addEntity("sensor", "last_move", "Last move",
		b.newStateEntity(message.TopicPosition, `{{ value_json.last_move }}`, "mdi:chess-knight"))
	b.addEntity("sensor", "side_to_move", "Side to move",
		b.newStateEntity(message.TopicPosition, sideToMoveTemplate, "mdi:chess-pawn", "white", "black"))
	b.addEntity("sensor", "game_state", "Game state",
		b.newStateEntity(message.TopicStatus, `{{ value_json.state }}`, "mdi:state-machine",
			"starting", "no_camera", "no_board", "waiting", "playing", "out_of_sync", "paused", "finished"))
	b.addEntity("sensor", "result", "Result",
		b.newStateEntity(message.TopicPGN, `{{ value.split() | last }}`, "mdi:trophy", "1-0", "0-1", "1/2-1/2", "*"))

	problem := b.newStateEntity(message.TopicStatus, problemTemplate, "mdi:alert-circle-outline")
	problem["json_attributes_topic"] = problem["state_topic"]
	problem["json_attributes_template"] = `{{ {'problems': value_json.problems} | to_json }}`
	b.addEntity("sensor", "problem", "Problem", problem)

	move := b.newStateEntity(message.TopicMove, moveTemplate, "mdi:chess-king")
	move["event_types"] = []string{"move"}
	b.addEntity("event", "move", "Move", move)

	b.addEntity("binary_sensor", "hand_over_board", "Hand over board", jsonObject{
		"state_topic": b.names.formatDeviceTopic(topicHand),
		"icon":        "mdi:hand-back-right",
	})
}

// newStateEntity returns an entity whose state is template applied to one of the board's topics.
// If there are options, the state is one of them.
func (b discoveryBuilder) newStateEntity(topic, template, icon string, options ...string) jsonObject {
	entity := jsonObject{
		"state_topic":    message.FormatTopic(b.names.board, topic),
		"value_template": template,
		"icon":           icon,
	}
	if options != nil {
		entity["device_class"] = "enum"
		entity["options"] = options
	}
	return entity
}

func (b discoveryBuilder) addButton(commandType, name, icon string) {
	b.addEntity("button", commandType, name, jsonObject{
		"command_topic": message.FormatTopic(b.names.board, message.TopicCommand),
		"payload_press": fmt.Sprintf(`{"type":%q}`, commandType),
		"icon":          icon,
	})
}

func (b discoveryBuilder) addImage(topic, name, contentType string) {
	entity := jsonObject{"image_topic": b.names.formatDeviceTopic(topic), "content_type": contentType}
	b.addEntity("image", topic, name, entity)
}

func (b discoveryBuilder) addEntity(platform, key, name string, entity jsonObject) {
	entity["platform"] = platform
	entity["name"] = name
	entity["unique_id"] = message.FormatTopic(b.names.board, key)
	entity["default_entity_id"] = fmt.Sprintf("%s.%s_%s", platform, b.names.formatID(), key)
	b.components[key] = entity
}
