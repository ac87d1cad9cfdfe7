package broadcast

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"boardwatch/game"
	"boardwatch/game/pgn"
	"boardwatch/mqtt/message"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	// Flags on the command line override these defaults.
	for name, value := range map[string]string{"rapid.seed": "6", "rapid.checks": "15", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

const modelBoardID = "club-1"

// modelOpening starts every game. It is longer than maxAbandonedPlies, so that no game is replaced by the next.
var modelOpening = []string{"e4", "e5", "Nf3", "Nc6", "Bb5"}

type modelGame struct {
	segments [][]string
	result   string
}

// roundModel applies actions to both a round and a model of the games that were played on one board.
type roundModel struct {
	fixture *roundFixture
	games   []*modelGame
}

func (m *roundModel) startGame(*rapid.T) {
	m.fixture.playSteps(modelBoardID, append([]string{newGame}, modelOpening...)...)
	m.games = append(m.games, &modelGame{segments: [][]string{slices.Clone(modelOpening)}, result: pgn.Unfinished})
}

// getUnfinishedGame returns the current game, or skips the action if that has ended.
func (m *roundModel) getUnfinishedGame(t *rapid.T) *modelGame {
	current := m.games[len(m.games)-1]
	if current.result != pgn.Unfinished {
		t.Skip("the game is over")
	}
	return current
}

func (m *roundModel) playMove(t *rapid.T) {
	current := m.getUnfinishedGame(t)
	position, err := game.ParseFEN(m.fixture.getDevice(modelBoardID).FEN)
	require.NoError(t, err)
	isUnfinished := func(successor *game.Position) bool { return successor.Outcome().Result == "" }
	next := rapid.SampledFrom(position.LegalMoves()).Filter(isUnfinished).Draw(t, "move")
	m.fixture.playSteps(modelBoardID, next.UCI())
	last := len(current.segments) - 1
	current.segments[last] = append(current.segments[last], next.SAN())
}

func (m *roundModel) replaceLastMove(t *rapid.T) {
	current := m.getUnfinishedGame(t)
	last := len(current.segments) - 1
	moves := current.segments[last]
	if len(moves) == len(modelOpening) {
		return
	}
	m.fixture.playSteps(modelBoardID, undo)
	current.segments[last] = moves[:len(moves)-1]
	m.playMove(t)
}

func (m *roundModel) startSegment(t *rapid.T) {
	current := m.getUnfinishedGame(t)
	m.fixture.playSteps(modelBoardID, splitGame, "Nc6")
	current.segments = append(current.segments, []string{"Nc6"})
}

func (m *roundModel) setResult(t *rapid.T) {
	result := rapid.SampledFrom([]string{game.WhiteWins, game.BlackWins, game.Draw}).Draw(t, "result")
	m.games[len(m.games)-1].result = result
	m.fixture.playSteps(modelBoardID, fmt.Sprintf(`{"type":"set_result","result":%q}`, result))
}

func (m *roundModel) renameWhite(t *rapid.T) {
	name := rapid.StringMatching(`[A-C]`).Draw(t, "name")
	m.fixture.playSteps(modelBoardID, fmt.Sprintf(`{"type":"set_players","white":%q}`, name))
}

func (m *roundModel) reconnectBoard(t *rapid.T) {
	m.fixture.reconnectBoard(modelBoardID, message.Online, retainedOrder(rapid.Bool().Draw(t, "PGN first")))
}

func (m *roundModel) runDisconnected(t *rapid.T, action func(*rapid.T)) {
	m.fixture.getDevice(modelBoardID).disconnected = true
	action(t)
	m.reconnectBoard(t)
}

func (m *roundModel) listActions() map[string]func(*rapid.T) {
	return map[string]func(*rapid.T){
		"move":    m.playMove,
		"correct": m.replaceLastMove,
		"split":   m.startSegment,
		"result":  m.setResult,
		"rematch": m.startGame,
		"rename":  m.renameWhite,
		"publish": func(*rapid.T) { m.fixture.publishRound() },
		"board reconnects": func(*rapid.T) {
			m.fixture.handleMessage(modelBoardID, message.TopicAvailability, message.Encode(message.Online))
		},
		"rematch while disconnected": func(t *rapid.T) { m.runDisconnected(t, m.startGame) },
		"move while disconnected": func(t *rapid.T) {
			m.getUnfinishedGame(t)
			m.runDisconnected(t, m.playMove)
		},
		"restart": func(t *rapid.T) {
			m.fixture.restartRound()
			m.reconnectBoard(t)
		},
	}
}

// For any sequence of moves, disconnections and restarts, the PGN file and Lichess have each game exactly once.
func TestRound_RandomActionsMatchModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		model := &roundModel{fixture: newRoundFixture(t, Config{}, "")}
		model.startGame(t)
		t.Repeat(model.listActions())

		var expectedPGN, expectedLichess []string
		for _, played := range model.games {
			for index, moves := range played.segments {
				lichessResult := pgn.Unfinished
				if index == len(played.segments)-1 {
					lichessResult = played.result
				}
				expectedPGN = append(expectedPGN, strings.Join(moves, " ")+" "+played.result)
				expectedLichess = append(expectedLichess, strings.Join(moves, " ")+" "+lichessResult)
			}
		}
		require.Equal(t, expectedPGN, extractMovetexts(model.fixture.publishRound()))
		require.Equal(t, expectedLichess, extractMovetexts(summarizeChapters(&model.fixture.lichess)))
	})
}

func extractMovetexts(summaries []string) []string {
	var movetexts []string
	for _, summary := range summaries {
		_, movetext, _ := strings.Cut(summary, ": ")
		movetexts = append(movetexts, movetext)
	}
	return movetexts
}
