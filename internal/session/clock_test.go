package session

import (
	"strings"
	"testing"
	"time"

	"boardwatch/mqtt/message"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// sendAfter sends a command after the given number of seconds.
func (f *fixture) sendAfter(seconds int, payload string) {
	f.now = f.now.Add(time.Duration(seconds) * time.Second)
	f.requireCommandOK(payload)
}

// assertClock checks the last position's clock, and that a restart recovers it and the PGN.
func (f *fixture) assertClock(whiteSeconds, blackSeconds int64, running string) {
	actual := getLast[message.Position](f).Clock
	require.NotNil(f.t, actual)
	assert.Equal(f.t, []any{1000 * whiteSeconds, 1000 * blackSeconds, running},
		[]any{actual.WhiteMS, actual.BlackMS, actual.Running})
	restarted := f.restart()
	assert.Equal(f.t, actual, getLast[message.Position](restarted).Clock)
	assert.Equal(f.t, getLast[message.PGN](f), getLast[message.PGN](restarted))
}

func TestClock_FollowsMovesAndCorrections(t *testing.T) {
	f := newFixture(t)
	f.requireCommandOK(`{"type":"new_game"}`)
	f.requireCommandOK(`{"type":"set_clock","control":{"initial_seconds":300,"increment_seconds":2}}`)
	f.assertClock(300, 300, "")
	f.sendAfter(50, `{"type":"force_move","move":"e4"}`)
	f.sendAfter(10, `{"type":"force_move","move":"e5"}`)
	f.assertClock(300, 292, "white")
	f.sendAfter(5, `{"type":"undo"}`)
	f.assertClock(295, 292, "black")
	f.sendAfter(2, `{"type":"set_clock","white_ms":3723000}`)
	f.assertClock(3723, 290, "black")

	// An expired clock does not end the game.
	f.sendAfter(1000, `{"type":"force_move","move":"c5"}`)
	f.assertClock(3723, 2, "white")
	text := strings.Join(strings.Fields(getLast[message.PGN](f).Text), " ")
	assert.Contains(t, text, `[TimeControl "300+2"]`)
	assert.Regexp(t, `e4 \{[^}]*%clk 1:02:03].*c5 \{[^}]*%clk 0:00:02][^}]*\} \*`, text)

	f.sendAfter(3, `{"type":"set_position","fen":"4k3/7p/8/8/8/8/8/4K3 b - - 0 9"}`)
	f.assertClock(3720, 2, "black")
	f.sendAfter(1, `{"type":"set_result","result":"1-0"}`)
	f.assertClock(3720, 1, "")
}

func TestClock_RunsFromLeverWithDelay(t *testing.T) {
	const pressLever = `{"type":"move_done"}`
	f := newFixture(t)
	f.observeAndCheckRecovery("rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR")
	f.requireCommandOK(`{"type":"set_clock","control":{"initial_seconds":60,"delay_seconds":5,"lever":true}}`, pressLever)
	f.sendAfter(6, `{"type":"force_move","move":"e4"}`)
	f.assertClock(60, 60, "white")
	f.sendAfter(2, pressLever)
	f.sendAfter(4, pressLever)
	f.sendAfter(1, `{"type":"force_move","move":"e5"}`)
	f.assertClock(57, 60, "white")
	assert.Regexp(t, `(?s)0:00:57.*0:01:00`, getLast[message.PGN](f).Text)
}

func TestSetClock_RefusesInvalidValues(t *testing.T) {
	f := newFixture(t)
	assert.Equal(t, message.ErrorNoGame, f.sendCommand(`{"type":"set_clock"}`).Error)
	f.requireCommandOK(`{"type":"new_game"}`)
	for fields, expected := range map[string]string{
		`"white_ms":1`:                                       "has no clock",
		`"control":{}`:                                       "gives no time",
		`"control":{"initial_seconds":-1}`:                   "initial_seconds must",
		`"control":{"delay_seconds":9999}`:                   "delay_seconds must",
		`"control":{"initial_seconds":60},"black_ms":-1`:     "black_ms must",
		`"control":{"initial_seconds":60},"running":"green"`: "running is",
	} {
		assert.Contains(t, f.sendCommand(`{"type":"set_clock",`+fields+`}`).Message, expected)
		assert.Nil(t, f.GetRecord().Clock)
	}
}
