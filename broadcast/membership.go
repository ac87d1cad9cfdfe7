package broadcast

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"boardwatch/game"
	"boardwatch/game/pgn"
	"boardwatch/game/record"
	"boardwatch/mqtt/message"
)

// maxClockSkew is how far ahead a board's clock may be for its timestamps to be trusted.
const maxClockSkew = 2 * time.Minute

// boardPGN is a validated payload of a board's pgn topic. It holds one segment of a game.
type boardPGN struct {
	pgn.Game
	segment segment
	players record.Players
	// roundGame is nil if the game is not in the round.
	roundGame *roundGame
}

func parseBoardPGN(payload []byte) (*boardPGN, error) {
	if len(payload) > maxPGNBytes {
		return nil, fmt.Errorf("its size exceeds %d KiB", maxPGNBytes>>10)
	}
	parsed, err := pgn.ParseGame(string(payload))
	if err != nil {
		return nil, err
	}
	tags := parsed.Tags
	if fen := tags.Get("FEN"); fen != "" {
		if _, err := game.ParseFEN(fen); err != nil {
			return nil, fmt.Errorf("its FEN tag is invalid: %w", err)
		}
	}
	return &boardPGN{
		Game: parsed,
		segment: segment{
			Continues:   tags.Get("Continues"),
			FEN:         tags.Get("FEN"),
			Date:        tags.Get("Date"),
			MainLine:    parsed.MainLine,
			Plies:       len(parsed.Moves),
			TimeControl: tags.Get("TimeControl"),
		},
		players: record.Players{
			White: tags.Get("White"),
			Black: tags.Get("Black"),
			Event: tags.Get("Event"),
			Round: tags.Get("Round"),
		},
	}, nil
}

func (r *round) handlePGN(b *board, payload []byte) {
	if len(payload) == 0 {
		return
	}
	if b.currentGameID == "" && len(payload) <= maxPGNBytes {
		b.unattributedPGN = payload
		return
	}
	b.unattributedPGN = nil
	received, err := parseBoardPGN(payload)
	if err != nil {
		b.lastPGNErr = err
		return
	}
	b.lastPGNErr = r.updateGame(b, received)
	b.lastPGN = received
	r.publishPGNToPage(b)
}

// updateGame records received in its game, first adding the game if it now qualifies for the round. It returns an error
// if that would exceed a limit.
func (r *round) updateGame(b *board, received *boardPGN) error {
	b.linkContinuation(b.currentGameID, received.segment.Continues)
	g := b.findGame(b.currentGameID)
	if g == nil {
		if !r.checkEligibility(b, received) {
			return nil
		}
		g = b.resumeLastGame(received.segment)
	}
	var previous gameContent
	if g != nil {
		previous = *g.getLatestRecord()
		received.segment.Continues = cmp.Or(received.segment.Continues, g.ResumedFromID)
	}
	updated := previous.withSegment(received.segment, received.Result)
	switch {
	case len(updated.Segments) > maxSegmentsPerGame:
		return fmt.Errorf("the game exceeds the limit of %d parts", maxSegmentsPerGame)
	case r.movetextBytes+updated.countBytes()-previous.countBytes() > maxRoundBytes:
		return fmt.Errorf("the round's moves exceed the limit of %d MiB", maxRoundBytes>>20)
	case g == nil && len(b.games) >= maxGamesPerBoard:
		return fmt.Errorf("the board has reached the limit of %d games in a round", maxGamesPerBoard)
	case g == nil:
		g = r.addGame(b, received)
	}
	received.roundGame = g
	b.excludedGameKey = ""
	b.excludedPlies = 0
	// A board that lost its game has lost the names too, so its empty names must not replace the stored ones.
	namesWereLost := g.ResumedFromID != "" && received.players == record.Players{}
	if g.Players != received.players && !namesWereLost {
		g.Players = received.players
		r.dirty = true
	}
	updated.ResultOverride = r.getResultOverride(b, g)
	r.enqueueRevision(g, updated)
	return nil
}

// resumeLastGame links the board's current game id to its last game in the round and returns that game, if next
// continues it. Otherwise it returns nil.
func (b *board) resumeLastGame(next segment) *roundGame {
	g := b.getLastGame()
	if g == nil || !g.isContinuedBy(next) {
		return nil
	}
	g.ResumedFromID = g.SegmentIDs[len(g.SegmentIDs)-1]
	g.SegmentIDs = append(slices.Clip(g.SegmentIDs), b.currentGameID)
	return g
}

// checkEligibility reports whether a game that is not in the round has had a move since the round began. A game that is
// merely found on a board may be from an earlier event or round. It records the game's length to detect later moves.
func (r *round) checkEligibility(b *board, received *boardPGN) bool {
	plies := received.segment.Plies
	// The board has just started a game, and the broker still retains the previous game's PGN.
	if b.currentPly == 0 && plies > 0 {
		return false
	}
	key := b.currentGameID + " " + received.segment.Continues
	hasGrown := key == b.excludedGameKey && plies > b.excludedPlies
	if hasGrown || key != b.excludedGameKey {
		b.excludedGameKey = key
		b.excludedPlies = plies
	}
	now := time.Now()
	roundStartTime := toWallClock(r.config.Since).Truncate(time.Second)
	lastMoveTime := parseStartTime(b.currentGameID).Add(received.Elapsed)
	movedDuringRound := !lastMoveTime.Before(roundStartTime) && lastMoveTime.Before(now.Add(maxClockSkew))
	return plies > 0 && !now.Before(r.config.Since) && (hasGrown || movedDuringRound)
}

// addGame adds the board's current game to the round. It replaces the last game if the same players abandoned it early.
func (r *round) addGame(b *board, received *boardPGN) *roundGame {
	g := b.getLastGame()
	if g == nil || !g.isAbandonedEarly() || g.Players != received.players {
		g = new(roundGame)
		b.games = append(b.games, g)
	}
	g.SegmentIDs = []string{b.currentGameID}
	r.dirty = true
	if !b.visible {
		b.visible = true
		r.publishToPage(b.id, message.Offline)
	}
	r.updateTableClaim(b)
	return g
}

// publishPGNToPage sends the page the board's last PGN with the round's metadata. A game with no moves gets the
// metadata that it will have once it joins the round.
func (r *round) publishPGNToPage(b *board) {
	received := b.lastPGN
	if received == nil || !b.visible {
		return
	}
	tags := received.Tags
	if g := received.roundGame; g != nil {
		tags = r.getMetadata(b, slices.Index(b.games, g), g.Players).applyTo(tags)
		tags = tags.With("Result", g.getLatestRecord().ResultOverride)
	} else if received.segment.Plies == 0 {
		gameIndex := len(b.games)
		if last := b.getLastGame(); last != nil && (last.isAbandonedEarly() || last.isContinuedBy(received.segment)) {
			gameIndex--
		}
		tags = r.getMetadata(b, gameIndex, received.players).applyTo(tags)
	}
	r.publishToPage(b.id, message.PGN{Text: tags.String() + received.Movetext})
}
