package broadcast

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"boardwatch/mqtt/message"

	"github.com/stretchr/testify/assert"
)

// fakeDelayBoard records commands, and answers each with reply, or with an error if reply is empty.
type fakeDelayBoard struct {
	mutex    sync.Mutex
	reply    string
	commands []string
}

func (b *fakeDelayBoard) executeCommand(_ context.Context, _ string, payload []byte) ([]byte, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.commands = append(b.commands, string(payload))
	if b.reply == "" {
		return nil, errors.New("no reply")
	}
	return []byte(b.reply), nil
}

func (b *fakeDelayBoard) setReply(reply string) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.reply = reply
}

func (b *fakeDelayBoard) getCommands() []string {
	synctest.Wait()
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.commands
}

func TestBoardDelays_RequestsOnEachConnectionAndRenewsWhileOnline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		board := &fakeDelayBoard{reply: `{"ok":true}`}
		delays := startBoardDelays(900, board.executeCommand)
		defer delays.close()
		delays.setOnline("b", true)
		assert.Equal(t, []string{`{"type":"delay_spectators","seconds":900}`}, board.getCommands())
		delays.setOnline("b", true)
		assert.Len(t, board.getCommands(), 2)
		time.Sleep(delayRenewalInterval)
		assert.Len(t, board.getCommands(), 3)
		delays.setOnline("b", false)
		time.Sleep(time.Hour)
		assert.Len(t, board.getCommands(), 3)
		assert.Empty(t, delays.listProblems())
	})
}

func TestBoardDelays_SendsNothingWithoutDelay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		board := new(fakeDelayBoard)
		delays := startBoardDelays(0, board.executeCommand)
		defer delays.close()
		delays.setOnline("b", true)
		assert.Empty(t, board.getCommands())
	})
}

func TestBoardDelays_ReportsBoardUntilItConfirms(t *testing.T) {
	for reply, expectedCause := range map[string]string{
		``:                                    "no reply",
		`[]`:                                  "malformed",
		`{"ok":false,"error":"unknown_type"}`: "upgrade it",
		`{"ok":false,"error":"not_saved","message":"disk full"}`: "disk full",
	} {
		synctest.Test(t, func(t *testing.T) {
			board := &fakeDelayBoard{reply: reply}
			delays := startBoardDelays(900, board.executeCommand)
			defer delays.close()
			delays.setOnline("b", true)
			synctest.Wait()
			assert.Empty(t, delays.listProblems())
			time.Sleep(time.Minute)
			problem := delays.listProblems()["b"]
			assert.Equal(t, message.ProblemDelayNotApplied, problem.Code)
			assert.Contains(t, problem.Message, expectedCause)

			board.setReply(`{"ok":true}`)
			time.Sleep(maxDelayRetryInterval)
			synctest.Wait()
			assert.Empty(t, delays.listProblems())
		})
	}
}
