package tracker

import (
	"cmp"
	"math"
	"slices"

	"boardwatch/game"
	"boardwatch/game/observation"
)

const (
	maxHypotheses = 12
	// The best deepSearchHypotheses hypotheses, and that of the published line, are expanded by up to maxUnseenPlies.
	// The others are expanded by up to shallowSearchPlies.
	deepSearchHypotheses = 3
	shallowSearchPlies   = 2
	// beamThreshold is the cost margin behind the best candidate beyond which a candidate affects no decision.
	beamThreshold = 12.0
	// revisionCost is the prior cost of an inferred move having been published wrongly.
	revisionCost = 2.5
	// These cap the cost that one segment adds to a hypothesis, because the segment may show half of a move, or the
	// model may have missed a hand.
	maxUnoccludedSegmentCost = 8.0
	maxOccludedSegmentCost   = 5.0
)

// hypothesis is one beam entry: a line that explains the game up to the last committed segment.
type hypothesis struct {
	end *game.Position
	// cost is cumulative, and relative to the best hypothesis.
	cost       float64
	references *observation.ReferenceEmbeddings
	// mismatchedSquares contradicted end in the last unoccluded segment.
	mismatchedSquares []game.Square
	// unsupportedMoves are the moves of the line for which no frame has shown evidence.
	unsupportedMoves []*game.Position

	// These store the results of the like-named methods of the candidate that became this hypothesis.
	hasUncertainPlyCount bool
	isTakebackInProgress bool
	isPieceReleased      bool
	lastArrivalPly       int
}

// beam holds up to maxHypotheses lines, plus the published line, with their cumulative costs since the last certain
// move. Accumulating costs across segments lets it decode plies that appear only in partly occluded frames.
type beam struct {
	hypotheses []*hypothesis
	segment    segment
}

func newBeam(position *game.Position, references *observation.ReferenceEmbeddings) beam {
	initial := &hypothesis{end: position, references: references}
	// Without references, as after a restart, an arrival cannot be detected, so a trade is accepted without one.
	if references.IsEmpty() {
		initial.lastArrivalPly = math.MaxInt
	}
	result := beam{hypotheses: []*hypothesis{initial}}
	for square, piece := range position.Placement() {
		result.segment.sides[square] = piece.Side()
	}
	return result
}

// rankCandidates expands every hypothesis on a frame, and returns the candidates sorted by cost. It drops those that
// isAllowed rejects or that exceed beamThreshold, but always keeps the identity candidate of each hypothesis.
func (b *beam) rankCandidates(
	classCosts *observation.EmissionCosts, published *game.Position, isAllowed func(*candidate) bool,
) []candidate {
	var candidates []candidate
	for i, source := range b.hypotheses {
		maxPlies := shallowSearchPlies
		if i < deepSearchHypotheses || source.end.IsSameLine(published) {
			maxPlies = maxUnseenPlies
		}
		sourceForkPly := source.end.ForkPly(published)
		costs := classCosts.WithChangeCosts(source.references)
		for _, expanded := range expandHypothesis(source, costs, maxPlies, published.Ply()) {
			// There can be a takeback to every ply, and calling ForkPly for each would take quadratic time.
			forkPly := min(sourceForkPly, expanded.end.Ply())
			if expanded.addedPlies > 0 {
				forkPly = expanded.end.ForkPly(published)
			}
			expanded.retractedPlies = published.Ply() - forkPly
			expanded.unpublishedPlies = expanded.end.Ply() - forkPly
			candidates = append(candidates, expanded)
		}
	}
	for i := range candidates {
		c := &candidates[i]
		c.cost += c.computePromotionAdjustment()
		if c.contradictsPublishedLine() {
			c.cost += revisionCost
		}
	}
	candidates = slices.DeleteFunc(candidates, func(c candidate) bool { return !c.isIdentity() && !isAllowed(&c) })
	costLimit := slices.MinFunc(candidates, compareByCost).cost + beamThreshold
	candidates = slices.DeleteFunc(candidates, func(c candidate) bool { return !c.isIdentity() && c.cost > costLimit })
	slices.SortFunc(candidates, compareByCost)
	return candidates
}

// commitSegment replaces the hypotheses with the candidates of the segment's key frame. It reports whether it did.
func (b *beam) commitSegment(published *game.Position) bool {
	candidates := b.segment.keyFrameCandidates
	b.segment.keyFrameCandidates = nil
	b.segment.isCommitted = true
	if candidates == nil {
		return false
	}
	// A frame that no candidate explains carries no information, whether it shows displaced pieces or bad lighting.
	best := &candidates[0]
	if best.costs.Unoccluded && len(best.findMismatches()) > maxToleratedMismatches {
		return false
	}
	b.hypotheses = selectHypotheses(rescoreForSegment(candidates, b.segment.isStill), published)
	return true
}

// rescoreForSegment returns copies of the ranked candidates that have supporting evidence, with their segment cost in
// place of their emission cost, and sorted again.
func rescoreForSegment(ranked []candidate, isStill bool) []candidate {
	rescored := slices.DeleteFunc(slices.Clone(ranked), func(c candidate) bool { return !c.hasSupportingEvidence() })
	maxCost := computeMaxSegmentCost(&rescored[0])
	for i := range rescored {
		c := &rescored[i]
		segmentCost := computeSegmentCost(c.costs, c.end, isStill)
		c.cost = c.priorCost + segmentCost + c.computePromotionAdjustment() - c.computeRepeatedMismatchCredit()
		if c.isIdentity() {
			c.cost = min(c.cost, c.priorCost+maxCost)
		}
	}
	computeSortKey := func(c *candidate) float64 {
		if c.retractedPlies > 0 {
			return c.cost + revisionCost
		}
		return c.cost
	}
	slices.SortStableFunc(rescored, func(a, b candidate) int {
		return cmp.Compare(computeSortKey(&a), computeSortKey(&b))
	})
	return rescored
}

// computeMaxSegmentCost returns the most that a segment can add to an unchanged hypothesis. It grows with the worst
// square of the best candidate, so a segment that even this candidate fits badly has little effect on the ranking.
func computeMaxSegmentCost(best *candidate) float64 {
	worstSquareCost := 0.0
	for square, piece := range best.end.Placement() {
		worstSquareCost = max(worstSquareCost, best.costs.Cost[square][piece])
	}
	baseCost := best.priorCost - best.source.cost + worstSquareCost
	if best.costs.Unoccluded {
		return baseCost + maxUnoccludedSegmentCost
	}
	return baseCost + maxOccludedSegmentCost
}

// selectHypotheses converts the best of the ranked candidates to hypotheses, and always keeps the published line.
//
// It merges candidates with equal placement, side to move and first unpublished move. It ignores that move when the
// placement equals the published one: such a cycle would stay in the beam and reduce every later margin.
func selectHypotheses(ranked []candidate, published *game.Position) []*hypothesis {
	type mergeKey struct {
		placement  game.Placement
		sideToMove game.Side
		firstStep  step
	}
	var hypotheses []*hypothesis
	selectedKeys := map[mergeKey]bool{}
	hasPublishedLine := false
	for i := range ranked {
		c := &ranked[i]
		key := mergeKey{placement: c.end.Placement(), sideToMove: c.end.SideToMove()}
		if c.retractedPlies == 0 && key.placement != published.Placement() {
			key.firstStep = c.firstStep()
		}
		relativeCost := c.cost - ranked[0].cost
		isPublishedLine := c.end.IsSameLine(published)
		fitsInBeam := !selectedKeys[key] && relativeCost <= beamThreshold && len(hypotheses) < maxHypotheses
		if fitsInBeam || (isPublishedLine && !hasPublishedLine) {
			hypotheses = append(hypotheses, c.toHypothesis(min(relativeCost, beamThreshold)))
			selectedKeys[key] = true
			hasPublishedLine = hasPublishedLine || isPublishedLine
		}
	}
	return hypotheses
}

// pruneToCommittedMove makes committed, the position after the first step of best, certain. It drops every
// hypothesis that does not pass through committed. If that drops the source of best, it adds one that ends there.
func (b *beam) pruneToCommittedMove(best *candidate, committed *game.Position) {
	references := *best.source.references
	for _, square := range best.source.end.DifferingSquares(committed) {
		observed := &best.costs.Observation[square]
		piece := committed.PieceAt(square)
		if piece == best.end.PieceAt(square) && !observed.Occluded {
			references[square] = observation.NewSquareReference(observed, piece)
		} else {
			references[square] = observation.SquareReference{}
		}
	}
	b.hypotheses = slices.DeleteFunc(b.hypotheses, func(h *hypothesis) bool {
		return best.retractedPlies > 0 || !h.end.HasPrefix(committed)
	})
	if !slices.Contains(b.hypotheses, best.source) {
		b.hypotheses = append(b.hypotheses, &hypothesis{end: committed, cost: best.source.cost, references: &references})
	}
}

// refreshReferences updates the references of every hypothesis, so that they follow slow changes of lighting.
func (b *beam) refreshReferences(observed *observation.Observation) {
	for _, h := range b.hypotheses {
		h.references = h.references.WithAgreeingSquares(observed, h.end.Placement())
	}
}
