package workspace

import (
	"image"
	"math"
)

// fillColour is the black with which a view is filled beyond the frame's edge.
var fillColour = logColour{logLevels[0], logLevels[0], logLevels[0]}

// colourClass groups similar colours by their quantised brightness and ratio of red to blue.
type colourClass struct{ brightness, warmth int }

func classifyColour(colour logColour) colourClass {
	const classWidth = 0.3
	return colourClass{
		brightness: int(colour.getBrightness() / classWidth),
		warmth:     int(math.Round(float64(colour[2]-colour[0]) / classWidth)),
	}
}

// exposureChange is the effect of the camera's exposure and white balance between two views. A camera's tone curve
// makes it depend on the colour.
type exposureChange struct {
	// classGains holds the median gain of each class that is too widespread for an object to cover half of it.
	classGains map[colourClass]logColour
	medianGain logColour
}

// measureExposureChange compares one patch in each block of two views.
func measureExposureChange(current, reference []byte) exposureChange {
	// Six squares have this many blocks.
	const minClassBlockCount = 96
	var gains []logColour
	gainsByClass := map[colourClass][]logColour{}
	for y := range viewBlocks.Dy() {
		for x := range viewBlocks.Dx() {
			pixel := image.Pt(x*blockSide+blockSide/2, y*blockSide+blockSide/2)
			colour := getLogColour(reference, pixel)
			if colour == fillColour {
				continue
			}
			gain := getLogColour(current, pixel).subtract(colour)
			gains = append(gains, gain)
			class := classifyColour(colour)
			gainsByClass[class] = append(gainsByClass[class], gain)
		}
	}
	change := exposureChange{classGains: map[colourClass]logColour{}}
	if len(gains) > 0 {
		change.medianGain = computeMedian(gains)
	}
	for class, classGains := range gainsByClass {
		if len(classGains) >= minClassBlockCount {
			change.classGains[class] = computeMedian(classGains)
		}
	}
	return change
}

// getGain returns the expected change of a patch that had colour in the reference view.
func (c exposureChange) getGain(colour logColour) logColour {
	if gain, found := c.classGains[classifyColour(colour)]; found {
		return gain
	}
	return c.medianGain
}

// isLarge reports whether any widespread colour has changed by more than compression changes it.
func (c exposureChange) isLarge() bool {
	const minMagnitude = 0.06
	for _, gain := range c.classGains {
		if gain.getMagnitude() >= minMagnitude {
			return true
		}
	}
	return false
}
