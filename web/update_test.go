package web

import (
	"fmt"
	"strings"
	"testing"

	"boardwatch/game"
	"boardwatch/mqtt/message"

	"github.com/stretchr/testify/assert"
)

func TestPublish_IgnoresInvalidMessages(t *testing.T) {
	f := startSite(t, Options{})
	f.publishMove("b", "e4")
	before := f.operatorHub.listBoards()
	for _, invalid := range []message.Message{
		message.Status{},
		message.Status{State: "<b>"},
		message.Status{State: message.StatePlaying, ProviderReason: strings.Repeat("x", maxStatusBytes)},
		message.Position{},
		message.Position{FEN: "9/8"},
		message.Position{FEN: game.StartFEN, Ply: -1},
		message.Position{FEN: game.StartFEN, Game: strings.Repeat("g", 200)},
		message.Position{FEN: game.StartFEN, LastMove: new(`"><script>`)},
		message.Move{FEN: game.StartFEN, UCI: "e2e9"},
		message.Move{FEN: game.StartFEN, UCI: "e2e4", SAN: strings.Repeat("N", 200)},
		message.PGN{},
		message.PGN{Text: strings.Repeat("e4 ", maxPGNBytes)},
		message.Reply{OK: true},
	} {
		f.Publish("b", invalid)
		f.Publish("new", invalid)
	}
	for _, id := range []string{"", "..", "a/b", "a\nb", "<b>", strings.Repeat("b", 65)} {
		f.Publish(id, message.Online)
	}
	assert.Equal(t, before, f.operatorHub.listBoards())
}

func TestPublish_LimitsBoardCount(t *testing.T) {
	f := startSite(t, Options{})
	for i := range maxBoards + 10 {
		f.Publish(fmt.Sprint(i), message.Online)
	}
	assert.Equal(t, maxBoards, f.operatorHub.countBoards())
	assert.Equal(t, maxBoards, f.spectatorHub.countBoards())
}
