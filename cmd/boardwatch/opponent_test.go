package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"boardwatch/game"
	"boardwatch/internal/testutil"
	mqttmessage "boardwatch/mqtt/message"
	"boardwatch/mqtt/mqtttest"
	"boardwatch/opponent/lichess/lichesstest"

	"github.com/chromedp/chromedp"
	paho "github.com/eclipse/paho.mqtt.golang"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// opponentBoard is a virtual board, with a subscriber to its topics and a client for commands.
type opponentBoard struct {
	t            *testing.T
	pageURL      string
	received     *outputBuffer
	client       paho.Client
	commandCount int
}

func startOpponentBoard(t *testing.T, config string) *opponentBoard {
	broker := mqtttest.StartMosquitto(t)
	b := &opponentBoard{t: t, received: startSubscriber(t, fmt.Sprint(broker.Port))}
	simulate := newCommand(t, "simulate", "--broker", broker.URL, "--listen", "127.0.0.1:0",
		"--config", writeTempFile(t, "c.toml", []byte(config)))
	simulate.Env = append(simulate.Env, "TMPDIR="+t.TempDir())
	b.pageURL = startInBackground(t, simulate).waitForMatch(t, `Move the pieces at (\S+)\n`)[1]
	b.received.waitForMatch(t, `robot/status .*"state":"playing"`)
	b.client = paho.NewClient(paho.NewClientOptions().AddBroker(broker.URL))
	require.True(t, b.client.Connect().WaitTimeout(browserTimeout))
	t.Cleanup(func() {
		b.client.Disconnect(0)
		for _, payload := range b.listOpponentPayloads() {
			assert.NoError(t, testutil.ValidatePayload(mqttmessage.TopicOpponent, []byte(payload)))
		}
	})
	return b
}

func (b *opponentBoard) listOpponentPayloads() (payloads []string) {
	for line := range strings.Lines(b.received.String()) {
		if payload, found := strings.CutPrefix(line, "boardwatch/robot/opponent "); found && strings.HasSuffix(line, "\n") {
			payloads = append(payloads, payload)
		}
	}
	return payloads
}

// sendCommand formats the fields of a command, and waits for its first reply.
func (b *opponentBoard) sendCommand(format string, args ...any) {
	b.t.Helper()
	b.commandCount++
	payload := fmt.Sprintf(`{"id":%d,%s}`, b.commandCount, fmt.Sprintf(format, args...))
	b.client.Publish("boardwatch/robot/command", 1, false, payload)
	reply := b.received.waitForMatch(b.t, fmt.Sprintf(`robot/reply .*"id":%d,.*\n`, b.commandCount))[0]
	require.Contains(b.t, reply, `"ok":true`, payload)
}

// waitForTurn returns the opponent message once the game is at ply and awaits a move on the board, or is over.
func (b *opponentBoard) waitForTurn(ply int, needsPlan bool) (state mqttmessage.Opponent) {
	b.t.Helper()
	require.EventuallyWithT(b.t, func(c *assert.CollectT) {
		payloads := b.listOpponentPayloads()
		decoded, err := mqttmessage.Decode(mqttmessage.TopicOpponent, []byte(payloads[len(payloads)-1]))
		require.NoError(c, err)
		state = decoded.(mqttmessage.Opponent)
		isReady := state.State == mqttmessage.OpponentPlayerTurn || state.State == mqttmessage.OpponentFinished ||
			(state.State == mqttmessage.OpponentMovePending && (state.Plan != nil || !needsPlan))
		assert.True(c, isReady && state.Ply == ply, payloads[len(payloads)-1])
	}, browserTimeout, browserPollInterval)
	return state
}

// playWholeGame plays White badly, and calls copyMove for each of the opponent's moves. It returns the final state.
func (b *opponentBoard) playWholeGame(needsPlan bool, copyMove func(mqttmessage.Opponent)) mqttmessage.Opponent {
	// These moves lose quickly. One that is not legal is skipped.
	plannedMoves := []string{"f3", "g4", "Kf2", "Kg3", "Ke3", "Kh4", "Kf4", "Ke4", "Kh5", "Kg5", "Kf5", "Ke5", "Kd4"}
	for position := game.StartPosition(); ; {
		state := b.waitForTurn(position.Ply(), needsPlan)
		if state.State == mqttmessage.OpponentFinished {
			return state
		}
		if state.Move != nil {
			copyMove(state)
			position, _ = position.PlayMove(state.Move.UCI)
			continue
		}
		next := position.LegalMoves()[0]
		for i, move := range plannedMoves {
			if planned, err := position.PlayMove(move); err == nil {
				next = planned
				plannedMoves = plannedMoves[i+1:]
				break
			}
		}
		b.sendCommand(`"type":"simulate","action":"move","move":%q`, next.UCI())
		position = next
	}
}

func (b *opponentBoard) openStartDialog() browserTab {
	tab := openBrowserTab(b.t, phoneWidth, phoneHeight)
	tab.runActions(chromedp.Navigate(b.pageURL))
	tab.clickElement(".opponent button", "Play an opponent")
	evaluateScript[bool](tab, `(window.spoken = [], speechSynthesis.speak = ({text}) => spoken.push(text), true)`)
	return tab
}

func (tab browserTab) selectOption(name, value string) {
	tab.waitForElement("dialog select[name="+name+"]", "")
	evaluateScript[bool](tab, `(select => {
		select.value = %q
		return select.dispatchEvent(new Event("change", {bubbles: true}))
	})(document.querySelector("dialog select[name=%s]"))`, value, name)
}

func TestOpponent_PersonPlaysStockfishOnThePageAndReviewsTheGame(t *testing.T) {
	b := startOpponentBoard(t, "")
	tab := b.openStartDialog()
	tab.selectOption("strength", "7")
	tab.clickElement("dialog button", "Start game")
	tab.waitForElement(".opponent .instruction", "Your move, with white")
	tab.clickElement(".clock-controls button", "Time control")
	tab.clickElement("dialog button", "Set clock")
	tab.waitForElement(".player.black .clock", "15:00")

	final := b.playWholeGame(false, func(state mqttmessage.Opponent) {
		tab.waitForElement(".game .arrows path[data-move="+state.Move.UCI+"]", "")
		tab.waitForElement(".opponent .instruction", state.Move.SAN)
		if state.Ply == 1 && state.Move.UCI != "g8h6" {
			tab.waitUntil(`spoken.at(-1).includes(%q)`, strings.ToUpper(state.Move.UCI[2:]))
			tab.assertNoHorizontalScroll()
			b.sendCommand(`"type":"simulate","action":"move","move":"g8h6"`)
			tab.waitForElement(".opponent .instruction", "Correct")
			tab.waitForElement(".game .highlight.mismatched[data-square=h6]", "")
			b.sendCommand(`"type":"simulate","action":"move","move":"h6g8"`)
			tab.waitForElement(".opponent .instruction", "Play")
		}
		b.sendCommand(`"type":"simulate","action":"move","move":%q`, state.Move.UCI)
	})
	assert.Equal(t, game.BlackWins, final.Result)
	tab.waitForElement(".opponent .instruction", "Stockfish level 7 is over")

	tab.clickElement(".past-games summary", "")
	tab.clickElement(".past-games button[title^=View]", "")
	tab.waitForElement(`dialog a[href^="https://lichess.org/analysis/pgn/f3_"]`, "Analyse")
	tab.clickElement("dialog .moves button", "f3")
	tab.waitForElement("dialog .piece.wP[data-square=g2]", "")
}

func TestOpponent_RobotExecutesPublishedPlans(t *testing.T) {
	b := startOpponentBoard(t, "")
	b.sendCommand(`"type":"start_opponent","strength":7,"plan":"steps"`)
	final := b.playWholeGame(true, func(state mqttmessage.Opponent) {
		b.sendCommand(`"type":"expect","acknowledge":true,"move":%q,"game":%q,"ply":%d`,
			state.Move.UCI, state.Game, state.Ply)
		expectID := b.commandCount
		for _, step := range state.Plan.Steps {
			b.sendCommand(`"type":"simulate","action":%q,"point":{"x":%v,"y":%v,"z":%v}`,
				step.Action, step.Arm.X, step.Arm.Y, step.Arm.Z)
		}
		b.sendCommand(`"type":"simulate","action":"park"`)
		b.received.waitForMatch(t, fmt.Sprintf(`robot/reply .*"id":%d,.*"result":"matched"`, expectID))
	})
	assert.Equal(t, game.BlackWins, final.Result)
}

func TestOpponent_PersonPlaysOnLichessStandIn(t *testing.T) {
	server := lichesstest.Start(t)
	tokenPath := filepath.Join(t.TempDir(), "token")
	require.NoError(t, os.WriteFile(tokenPath, []byte(lichesstest.Token), 0o600))
	config := fmt.Sprintf("[opponent]\nlichess_token_file = %q\nlichess_server = %q", tokenPath, server.URL)
	b := startOpponentBoard(t, config)
	tab := b.openStartDialog()
	tab.selectOption("opponent", "lichess")
	tab.selectOption("mode", "seek")
	tab.clickElement("dialog button", "Start game")
	tab.waitForElement(".opponent .instruction", "Your move")

	b.sendCommand(`"type":"simulate","action":"move","move":"e2e4"`)
	require.Eventually(t, func() bool { return len(server.GetMoves()) == 1 }, browserTimeout, 10*time.Millisecond)
	server.PlayMove("c5")
	tab.waitForElement(".game .arrows path[data-move=c7c5]", "")
	tab.waitForElement(".player.white .clock.running", ":")
	tab.clickElement(".opponent button", "Resign")
	tab.clickElement("dialog button", "Resign")
	b.received.waitForMatch(t, `robot/event .*"game_over".*"ply":2.*"result":"0-1"`)
	assert.NotContains(t, b.received.String(), lichesstest.Token)
}
