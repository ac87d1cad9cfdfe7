package session

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"boardwatch/game"
	"boardwatch/game/record"
	"boardwatch/mqtt/message"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// playGameWithAllEventTypes produces each type of entry that a journal can hold.
func (f *fixture) playGameWithAllEventTypes() {
	position := game.StartPosition()
	playMoves := func(moves string) {
		for move := range strings.FieldsSeq(moves) {
			var err error
			position, err = position.PlayMove(move)
			require.NoError(f.t, err)
			f.observeAndCheckRecovery(position.Placement().String())
		}
	}
	f.observeAndCheckRecovery(position.Placement().String())
	f.requireCommandOK(`{"type":"set_players","white":"Club \"A\"","round":"3.1"}`)
	playMoves("e4 d5 exd5 c6 dxc6 Nf6 cxb7 Nbd7")
	f.observeAndCheckRecovery("P1bqkb1r/p2npppp/5n2/8/8/8/PPPP1PPP/RNBQKBNR")
	f.observeAndCheckRecovery("N1bqkb1r/p2npppp/5n2/8/8/8/PPPP1PPP/RNBQKBNR")
	position, _ = position.UndoPlies(6)
	f.observeAndCheckRecovery(position.Placement().String())
	playMoves("e5 c5")
	f.requireCommandOK(`{"type":"keep_variation"}`, `{"type":"replace_move","move":"c6"}`)
	for _, placement := range []string{
		"rnbqkbnr/pp2pppp/2p5/3pP3/8/8/PPPP1PPP/RNBQKBNR",
		"rnbqkbnr/pp2pppp/2p5/3pP3/8/6N1/PPPP1PPP/RNBQKB1R",
		"rnbqkbnr/1p2pppp/p1p5/3pP3/8/6N1/PPPP1PPP/RNBQKB1R",
		"rnbqkbnr/1p2pppp/p1p5/3pP3/8/P5N1/1PPP1PPP/RNBQKB1R",
		"rnbq1bnr/1p2pppp/p1p5/3pk3/3K4/P5N1/1PPP1PPP/RNBQ1B1R",
	} {
		f.observeAndCheckRecovery(placement)
	}
}

func TestRecover_RestoresEveryEventType(t *testing.T) {
	f := newFixture(t)
	f.playGameWithAllEventTypes()
	var eventTypes []record.EventType
	for _, event := range listMessages[message.Event](f) {
		eventTypes = append(eventTypes, event.Type)
	}
	assert.Subset(t, eventTypes, []record.EventType{
		record.Correction, record.Takeback, record.Variation, record.VariationKept, record.Illegal, record.GameOver,
	})

	segments := listMessages[message.PGN](f.restart())
	require.Len(t, segments, 2)
	assert.Contains(t, segments[1].Text, `[Continues "`+segments[0].Game+`"]`)
	for _, segment := range segments {
		assert.Contains(t, segment.Text, `[White "Club \"A\""]`)
		assert.Contains(t, segment.Text, `[Result "0-1"]`)
	}
}

// The file is version 1 of the journal's format, for playGameWithAllEventTypes. It must never be regenerated.
func TestRecover_ReadsVersion1Journal(t *testing.T) {
	data, err := os.ReadFile("testdata/journal-1.jsonl")
	require.NoError(t, err)
	var state RecoveredState
	for line := range bytes.Lines(data) {
		var entry struct {
			Topic   string          `json:"topic"`
			Message json.RawMessage `json:"message"`
		}
		require.NoError(t, json.Unmarshal(line, &entry))
		if numbered, err := message.DecodeNumbered(entry.Topic, entry.Message); err == nil {
			state.Messages = append(state.Messages, numbered)
		}
	}
	f := newFixture(t)
	events, err := f.Recover(state, f.now)
	require.NoError(t, err)
	f.publish(events)
	assert.Equal(t, []string{"a7a6", "a2a3"}, f.GetRecord().MainLine().Moves())
	assert.Equal(t, []string{"e2e4", "d7d5", "e4e5", "c7c6"}, f.GetRecord().ContinuedFrom.MainLine().Moves())
	assert.Contains(t, listMessages[message.PGN](f)[0].Text, "bxa8=N")
	assert.True(t, f.GetRecord().IsOver())
}

func TestRecover_EndsGameWhoseResultIsMissingAfterMate(t *testing.T) {
	f := newFixture(t)
	f.requireCommandOK(`{"type":"new_game","fen":"7k/8/6K1/8/8/8/8/R7 w - -"}`, `{"type":"force_move","move":"Ra8"}`)
	moveIndex := slices.IndexFunc(f.messages, func(m message.Message) bool { return m.Topic() == message.TopicMove })
	f.messages = f.messages[:moveIndex+1]
	assert.Equal(t, game.WhiteWins, getLast[message.Event](f.restart()).Result)
}

func TestRecover_RejectsJournalWithMissingMove(t *testing.T) {
	f := newFixture(t)
	f.requireCommandOK(`{"type":"new_game"}`, `{"type":"force_move","move":"e4"}`, `{"type":"force_move","move":"e5"}`)
	state := f.getRecoveredState()
	moveIndex := slices.IndexFunc(state.Messages, func(m message.Numbered) bool { return m.Topic() == message.TopicMove })
	state.Messages = slices.Delete(state.Messages, moveIndex, moveIndex+1)
	restarted := newFixture(t)
	_, err := restarted.Recover(state, f.now)
	assert.ErrorContains(t, err, "move 2 of game")
	assert.Nil(t, restarted.GetRecord())
}
