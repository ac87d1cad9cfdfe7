package packaging

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"boardwatch/mqtt/mqtttest"

	paho "github.com/eclipse/paho.mqtt.golang"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const board = "boardwatch/club-1/"

// aclClient subscribes to every topic, and receives those that the ACL allows.
type aclClient struct {
	paho.Client
	mutex    sync.Mutex
	received []string
}

func connectClient(t *testing.T, broker, name string) *aclClient {
	options := paho.NewClientOptions().AddBroker(broker).SetUsername(name).SetPassword("secret")
	client := &aclClient{Client: paho.NewClient(options)}
	waitForToken(t, client.Connect())
	t.Cleanup(func() { client.Disconnect(0) })
	waitForToken(t, client.Subscribe("#", 1, func(_ paho.Client, m paho.Message) {
		client.mutex.Lock()
		defer client.mutex.Unlock()
		client.received = append(client.received, m.Topic()+" "+string(m.Payload()))
	}))
	return client
}

func waitForToken(t *testing.T, token paho.Token) {
	t.Helper()
	require.True(t, token.WaitTimeout(time.Minute))
	require.NoError(t, token.Error())
}

func (client *aclClient) hasReceived(topic, substring string) bool {
	client.mutex.Lock()
	defer client.mutex.Unlock()
	return slices.ContainsFunc(client.received, func(message string) bool {
		return strings.HasPrefix(message, topic) && strings.Contains(message, substring)
	})
}

func (client *aclClient) waitForMessage(t *testing.T, topic, substring string) {
	t.Helper()
	require.Eventually(t, func() bool { return client.hasReceived(topic, substring) },
		time.Minute, 10*time.Millisecond, "%s %s", topic, substring)
}

func TestExampleACL_LetsDisplaysReadButNotCommand(t *testing.T) {
	t.Parallel()
	directory := t.TempDir()
	mustRunShell(t, `touch "$1"
		for name in club-1 robot operator homeassistant display; do mosquitto_passwd -b "$1" $name secret; done`,
		directory+"/passwords")
	broker := mqtttest.StartMosquitto(t,
		"password_file "+directory+"/passwords", "acl_file "+getCheckoutPath(t, "configs/mosquitto.acl"))
	display := connectClient(t, broker.URL, "display")
	robot := connectClient(t, broker.URL, "robot")
	operator := connectClient(t, broker.URL, "operator")
	homeAssistant := connectClient(t, broker.URL, "homeassistant")

	config := writeFile(t, directory+"/config.toml", fmt.Sprintf(
		"board = 'club-1'\nlisten = 'off'\nstate_dir = %q\ncamera.source = %q\nhome_assistant.camera = true\n"+
			"mqtt = { broker = %q, username = 'club-1', password = 'secret' }",
		directory, getCheckoutPath(t, "internal/demo/game.mp4"), broker.URL))
	daemon := exec.Command(getCheckoutPath(t, "bin/boardwatch"), "run", "--config", config)
	daemon.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	require.NoError(t, daemon.Start())
	defer func() {
		_ = daemon.Process.Signal(syscall.SIGTERM)
		_ = daemon.Wait()
	}()

	homeAssistant.waitForMessage(t, "homeassistant/device/boardwatch_club_1/config", "")
	homeAssistant.waitForMessage(t, "homeassistant/boardwatch/club-1/camera", "")
	robot.waitForMessage(t, board+"workspace", "")
	for _, topic := range []string{"availability", "status", "position", "move", "event", "pgn"} {
		display.waitForMessage(t, board+topic, "")
	}

	for _, client := range []*aclClient{display, robot, operator, homeAssistant} {
		waitForToken(t, client.Publish(board+"move", 1, false, "forged"))
	}
	waitForToken(t, display.Publish(board+"command", 1, false, `{"type":"pause","id":"forged"}`))
	waitForToken(t, robot.Publish("boardwatch/club-2/command", 1, false, "forged"))
	waitForToken(t, connectClient(t, broker.URL, "club-1").Publish("boardwatch/club-2/move", 1, false, "forged"))
	for i, client := range []*aclClient{robot, homeAssistant, operator} {
		command := fmt.Sprintf(`{"type":"set_players","white":"player %d","id":"command %d"}`, i, i)
		waitForToken(t, client.Publish(board+"command", 1, false, command))
		client.waitForMessage(t, board+"reply", fmt.Sprintf(`"ok":true,"id":"command %d"`, i))
	}
	// The broker preserves order, so every earlier message has been delivered.
	display.waitForMessage(t, board+"pgn", "player 2")

	assert.False(t, operator.hasReceived("", "forged"))
	for _, private := range []string{
		board + "command", board + "reply", board + "pieces", board + "workspace", "homeassistant/",
	} {
		assert.False(t, display.hasReceived(private, ""), private)
	}
	assert.False(t, robot.hasReceived("homeassistant/", ""))
	assert.False(t, operator.hasReceived("homeassistant/", ""))
}
