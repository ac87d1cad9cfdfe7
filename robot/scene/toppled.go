package scene

import (
	"slices"
	"time"

	"boardwatch/game"
	"boardwatch/game/observation"
	"boardwatch/vision"
	"boardwatch/vision/perception"
)

const (
	// toppledCacheTTL covers the frames for which the tracker holds one move.
	toppledCacheTTL = 500 * time.Millisecond
	// baselineMaxPlies is the number of plies after which a detection that players ignore counts as a false positive.
	baselineMaxPlies = 3
	// toppledPieceRadius is the distance from a toppled piece's centre within which it lies on a square, in squares.
	toppledPieceRadius = 0.2
)

// poseCache holds the pose model's output, with flip augmentation, for one observation.
type poseCache struct {
	observation *observation.Observation
	pose        *vision.PoseMap
}

// get runs the pose model at most once for each observation. With no view it returns the last output.
func (c *poseCache) get(perceived perception.Result) *vision.PoseMap {
	if c.needsInference(perceived) {
		c.pose = perceived.EstimatePose(true)
		c.observation = perceived.Observation
	}
	return c.pose
}

func (c *poseCache) needsInference(perceived perception.Result) bool {
	return c.observation != perceived.Observation && perceived.HasView
}

// toppledCache holds the result of one pass of the pose model, without flip augmentation.
type toppledCache struct {
	occupancy perception.Occupancy
	frameTime time.Time
	centres   []game.BoardPoint
}

// toppledBaseline is the last frame with no toppled piece. Detections that it also has are false positives.
type toppledBaseline struct {
	pose        *vision.PoseMap
	observation *observation.Observation
	// position is the game's position in that frame. Nil requests a new baseline.
	position *game.Position
}

// isExpired reports whether detections relative to the baseline should be dismissed. Nobody starts a game, or plays
// baselineMaxPlies plies, round a toppled piece; but an arm might.
func (b *toppledBaseline) isExpired(hints Hints) bool {
	if b.position == nil {
		return true
	}
	return !hints.ArmIsWorking &&
		(hints.Position.Ply() >= b.position.Ply()+baselineMaxPlies || hints.Position.Root() != b.position.Root())
}

// findToppled returns the centre of each piece that is toppled in pose, which may be nil, and not in the baseline.
func (b *toppledBaseline) findToppled(pose *vision.PoseMap, perceived perception.Result) []game.BoardPoint {
	if pose == nil {
		return nil
	}
	// The board model sees a logo or a flaw in the wood as empty, but it can see a toppled piece so too.
	appearsEmpty := func(gridPoint game.BoardPoint) bool {
		return perceived.Observation.IsEmptyAround(gridPoint.Rotate(perceived.Orientation))
	}
	var centres []game.BoardPoint
	for _, gridPoint := range pose.FindToppled(b.pose, appearsEmpty) {
		centre := gridPoint.Rotate(perceived.Orientation)
		// A shadow that has shifted does not change the board model's output.
		if b.observation == nil || !perceived.Observation.IsUnchangedAround(centre, b.observation) {
			centres = append(centres, centre)
		}
	}
	return centres
}

// ResetToppledBaseline dismisses the current toppled pieces as false positives, at the next frame that matches the
// game.
func (s *Scene) ResetToppledBaseline() {
	s.baseline.position = nil
	s.Invalidate()
}

// DetectToppledFast returns the centre of each toppled piece from at most one cached pass of the pose model. It is for
// the tracker, which holds a move until it returns.
func (s *Scene) DetectToppledFast(perceived perception.Result) []game.BoardPoint {
	if !s.poseCache.needsInference(perceived) {
		return s.detectToppled(perceived)
	}
	occupancy := perception.GetOccupancy(perceived.Observation)
	age := perceived.Time.Sub(s.toppledCache.frameTime).Abs()
	if occupancy != s.toppledCache.occupancy || age > toppledCacheTTL {
		s.toppledCache = toppledCache{
			occupancy: occupancy,
			frameTime: perceived.Time,
			centres:   s.baseline.findToppled(perceived.EstimatePose(false), perceived),
		}
	}
	return s.toppledCache.centres
}

func (s *Scene) detectToppled(perceived perception.Result) []game.BoardPoint {
	return s.baseline.findToppled(s.poseCache.get(perceived), perceived)
}

// updateToppledSquares updates the board's toppled squares. If the frame matches the game and the baseline has expired,
// the frame first becomes the baseline.
func (s *Scene) updateToppledSquares(perceived perception.Result, hints Hints) {
	squares := []game.Square{}
	if hints.FrameMatchesPosition && s.baseline.isExpired(hints) {
		s.baseline.pose = s.poseCache.get(perceived)
		s.baseline.observation = perceived.Observation
	} else if s.isCurrent {
		// A piece does not stand up by itself, though sensor noise can hide it from the model.
		squares = append(squares, s.board.ToppledSquares...)
	}
	for _, centre := range s.detectToppled(perceived) {
		squares = append(squares, centre.SquaresWithin(toppledPieceRadius)...)
	}
	slices.Sort(squares)
	s.board.ToppledSquares = slices.Compact(squares)
}
