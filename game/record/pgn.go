package record

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"boardwatch/game"
	"boardwatch/game/clock"
	"boardwatch/game/pgn"
)

const (
	operatorComment         = "entered by the operator"
	unconfirmedStartComment = "start position read from the board"
	gapComment              = "plies are missing before this position, which was read from the board"
)

// inferenceComments must have an entry for every InferenceReason.
var inferenceComments = map[InferenceReason]string{
	ReasonUnclear:     pgn.InferredMarker,
	ReasonUnseen:      pgn.InferredMarker + ": not seen",
	ReasonGap:         pgn.InferredMarker + ": plies may be missing from here on",
	ReasonOrder:       pgn.InferredMarker + ": order unknown",
	ReasonPromotion:   pgn.InferredMarker + ": promoted piece guessed",
	ReasonPosition:    pgn.InferredMarker + ": position uncertain",
	ReasonOrientation: pgn.InferredMarker + ": may be mirrored",
}

// FormatPGN returns the game and its variations in PGN export format. extraTags follow the standard tags.
func (r *Record) FormatPGN(site string, date time.Time, extraTags ...[2]string) string {
	mainLine := r.MainLine()
	root := mainLine.Root()
	tags := pgn.Tags{
		{"Event", cmp.Or(r.Players.Event, pgn.Unknown)},
		{"Site", site},
		{"Date", pgn.FormatDate(date)},
		{"Round", cmp.Or(r.Players.Round, pgn.Unknown)},
		{"White", cmp.Or(r.Players.White, pgn.Unknown)},
		{"Black", cmp.Or(r.Players.Black, pgn.Unknown)},
		{"Result", cmp.Or(r.Outcome.Result, pgn.Unfinished)},
	}
	if root.FEN() != game.StartFEN || r.ContinuedFrom != nil {
		tags = tags.With("SetUp", "1").With("FEN", root.FEN())
	}
	if r.Clock != nil {
		tags = tags.With("TimeControl", r.Clock.Control.FormatTag())
	}
	openingComment := ""
	if r.followsGap {
		openingComment = gapComment
	} else if r.isStartUnconfirmed {
		openingComment = unconfirmedStartComment
	}

	tree := newMoveTree(root, r.annotations)
	tree.addLine(mainLine)
	for _, variation := range r.variations {
		tree.addLine(variation)
	}
	tree.addLine(r.boardLine)
	return pgn.FormatGame(append(tags, extraTags...), openingComment, tree.buildMainLine(mainLine, r.Clock))
}

// moveTree merges lines, and converts them to nested PGN plies.
type moveTree struct {
	annotations map[game.LineID]annotation
	// children lists the moves from each position, in the order added. The first continues the line.
	children map[game.LineID][]*game.Position
	// rootMoveNumber is the full move number of the root. rootPlyOffset is 1 if Black moves first, and otherwise 0.
	rootMoveNumber int
	rootPlyOffset  int
}

func newMoveTree(root *game.Position, annotations map[game.LineID]annotation) *moveTree {
	tree := &moveTree{
		annotations:    annotations,
		children:       map[game.LineID][]*game.Position{},
		rootMoveNumber: root.MoveNumber(),
	}
	if root.SideToMove() == game.Black {
		tree.rootPlyOffset = 1
	}
	return tree
}

// addLine adds the moves of line that are not in the tree. The main line must be added first.
func (t *moveTree) addLine(line *game.Position) {
	for move := line; move.Parent() != nil; move = move.Parent() {
		parentID := move.Parent().LineID()
		if slices.ContainsFunc(t.children[parentID], move.IsSameLine) {
			return
		}
		t.children[parentID] = append(t.children[parentID], move)
	}
}

func (t *moveTree) buildMainLine(mainLine *game.Position, gameClock *clock.Clock) []pgn.Ply {
	var plies []pgn.Ply
	for _, move := range mainLine.LastPlies(mainLine.Ply()) {
		ply := t.buildPly(move, strings.TrimSpace(t.formatMainLineComment(move)+" "+gameClock.FormatComment(move.Ply())))
		// PGN cannot attach a variation after the last move, so a line that extends the game repeats that move.
		if move.Ply() == mainLine.Ply() && len(t.children[move.LineID()]) > 0 {
			ply.Variations = append(ply.Variations, t.buildVariation(move))
		}
		ply.Variations = append(ply.Variations, t.buildAlternatives(move)...)
		plies = append(plies, ply)
	}
	return plies
}

// buildVariation returns the line that starts with firstMove and follows the first child of each position.
func (t *moveTree) buildVariation(firstMove *game.Position) []pgn.Ply {
	plies := []pgn.Ply{t.buildPly(firstMove, t.formatInferenceComment(firstMove))}
	for move := firstMove; len(t.children[move.LineID()]) > 0; {
		move = t.children[move.LineID()][0]
		ply := t.buildPly(move, t.formatInferenceComment(move))
		ply.Variations = t.buildAlternatives(move)
		plies = append(plies, ply)
	}
	return plies
}

// buildAlternatives returns a variation for each sibling of move, which must be the first child of its parent.
func (t *moveTree) buildAlternatives(move *game.Position) [][]pgn.Ply {
	var variations [][]pgn.Ply
	for _, sibling := range t.children[move.Parent().LineID()][1:] {
		variations = append(variations, t.buildVariation(sibling))
	}
	return variations
}

func (t *moveTree) buildPly(move *game.Position, comment string) pgn.Ply {
	return pgn.Ply{
		MoveNumber: t.rootMoveNumber + (move.Ply()-1+t.rootPlyOffset)/2,
		IsBlack:    move.MovedPiece().Side() == game.Black,
		SAN:        move.SAN(),
		Comment:    comment,
	}
}

func (t *moveTree) formatMainLineComment(move *game.Position) string {
	metadata := t.annotations[move.LineID()]
	if metadata.byOperator && metadata.elapsed == 0 {
		return operatorComment
	}
	if metadata.byOperator {
		return pgn.FormatElapsedTime(metadata.elapsed) + " " + operatorComment
	}
	return strings.TrimSpace(pgn.FormatElapsedTime(metadata.elapsed) + " " + t.formatInferenceComment(move))
}

func (t *moveTree) formatInferenceComment(move *game.Position) string {
	return inferenceComments[t.annotations[move.LineID()].inferenceReason]
}
