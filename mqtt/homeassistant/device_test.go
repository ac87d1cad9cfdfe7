package homeassistant

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"log/slog"
	"maps"
	"slices"
	"testing"
	"time"

	paho "github.com/eclipse/paho.mqtt.golang"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"boardwatch/game"
	"boardwatch/mqtt"
	"boardwatch/mqtt/message"
	"boardwatch/mqtt/mqtttest"
	"boardwatch/web/diagram"
)

const (
	placementAfterE4  = "rnbqkbnr/pppppppp/8/8/4P3/8/PPPP1PPP/RNBQKBNR"
	configTopic       = "homeassistant/device/boardwatch_club_1/config"
	handTopic         = "homeassistant/boardwatch/club-1/hand"
	diagramTopic      = "homeassistant/boardwatch/club-1/diagram"
	cameraTopic       = "homeassistant/boardwatch/club-1/camera"
	opponentMoveTopic = "homeassistant/boardwatch/club-1/opponent_move"
	receiveTimeout    = 30 * time.Second
)

var positionAfterE4 = message.Position{FEN: placementAfterE4 + " b KQkq e3 0 1", LastMove: new("e2e4")}

// fakeHomeAssistant is an MQTT client in the role of Home Assistant.
type fakeHomeAssistant struct {
	t        *testing.T
	client   paho.Client
	received chan paho.Message
}

func startFakeHomeAssistant(t *testing.T, brokerURL, filter string) fakeHomeAssistant {
	h := fakeHomeAssistant{
		t:        t,
		client:   paho.NewClient(paho.NewClientOptions().AddBroker(brokerURL).SetClientID(rand.Text()[:12])),
		received: make(chan paho.Message, 100),
	}
	h.waitForToken(h.client.Connect())
	t.Cleanup(func() { h.client.Disconnect(0) })
	h.waitForToken(h.client.Subscribe(filter, 1, func(_ paho.Client, m paho.Message) { h.received <- m }))
	return h
}

func (h fakeHomeAssistant) waitForToken(token paho.Token) {
	token.Wait()
	require.NoError(h.t, token.Error())
}

func (h fakeHomeAssistant) publish(topic, payload string, retain bool) {
	h.waitForToken(h.client.Publish(topic, 1, retain, payload))
}

func (h fakeHomeAssistant) receiveMessage() paho.Message {
	h.t.Helper()
	select {
	case m := <-h.received:
		return m
	case <-time.After(receiveTimeout):
		require.FailNow(h.t, "timed out waiting for a message")
		return nil
	}
}

// receivePayload requires the next message to be on topic.
func (h fakeHomeAssistant) receivePayload(topic string) string {
	h.t.Helper()
	m := h.receiveMessage()
	require.Equal(h.t, topic, m.Topic())
	return string(m.Payload())
}

func listRetainedTopics(t *testing.T, brokerURL string) (topics []string) {
	h := startFakeHomeAssistant(t, brokerURL, "homeassistant/#")
	h.publish("homeassistant/barrier", ".", false)
	for m := h.receiveMessage(); m.Retained(); m = h.receiveMessage() {
		topics = append(topics, m.Topic())
	}
	return topics
}

func startDevice(t *testing.T, brokerURL string, config Config) (*Device, *mqtt.Publisher) {
	require.NoError(t, config.Validate())
	device := NewDevice(config, "club-1", func(context.Context) ([]byte, error) { return []byte("jpeg"), nil })
	log := slog.New(slog.DiscardHandler)
	publisher, err := mqtt.StartPublisherWithAuxiliary(mqtt.Config{Broker: brokerURL}, "club-1",
		device.GetAuxiliaryTopics(), log)
	require.NoError(t, err)
	t.Cleanup(publisher.Close)
	return device, publisher
}

func newWorkspace(timeMS int64, reason message.WorkspaceReason) message.Workspace {
	return message.Workspace{Time: message.Timestamp(time.UnixMilli(timeMS)), Reason: reason}
}

func decodeComponents(t *testing.T, discovery string) map[string]jsonObject {
	var device struct {
		Components map[string]jsonObject `json:"components"`
	}
	require.NoError(t, json.Unmarshal([]byte(discovery), &device))
	return device.Components
}

func TestDevice_SendsOnlyChangesAndEverythingAfterBirthMessage(t *testing.T) {
	brokerURL := mqtttest.StartMosquitto(t).URL
	h := startFakeHomeAssistant(t, brokerURL, "homeassistant/#")
	device, _ := startDevice(t, brokerURL, Config{})
	discovery := h.receivePayload(configTopic)
	components := decodeComponents(t, discovery)
	assert.ElementsMatch(t, []string{
		"position", "last_move", "side_to_move", "game_state", "result", "problem", "hand_over_board", "move",
		"diagram", "new_game", "undo", "recalibrate", "camera",
		"opponent_state", "pending_move", "opponent_move", "play_white", "play_black", "resign", "stop_opponent",
	}, slices.Collect(maps.Keys(components)))
	assert.Equal(t, jsonObject{"platform": "image"}, components["camera"])
	assert.Equal(t, "None", h.receivePayload(handTopic))

	device.HandleMessage(positionAfterE4)
	placement, err := game.ParsePlacement(placementAfterE4)
	require.NoError(t, err)
	assert.Equal(t, string(diagram.RenderBoard(placement, "e2e4", false)), h.receivePayload(diagramTopic))
	for i := range int64(100) {
		device.HandleMessage(positionAfterE4)
		device.HandleMessage(newWorkspace(125*i, ""))
	}
	assert.Equal(t, "OFF", h.receivePayload(handTopic))
	device.HandleMessage(newWorkspace(20_000, message.ReasonObstructed))
	assert.Equal(t, "ON", h.receivePayload(handTopic))

	h.publish("homeassistant/status", "online", false)
	h.receivePayload("homeassistant/status")
	assert.Equal(t, discovery, h.receivePayload(configTopic))
	resentTopics := []string{h.receiveMessage().Topic(), h.receiveMessage().Topic()}
	assert.ElementsMatch(t, []string{handTopic, diagramTopic}, resentTopics)
}

func TestDevice_SnapshotsAreNotRetainedAndRemovalClearsTopics(t *testing.T) {
	brokerURL := mqtttest.StartMosquitto(t).URL
	h := startFakeHomeAssistant(t, brokerURL, "homeassistant/#")
	device, publisher := startDevice(t, brokerURL, Config{Camera: true})
	assert.Equal(t, cameraTopic, decodeComponents(t, h.receivePayload(configTopic))["camera"]["image_topic"])
	h.receivePayload(handTopic)
	device.HandleMessage(positionAfterE4)
	h.receivePayload(diagramTopic)
	assert.Equal(t, "jpeg", h.receivePayload(cameraTopic))
	for _, timeMS := range []int64{0, 60_000} {
		device.HandleMessage(newWorkspace(timeMS, message.ReasonNoBoard))
		h.receivePayload(cameraTopic)
	}
	publisher.Close()
	assert.ElementsMatch(t, []string{configTopic, handTopic, diagramTopic}, listRetainedTopics(t, brokerURL))

	h = startFakeHomeAssistant(t, brokerURL, diagramTopic)
	require.NotEmpty(t, h.receivePayload(diagramTopic))
	device, _ = startDevice(t, brokerURL, Config{Discovery: DiscoveryRemove, Camera: true})
	device.HandleMessage(positionAfterE4)
	assert.Empty(t, h.receivePayload(diagramTopic))
	assert.Empty(t, listRetainedTopics(t, brokerURL))
}

func TestDevice_UsesConfiguredPrefixAndStatusTopic(t *testing.T) {
	brokerURL := mqtttest.StartMosquitto(t).URL
	h := startFakeHomeAssistant(t, brokerURL, "house/ha/#")
	startDevice(t, brokerURL, Config{Prefix: "house/ha", StatusTopic: "hass/status"})
	for range 2 {
		assert.NotContains(t, h.receivePayload("house/ha/device/boardwatch_club_1/config"), "homeassistant")
		h.receivePayload("house/ha/boardwatch/club-1/hand")
		h.publish("hass/status", "online", true)
	}
}

func TestDevice_HasNoTopicsWithDiscoveryOff(t *testing.T) {
	device := NewDevice(Config{Discovery: DiscoveryOff}, "club-1", nil)
	device.HandleMessage(positionAfterE4)
	assert.Nil(t, device.GetAuxiliaryTopics())
}

func TestHandSensor_DelaysOffAndIsUnknownWithoutBoard(t *testing.T) {
	var sensor handSensor
	for _, step := range []struct {
		timeMS   int64
		reason   message.WorkspaceReason
		expected string
	}{
		{timeMS: 0, reason: message.ReasonNoFrames, expected: sensorUnknown},
		{timeMS: 100, reason: message.ReasonMoving, expected: sensorOff},
		{timeMS: 200, reason: message.ReasonObstructed, expected: sensorOn},
		{timeMS: 700, expected: sensorOn},
		{timeMS: 900, reason: message.ReasonObstructed, expected: sensorOn},
		{timeMS: 1800, reason: message.ReasonMoving, expected: sensorOn},
		{timeMS: 1900, expected: sensorOff},
		{timeMS: 2000, reason: message.ReasonArmCalibration, expected: sensorOff},
		{timeMS: 2100, reason: message.ReasonObstructed, expected: sensorOn},
		{timeMS: 2200, reason: message.ReasonNoBoard, expected: sensorUnknown},
		{timeMS: 2300, expected: sensorOff},
		{timeMS: 2400, reason: message.ReasonFrozen, expected: sensorUnknown},
	} {
		assert.Equal(t, step.expected, sensor.update(newWorkspace(step.timeMS, step.reason)), "at %d ms", step.timeMS)
	}
}

func TestDeviceNames_SimilarBoardsGetDistinctValidIDs(t *testing.T) {
	boards := []string{"club-1", "club_1", "club.1", "Club-1", "club--1", "club-1-", "club1", "pi.local", "a", "a-last"}
	boardsByID := map[any]string{}
	for _, board := range boards {
		names := deviceNames{prefix: "homeassistant", board: board}
		assert.Regexp(t, `^boardwatch(_[a-z0-9]+)+$`, names.formatID())
		ids := []any{names.formatDiscoveryTopic()}
		for _, entity := range decodeComponents(t, string(encodeDiscovery(names, true))) {
			ids = append(ids, entity["unique_id"], entity["default_entity_id"])
		}
		for _, id := range ids {
			assert.Empty(t, boardsByID[id], "%s of %s", id, board)
			boardsByID[id] = board
		}
	}
}

func TestConfig_ValidateNamesInvalidKey(t *testing.T) {
	for config, key := range map[Config]string{
		{Discovery: "yes"}:        "discovery",
		{Prefix: "ha/#"}:          "prefix",
		{Prefix: "ha/"}:           "prefix",
		{Prefix: "$SYS"}:          "prefix",
		{Prefix: "boardwatch/ha"}: "prefix",
		{StatusTopic: "+/status"}: "status_topic",
	} {
		assert.ErrorContains(t, config.Validate(), "home_assistant."+key)
	}
}

func TestConfig_ListTopics(t *testing.T) {
	expected := []string{configTopic, handTopic, diagramTopic, cameraTopic, opponentMoveTopic}
	assert.ElementsMatch(t, expected, Config{}.ListTopics("club-1"))
	assert.Empty(t, Config{Discovery: DiscoveryOff}.ListTopics("club-1"))
}

func TestDevice_FiresOneEventForEachOpponentMove(t *testing.T) {
	brokerURL := mqtttest.StartMosquitto(t).URL
	h := startFakeHomeAssistant(t, brokerURL, "homeassistant/#")
	device, _ := startDevice(t, brokerURL, Config{})
	h.receivePayload(configTopic)
	h.receivePayload(handTopic)

	opponent := message.Opponent{State: message.OpponentMovePending, Move: &message.OpponentMove{Ply: 2, SAN: "e5"}}
	device.HandleMessage(opponent)
	assert.JSONEq(t, `{"event_type":"move","ply":2,"san":"e5","uci":"","fen":""}`, h.receivePayload(opponentMoveTopic))
	device.HandleMessage(opponent)
	h.publish("homeassistant/status", "online", false)
	h.receivePayload("homeassistant/status")
	h.receivePayload(configTopic)
	h.receivePayload(handTopic)
	opponent.Move = &message.OpponentMove{Ply: 4, SAN: "Nc6"}
	device.HandleMessage(opponent)
	assert.Contains(t, h.receivePayload(opponentMoveTopic), "Nc6")
}
