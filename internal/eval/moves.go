package eval

import (
	"cmp"
	"slices"

	"boardwatch/game/record"
	"boardwatch/mqtt/message"
)

// moveScorer scores a game's published moves and its final record.
type moveScorer struct {
	truth GroundTruth
	// seenByPly records whether the last move published for each ply had the origin "seen".
	seenByPly map[int]bool
	published []message.Move
}

func (s *moveScorer) addMove(move message.Move, score *GameScore) {
	seen := move.Origin == message.OriginSeen
	s.seenByPly[move.Ply] = seen
	s.published = append(s.published, move)
	errorCount := boolToInt(!s.truth.WasPlayed(move))
	if seen {
		score.WrongSeen += errorCount
		return
	}
	score.Inferred++
	score.WrongInferred += errorCount
}

// scoreUnderPromotions checks the first promotion that was published at the ply of each labelled under-promotion.
func (s *moveScorer) scoreUnderPromotions(score *GameScore) {
	const squaresLength = len("e7e8")
	for i, expected := range s.truth.Moves {
		if promotion := expected[squaresLength:]; promotion == "" || promotion == "q" {
			continue
		}
		score.UnderPromotions++
		first := slices.IndexFunc(s.published, func(move message.Move) bool {
			return move.Ply == i+1 && move.UCI[:squaresLength] == expected[:squaresLength]
		})
		score.UnderPromotionsRead += boolToInt(first >= 0 && s.published[first].UCI == expected)
	}
}

// scoreRecord compares the final record, which may be nil, with the labelled line.
func (s *moveScorer) scoreRecord(record *record.Record, score *GameScore) {
	if record == nil {
		return
	}
	score.WrongResult = s.truth.Result != "" && s.truth.Result != cmp.Or(record.Outcome.Result, "*")
	isSingleSegment := record.ContinuedFrom == nil
	for record.ContinuedFrom != nil {
		record = record.ContinuedFrom
	}
	actual, expected := record.MainLine().Moves(), s.truth.Moves
	inCorrectPrefix := true
	for ply := 0; ply < min(len(actual), len(expected)); {
		matchCount := 1
		if actual[ply] != expected[ply] {
			matchCount = s.countReorderedPlies(actual, ply)
			score.Reordered += matchCount
		}
		inCorrectPrefix = inCorrectPrefix && matchCount > 0
		if inCorrectPrefix {
			score.CorrectPrefix += matchCount
		}
		score.Matched += matchCount
		ply += max(matchCount, 1)
	}
	isComplete := score.CorrectPrefix == len(expected) && score.CorrectPrefix == len(actual)
	score.Perfect = isSingleSegment && isComplete && !score.WrongResult
}

// countReorderedPlies returns the length of the run of inferred plies at actual[start:] that is a transposition of the
// labelled plies, or 0 if there is none.
func (s *moveScorer) countReorderedPlies(actual []string, start int) int {
	for end := start + 1; end <= min(len(actual), len(s.truth.Moves)) && !s.seenByPly[end]; end++ {
		sortedActual := slices.Sorted(slices.Values(actual[start:end]))
		sortedExpected := slices.Sorted(slices.Values(s.truth.Moves[start:end]))
		if !slices.Equal(sortedActual, sortedExpected) {
			continue
		}
		reached, err := s.truth.Positions[start].PlayMoves(actual[start:end])
		if err == nil && reached.Placement() == s.truth.Positions[end].Placement() {
			return end - start
		}
	}
	return 0
}
