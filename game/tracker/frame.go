package tracker

import (
	"slices"
	"time"

	"boardwatch/game"
	"boardwatch/game/observation"
)

// Input is one frame, with the conditions under which it was captured.
type Input struct {
	// Observation must not be modified later, because results are cached by pointer.
	Observation *observation.Observation
	// Time is the capture time.
	Time time.Time
	// IsStill means that the frame is a single image, which skips the holds that debounce video.
	IsStill bool
	// StrictMode means that a robot arm is working, whose errors must not be explained as moves. It can only withhold
	// a move or a result.
	StrictMode bool
	// MayBeMirrored means that perception cannot tell whether the a-file and the h-file are swapped.
	MayBeMirrored bool
	// FindToppled, unless nil, returns the centre of each toppled piece in the frame. It is called only for a move that
	// would otherwise be published.
	FindToppled func() []game.BoardPoint
}

// frame is the input of one tracking step.
type frame struct {
	// costs come from the class probabilities alone, without reference embeddings.
	costs *observation.EmissionCosts
	time  time.Time
	// These are copies of the fields of Input.
	isStill     bool
	strictMode  bool
	findToppled func() []game.BoardPoint
}

// holdFor returns how long a condition must last: videoHold in a video, and zero for a single image.
func (f frame) holdFor(videoHold time.Duration) time.Duration {
	if f.isStill {
		return 0
	}
	return videoHold
}

// hasToppledPieceNear reports whether a toppled piece can reach square. A piece that lies across two squares can be
// classified as standing on either.
func (f frame) hasToppledPieceNear(square game.Square) bool {
	const pieceLength = 1.5 // in squares
	if f.findToppled == nil {
		return false
	}
	return slices.ContainsFunc(f.findToppled(), func(centre game.BoardPoint) bool {
		return centre.Distance(square.Centre()) < pieceLength
	})
}

// squareSet has one flag for each square.
type squareSet [game.SquareCount]bool

// listSquares returns the squares whose flag is set, in ascending order.
func (s *squareSet) listSquares() []game.Square {
	var squares []game.Square
	for square := range game.Square(game.SquareCount) {
		if s[square] {
			squares = append(squares, square)
		}
	}
	return squares
}

// framePreprocessor converts observations to emission costs, after it has applied the latent state of each square:
// whether its piece is sliding, and whether it is persistently misread.
type framePreprocessor struct {
	motion  motionDetector
	misread misreadSquares

	// costs are the result for the last frame, or nil. They were computed from lastKey.
	costs   *observation.EmissionCosts
	lastKey preprocessorKey
}

type preprocessorKey struct {
	observed *observation.Observation
	sliding  squareSet
	misread  misreadPieces
}

// buildFrame returns the frame for input. position is the published position, or nil.
func (p *framePreprocessor) buildFrame(input Input, position *game.Position) frame {
	key := preprocessorKey{observed: input.Observation, misread: p.misread.findMatches(input.Observation, position)}
	if !input.IsStill {
		key.sliding = p.motion.findSlidingPieces(input.Observation, input.Time)
	}
	if p.costs == nil || key != p.lastKey {
		observed := input.Observation
		if key != (preprocessorKey{observed: observed}) {
			observed = new(*observed)
			key.misread.applyTo(observed)
			occludeSquares(observed, key.sliding.listSquares())
		}
		p.costs = observation.ComputeEmissionCosts(observed)
		p.lastKey = key
	}
	return frame{
		costs:       p.costs,
		time:        input.Time,
		isStill:     input.IsStill,
		strictMode:  input.StrictMode,
		findToppled: input.FindToppled,
	}
}

// occludeSquares marks squares as if a hand covered them.
func occludeSquares(observed *observation.Observation, squares []game.Square) {
	for _, square := range squares {
		observed[square].Occluded = true
		for other := range game.Square(game.SquareCount) {
			observed[other].NearOccluder = observed[other].NearOccluder || other.KingDistance(square) <= 1
		}
	}
}
