package broadcast

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"boardwatch/game/pgn"
	"boardwatch/game/record"
)

const (
	// maxAbandonedPlies is the length up to which a game with no result is assumed to have been a test of the board.
	maxAbandonedPlies = 4
	// gameIDTimeLayout is the format of the start time with which a board's game id begins.
	gameIDTimeLayout = "20060102-150405"
)

// roundGame is a game of the round, in the form that the state file stores. The records and slices that it refers to
// are replaced and never modified, so a shallow copy is a snapshot.
type roundGame struct {
	// SegmentIDs are the board's game ids for the segments.
	SegmentIDs []string `json:"ids"`
	// ResumedFromID is the segment after which the board lost the game and started a new one from the position.
	ResumedFromID string `json:"taken_up_from,omitempty"`
	// Players are the names that were set on the board by command.
	Players record.Players `json:"players"`
	// Released is the latest record for which the spectator delay has elapsed. It is nil until the first release.
	Released *gameContent `json:"shown,omitempty"`
	// Pending is the latest record if that has not been released, and otherwise nil.
	Pending *gameContent `json:"held,omitempty"`
	// Chapters identify the segments on Lichess.
	Chapters []chapter `json:"chapters,omitempty"`
}

// gameContent is a game's moves and result at one point in time.
type gameContent struct {
	Segments []segment `json:"parts"`
	// Result is the result according to the board.
	Result string `json:"result"`
	// ResultOverride is the result in the pairings, which takes precedence.
	ResultOverride string `json:"ruling,omitempty"`
}

// segment is an unbroken legal line. A game has one, unless an illegal move or set_position has split it.
type segment struct {
	// Continues is the id of the previous segment. It is unique within a game, and empty for the first segment.
	Continues string `json:"continues,omitempty"`
	FEN       string `json:"fen,omitempty"`
	Date      string `json:"date"`
	MainLine  string `json:"main_line"`
	Plies     int    `json:"plies"`
	// TimeControl is the value of the PGN tag, in seconds, or empty.
	TimeControl string `json:"time_control,omitempty"`
}

func (g *roundGame) getLatestRecord() *gameContent {
	return cmp.Or(g.Pending, g.Released, &gameContent{})
}

// isAbandonedEarly reports whether the game is short enough for the board's next game to replace it.
func (g *roundGame) isAbandonedEarly() bool {
	latest := g.getLatestRecord()
	if latest.isFinished() || len(latest.Segments) != 1 {
		return false
	}
	return latest.Segments[0].Continues == "" && latest.Segments[0].Plies <= maxAbandonedPlies
}

// isContinuedBy reports whether next, which the board published as a new game, resumes g from a position.
func (g *roundGame) isContinuedBy(next segment) bool {
	if next.Continues != "" || next.FEN == "" {
		return false
	}
	latest := g.getLatestRecord()
	if latest.isFinished() || g.isAbandonedEarly() || len(latest.Segments) == 0 {
		return false
	}
	return latest.Segments[0].FEN != next.FEN && len(g.SegmentIDs) <= maxSegmentsPerGame
}

func (r *gameContent) getResult() string { return cmp.Or(r.ResultOverride, r.Result, pgn.Unfinished) }

func (r *gameContent) isFinished() bool { return r.getResult() != pgn.Unfinished }

// countBytes returns the size of the record's movetext.
func (r *gameContent) countBytes() int {
	byteCount := 0
	for _, s := range r.Segments {
		byteCount += len(s.MainLine)
	}
	return byteCount
}

// withSegment returns a copy of r with the given result, in which s is added or replaces its previous version.
func (r *gameContent) withSegment(s segment, result string) *gameContent {
	updated := &gameContent{Segments: slices.Clone(r.Segments), Result: result, ResultOverride: r.ResultOverride}
	index := slices.IndexFunc(r.Segments, func(known segment) bool { return known.Continues == s.Continues })
	if index >= 0 {
		updated.Segments[index] = s
		return updated
	}
	// A broadcast that starts late receives the last segment first.
	updated.Segments = append(updated.Segments, s)
	slices.SortStableFunc(updated.Segments, func(a, b segment) int {
		return parseStartTime(a.Continues).Compare(parseStartTime(b.Continues))
	})
	return updated
}

func (r *gameContent) equal(other *gameContent) bool {
	return r.Result == other.Result && r.ResultOverride == other.ResultOverride &&
		slices.Equal(r.Segments, other.Segments)
}

// parseStartTime returns the start time in gameID, by the board's clock, or the zero time if it has none.
func parseStartTime(gameID string) time.Time {
	startTime, _ := time.Parse(gameIDTimeLayout, gameID[:max(strings.LastIndexByte(gameID, '-'), 0)])
	return startTime
}
