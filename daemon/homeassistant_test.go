package daemon

import (
	"encoding/json"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"boardwatch/internal/testutil"
	"boardwatch/mqtt/message"
	"boardwatch/mqtt/mqtttest"

	paho "github.com/eclipse/paho.mqtt.golang"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDaemon_PublishesHomeAssistantDeviceAndStates(t *testing.T) {
	t.Parallel()
	broker := mqtttest.StartMosquitto(t)
	var received sync.Map
	client := paho.NewClient(paho.NewClientOptions().AddBroker(broker.URL))
	require.True(t, client.Connect().Wait())
	defer client.Disconnect(0)
	require.True(t, client.Subscribe("ha/#", 1, func(_ paho.Client, m paho.Message) {
		received.Store(m.Topic(), m.Payload())
		received.Store(m.Topic()+" "+string(m.Payload()[:2]), true)
	}).Wait())

	file := filepath.Join(t.TempDir(), "config.toml")
	content := "board = 'b'\nlisten = 'off'\n[home_assistant]\nprefix = 'ha'\ncamera = true"
	require.NoError(t, os.WriteFile(file, []byte(content), 0o600))
	config, err := LoadConfig(file)
	require.NoError(t, err)
	config.StateDir = t.TempDir()
	config.MQTT.Broker = broker.URL
	config.Camera.Source = testutil.DemoVideoPath()
	defer runInBackground(t, config)()

	for _, topicAndPrefix := range []string{"hand ON", "diagram <s", "camera \xff\xd8"} {
		require.Eventually(t, func() bool {
			_, isReceived := received.Load("ha/boardwatch/b/" + topicAndPrefix)
			return isReceived
		}, time.Minute, 20*time.Millisecond, "%q", topicAndPrefix)
	}

	// Home Assistant refuses a state that is not among the options.
	var device struct {
		Components map[string]struct {
			Options []message.State `json:"options"`
		} `json:"components"`
	}
	discovery, isReceived := received.Load("ha/device/boardwatch_b/config")
	require.True(t, isReceived)
	require.NoError(t, json.Unmarshal(discovery.([]byte), &device))
	assert.ElementsMatch(t, []message.State{
		message.StateStarting, message.StateNoCamera, message.StateNoBoard, message.StateWaiting,
		message.StatePlaying, message.StateOutOfSync, message.StatePaused, message.StateFinished,
	}, device.Components["game_state"].Options)
}
