package pipeline

import (
	"fmt"
	"strings"
	"testing"

	"boardwatch/calibrate"
	"boardwatch/game/record"
	"boardwatch/internal/testutil"
	"boardwatch/mqtt/message"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCommand_RefusalGivesCauseAndChangesNothing(t *testing.T) {
	f := newFixture(t, Options{})
	assert.Equal(t, message.ErrorNoGame, f.sendCommand(`{"type":"undo"}`).Error)
	f.requireCommandOK(`{"type":"new_game"}`)
	f.requireCommandOK("\ufeff{\"type\":\"force_move\",\r\n\"move\":\"e4\",\"id\":\"once\",\"v\":1}\r\n")
	messageCount := len(f.messages)
	// Each value holds the expected error code, the expected id, and part of the expected message.
	for payload, expected := range map[string]string{
		`{"id":7,"type":"undo"`:                             `malformed 7 unexpected end`,
		`{"id":7,"type":"undo"} {}`:                         `malformed 7 after top-level value`,
		`undo`:                                              `malformed  invalid character`,
		`["undo"]`:                                          `malformed  not an object`,
		`{"id":7,"type":"undo","plies":"2"}`:                `malformed 7 plies cannot be a JSON string`,
		`{"id":7,"type":"undo","pyl":1}`:                    `malformed 7 unknown field "pyl"`,
		`{"id":7,"type":"pause","move":"e4"}`:               `malformed 7 unknown field "move"`,
		`{"id":{},"type":"undo"}`:                           `malformed  an id is`,
		`{"id":7,"v":2,"type":"undo"}`:                      `malformed 7 v must be 1`,
		`{"id":7}`:                                          `unknown_type 7 force_move, keep_variation`,
		`{"id":"once","type":"undo"}`:                       `repeated "once" already`,
		`{"id":7,"type":"undo","ply":0}`:                    `stale 7 not at ply 0`,
		`{"id":7,"type":"undo","game":"old"}`:               `stale 7 not the current game`,
		`{"id":7,"type":"undo","plies":0}`:                  `invalid 7 at least 1`,
		`{"id":7,"type":"undo","plies":2}`:                  `invalid 7 the game has 1`,
		`{"id":7,"type":"force_move","move":"e4"}`:          `invalid 7 not a legal move`,
		`{"id":7,"type":"replace_move","at":0}`:             `invalid 7 no ply 0`,
		`{"id":7,"type":"set_position","fen":"8 w"}`:        `invalid 7 six fields`,
		`{"id":7,"type":"set_result","result":"win"}`:       `invalid 7 "1-0"`,
		`{"id":7,"type":"set_players"}`:                     `invalid 7 at least one`,
		`{"id":7,"type":"set_players","white":"a\nb"}`:      `invalid 7 one line`,
		`{"id":7,"type":"new_game","from_board":true}`:      `invalid 7 not in view`,
		`{"id":7,"type":"keep_variation"}`:                  `invalid 7 already the game`,
		`{"id":7,"type":"delay_spectators","seconds":1}`:    `invalid 7 not a command for a game`,
		`{"x":"` + strings.Repeat("x", 1<<20) + `","id":7}`: `too_large 7 the limit is 16384`,
		`{"id":7,"x":` + strings.Repeat("[", 12_000) + `}`:  `malformed 7 depth`,
	} {
		reply := f.sendCommand(payload)
		parts := strings.SplitN(expected, " ", 3)
		assert.Equal(t, parts[0]+" "+parts[1], reply.Error+" "+string(reply.ID), "%.60s", payload)
		assert.Contains(t, reply.Message, parts[2])
		assert.False(t, reply.OK)
		assert.Equal(t, 1, *reply.Ply)
	}
	assert.Len(t, f.messages, messageCount)
	assert.Equal(t, Settings{}, f.GetSettings())
	f.requireCommandOK(fmt.Sprintf(`{"id":7,"type":"undo","ply":1,"game":%q}`, getLast[message.Move](f).Game))
}

func TestCommand_PauseResumeAndRecalibrate(t *testing.T) {
	frames := testutil.ReadDemoFrames(t, 0, 30, 49, 68)
	f := newFixture(t, Options{Cache: &calibrate.Cache{Directory: t.TempDir()}})
	f.feedFrames(frames[0])
	f.requireCommandOK(`{"type":"pause"}`)
	f.feedFrames(frames[3], frames[1])
	assert.Equal(t, message.StatePaused, getLast[message.Status](f).State)
	assert.False(t, getLast[message.Position](f).InSync)
	assert.Empty(t, listMessages[message.Move](f))

	f.requireCommandOK(`{"type":"resume"}`, `{"type":"recalibrate"}`)
	assert.Empty(t, getLast[message.Status](f).Calibration)
	f.feedFrames(frames[1], frames[2])
	assert.Equal(t, message.CalibrationFound, getLast[message.Status](f).Calibration, "the cache is skipped")
	moves := listMessages[message.Move](f)
	require.Len(t, moves, 2)
	assert.Equal(t, message.OriginInferred, moves[0].Origin)
	assert.True(t, moves[0].Late)
	assert.Equal(t, message.OriginSeen, moves[1].Origin)
	assert.False(t, moves[1].Late)
}

func TestCommand_NewGameFromBoard(t *testing.T) {
	frames := testutil.ReadDemoFrames(t, 68, 87)
	f := newFixture(t, Options{})
	f.feedFrames(frames[0])
	f.requireCommandOK(`{"type":"set_players","white":"Club A"}`)
	f.requireCommandOK(`{"type":"new_game","from_board":true,"turn":"black"}`)
	f.feedFrames(frames...)
	assert.Equal(t, record.ReasonPosition, listMessages[message.Event](f)[0].Doubt)
	assert.Equal(t, "d7d5", getLast[message.Move](f).UCI)
	assert.Equal(t, message.OriginInferred, getLast[message.Move](f).Origin)
	assert.Contains(t, getLast[message.PGN](f).Text, `[White "Club A"]`)
}

func FuzzCommand(fuzz *testing.F) {
	for _, seed := range []string{
		`{"type":"replace_move","move":"d4","at":1,"id":-1.5}`,
		`{"type":"set_players","white":"\"","next":false}`,
		`{"id":"a`,
		`{"type":"new_game","fen":"4k3/8/8/8/8/8/8/4K2R w K -"}`,
		`{"type":"set_result","result":"½-½","ply":2}`,
	} {
		fuzz.Add([]byte(seed))
	}
	models := loadModels(fuzz)
	fuzz.Fuzz(func(t *testing.T, payload []byte) {
		f := &fixture{Pipeline: New(models, Options{}, testutil.DiscardLogger), t: t}
		f.requireCommandOK(`{"type":"new_game"}`, `{"type":"force_move","move":"e4"}`, `{"type":"force_move","move":"e5"}`)
		messageCount := len(f.messages)
		reply := f.sendCommand(string(payload))
		require.NotEmpty(t, message.Encode(reply))
		if !reply.OK {
			require.Len(t, f.messages, messageCount)
			require.NotEmpty(t, reply.Message)
		}
		restarted := f.restart()
		require.Equal(t, getLast[message.PGN](f), getLast[message.PGN](restarted))
		require.Equal(t, getLast[message.Position](f).Seq+1, getLast[message.Position](restarted).Seq)
		require.Equal(t, getLast[message.Position](f).FEN, getLast[message.Position](restarted).FEN)
	})
}
