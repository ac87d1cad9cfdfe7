// Package scene measures the pieces as they physically stand, whether or not that is a position of the game: which
// piece is on each square, where its base is, and which pieces are toppled.
package scene

import (
	"slices"
	"time"

	"boardwatch/game"
	"boardwatch/game/observation"
	"boardwatch/vision/perception"
)

const (
	// maxToppledOcclusionSquares is the most squares that the model reports as occluded because of toppled pieces.
	maxToppledOcclusionSquares = 4
	// toppledOcclusionRadius is how far from its centre a toppled piece can occlude a square, and nearOccluderRadius is
	// how much further squares count as near that occluder. Both are in squares.
	toppledOcclusionRadius = 1.5
	nearOccluderRadius     = 2.3
)

// Scene holds the last measurement of the pieces. The zero value is ready to use. It is not safe for concurrent use.
type Scene struct {
	// board is nil before the first measurement.
	board *PhysicalBoard
	// isCurrent means that nothing has moved since the last measurement.
	isCurrent bool
	// measuredObservation is the input of the last measurement, and measuredPosition the game's position at the time.
	measuredObservation *observation.Observation
	measuredPosition    *game.Position

	poseCache    poseCache
	toppledCache toppledCache
	baseline     toppledBaseline
}

// Hints is what the game and the robot's commands imply about the pieces.
type Hints struct {
	// Position is the game's position, or nil before the first game.
	Position *game.Position
	// FrameMatchesPosition means that the tracker matched the last frame to Position.
	FrameMatchesPosition bool
	// ArmIsWorking means that an expectation is open.
	ArmIsWorking bool
	// Rearranging means that the arm works towards a placement, not a move. It may then exchange two pieces of one side,
	// which the tracker would not notice.
	Rearranging bool
	// Targets are the placements that the arm works towards.
	Targets []game.Placement
}

// Update measures the pieces in perceived, for which IsUnobstructed must be true. It returns false, and does nothing,
// if the last measurement had the same observation and position and nothing has moved.
func (s *Scene) Update(perceived perception.Result, hints Hints) (measured bool) {
	if s.IsCurrentFor(perceived.Observation) && s.measuredPosition == hints.Position {
		return false
	}
	if s.board == nil {
		s.board = new(PhysicalBoard)
	}
	previous := s.board.Placement
	s.updatePlacement(perceived.Observation, hints)

	// An untouched piece keeps its measured base, but a toppled one is checked again.
	needsPose := !s.isCurrent || previous != s.board.Placement || len(s.board.ToppledSquares) > 0
	if needsPose {
		s.measureBases(perceived)
		s.updateToppledSquares(perceived, hints)
	}
	// The tracker may publish a move only after its pieces were measured, so a new position also renews the baseline.
	isNew := needsPose || s.baseline.position != hints.Position
	if isNew && hints.FrameMatchesPosition && len(s.board.ToppledSquares) == 0 {
		s.baseline = toppledBaseline{
			pose:        s.poseCache.get(perceived),
			observation: perceived.Observation,
			position:    hints.Position,
		}
	}
	s.isCurrent = true
	s.measuredObservation = perceived.Observation
	s.measuredPosition = hints.Position
	return true
}

func (s *Scene) updatePlacement(observed *observation.Observation, hints Hints) {
	if hints.FrameMatchesPosition && !hints.Rearranging {
		s.board.SetPlacement(observed, hints.Position.Placement())
		return
	}
	var candidates []game.Placement
	if hints.Position != nil {
		candidates = append(candidates, hints.Position.Placement())
	}
	s.board.Update(observed, append(candidates, hints.Targets...)...)
}

// measureBases refines the board model's estimate of each base with the pose model, if that is available.
func (s *Scene) measureBases(perceived perception.Result) {
	pose := s.poseCache.get(perceived)
	for square := range game.Square(len(s.board.Bases)) {
		base := perceived.Observation.PieceBase(square)
		if pose != nil && s.board.Placement[square] != game.Empty {
			base = pose.RefineBase(base.InverseRotate(perceived.Orientation)).Rotate(perceived.Orientation)
		}
		s.board.Bases[square] = base
	}
}

// GetBoard returns the last measurement, or nil before the first. Update changes it in place.
func (s *Scene) GetBoard() *PhysicalBoard { return s.board }

// GetMeasuredPosition returns the game's position at the time of the last measurement.
func (s *Scene) GetMeasuredPosition() *game.Position { return s.measuredPosition }

// IsCurrent reports whether there is a measurement, with no call to Invalidate since.
func (s *Scene) IsCurrent() bool { return s.isCurrent }

// IsCurrentFor reports whether the last measurement is current and was made from observed.
func (s *Scene) IsCurrentFor(observed *observation.Observation) bool {
	return s.isCurrent && s.measuredObservation == observed
}

// Invalidate records that pieces may have moved, so the next Update measures them all.
func (s *Scene) Invalidate() { s.isCurrent = false }

// Activity is the workspace monitor's assessment of the last frame.
type Activity struct {
	// StillDuration is how long the view has been still, and ClearDuration how long it has also been unobstructed.
	StillDuration time.Duration
	ClearDuration time.Duration
	// Intruding means that an outline leads from the border of the view to the space over the board.
	Intruding bool
}

// IsUnobstructed reports whether perceived shows the pieces and nothing else. The board model reports a toppled piece
// as an occluder, so occlusion that toppled pieces explain is ignored.
func (s *Scene) IsUnobstructed(perceived perception.Result, activity Activity) bool {
	if !perceived.HasView || !perceived.IsOrientationKnown {
		return false
	}
	if activity.ClearDuration > 0 {
		return true
	}
	if activity.Intruding {
		return false
	}
	if !perceived.Observation.HasNearbyOccluder() {
		return activity.StillDuration > 0
	}
	return len(perceived.Observation.OccludedSquares()) <= maxToppledOcclusionSquares &&
		s.isOcclusionFromToppled(perceived)
}

// isOcclusionFromToppled reports whether every square near an occluder is near a toppled piece. A piece that has
// toppled outwards may occlude only the margin, so squares that are not occluded themselves get a larger radius.
func (s *Scene) isOcclusionFromToppled(perceived perception.Result) bool {
	toppled := s.detectToppled(perceived)
	for square := range game.Square(len(perceived.Observation)) {
		squareObservation := &perceived.Observation[square]
		radius := toppledOcclusionRadius
		if !squareObservation.Occluded {
			radius += nearOccluderRadius
		}
		isNear := func(centre game.BoardPoint) bool { return centre.Distance(square.Centre()) < radius }
		if squareObservation.NearOccluder && !slices.ContainsFunc(toppled, isNear) {
			return false
		}
	}
	return true
}
