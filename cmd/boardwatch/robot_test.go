package main

import (
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"boardwatch/internal/testutil"
	"boardwatch/mqtt/mqtttest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRun_KeepsArmCalibrationAcrossKillAndVerifiesMove(t *testing.T) {
	t.Parallel()
	broker := mqtttest.StartMosquitto(t)
	camera := startDemoCamera(t)
	stateDirectory := t.TempDir()
	port := fmt.Sprint(broker.Port)
	received := startSubscriber(t, port)
	sendCommand := func(text string) {
		publish := exec.Command("mosquitto_pub", "-h", "127.0.0.1", "-p", port, "-q", "1",
			"-t", "boardwatch/b/command", "-m", text)
		require.NoError(t, publish.Run())
	}
	calibrate := func(points string) processResult {
		cmd := newCommand(t, "calibrate", "--broker", broker.URL, "--board", "b")
		cmd.Stdin = strings.NewReader(points)
		return runToCompletion(t, cmd)
	}
	run := []string{"run", "--source", camera.url, "--broker", broker.URL, "--board", "b",
		"--state-dir", stateDirectory, "--listen", "off"}
	daemon := newCommand(t, run...)
	startInBackground(t, daemon)
	received.waitForMatch(t, `pieces .*"arm":"none"`)
	assert.Contains(t, calibrate("a1 0 0 0\nb2 55 55 0\nc3 110 110 0\nh8 385 385 0").stderr, "in a line")
	result := calibrate("x y z\n0 0 5\n440 0 5\n441 440 5\n0 440 5\n")
	require.Zero(t, result.status, result.stderr)
	assert.Regexp(t, `residual of 0\.\d mm(.*\n)+.*mm at the outer corner of a8\n$`, result.stdout)

	require.NoError(t, daemon.Process.Kill())
	require.Error(t, daemon.Wait())
	daemon = newCommand(t, run...)
	startInBackground(t, daemon)
	received.waitForMatch(t, `offline\n(.*\n)*.*pieces .*"seq":3,.*"arm":"valid"`)
	sendCommand(`{"type":"plan","id":1,"move":"e4"}`)
	received.waitForMatch(t,
		`reply .*"id":1,.*"action":"pick","square":"e2".*"action":"place","square":"e4".*"arm":{"x":24[78]`)
	sendCommand(`{"type":"expect","id":2,"move":"e4"}`)
	sendCommand(`{"type":"move_done","id":3}`)
	received.waitForMatch(t, `reply .*"id":3`)
	camera.ply.Store(1)
	received.waitForMatch(t, `reply .*"id":2,.*"result":"m`)
	sendCommand(`{"type":"expect","id":4,"move":"Nf6"}`)
	sendCommand(`{"type":"plan","id":5,"centre":true}`)
	received.waitForMatch(t, `reply .*"id":5`)
	require.NoError(t, daemon.Process.Signal(syscall.SIGTERM))
	received.waitForMatch(t, `"id":4,"error":"cancelled"(.*\n)*.*offline`)

	text := received.String()
	topics := map[string]bool{}
	piecesMessages := regexp.MustCompile(`b/pieces .*`).FindAllString(text, -1)
	assert.Regexp(t, `"arm":"checking"[^\n]*$`, strings.Join(piecesMessages, "\n"),
		"the retained message has no arm coordinates")
	for _, message := range regexp.MustCompile(`(?m)^boardwatch/b/(\w+) (.*)$`).FindAllStringSubmatch(text, -1) {
		topics[message[1]] = true
		if message[1] == "claim" && message[2] == "(null)" {
			continue // mosquitto_sub prints this for the empty payload that clears the claim.
		}
		assert.NoError(t, testutil.ValidatePayload(message[1], []byte(message[2])))
	}
	assert.Len(t, topics, 13)
}

func TestRun_MissingGPIOLineIsConfigError(t *testing.T) {
	t.Parallel()
	config := writeTempFile(t, "c.toml", []byte("[gpio]\nclear = \"no such line\""))
	result := runProgram(t, "run", "--config", config, "--state-dir", t.TempDir())
	assert.Equal(t, exitUsage, result.status)
	assert.Contains(t, result.stderr, `gpio.clear = "no such line": `)
}
