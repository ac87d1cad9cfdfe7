package main

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"boardwatch/internal/testutil"
	"boardwatch/mqtt/mqtttest"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSimulate_PersonMovesOnThePageAndCalibratesTheArm(t *testing.T) {
	broker := mqtttest.StartMosquitto(t)
	received := startSubscriber(t, fmt.Sprint(broker.Port))
	simulate := newCommand(t, "simulate", "--broker", broker.URL, "--listen", "127.0.0.1:0", "--uncalibrated",
		"--fen", "7k/P7/8/8/8/8/7p/4K3 w - - 0 1")
	simulate.Env = append(simulate.Env, "TMPDIR="+t.TempDir(), "BOARDWATCH_RUNTIME=absent.so")
	pageURL := startInBackground(t, simulate).waitForMatch(t, `Move the pieces at (\S+)\n`)[1]
	received.waitForMatch(t, `robot/pieces .*"arm":"none"`)

	calibrate := newCommand(t, "calibrate", "--broker", broker.URL, "--board", "robot")
	calibrate.Stdin = strings.NewReader("250 100 0\n690 100 0\n690 540 0\n250 540 0\n470 320 0\n")
	calibration := runToCompletion(t, calibrate)
	require.Zero(t, calibration.status, calibration.stderr)
	received.waitForMatch(t, `robot/pieces .*"square":"e1"[^}]*"arm":{"x":497.5,"y":127.5,"z":0}`)

	tab := openBrowserTab(t, phoneWidth, phoneHeight)
	tab.runActions(chromedp.Navigate(pageURL))
	tapSquare := func(square string) {
		tab.clickElement(".virtual-board .square-button[data-square="+square+"]", "")
	}
	selectOption := func(selectIndex int, value string) {
		evaluateScript[string](tab, `document.querySelectorAll(".virtual-board select")[%d].value = %q`, selectIndex, value)
	}
	tab.waitForElement(".simulation-state", "Beside the board: Q q")
	tab.assertNoHorizontalScroll()
	selectOption(1, "n")
	tapSquare("a7")
	tapSquare("a8")
	received.waitForMatch(t, `robot/move .*"uci":"a7a8n"`)
	tab.waitForElement(".virtual-board .piece.wN[data-square=a8]", "")
	selectOption(0, "N")
	tapSquare("d4")
	received.waitForMatch(t, `robot/status .*"code":"squares_misread".* d4`)
	tab.clickElement(".virtual-board button", "Drop a piece")
	tab.waitForElement(".simulation-state", "Next faults: drop")
	tab.clickElement(".virtual-board button", "Set up")
	received.waitForMatch(t, `robot/event .*"game_started".*"fen":"rnbqkbnr/pppppppp/`)

	linePattern := regexp.MustCompile(`(?m)^boardwatch/robot/(\w+) (.*)\n`)
	for _, line := range linePattern.FindAllStringSubmatch(received.String(), -1) {
		assert.NoError(t, testutil.ValidatePayload(line[1], []byte(line[2])))
	}
}

func TestSimulate_RefusesBadOptions(t *testing.T) {
	for expected, args := range map[string][]string{
		"miss rate 2": {"--miss-rate", "2"},
		"six fields":  {"--fen", "e4"},
		"one board":   {"--config", writeTempFile(t, "c.toml", []byte("[[boards]]\nboard = \"a\""))},
	} {
		actual := runProgram(t, append([]string{"simulate"}, args...)...)
		assert.Equal(t, exitUsage, actual.status, args)
		assert.Contains(t, actual.stderr, expected)
	}
}
