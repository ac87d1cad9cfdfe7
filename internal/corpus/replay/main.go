// Command replay scores the tracker on recordings that the record command saved.
//
// Usage: replay [-v] [-conditions REGEXP] FILE...
package main

import (
	"flag"
	"fmt"
	"log"
	"regexp"
	"slices"

	"boardwatch/internal/corpus"
	"boardwatch/mqtt/message"
)

// maxRejoinPlies is the number of plies after a gap within which the true position must be published.
const maxRejoinPlies = 14

func main() {
	verbose := flag.Bool("v", false, "print every move, event and change of status")
	pattern := flag.String("conditions", "", "apply each condition whose name matches this regular expression")
	flag.Parse()
	if err := replayFiles(flag.Args(), *pattern, *verbose); err != nil {
		log.Fatal(err)
	}
}

func replayFiles(paths []string, conditionPattern string, verbose bool) error {
	var recordings []*corpus.Recording
	for _, path := range paths {
		recording, err := corpus.Load(path)
		if err != nil {
			return err
		}
		recordings = append(recordings, recording)
	}
	var handle corpus.MessageHandler
	if verbose {
		handle = printMessages
	}
	if conditionPattern == "" {
		return scoreRecordings(recordings, corpus.Condition{Name: "total"}, handle)
	}
	pattern, err := regexp.Compile(conditionPattern)
	if err != nil {
		return err
	}
	for _, condition := range corpus.ListConditions() {
		if !pattern.MatchString(condition.Name) {
			continue
		}
		var disturbed []*corpus.Recording
		for _, recording := range recordings {
			if result := condition.Apply(recording); result != nil {
				disturbed = append(disturbed, result)
			}
		}
		if err := scoreRecordings(disturbed, condition, handle); err != nil {
			return err
		}
	}
	return nil
}

// totals sums the scores of several games.
type totals struct {
	games, exact, onPosition, rejoined, stalled          int
	plies, seen, inferred, wrongSeen, illegal, outOfSync int
}

func (t *totals) addScore(score corpus.Score, gapEndPly int) {
	count := func(condition bool) int {
		if condition {
			return 1
		}
		return 0
	}
	t.games++
	t.exact += count(score.IsExact)
	t.onPosition += count(score.EndsOnPosition)
	t.rejoined += count(gapEndPly > 0 && slices.ContainsFunc(score.PublishedPlies, func(ply int) bool {
		return ply >= gapEndPly && ply <= gapEndPly+maxRejoinPlies
	}))
	t.stalled += count(score.HasSilentStall)
	t.plies += score.PlyCount
	t.seen += score.SeenCount
	t.inferred += score.InferredCount
	t.wrongSeen += score.WrongSeenCount
	t.illegal += score.IllegalCount
	t.outOfSync += score.OutOfSyncCount
}

func (t *totals) printRow(name string) {
	fmt.Printf("%-22s games %2d exact %2d on_position %2d rejoined %2d stalled %d ",
		name, t.games, t.exact, t.onPosition, t.rejoined, t.stalled)
	fmt.Printf("plies %4d seen %4d inferred %3d wrong_seen %d illegal %d out_of_sync %d\n",
		t.plies, t.seen, t.inferred, t.wrongSeen, t.illegal, t.outOfSync)
}

// scoreRecordings prints a row for each game with a fault, and then the totals under the name of condition.
func scoreRecordings(recordings []*corpus.Recording, condition corpus.Condition, handle corpus.MessageHandler) error {
	var sum totals
	for _, recording := range recordings {
		score, err := recording.ComputeScore(handle)
		if err != nil {
			return fmt.Errorf("%s: %w", recording.Name, err)
		}
		sum.addScore(score, condition.GapEndPly)
		var row totals
		row.addScore(score, condition.GapEndPly)
		hasFault := row.wrongSeen+row.stalled > 0 || (condition.GapEndPly > 0 && row.rejoined == 0)
		if hasFault || handle != nil || condition.Name == "total" {
			row.printRow("  " + recording.Name)
		}
	}
	sum.printRow(condition.Name)
	return nil
}

func printMessages(frame corpus.Frame, messages []message.Message) {
	for _, published := range messages {
		var text string
		switch typed := published.(type) {
		case message.Move:
			text = fmt.Sprintln(typed.Ply, typed.UCI, typed.Origin, typed.Doubt)
		case message.Event:
			text = fmt.Sprintln(typed.Type, typed.Doubt, typed.Squares, typed.Retracted, typed.Replacement, typed.Result)
		case message.Status:
			text = fmt.Sprintln("status", typed.State, typed.Problems)
		default:
			continue
		}
		fmt.Printf("    %7.2f s, ply %3d: %s", frame.Offset.Seconds(), frame.Ply, text)
	}
}
