package robot

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"boardwatch/game"
)

const (
	// squaresPerSide is the side of the playing area, and boardCentre the coordinate of its centre, in squares.
	squaresPerSide = 8
	boardCentre    = squaresPerSide / 2
	squareCount    = squaresPerSide * squaresPerSide

	maxSlots = 256
	// slotClearance is the minimum distance of a slot from other slots and from the playing area, in squares.
	slotClearance = 0.6

	// defaultSquareMM and defaultHeightsMM are FIDE's sizes.
	defaultSquareMM        = 55
	defaultGripRatio       = 0.6
	defaultClearanceMM     = 2
	defaultMaxResidualMM   = 3
	defaultLeaseMS         = 500
	defaultFrozenTimeoutMS = 2500
	defaultSpares          = "Qq"
	liftMarginMM           = 10
)

var (
	defaultHeightsMM = PieceLengths{Pawn: 50, Knight: 60, Bishop: 70, Rook: 55, Queen: 85, King: 95}
	// defaultBasesMM are the diameters of a tournament set.
	defaultBasesMM = PieceLengths{Pawn: 29, Knight: 34, Bishop: 33, Rook: 34, Queen: 38, King: 40}
)

// Config is the [robot] table of the configuration file. Its zero value describes a tournament set.
type Config struct {
	SquareMM float64      `toml:"square_mm"`
	HeightMM PieceLengths `toml:"height_mm"`
	GripMM   PieceLengths `toml:"grip_mm"`
	// BaseMM holds the diameters of the bases, and ClearanceMM is the least gap between a sliding piece and any other.
	BaseMM      PieceLengths `toml:"base_mm"`
	ClearanceMM float64      `toml:"clearance_mm"`
	Reach       Reach        `toml:"reach"`
	// Graveyard lists each slot's x and y in the board's frame, in millimetres. GraveyardZMM is the slots' height.
	Graveyard    [][]float64 `toml:"graveyard"`
	GraveyardZMM float64     `toml:"graveyard_z_mm"`
	// Spares holds the FEN letters of the pieces that start in the first slots.
	Spares        *string `toml:"spares"`
	MaxResidualMM float64 `toml:"max_residual_mm"`
	ValidMS       int     `toml:"valid_ms"`
	FrozenMS      int     `toml:"frozen_ms"`
}

// PieceLengths holds a length for each piece type. Zero selects the default.
type PieceLengths struct {
	Pawn   float64 `toml:"pawn"`
	Knight float64 `toml:"knight"`
	Bishop float64 `toml:"bishop"`
	Rook   float64 `toml:"rook"`
	Queen  float64 `toml:"queen"`
	King   float64 `toml:"king"`
}

// get returns the length for the type of piece, which must not be game.Empty.
func (l PieceLengths) get(piece game.Piece) float64 {
	byType := [...]float64{l.Pawn, l.Knight, l.Bishop, l.Rook, l.Queen, l.King}
	return byType[int(piece-1)%len(byType)]
}

// GetLeaseDuration returns how long one frame proves that the workspace is clear.
func (c Config) GetLeaseDuration() time.Duration {
	return time.Duration(cmp.Or(c.ValidMS, defaultLeaseMS)) * time.Millisecond
}

func (c Config) getFrozenTimeout() time.Duration {
	return time.Duration(cmp.Or(c.FrozenMS, defaultFrozenTimeoutMS)) * time.Millisecond
}

// GetSquareMM returns the configured side of a square, or else the default.
func (c Config) GetSquareMM() float64 { return cmp.Or(c.SquareMM, defaultSquareMM) }

// getHeightMM returns the configured height, or else the default scaled with the squares.
func (c Config) getHeightMM(piece game.Piece) float64 {
	return cmp.Or(c.HeightMM.get(piece), defaultHeightsMM.get(piece)*c.GetSquareMM()/defaultSquareMM)
}

func (c Config) getGripMM(piece game.Piece) float64 {
	return cmp.Or(c.GripMM.get(piece), defaultGripRatio*c.getHeightMM(piece))
}

// GetBaseMM returns the configured diameter of a piece's base, or else the default scaled with the squares. piece must
// not be game.Empty.
func (c Config) GetBaseMM(piece game.Piece) float64 {
	return cmp.Or(c.BaseMM.get(piece), defaultBasesMM.get(piece)*c.GetSquareMM()/defaultSquareMM)
}

// getClearanceMM returns the configured clearance, or else the default scaled with the squares.
func (c Config) getClearanceMM() float64 {
	return cmp.Or(c.ClearanceMM, defaultClearanceMM*c.GetSquareMM()/defaultSquareMM)
}

// getLiftMM returns the lift that carries a piece over any other, starting from the board or from the graveyard.
func (c Config) getLiftMM() float64 {
	var tallest float64
	for piece := game.Empty + 1; piece < game.ClassCount; piece++ {
		tallest = max(tallest, c.getHeightMM(piece))
	}
	return tallest + math.Abs(c.GraveyardZMM) + liftMarginMM
}

// getSlots returns the slots' coordinates in the board's frame, in squares.
func (c Config) getSlots() []game.BoardPoint {
	if c.Graveyard == nil {
		return c.generateSlots()
	}
	var slots []game.BoardPoint
	for _, slot := range c.Graveyard {
		slots = append(slots, game.BoardPoint{slot[0] / c.GetSquareMM(), slot[1] / c.GetSquareMM()})
	}
	return slots
}

// getSpares returns a graveyard with the configured spare pieces. It skips letters that are not pieces.
func (c Config) getSpares() graveyard {
	letters := defaultSpares[:min(len(defaultSpares), len(c.getSlots()))]
	if c.Spares != nil {
		letters = *c.Spares
	}
	spares := graveyard{}
	for slot, letter := range []byte(letters) {
		var piece game.Piece
		if piece.UnmarshalText([]byte{letter}) == nil {
			spares[slot] = piece
		}
	}
	return spares
}

// Validate returns an error that names the first invalid key.
func (c Config) Validate() error {
	err := cmp.Or(
		checkRange("square_mm", c.SquareMM, 10, 1000),
		checkRange("graveyard_z_mm", c.GraveyardZMM, -1000, 1000),
		checkRange("max_residual_mm", c.MaxResidualMM, 0.1, 100),
		checkRange("clearance_mm", c.ClearanceMM, 0.1, c.GetSquareMM()/4),
		c.Reach.validate(),
		checkRange("valid_ms", float64(c.ValidMS), 100, 5000),
		checkRange("frozen_ms", float64(c.FrozenMS), 500, 60_000),
	)
	for i, name := range pieceTypeNames {
		piece := game.Piece(i + 1)
		err = cmp.Or(
			err,
			checkRange("height_mm."+name, c.HeightMM.get(piece), 2, 2000),
			checkRange("grip_mm."+name, c.GripMM.get(piece), 0.1, c.getHeightMM(piece)),
			checkRange("base_mm."+name, c.BaseMM.get(piece), 1, c.GetSquareMM()-c.getClearanceMM()),
		)
	}
	if err != nil {
		return err
	}
	return c.validateGraveyard()
}

// checkRange accepts zero, which selects the default, and rejects NaN.
func checkRange(key string, value, low, high float64) error {
	if value == 0 || (value >= low && value <= high) {
		return nil
	}
	return fmt.Errorf("robot.%s must be from %g to %g", key, low, high)
}

func (c Config) validateGraveyard() error {
	if len(c.Graveyard) > maxSlots {
		return fmt.Errorf("robot.graveyard has %d slots, and the limit is %d", len(c.Graveyard), maxSlots)
	}
	for _, slot := range c.Graveyard {
		if len(slot) != 2 || !(math.Hypot(slot[0], slot[1]) < maxDistanceMM) {
			return errors.New("robot.graveyard is a list of [x, y] in millimetres from a1's outer corner, " +
				"such as [[-110, 30], [-110, 85]]")
		}
	}
	slots := c.getSlots()
	clearanceMM := slotClearance * c.GetSquareMM()
	for i, slot := range slots {
		if isNearBoard(slot) {
			return fmt.Errorf("robot.graveyard: slot %d is on the playing area or too near it; keep it %.0f mm clear",
				i, clearanceMM)
		}
		if !c.isWithinReach(slot) {
			return fmt.Errorf("robot.graveyard: slot %d is outside robot.reach; move it, or leave robot.graveyard out", i)
		}
		isTooClose := func(other game.BoardPoint) bool { return other.Distance(slot) < slotClearance }
		if j := slices.IndexFunc(slots[:i], isTooClose); j >= 0 {
			return fmt.Errorf("robot.graveyard: slots %d and %d are too close; keep them %.0f mm apart", j, i, clearanceMM)
		}
	}
	if c.Spares != nil && (len(c.getSpares()) != len(*c.Spares) || len(*c.Spares) > len(slots)) {
		return errors.New(`robot.spares is a FEN letter for each of the graveyard's first slots, such as "Qq"`)
	}
	return nil
}

// isNearBoard reports whether point is on the playing area or within slotClearance of it.
func isNearBoard(point game.BoardPoint) bool { return measureDistanceFromBoard(point) < slotClearance }

// measureDistanceFromBoard returns how far point is outside the playing area along a file or a rank, in squares.
func measureDistanceFromBoard(point game.BoardPoint) float64 {
	return max(math.Abs(point[0]-boardCentre), math.Abs(point[1]-boardCentre)) - boardCentre
}
