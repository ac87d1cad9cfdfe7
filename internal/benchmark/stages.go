// Package benchmark measures speed, latency, CPU time and memory, for the bench command.
package benchmark

import (
	"context"
	"errors"
	"fmt"
	"image"
	"io"
	"log/slog"
	"runtime"
	"strings"
	"text/tabwriter"
	"time"

	"boardwatch/camera"
	"boardwatch/internal/pipeline"
	"boardwatch/vision"
	"boardwatch/vision/perception"

	"gocv.io/x/gocv"
)

// framesPerBaselineRun interleaves the baseline with the frames, so that both run at the same load and clock speed.
const framesPerBaselineRun = 32

// StagesResult is the result of MeasureStages.
type StagesResult struct {
	Provider string  `json:"provider"`
	Width    int     `json:"width"`
	Height   int     `json:"height"`
	Stages   []Stage `json:"stages"`
	// SpeedUp is the baseline's mean duration divided by that from a changed, decoded frame to the position.
	SpeedUp float64 `json:"speed_up"`
	// SingleImageSpeedUp is the same ratio for analysing a single image, including the search for the board.
	SingleImageSpeedUp float64 `json:"cold_speed_up"`
}

// String formats the result as a table.
func (r StagesResult) String() string {
	var table strings.Builder
	writer := tabwriter.NewWriter(&table, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(writer, "stage\truns\tmean ms\tmedian ms\t95% ms") // Writing to a strings.Builder cannot fail.
	for _, s := range r.Stages {
		_, _ = fmt.Fprintf(writer, "%s\t%d\t%.2f\t%.2f\t%.2f\n", s.Name, s.Runs, s.MeanMS, s.MedianMS, s.P95MS)
	}
	_ = writer.Flush()
	return fmt.Sprintf("%d×%d frames, provider %s, one thread\n\n%s\n"+
		"Decoded frame to position is %.1f times as fast as ResNet-50, and a single image %.1f times.\n",
		r.Width, r.Height, r.Provider, table.String(), r.SpeedUp, r.SingleImageSpeedUp)
}

// MeasureStages times the pipeline on source, and ResNet-50 on the same runtime. Frames are first scaled to height,
// unless it is 0. Everything runs on one thread, including garbage collection.
func MeasureStages(
	ctx context.Context, config vision.Config, source camera.Source, height int, log *slog.Logger,
) (StagesResult, error) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	config.Threads = 1
	models, err := vision.LoadModels(config, "")
	if err != nil {
		return StagesResult{}, err
	}
	defer models.Close()
	provider := models.GetProviderStatus().Provider
	log.Info("building the ResNet-50 baseline", "provider", provider)
	baseline, _, err := newBaseline(config, provider)
	if err != nil {
		return StagesResult{}, err
	}
	defer baseline.Close()
	if err := baseline.Run(); err != nil { // The first run also allocates, so it is not timed.
		return StagesResult{}, err
	}
	runtime.GC()

	timer := stageTimer{
		board:    pipeline.New(models, pipeline.Options{}, slog.New(slog.DiscardHandler)),
		analyser: perception.NewImageAnalyser(models),
		baseline: baseline,
	}
	if err := timer.timeSource(ctx, source, height, log); err != nil {
		return StagesResult{}, err
	}
	return timer.buildResult(provider)
}

// stageTimer runs the pipeline and the baseline, and collects the durations of their stages.
type stageTimer struct {
	board    *pipeline.Pipeline
	analyser *perception.ImageAnalyser
	baseline *vision.Session

	frameSize image.Point
	durations struct {
		decode, search, calibrate, inference, tracking []time.Duration
		changedFrame, unchangedFrame                   []time.Duration
		singleImage, baseline                          []time.Duration
	}
}

func (t *stageTimer) timeSource(ctx context.Context, source camera.Source, height int, log *slog.Logger) error {
	buffer := gocv.NewMat()
	defer func() { _ = buffer.Close() }()
	for {
		start := time.Now()
		frame, err := source.Next(ctx)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		t.durations.decode = append(t.durations.decode, time.Since(start))
		frame, err = scaleFrame(frame, height, &buffer)
		if err != nil {
			return err
		}
		t.frameSize = image.Pt(frame.Width, frame.Height)
		if err := t.timeFrame(frame); err != nil {
			return err
		}
		if len(t.durations.changedFrame) > framesPerBaselineRun*len(t.durations.baseline) {
			log.Info("timing", "frame", len(t.durations.decode))
			if err := t.timeBaseline(); err != nil {
				return err
			}
			t.timeSingleImage(frame)
		}
	}
}

func (t *stageTimer) timeFrame(frame camera.Frame) error {
	isSearching := t.board.GetStatus().Calibration == ""
	start := time.Now()
	if _, err := t.board.ProcessFrame(frame); err != nil {
		return err
	}
	elapsed := time.Since(start)
	durations := &t.durations
	switch timing := t.board.Timing; {
	case isSearching:
		durations.search = append(durations.search, timing.Calibrate)
	case timing.Vision == 0:
		durations.unchangedFrame = append(durations.unchangedFrame, elapsed)
	default:
		durations.calibrate = append(durations.calibrate, timing.Calibrate)
		durations.inference = append(durations.inference, timing.Vision)
		durations.tracking = append(durations.tracking, timing.Game)
		durations.changedFrame = append(durations.changedFrame, elapsed)
	}
	return nil
}

func (t *stageTimer) timeBaseline() error {
	start := time.Now()
	if err := t.baseline.Run(); err != nil {
		return err
	}
	t.durations.baseline = append(t.durations.baseline, time.Since(start))
	return nil
}

func (t *stageTimer) timeSingleImage(frame camera.Frame) {
	start := time.Now()
	analysis, err := t.analyser.Analyse(frame, nil)
	if err != nil {
		return
	}
	_, _ = analysis.MostLikelyLegalPlacement() // The search is timed even if occlusion leaves no legal placement.
	t.durations.singleImage = append(t.durations.singleImage, time.Since(start))
}

func (t *stageTimer) buildResult(provider string) (StagesResult, error) {
	durations := &t.durations
	if len(durations.changedFrame) == 0 {
		return StagesResult{}, errors.New(
			"no frame was timed: the recording must show a board and have at least two different frames")
	}
	// The stage names are part of the JSON output.
	changedFrame := summariseStage("decoded frame to position", durations.changedFrame)
	baseline := summariseStage("ResNet-50 at 512×512", durations.baseline)
	singleImage := summariseStage("lone picture to placement", durations.singleImage)
	result := StagesResult{
		Provider: provider,
		Width:    t.frameSize.X,
		Height:   t.frameSize.Y,
		SpeedUp:  baseline.MeanMS / changedFrame.MeanMS,
		Stages: []Stage{
			summariseStage("decode", durations.decode),
			summariseStage("find the board", durations.search),
			summariseStage("rectify and check the lattice", durations.calibrate),
			summariseStage("read the squares", durations.inference),
			summariseStage("track the game", durations.tracking),
			changedFrame,
			summariseStage("unchanged frame", durations.unchangedFrame),
			baseline,
			singleImage,
		},
	}
	if singleImage.Runs > 0 {
		result.SingleImageSpeedUp = baseline.MeanMS / singleImage.MeanMS
	}
	return result, nil
}

// scaleFrame resizes frame to height, unless that is 0. The result may alias buffer.
func scaleFrame(frame camera.Frame, height int, buffer *gocv.Mat) (camera.Frame, error) {
	if height == 0 || height == frame.Height {
		return frame, nil
	}
	mat, err := frame.Mat()
	if err != nil {
		return frame, err
	}
	defer func() { _ = mat.Close() }()
	frame.Width = max(frame.Width*height/frame.Height, 1)
	frame.Height = height
	camera.PanicOnError(gocv.Resize(mat, buffer, image.Pt(frame.Width, frame.Height), 0, 0, gocv.InterpolationLinear))
	frame.Pix, err = buffer.DataPtrUint8()
	return frame, err
}
