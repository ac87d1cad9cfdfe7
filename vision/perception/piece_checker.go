package perception

import (
	"cmp"
	"image"
	"slices"
	"time"

	"boardwatch/calibrate"
	"boardwatch/camera"
	"boardwatch/game"
	"boardwatch/game/observation"
	"boardwatch/vision"
)

const (
	// A square is checked again when its embedding is more than recheckDistance from the one at its last check. It is at
	// rest when its embedding is within restDistance of the previous frame's.
	recheckDistance = 0.2
	restDistance    = 0.15
	// A video frame may have one check for each checkInterval since the previous frame, which bounds the load. It may
	// always have minChecksPerFrame, which covers the four squares of castling.
	checkInterval     = 12 * time.Millisecond
	minChecksPerFrame = 4
)

// pieceChecker runs the piece model on the squares whose appearance has changed, and caches its outputs. Its squares
// are in grid order, not rotated.
type pieceChecker struct {
	model *vision.PieceModel
	// checks has no encoding for a square that has changed since it was last checked.
	checks [game.SquareCount]pieceCheck
	// previous is the board model's output for the previous frame, or nil.
	previous     *observation.Observation
	previousTime time.Time
	// hasPendingChecks means that a later frame will check a square even if nothing changes.
	hasPendingChecks bool

	identities [game.SquareCount]*observation.PieceIdentity
	// identitiesKey is the state of the exemplars with which identities were computed. areIdentitiesCurrent is false if
	// checks has changed since.
	identitiesKey        exemplarsKey
	areIdentitiesCurrent bool
}

// pieceCheck is the piece model's encoding of a square, and the board model's embedding of it in the same frame.
type pieceCheck struct {
	encoding  *vision.PieceEncoding
	embedding []float32
}

// exemplarsKey identifies the contents of an exemplar store. The zero value stands for no exemplars.
type exemplarsKey struct {
	store    *vision.ExemplarStore
	revision int
}

// update discards the checks of squares that have changed in output, and checks those that are at rest and clear of
// hands. In video it checks only the most urgent few, except that checksAllPieces includes every occupied square.
func (c *pieceChecker) update(
	frame camera.Frame, grid calibrate.Grid, output *observation.Observation, checksAllPieces bool,
) error {
	previous := c.previous
	maxCheckCount := max(minChecksPerFrame, int(frame.Time.Sub(c.previousTime)/checkInterval))
	c.previous = output
	c.previousTime = frame.Time
	c.hasPendingChecks = false
	checkCount := 0
	for _, square := range c.listUncheckedSquares(output) {
		observed := &output[square]
		isAtRest := previous != nil && observed.MeasureChange(previous[square].Embedding) < restDistance
		isRequired := frame.Still || (checksAllPieces && isOccupied(observed))
		if !isRequired && (!isAtRest || checkCount >= maxCheckCount) {
			c.hasPendingChecks = true
			continue
		}
		if err := c.checkSquare(frame, grid, output, square); err != nil {
			return err
		}
		checkCount++
	}
	return nil
}

// listUncheckedSquares discards the checks that are out of date, and returns the squares without one that are clear of
// hands. Occupied squares come first, and among them those that have changed most.
func (c *pieceChecker) listUncheckedSquares(output *observation.Observation) []game.Square {
	var squares []game.Square
	var priorities [game.SquareCount]float64
	for square := range game.Square(game.SquareCount) {
		observed := &output[square]
		check := &c.checks[square]
		if check.encoding != nil && (observed.Occluded || observed.MeasureChange(check.embedding) > recheckDistance) {
			check.encoding = nil
			c.identities[square] = nil
		}
		if check.encoding != nil || observed.NearOccluder || observed.Occluded || observed.OutOfFrame {
			continue
		}
		squares = append(squares, square)
		priorities[square] = 1 - observed.Probability[game.Empty]
		if check.embedding != nil {
			priorities[square] += observed.MeasureChange(check.embedding)
		}
	}
	slices.SortStableFunc(squares, func(a, b game.Square) int { return cmp.Compare(priorities[b], priorities[a]) })
	return squares
}

// checkSquare crops and encodes one square of frame, whose board model output is output.
func (c *pieceChecker) checkSquare(
	frame camera.Frame, grid calibrate.Grid, output *observation.Observation, square game.Square,
) error {
	base := square.Centre()
	if isOccupied(&output[square]) {
		base = output.PieceBase(square)
	}
	cameraPosition := grid.EstimateCameraPosition(image.Pt(frame.Width, frame.Height))
	crop, err := grid.CropPiece(frame, cameraPosition, calibrate.Point{X: base[0], Y: base[1]})
	if err != nil {
		return err
	}
	encoding, err := c.model.Encode(crop)
	if err != nil {
		return err
	}
	c.checks[square] = pieceCheck{encoding: encoding, embedding: output[square].Embedding}
	c.areIdentitiesCurrent = false
	return nil
}

// fuse returns output with the identities of the checked squares. exemplars may be nil.
func (c *pieceChecker) fuse(
	output *observation.Observation, exemplars *vision.ExemplarStore,
) (*observation.Observation, error) {
	var key exemplarsKey
	if exemplars != nil {
		key = exemplarsKey{store: exemplars, revision: exemplars.GetRevision()}
	}
	if !c.areIdentitiesCurrent || key != c.identitiesKey {
		if err := c.identifySquares(exemplars); err != nil {
			return nil, err
		}
		c.identitiesKey = key
		c.areIdentitiesCurrent = true
	}
	return output.FuseIdentities(&c.identities), nil
}

// identifySquares classifies all checked squares together, because each is context for the others.
func (c *pieceChecker) identifySquares(exemplars *vision.ExemplarStore) error {
	var squares []int
	var encodings []*vision.PieceEncoding
	for square, check := range c.checks {
		if check.encoding != nil {
			squares = append(squares, square)
			encodings = append(encodings, check.encoding)
		}
	}
	identities, err := c.model.Identify(encodings, exemplars)
	if err != nil {
		return err
	}
	for i, square := range squares {
		c.identities[square] = identities[i]
	}
	return nil
}

func isOccupied(observed *observation.SquareObservation) bool {
	const maxEmptyProbability = 0.5
	return observed.Probability[game.Empty] < maxEmptyProbability
}
