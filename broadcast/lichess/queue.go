package lichess

import (
	"cmp"
	"slices"
	"time"
)

// The number of games that a round holds. Lichess drops further games, and still reports success.
const (
	PublicRoundCapacity  = 100
	PrivateRoundCapacity = 200
)

const (
	maxGamesPerRequest = 100
	// A rejected game is retried after changedRetryDelay if it has changed since, and else after unchangedRetryDelay.
	changedRetryDelay   = 5 * time.Second
	unchangedRetryDelay = time.Minute
)

// Game is the complete current text of one chapter of the round.
type Game struct {
	// Site is the value of the Site tag, which must be unique in the round.
	Site string
	PGN  string
	// Plies is the length of the main line, which the response must confirm.
	Plies int
	// Number is the game's 1-based index in the round. New games are sent in this order.
	Number int
}

type queuedGame struct {
	Game
	// sentPGN is the last text for which Lichess responded, at responseTime.
	sentPGN      string
	responseTime time.Time
	// rejection is the reason why sentPGN was not accepted, or "".
	rejection string
	// bisectionGroup is shared by games of which one may have caused a whole request to fail. It is 0 for the others.
	bisectionGroup int
}

// getDueTime returns the earliest time at which to send the game. needsPush is false if Lichess is up to date.
func (g *queuedGame) getDueTime() (dueTime time.Time, needsPush bool) {
	switch {
	case g.rejection == "":
		return g.responseTime, g.PGN != g.sentPGN
	case g.PGN != g.sentPGN:
		return g.responseTime.Add(changedRetryDelay), true
	}
	return g.responseTime.Add(unchangedRetryDelay), true
}

// queue selects the games for each request. It is not safe for concurrent use.
type queue struct {
	gamesBySite        map[string]*queuedGame
	lastBisectionGroup int
}

// setGames replaces the set of games, preserving the push state of those that remain.
func (q *queue) setGames(games []Game) {
	previous := q.gamesBySite
	q.gamesBySite = make(map[string]*queuedGame, len(games))
	for _, game := range games {
		queued := cmp.Or(previous[game.Site], new(queuedGame))
		queued.Game = game
		q.gamesBySite[game.Site] = queued
	}
}

// selectBatch returns the due games that have waited longest, all of one bisection group. untilNextDue is the time
// until the next game that is not yet due, or 0 if there is none.
func (q *queue) selectBatch(now time.Time) (batch []Game, untilNextDue time.Duration) {
	var dueGames []*queuedGame
	for _, queued := range q.gamesBySite {
		dueTime, needsPush := queued.getDueTime()
		if !needsPush {
			continue
		}
		remaining := dueTime.Sub(now)
		if remaining <= 0 {
			dueGames = append(dueGames, queued)
		} else if untilNextDue == 0 || remaining < untilNextDue {
			untilNextDue = remaining
		}
	}
	slices.SortFunc(dueGames, func(a, b *queuedGame) int {
		return cmp.Or(a.responseTime.Compare(b.responseTime), cmp.Compare(a.Number, b.Number))
	})
	for _, queued := range dueGames {
		if queued.bisectionGroup == dueGames[0].bisectionGroup && len(batch) < maxGamesPerRequest {
			batch = append(batch, queued.Game)
		}
	}
	return batch, untilNextDue
}

// recordResponse stores the outcome for each game of batch. rejections has one element for each.
func (q *queue) recordResponse(batch []Game, rejections []string, now time.Time) {
	for index, sent := range batch {
		if queued := q.gamesBySite[sent.Site]; queued != nil {
			queued.sentPGN = sent.PGN
			queued.responseTime = now
			queued.rejection = rejections[index]
			queued.bisectionGroup = 0
		}
	}
}

// bisectBatch splits a batch that failed as a whole into two groups. A batch of one game is the cause of its failure:
// it is marked as rejected, and is sent alone until it is accepted.
func (q *queue) bisectBatch(batch []Game, reason string, now time.Time) {
	if len(batch) == 1 {
		q.recordResponse(batch, []string{reason}, now)
	}
	for half := range slices.Chunk(batch, (len(batch)+1)/2) {
		q.lastBisectionGroup++
		for _, sent := range half {
			if queued := q.gamesBySite[sent.Site]; queued != nil {
				queued.bisectionGroup = q.lastBisectionGroup
			}
		}
	}
}
