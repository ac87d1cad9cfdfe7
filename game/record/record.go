// Package record defines the events of a game, and the record of moves, variations and result that they build.
package record

import (
	"cmp"
	"slices"
	"time"

	"boardwatch/game"
	"boardwatch/game/clock"
)

const (
	// minAnalysisTakebackPlies is the number of plies that the players must take back for the following moves to
	// count as analysis.
	minAnalysisTakebackPlies = 6
	// maxVariations bounds the size of the PGN. The journal still has every line.
	maxVariations = 100
)

// Record is the state of one game. The first event applied to the zero value must be GameStarted.
type Record struct {
	Players Players
	Outcome game.Outcome
	// ContinuedFrom is the record that this one continues after an illegal move, a gap or an operator's position, or
	// nil.
	ContinuedFrom *Record
	// Clock is nil in a game with no time control. Apply does not change it, because events have no time.
	Clock *clock.Clock

	boardLine *game.Position
	// lineBeforeTakeback is the line before the players began to take moves back, or nil.
	lineBeforeTakeback *game.Position
	// isAnalysing makes lineBeforeTakeback the main line.
	isAnalysing        bool
	variations         []*game.Position
	isStartUnconfirmed bool
	// followsGap means that plies are missing between ContinuedFrom and this record.
	followsGap bool
	// gapPly is the first ply of boardLine from which plies may be missing, or 0.
	gapPly int
	// lastCertain is the result of LastCertainPosition.
	lastCertain *game.Position
	annotations map[game.LineID]annotation
	// edit is nil unless the last change of the line was the operator's, and began with a takeback.
	edit *operatorEdit
}

// annotation is the metadata of one move.
type annotation struct {
	elapsed         time.Duration
	inferenceReason InferenceReason
	byOperator      bool
}

// BoardLine returns the line whose position is on the board.
func (r *Record) BoardLine() *game.Position { return r.boardLine }

// MainLine returns the game as played. It differs from BoardLine during analysis.
func (r *Record) MainLine() *game.Position {
	if r.isAnalysing {
		return r.lineBeforeTakeback
	}
	return r.boardLine
}

// LineBeforeTakeback returns the line before the players began to take moves back. It returns nil if there was no
// such takeback, or play has moved on from it.
func (r *Record) LineBeforeTakeback() *game.Position { return r.lineBeforeTakeback }

// IsOver reports whether the game has a result, which makes the record read-only.
func (r *Record) IsOver() bool { return r.Outcome.Result != "" }

// IsAnalysing reports whether moves on the board go to a variation.
func (r *Record) IsAnalysing() bool { return r.isAnalysing }

// IsStartUnconfirmed reports whether the start position was read from the board, and has not been confirmed.
func (r *Record) IsStartUnconfirmed() bool { return r.isStartUnconfirmed }

// HasGap reports whether plies may be missing, and the position has not been confirmed since.
func (r *Record) HasGap() bool { return r.gapPly > 0 }

// LastCertainPosition returns the last position whose pieces are known for certain, which may belong to a record that
// this one continues. It returns nil if the game was joined, and no position has been confirmed.
func (r *Record) LastCertainPosition() *game.Position { return r.lastCertain }

// IsEnteredByOperator reports whether the operator entered move.
func (r *Record) IsEnteredByOperator(move *game.Position) bool {
	return r.annotations[move.LineID()].byOperator
}

// HasLongTakeback reports whether the players have taken back enough plies that analysis should begin.
func (r *Record) HasLongTakeback() bool {
	before := r.lineBeforeTakeback
	return !r.isAnalysing && before != nil && before.Ply()-before.ForkPly(r.boardLine) >= minAnalysisTakebackPlies
}

// HasUnreplacedTakeback reports whether the players took moves back and played no others. At the end of a game, that
// is a review of the last moves or the start of clearing the board, and must not shorten the main line.
func (r *Record) HasUnreplacedTakeback() bool {
	before := r.lineBeforeTakeback
	return !r.isAnalysing && !r.IsOver() && before != nil && before.HasPrefix(r.boardLine) && r.boardLine.Ply() > 0
}

// ContainsLine reports whether line is a prefix of BoardLine. An inferred promotion in the last ply of line matches
// any piece type.
func (r *Record) ContainsLine(line *game.Position) bool {
	if r.boardLine.Ply() < line.Ply() || line.Parent() == nil {
		return r.boardLine.HasPrefix(line)
	}
	played := r.boardLine.AtPly(line.Ply())
	if played.IsSameLine(line) {
		return true
	}
	return r.isInferredPromotion(played) && played.Parent().IsSameLine(line.Parent()) &&
		played.From() == line.From() && played.To() == line.To()
}

// InferredPromotionPlies returns the plies of BoardLine that are inferred promotions, in ascending order.
func (r *Record) InferredPromotionPlies() []int {
	var plies []int
	for _, move := range r.boardLine.LastPlies(r.boardLine.Ply()) {
		if r.isInferredPromotion(move) {
			plies = append(plies, move.Ply())
		}
	}
	return plies
}

func (r *Record) isInferredPromotion(move *game.Position) bool {
	return move.IsPromotion() && r.annotations[move.LineID()].inferenceReason != ""
}

// Apply updates the record with event, whose Position must be set. For a move, it sets event.InVariation.
func (r *Record) Apply(event *Event) {
	switch event.Type {
	case GameStarted:
		r.applyStart(event)
	case Moved:
		r.applyMove(event)
	case Takeback, Correction:
		r.applyRetraction(event)
	case Variation:
		r.lineBeforeTakeback = event.MainLine
		r.isAnalysing = true
	case VariationKept:
		r.addVariation(r.lineBeforeTakeback)
		r.endTakeback()
	case PositionConfirmed:
		r.isStartUnconfirmed = false
		r.gapPly = 0
		r.lastCertain = event.Position
	case PlayersSet:
		r.Players = event.Players
	case GameOver, GameReopened:
		r.Outcome = event.Outcome
	}
	r.boardLine = event.Position
}

func (r *Record) applyStart(event *Event) {
	r.annotations = map[game.LineID]annotation{}
	r.isStartUnconfirmed = event.InferenceReason != ""
	r.followsGap = event.InferenceReason == ReasonGap
	r.Players = event.Players
	if !r.isStartUnconfirmed {
		r.lastCertain = event.Position
	} else if r.ContinuedFrom != nil {
		r.lastCertain = r.ContinuedFrom.lastCertain
	}
}

func (r *Record) applyMove(event *Event) {
	move := event.Position
	before := r.lineBeforeTakeback
	metadata := annotation{elapsed: event.Elapsed, inferenceReason: event.InferenceReason, byOperator: event.ByOperator}
	if !event.ByOperator {
		r.edit = nil
	} else if r.edit != nil {
		metadata = r.edit.annotateMove(move, r.annotations)
	}
	if metadata.inferenceReason == ReasonGap && !r.HasGap() {
		r.gapPly = move.Ply()
	}
	if event.InferenceReason == "" && !r.HasGap() && !r.isStartUnconfirmed {
		r.lastCertain = move
	}
	event.InVariation = r.isAnalysing
	// Replaying moves of the game does not change their annotations.
	if before == nil || !before.HasPrefix(move) {
		r.annotations[move.LineID()] = metadata
	}
	if before == nil {
		return
	}
	// A short takeback expires when play has gone well past it.
	hasExpired := !r.isAnalysing && move.Ply() >= before.Ply()+minAnalysisTakebackPlies
	if move.HasPrefix(before) || hasExpired {
		r.endTakeback()
	}
}

func (r *Record) applyRetraction(event *Event) {
	byPlayers := event.Type == Takeback && !event.ByOperator
	switch {
	case r.isAnalysing:
		if byPlayers {
			r.addVariation(r.boardLine)
		}
	case !byPlayers:
		r.lineBeforeTakeback = nil
	case r.lineBeforeTakeback == nil:
		r.lineBeforeTakeback = r.boardLine
	}

	r.edit = nil
	if event.ByOperator {
		r.applyOperatorRetraction(event)
		return
	}
	r.rewindCertainPosition(event.Position)

	// Each replacement move inherits the elapsed time of the move that it replaces.
	retracted := r.boardLine.LastPlies(len(event.Retracted))
	for i, move := range event.Position.LastPlies(len(event.Replacement)) {
		var inherited annotation
		if i < len(retracted) {
			inherited = r.annotations[retracted[i].LineID()]
		}
		if i >= len(retracted) || move.UCI() != retracted[i].UCI() {
			inherited.inferenceReason = cmp.Or(event.InferenceReason, inherited.inferenceReason)
			inherited.byOperator = false
		}
		r.annotations[move.LineID()] = inherited
	}
}

// rewindCertainPosition keeps the last certain position within line, which is about to replace the board line.
func (r *Record) rewindCertainPosition(line *game.Position) {
	if r.lastCertain != nil && r.boardLine.HasPrefix(r.lastCertain) && !line.HasPrefix(r.lastCertain) {
		r.lastCertain = line.AtPly(max(line.ForkPly(r.lastCertain), 0))
	}
}

// endTakeback makes the line on the board the only main line.
func (r *Record) endTakeback() {
	r.lineBeforeTakeback = nil
	r.isAnalysing = false
}

// addVariation stores line, unless a stored variation continues it. It removes the variations that line continues.
func (r *Record) addVariation(line *game.Position) {
	r.variations = slices.DeleteFunc(r.variations, line.HasPrefix)
	isRedundant := slices.ContainsFunc(r.variations, func(stored *game.Position) bool { return stored.HasPrefix(line) })
	if len(r.variations) < maxVariations && !isRedundant {
		r.variations = append(r.variations, line)
	}
}
