package perception

import (
	"math"
	"slices"
	"time"

	"boardwatch/calibrate"
	"boardwatch/camera"
	"boardwatch/game"
	"boardwatch/game/observation"
	"boardwatch/vision"
)

const (
	// An occlusion of at most maxStaticOcclusionSquares that lasts staticOcclusionDuration is checked by the large model.
	maxStaticOcclusionSquares = 2
	staticOcclusionDuration   = 300 * time.Millisecond
	largeModelCacheTTL        = 5 * time.Second
	// maxPoseParallax is the parallax per unit height of a camera 50° above the table, the pose model's lower limit.
	maxPoseParallax = 0.84
)

// rectifiedFrame is the input of a model.
type rectifiedFrame struct {
	view *calibrate.View
	grid calibrate.Grid
	// frame supplies the size, Time and Still. Its pixels are not read.
	frame camera.Frame
}

func (p *Perceiver) getRectifiedFrame() rectifiedFrame {
	return rectifiedFrame{view: p.view, grid: p.getGrid(), frame: p.viewFrame}
}

// runInference returns the observation of the current view, rotated by the orientation, which it updates. frame shows
// that view. isNewView is false if the small model has already classified it.
func (p *Perceiver) runInference(frame camera.Frame, isNewView bool, hints Hints) (*observation.Observation, error) {
	input := p.getRectifiedFrame()
	if isNewView {
		if err := p.classifier.runSmallModel(input); err != nil {
			return nil, err
		}
		p.learnSides()
	}
	unrotated := p.sideLearner.correctModelOutput(p.classifier.smallOutput)
	p.orientation.update(unrotated, input.grid, hints)

	// A new game may use another chess set, so the exemplars are not applied to a set-up.
	isSetUp := hints.IsNewGameSetUp(p.orientation.apply(unrotated))
	if !isSetUp {
		unrotated = p.sideLearner.correctRescoredOutput(p.learner.rescore(unrotated))
	}
	isGameInProgress := hints.AcceptsGameInProgress && p.orientation.apply(unrotated).IsPlausibleGame()
	if isSetUp || ((isGameInProgress || hints.NeedsSecondModel) && len(unrotated.OccludedSquares()) == 0) {
		largeOutput, err := p.classifier.runLargeModel(input, unrotated)
		if err != nil {
			return nil, err
		}
		unrotated = unrotated.FuseWith(p.sideLearner.correctModelOutput(largeOutput))
	}
	if err := p.pieceChecker.update(frame, input.grid, unrotated, isSetUp || hints.NeedsSecondModel); err != nil {
		return nil, err
	}
	unrotated, err := p.pieceChecker.fuse(unrotated, p.learner.selectExemplars(unrotated, isSetUp))
	if err != nil {
		return nil, err
	}
	if isSetUp && hints.ExpectsStandardStart && hints.IsNewGameSetUp(p.orientation.apply(unrotated)) {
		p.orientation.detectMirroring(unrotated, input.grid)
	}
	return p.orientation.apply(unrotated), nil
}

// ReadWithBothModels runs the large model on the last view and returns its output fused with the last observation.
func (p *Perceiver) ReadWithBothModels() (*observation.Observation, error) {
	if p.view == nil {
		return nil, ErrBoardNotVisible
	}
	largeOutput, err := classifySquares(p.models.Large, p.getRectifiedFrame(), nil)
	if err != nil {
		return nil, err
	}
	return p.observation.FuseWith(p.orientation.apply(p.sideLearner.correctModelOutput(largeOutput))), nil
}

// estimatePose implements Result.EstimatePose.
func (p *Perceiver) estimatePose(withFlipAugmentation bool) *vision.PoseMap {
	if p.view == nil {
		return nil
	}
	boardCentre := calibrate.Point{X: 4, Y: 4}
	if parallax := p.getGrid().ParallaxPerUnitHeight(boardCentre); math.Hypot(parallax.X, parallax.Y) > maxPoseParallax {
		return nil
	}
	pose, err := p.models.Pose.Estimate(p.view, withFlipAugmentation)
	if err != nil {
		p.log.Warn("the pose model failed, so toppled pieces are not detected", "error", err)
	}
	return pose
}

// classifier runs the board models on successive views. Its outputs are in grid order, not rotated.
type classifier struct {
	models          vision.Models
	staticOccluders vision.StaticOccluderModel
	largeModelCache largeModelCache
	// smallOutput is the result of the last call of runSmallModel.
	smallOutput *observation.Observation

	// occludedSquares have been the small model's occluded squares since occludedSince.
	occludedSquares []game.Square
	occludedSince   time.Time
}

// largeModelCache holds the large model's last output. The key is what the small model saw in the same frame.
type largeModelCache struct {
	occupancy       Occupancy
	occludedSquares []game.Square
	frameTime       time.Time
	output          *observation.Observation
}

// runSmallModel classifies input, clears occlusions that the large model refutes, and notes which squares pieces hide.
func (c *classifier) runSmallModel(input rectifiedFrame) error {
	output, err := classifySquares(c.models.Small, input, &c.staticOccluders)
	if err != nil {
		return err
	}
	if c.updateStaticOcclusion(output.OccludedSquares(), input.frame) {
		largeOutput, err := c.runLargeModel(input, output)
		if err != nil {
			return err
		}
		output.ClearFalseOcclusion(largeOutput)
	}
	output.ComputePieceOcclusion(func(base game.BoardPoint) game.BoardPoint {
		parallax := input.grid.ParallaxPerUnitHeight(calibrate.Point{X: base[0], Y: base[1]})
		return game.BoardPoint{parallax.X, parallax.Y}
	})
	c.smallOutput = output
	return nil
}

// updateStaticOcclusion reports whether one or two squares have stayed occluded. That happens when a tall piece is
// classified as a fingertip, and would hide the piece's moves for as long as it stood there.
func (c *classifier) updateStaticOcclusion(occluded []game.Square, frame camera.Frame) (isStatic bool) {
	if !slices.Equal(occluded, c.occludedSquares) {
		c.occludedSquares = occluded
		c.occludedSince = frame.Time
	}
	if len(occluded) == 0 || len(occluded) > maxStaticOcclusionSquares {
		return false
	}
	return frame.Still || frame.Time.Sub(c.occludedSince) >= staticOcclusionDuration
}

// runLargeModel returns the large model's output for input. That costs as much as ten frames of the small model, so it
// is cached until smallOutput's occupancy or occlusion changes, or for largeModelCacheTTL.
func (c *classifier) runLargeModel(
	input rectifiedFrame, smallOutput *observation.Observation,
) (*observation.Observation, error) {
	cached := c.largeModelCache
	entry := largeModelCache{
		occupancy:       GetOccupancy(smallOutput),
		occludedSquares: smallOutput.OccludedSquares(),
		frameTime:       input.frame.Time,
	}
	age := entry.frameTime.Sub(cached.frameTime).Abs()
	isExpired := cached.output == nil || age > largeModelCacheTTL || (input.frame.Still && age != 0)
	if !isExpired && entry.occupancy == cached.occupancy && slices.Equal(entry.occludedSquares, cached.occludedSquares) {
		return cached.output, nil
	}
	var err error
	if entry.output, err = classifySquares(c.models.Large, input, nil); err != nil {
		return nil, err
	}
	c.largeModelCache = entry
	return entry.output, nil
}

// classifySquares runs model on input. It discards squares outside the frame, whose black pixels are not evidence.
// staticOccluders may be nil.
func classifySquares(
	model *vision.Classifier, input rectifiedFrame, staticOccluders *vision.StaticOccluderModel,
) (*observation.Observation, error) {
	output, err := model.Classify(input.view, staticOccluders, input.frame.Time)
	if err != nil {
		return nil, err
	}
	for square := range game.Square(len(output)) {
		centre := square.Centre()
		pixel := input.grid.ToFrame(calibrate.Point{X: centre[0], Y: centre[1]})
		if pixel.X < 0 || pixel.Y < 0 || pixel.X > float64(input.frame.Width) || pixel.Y > float64(input.frame.Height) {
			output[square].MarkOutOfFrame()
		}
	}
	return output, nil
}

// Occupancy is the side that occupies each square, if any.
type Occupancy [64]game.Side

// GetOccupancy returns the side of each square's most likely piece.
func GetOccupancy(observed *observation.Observation) Occupancy {
	var occupancy Occupancy
	for square, piece := range observed.MostLikelyPlacement() {
		occupancy[square] = piece.Side()
	}
	return occupancy
}
