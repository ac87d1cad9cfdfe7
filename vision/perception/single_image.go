package perception

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"boardwatch/calibrate"
	"boardwatch/camera"
	"boardwatch/game"
	"boardwatch/game/observation"
	"boardwatch/vision"
)

// maxUntaughtChecks is the number of pieces that the piece model checks in an image of an unknown set. Checking the
// more certain ones too did not raise the accuracy on the validation sets.
const maxUntaughtChecks = 4

// FrameAnalysis is an observation together with the board's location in the frame.
type FrameAnalysis struct {
	*observation.Observation
	// Oriented is false if the pieces do not determine which corner is a1.
	Oriented bool
	Grid     calibrate.Grid

	orientation int
}

// GetCorners returns the corners of the playing area in the frame.
func (a FrameAnalysis) GetCorners() calibrate.Corners { return a.Grid.GetCorners(a.orientation) }

// ProjectToFrame returns the pixel coordinates of a point on the board.
func (a FrameAnalysis) ProjectToFrame(point game.BoardPoint) calibrate.Point {
	gridPoint := point.InverseRotate(a.orientation)
	return a.Grid.ToFrame(calibrate.Point{X: gridPoint[0], Y: gridPoint[1]})
}

// InferOrientation determines a1 from the pieces alone, and rotates the observation to match.
func (a *FrameAnalysis) InferOrientation() {
	unrotated := a.Rotate((cornerCount - a.orientation) % cornerCount)
	rotation, isCertain := a.Grid.InferOrientation(func(rotation int) float64 {
		return unrotated.Rotate(rotation).GameLogOdds()
	})
	a.Observation = unrotated.Rotate(rotation)
	a.orientation = rotation
	a.Oriented = isCertain && a.IsPlausibleGame()
}

// ImageAnalyser reads single images of one chess set, with no knowledge of a game.
type ImageAnalyser struct {
	Board *vision.Classifier
	// Piece may be nil, to use the board model alone.
	Piece *vision.PieceModel

	// ChecksAllPieces runs the piece model on every piece, not only on the least certain. LearnStartPosition sets it.
	ChecksAllPieces bool

	exemplars vision.ExemplarStore
}

// NewImageAnalyser returns the analyser that the read command would use with models.
func NewImageAnalyser(models vision.Models) *ImageAnalyser {
	return &ImageAnalyser{Board: models.Large, Piece: models.Piece}
}

// Analyse classifies the squares of frame. If corners is nil, it searches for the board and infers the orientation.
func (a *ImageAnalyser) Analyse(frame camera.Frame, corners *calibrate.Corners) (FrameAnalysis, error) {
	var analysis FrameAnalysis
	var err error
	view := calibrate.NewView(calibrate.ViewSquarePixels)
	if corners != nil {
		analysis.Grid, analysis.orientation = calibrate.NewGridWithLens(frame, *corners)
		err = view.RectifyAndVerify(frame, analysis.Grid)
	} else if analysis.Grid, err = calibrate.FindBoard(frame); err == nil {
		err = view.Rectify(frame, analysis.Grid)
	}
	if err != nil {
		return analysis, err
	}
	unrotated, err := classifySquares(a.Board, rectifiedFrame{view: view, grid: analysis.Grid, frame: frame}, nil)
	if err != nil {
		return analysis, err
	}
	if unrotated, err = a.identifyPieces(frame, analysis.Grid, a.exemplars.Rescore(unrotated)); err != nil {
		return analysis, err
	}
	analysis.Observation = unrotated.Rotate(analysis.orientation)
	analysis.Oriented = true
	if corners == nil {
		analysis.InferOrientation()
	}
	return analysis, nil
}

// identifyPieces runs the piece model on the least certain pieces of output, and returns the fused observation.
func (a *ImageAnalyser) identifyPieces(
	frame camera.Frame, grid calibrate.Grid, output *observation.Observation,
) (*observation.Observation, error) {
	if a.Piece == nil {
		return output, nil
	}
	squares := listPiecesByCertainty(output)
	if !a.ChecksAllPieces {
		squares = squares[:min(len(squares), maxUntaughtChecks)]
	}
	checker := pieceChecker{model: a.Piece}
	for _, square := range squares {
		if err := checker.checkSquare(frame, grid, output, square); err != nil {
			return nil, err
		}
	}
	fused, err := checker.fuse(output, &a.exemplars)
	if err != nil {
		return nil, err
	}
	return fused.WithSetCounts(), nil
}

// listPiecesByCertainty returns the visible occupied squares of output, the least certain first.
func listPiecesByCertainty(output *observation.Observation) []game.Square {
	var squares []game.Square
	for square := range game.Square(game.SquareCount) {
		if observed := &output[square]; isOccupied(observed) && !observed.Occluded && !observed.OutOfFrame {
			squares = append(squares, square)
		}
	}
	slices.SortStableFunc(squares, func(a, b game.Square) int {
		return cmp.Compare(slices.Max(output[a].Probability[:]), slices.Max(output[b].Probability[:]))
	})
	return squares
}

// LearnStartPosition adds the pieces in a photo of the start position to the exemplars. It returns an error, and adds
// nothing, if the photo shows a hand or another position. corners may be nil.
func (a *ImageAnalyser) LearnStartPosition(frame camera.Frame, corners *calibrate.Corners) error {
	untaught := ImageAnalyser{Board: a.Board, Piece: a.Piece, ChecksAllPieces: true}
	analysis, err := untaught.Analyse(frame, corners)
	if err != nil {
		return err
	}
	if len(analysis.OccludedSquares()) > 0 {
		return errors.New("something covers the board; take the photo with no hand in view")
	}
	sample, mismatched := observation.LabelStartPosition(analysis.Observation)
	if len(mismatched) > 0 {
		return fmt.Errorf("the board differs from the start position at %s; set it up again", game.FormatSquares(mismatched))
	}
	a.exemplars.AddSamples(sample)
	a.ChecksAllPieces = true
	return nil
}
