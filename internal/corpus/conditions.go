package corpus

import (
	"fmt"
	"slices"

	"boardwatch/game"
	"boardwatch/game/observation"
)

// firstDisturbedPly is the ply from which a condition applies, unless it names another.
const firstDisturbedPly = 6

// Condition is a disturbance that is applied to the observations of a recording.
type Condition struct {
	Name string
	// GapEndPly is the first ply that is visible after the condition's gap, or 0 if it has none.
	GapEndPly int
	// apply changes the frames of a copy of the recording. It must not modify an observation.
	apply func(*Recording)
}

// Apply returns a disturbed copy of recording, or nil if that has no labelled frames or is too short for the condition.
func (c Condition) Apply(recording *Recording) *Recording {
	const minPliesAfterGap = 14
	minPly := max(c.GapEndPly, firstDisturbedPly) + minPliesAfterGap
	if !slices.ContainsFunc(recording.Frames, func(frame Frame) bool { return frame.Ply >= minPly }) {
		return nil
	}
	disturbed := *recording
	disturbed.Frames = slices.Clone(recording.Frames)
	c.apply(&disturbed)
	return &disturbed
}

// ListConditions returns all conditions.
func ListConditions() []Condition {
	var conditions []Condition
	for _, startPly := range []int{firstDisturbedPly, 21} {
		for _, plyCount := range []int{3, 5, 8, 12, 20} {
			conditions = append(conditions, Condition{
				Name:      fmt.Sprintf("gap-%d-after-%d", plyCount, startPly),
				GapEndPly: startPly + plyCount + 1,
				apply:     func(r *Recording) { r.dropPlies(startPly, plyCount) },
			})
		}
	}
	for _, period := range []int{2, 3, 5} {
		conditions = append(conditions, Condition{
			Name:  fmt.Sprintf("drop-1-in-%d", period),
			apply: func(r *Recording) { r.dropFrames(period) },
		})
	}
	for _, square := range []game.Square{game.NewSquare(0, 3), game.NewSquare(7, 4), game.NewSquare(1, 5)} {
		conditions = append(conditions, Condition{
			Name:  fmt.Sprintf("object-on-%v", square),
			apply: func(r *Recording) { r.editObservations(func(o *observation.Observation) { addObject(o, square) }) },
		})
	}
	centre := game.CentreSquares()
	corner := []game.Square{game.NewSquare(6, 0), game.NewSquare(7, 0), game.NewSquare(6, 1), game.NewSquare(7, 1)}
	return append(conditions,
		newSquareCondition("centre-occluded", centre[:], markOccluded),
		newSquareCondition("corner-occluded", corner, markOccluded),
		newSquareCondition("centre-unreadable", centre[:], (*observation.SquareObservation).MarkOutOfFrame),
		newSquareCondition("corner-unreadable", corner, (*observation.SquareObservation).MarkOutOfFrame),
	)
}

func newSquareCondition(name string, squares []game.Square, edit func(*observation.SquareObservation)) Condition {
	return Condition{Name: name, apply: func(r *Recording) {
		r.editObservations(func(o *observation.Observation) {
			for _, square := range squares {
				edit(&o[square])
			}
		})
	}}
}

func markOccluded(square *observation.SquareObservation) {
	square.Occluded = true
	square.NearOccluder = true
}

// addObject makes square look like the most confident white piece of o, if it is empty.
func addObject(o *observation.Observation, square game.Square) {
	if o[square].Occluded || o[square].Probability[game.Empty] < observation.ConfidentSideProbability {
		return
	}
	source := 0
	for other := range o {
		if !o[other].Occluded && o[other].Probability[game.Pawn] > o[source].Probability[game.Pawn] {
			source = other
		}
	}
	o[square].Probability = o[source].Probability
	o[square].Embedding = o[source].Embedding
}

// findFirstFrame returns the index of the first frame that is labelled with ply or a later one.
func (r *Recording) findFirstFrame(ply int) int {
	return slices.IndexFunc(r.Frames, func(frame Frame) bool { return frame.Ply >= ply })
}

// dropPlies removes the frames that show the plyCount plies after startPly.
func (r *Recording) dropPlies(startPly, plyCount int) {
	first, end := r.findFirstFrame(startPly+1), r.findFirstFrame(startPly+plyCount+1)
	duration := r.Frames[end].Offset - r.Frames[first].Offset
	for i := end; i < len(r.Frames); i++ {
		r.Frames[i].Offset -= duration
	}
	r.Frames = slices.Delete(r.Frames, first, end)
}

// dropFrames removes one frame in every period, except for the last frame.
func (r *Recording) dropFrames(period int) {
	first := r.findFirstFrame(firstDisturbedPly)
	for i := len(r.Frames) - 2; i > first; i-- {
		if i%period == 0 {
			r.Frames = slices.Delete(r.Frames, i, i+1)
		}
	}
}

// editObservations replaces each observation from firstDisturbedPly on with an edited copy.
func (r *Recording) editObservations(edit func(*observation.Observation)) {
	edited := map[*observation.Observation]*observation.Observation{nil: nil}
	for i := r.findFirstFrame(firstDisturbedPly); i < len(r.Frames); i++ {
		original := r.Frames[i].Observation
		if _, found := edited[original]; !found {
			edited[original] = new(*original)
			edit(edited[original])
		}
		r.Frames[i].Observation = edited[original]
	}
}
