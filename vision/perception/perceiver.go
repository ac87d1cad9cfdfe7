// Package perception turns camera frames into observations of the 64 squares. It locates the board, runs and fuses the
// models, determines where a1 is, and adapts to the chess set in use.
//
// The game influences perception only through Hints and method arguments.
package perception

import (
	"errors"
	"log/slog"
	"time"

	"boardwatch/calibrate"
	"boardwatch/camera"
	"boardwatch/game"
	"boardwatch/game/observation"
	"boardwatch/vision"
)

// ErrBoardNotVisible is returned by operations that need the last frame to show the board.
var ErrBoardNotVisible = errors.New("the board is not in view; see the status")

// LocateError means that the board could not be located in a frame. A later frame may succeed.
type LocateError struct {
	Cause error
}

// Error implements error.
func (e LocateError) Error() string { return e.Cause.Error() }

// Unwrap returns Cause.
func (e LocateError) Unwrap() error { return e.Cause }

// Options configure a Perceiver. All fields are optional.
type Options struct {
	// Corners are the configured corners of the playing area. If nil, the frame is searched.
	Corners *calibrate.Corners
	Cache   *calibrate.Cache
	// ExemplarPath is the file that persists the exemplars of the chess set across restarts.
	ExemplarPath string
}

// Hints is the state of the game that perception may use for one frame. Both functions are required, and must have no
// side effects.
type Hints struct {
	// Idle means that the board has been undisturbed and in sync for some time, so unchanged frames need less inference.
	Idle bool
	// NeedsSecondModel means that the small model's output has left a move in doubt.
	NeedsSecondModel bool
	// AcceptsGameInProgress means that there is no game and no expected start position.
	AcceptsGameInProgress bool
	// ExpectsStandardStart means that the next game starts from the standard position.
	ExpectsStandardStart bool
	// ComputeMismatchCost returns how badly an observation fits the game or the start of a new one, in nats.
	ComputeMismatchCost func(*observation.Observation) float64
	// IsNewGameSetUp reports whether an observation shows the board set up for a new game.
	IsNewGameSetUp func(*observation.Observation) bool
}

// Timing is the processing time of one frame.
type Timing struct {
	Locate time.Duration
	// Inference is zero if no model ran, because the board was not located or had not changed.
	Inference time.Duration
}

// Result is a Perceiver's output after its last frame. Board and EstimatePose are valid until the next frame.
type Result struct {
	// Time is the capture time of the last frame.
	Time time.Time
	// Observation is the latest output of the models, rotated by Orientation. It is nil until a frame has shown the
	// board, and remains the same pointer while frames are unchanged.
	Observation *observation.Observation
	// IsCurrent means that the last frame showed the board, so Observation describes it.
	IsCurrent bool
	// HasView means that the rectified view behind Observation is available, with no outage or recalibration since.
	HasView bool
	// Still means that Observation is of a single image, not of a video frame.
	Still bool

	Board calibrate.Snapshot
	// Origin is the source of Board.Grid. It is empty if the board has not been located.
	Origin calibrate.GridSource
	// Orientation is the rotation that maps the grid to the board, with game.Mirrored added for a mirrored image.
	Orientation        int
	IsOrientationKnown bool
	ModelOcclusion     vision.OcclusionMask

	// IsWhiteUnknown means that neither army is clearly the lighter, and that no move or command has shown which is White.
	IsWhiteUnknown bool
	// HasUniformTypes means that the set's piece types are indistinguishable, so only the occupancy is observed.
	HasUniformTypes bool

	// EstimatePose runs the pose model on the view. It returns nil if there is no view, if the camera is too low for
	// the model, or if the model fails.
	EstimatePose func(withFlipAugmentation bool) *vision.PoseMap
}

// GetCorners returns the outer corners of a1, h1, h8 and a8 where the board was last located.
func (r Result) GetCorners() (corners calibrate.Corners, found bool) {
	corners = r.Board.Grid.GetCorners(r.Orientation % game.Mirrored)
	if r.Orientation >= game.Mirrored {
		corners = calibrate.Corners{corners[1], corners[0], corners[3], corners[2]}
	}
	return corners, r.Origin != ""
}

// GetFrameAnalysis returns the observation with its location in the last frame, or nil if that showed no board.
func (r Result) GetFrameAnalysis() *FrameAnalysis {
	if !r.IsCurrent || !r.HasView {
		return nil
	}
	return &FrameAnalysis{
		Observation: r.Observation,
		Oriented:    r.IsOrientationKnown,
		Grid:        r.Board.Grid,
		orientation: r.Orientation,
	}
}

// Perceiver processes the frames of one camera in order. It is not safe for concurrent use.
type Perceiver struct {
	log          *slog.Logger
	models       vision.Models
	gridTracker  *calibrate.GridTracker
	classifier   classifier
	pieceChecker pieceChecker
	sideLearner  sideLearner
	orientation  orientation
	learner      learner

	configuredCorners *calibrate.Corners
	cornerOverride    CornerOverride

	lastFrameAt      time.Time
	boardInLastFrame bool
	// view is the rectified view that observation was computed from, or nil after an outage or a recalibration.
	view *calibrate.View
	// viewFrame is the frame of view, without its pixels.
	viewFrame   camera.Frame
	observation *observation.Observation
	// usedSecondModel is Hints.NeedsSecondModel at the time that observation was computed.
	usedSecondModel bool
}

// New returns a Perceiver that runs models. An unusable Options.ExemplarPath is logged and ignored.
func New(models vision.Models, options Options, log *slog.Logger) *Perceiver {
	p := &Perceiver{
		log:               log,
		models:            models,
		gridTracker:       calibrate.NewGridTracker(options.Corners, options.Cache, log),
		classifier:        classifier{models: models},
		pieceChecker:      pieceChecker{model: models.Piece},
		learner:           newLearner(models.Small, options.ExemplarPath, log),
		configuredCorners: options.Corners,
	}
	p.orientation.reset(options.Corners)
	return p
}

// ProcessFrame updates the Result from frame. The error is a LocateError if the frame does not show the board; any
// other error is a failure of a model.
func (p *Perceiver) ProcessFrame(frame camera.Frame, hints Hints) (Timing, error) {
	start := time.Now()
	p.lastFrameAt = frame.Time
	p.boardInLastFrame = false
	p.gridTracker.IsIdle = hints.Idle
	view, err := p.gridTracker.Rectify(frame)
	timing := Timing{Locate: time.Since(start)}
	if err != nil {
		p.DiscardView()
		return timing, LocateError{Cause: err}
	}
	if view != nil {
		p.view = view
		p.viewFrame = frame
		p.viewFrame.Pix = nil
	}
	// An unchanged frame needs inference if the large model or the piece model has yet to run on it.
	isIncomplete := (hints.NeedsSecondModel && !p.usedSecondModel) || p.pieceChecker.hasPendingChecks
	if view != nil || (isIncomplete && p.view != nil) {
		start = time.Now()
		p.usedSecondModel = hints.NeedsSecondModel
		if p.observation, err = p.runInference(frame, view != nil, hints); err != nil {
			return timing, err
		}
		timing.Inference = time.Since(start)
	}
	p.boardInLastFrame = true
	return timing, nil
}

// GetResult returns the output after the last frame and any command since.
func (p *Perceiver) GetResult() Result {
	_, origin := p.gridTracker.GetGrid()
	return Result{
		Time:               p.lastFrameAt,
		Observation:        p.observation,
		IsCurrent:          p.boardInLastFrame,
		HasView:            p.view != nil,
		Still:              p.viewFrame.Still,
		Board:              p.gridTracker.GetSnapshot(),
		Origin:             origin,
		Orientation:        p.orientation.rotation,
		IsOrientationKnown: p.orientation.source != sourceNone,
		ModelOcclusion:     p.classifier.staticOccluders.GetModelOcclusion(),
		IsWhiteUnknown:     p.sideLearner.whiteLogOdds != nil && !p.learner.exemplars.Armies.IsWhiteKnown,
		HasUniformTypes:    p.learner.verified && p.learner.exemplars.HasUniformTypes(),
		EstimatePose:       p.estimatePose,
	}
}

// GetChangeFilter returns the region of the frame in which the camera must detect changes.
func (p *Perceiver) GetChangeFilter() camera.ChangeFilter { return p.gridTracker.GetChangeFilter() }

// DiscardView marks the last view as out of date. Call it when frames stop.
func (p *Perceiver) DiscardView() { p.view = nil }

func (p *Perceiver) getGrid() calibrate.Grid {
	grid, _ := p.gridTracker.GetGrid()
	return grid
}
