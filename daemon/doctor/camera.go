package doctor

import (
	"context"
	"errors"
	"image"
	"log/slog"
	"slices"
	"time"

	"boardwatch/calibrate"
	"boardwatch/camera"
	"boardwatch/web"

	"gocv.io/x/gocv"
)

const (
	// warmUpDuration is excluded from the rate: the first frames arrive in a burst, before the exposure has converged.
	warmUpDuration  = time.Second
	measureDuration = 2 * time.Second

	// lowRate and tooLowRate are in frames a second. The tracker's accuracy is measured at 10.
	lowRate    = 9.5
	tooLowRate = 2
	// minRateFraction is the fraction of camera.fps below which the rate is reported.
	minRateFraction = 0.8
)

// checkCamera checks the camera and stores a frame: from the running daemon if it has the camera open, or else from
// the camera itself.
func (b *boardChecker) checkCamera(ctx context.Context) []Finding {
	config := b.config.Camera
	source := config.Redacted()
	isExclusive := config.IsSameDevice(config)
	ownerIndex := slices.IndexFunc(b.daemonHealth, func(health web.BoardHealth) bool {
		return health.Source == source
	})
	switch {
	case config.IsRecording():
	case b.health != nil && b.health.Source == source:
		return b.fetchDaemonFrame(ctx, b.config.Board)
	case ownerIndex >= 0 && isExclusive: // two different streams can be equal once redacted
		return b.fetchDaemonFrame(ctx, b.daemonHealth[ownerIndex].Board)
	case isExclusive && b.isDaemonRunning() && (b.health == nil || b.health.Source == ""):
		const nextStep = "run doctor as the daemon's user, with its --listen and --state-dir, " +
			"or stop the daemon first"
		finding := cameraCheck.newFinding("%s is reserved for the running daemon, so no frame was checked", source)
		return []Finding{finding.withLevel(Warning, nextStep)}
	}
	timeout := config.OpenTimeout() + config.StallTimeout() + warmUpDuration + measureDuration + time.Second
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	result, completed := runUntilCancelled(ctx, func() captureResult { return captureTestFrame(ctx, config) })
	if !completed {
		return []Finding{cameraCheck.newTimeoutFinding(source, timeout)}
	}
	b.frame = result.frame
	return result.findings
}

// fetchDaemonFrame stores the latest frame and corners of the running daemon's board boardID.
func (b *boardChecker) fetchDaemonFrame(ctx context.Context, boardID string) []Finding {
	source := b.config.Camera.Redacted()
	preview, err := b.daemonClient.GetCameraView(ctx, boardID)
	var frame camera.Frame
	if err == nil {
		frame, err = decodePreview(preview)
	}
	if err != nil {
		finding := cameraCheck.newFinding("the running daemon uses %s, but returned no frame (%v)", source, err)
		return []Finding{finding.withLevel(Failed, "correct the daemon's problems, or stop it and run doctor again")}
	}
	b.frame = &frame
	if len(preview.Corners) == len(calibrate.Corners{}) {
		b.corners = new(calibrate.Corners)
		for i, corner := range preview.Corners {
			b.corners[i] = calibrate.Point{X: corner[0], Y: corner[1]}
		}
	}
	const format = "the running daemon uses %s, and returned a %dx%d frame; the frame rate is in /metrics"
	return []Finding{cameraCheck.newFinding(format, source, frame.Width, frame.Height)}
}

// decodePreview decodes the web page's reduced image and scales it to the size of the original frame.
func decodePreview(preview web.CameraView) (camera.Frame, error) {
	reduced, err := gocv.IMDecode(preview.JPEG, gocv.IMReadColor)
	if err != nil {
		return camera.Frame{}, err
	}
	defer reduced.Close()
	const maxSide = 1 << 14
	if reduced.Empty() || min(preview.Width, preview.Height) < 1 || max(preview.Width, preview.Height) > maxSide {
		return camera.Frame{}, errors.New("the preview image cannot be decoded")
	}
	full := gocv.NewMat()
	defer full.Close()
	camera.PanicOnError(
		gocv.Resize(reduced, &full, image.Pt(preview.Width, preview.Height), 0, 0, gocv.InterpolationCubic))
	return camera.Frame{Pix: full.ToBytes(), Width: preview.Width, Height: preview.Height, Time: time.Now()}, nil
}

// captureResult is the outcome of opening a camera. frame is nil if that failed.
type captureResult struct {
	frame    *camera.Frame
	findings []Finding
}

func captureTestFrame(ctx context.Context, config camera.Config) (result captureResult) {
	collector := new(warningCollector)
	defer func() { result.findings = append(result.findings, collector.getFindings()...) }()
	source, err := camera.Open(ctx, config, slog.New(collector))
	if err != nil {
		return captureResult{findings: []Finding{cameraCheck.parseProblem(Failed, err.Error())}}
	}
	defer func() { _ = source.Close() }()
	frame, err := source.Next(ctx)
	var rate float64
	if err == nil && !config.IsRecording() {
		frame, rate, err = measureFrameRate(ctx, source, frame)
	}
	if err != nil {
		return captureResult{findings: []Finding{cameraCheck.parseProblem(Failed, err.Error())}}
	}
	frame.Pix = slices.Clone(frame.Pix)
	if config.IsRecording() {
		finding := cameraCheck.newFinding("%s is a %dx%d recording; its first frame is checked",
			config.Redacted(), frame.Width, frame.Height)
		return captureResult{frame: &frame, findings: []Finding{finding}}
	}
	finding := cameraCheck.newFinding("%s delivers %dx%d frames", config.Redacted(), frame.Width, frame.Height)
	return captureResult{frame: &frame, findings: []Finding{finding, evaluateFrameRate(rate, config.FPS)}}
}

// measureFrameRate reads the frames that follow first, and returns the last one and the rate at which they arrived.
func measureFrameRate(
	ctx context.Context, source camera.Source, first camera.Frame,
) (last camera.Frame, rate float64, err error) {
	last = first
	for _, duration := range []time.Duration{warmUpDuration, measureDuration} {
		startTime := last.Time
		frameCount := 0
		for ; last.Time.Sub(startTime) < duration; frameCount++ {
			last, err = source.Next(ctx)
			if err != nil {
				return last, 0, err
			}
		}
		rate = float64(frameCount) / last.Time.Sub(startTime).Seconds()
	}
	return last, rate, nil
}

// evaluateFrameRate grades a measured rate. requestedRate is 0 if camera.fps is not set.
func evaluateFrameRate(rate float64, requestedRate int) Finding {
	const nextStep = "add light, as cameras lower their rate in low light; " +
		"otherwise use MJPG, a lower resolution, or a USB port or network with less traffic"
	finding := rateCheck.newFinding("%.1f frames a second arrive", rate)
	if rate < minRateFraction*float64(requestedRate) {
		finding = rateCheck.newFinding("%.1f frames a second arrive, of the %d requested", rate, requestedRate)
		finding = finding.withLevel(Warning, nextStep)
	}
	return finding.withLevel(gradeValue(-rate, -lowRate, -tooLowRate),
		"request 10 or more with camera.fps, or in the camera's own settings; "+nextStep)
}
