package message_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"boardwatch/game"
	"boardwatch/game/record"
	"boardwatch/internal/testutil"
	"boardwatch/mqtt/message"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

func TestEncode_RoundTripsAndMatchesSchema(t *testing.T) {
	now := message.Timestamp(time.Date(2027, 1, 2, 9, 47, 35, 355e6, time.UTC))
	header := message.Header{Version: message.Version, Game: "id", Time: now, Seq: 1}
	for _, original := range []message.Message{
		message.Online,
		message.NewStartingStatus(),
		message.Position{Header: header, FEN: game.StartFEN, Confidence: 0.5},
		message.Move{Header: header, Ply: 1, UCI: "e2e4", SAN: "e4", FEN: game.StartFEN, Origin: message.OriginSeen},
		message.Event{Header: header, Type: record.Correction, FEN: game.StartFEN, Replacement: []string{}},
		message.PGN{Text: `[Event "?"]`},
		message.Pieces{Header: header, Arm: message.ArmNone, Pieces: []message.PiecePose{}, Toppled: []game.Square{12}},
		message.Workspace{Version: message.Version, Time: now, ValidMS: 500, Reason: message.ReasonMoving},
		message.Reply{Version: message.Version, OK: true, Plan: &message.Plan{LiftMM: 105, Steps: []message.Step{}}},
		message.Claim{Version: message.Version, Instance: "a", Process: "b", HeldMS: 1},
		message.ClaimQuery{Version: message.Version, Process: "b"},
		&message.UndoCommand{Type: message.CommandUndo, ID: json.RawMessage(`7`), Plies: 2},
		&message.TurnBoardCommand{Type: message.CommandTurnBoard, Quarters: 0},
	} {
		payload := message.Encode(original)
		require.NoError(t, testutil.ValidatePayload(original.Topic(), payload))
		decoded, err := message.Decode(original.Topic(), payload)
		require.NoError(t, err)
		assert.Equal(t, original, decoded)

		_, isNumbered := original.(message.Numbered)
		_, err = message.DecodeNumbered(original.Topic(), payload)
		assert.Equal(t, isNumbered, err == nil, original.Topic())
	}
}

func TestDecode_RejectsUnknownTopicAndEmptyPayload(t *testing.T) {
	_, err := message.Decode("nothing", []byte(`{}`))
	assert.ErrorContains(t, err, "unknown topic")
	_, err = message.Decode(message.TopicStatus, nil)
	assert.Error(t, err)
}

func TestTopics_MatchAsyncAPIBindings(t *testing.T) {
	data, err := os.ReadFile(testutil.RepositoryPath("docs", "asyncapi.yaml"))
	require.NoError(t, err)
	var document struct {
		Operations map[string]struct {
			Action   string
			Bindings map[string]struct {
				QoS    byte
				Retain bool
			}
		}
	}
	require.NoError(t, yaml.Unmarshal(data, &document))
	require.NotEmpty(t, document.Operations)
	for topic, operation := range document.Operations {
		assert.Equal(t, operation.Bindings["mqtt"].Retain, message.IsRetained(topic), topic)
		assert.Equal(t, operation.Bindings["mqtt"].QoS, message.GetQoS(topic), topic)
		assert.Equal(t, operation.Action == "send", message.IsDaemonTopic(topic), topic)
	}
}

func TestParseTopic_AcceptsOnlyValidBoardIDs(t *testing.T) {
	board, topic, ok := message.ParseTopic(message.FormatTopic("club-1.a_b", message.TopicMove))
	assert.True(t, ok)
	assert.Equal(t, "club-1.a_b", board)
	assert.Equal(t, message.TopicMove, topic)
	for _, id := range []string{"", "..", "-a", "+", "#", "a b", "é", "a\n", strings.Repeat("a", 65)} {
		assert.Error(t, message.ValidateBoardID(id), id)
		_, _, ok = message.ParseTopic(message.FormatTopic(id, message.TopicMove))
		assert.False(t, ok, id)
	}
	for _, fullTopic := range []string{"other/a/move", "boardwatch/a", "boardwatch"} {
		_, _, ok = message.ParseTopic(fullTopic)
		assert.False(t, ok, fullTopic)
	}
}

func TestSchemas_RejectInvalidAndUnlistedFields(t *testing.T) {
	const workspacePrefix = `{"v":1,"time":"2027-01-02T09:47:35.355Z","valid_ms":500`
	require.NoError(t, testutil.ValidatePayload("workspace", []byte(workspacePrefix+`,"clear":true}`)))
	for payload, topic := range map[string]string{
		workspacePrefix + `}`:                      "workspace",
		workspacePrefix + `,"clear":1}`:            "workspace",
		workspacePrefix + `,"clear":true,"new":1}`: "workspace",
		"away":               "availability",
		`{"v":1,"ok":false}`: "reply",
		`{"type":"plan"}`:    "command",
		`{}`:                 "nothing",
	} {
		assert.Error(t, testutil.ValidatePayload(topic, []byte(payload)), payload)
	}
}

func TestSchemas_ListEveryCommand(t *testing.T) {
	schemas, err := testutil.LoadSchemas()
	require.NoError(t, err)
	assert.ElementsMatch(t, message.ListCommandTypes(), schemas["command"].Ref.Properties["type"].Enum.Values)
}

func FuzzParseCommand(f *testing.F) {
	f.Add([]byte(`{"type":"expect","id":"a","move":"e4"}`))
	f.Add([]byte("\ufeff" + `{"type":"set_graveyard","slots":{"5":"n"},"id":null}`))
	f.Add([]byte(`{"id":-1.5,"type":`))
	f.Fuzz(func(t *testing.T, payload []byte) {
		if id := message.FindCommandID(payload); id != nil {
			require.True(t, json.Valid(id))
		}
		command, err := message.ParseCommand(payload)
		if err != nil {
			require.ErrorAs(t, err, new(message.CommandError))
			return
		}
		require.Contains(t, message.ListCommandTypes(), command.GetEnvelope().Type)
	})
}
