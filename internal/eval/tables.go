package eval

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
)

const (
	orientationHeader = "a1 right\tunsure\tsure and wrong"
	movesHeader       = "game\tplies right\tfound\treordered\tinferred\twrong seen\twrong inferred\t"
	framesHeader      = "frames of\tlabelled\tsquares taught\tmade legal\tsquares cold\tmade legal\tlegal boards\t" +
		orientationHeader + "\thands flagged\tclear flagged"
	accuracyHeader = "photos\tsquares\tempty/white/black\tboards\tmade legal\tdoubtful\twrong, not doubtful\t" +
		"calibration error"
	identityHeader = "pieces of\tsides taught\tboards verified\tmoves doubted\twrong pieces caught\t" +
		"caught at 1% doubted\tunder-promotions"
	setUpsHeader    = "set-ups in\tking and queen swaps named\tfalse alarms"
	detectionHeader = "photos\tfound\tcorner error\t" + orientationHeader
	basesHeader     = "bases in\tpieces\tcold median\tcold 99%\tlive median\tlive 99%"
)

// String formats the scores as tables.
func (s Scores) String() string {
	var tables []string
	if len(s.Games) > 0 {
		games := append(slices.Clip(s.Games), aggregateGames(s.Games))
		tables = append(tables,
			formatTable(movesHeader, games, formatMovesRow),
			formatTable(framesHeader, games, formatFramesRow),
			formatTable(identityHeader, games, formatIdentityRow))
	}
	if len(s.Photos) > 0 {
		sets := append(slices.Clip(s.Photos), aggregatePhotoSets(s.Photos))
		tables = append(tables,
			formatTable(accuracyHeader, sets, formatAccuracyRow),
			formatTable(detectionHeader, sets, formatDetectionRow),
			formatTable(setUpsHeader, sets, formatSetUpsRow),
			formatTable(basesHeader, sets, formatBasesRow))
	}
	return strings.TrimSuffix(strings.Join(tables, ""), "\n")
}

func formatMovesRow(g GameScore) string {
	note := g.Error
	if g.WrongResult {
		note = cmp.Or(note, "wrong result")
	}
	return fmt.Sprintf("%s\t%d/%d\t%d\t%d\t%d\t%d\t%d\t%s",
		g.Name, g.CorrectPrefix, g.Plies, g.Matched, g.Reordered, g.Inferred, g.WrongSeen, g.WrongInferred, note)
}

func formatFramesRow(g GameScore) string {
	if g.Frames == 0 && g.Hands == nil {
		return ""
	}
	squares := "-\t-\t-\t-\t-"
	if g.Frames > 0 {
		squares = fmt.Sprintf("%.2f%%\t%.2f%%\t%.2f%%\t%.2f%%\t%.1f%%",
			100*g.Adapted.Squares, 100*g.Adapted.LegalSquares,
			100*g.SingleImage.Squares, 100*g.SingleImage.LegalSquares, 100*g.SingleImage.LegalBoards)
	}
	hands := "-\t-"
	if h := g.Hands; h != nil {
		hands = fmt.Sprintf("%d/%d\t%d/%d", h.TruePositives, h.WithHand, h.FalsePositives, h.WithoutHand)
	}
	return fmt.Sprintf("%s\t%d\t%s\t%s\t%s", g.Name, g.Frames, squares, formatOrientationCells(g.Orientation), hands)
}

func formatIdentityRow(g GameScore) string {
	if g.Frames == 0 && g.UnderPromotions == 0 {
		return ""
	}
	frames, identity := "-\t-", "-\t-\t-"
	if g.Frames > 0 {
		frames = fmt.Sprintf("%.2f%%\t%d/%d", 100*g.Adapted.Sides, g.Identity.VerifiedFrames, g.Frames)
	}
	if i := g.Identity; i.TrueCount > 0 {
		threshold := i.updateCaughtAtOnePercent()
		wrongCount := float64(i.WrongCount)
		identity = fmt.Sprintf("%d/%d\t%.1f%%\t%.1f%% at %.1f nats", i.Doubted, i.TrueCount,
			100*float64(i.Caught)/wrongCount, 100*float64(i.CaughtAtOnePercent)/wrongCount, threshold)
	}
	return fmt.Sprintf("%s\t%s\t%s\t%d/%d", g.Name, frames, identity, g.UnderPromotionsRead, g.UnderPromotions)
}

func formatSetUpsRow(p PhotoScore) string {
	counts := p.SetUps
	if counts == (SetUpCounts{}) {
		return ""
	}
	return fmt.Sprintf("%s\t%d/%d\t%d/%d", p.Name, counts.Detected, counts.Swapped, counts.FalseAlarms, counts.Correct)
}

func formatAccuracyRow(p PhotoScore) string {
	return fmt.Sprintf("%s\t%.2f%%\t%.2f%%\t%.1f%%\t%.1f%%\t%.2f%%\t%.2f%%\t%.3f", p.Name, 100*p.Squares, 100*p.Sides,
		100*p.Boards, 100*p.LegalBoards, 100*p.Doubtful, 100*p.UnflaggedErrors, p.CalibrationError)
}

func formatDetectionRow(p PhotoScore) string {
	return fmt.Sprintf("%s\t%d/%d\t%.3f\t%s",
		p.Name, p.Detected, p.Photos, p.CornerError, formatOrientationCells(p.Orientation))
}

func formatBasesRow(p PhotoScore) string {
	large, small := p.LargeModelBases, p.SmallModelBases
	if large == nil {
		return ""
	}
	return fmt.Sprintf("%s\t%d\t%.3f\t%.3f\t%.3f\t%.3f",
		p.Name, large.Count, large.Median, large.P99, small.Median, small.P99)
}

func formatOrientationCells(c OrientationCounts) string {
	return fmt.Sprintf("%d/%d\t%d\t%d", c.Correct, c.Images, c.Uncertain, c.ConfidentErrors)
}

// aggregateGames sums the counts, and averages the accuracies weighted by each game's number of frames.
func aggregateGames(games []GameScore) GameScore {
	var total GameScore
	perfectCount := 0
	for _, g := range games {
		perfectCount += boolToInt(g.Perfect)
		total.Plies += g.Plies
		total.CorrectPrefix += g.CorrectPrefix
		total.Matched += g.Matched
		total.Reordered += g.Reordered
		total.Inferred += g.Inferred
		total.WrongSeen += g.WrongSeen
		total.WrongInferred += g.WrongInferred
		total.UnderPromotions += g.UnderPromotions
		total.UnderPromotionsRead += g.UnderPromotionsRead
		total.Identity.addScore(g.Identity)
		total.Frames += g.Frames
		weight := float64(g.Frames) / float64(max(total.Frames, 1))
		total.Adapted = total.Adapted.interpolate(g.Adapted, weight)
		total.SingleImage = total.SingleImage.interpolate(g.SingleImage, weight)
		total.Orientation.addCounts(g.Orientation)
		if g.Hands != nil {
			total.Hands = cmp.Or(total.Hands, new(HandCounts))
			total.Hands.addCounts(*g.Hands)
		}
	}
	total.Name = fmt.Sprintf("%d of %d perfect", perfectCount, len(games))
	return total
}

// aggregatePhotoSets sums the counts, and averages the rest with an equal weight for each set.
func aggregatePhotoSets(sets []PhotoScore) PhotoScore {
	mean := PhotoScore{Name: "mean of the sets"}
	for i, set := range sets {
		mean.Accuracy = mean.interpolate(set.Accuracy, 1/float64(i+1))
		mean.Detected += set.Detected
		mean.Photos += set.Photos
		mean.CornerError += set.CornerError / float64(len(sets))
		mean.SetUps.addCounts(set.SetUps)
		mean.Orientation.addCounts(set.Orientation)
	}
	return mean
}

// formatTable aligns rows of tab-separated cells and appends a blank line. It omits empty rows, and returns "" if all
// rows are empty.
func formatTable[T any](header string, items []T, formatRow func(T) string) string {
	rows := []string{header}
	for _, item := range items {
		if row := formatRow(item); row != "" {
			rows = append(rows, row)
		}
	}
	if len(rows) == 1 {
		return ""
	}
	var text strings.Builder
	writer := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(writer, strings.Join(rows, "\n")) // Writing to a strings.Builder cannot fail.
	_ = writer.Flush()
	return text.String() + "\n"
}
