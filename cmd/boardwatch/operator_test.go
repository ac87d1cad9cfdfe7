package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"boardwatch/mqtt/mqtttest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRun_CommandsOverMosquittoSurviveKill(t *testing.T) {
	t.Parallel()
	broker := mqtttest.StartMosquitto(t)
	camera := startDemoCamera(t)
	stateDir := t.TempDir()
	port := fmt.Sprint(broker.Port)
	received := startSubscriber(t, port)
	publishCommand := func(text string, flags ...string) {
		flags = append(flags, "-h", "127.0.0.1", "-p", port, "-q", "1", "-t", "boardwatch/b/command")
		publish := exec.Command("mosquitto_pub", flags...)
		publish.Stdin = strings.NewReader(text)
		require.NoError(t, publish.Run())
	}
	runArgs := []string{"run", "--source", camera.url, "--broker", broker.URL, "--board", "b", "--state-dir", stateDir}
	daemon := newCommand(t, runArgs...)
	startInBackground(t, daemon)
	received.waitForMatch(t, `"game_started"`)
	camera.ply.Store(1)
	received.waitForMatch(t, `move .*"e2e4".*"origin":"seen"`)
	assert.Contains(t, runProgram(t, runArgs...).stderr, "another boardwatch is using it")

	publishCommand(`{"id":"r","type":"undo"}`, "-s", "-r")
	received.waitForMatch(t, `reply .*"ok":false,"id":"r","error":"retained"`)
	publishCommand(`{"id":1,"type":"set_players","white":"Club A"}`+"\n"+
		`{"id":2,"type":"force_move","move":"Nf6","ply":1}`+"\n"+
		`{"id":3,"type":"pause"}`+"\n", "-l")
	received.waitForMatch(t, `move .*"g8f6".*"origin":"operator"(.*\n)*.*reply .*"ok":true,"id":3`)

	require.NoError(t, daemon.Process.Kill())
	require.Error(t, daemon.Wait())
	daemon = newCommand(t, runArgs...)
	startInBackground(t, daemon)
	received.waitForMatch(t, `offline\n(.*\n)*.*"state":"paused"`)
	publishCommand(`{"id":2,"type":"undo"}`, "-s")
	received.waitForMatch(t, `reply .*"id":2,"error":"repeated".*"ply":2`)
	camera.ply.Store(3)
	publishCommand(`{"type":"resume"}`, "-s")
	received.waitForMatch(t, `move .*"seq":3,"ply":3,"uci":"e4e5".*"late":true(.*\n)*.*White "Club A"`)

	publishCommand(strings.Repeat(`{"type":"resume"}`+"\n", 250), "-l")
	received.waitForMatch(t, `"error":"too_fast"`)
}

func TestTrack_ReplaysClipOfInferredMove(t *testing.T) {
	t.Parallel()
	broker := mqtttest.StartMosquitto(t)
	camera := startDemoCamera(t)
	stateDir := t.TempDir()
	received := startSubscriber(t, fmt.Sprint(broker.Port))
	daemon := newCommand(t, "run", "--source", camera.url, "--broker", broker.URL, "--board", "b", "--state-dir", stateDir)
	log := startInBackground(t, daemon)
	received.waitForMatch(t, `"game_started"`)
	camera.ply.Store(1)
	received.waitForMatch(t, `"e2e4"`)
	camera.ply.Store(4)
	log.waitForMatch(t, "saved a clip")
	require.NoError(t, daemon.Process.Signal(syscall.SIGTERM))
	require.NoError(t, daemon.Wait())

	clips, err := filepath.Glob(filepath.Join(stateDir, "b", "clips", "*-inferred"))
	require.NoError(t, err)
	require.Len(t, clips, 1)
	output := runProgram(t, "track", "--json", clips[0])
	require.Zero(t, output.status, output.stderr)
	assert.Contains(t, output.stdout, `"origin":"inferred"`)
	// The frames do not determine the order of Black's two moves.
	assert.Regexp(t, `"e2e4","(g8f6","e4e5","d7d5|d7d5","e4e5","g8f6)"\],"state":"playing"`, output.stdout)
}
