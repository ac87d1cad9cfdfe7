package scene

import (
	"boardwatch/game"
	"boardwatch/game/observation"
)

// Verdict is the outcome of checking one square of a PhysicalBoard against the models' outputs.
type Verdict int

// The verdicts.
const (
	// Verified means that both models agree with the square's content.
	Verified Verdict = iota
	// Unverified means that the square is hidden, outside the frame, ambiguous or not yet checked.
	Unverified
	// Contradicted means that the square holds something else, which VerifySquare returns.
	Contradicted
	// ForeignObject means that the square holds an object that is not a piece.
	ForeignObject
)

const (
	// A square's occupancy is verified if the board model gives it minBoardProbability, or if it gives it
	// minSupportedProbability and the piece model gives it minIdentityProbability.
	minBoardProbability     = 0.8
	minSupportedProbability = 0.02
	minIdentityProbability  = 0.9
	// minEmptyIdentityProbability is the piece model's probability of an empty square at which a piece is unverified,
	// whatever the board model says. That model can infer a piece from its usual square.
	minEmptyIdentityProbability = 0.9999
)

// VerifySquare checks that square holds its piece in Placement, which follows from the game or a plan wherever the
// board model does not strongly contradict them. found is the piece that it holds.
func (b *PhysicalBoard) VerifySquare(square game.Square) (verdict Verdict, found game.Piece) {
	assumed := b.Placement[square]
	if b.Observation == nil || b.Observation[square].Identity == nil {
		return Unverified, assumed
	}
	observed := &b.Observation[square]
	identity := observed.Identity
	if identity.IsForeign() {
		return ForeignObject, game.Empty
	}
	if !isOccupancyVerified(observed, assumed.Side()) {
		if observed.Probability[game.Empty] > minBoardProbability &&
			identity.Probability[game.Empty] > minIdentityProbability {
			return Contradicted, game.Empty
		}
		return Unverified, assumed
	}
	if !identity.Contradicts(assumed) {
		return Verified, assumed
	}
	if found := assumed.Side().Piece(identity.FindMostLikelyType()); found != assumed {
		return Contradicted, found
	}
	return Unverified, assumed
}

func isOccupancyVerified(observed *observation.SquareObservation, side game.Side) bool {
	identityProbability := 0.0
	for piece := range game.Piece(game.ClassCount) {
		if piece.Side() == side {
			identityProbability += observed.Identity.Probability[piece]
		}
	}
	if side != game.NoSide && observed.Identity.Probability[game.Empty] > minEmptyIdentityProbability {
		return false
	}
	boardProbability := observed.SideProbabilities()[side]
	return boardProbability > minBoardProbability ||
		(boardProbability > minSupportedProbability && identityProbability > minIdentityProbability)
}
