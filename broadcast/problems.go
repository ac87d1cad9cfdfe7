package broadcast

import (
	"fmt"
	"slices"
	"strings"

	"boardwatch/broadcast/lichess"
	"boardwatch/mqtt/message"
)

const (
	// roundScope is the key in problemsByBoard for the problems of the whole round.
	roundScope = ""
	// maxListedItems is the number of boards, tables or warnings that are reported individually.
	maxListedItems = 8
)

// problemsByBoard maps a board id, or roundScope, to its problems.
type problemsByBoard map[string][]message.Problem

func (p problemsByBoard) addf(boardID, code, format string, args ...any) {
	p[boardID] = append(p[boardID], message.Problem{Code: code, Message: fmt.Sprintf(format, args...)})
}

// reportProblems sends the current problems to the page, and logs those that are new.
func (b *Broadcast) reportProblems() {
	current := b.listProblems()
	if b.site != nil {
		for boardID := range b.reportedProblems {
			if current[boardID] == nil {
				b.site.SetProblems(boardID, nil)
			}
		}
		for boardID, problems := range current {
			b.site.SetProblems(boardID, problems)
		}
	}
	for boardID, problems := range current {
		for _, problem := range problems {
			if !slices.Contains(b.reportedProblems[boardID], problem) {
				b.logProblem(boardID, problem)
			}
		}
	}
	b.reportedProblems = current
}

func (b *Broadcast) logProblem(boardID string, problem message.Problem) {
	if boardID == roundScope {
		b.log.Warn(problem.Message, "code", problem.Code)
		return
	}
	b.log.Warn(problem.Message, "code", problem.Code, "board", boardID)
}

func (b *Broadcast) listProblems() problemsByBoard {
	var pushStatus lichess.Status
	if b.pusher != nil {
		pushStatus = b.pusher.Status()
	}
	problems := b.round.listProblems(pushStatus.Rejections)
	for boardID, problem := range b.boardDelays.listProblems() {
		problems[boardID] = append(problems[boardID], problem)
	}
	if problem := b.subscriber.Load().GetProblem(); problem != nil {
		problems.addf(roundScope, problem.Code, "%s", problem.Message)
	}
	if b.saveErr != nil {
		problems.addf(roundScope, message.ProblemNotSaved, "The round is not being saved: %v.", b.saveErr)
	}
	if err := b.pairingsFile.reloadErr; err != nil {
		problems.addf(roundScope, message.ProblemPairings, "The last valid pairings stay in use: %v.", err)
	}
	if pushStatus.Problem != "" {
		problems.addf(roundScope, message.ProblemLichess, "%s", pushStatus.Problem)
	}
	return problems
}

// listProblems returns the problems of the boards, games and tables. rejections maps a chapter's Site tag to the reason
// why Lichess rejected it.
func (r *round) listProblems(rejections map[string]string) problemsByBoard {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	problems := problemsByBoard{}
	if r.boardLimitReached {
		problems.addf(roundScope, message.ProblemTooManyBoards,
			"The broker has over %d boards, and the rest are ignored. Select boards with --boards.", maxBoards)
	}
	r.addPairingsWarnings(problems)
	tablesWithBoard := map[string]bool{}
	for _, b := range r.boards {
		if b.visible {
			r.addBoardProblems(problems, b)
			tablesWithBoard[r.tables.getTable(b.id)] = true
		}
		for gameIndex := range b.games {
			r.addGameProblems(problems, b, gameIndex)
			r.addLichessProblems(problems, b, gameIndex, rejections)
		}
	}
	r.addTableProblems(problems, tablesWithBoard)
	return problems
}

func (r *round) addPairingsWarnings(problems problemsByBoard) {
	warnings := r.tables.roundPairings.Warnings
	for _, warning := range warnings[:min(len(warnings), maxListedItems)] {
		problems.addf(roundScope, message.ProblemPairingsWarning, "Check the pairings: %s.", warning)
	}
	if len(warnings) > maxListedItems {
		problems.addf(roundScope, message.ProblemPairingsWarning,
			"The pairings have %d more warnings, which appear once these are corrected.", len(warnings)-maxListedItems)
	}
}

func (r *round) addBoardProblems(problems problemsByBoard, b *board) {
	if b.lastPGNErr != nil {
		problems.addf(b.id, message.ProblemBadPGN,
			"The board's last PGN is not in the round: %v. The board's own page has its games.", b.lastPGNErr)
	} else if b.excludedPlies > 0 {
		problems.addf(b.id, message.ProblemLeftOut, "The game on the board is from before the round. "+
			"It joins at its next move; to include it now, restart with --since and the round's start time.")
	}
	if r.config.Pairings == "" || r.tables.getPairings(b.id) != nil || !b.isInUse() {
		return
	}
	cause := "The board's id gives it no table of its own"
	if conflictingBoards := r.tables.getConflictingBoards(b.id); conflictingBoards != nil {
		cause = "Several board ids end in the same number (" + formatList(conflictingBoards) + ")"
	} else if table := r.tables.getTable(b.id); table != "" {
		cause = "The pairings have no game at table " + table
	}
	problems.addf(b.id, message.ProblemUnpaired, "%s, so it gets no names from the pairings. "+
		"Assign its table with --table %s=NUMBER, or exclude it with --boards.%s", cause, b.id, r.getUnnamedGameNotice())
}

// getUnnamedGameNotice returns the sentence to append to an unpaired problem, which is empty without Lichess.
func (r *round) getUnnamedGameNotice() string {
	if r.config.Lichess == nil {
		return ""
	}
	return " A new game is not sent to Lichess until it has both names."
}

func (r *round) addGameProblems(problems problemsByBoard, b *board, gameIndex int) {
	g := b.games[gameIndex]
	isOnBoard := g == b.getLastGame() && (b.lastPGN == nil || b.lastPGN.roundGame == g)
	if !isOnBoard && !g.getLatestRecord().isFinished() && !g.isAbandonedEarly() {
		problems.addf(b.id, message.ProblemNoResult,
			"Game %d was cleared from the board with no result. Enter the result in the pairings file.", gameIndex+1)
	}
	if isOnBoard && r.tables.getPairings(b.id) != nil && !r.getMetadata(b, gameIndex, g.Players).hasBothNames() {
		problems.addf(b.id, message.ProblemUnpaired, "Game %d at this board is not in the pairings. "+
			"Set its players on this page, or add a row for it.%s", gameIndex+1, r.getUnnamedGameNotice())
	}
}

func (r *round) addLichessProblems(problems problemsByBoard, b *board, gameIndex int, rejections map[string]string) {
	g := b.games[gameIndex]
	if r.config.Lichess == nil || len(g.Chapters) == 0 {
		return
	}
	for _, c := range g.Chapters {
		if reason := rejections[c.Tags.Get("Site")]; reason != "" {
			problems.addf(b.id, message.ProblemLichessRejected, "Lichess rejects game %d: %s. It will be retried; "+
				"correct the game, or the round's settings on Lichess.", gameIndex+1, reason)
		}
	}
	if number := g.Chapters[len(g.Chapters)-1].Number; number > lichess.PublicRoundCapacity {
		problems.addf(b.id, message.ProblemLichessFull,
			"Game %d is number %d of the Lichess round, which holds %d games (%d if private) and drops the rest. "+
				"Run a second broadcast for another Lichess round, with --boards and its own --pgn.",
			gameIndex+1, number, lichess.PublicRoundCapacity, lichess.PrivateRoundCapacity)
	}
	if staleTags := g.listStaleTags(r.getMetadata(b, gameIndex, g.Players)); staleTags != nil {
		problems.addf(b.id, message.ProblemLichessNames,
			"Lichess still has the old %s of game %d, because a push cannot remove a tag. "+
				"Give the new values in the pairings, or delete the tags on Lichess.",
			strings.Join(staleTags, ", "), gameIndex+1)
	}
}

// addTableProblems reports the boards that the pairings name and that are missing, and the tables without a board that
// precede a table with one. Tables after the last board usually have no camera.
func (r *round) addTableProblems(problems problemsByBoard, tablesWithBoard map[string]bool) {
	var missing, trailing []string
	for _, pairing := range r.tables.roundPairings.Pairings {
		b := r.boards[pairing.BoardID]
		switch {
		case pairing.BoardID != "" && (b == nil || !b.visible):
			missing = append(missing, "board "+pairing.BoardID)
		case tablesWithBoard[pairing.Table]:
			missing = append(missing, trailing...)
			trailing = nil
		case pairing.BoardID == "":
			trailing = append(trailing, "table "+pairing.Table)
		}
	}
	if len(missing) > 0 {
		problems.addf(roundScope, message.ProblemTableWithoutBoard,
			"Nothing is online for %s. If a camera is there, check its power, its network and its id.",
			formatList(slices.Compact(missing)))
	}
}

func formatList(items []string) string {
	if len(items) > maxListedItems {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:maxListedItems], ", "), len(items)-maxListedItems)
	}
	return strings.Join(items, ", ")
}
