package robot

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"boardwatch/game"
	"boardwatch/mqtt/message"
)

const (
	defaultSlotCount = 40
	// defaultBaseClearance is the least distance of a generated slot from an arm's axis if min_mm is not set, in squares.
	defaultBaseClearance = 2
	// maxDistanceMM limits every configured coordinate and distance.
	maxDistanceMM = 1e4
)

// Reach is the [robot.reach] table: where the gripper or the magnet can go, in millimetres in the board's frame. Like
// the slots, it stays fixed on the table if the board slides. The zero value is unlimited.
type Reach struct {
	// CentreMM is the x and y of an arm's vertical axis. The arm reaches from MinMM to MaxMM around it.
	CentreMM []float64 `toml:"centre_mm"`
	MinMM    float64   `toml:"min_mm"`
	MaxMM    float64   `toml:"max_mm"`
	// XMM and YMM are the lower and upper limits of a gantry's travel.
	XMM []float64 `toml:"x_mm"`
	YMM []float64 `toml:"y_mm"`
}

func (r Reach) isLimited() bool { return r.CentreMM != nil || r.XMM != nil || r.YMM != nil }

func (r Reach) validate() error {
	isPair := func(values []float64) bool {
		return len(values) == 2 && math.Hypot(values[0], values[1]) < maxDistanceMM
	}
	isRange := func(values []float64) bool { return values == nil || (isPair(values) && values[0] < values[1]) }
	switch {
	case !isRange(r.XMM) || !isRange(r.YMM):
		return errors.New("robot.reach.x_mm and y_mm are each [lowest, highest] in millimetres from a1's outer corner, " +
			"such as [-60, 500]")
	case r.CentreMM == nil && r.MinMM == 0 && r.MaxMM == 0:
		return nil
	case !isPair(r.CentreMM):
		return errors.New("robot.reach.centre_mm is the [x, y] of the arm's axis in millimetres from a1's outer corner, " +
			"such as [220, 560]")
	case !(r.MinMM >= 0 && r.MinMM < r.MaxMM && r.MaxMM < maxDistanceMM):
		return fmt.Errorf("robot.reach.max_mm must be over min_mm, which must not be negative, and under %g", maxDistanceMM)
	}
	return nil
}

func (r Reach) measureRadius(xMM, yMM float64) float64 {
	return math.Hypot(xMM-r.CentreMM[0], yMM-r.CentreMM[1])
}

// findExceededLimit returns the key and value of a limit that a point exceeds, or an empty key.
func (r Reach) findExceededLimit(xMM, yMM float64) (key string, limitMM float64) {
	const toleranceMM = 1e-6
	switch {
	case r.XMM != nil && xMM < r.XMM[0]-toleranceMM:
		return "x_mm", r.XMM[0]
	case r.XMM != nil && xMM > r.XMM[1]+toleranceMM:
		return "x_mm", r.XMM[1]
	case r.YMM != nil && yMM < r.YMM[0]-toleranceMM:
		return "y_mm", r.YMM[0]
	case r.YMM != nil && yMM > r.YMM[1]+toleranceMM:
		return "y_mm", r.YMM[1]
	case r.CentreMM != nil && r.measureRadius(xMM, yMM) < r.MinMM-toleranceMM:
		return "min_mm", r.MinMM
	case r.CentreMM != nil && r.measureRadius(xMM, yMM) > r.MaxMM+toleranceMM:
		return "max_mm", r.MaxMM
	}
	return "", 0
}

// isWithinReach reports whether Reach contains point, which is in squares.
func (c Config) isWithinReach(point game.BoardPoint) bool {
	key, _ := c.Reach.findExceededLimit(point[0]*c.GetSquareMM(), point[1]*c.GetSquareMM())
	return key == ""
}

// generateSlots returns up to defaultSlotCount slots within reach, in squares. It prefers those outside the margin that
// is monitored for arms: columns beside the a-file and the h-file, and then rows behind the first and eighth ranks.
func (c Config) generateSlots() []game.BoardPoint {
	candidates := slices.Concat(
		listSlotLines(0, 2.5, 10), listSlotLines(0, 3.5, 10),
		listSlotLines(1, 2.5, 12), listSlotLines(1, 3.5, 12),
		listSlotLines(0, 1.5, 12), listSlotLines(1, 1.5, 10),
		listSlotLines(0, 0.65, 8), listSlotLines(1, 0.65, 8),
	)
	slots := slices.DeleteFunc(candidates, func(slot game.BoardPoint) bool {
		squareMM := c.GetSquareMM()
		isOnArmBase := c.Reach.CentreMM != nil &&
			c.Reach.measureRadius(slot[0]*squareMM, slot[1]*squareMM) < cmp.Or(c.Reach.MinMM, defaultBaseClearance*squareMM)
		return isOnArmBase || !c.isWithinReach(slot)
	})
	return slots[:min(len(slots), defaultSlotCount)]
}

// listSlotLines returns two lines of slotCount slots, one square apart. The lines are on opposite sides of the playing
// area, at distance from it along axis.
func listSlotLines(axis int, distance float64, slotCount int) []game.BoardPoint {
	var slots []game.BoardPoint
	for _, across := range []float64{-distance, squaresPerSide + distance} {
		for i := range slotCount {
			var slot game.BoardPoint
			slot[axis] = across
			slot[1-axis] = boardCentre - float64(slotCount-1)/2 + float64(i)
			slots = append(slots, slot)
		}
	}
	return slots
}

// toReachFrame converts point from the frame of the board where it is now to the frame in which the slots were laid
// out.
func (s planningScene) toReachFrame(point game.BoardPoint) game.BoardPoint {
	if s.transform == nil {
		return point
	}
	return s.graveyardTransform.projectToBoard(s.transform.apply(point, 0))
}

func (s planningScene) isWithinReach(point game.BoardPoint) bool {
	return !s.config.Reach.isLimited() || s.config.isWithinReach(s.toReachFrame(point))
}

// checkReach returns an error that names site and point, in squares, unless the robot reaches it.
func (s planningScene) checkReach(site message.SquareOrSlot, point game.BoardPoint) error {
	if s.isWithinReach(point) {
		return nil
	}
	squareMM := s.config.GetSquareMM()
	fixed := s.toReachFrame(point)
	xMM := fixed[0] * squareMM
	yMM := fixed[1] * squareMM
	key, limitMM := s.config.Reach.findExceededLimit(xMM, yMM)
	var radius string
	if key == "min_mm" || key == "max_mm" {
		radius = fmt.Sprintf(", %.0f mm from the arm's axis", s.config.Reach.measureRadius(xMM, yMM))
	}
	return newCommandError(message.ErrorOutOfReach,
		"%s is out of reach: it is at x %.0f mm, y %.0f mm%s, and robot.reach.%s sets a limit of %g mm; "+
			"move that piece by hand", describeSite(site), xMM, yMM, radius, key, limitMM)
}

func describeSite(site message.SquareOrSlot) string {
	if site.Square != nil {
		return site.Square.String()
	}
	return fmt.Sprintf("slot %d", *site.Slot)
}
