package eval

import (
	"math"
	"slices"

	"boardwatch/game"
	"boardwatch/game/observation"
	"boardwatch/robot/scene"
)

// maxDoubtedShare is the share of true moves that may be doubted at the threshold of IdentityScore.CaughtAtOnePercent.
const maxDoubtedShare = 0.01

// IdentityScore is the piece model's accuracy on the pieces that have just moved, with the exemplars of earlier frames.
// Each is tested once as what it is, and once as each other type, as if it had arrived in place of that piece.
type IdentityScore struct {
	// TrueCount is the number of moved pieces, of which the model contradicts Doubted.
	TrueCount int `json:"moves"`
	Doubted   int `json:"doubted"`
	// WrongCount is the number of tests with another type, of which the model contradicts Caught.
	WrongCount int `json:"wrong_pieces"`
	Caught     int `json:"caught"`
	// CaughtAtOnePercent is Caught at the lowest threshold that doubts at most 1% of the true moves.
	CaughtAtOnePercent int `json:"caught_at_one_percent"`

	// VerifiedFrames counts the frames in which expect would verify every square of the true placement.
	VerifiedFrames int `json:"verified_frames"`

	// The log odds of the likeliest type over the tested one.
	trueMargins, wrongMargins []float64
}

// addFrame checks observed against the placement that it shows, as expect does.
func (s *IdentityScore) addFrame(observed *observation.Observation, placement game.Placement) {
	board := scene.PhysicalBoard{Placement: placement, Observation: observed}
	for square := range game.Square(squareCount) {
		if verdict, _ := board.VerifySquare(square); verdict != scene.Verified {
			return
		}
	}
	s.VerifiedFrames++
}

// addMove scores the squares on which a piece arrived between two placements. observed shows after.
func (s *IdentityScore) addMove(observed *observation.Observation, before, after game.Placement) {
	for square, piece := range after {
		identity := observed[square].Identity
		if piece != game.Empty && piece != before[square] && identity != nil && identity.TypesDistinguishable {
			s.addPiece(identity, piece.Type())
		}
	}
}

func (s *IdentityScore) addPiece(identity *observation.PieceIdentity, trueType game.Piece) {
	probabilities := identity.GetTypeProbabilities()
	for testedType := game.Pawn; testedType <= game.King; testedType++ {
		margin := math.Log(probabilities[identity.FindMostLikelyType()] / probabilities[testedType])
		contradictionCount := boolToInt(identity.Contradicts(testedType))
		if testedType == trueType {
			s.TrueCount++
			s.Doubted += contradictionCount
			s.trueMargins = append(s.trueMargins, margin)
		} else {
			s.WrongCount++
			s.Caught += contradictionCount
			s.wrongMargins = append(s.wrongMargins, margin)
		}
	}
}

func (s *IdentityScore) addScore(other IdentityScore) {
	s.VerifiedFrames += other.VerifiedFrames
	s.TrueCount += other.TrueCount
	s.Doubted += other.Doubted
	s.WrongCount += other.WrongCount
	s.Caught += other.Caught
	s.trueMargins = append(s.trueMargins, other.trueMargins...)
	s.wrongMargins = append(s.wrongMargins, other.wrongMargins...)
}

// updateCaughtAtOnePercent sets CaughtAtOnePercent from all pieces so far, and returns its threshold in nats.
func (s *IdentityScore) updateCaughtAtOnePercent() (threshold float64) {
	if s.TrueCount == 0 {
		return 0
	}
	slices.Sort(s.trueMargins)
	threshold = s.trueMargins[s.TrueCount-1-int(maxDoubtedShare*float64(s.TrueCount))]
	s.CaughtAtOnePercent = 0
	for _, margin := range s.wrongMargins {
		s.CaughtAtOnePercent += boolToInt(margin > threshold)
	}
	return threshold
}

// SetUpCounts is the result of looking for exchanged pieces in photos of a set-up.
type SetUpCounts struct {
	// Swapped counts the set-ups with one side's king and queen exchanged, and Detected those in which exactly those
	// squares were named.
	Swapped  int `json:"swapped"`
	Detected int `json:"detected"`
	// Correct counts the standard set-ups, and FalseAlarms those in which any square was named.
	Correct     int `json:"correct"`
	FalseAlarms int `json:"false_alarms"`
}

// isSetUp reports whether placement has the occupancy of the start position.
func isSetUp(placement game.Placement) bool {
	start := game.StartPosition().Placement()
	return slices.EqualFunc(placement[:], start[:], func(a, b game.Piece) bool { return a.Side() == b.Side() })
}

// addPhoto scores observed if expected is a standard set-up, or one with a king and a queen exchanged.
func (c *SetUpCounts) addPhoto(observed *observation.Observation, expected game.Placement) {
	start := game.StartPosition().Placement()
	if expected == start {
		c.Correct++
		c.FalseAlarms += boolToInt(len(observed.FindSwappedPieces(start)) > 0)
	}
	for _, side := range []game.Side{game.White, game.Black} {
		queenSquare := game.Square(slices.Index(start[:], side.Piece(game.Queen)))
		kingSquare := game.StartPosition().KingSquare(side)
		swapped := start
		swapped[queenSquare], swapped[kingSquare] = swapped[kingSquare], swapped[queenSquare]
		if expected == swapped {
			c.Swapped++
			c.Detected += boolToInt(slices.Equal(observed.FindSwappedPieces(start), []game.Square{queenSquare, kingSquare}))
		}
	}
}

func (c *SetUpCounts) addCounts(other SetUpCounts) {
	c.Swapped += other.Swapped
	c.Detected += other.Detected
	c.Correct += other.Correct
	c.FalseAlarms += other.FalseAlarms
}
