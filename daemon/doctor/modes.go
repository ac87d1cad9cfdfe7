package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"boardwatch/camera"
)

// rateTolerance, in frames a second, lets a nominal rate such as 29.97 satisfy a request for 30.
const rateTolerance = 0.5

// colourFormats are the formats that OpenCV's V4L2 capture converts to BGR, in order of increasing USB bandwidth.
var colourFormats = []string{"MJPG", "JPEG", "NV12", "YU12", "YV12", "YUYV", "UYVY", "BGR3", "RGB3"}

// checkMode compares the requested mode of a V4L2 camera with the modes that it supports, and stores those. It ignores
// an error in listing them, since checkCamera reports a missing camera.
func (b *boardChecker) checkMode(ctx context.Context) []Finding {
	ctx, cancel := context.WithTimeout(ctx, systemCallTimeout)
	defer cancel()
	modes, completed := runUntilCancelled(ctx, func() []camera.Mode {
		modes, _ := b.listModes(b.config.Camera)
		return modes
	})
	if !completed {
		return []Finding{modeCheck.newTimeoutFinding(b.config.Camera.Redacted(), systemCallTimeout)}
	}
	if len(modes) == 0 {
		return nil
	}
	b.supportedModes = modes
	return []Finding{evaluateMode(b.config.Camera.RequestedMode(), modes)}
}

func evaluateMode(requested camera.Mode, supported []camera.Mode) Finding {
	nextStep := "the camera supports no colour mode at 10 frames a second or more; " +
		"list its modes with `v4l2-ctl --list-formats-ext`"
	if best, found := findBestMode(supported, requested.Width, requested.Height); found {
		nextStep = formatModeSettings(best)
	}
	index := slices.IndexFunc(supported, func(mode camera.Mode) bool {
		mode.FPS = requested.FPS // the rate is compared below
		return mode == requested
	})
	if index < 0 {
		return modeCheck.newFinding("%v is not among the camera's %d modes, so the driver will select another",
			requested, len(supported)).withLevel(Warning, nextStep)
	}
	mode := supported[index]
	switch {
	case !hasSufficientRate(mode):
		return modeCheck.newFinding("the camera supports only %v", mode).withLevel(Warning, nextStep)
	case mode.FPS != 0 && requested.FPS > mode.FPS+rateTolerance:
		return modeCheck.newFinding("the camera supports only %v", mode).
			withLevel(Warning, "lower camera.fps, or remove it")
	}
	return modeCheck.newFinding("the camera supports %v, one of its %d modes", mode, len(supported))
}

// hasSufficientRate reports whether the rate of mode is at least lowRate, or unknown.
func hasSufficientRate(mode camera.Mode) bool { return mode.FPS == 0 || mode.FPS >= lowRate }

// findBestMode returns the smallest usable mode of at least minWidth by minHeight, since decoding time grows with the
// pixel count. If none is that large, it returns the largest usable mode.
func findBestMode(supported []camera.Mode, minWidth, minHeight int) (best camera.Mode, found bool) {
	usable := slices.DeleteFunc(slices.Clone(supported), func(mode camera.Mode) bool {
		return !slices.Contains(colourFormats, mode.Format) || !hasSufficientRate(mode)
	})
	if len(usable) == 0 {
		return camera.Mode{}, false
	}
	computeSortKey := func(mode camera.Mode) (tier, pixelCost int) {
		if mode.Width < minWidth || mode.Height < minHeight {
			return 1, -mode.Width * mode.Height
		}
		return 0, mode.Width * mode.Height
	}
	return slices.MinFunc(usable, func(a, b camera.Mode) int {
		aTier, aPixelCost := computeSortKey(a)
		bTier, bPixelCost := computeSortKey(b)
		formatOrder := slices.Index(colourFormats, a.Format) - slices.Index(colourFormats, b.Format)
		return cmp.Or(aTier-bTier, aPixelCost-bPixelCost, formatOrder)
	}), true
}

// formatModeSettings returns the next step that selects mode.
func formatModeSettings(mode camera.Mode) string {
	return fmt.Sprintf("under [camera], set format = %q, width = %d and height = %d",
		mode.Format, mode.Width, mode.Height)
}
