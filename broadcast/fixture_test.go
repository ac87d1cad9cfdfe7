package broadcast

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"boardwatch/broadcast/lichess"
	"boardwatch/broadcast/lichess/lichesstest"
	"boardwatch/broadcast/pairings"
	"boardwatch/game/pgn"
	"boardwatch/internal/boardsim"
	"boardwatch/mqtt"
	"boardwatch/mqtt/message"

	"github.com/stretchr/testify/require"
)

// Commands that tests pass to playSteps, between moves.
const (
	newGame   = `{"type":"new_game"}`
	undo      = `{"type":"undo"}`
	whiteWins = `{"type":"set_result","result":"1-0"}`
	blackWins = `{"type":"set_result","result":"0-1"}`
	// splitGame sets a position that no legal move reaches, which starts a new segment with Black to move.
	splitGame = `{"type":"set_position","fen":"rnbqkbnr/pppp1ppp/8/4p3/Q3P3/8/PPPP1PPP/RNB1KBNR b KQkq - 1 2"}`
)

const twoTablePairings = "Table,White,White Elo,Black,Result\n1,A,1900,B,\n2,C,,D,\n"

// retainedOrder is the order in which a board's retained messages arrive after a reconnection.
type retainedOrder bool

const (
	positionFirst retainedOrder = false
	pgnFirst      retainedOrder = true
)

var commentOrMoveNumberPattern = regexp.MustCompile(`\{[^}]*\}|\d+\.+`)

// toCommand returns step if it is a JSON command, and otherwise the command that plays it as a move.
func toCommand(step string) string {
	if strings.HasPrefix(step, "{") {
		return step
	}
	return boardsim.FormatMoveCommand(step)
}

// summarizePGN returns "Site Round White-Black: moves result" for each game of a PGN file.
func summarizePGN(t require.TestingT, pgnFile []byte) []string {
	var summaries []string
	for _, text := range strings.Split("\n"+string(pgnFile), "\n[Event ")[1:] {
		parsed, err := pgn.ParseGame("[Event " + text)
		require.NoError(t, err)
		tags := parsed.Tags
		require.Equal(t, parsed.Result, tags.Get("Result"))
		summary := fmt.Sprintf("%s %s %s-%s: %s", tags.Get("Site"), tags.Get("Round"), tags.Get("White"), tags.Get("Black"),
			commentOrMoveNumberPattern.ReplaceAllString(parsed.Movetext, ""))
		summaries = append(summaries, strings.Join(strings.Fields(summary), " "))
	}
	return summaries
}

// summarizeChapters returns "Site White-Black: moves result" for each chapter of a Lichess round.
func summarizeChapters(lichessRound *lichesstest.Round) []string {
	var summaries []string
	for _, stored := range lichessRound.Chapters() {
		tags := stored.Tags
		movetext := strings.Join(slices.Concat(stored.Moves, []string{tags["Result"]}), " ")
		summaries = append(summaries, fmt.Sprintf("%s %s-%s: %s", tags["Site"], tags["White"], tags["Black"], movetext))
	}
	return summaries
}

// roundFixture connects simulated boards and a fake Lichess round directly to a round, without a broker.
type roundFixture struct {
	t require.TestingT
	*round
	devices map[string]*fakeDevice
	// pageTags holds the tags of the last PGN published to the page, by board id.
	pageTags     map[string]pgn.Tags
	lichess      lichesstest.Round
	lastSnapshot *snapshot
}

// fakeDevice is a simulated board, with the messages that a broker would retain for it.
type fakeDevice struct {
	*boardsim.Board
	// disconnected means that the round does not receive the board's messages.
	disconnected bool
	clockOffset  time.Duration
	retained     map[string][]byte
}

// newRoundFixture creates round 3. pairingsCSV is empty for a round without pairings.
func newRoundFixture(t require.TestingT, config Config, pairingsCSV string) *roundFixture {
	f := &roundFixture{t: t, devices: map[string]*fakeDevice{}, pageTags: map[string]pgn.Tags{}}
	config.Round = "3"
	config.Lichess = new(lichess.Config)
	if config.Since.IsZero() {
		config.Since = time.Now()
	}
	var roundPairings pairings.Round
	if pairingsCSV != "" {
		config.Pairings = "pairings.csv"
		roundPairings = f.parsePairings(pairingsCSV)
	}
	f.round = newRound(config, state{}, roundPairings, f.recordPageMessage)
	return f
}

func (f *roundFixture) recordPageMessage(boardID string, m message.Message) {
	if published, isPGN := m.(message.PGN); isPGN {
		parsed, err := pgn.ParseGame(published.Text)
		require.NoError(f.t, err)
		f.pageTags[boardID] = parsed.Tags
	}
}

func (f *roundFixture) parsePairings(text string) pairings.Round {
	roundPairings, err := pairings.Parse(text, "")
	require.NoError(f.t, err)
	return roundPairings
}

// getDevice returns the device with boardID, creating it on first use.
func (f *roundFixture) getDevice(boardID string) *fakeDevice {
	if f.devices[boardID] == nil {
		f.devices[boardID] = &fakeDevice{Board: boardsim.NewBoard(boardID), retained: map[string][]byte{}}
	}
	return f.devices[boardID]
}

// playSteps executes moves and commands on a board, and delivers the resulting messages.
func (f *roundFixture) playSteps(boardID string, steps ...string) {
	device := f.getDevice(boardID)
	for _, step := range steps {
		messages, err := device.ExecuteCommand(toCommand(step), time.Now().Add(device.clockOffset))
		require.NoError(f.t, err)
		f.deliverMessages(boardID, messages)
	}
}

func (f *roundFixture) deliverMessages(boardID string, messages []mqtt.Message) {
	device := f.getDevice(boardID)
	for _, published := range messages {
		if published.Retain {
			device.retained[published.Topic] = published.Payload
		}
		if !device.disconnected {
			f.handleMessage(boardID, published.Topic, published.Payload)
		}
	}
}

// reconnectBoard delivers a board's availability and then its retained messages.
func (f *roundFixture) reconnectBoard(boardID string, availability message.Availability, order retainedOrder) {
	device := f.getDevice(boardID)
	device.disconnected = false
	topics := []string{message.TopicPosition, message.TopicPGN}
	if order == pgnFirst {
		slices.Reverse(topics)
	}
	f.handleMessage(boardID, message.TopicAvailability, message.Encode(availability))
	for _, topic := range topics {
		f.handleMessage(boardID, topic, device.retained[topic])
	}
}

// restartRound replaces the round with one restored from its encoded state.
func (f *roundFixture) restartRound() {
	f.dirty = true
	data, err := json.Marshal(f.takeSnapshot().state)
	require.NoError(f.t, err)
	f.restoreRound(data)
}

func (f *roundFixture) restoreRound(stateJSON []byte) {
	var saved state
	require.NoError(f.t, json.Unmarshal(stateJSON, &saved))
	f.round = newRound(f.config, saved, f.tables.roundPairings, f.publishToPage)
}

// publishRound pushes the round to the fake Lichess round, and returns the summary of its PGN file.
func (f *roundFixture) publishRound() []string {
	if latest := f.takeSnapshot(); latest != nil {
		f.lastSnapshot = latest
	}
	for _, pushed := range f.lastSnapshot.listLichessGames() {
		responses := f.lichess.ImportPGN(pushed.PGN)
		require.Len(f.t, responses, 1)
		require.Equal(f.t, &pushed.Plies, responses[0].Moves)
	}
	return summarizePGN(f.t, f.lastSnapshot.formatPGN())
}

// publishToLichess is publishRound, but returns the summary of the Lichess round.
func (f *roundFixture) publishToLichess() []string {
	f.publishRound()
	return summarizeChapters(&f.lichess)
}

func (f *roundFixture) listProblemCodes(boardID string) []string {
	var codes []string
	for _, problem := range f.listProblems(nil)[boardID] {
		codes = append(codes, problem.Code)
	}
	return codes
}
