package doctor

import (
	"cmp"
	"fmt"
	"log/slog"
	"math"
	"path/filepath"
	"strings"

	"boardwatch/calibrate"
	"boardwatch/camera"
	"boardwatch/game"
	"boardwatch/game/record"
	"boardwatch/internal/pipeline"
	"boardwatch/mqtt/message"
	"boardwatch/vision"
	"boardwatch/vision/perception"
)

// The thresholds on the fields of imageQuality. Accuracy starts to fall at the warning threshold, and classification
// breaks down at the failure threshold. TestSweep measures both.
const (
	edgeWidthWarning = 0.21
	edgeWidthFailure = 0.28

	lightLevelWarning = 40
	lightLevelFailure = 25

	clippedFractionWarning = 0.30
	clippedFractionFailure = 0.45

	glareCountWarning = 1
	glareCountFailure = 3

	squarePixelsWarning = 15
	squarePixelsFailure = 7

	// The elevation has no failure threshold: real games have been tracked from 16°.
	elevationDegreesWarning = 45
)

// minLitFraction is the fraction of pixels above lightLevelWarning below which a whole frame counts as dark.
const minLitFraction = 0.05

const (
	underexposureNextStep = "light the board, uncover the lens, or raise camera.exposure_ms or camera.gain"
	overexposureNextStep  = "lower camera.exposure_ms or camera.gain, " +
		"or put the board on a lighter surface, which reduces the automatic exposure"
)

// checkImage runs the stored frame through a pipeline configured like the daemon's, and evaluates the framing, the
// image quality and the position.
func (b *boardChecker) checkImage(models vision.Models) []Finding {
	options := pipeline.Options{
		Corners: cmp.Or(b.config.Corners, b.corners),
		Start:   b.config.StartPosition(),
		Robot:   b.config.Robot,
	}
	_, calibrationDir := b.config.CacheDirs()
	if copyDir := b.copyCache(calibrationDir, filepath.Join("calibration", b.config.Board)); copyDir != "" {
		options.Cache = &calibrate.Cache{Directory: copyDir}
	}
	frame := *b.frame
	frame.Still = true
	boardPipeline := pipeline.New(models, options, slog.New(slog.DiscardHandler))
	if _, err := boardPipeline.ProcessFrame(frame); err != nil {
		return []Finding{runtimeCheck.parseProblem(Failed, err.Error())}
	}
	analysis := boardPipeline.GetFrameAnalysis()
	status := boardPipeline.GetStatus()
	if analysis == nil {
		findings := evaluateFrameExposure(frame)
		for _, problem := range status.Problems {
			findings = append(findings, boardCheck.parseProblem(Failed, problem.Message))
		}
		return findings
	}
	quality, err := measureQuality(frame, analysis.Grid)
	if err != nil {
		return []Finding{boardCheck.parseProblem(Failed, err.Error())}
	}
	findings := []Finding{evaluateFraming(analysis), evaluateMargin(frame, analysis.Grid)}
	findings = append(findings, evaluateQuality(quality, b.formatSizeNextStep(frame, quality))...)
	return append(findings, b.evaluatePosition(analysis, status, boardPipeline.GetRecord())...)
}

// evaluateFraming warns if any square is outside the frame.
func evaluateFraming(analysis *perception.FrameAnalysis) Finding {
	var outside []game.Square
	for square := range game.Square(squareCount) {
		if analysis.Observation[square].OutOfFrame {
			outside = append(outside, square)
		}
	}
	if outside != nil {
		return boardCheck.newFinding("these squares are outside the frame: %s", game.FormatSquares(outside)).
			withLevel(Warning, "move the camera back, or aim it at the centre of the board")
	}
	var coordinates []string
	for _, corner := range analysis.GetCorners() {
		coordinates = append(coordinates, fmt.Sprintf("%.0f,%.0f", corner.X, corner.Y))
	}
	return boardCheck.newFinding("all 64 squares are in view, with corners at %s", strings.Join(coordinates, ","))
}

// evaluateQuality compares quality with the thresholds. sizeNextStep is the next step if the squares are too small.
func evaluateQuality(quality imageQuality, sizeNextStep string) []Finding {
	focusLevel := gradeValue(quality.edgeWidth, edgeWidthWarning, edgeWidthFailure)
	focus := focusCheck.newFinding("the edges between squares are blurred over %.2f of a square", quality.edgeWidth).
		withLevel(focusLevel, "clean the lens and focus it on the board, by hand or with camera.focus")

	underexposureLevel := gradeValue(-quality.lightLevel, -lightLevelWarning, -lightLevelFailure)
	overexposureLevel := gradeValue(quality.clippedFraction, clippedFractionWarning, clippedFractionFailure)
	exposure := exposureCheck.newFinding(
		"the light squares have a grey level of %.0f of 255, and %.0f%% of the board is clipped to white",
		quality.lightLevel, 100*quality.clippedFraction).
		withLevel(underexposureLevel, underexposureNextStep).
		withLevel(overexposureLevel, overexposureNextStep)

	glare := glareCheck.newFinding("no dark square has glare")
	if quality.glareCount > 0 {
		glareLevel := gradeValue(float64(quality.glareCount), glareCountWarning, glareCountFailure)
		glare = glareCheck.newFinding("a reflection makes %d of the dark squares brighter than the light squares",
			quality.glareCount).
			withLevel(glareLevel, "move or shade the lamp or window that the board reflects, or move the camera")
	}

	size := sizeCheck.newFinding("a square is %.0f pixels across", quality.squarePixels).
		withLevel(gradeValue(-quality.squarePixels, -squarePixelsWarning, -squarePixelsFailure), sizeNextStep)

	heightNextStep := fmt.Sprintf("raise the camera to %d° or more; "+
		"below that, pieces occlude each other and more moves are inferred", elevationDegreesWarning)
	height := heightCheck.newFinding("the camera is about %.0f° above the table", quality.elevationDegrees).
		withLevel(gradeValue(-quality.elevationDegrees, -elevationDegreesWarning, math.Inf(1)), heightNextStep)

	return []Finding{focus, exposure, glare, size, height}
}

// formatSizeNextStep returns the next step for a board that is too small in frame. It names a larger camera mode if
// there is one.
func (b *boardChecker) formatSizeNextStep(frame camera.Frame, quality imageQuality) string {
	scale := squareSide / quality.squarePixels
	best, found := findBestMode(b.supportedModes, int(scale*float64(frame.Width)), int(scale*float64(frame.Height)))
	if found && best.Width > frame.Width {
		return "move the camera closer or, " + formatModeSettings(best)
	}
	return "move the camera closer, zoom in, or use a higher resolution"
}

// evaluateFrameExposure reports an exposure of the whole frame that may be the reason why no board was found.
func evaluateFrameExposure(frame camera.Frame) []Finding {
	var pixelCount, litCount, clippedCount float64
	for i := 0; i < len(frame.Pix); i += bytesPerPixel {
		level := computeGreyLevel(frame.Pix[i:])
		pixelCount++
		if level > lightLevelWarning {
			litCount++
		}
		if level >= clippedLevel {
			clippedCount++
		}
	}
	switch {
	case litCount < pixelCount*minLitFraction:
		return []Finding{exposureCheck.newFinding("the whole frame is dark").withLevel(Failed, underexposureNextStep)}
	case clippedCount > pixelCount*clippedFractionFailure:
		finding := exposureCheck.newFinding("%.0f%% of the frame is clipped to white", 100*clippedCount/pixelCount)
		return []Finding{finding.withLevel(Warning, overexposureNextStep)}
	}
	return nil
}

// evaluatePosition reports whether a game would start from the frame. gameRecord is nil if none started.
func (b *boardChecker) evaluatePosition(
	analysis *perception.FrameAnalysis, status message.Status, gameRecord *record.Record,
) []Finding {
	if occluded := analysis.OccludedSquares(); len(occluded) > 0 {
		return []Finding{positionCheck.newFinding("these squares are occluded: %s", game.FormatSquares(occluded)).
			withLevel(Warning, "remove the object that covers them; if there is none, raise the camera")}
	}
	if b.health != nil && b.health.State == string(message.StatePlaying) {
		return []Finding{positionCheck.newFinding("the running daemon is tracking a game")}
	}
	var findings []Finding
	for _, problem := range status.Problems {
		findings = append(findings, positionCheck.parseProblem(Warning, problem.Message))
	}
	switch {
	case findings != nil:
		return findings
	case gameRecord != nil && gameRecord.BoardLine().Ply() == 0:
		return []Finding{positionCheck.newFinding("the pieces are set up, and a game would start")}
	case gameRecord != nil:
		moves := strings.Join(gameRecord.BoardLine().Moves(), " ")
		return []Finding{positionCheck.newFinding("a game would start, with %s already played", moves)}
	}
	finding := positionCheck.newFinding("the pieces are not in the start position; the most likely placement is %s",
		analysis.MostLikelyPlacement())
	const nextStep = "set the pieces up and run doctor again, or give the position with --fen"
	return []Finding{finding.withLevel(Warning, nextStep)}
}
