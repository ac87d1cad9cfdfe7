package broadcast

import (
	"cmp"
	"regexp"
	"slices"
	"sync"
	"time"

	"boardwatch/broadcast/delay"
	"boardwatch/broadcast/pairings"
	"boardwatch/game/record"
	"boardwatch/mqtt/message"
)

// Limits on the memory that messages from the broker can make a round use.
const (
	maxBoards          = 2000
	maxGamesPerBoard   = 64
	maxSegmentsPerGame = 32
	maxJSONBytes       = 16 << 10
	maxPGNBytes        = 128 << 10
	maxRoundBytes      = 64 << 20
)

var gameIDPattern = regexp.MustCompile(`^[A-Za-z0-9._-]{1,64}$`)

// subscribedTopics is in subscription order, which is the order in which the retained messages must be handled.
var subscribedTopics = []string{
	message.TopicAvailability,
	message.TopicStatus,
	message.TopicEvent,
	message.TopicMove,
	message.TopicReply,
	message.TopicPosition,
	message.TopicPGN,
}

// publishFunc forwards a board's message, without delay, to the page.
type publishFunc func(boardID string, m message.Message)

// round holds the boards and their games. handleMessage, updatePairings, takeSnapshot, listProblems, isOffline,
// releaseRevision and stop lock mutex. The other methods require that it is held.
type round struct {
	config        Config
	publishToPage publishFunc
	delayQueue    *delay.Queue

	mutex  sync.Mutex
	boards map[string]*board
	tables *tableAssignment
	// movetextBytes is the total size of every game's latest record.
	movetextBytes int
	// pendingBytes is the total size of the revisions in delayQueue.
	pendingBytes int
	// lastRevisions holds each game's newest revision in delayQueue.
	lastRevisions     map[*roundGame]*revision
	boardLimitReached bool
	// chapterCount is the highest Lichess chapter number assigned.
	chapterCount int
	// dirty means that the round has changed since the last snapshot.
	dirty bool
	// lastUpdateTime is when a game's record last changed.
	lastUpdateTime time.Time
}

// board is a board from which a message has been received.
type board struct {
	id    string
	games []*roundGame
	// visible is false for a board that has only ever been offline, such as one with old retained messages.
	visible bool
	offline bool

	// A PGN payload has no game id, so it is attributed to the preceding position's game and ply. After either side
	// reconnects the two can arrive in any order: currentGameID is then empty, and the PGN waits in unattributedPGN.
	currentGameID   string
	currentPly      int
	unattributedPGN []byte
	// lastPGN is the last valid PGN that was attributed to a game.
	lastPGN *boardPGN
	// excludedGameKey identifies a game that is on the board but not in the round, and excludedPlies is its maximum
	// length so far.
	excludedGameKey string
	excludedPlies   int
	// lastPGNErr is the reason why the last PGN was rejected, or nil.
	lastPGNErr error
}

func newRound(config Config, saved state, roundPairings pairings.Round, publishToPage publishFunc) *round {
	r := &round{
		config:         config,
		publishToPage:  publishToPage,
		delayQueue:     delay.NewQueue(config.Web.Delay()),
		boards:         map[string]*board{},
		lastRevisions:  map[*roundGame]*revision{},
		dirty:          true,
		lastUpdateTime: cmp.Or(saved.LastUpdateTime, time.Now()),
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for boardID, games := range saved.Boards {
		r.restoreBoard(boardID, games)
	}
	r.assignTables(roundPairings)
	return r
}

func (r *round) restoreBoard(boardID string, games []roundGame) {
	b := &board{id: boardID, visible: true}
	r.boards[boardID] = b
	for _, g := range games {
		b.games = append(b.games, &g)
		r.movetextBytes += g.getLatestRecord().countBytes()
		for _, c := range g.Chapters {
			r.chapterCount = max(r.chapterCount, c.Number)
		}
		// The wall clock may have jumped since the state was saved, so a pending record waits the whole delay again.
		if g.Pending != nil {
			r.scheduleRelease(&g)
		}
	}
}

// handleMessage applies a message from the broker. An empty payload clears a retained message.
func (r *round) handleMessage(boardID, topic string, payload []byte) {
	if topic != message.TopicPGN && len(payload) > maxJSONBytes {
		return
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	b := r.boards[boardID]
	if b == nil && len(payload) > 0 {
		b = r.addBoard(boardID)
	}
	if b == nil {
		return
	}
	if topic == message.TopicAvailability {
		b.offline = message.Availability(payload) != message.Online
		b.currentGameID = ""
		b.unattributedPGN = nil
	}
	b.visible = b.visible || !b.offline
	r.updateTableClaim(b)
	if topic == message.TopicPGN {
		r.handlePGN(b, payload)
		return
	}
	decoded, err := message.Decode(topic, payload)
	if err != nil {
		return
	}
	if b.visible {
		r.publishToPage(boardID, decoded)
	}
	if numbered, ok := decoded.(message.Numbered); ok && gameIDPattern.MatchString(numbered.GetHeader().Game) {
		r.handleGameMessage(b, numbered)
	}
}

// addBoard returns the new board, or nil if the round has maxBoards.
func (r *round) addBoard(boardID string) *board {
	if len(r.boards) >= maxBoards {
		r.boardLimitReached = true
		return nil
	}
	r.boards[boardID] = &board{id: boardID}
	return r.boards[boardID]
}

// handleGameMessage updates the board's current game from a position or an event.
func (r *round) handleGameMessage(b *board, numbered message.Numbered) {
	switch decoded := numbered.(type) {
	case message.Position:
		b.currentGameID = decoded.Game
		b.currentPly = decoded.Ply
		r.handlePGN(b, b.unattributedPGN)
	case message.Event:
		b.handleEvent(decoded)
	}
}

func (b *board) handleEvent(event message.Event) {
	switch {
	case event.Type == record.GameStarted:
		b.linkContinuation(event.Game, event.Continues)
		b.currentGameID = event.Game
		b.currentPly = 0
		b.unattributedPGN = nil
	case b.currentGameID == "" && b.findGame(event.Game) != nil:
		// A result changes the PGN, but no position is published with it.
		b.currentGameID = event.Game
	}
}

// findGame returns the game that has a segment with segmentID, or nil.
func (b *board) findGame(segmentID string) *roundGame {
	for _, g := range slices.Backward(b.games) {
		if slices.Contains(g.SegmentIDs, segmentID) {
			return g
		}
	}
	return nil
}

// getLastGame returns the board's most recent game in the round, or nil.
func (b *board) getLastGame() *roundGame {
	if len(b.games) == 0 {
		return nil
	}
	return b.games[len(b.games)-1]
}

// linkContinuation adds segmentID to the game that contains previousID, if there is one.
func (b *board) linkContinuation(segmentID, previousID string) {
	g := b.findGame(previousID)
	if g != nil && b.findGame(segmentID) == nil && len(g.SegmentIDs) <= maxSegmentsPerGame {
		g.SegmentIDs = append(slices.Clip(g.SegmentIDs), segmentID)
	}
}

func (b *board) isInUse() bool { return !b.offline || len(b.games) > 0 }

// hasFinishedGame reports whether a game has a result or has been followed by another.
func (b *board) hasFinishedGame() bool {
	return len(b.games) > 1 || (len(b.games) == 1 && b.games[0].getLatestRecord().isFinished())
}

func (r *round) isOffline(boardID string) bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.boards[boardID] == nil || r.boards[boardID].offline
}
