package main

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"boardwatch/daemon/doctor"
	"boardwatch/internal/testutil"
	"boardwatch/mqtt/mqtttest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDoctor_DoesNotDisturbRunningDaemon(t *testing.T) {
	t.Parallel()
	broker := mqtttest.StartMosquitto(t)
	camera := startDemoCamera(t)
	received := startSubscriber(t, fmt.Sprint(broker.Port))
	cameraURL := strings.Replace(camera.url, "//", "//ann:hunter2@", 1)
	credentialPath := writeTempFile(t, "camera", []byte("\ufeff"+cameraURL+"\r\n"))
	credentialsVariable := "CREDENTIALS_DIRECTORY=" + filepath.Dir(credentialPath)
	configPath := writeTempFile(t, "c.toml", []byte("camera.source_file = \"camera\"\nweb.token = \"hunter2-hunter2\""))
	flags := []string{"--config", configPath, "--broker", broker.URL, "--board", "b", "--state-dir", t.TempDir()}
	daemonProcess := newCommand(t, append([]string{"run", "--listen", "127.0.0.1:0"}, flags...)...)
	daemonProcess.Env = append(daemonProcess.Env, credentialsVariable)
	daemonLog := startInBackground(t, daemonProcess)
	address := daemonLog.waitForMatch(t, `http://(\S+)/healthz`)[1]
	received.waitForMatch(t, `status .*"playing"`)

	doctorProcess := newCommand(t, append([]string{"doctor", "--json", "--listen", address}, flags...)...)
	doctorProcess.Env = append(doctorProcess.Env, credentialsVariable)
	result := runToCompletion(t, doctorProcess)
	var report doctor.Report
	require.NoError(t, json.Unmarshal([]byte(result.stdout), &report), result.stderr)
	assert.Equal(t, report.OK, result.status == 0)
	for _, pattern := range []string{
		`ok +camera +the running daemon uses .* 1280x720`,
		`ok +focus`,
		`ok +position`,
		`ok +broker +the board may publish`,
		`ok +provider +the running daemon reports`,
	} {
		assert.Regexp(t, pattern, report.String())
	}
	assert.NotContains(t, result.stdout+result.stderr+daemonLog.String(), "hunter2")

	camera.ply.Store(1)
	received.waitForMatch(t, `move .*"e2e4".*"late":false`)
	assert.Equal(t, 1, strings.Count(received.String(), "boardwatch/b/availability o"),
		"the daemon must stay connected")
	assert.NotContains(t, startSubscriber(t, fmt.Sprint(broker.Port)).String(), "/doctor")
}

func TestDoctor_ExitStatus(t *testing.T) {
	t.Parallel()
	const brokerSetting = "mqtt.embedded_address = \"127.0.0.1:0\"\n"
	for expectedStatus, cameraSetting := range []string{
		0:          fmt.Sprintf("camera.source = %q", testutil.DemoVideoPath()),
		exitFailed: `camera.source = "none.mp4"`,
		exitUsage:  `camra.source = "0"`,
	} {
		configPath := writeTempFile(t, "c.toml", []byte(brokerSetting+cameraSetting))
		result := runProgram(t, "doctor", "--listen", "off", "--config", configPath)
		assert.Equal(t, expectedStatus, result.status, result.stdout)
		assert.Equal(t, expectedStatus != 0, strings.Contains(result.stdout, "FAILED"), result.stdout)
	}
}
