package robot

import (
	"time"

	"boardwatch/calibrate"
	"boardwatch/camera"
	"boardwatch/game"
)

const (
	// maxCornerDrift is the largest displacement in the frame, in squares, at which the board counts as not moved.
	maxCornerDrift = 0.06
	// verificationTimeout allows someone who hides the background to step aside.
	verificationTimeout = 3 * time.Second
)

// handEyeCalibration relates the camera's frame to the arm's. It holds while the camera is fixed, wherever the board
// is.
type handEyeCalibration struct {
	// Transform and Corners locate the board at calibration, in the arm's frame and in the image.
	Transform transform         `json:"frame,omitzero"`
	Corners   calibrate.Corners `json:"corners,omitzero"`
	// GraveyardTransform is the board's transform when the slots were laid out. They stay there if the board moves.
	GraveyardTransform transform `json:"laid,omitzero"`
	// Landmarks is nil until the first unobstructed frame after calibration.
	Landmarks *calibrate.BackgroundLandmarks `json:"backdrop,omitempty"`
	// VerifiedCorners is the board's last location at which the camera was known to be fixed.
	VerifiedCorners calibrate.Corners `json:"proven,omitzero"`
	// Fault is why the calibration is invalid. It is empty otherwise.
	Fault string `json:"fault,omitempty"`

	unverifiedSince time.Time
}

// getCurrentTransform returns the transform of the board at grid, or nil unless the camera is known to be fixed.
func (c *handEyeCalibration) getCurrentTransform(grid calibrate.Grid, orientation int) *transform {
	if c.Fault != "" || grid.DistanceFrom(c.VerifiedCorners) > maxCornerDrift {
		return nil
	}
	if shifted, ok := c.refit(grid, orientation); ok {
		return &shifted
	}
	return nil
}

// refit returns the transform of the board at grid, assuming that the camera is fixed.
func (c *handEyeCalibration) refit(grid calibrate.Grid, orientation int) (shifted transform, ok bool) {
	var oldCorners [4]game.BoardPoint
	for i, pixel := range c.Corners {
		gridPoint := grid.FromFrame(pixel)
		oldCorners[i] = game.BoardPoint{gridPoint.X, gridPoint.Y}.Rotate(orientation)
	}
	return c.Transform.refitAfterBoardShift(oldCorners)
}

// verifyCameraFixed compares the background with Landmarks if the board has moved in the image, and sets Fault if they
// have not matched within verificationTimeout. frame must show the board at rest. It reports whether a persisted field
// changed.
func (c *handEyeCalibration) verifyCameraFixed(frame camera.Frame, grid calibrate.Grid) (changed bool) {
	if c.Fault != "" {
		return false
	}
	if c.getCurrentTransform(grid, 0) != nil {
		c.unverifiedSince = time.Time{}
		if c.Landmarks != nil {
			return false
		}
		c.Landmarks = calibrate.NewBackgroundLandmarks(frame, grid)
		return true
	}
	_, isRigidShift := c.refit(grid, 0)
	switch {
	case isRigidShift && c.Landmarks.IsCameraFixed(frame, grid):
		c.VerifiedCorners = grid.GetCorners(0)
		c.unverifiedSince = time.Time{}
	case c.unverifiedSince.IsZero():
		c.unverifiedSince = frame.Time
		return false
	case frame.Time.Sub(c.unverifiedSince) < verificationTimeout:
		return false
	case isRigidShift && !c.Landmarks.HasEnoughLandmarks():
		c.Fault = "the board has moved in the image, and the background has too few features to show that the camera " +
			"has not"
	default:
		c.Fault = "the board has moved in the image, and the background does not show that the camera has stayed still"
	}
	return true
}
